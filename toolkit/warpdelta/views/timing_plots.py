"""Where the time went: ratios with their intervals, and the waterfall between two totals."""

from typing import Any

import numpy as np
import pandas as pd

from warpdelta.model.units import format_change, format_interval, format_time, time_unit
from warpdelta.views import missing
from warpdelta.views.plot import (
    FASTER,
    GRID,
    INK,
    SLOWER,
    Plot,
    Spec,
    hover,
    margin,
    numbers,
    row_axis,
    row_notes,
    value_axis,
)
from warpdelta.views.subject import NAME_WIDTH, Subject
from warpdelta.views.text import clipped, counted, format_share, plot_text, signed_time

MOST_ROWS = 24
_TOTAL = "Total GPU time"
_READING = (
    "Left of the line is faster. Whiskers are 95% intervals; a hollow dot has no verdict of faster "
    "or slower. The grey band is the floor, within which no change counts."
)


def timing_plot(subject: Subject) -> Plot:
    """Each kernel's change for a comparison, and each kernel's time for a lone profile."""
    if subject.comparison is None:
        return _totals_plot(subject)
    timing = subject.comparison.timing.dropna(subset="ratio")
    timing = timing[timing["candidate"].isin(subject.candidates)]
    timed = set(timing["kernel"])
    kernels = [kernel for kernel in subject.kernels if kernel in timed]
    total = subject.comparison.total.dropna(subset="ratio")
    if total.empty and timing.empty:
        return Plot("Change in time", missing.TIMES)
    shown = kernels[:MOST_ROWS]
    rows = timing["kernel"].map({kernel: row for row, kernel in enumerate(shown, 1)})
    table = pd.concat(
        [
            total.assign(row=0, title=_TOTAL, id=-1),
            timing.assign(row=rows, title=timing["kernel"], id=timing["kernel"].map(subject.ids)),
        ]
    )
    caption = _READING + _left_out(len(kernels), "kernels that changed most")
    if len(kernels) < len(subject.kernels):
        caption += " A kernel that only one side ran has no ratio; the waterfall has it."
    labels = [_TOTAL, *(subject.names[kernel] for kernel in shown)]
    return _ratios_plot(subject, "Change in time", caption, table.dropna(subset="row"), labels)


def ranges_plot(subject: Subject) -> Plot | None:
    """The change of each NVTX range, on the GPU and on the host."""
    table = pd.concat([subject.compared("ranges", label) for label in subject.candidates])
    table = table.dropna(subset="ratio")
    if table.empty:
        return None
    clocks = table["clock"].replace("gpu", "GPU")
    names = clipped({name: name for name in table["range"]}, NAME_WIDTH - 7)
    table = table.assign(
        label=table["range"].map(names).astype("string") + " · " + clocks,
        title=table["range"] + " · " + clocks,
        id=-1,
    )
    sizes = (table["after_ns"] - table["before_ns"]).abs().groupby(table["label"], sort=False).max()
    labels = sizes.index[sizes.index.isin(sizes.nlargest(MOST_ROWS).index)].tolist()
    table["row"] = table["label"].map({label: row for row, label in enumerate(labels)})
    caption = (
        "GPU is the span of a range's GPU work, idle gaps included; host is the time for which "
        "the range was open." + _left_out(len(sizes), "rows that changed most")
    )
    return _ratios_plot(
        subject, "Change by NVTX range", caption, table.dropna(subset="row"), labels
    )


def _left_out(count: int, what: str) -> str:
    return f" Only the {MOST_ROWS} {what} are drawn, of {count:,}." if count > MOST_ROWS else ""


def _ratios_plot(
    subject: Subject, title: str, caption: str, table: pd.DataFrame, labels: list[str]
) -> Plot:
    # On a linear axis, one kernel ten times slower would flatten every gain.
    logarithmic = bool(table["ratio"].max() > 3)

    def place(ratio: Any) -> Any:
        return ratio if logarithmic else 100 * (ratio - 1)

    count = len(subject.candidates)
    traces = []
    for index, candidate in enumerate(subject.candidates):
        rows = table[table["candidate"] == candidate]
        colour, x = subject.colours[candidate], place(rows["ratio"])
        decided = rows["verdict"].isin(["faster", "slower"])
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": plot_text(candidate),
                "x": numbers(x),
                "y": numbers(rows["row"] + 0.64 * (index - (count - 1) / 2) / count),
                "error_x": {
                    "array": numbers((place(rows["ratio_high"]) - x).fillna(0)),
                    "arrayminus": numbers((x - place(rows["ratio_low"])).fillna(0)),
                    "color": colour,
                    "thickness": 1.5,
                    "width": 4,
                },
                "marker": {
                    "color": colour,
                    "size": 9,
                    "symbol": ["circle" if sure else "circle-open" for sure in decided],
                },
                "customdata": rows["id"].astype(int).tolist(),
                "hovertext": [_ratio_hover(row) for row in rows.itertuples()],
                "hoverinfo": "text",
            }
        )
    floor = float(table["floor"].fillna(0).min())
    upright = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    band = {"x0": place(1 - floor), "x1": place(1 + floor), "fillcolor": GRID, "line": {"width": 0}}
    zero = {"x0": place(1), "x1": place(1), "line": {"color": INK, "width": 1}}
    against = plot_text(subject.baseline)
    layout = {
        "xaxis": value_axis(
            f"time as a multiple of {against}", type="log", ticksuffix="×", dtick="D2"
        )
        if logarithmic
        else value_axis(f"change in time against {against}", ticksuffix="%"),
        "yaxis": row_axis(labels, showgrid=True, gridcolor=GRID),
        "shapes": [{"type": "rect"} | upright | band, {"type": "line"} | upright | zero],
        "showlegend": True,
        "height": 80 + len(labels) * (16 + 9 * count),
    }
    return Plot(title, caption, traces, layout)


def _ratio_hover(row: Any) -> str:
    interval = format_interval(row.ratio_low, row.ratio_high)
    return hover(
        row.title,
        f"{row.candidate}: {format_time(row.before_ns)} → {format_time(row.after_ns)}",
        format_change(row.ratio) + ("" if np.isnan(row.ratio_low) else f" ({interval})"),
        f"{row.verdict}: {row.reason}",
    )


def waterfall_plot(subject: Subject, candidate: str) -> Plot:
    """From the baseline's total to the candidate's: first the gains, then the losses."""
    title = "From the total before to the total after"
    timing = subject.ranked(candidate).dropna(subset="change_ns")
    if timing.empty:
        return Plot(title, missing.TIMES)
    shown = timing.loc[timing["change_ns"].abs().nlargest(MOST_ROWS).index].sort_values("change_ns")
    full = shown["kernel"].tolist()
    names = [subject.names[kernel] for kernel in full]
    ids, steps = [subject.ids[kernel] for kernel in full], shown["change_ns"].tolist()
    if rest := len(timing) - len(shown):
        others = counted(rest, "other kernel")
        full, names, ids = [*full, others], [*names, others], [*ids, -1]
        steps.append(timing["change_ns"].sum() - sum(steps))
    levels = timing["before_total_ns"].sum() + np.cumsum([0.0, *steps])
    size, unit = time_unit(levels.max())
    spread = levels.max() - levels.min()
    zoomed = 0 < spread < 0.2 * levels.max()
    ends = [0, len(steps) + 1]
    totals: Spec = {
        "x": numbers(levels[[0, -1]] / size, 9),
        "y": ends,
        "marker": {"color": [subject.colours[label] for label in (subject.baseline, candidate)]},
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
        "hovertext": [hover(n, signed_time(step)) for n, step in zip(full, steps, strict=True)],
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
    per = next(iter(subject.compared("total", candidate)["per"].dropna()), "run")
    low = levels.min() - 0.1 * spread if zoomed else 0
    high = levels.max() + (0.1 * spread if zoomed else 0.02 * levels.max())
    notes = [format_time(levels[0]), *map(signed_time, steps), format_time(levels[-1])]
    labels = clipped({label: label for label in subject.sides(candidate)}, NAME_WIDTH).values()
    first, last = labels
    layout = {
        "xaxis": value_axis(f"kernel time per {per} ({unit})", range=[low / size, high / size]),
        "yaxis": row_axis([first, *names, last]),
        "annotations": row_notes(notes),
        "margin": margin(right=84),
        "barmode": "overlay",
        "showlegend": False,
        "height": 80 + 25 * len(notes),
    }
    caption = (
        "Each step is one kernel: green and leftward saves time, orange and rightward costs it."
    )
    if zoomed:
        caption += " The axis does not start at zero."
    return Plot(title, caption, [links, totals, bars], layout)


def _totals_plot(subject: Subject) -> Plot:
    title = "Time by kernel"
    kernels = subject.ranked(subject.baseline).dropna(subset="total_ns")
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
        "marker": {"color": subject.colours[subject.baseline]},
        "customdata": [subject.ids[kernel] for kernel in shown["kernel"]],
        "hovertext": [
            hover(k, format_time(t)) for k, t in zip(shown["kernel"], totals, strict=True)
        ],
        "hoverinfo": "text",
    }
    layout = {
        "xaxis": value_axis(f"time of all launches ({unit})"),
        "yaxis": row_axis([subject.names[kernel] for kernel in shown["kernel"]]),
        "annotations": row_notes([format_share(total / whole) for total in totals]),
        "margin": margin(right=60),
        "height": 80 + 25 * len(shown),
    }
    caption = "Each kernel's launches added up, with its share of all kernel time."
    return Plot(title, caption + _left_out(len(kernels), "longest"), [bars], layout)
