"""Ratios of times, with their intervals."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from types import SimpleNamespace
from typing import Any

import numpy as np

from warpdelta.analysis.columns import Row
from warpdelta.analysis.timing.statistics import Reals
from warpdelta.analysis.timing.verdicts import CHANGED, Clock
from warpdelta.model.units import format_change, format_interval, format_launches, format_time
from warpdelta.views import missing
from warpdelta.views.kernel_names import NAME_WIDTH, KernelNames
from warpdelta.views.plots.plot import (
    GRID,
    INK,
    MOST_ROWS,
    Plot,
    hover,
    left_out,
    log_scale,
    numbers,
    row_axis,
    value_axis,
)
from warpdelta.views.text import clipped, plot_text
from warpdelta.views.variants import Variant

_TOTAL = "Total GPU time"
_READING = (
    "Left of the line is faster. Whiskers are 95% intervals; a hollow dot has no verdict of faster "
    "or slower. The grey band is the floor, within which no change counts."
)


def timing_plot(
    baseline: Variant,
    totals: Mapping[Variant, Row],
    timings: Mapping[Variant, list[Row]],
    names: KernelNames,
) -> Plot:
    """The change of the total and of each kernel, from each candidate's rows of those tables."""
    timed = {row["kernel"] for rows in timings.values() for row in _with_ratio(rows)}
    kernels = [kernel for kernel in names if kernel in timed]
    places = {kernel: place for place, kernel in enumerate(kernels[:MOST_ROWS], 1)}
    points = {
        side: [row | {"row": 0, "title": _TOTAL, "id": -1} for row in _with_ratio([totals[side]])]
        + [
            row | {"row": places[kernel], "title": kernel, "id": names.ids[kernel]}
            for row in _with_ratio(rows)
            if (kernel := row["kernel"]) in places
        ]
        for side, rows in timings.items()
    }
    if not any(points.values()):
        return Plot("Change in time", missing.TIMES)
    caption = _READING + " A kernel's change is that of all its launches in a call or run."
    caption += left_out(len(kernels), "kernels that changed most")
    if len(kernels) < len(names):
        caption += " A kernel that only one side ran has no ratio; the waterfall has it."
    labels = [_TOTAL, *(names[kernel] for kernel in places)]
    return _ratios_plot(baseline, points, "Change in time", caption, labels)


def ranges_plot(baseline: Variant, ranges: Mapping[Variant, list[Row]]) -> Plot | None:
    """The change of each NVTX range, on the GPU and on the host."""
    sizes: dict[tuple[str, str], float] = {}
    for row in _with_ratio(chain(*ranges.values())):
        key = row["range"], row["clock"]
        sizes[key] = max(sizes.get(key, 0), abs(row["after_ns"] - row["before_ns"]))
    if not sizes:
        return None
    largest = sorted(sizes, key=lambda key: -sizes[key])[:MOST_ROWS]
    places = {key: place for place, key in enumerate(filter(largest.__contains__, sizes))}
    points = {
        side: [
            row | {"row": places[key], "title": _on_clock(*key), "id": -1}
            for row in _with_ratio(rows)
            if (key := (row["range"], row["clock"])) in places
        ]
        for side, rows in ranges.items()
    }
    caption = (
        "GPU is the span of a range's GPU work, idle gaps included; host is the time for which "
        "the range was open." + left_out(len(sizes), "rows that changed most")
    )
    names = clipped({name: name for name, _ in sizes}, NAME_WIDTH)
    labels = [_on_clock(names[name], clock) for name, clock in places]
    return _ratios_plot(baseline, points, "Change by NVTX range", caption, labels)


def _with_ratio(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not math.isnan(row["ratio"])]


def _on_clock(name: str, clock: str) -> str:
    return f"{name} · {'GPU' if clock == Clock.GPU else clock}"


def _ratios_plot(
    baseline: Variant,
    points: Mapping[Variant, list[Row]],
    title: str,
    caption: str,
    labels: list[str],
) -> Plot:
    every = list(chain(*points.values()))
    ratios = _column(every, "ratio")
    # On a linear axis, one kernel ten times slower would flatten every gain.
    logarithmic = bool(ratios.max() > 3)
    reach = ratios.clip(1e-6, 0.5).min(), ratios.max()

    def place(ratio: Any) -> Any:
        return ratio if logarithmic else 100 * (ratio - 1)

    count = len(points)
    traces = []
    for index, ((candidate, colour), rows) in enumerate(points.items()):
        x, low, high = (place(_column(rows, name)) for name in ("ratio", "ratio_low", "ratio_high"))
        decided = [row["verdict"] in CHANGED for row in rows]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": plot_text(candidate),
                "x": numbers(x),
                "y": numbers(_column(rows, "row") + 0.64 * (index - (count - 1) / 2) / count),
                "error_x": {
                    "array": numbers(np.where(np.isnan(high), 0, high - x)),
                    "arrayminus": numbers(np.where(np.isnan(low), 0, x - low)),
                    "color": colour,
                    "thickness": 1.5,
                    "width": 4,
                },
                "marker": {
                    "color": colour,
                    "size": 9,
                    "symbol": ["circle" if sure else "circle-open" for sure in decided],
                },
                "customdata": [row["id"] for row in rows],
                "hovertext": [_ratio_hover(candidate, SimpleNamespace(**row)) for row in rows],
                "hoverinfo": "text",
            }
        )
    floor = float(np.nan_to_num(_column(every, "floor")).min())
    upright = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    band = {"x0": place(1 - floor), "x1": place(1 + floor), "fillcolor": GRID, "line": {"width": 0}}
    zero = {"x0": place(1), "x1": place(1), "line": {"color": INK, "width": 1}}
    against = plot_text(baseline.label)
    layout = {
        "xaxis": value_axis(f"time as a multiple of {against}", **log_scale(*reach))
        if logarithmic
        else value_axis(f"change in time against {against}", ticksuffix="%"),
        "yaxis": row_axis(labels, showgrid=True, gridcolor=GRID),
        "shapes": [{"type": "rect"} | upright | band, {"type": "line"} | upright | zero],
        "showlegend": True,
        "height": 80 + len(labels) * (16 + 9 * count),
    }
    return Plot(title, caption, traces, layout)


def _column(rows: list[Row], name: str) -> Reals:
    return np.array([row[name] for row in rows], float)


def _ratio_hover(candidate: str, row: Any) -> str:
    interval = format_interval(row.ratio_low, row.ratio_high)
    times = [f"{candidate}: {format_time(row.before_ns)} → {format_time(row.after_ns)}"]
    if row.id >= 0:  # a kernel
        times[0] += " a launch"
        times.append(
            f"launches: {format_launches(row.before_launches, row.after_launches)}, taking "
            f"{format_time(row.before_total_ns)} → {format_time(row.after_total_ns)}"
        )
    return hover(
        row.title,
        *times,
        format_change(row.ratio) + ("" if np.isnan(row.ratio_low) else f" ({interval})"),
        f"{row.verdict}: {row.reason}",
    )
