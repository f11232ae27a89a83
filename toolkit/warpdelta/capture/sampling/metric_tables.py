"""Launches' metrics as a profile's tables, with those that ncu works out rather than counts."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from warpdelta.capture.live.records import Kernel
from warpdelta.capture.sampling.code_tables import KernelCode
from warpdelta.capture.sampling.launch_metrics import METRICS
from warpdelta.model.names import demangle
from warpdelta.model.occupancy import row_occupancy
from warpdelta.readers.ncu.metrics import LaunchMetrics
from warpdelta.readers.ncu.stalls import stall_table

_SUMS = {
    "sectors": "memory_l2_theoretical_sectors_global",
    "ideal_sectors": "memory_l2_theoretical_sectors_global_ideal",
    "local_sectors": "memory_l2_theoretical_sectors_local",
    "wavefronts": "memory_l1_wavefronts_shared",
    "ideal_wavefronts": "memory_l1_wavefronts_shared_ideal",
}
_LOCAL_ACCESSES = {
    "LDL": "sass__inst_executed_local_loads",
    "STL": "sass__inst_executed_local_stores",
}
_OPERATIONS = [kind + operation for kind in "FDH" for operation in ("ADD", "MUL", "FMA")]
_OPCODE = re.compile(r"(?:@\S+\s+)?([A-Z]*)")


class Gpu(NamedTuple):
    arch: str
    multiprocessors: int
    memory_khz: int
    bus_bits: int


def metric_tables(
    launches: Sequence[Kernel],
    metrics: Mapping[int, Mapping[str, float]],
    kernels: Sequence[KernelCode],
    gpu: Gpu,
) -> dict[str, pd.DataFrame]:
    """`metrics` is by position in `launches`. Instruction counts are means over a kernel's."""
    if not metrics:
        return {}
    counted = {code.kernel: _sums(code) for code in kernels if code.counts and code.instructions}
    names = [demangle(launches[position].kernel) for position in metrics]
    cycles = pd.Series([own["gpc__cycles_elapsed.max"] for own in metrics.values()], names)
    cycles = cycles.groupby(level=0).mean()
    rows = [
        (row, name, position, metric, value, METRICS.get(metric, ""))
        for row, (name, (position, own)) in enumerate(zip(names, metrics.items(), strict=True))
        for metric, value in (
            *own.items(),
            *_of_launch(launches[position], gpu),
            *_of_code(counted.get(name), cycles[name]),
        )
    ]
    columns = ["launch", "kernel", "ncu_launch", "metric", "value", "unit"]
    table = pd.DataFrame(rows, columns=columns).astype({"metric": "category"})
    found = LaunchMetrics(table, len(names))
    stalled = pd.DataFrame(
        {"kernel": names, "count": 1, "duration_ns": found.get("gpu__time_duration.sum")}
    )
    return {"metrics": table.drop(columns="launch"), "stalls": stall_table(stalled, found)[0]}


def _of_launch(launch: Kernel, gpu: Gpu) -> Iterator[tuple[str, float]]:
    blocks, threads = math.prod(launch.grid), math.prod(launch.block)
    yield "launch__grid_size", blocks
    yield "launch__block_size", threads
    yield "launch__registers_per_thread", launch.registers
    yield "launch__sm_count", gpu.multiprocessors
    yield "device__attribute_memory_clock_rate", gpu.memory_khz
    yield "device__attribute_global_memory_bus_width", gpu.bus_bits
    figures = {"registers": launch.registers, "shared_bytes": launch.shared_bytes}
    fit = row_occupancy(figures, threads_per_block=threads, arch=gpu.arch)
    if fit and fit.blocks:
        yield "sm__maximum_warps_per_active_cycle_pct", 100 * fit.occupancy
        yield "launch__waves_per_multiprocessor", blocks / fit.blocks / gpu.multiprocessors


def _sums(code: KernelCode) -> dict[str, float]:
    """A mean launch's counts: the keys of _SUMS, and `threads` or `instructions` by opcode."""
    sums: Counter[str] = Counter()
    for instruction in code.instructions:
        if counts := code.counts.get(instruction.address):
            for key in _SUMS.keys() & counts.keys():
                sums[key] += counts[key]
            opcode = _OPCODE.findall(instruction.text)[0]
            counted = "instructions" if opcode in _LOCAL_ACCESSES else "threads"
            sums[opcode] += counts.get(counted, 0)
    return {
        key: sums[key] / code.counted_launches for key in (*_SUMS, *_LOCAL_ACCESSES, *_OPERATIONS)
    }


def _of_code(sums: Mapping[str, float] | None, cycles: float) -> Iterator[tuple[str, float]]:
    if not sums or not cycles > 0:
        return
    yield from ((metric, sums[key]) for key, metric in (_SUMS | _LOCAL_ACCESSES).items())
    for opcode in _OPERATIONS:
        metric = f"smsp__sass_thread_inst_executed_op_{opcode.lower()}_pred_on"
        yield f"{metric}.sum.per_cycle_elapsed", sums[opcode] / cycles
