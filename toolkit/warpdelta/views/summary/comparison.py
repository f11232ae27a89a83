"""A comparison's tables of kernels, stalls and NVTX ranges."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import plain_rows
from warpdelta.analysis.findings.rules.explanations import NOTABLE_SHARE_IF_TIME_CHANGED
from warpdelta.analysis.timing.verdicts import CHANGED, Clock, Verdict
from warpdelta.model.stall_reasons import explain_stall
from warpdelta.model.units import (
    MISSING,
    format_change,
    format_count,
    format_interval,
    format_launches,
    format_time,
    signed_time,
)
from warpdelta.views.blocks import Bar, Cell, Column, Form, Segment, Table, table
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.summary.headline import verdict_tone
from warpdelta.views.text import signed_count
from warpdelta.views.variants import Variant

Record = dict[Any, Any]

_DIRECTIONS = {Verdict.FASTER: -1, Verdict.SLOWER: 1}


def _interval(row: Record) -> Cell:
    if math.isnan(row["ratio"]) and not math.isnan(row.get("change_ns", math.nan)):
        return Cell(f"{signed_time(row['change_ns'])} in all")
    text = format_interval(row["ratio_low"], row["ratio_high"])
    return Cell(text, hint=row["reason"], bar=row.get("bar"))


# For any row with the columns of `total`.
VERDICT_COLUMNS = [
    Column("Before", lambda row: format_time(row["before_ns"])),
    Column("After", lambda row: format_time(row["after_ns"])),
    Column("Change", lambda row: Cell(format_change(row["ratio"]), verdict_tone(row["verdict"]))),
    Column("95% interval", _interval, Form.BAR),
    Column(
        "Verdict",
        lambda row: Cell(row["verdict"], verdict_tone(row["verdict"]), row["reason"]),
        Form.VERDICT,
    ),
]

# After the kernel's name.
KERNEL_COLUMNS = [
    Column(
        "Launches",
        lambda row: format_launches(row["before_launches"], row["after_launches"]),
        hint="In one call or run",
    ),
    *VERDICT_COLUMNS,
    Column(
        "Main stall change",
        lambda row: row["stall"],
        Form.WORDS,
        hint="The stall reason whose warp-cycles changed most in the same direction as the time",
        minor=True,
    ),
]


def kernel_table(
    ranked: list[Record],
    stalls: list[Record],
    names: KernelNames,
    candidate: Variant,
    per: str,
    most: int,
) -> Iterator[Table]:
    """`ranked` has the rows of `timing`, in the order to show. `per` is that of the total."""
    rows, changes = [dict(row) for row in ranked[:most]], _stall_changes(ranked, stalls)
    for row, bar in zip(rows, _interval_bars(rows, candidate.colour), strict=True):
        kernel = row["kernel"]
        row |= {"name": names[kernel], "kernel_id": names.ids[kernel], "bar": bar}
        row["stall"] = changes.get(kernel, MISSING)
    if all(map(_changes_like_a_launch, rows)):
        per = "launch"
    else:
        for row, side in product(rows, ("before", "after")):
            row[f"{side}_ns"] = row[f"{side}_total_ns"] if row[f"{side}_launches"] else math.nan
    name = Column(
        f"Kernel, per {per}", lambda row: Cell(row["name"], hint=row["kernel"]), Form.NAME
    )
    return table("kernels", [name, *KERNEL_COLUMNS], rows, of=len(ranked), noun="kernel")


def _changes_like_a_launch(row: Record) -> bool:
    """False where the verdict is on another number of launches, so a launch's time misleads."""
    return not row["ratio"] > 0 or math.isclose(row["ratio"], row["after_ns"] / row["before_ns"])


def range_table(ranges: pd.DataFrame, most: int) -> Iterator[Table]:
    """The longest ranges, by GPU time where there is any."""
    every = plain_rows(ranges)
    on_gpu = any(row["clock"] == Clock.GPU for row in every)
    timed = [row for row in every if row["clock"] == (Clock.GPU if on_gpu else Clock.HOST)]
    rows = [timed[at] for at in np.argsort([-row["before_ns"] for row in timed], kind="stable")]
    heading = f"NVTX range, {'GPU' if on_gpu else 'host'} time"
    name = Column(heading, lambda row: row["range"], Form.NAME)
    return table("ranges", [name, *VERDICT_COLUMNS], rows[:most], of=len(rows), noun="range")


def stall_table(
    kernels: list[str], stalls: list[Record], names: KernelNames, most: int
) -> Iterator[Table]:
    """The reasons that changed most, in the first kernel that has any."""
    known = _by_kernel(row for row in stalls if not math.isnan(_growth(row)))
    for kernel in [kernel for kernel in kernels if kernel in known][:1]:
        least = 0.005 * _all_cycles(known[kernel])
        moved = [row for row in known[kernel] if abs(_growth(row)) > least]
        moved.sort(key=lambda row: -abs(_growth(row)))
        columns = [
            Column(f"Stalls in {names[kernel]}", lambda row: row["reason"], Form.WORDS),
            Column("Warp-cycles", _cycles),
        ]
        yield from table("stall-changes", columns, moved[:most])


def _cycles(row: Record) -> str:
    return f"{format_count(row['before_cycles'])} → {format_count(row['after_cycles'])}"


def _stall_changes(timing: list[Record], stalls: list[Record]) -> dict[str, Cell]:
    """For each kernel whose time changed, the reason whose warp-cycles most went the same way."""
    directions = {row["kernel"]: _DIRECTIONS.get(row["verdict"], 0) for row in timing}
    cells = {}
    for kernel, own in _by_kernel(stalls).items():
        along = np.nan_to_num([_growth(row) * directions.get(kernel, 0) for row in own])
        # Skip small changes: at a lower occupancy, a kernel slows down while no reason grows.
        if along.max() > NOTABLE_SHARE_IF_TIME_CHANGED * _all_cycles(own):
            row = own[along.argmax()]
            text = f"{row['reason']} {signed_count(_growth(row))}"
            cells[kernel] = Cell(text, hint=explain_stall(row["reason"]).meaning)
    return cells


def _by_kernel(stalls: Iterable[Record]) -> dict[str, list[Record]]:
    rows = defaultdict(list)
    for row in stalls:
        rows[row["kernel"]].append(row)
    return rows


def _growth(stall: Record) -> float:
    return float(stall["after_cycles"] - stall["before_cycles"])


def _all_cycles(stalls: list[Record]) -> float:
    return float(np.nansum([row["before_cycles"] for row in stalls]))


def _interval_bars(rows: list[Record], colour: str) -> Iterator[Bar | None]:
    """Each row's change as a bar with whiskers, all on one logarithmic scale."""
    keys = ("ratio", "ratio_low", "ratio_high")
    with np.errstate(divide="ignore"):
        logs = np.log(np.array([[row[key] for key in keys] for row in rows]).reshape(-1, 3))
    points = logs[np.isfinite(logs[:, 0]), 0]
    # One wide interval must not flatten all the bars, so the whiskers get only some room.
    reach = max(0.005, 0.25 * np.abs(points).max(initial=0))
    ends = logs[np.isfinite(logs)]
    left = max(ends.min(initial=0), points.min(initial=0) - reach)
    right = min(ends.max(initial=0), points.max(initial=0) + reach)
    span = max(right - left, 0.01)
    left -= (span - (right - left)) / 2
    places = np.clip(2 + 96 * (np.insert(logs, 0, 0, axis=1) - left) / span, 0, 100).round(1)
    for row, (zero, at, low, high) in zip(rows, places.tolist(), strict=True):
        faint = row["verdict"] not in CHANGED
        segment = Segment(min(zero, at), round(abs(at - zero), 1), colour, faint=faint)
        whisker = None if math.isnan(low) else (low, high)
        yield None if math.isnan(at) else Bar([segment], zero, whisker)
