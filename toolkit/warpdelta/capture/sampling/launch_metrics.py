"""Each launch's hardware metrics, under the names that Nsight Compute gives them.

The GPU counts only some at a time, so the code is called once for each pass. Letting CUPTI replay
each kernel instead would make it save and restore the GPU's memory, however many gigabytes.
"""

import ctypes
import math
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from warpdelta.capture.live.records import Kernel
from warpdelta.capture.sampling.library import (
    Refused,
    Replay,
    Target,
    call,
    ending_with,
    strings,
)
from warpdelta.model.stall_reasons import STALL_REASONS

MOST_LAUNCHES = 1000
_BLOCKS = "sm__ctas_launched.sum"
_BUSY_UNITS = (
    *("gpu__dram_throughput", "lts__throughput", "l1tex__throughput", "sm__issue_active"),
    *("l1tex__data_pipe_lsu_wavefronts", "l1tex__lsuin_requests", "l1tex__lsu_writeback_active"),
    "l1tex__m_l1tex2xbar_req_cycles_active",
    *(f"sm__pipe_{pipe}_cycles_active" for pipe in ("fma", "fmaheavy", "alu", "fp64", "tensor")),
    *(f"sm__inst_executed_pipe_{pipe}" for pipe in ("xu", "adu")),
)
# What the causes and the views use. A GPU gets those of them that it has.
METRICS = {
    _BLOCKS: "block",
    "gpu__time_duration.sum": "ns",
    "gpc__cycles_elapsed.max": "cycle",
    **{f"sm__cycles_active.{over}": "cycle" for over in ("avg", "max", "sum")},
    **{f"{unit}.avg.pct_of_peak_sustained_elapsed": "%" for unit in _BUSY_UNITS},
    "lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed": "%",
    "sm__warps_active.avg.pct_of_peak_sustained_active": "%",
    "smsp__issue_active.avg.pct_of_peak_sustained_active": "%",
    "l1tex__t_sector_hit_rate.pct": "%",
    "lts__t_sector_hit_rate.pct": "%",
    "dram__bytes.sum.per_second": "byte/s",
    "smsp__inst_issued.sum": "inst",
    "smsp__inst_executed.sum": "inst",
    "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio": "",
    "smsp__average_warp_latency_per_inst_issued.ratio": "cycle",
    **{
        f"smsp__average_warps_issue_stalled_{reason}_per_issue_active.ratio": "inst"
        for reason in STALL_REASONS
    },
}
# For the roofline. They are constants of the GPU, and need no pass.
_PEAKS = [
    f"sm__sass_thread_inst_executed_op_{kind}fma_pred_on.sum.peak_sustained" for kind in "fdh"
]
_RANGE_PROFILER, _A_RANGE_A_LAUNCH, _USER_REPLAY = 0, 1, 3
_MOST_PASSES = 50


@dataclass(frozen=True)
class Plan:
    """The metrics that a chip has, and CUPTI's schedule for counting them."""

    host: int
    metrics: list[str]
    image: Any


@cache
def plan_for(chip: bytes) -> Plan:
    host = call("ProfilerHostInitialize", profilerType=_RANGE_PROFILER, pChipName=chip).pHostObject
    known = []
    for metric in METRICS:
        with suppress(Refused):
            call("ProfilerHostGetMetricProperties", pHostObject=host, pMetricName=metric.encode())
            known.append(metric)
    # All in one call: each call gets passes of its own.
    call(
        "ProfilerHostConfigAddMetrics",
        pHostObject=host,
        ppMetricNames=strings(known),
        numMetrics=len(known),
    )
    size = call("ProfilerHostGetConfigImageSize", pHostObject=host).configImageSize
    image = ctypes.create_string_buffer(size)
    call("ProfilerHostGetConfigImage", pHostObject=host, configImageSize=size, pConfigImage=image)
    return Plan(host, known, image)


def read_metrics(
    target: Target,
    chip: bytes,
    replay: Replay,
    launches: Sequence[Kernel],
    positions: Collection[int],
) -> dict[int, dict[str, float]]:
    """The metrics at these `positions` of a call's `launches`, which are in the order of issue."""
    plan = plan_for(chip)
    # One to spare, so that a call with more launches than expected shows.
    room = min(len(launches) + 1, MOST_LAUNCHES)
    return decoded(plan, _counter_data(target, replay, plan, room), launches, positions)


def decoded(
    plan: Plan, data: Any, launches: Sequence[Kernel], positions: Collection[int]
) -> dict[int, dict[str, float]]:
    image = {"pCounterDataImage": data, "counterDataImageSize": len(data)}
    counted = call("RangeProfilerGetCounterDataInfo", **image).numTotalRanges
    found = {at: _evaluated(plan, data, at) for at in positions if at < counted}
    # CUPTI does not name a range's kernel. Its number of blocks confirms which launch it was.
    if counted != min(len(launches), MOST_LAUNCHES) or any(
        metrics[_BLOCKS] != math.prod(launches[at].grid) for at, metrics in found.items()
    ):
        raise Refused(
            "The code's launches differ from call to call. Reset its state with setup=, or pass "
            'collector="ncu".'
        )
    return found


def _counter_data(target: Target, replay: Replay, plan: Plan, room: int) -> Any:
    enabled = call("RangeProfilerEnable", ctx=target.context)
    profiler = {"pRangeProfilerObject": enabled.pRangeProfilerObject}
    with ending_with("RangeProfilerDisable", **profiler):
        size = call(
            "RangeProfilerGetCounterDataSize",
            **profiler,
            pMetricNames=strings(plan.metrics),
            numMetrics=len(plan.metrics),
            maxNumOfRanges=room,
            maxNumRangeTreeNodes=room,
        ).counterDataSize
        data = ctypes.create_string_buffer(size)
        call(
            "RangeProfilerCounterDataImageInitialize",
            **profiler,
            counterDataSize=size,
            pCounterData=data,
        )
        call(
            "RangeProfilerSetConfig",
            **profiler,
            configSize=len(plan.image),
            pConfig=plan.image,
            counterDataImageSize=size,
            pCounterDataImage=data,
            range=_A_RANGE_A_LAUNCH,
            replayMode=_USER_REPLAY,
            maxRangesPerPass=room,
            numNestingLevels=1,
            minNestingLevel=1,
            targetNestingLevel=1,
        )
        for _ in range(_MOST_PASSES):
            if _is_last_pass(replay, profiler):
                call("RangeProfilerDecodeData", **profiler)
                return data
        raise Refused(f"CUPTI had not finished after {_MOST_PASSES} passes.")


def _is_last_pass(replay: Replay, profiler: dict[str, int]) -> bool:
    if replay.prepare:
        replay.prepare()
    call("RangeProfilerStart", **profiler)
    try:
        replay.run()
    except BaseException:
        with suppress(Refused):
            call("RangeProfilerStop", **profiler)
        raise
    return bool(call("RangeProfilerStop", **profiler).isAllPassSubmitted)


def _evaluated(plan: Plan, data: Any, position: int) -> dict[str, float]:
    names = [*plan.metrics, *_PEAKS]
    values = (ctypes.c_double * len(names))()
    call(
        "ProfilerHostEvaluateToGpuValues",
        pHostObject=plan.host,
        pCounterDataImage=data,
        counterDataImageSize=len(data),
        rangeIndex=position,
        ppMetricNames=strings(names),
        numMetrics=len(names),
        pMetricValues=values,
    )
    return dict(zip(names, values, strict=True))
