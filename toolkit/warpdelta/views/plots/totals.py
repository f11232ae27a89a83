"""Times added up: a profile's kernels and ranges, and the waterfall between two totals."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import Row, rows_of
from warpdelta.model.units import counted, format_launches, format_time, signed_time, time_unit
from warpdelta.views import missing
from warpdelta.views.kernel_names import NAME_WIDTH, KernelNames
from warpdelta.views.plots.plot import (
    FASTER,
    INK,
    MOST_ROWS,
    SLOWER,
    Plot,
    Spec,
    hover,
    left_out,
    margin,
    numbers,
    row_axis,
    row_notes,
    tint,
    value_axis,
)
from warpdelta.views.text import clipped, format_share
from warpdelta.views.variants import Variant


def waterfall_plot(
    ranked: list[Row],
    names: KernelNames,
    variants: Sequence[Variant],
    total: Any,
    *,
    beyond_kernels: str,
) -> Plot:
    """From the baseline's total to the candidate's: first the gains, then the losses.

    `total` is the candidate's row of that table. `beyond_kernels` names what else is in it.
    """
    title = "From the total before to the total after"
    timing = [row for row in ranked if not math.isnan(row["change_ns"])]
    if not timing:
        return Plot(title, missing.TIMES)
    largest = sorted(timing, key=lambda row: -abs(row["change_ns"]))[:MOST_ROWS]
    shown = sorted(largest, key=lambda row: row["change_ns"])
    short = [names[row["kernel"]] for row in shown]
    ids, steps = [names.ids[row["kernel"]] for row in shown], [row["change_ns"] for row in shown]
    full: list[tuple[str, ...]] = [
        (row["kernel"], f"launches: {format_launches(*counts)}")
        for row in shown
        for counts in [(row["before_launches"], row["after_launches"])]
    ]
    if rest := len(timing) - len(shown):
        others = counted(rest, "other kernel")
        full, short, ids = [*full, (others,)], [*short, others], [*ids, -1]
        steps.append(sum(row["change_ns"] for row in timing) - sum(steps))
    if abs(beyond := total.net_ns - sum(steps)) >= 1:
        full, short, ids = [*full, (beyond_kernels,)], [*short, beyond_kernels], [*ids, -1]
        steps.append(beyond)
    levels = total.before_ns + np.cumsum([0.0, *steps])
    size, unit = time_unit(levels.max())
    spread = levels.max() - levels.min()
    zoomed = 0 < spread < 0.2 * levels.max()
    ends = [0, len(steps) + 1]
    totals: Spec = {
        "x": numbers(levels[[0, -1]] / size, 9),
        "y": ends,
        "marker": {"color": [variant.colour for variant in variants]},
        "hoverinfo": "skip",
    }
    if zoomed:  # a bar's length would mislead on an axis that does not start at zero
        totals |= {"type": "scatter", "mode": "markers"}
        totals["marker"] |= {"symbol": "diamond", "size": 13}
    else:
        totals |= {"type": "bar", "orientation": "h", "width": 0.62}
    bars = {
        "type": "bar",
        "orientation": "h",
        "width": 0.62,
        "base": numbers(levels[:-1] / size, 9),
        "x": numbers(np.divide(steps, size), 9),
        "y": list(range(1, ends[1])),
        "marker": {"color": [FASTER if step < 0 else SLOWER for step in steps]},
        "customdata": ids,
        "hovertext": [hover(*n, signed_time(step)) for n, step in zip(full, steps, strict=True)],
        "hoverinfo": "text",
    }
    links = {
        "type": "scatter",
        "mode": "lines",
        "x": numbers(np.column_stack([levels, levels, levels * np.nan]).ravel() / size, 9),
        "y": [y for row in range(len(levels)) for y in (row, row + 1, None)],
        "line": {"color": INK, "width": 1},
        "hoverinfo": "skip",
    }
    low = levels.min() - 0.1 * spread if zoomed else 0
    high = levels.max() + (0.1 * spread if zoomed else 0.02 * levels.max())
    notes = [format_time(levels[0]), *map(signed_time, steps), format_time(levels[-1])]
    first, last = clipped({label: label for label, _ in variants}, NAME_WIDTH).values()
    layout = {
        "xaxis": value_axis(f"GPU time per {total.per} ({unit})", range=[low / size, high / size]),
        "yaxis": row_axis([first, *short, last]),
        "annotations": row_notes(notes),
        "margin": margin(right=84),
        "barmode": "overlay",
        "showlegend": False,
        "height": 80 + 25 * len(notes),
    }
    caption = (
        "Each step is one kernel: green and leftward saves time, orange and rightward costs it."
    )
    if total.per == "run":
        caption += " Copies and memsets are not in the total of a run."
    if zoomed:
        caption += " The axis does not start at zero."
    return Plot(title, caption, [links, totals, bars], layout)


def kernel_totals_plot(ranked: pd.DataFrame, names: KernelNames, colour: str) -> Plot:
    title = "Time by kernel"
    kernels = ranked.dropna(subset="total_ns")
    if kernels.empty:
        return Plot(title, missing.TIMES)
    shown = kernels.head(MOST_ROWS)
    totals = shown["total_ns"].to_numpy(float)
    size, unit = time_unit(totals.max())
    whole = max(1, kernels["total_ns"].sum())
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": numbers(totals / size),
        "y": list(range(len(shown))),
        "marker": {"color": colour},
        "customdata": [names.ids[kernel] for kernel in shown["kernel"]],
        "hovertext": [
            hover(kernel, f"{format_time(ns)} in {counted(launches or 0, 'launch')}")
            for kernel, ns, launches in rows_of(shown, "kernel", "total_ns", "launches")
        ],
        "hoverinfo": "text",
    }
    layout = {
        "xaxis": value_axis(f"time of all launches ({unit})"),
        "yaxis": row_axis([names[kernel] for kernel in shown["kernel"]]),
        "annotations": row_notes([format_share(total / whole) for total in totals]),
        "margin": margin(right=60),
        "showlegend": False,
        "height": 80 + 25 * len(shown),
    }
    caption = "Each kernel's launches added up, with its share of all kernel time."
    return Plot(title, caption + left_out(len(kernels), "longest"), [bars], layout)


def range_totals_plot(ranges: pd.DataFrame, colour: str) -> Plot | None:
    times = ranges.set_index("range")[["gpu_ns", "host_ns"]].astype(float).dropna(how="all")
    if times.empty:
        return None
    shown = times.loc[times.max(axis=1).nlargest(MOST_ROWS).index]
    size, unit = time_unit(np.nanmax(shown))
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": clock,
            "x": numbers(shown[column] / size),
            "y": list(range(len(shown))),
            "marker": {"color": tint(colour, opacity)},
            "hovertext": [
                hover(str(n), f"{clock}: {format_time(t)}") for n, t in shown[column].items()
            ],
            "hoverinfo": "text",
        }
        for clock, column, opacity in (("GPU", "gpu_ns", 1), ("host", "host_ns", 0.35))
    ]
    layout = {
        "xaxis": value_axis(f"time of all calls ({unit})"),
        "yaxis": row_axis(list(clipped({name: name for name in shown.index}, NAME_WIDTH).values())),
        "height": 80 + 32 * len(shown),
    }
    caption = "GPU is the span of a range's GPU work, idle gaps included. Nested ranges overlap."
    return Plot("Time by NVTX range", caption + left_out(len(times), "longest"), bars, layout)
