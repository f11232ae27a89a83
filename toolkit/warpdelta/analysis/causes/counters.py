"""One kernel's counters, as the causes read them: means over its launches."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.causes.code import Code, code_of_kernels
from warpdelta.analysis.columns import reals, records, rows_of
from warpdelta.analysis.kernel_rows import Reals
from warpdelta.model.library_kernels import is_library_kernel
from warpdelta.model.profile_data import ProfileData


class Unit(StrEnum):
    """A part of the GPU that can be the limit. The values are those of `limits.bound_by`."""

    DRAM = "dram"
    L2 = "l2"
    L1 = "l1"  # and shared memory, which is the same hardware
    ISSUE = "issue"
    FP32 = "fp32"
    INTEGER = "integer"
    FP64 = "fp64"
    SPECIAL = "special"  # special functions and conversions
    TENSOR = "tensor"
    CONTROL = "control"  # barriers, indirect branches and indexed constants
    COMPUTE = "compute"  # any of the last seven, where an export does not tell them apart


def _busy(*units: str) -> tuple[str, ...]:
    return tuple(f"{unit}.avg.pct_of_peak_sustained_elapsed" for unit in units)


# Each unit is as busy as the busiest of its metrics. The details page has only the labels.
_UNIT_METRICS = {
    Unit.DRAM: (*_busy("gpu__dram_throughput", "dram__throughput"), "DRAM Throughput"),
    Unit.L2: (*_busy("lts__throughput"), "L2 Cache Throughput"),
    Unit.L1: _busy(
        "l1tex__data_pipe_lsu_wavefronts",
        "l1tex__lsuin_requests",
        "l1tex__lsu_writeback_active",
        "l1tex__m_l1tex2xbar_req_cycles_active",
        "l1tex__throughput",
    ),
    Unit.ISSUE: _busy("sm__issue_active"),
    Unit.FP32: _busy("sm__pipe_fma_cycles_active", "sm__pipe_fmaheavy_cycles_active"),
    Unit.INTEGER: _busy("sm__pipe_alu_cycles_active"),
    Unit.FP64: _busy("sm__pipe_fp64_cycles_active"),
    Unit.SPECIAL: _busy("sm__inst_executed_pipe_xu"),
    Unit.TENSOR: _busy("sm__pipe_tensor_cycles_active"),
    Unit.CONTROL: _busy("sm__inst_executed_pipe_adu"),
}
_NAMES = {
    "duration_ns": ("gpu__time_duration.sum", "Duration"),
    "cycles": ("gpc__cycles_elapsed.max", "Elapsed Cycles"),
    "active_cycles": ("sm__cycles_active.avg", "SM Active Cycles"),
    "longest_active_cycles": ("sm__cycles_active.max",),
    "multiprocessors": ("launch__sm_count", "device__attribute_multiprocessor_count", "# SMs"),
    "blocks": ("launch__grid_size", "Grid Size"),
    "threads_per_block": ("launch__block_size", "Block Size"),
    "waves": ("launch__waves_per_multiprocessor", "Waves Per SM"),
    "occupancy": ("sm__maximum_warps_per_active_cycle_pct", "Theoretical Occupancy"),
    "achieved": ("sm__warps_active.avg.pct_of_peak_sustained_active", "Achieved Occupancy"),
    "lanes": (
        "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio",
        "Avg. Not Predicated Off Threads Per Warp",
    ),
    "compute": (*_busy("sm__throughput"), "Compute (SM) Throughput"),
    "l1_while_active": (
        "l1tex__throughput.avg.pct_of_peak_sustained_active",
        "L1/TEX Cache Throughput",
    ),
    "l1_hits": ("l1tex__t_sector_hit_rate.pct", "L1/TEX Hit Rate"),
    "sectors": ("memory_l2_theoretical_sectors_global",),
    "ideal_sectors": ("memory_l2_theoretical_sectors_global_ideal",),
    "local_sectors": ("memory_l2_theoretical_sectors_local",),
    "wavefronts": ("memory_l1_wavefronts_shared",),
    "ideal_wavefronts": ("memory_l1_wavefronts_shared_ideal",),
    "l1_wavefronts_busy": _busy("l1tex__data_pipe_lsu_wavefronts"),
    "atomics_busy": ("lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed",),
    "memory_khz": ("device__attribute_memory_clock_rate",),
    "bus_bits": ("device__attribute_global_memory_bus_width",),
    "bytes_per_s": ("dram__bytes.sum.per_second", "Memory Throughput [byte/s]"),
}
# These add up over a launch. All others describe one, so a longer launch weighs more in the mean.
_COUNT = re.compile(r"^memory_|(duration|cycles)\w*\.(sum|avg|max)$|Cycles$|^Duration$")
_FLOPS = re.compile(r"^(sm|smsp)__(sass_thread_inst_executed_op|ops_path_tensor_src)_.*\.sum\.")
_MOST_SAMPLES = 2 / 3  # the rest may be of the first and last lines, which every warp runs


@dataclass
class Counters:
    """`self[name]` is a metric by its key in _NAMES, and NaN if it was not collected."""

    kernel: str
    metrics: Mapping[str, float]
    stalls: Mapping[str, float]  # reason -> share of the warp-cycles
    resources: Mapping[str, object]
    code: Code

    def __getitem__(self, name: str) -> float:
        return next((self.metrics[each] for each in _NAMES[name] if each in self.metrics), math.nan)

    @cached_property
    def busy(self) -> dict[Unit, float]:
        """Each known unit's share of its peak, over the kernel's whole time."""
        busy = {
            unit: max(known) / 100
            for unit, names in _UNIT_METRICS.items()
            if (known := [self.metrics[name] for name in names if name in self.metrics])
        }
        coarse = {Unit.L1: self["l1_while_active"] * self["active_cycles"] / self["cycles"]}
        coarse |= {} if Unit.ISSUE in busy else {Unit.COMPUTE: self["compute"]}
        return {unit: share / 100 for unit, share in coarse.items() if share >= 0} | busy

    @property
    def working_share(self) -> float:
        """How long a mean multiprocessor works, as a share of the busiest one's time."""
        longest = self["longest_active_cycles"]
        share = self["active_cycles"] / (longest if longest > 0 else self["cycles"] or math.nan)
        return min(1.0, share) if share > 0 else 1.0

    @cached_property
    def warps_with_work(self) -> float:
        """At most this share of the launch's warps run the code that takes its time.

        A grid that is sized for the largest input has many warps that end at once.
        """
        code, warps = self.code, self["blocks"] * np.ceil(self["threads_per_block"] / 32)
        if not (code.samples.any() and code.executed.any() and warps > 0):
            return 1.0
        if self.working_share < 0.5:  # the samples are then of a tail, and not of all that work
            return 1.0
        order = np.argsort(code.executed)
        sampled = np.cumsum(code.samples[order])
        runs = code.executed[order[np.searchsorted(sampled, _MOST_SAMPLES * sampled[-1])]]
        return min(1.0, float(runs / warps)) or 1.0

    @property
    def working_waves(self) -> float:
        """How many times the warps that have work fill the GPU."""
        return self["waves"] * self.warps_with_work

    @property
    def peak_bytes_per_s(self) -> float:
        return self["memory_khz"] * 1e3 * 2 * self["bus_bits"] / 8  # two transfers a clock cycle

    @property
    def bytes_per_s(self) -> float:
        measured = self["bytes_per_s"]
        return (
            measured
            if measured >= 0
            else self.peak_bytes_per_s * self.busy.get(Unit.DRAM, math.nan)
        )

    @property
    def dram_sectors(self) -> float:
        """Read and written in one launch."""
        return self.bytes_per_s * self["duration_ns"] / 1e9 / 32

    @cached_property
    def is_library(self) -> bool:
        """Whether the user calls this kernel, but cannot edit it."""
        return is_library_kernel(self.kernel) and not self.code.has_user_lines


class ProfileCounters:
    """The counters of a profile's kernels. Each kernel's code is read only when asked for."""

    def __init__(self, profile: ProfileData) -> None:
        self._metrics = {} if profile.metrics.empty else _means(profile.metrics)
        self.kernels = list(self._metrics)
        if self.kernels:
            self._stalls: defaultdict[str, dict[str, float]] = defaultdict(dict)
            for kernel, reason, share in rows_of(profile.stalls, "kernel", "reason", "share"):
                self._stalls[kernel][reason] = share or 0.0
            self._resources = {row["kernel"]: row for row in records(profile.resources)}
            self._code = code_of_kernels(profile)

    def of(self, kernel: str) -> Counters | None:
        """None unless the profile says how busy any unit was."""
        if kernel not in self._metrics:
            return None
        resources = self._resources.get(kernel, {})
        counters = Counters(
            kernel, self._metrics[kernel], self._stalls[kernel], resources, self._code(kernel)
        )
        return counters if counters.busy else None


def _means(metrics: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Kernel -> metric -> its mean over the launches."""
    wanted = {name for names in (*_NAMES.values(), *_UNIT_METRICS.values()) for name in names}
    names = [
        n for n in metrics["metric"].cat.categories.tolist() if n in wanted or _FLOPS.search(n)
    ]
    rows = metrics[metrics["metric"].isin(names) & metrics["kernel"].notna()]
    if rows.empty:
        return {}
    of_kernel, kernels = pd.factorize(rows["kernel"], sort=True)
    ids = rows["ncu_launch"].to_numpy(np.int64, na_value=-1) + 1
    launch, launches = pd.factorize(ids * len(kernels) + of_kernel, sort=True)
    metric, values = pd.Index(names).get_indexer(rows["metric"]), reals(rows, "value")
    by_launch = _weighted_means(values, 1, (launch, metric), (len(launches), len(names)))
    timed = by_launch[:, np.isin(names, _NAMES["duration_ns"])]
    durations = np.nan_to_num(np.fmax.reduce(timed, axis=1, initial=np.nan), nan=1)
    weights = np.where([bool(_COUNT.search(name)) for name in names], 1, durations[:, None])
    cells = launches[:, None] % len(kernels), np.arange(len(names))
    means = _weighted_means(by_launch, weights, cells, (len(kernels), len(names)))
    return {
        kernel: {name: mean for name, mean in zip(names, own, strict=True) if not math.isnan(mean)}
        for kernel, own in zip(kernels, means.tolist(), strict=True)
    }


def _weighted_means(
    values: Reals, weights: npt.ArrayLike, cells: tuple[Any, Any], shape: tuple[int, int]
) -> Reals:
    """A table of the mean in each cell, which is NaN where the cell has no known value."""
    sums, totals = np.zeros((2, *shape))
    known = ~np.isnan(values)
    np.add.at(sums, cells, np.where(known, values, 0) * weights)
    np.add.at(totals, cells, known * np.asarray(weights, float))
    return np.asarray(sums / np.where(totals, totals, np.nan))
