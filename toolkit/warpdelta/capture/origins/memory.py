"""How much GPU memory a call takes from PyTorch's allocator and CuPy's pool."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from warpdelta.capture.origins.operators import torch_on_gpu
from warpdelta.capture.placement.allocations import allocations_of
from warpdelta.capture.placement.reach import reach_of

_OTHER_ALLOCATORS = {"jax", "numba.cuda"}


@dataclass
class Peak:
    """The most that was held at once, above what was held before. None if it is unknown."""

    bytes: int | None = None

    def add(self, size: int) -> None:
        self.bytes = (self.bytes or 0) + size


@contextmanager
def watching_memory(peak: Peak) -> Iterator[None]:
    with ExitStack() as stack:
        if torch := torch_on_gpu():
            stack.enter_context(_in_torch(torch, peak))
        if cupy := sys.modules.get("cupy"):
            stack.enter_context(_in_cupy(cupy, peak))
        yield
    if not peak.bytes and sys.modules.keys() & _OTHER_ALLOCATORS:
        peak.bytes = None


def array_bytes(*variants: Callable[[], object]) -> int:
    """The size of the GPU arrays that the callables refer to, whether they use them or not."""
    reach = reach_of(variants)
    return sum(allocation.size for allocation in allocations_of([*reach.named, *reach.held]))


@contextmanager
def _in_torch(torch: Any, peak: Peak) -> Iterator[None]:
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    yield
    peak.add(torch.cuda.max_memory_allocated() - held)


@contextmanager
def _in_cupy(cupy: Any, peak: Peak) -> Iterator[None]:
    class Hook(cupy.cuda.MemoryHook):  # type: ignore[misc]
        name, held, most = "warpdelta", 0, 0

        def malloc_postprocess(self, *, mem_size: int, mem_ptr: int, **_: Any) -> None:
            self.held += mem_size if mem_ptr else 0
            self.most = max(self.most, self.held)

        def free_postprocess(self, *, mem_size: int, **_: Any) -> None:
            self.held -= mem_size

    with Hook() as hook:
        yield
    peak.add(hook.most)
