"""A false win: one kernel against itself, with an output array for each side."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import warpdelta as wd
from warpdelta.seeding.examples.shipping import in_a_new_process, save

PAIRS_A_KERNEL, SEARCH_ROUNDS, ROUNDS = 8, 20, 200
# With 4 million items, a kernel's arrays are about as large as an H100's L2 cache.
ITEMS = {"scale": 1 << 22, "gather": 1 << 22, "highest": 1 << 18}
_BLOCK = 256
_KERNELS = r"""
#define KERNEL(name) extern "C" __global__ void name(const float* x, const int* at, float* y)
#define I (blockIdx.x * blockDim.x + threadIdx.x)
KERNEL(scale) { y[I] = 2.0f * x[I] + 1.0f; }
KERNEL(gather) { y[I] = x[at[I]]; }
KERNEL(highest) { atomicMax((int*)y + at[I] % 64, at[I]); }
"""

_Call: TypeAlias = Callable[[], Any]


class _Pair(NamedTuple):
    """Two calls of one kernel, which differ only in their output array."""

    first: _Call
    second: _Call


def measure_placement() -> dict[str, wd.Comparison]:
    """The live form of the examples `placement/NAME`, by name.

    Most pairs of arrays time alike. So several are tried, and the one that differs most is measured
    afresh, its slower array first. The parameter `ratios_tried` has what each pair read.
    """
    import cupy

    pairs = list(_pairs(cupy))  # all stay allocated, so that each lies elsewhere
    ratios = list(map(_quick_ratio, pairs))
    widest = int(np.abs(np.log(ratios)).argmax())
    slower, faster = pairs[widest] if ratios[widest] < 1 else reversed(pairs[widest])
    results = {
        "separate": _measure(slower, faster),
        "swapped": _measure(faster, slower),
        "shared": _measure(slower, slower),
        "moved": _measure(slower, faster, move_arrays=True),
    }
    for profile in results["separate"].profiles.values():
        profile.meta["parameters"]["ratios_tried"] = [round(ratio, 4) for ratio in ratios]
    return results


def record_placement(folder: Path) -> None:
    in_a_new_process(partial(_record, folder))


def _record(folder: Path) -> None:
    for name, result in measure_placement().items():
        save(result, folder / name)


def _pairs(cupy: Any) -> Iterator[_Pair]:
    random = np.random.default_rng(0)
    for name, items in ITEMS.items():
        kernel = cupy.RawKernel(_KERNELS, name)
        x = cupy.asarray(random.random(items, np.float32))
        at = cupy.asarray(random.integers(0, items, items, np.int32))
        for _ in range(PAIRS_A_KERNEL):
            yield _Pair(*(partial(_run, kernel, x, at, cupy.zeros_like(x)) for _ in range(2)))


def _run(kernel: Any, x: Any, at: Any, y: Any) -> Any:
    kernel((x.size // _BLOCK,), (_BLOCK,), (x, at, y))
    return y


def _quick_ratio(pair: _Pair) -> float:
    result = wd.measure(
        pair._asdict(), outputs=lambda y: y[:_BLOCK], rounds=SEARCH_ROUNDS, move_arrays=False
    )
    return float(result.total["ratio"].item())


def _measure(old: _Call, new: _Call, *, move_arrays: bool = False) -> wd.Comparison:
    return wd.measure({"old": old, "new": new}, rounds=ROUNDS, move_arrays=move_arrays)
