"""How near each kernel is to a limit of its GPU."""

import math
import re
from typing import Any

from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import sustained_shares

LATENCY = "latency"
# Below this share of its peak the busiest unit is not what the kernel waits for.
_LEAST_BOUND = 0.6
# From this share of what it can sustain, a unit leaves nothing to gain but by giving it less work.
_AT_THE_LIMIT = 0.88
_TENSOR = re.compile(
    r"sm__ops_path_tensor_src_([a-z0-9]+)\w*\.sum\.(per_second|peak_sustained_elapsed\.per_second)"
)
_OPERATIONS = {"add": 1, "mul": 1, "fma": 2}


def limit_of(counters: Counters) -> dict[str, Any]:
    """A row of `limits`."""
    shares = sustained_shares(counters)
    unit = max(shares, key=lambda unit: (shares[unit], counters.busy[unit]))
    # The issue slots are always as busy as a pipe that takes every instruction: name the pipe.
    if unit is Unit.ISSUE and counters.busy.get(Unit.FP32, 0) > 0.9 * counters.busy[unit]:
        unit = Unit.FP32
    # All that comes from DRAM passes through L2, which is then not the one to blame.
    if unit is Unit.L2 and counters.busy.get(Unit.DRAM, 0) >= counters.busy[unit]:
        unit = Unit.DRAM
    flops, peak = _flops_per_s(counters)
    return {
        "kernel": counters.kernel,
        "bound_by": unit.value if counters.busy[unit] >= _LEAST_BOUND else LATENCY,
        "utilisation": counters.busy[unit],
        "bytes_per_s": counters.bytes_per_s,
        "flops_per_s": flops,
        "peak_bytes_per_s": counters.peak_bytes_per_s,
        "peak_flops_per_s": peak,
        "at_limit": shares[unit] >= _AT_THE_LIMIT,
    }


def _flops_per_s(counters: Counters) -> tuple[float, float]:
    """All floating-point operations, and the peak of the kind that the kernel does most."""
    metrics = counters.metrics
    clock = (
        counters["cycles"] / counters["duration_ns"] * 1e9 if counters["duration_ns"] else math.nan
    )
    kinds = []
    for letter, lanes in (("f", 1), ("d", 1), ("h", 2)):
        name = f"sass_thread_inst_executed_op_{letter}{{}}_pred_on.sum"
        per_cycle = sum(
            weight * lanes * metrics.get(f"smsp__{name.format(op)}.per_cycle_elapsed", math.nan)
            for op, weight in _OPERATIONS.items()
        )
        peak = 2 * lanes * metrics.get(f"sm__{name.format('fma')}.peak_sustained", math.nan)
        kinds.append((per_cycle * clock, peak * clock))
    tensor: dict[str, list[float]] = {}
    for found in filter(None, map(_TENSOR.fullmatch, metrics)):
        # One type has several overlapping metrics, by sparsity and by the type of the result.
        figures, is_peak = tensor.setdefault(found[1], [0, math.inf]), found[2] != "per_second"
        figures[is_peak] = (min if is_peak else max)(figures[is_peak], metrics[found[0]])
    kinds += [(rate, peak if peak < math.inf else math.nan) for rate, peak in tensor.values()]
    known = [kind for kind in kinds if kind[0] >= 0]
    if not known or (_uses_tensor_cores(counters) and not tensor):
        return math.nan, math.nan
    # A kernel that hardly computes gets single precision's peak. Its few half-precision
    # instructions are the compiler's way to set a register.
    peak = max(known, key=lambda kind: kind[0] if kind[0] > 0.02 * kind[1] else 0)[1]
    return sum(rate for rate, _ in known), peak


def _uses_tensor_cores(counters: Counters) -> bool:
    """Their pipe also runs HFMA2, with which the compiler sets registers."""
    code = counters.code
    return counters.busy.get(Unit.TENSOR, 0) > 0.01 and (
        not len(code) or bool(code.matching(r"\w*MMA").any())
    )
