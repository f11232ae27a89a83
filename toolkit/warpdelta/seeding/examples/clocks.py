"""Three changes on which GPU time and elapsed time disagree."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import warpdelta as wd
from warpdelta.seeding.examples.shipping import in_a_new_process, save

ROUNDS = 40
SORTED_VALUES, LAUNCHES, MATRIX_SIDE = 200_000, 100, 2048
_BLOCK = 256
_ADD = r"""
extern "C" __global__ void add(const float* a, const float* b, float* sum, int n) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef COALESCED
  const int at = thread;
#else
  const int at = thread % n * n + thread / n;
#endif
  sum[at] = a[at] + b[at];
}
"""


def measure_clocks() -> dict[str, wd.Comparison]:
    """The live form of the examples `clocks/NAME`, by name."""
    import cupy

    return {"sort": _sort(cupy), "graph": _graph(cupy), "hidden": _hidden(cupy)}


def record_clocks(folder: Path) -> None:
    in_a_new_process(partial(_record, folder))


def _record(folder: Path) -> None:
    for name, result in measure_clocks().items():
        save(result, folder / name)


def _values(*shape: int) -> Any:
    return np.random.default_rng(0).random(shape, np.float32)


def _sort(cupy: Any) -> wd.Comparison:
    """The host needs some values in order. They are sorted before their copy, or after it."""
    values = cupy.asarray(_values(SORTED_VALUES))
    variants = {
        "on_the_gpu": lambda: cupy.sort(values).get(),
        "on_the_host": lambda: np.sort(values.get()),
    }
    return wd.measure(variants, rounds=ROUNDS)


def _graph(cupy: Any) -> wd.Comparison:
    """Many tiny kernels, launched one by one or as a CUDA graph."""
    counts = cupy.zeros(1024, np.float32)

    def one_by_one() -> None:
        for _ in range(LAUNCHES):
            cupy.add(counts, 1, out=counts)

    one_by_one()  # compiles the kernel, which a capture may not
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        one_by_one()
        graph = stream.end_capture()
    variants = {"one_by_one": one_by_one, "as_a_graph": graph.launch}
    return wd.measure(variants, setup=lambda: counts.fill(0), outputs=counts, rounds=ROUNDS)


def _hidden(cupy: Any) -> wd.Comparison:
    """A kernel gets faster, while the host has longer work of its own to do meanwhile."""
    a, b = (cupy.asarray(matrix) for matrix in _values(2, MATRIX_SIDE, MATRIX_SIDE))
    total, on_the_host = cupy.zeros_like(a), _values(SORTED_VALUES)

    def call(kernel: Any) -> None:
        kernel((MATRIX_SIDE**2 // _BLOCK,), (_BLOCK,), (a, b, total, np.int32(MATRIX_SIDE)))
        np.sort(on_the_host)

    options = {"strided": (), "coalesced": ("-DCOALESCED",)}
    variants = {
        label: partial(call, cupy.RawKernel(_ADD, "add", flags)) for label, flags in options.items()
    }
    return wd.measure(variants, outputs=total, rounds=ROUNDS)
