"""Rules about where the time went."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from warpdelta.analysis.columns import records
from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import (
    KERNEL_TIMES,
    column_on_both_sides,
    rule,
)
from warpdelta.analysis.timing.overlap import beyond_kernels
from warpdelta.analysis.timing.verdicts import SEPARATE_RUNS_FLOOR, Clock, Verdict
from warpdelta.model.names import suggest_pairs
from warpdelta.model.units import format_change, format_list, format_time, shortened


@rule(Kind.COST_MOVED, needs=KERNEL_TIMES)
def cost_moved(evidence: Evidence) -> Iterator[Finding]:
    if evidence.lengths.factor != 1:  # the sums may differ through the recordings' lengths alone
        return
    gains, losses = (
        [shortened(evidence.names[kernel], 40) for kernel in evidence.with_verdict(*verdicts)]
        for verdicts in ((Verdict.FASTER, Verdict.GONE), (Verdict.SLOWER, Verdict.NEW))
    )
    renames = suggest_pairs(evidence.with_verdict(Verdict.GONE), evidence.with_verdict(Verdict.NEW))
    total = evidence.total
    if math.isnan(total["net_ns"]):
        return
    saved, lost, net = total["saved_ns"], total["lost_ns"], total["net_ns"]
    rest = net - np.nansum([row["change_ns"] for row in evidence.timing.values()])
    parts = [[format_list(names)] if names else [] for names in (gains, losses)]
    beside = parts[int(rest > 0)]
    # Alone on its side, the rest must be past the floor. Beside kernels, a tenth of it will do.
    floor_ns = total["floor"] * total["before_ns"]
    least = 0.1 * (lost if rest > 0 else saved) if beside else floor_ns
    if abs(rest) > least:
        what = beyond_kernels(evidence.before, evidence.after)
        beside.append(f"{format_time(abs(rest))} of it in {what}")
    elif len(gains) == len(losses) == len(renames):  # `work_differs` says how to pair them
        return
    if not all(parts):
        return
    gainers, losers = map("; ".join, parts)
    text = (
        f"Cost moved: {format_time(saved)} saved ({gainers}) and {format_time(lost)} lost "
        f"({losers}). The net {'gain' if net <= 0 else 'loss'} is {format_time(abs(net))} "
        f"a {total['per']}."
    )
    # A tiny loss beside a large gain, or the reverse, should not be listed before the explanations.
    lopsided = min(saved, lost) < 0.01 * max(saved, lost)
    yield Finding(
        Kind.COST_MOVED, Severity.NOTE if lopsided else Severity.WARNING, Side.CANDIDATE, text
    )


@rule(Kind.HOST_SLOWER, needs=column_on_both_sides("NVTX ranges", "ranges", "host_ns"))
def host_slower(evidence: Evidence) -> Iterator[Finding]:
    ranges = records(evidence.ranges)
    gpu = {row["range"]: row for row in ranges if row["clock"] == Clock.GPU}
    if not gpu:
        return
    grown = []
    for row in ranges:
        # Host times are noisy even in interleaved rounds, so they get the wider floor.
        slower = row["verdict"] == Verdict.SLOWER and row["ratio"] > 1 + SEPARATE_RUNS_FLOOR
        # Skip ranges whose host time grew only because the host waits for a slower GPU.
        on_gpu = gpu.get(row["range"], {})
        waited = on_gpu.get("verdict") == Verdict.SLOWER or _growth(on_gpu) >= _growth(row) / 2
        if row["clock"] == Clock.HOST and slower and not waited:
            grown.append(row)
    for row in sorted(grown, key=_growth, reverse=True)[:MOST_KERNELS]:
        text = (
            f"Range {row['range']} takes longer on the host ({format_time(row['before_ns'])} → "
            f"{format_time(row['after_ns'])}, {format_change(row['ratio'])}) but not on the GPU: "
            "look at the CPU code in it."
        )
        yield Finding(Kind.HOST_SLOWER, Severity.WARNING, Side.CANDIDATE, text)


def _growth(row: dict[str, Any]) -> float:
    before, after = row.get("before_ns"), row.get("after_ns")
    return 0 if before is None or after is None else after - before
