"""A bar for each profile in turn, stacked by kernel, with the change from the one before."""

import math
from collections.abc import Sequence

import pandas as pd

from warpdelta.analysis.timing.verdicts import Verdict
from warpdelta.model.units import format_change, format_time, time_unit
from warpdelta.views import missing
from warpdelta.views.plots.plot import (
    FASTER,
    INK,
    SLOWER,
    Plot,
    Spec,
    hover,
    margin,
    numbers,
    row_axis,
    tint,
    value_axis,
)
from warpdelta.views.stacks import Part
from warpdelta.views.steps import Step, per
from warpdelta.views.text import clipped, format_share, plot_text

_LABEL_WIDTH = 36
_ROW = 25
_MOST_IN_HOVER = 8
# How far the kernels' sum may lie from the total before the total gets its own mark.
_APART = 0.03


def steps_plot(rows: Sequence[Step], parts: Sequence[Part]) -> Plot:
    title = "Time, step by step"
    if not parts:
        return Plot(title, missing.TIMES)
    totals = pd.Series([rows[0].total.before_ns, *(r.total.after_ns for r in rows)])
    by_label = pd.concat([part.times for part in parts], axis=1).sum(axis=1)
    sums = by_label.reset_index(drop=True)
    ends = pd.concat([totals, sums], axis=1).max(axis=1)
    size, unit = time_unit(ends.max())
    traces = [_bars(part, by_label, size) for part in parts]
    caption = (
        "Each bar has its total GPU time and the change from the row above. "
        "A shaded row with ▲ lost time."
    )
    if ((sums - totals).abs() > _APART * totals).any():
        traces.append(_total_marks(totals / size))
        caption += (
            " The diamond is that total: it counts copies too, and kernels that overlap only once."
        )
    notes = [_time_note(totals[0]), *map(_note, rows)]
    labels = clipped({label: label for label in by_label.index}, _LABEL_WIDTH)
    legend_rows = math.ceil(sum(len(trace["name"]) + 8 for trace in traces) / 45)
    top = 10 + 20 * legend_rows
    layout = {
        "xaxis": value_axis(
            f"kernel time per {per(rows)} ({unit})", range=[0, 1.005 * ends.max() / size]
        ),
        "yaxis": row_axis(list(labels.values())),
        "barmode": "stack",
        "bargap": 0.3,
        "annotations": [
            {"text": note, "x": end / size, "y": row, "xanchor": "left", "xshift": 8}
            | {"showarrow": False}
            for row, (note, end) in enumerate(zip(notes, ends, strict=True))
        ],
        "shapes": _bands(rows),
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "showlegend": True,
        "margin": margin(right=330 if any(row.doubt for row in rows) else 190) | {"t": top},
        "height": top + 52 + _ROW * len(notes),
    }
    return Plot(title, caption, traces, layout, _narrow(rows, list(labels), notes, len(traces)))


def _narrow(rows: Sequence[Step], labels: list[str], notes: list[str], keys: int) -> Spec:
    """Each bar has the whole width, with its label and note above it."""
    long_notes = any(step.doubt for step in rows)
    short = clipped({label: label for label in labels}, _LABEL_WIDTH if long_notes else 22)
    joint, row = ("<br>", 60) if long_notes else ("  ", 42)
    top = 30 + 19 * keys
    return {
        "yaxis": {"showticklabels": False, "range": [len(labels) - 0.7, -0.8]},
        "bargap": 1 - 14 / row,
        "annotations": [
            {"text": plot_text(label) + joint + note, "x": 0, "y": at, "showarrow": False}
            | {"xanchor": "left", "yanchor": "bottom", "yshift": 5, "align": "left"}
            for at, (label, note) in enumerate(zip(short.values(), notes, strict=True))
        ],
        "shapes": _bands(rows, raised=0.5 - 12 / row),
        "margin": {"r": 12, "t": top},
        "height": top + 52 + row * len(labels),
    }


def _bars(part: Part, wholes: pd.Series, size: float) -> Spec:
    name, own = part.name, part.times
    hatch = {"shape": part.hatch, "fillmode": "overlay"}
    texts = []
    for label, whole, row in zip(own.index, wholes, own.to_numpy(), strict=True):
        members = [at for at in (-row).argsort()[:_MOST_IN_HOVER] if row[at] and len(row) > 1]
        texts.append(
            hover(
                f"{name}: {format_time(row.sum())}",
                f"{format_share(row.sum() / whole)} of {label}" if whole else "",
                *(f"{own.columns[at]}: {format_time(row[at])}" for at in members),
            )
        )
    return {
        "type": "bar",
        "orientation": "h",
        "name": plot_text(name),
        "x": numbers(own.sum(axis=1) / size),
        "y": list(range(len(own))),
        "marker": {
            "color": part.colour,
            "pattern": hatch,
            "line": {"color": "#ffffff", "width": 0.5},
        },
        "hovertext": texts,
        "hoverinfo": "text",
    }


def _total_marks(totals: pd.Series) -> Spec:
    outline = {"color": "#ffffff", "width": 1}
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "total GPU time",
        "x": numbers(totals),
        "y": list(range(len(totals))),
        "marker": {"symbol": "diamond", "size": 10, "color": "#20242c", "line": outline},
        "cliponaxis": False,
        "hoverinfo": "skip",
    }


def _time_note(nanoseconds: float) -> str:
    return f"<b>{format_time(nanoseconds)}</b>"


def _note(row: Step) -> str:
    text, colour = f"{format_change(row.step.ratio)} {row.step_word}", INK
    if row.step_verdict is Verdict.FASTER:
        text, colour = f"▼ {format_change(row.step.ratio)}", FASTER
    elif row.step_verdict is Verdict.SLOWER:
        text, colour = f"<b>▲ {text}</b>", SLOWER
    parts = [_time_note(row.total.after_ns)]
    if row.doubt:
        parts.insert(0, f'<span style="color:{SLOWER}"><b>✗ {row.doubt}</b></span>')
    if not math.isnan(row.step.ratio):
        parts.append(f'<span style="color:{colour}">{text}</span>')
    return "  ".join(parts)


def _bands(rows: Sequence[Step], raised: float = 0) -> list[Spec]:
    # They run on into the margin, where the labels of long bars are.
    across = {"type": "rect", "xref": "paper", "x0": 0, "x1": 2, "layer": "below"}
    fill = {"fillcolor": tint(SLOWER, 0.16), "line": {"width": 0}}
    return [
        across | fill | {"y0": at - raised - 0.5, "y1": at - raised + 0.5}
        for at, row in enumerate(rows, 1)
        if row.step_verdict is Verdict.SLOWER
    ]
