"""The few counters that tell the common causes apart, and what each cause does to them."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

_BUSY = "{}.avg.pct_of_peak_sustained_elapsed"
UNITS = {
    "DRAM": _BUSY.format("gpu__dram_throughput"),
    "L2": _BUSY.format("lts__throughput"),
    "L1 and shared memory": _BUSY.format("l1tex__data_pipe_lsu_wavefronts"),
    "instruction issue": _BUSY.format("sm__issue_active"),
    "special functions and conversions": _BUSY.format("sm__inst_executed_pipe_xu"),
    "barriers": _BUSY.format("sm__inst_executed_pipe_adu"),
}


class Symptom(NamedTuple):
    name: str
    read: Callable[[pd.Series], str]  # from one kernel's metrics, by name


def _over_ideal(metric: str) -> Callable[[pd.Series], str]:
    def read(metrics: pd.Series) -> str:
        ideal = metrics[f"{metric}_ideal"]
        return f"{metrics[metric] / ideal:.1f} times the ideal" if ideal else "none"

    return read


def _count(metric: str) -> Callable[[pd.Series], str]:
    return lambda metrics: f"{metrics[metric]:,.0f}" if metrics[metric] else "none"


def _figure(metric: str, form: str) -> Callable[[pd.Series], str]:
    return lambda metrics: form.format(metrics[metric]) if metrics[metric] else "not used"


# By the cause that each one shows.
SYMPTOMS = {
    "uncoalesced": Symptom(
        "sectors of global memory", _over_ideal("memory_l2_theoretical_sectors_global")
    ),
    "bank_conflicts": Symptom(
        "wavefronts of shared memory", _over_ideal("memory_l1_wavefronts_shared")
    ),
    "atomic_contention": Symptom(
        "global atomics, by warps", _count("smsp__inst_executed_op_global_red.sum")
    ),
    "local_memory": Symptom(
        "sectors of local memory", _count("memory_l2_theoretical_sectors_local")
    ),
    "double_precision": Symptom(
        "the FP64 units", _figure(_BUSY.format("sm__pipe_fp64_cycles_active"), "{:.0f}% busy")
    ),
    "divergence": Symptom(
        "lanes at work",
        _figure("smsp__thread_inst_executed_pred_on_per_inst_executed.ratio", "{:.1f} of 32"),
    ),
    "small_grid": Symptom(
        "the grid", _figure("launch__waves_per_multiprocessor", "fills the GPU {:.1f} times")
    ),
}
