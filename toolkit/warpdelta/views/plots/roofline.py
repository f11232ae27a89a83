"""Each kernel's arithmetic and DRAM traffic, under the roofs of the GPU that ran it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median
from typing import Any

import pandas as pd

from warpdelta.model.units import format_count, format_list, format_time, shortened
from warpdelta.views import missing
from warpdelta.views.causes import limit_words
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.plots.plot import (
    INK,
    Plot,
    Spec,
    hover,
    log_scale,
    margin,
    numbers,
    tint,
    value_axis,
)
from warpdelta.views.text import format_share, plot_text
from warpdelta.views.variants import Variant

MOST_LABELS = 8
_TITLE = "Roofline"
_LETTERS_ACROSS_A_PHONE = 34
_LINES_DOWN, _LINE_PIXELS = 26, 12
_TERA = 1e12
# Peaks follow each launch's clock. Those of two number types differ by a factor of two or more.
_SAME_PEAK = 1.3
# The axes end here, so that a kernel with next to no arithmetic or traffic cannot squash the rest.
_LEAST_TFLOPS, _MOST_INTENSITY = 1e-4, 1e5


@dataclass
class _Point:
    """A kernel on one side. `x` is in FLOP a byte and `y` in TFLOP/s."""

    row: dict[Any, Any]
    x: float
    y: float
    symbol: str = "circle"

    @property
    def size(self) -> float:
        return round(7 + 17 * math.sqrt(self.row["share"]), 1)

    @property
    def logs(self) -> tuple[float, float]:
        return round(math.log10(self.x), 4), round(math.log10(self.y), 4)


def roofline_plot(limits: Mapping[Variant, pd.DataFrame], names: KernelNames) -> Plot:
    """`limits` has a row for every kernel of each side, with its `total_ns`."""
    rows = {side: _placeable(table) for side, table in limits.items()}
    everything = [row for own in rows.values() for row in own]
    if not everything:
        return Plot(_TITLE, missing.ROOFLINE)
    rates = [row["flops_per_s"] / _TERA for row in everything]
    peaks = _distinct(row["peak_flops_per_s"] / _TERA for row in everything)
    top = 2.5 * max([*rates, *peaks, 1])
    floor = min([rate / 3 for rate in rates if rate >= _LEAST_TFLOPS] + [top / 300])
    points = {side: [_point(row, floor) for row in own] for side, own in rows.items()}
    bandwidths = _distinct(row["peak_bytes_per_s"] / _TERA for row in everything)
    xs = [point.x for own in points.values() for point in own]
    xs += [peak / bandwidth for peak in peaks for bandwidth in bandwidths]
    left, right, bottom = min(xs) / 3, max(xs) * 10, floor / 2.5
    roofs, notes = _roofs(rows, left, right, bottom, top)
    spans = math.log10(right / left), math.log10(top / bottom)
    arrows = list(_arrows(points, spans))
    layout = {
        "xaxis": _axis("floating-point operations a byte of DRAM traffic", left, right),
        "yaxis": _axis("TFLOP/s", bottom, top),
        "annotations": [*notes, *arrows, *_labels(points, names, 0.25 * spans[0], spans[1])],
        "showlegend": len(limits) > 1,
        "height": 400,
        # Room for the labels: plotly.js draws everything twice if it has to find a margin.
        "margin": margin(right=16) | {"l": 66, "b": 50},
    }
    texts = [note | {"text": note["text"].replace(", ", "<br>")} for note in notes]
    texts = [_inward(text, left, spans[0]) for text in texts]
    for label in _labels(points, names, 0.7 * spans[0], spans[1]):
        turned = _inward(label, left, spans[0])
        texts += [] if any(_cover_on_a_phone(turned, text, spans) for text in texts) else [turned]
    narrow = {
        "xaxis": _axis("FLOP a byte of DRAM traffic", left, right, most_ticks=6),
        "annotations": [*texts, *arrows],
    }
    marks = [_marks(side, own, names) for side, own in points.items() if own]
    return Plot(_TITLE, _caption(limits, points, names), [*roofs, *marks], layout, narrow)


def _placeable(limits: pd.DataFrame) -> list[dict[Any, Any]]:
    """The longest first, so that small marks are drawn over large ones."""
    times = limits["total_ns"].astype(float)
    limits = limits.assign(total_ns=times, share=(times / times.sum()).fillna(0))
    placeable = limits[limits["flops_per_s"] + limits["bytes_per_s"] > 0]
    return placeable.sort_values("share", ascending=False, kind="stable").to_dict("records")


def _point(row: dict[Any, Any], floor: float) -> _Point:
    # Raising a kernel to the floor at the same bytes a second keeps its distance from DRAM's roof.
    y = max(row["flops_per_s"] / _TERA, floor)
    x = y * _TERA / row["bytes_per_s"] if row["bytes_per_s"] else math.inf
    if y == floor:
        return _Point(row, min(x, _MOST_INTENSITY), y, "triangle-down")
    return _Point(row, x, y) if x <= _MOST_INTENSITY else _Point(row, _MOST_INTENSITY, y, "diamond")


def _distinct(peaks: Iterable[float]) -> list[float]:
    """One for each group of nearly equal peaks, the lowest first."""
    groups: list[list[float]] = []
    for peak in sorted(peak for peak in peaks if peak > 0):
        if not groups or peak > _SAME_PEAK * groups[-1][0]:
            groups.append([])
        groups[-1].append(peak)
    return [median(group) for group in groups]


def _roofs(
    rows: Mapping[Variant, list[dict[Any, Any]]],
    left: float,
    right: float,
    bottom: float,
    top: float,
) -> tuple[list[Spec], list[Spec]]:
    """The lines and their labels. Where the sides' GPUs differ, each has roofs in its colour."""
    gpus: dict[float, tuple[str, list[float]]] = {}
    for side, own in rows.items():
        for row in (row for row in own if row["peak_bytes_per_s"] > 0):
            _, peaks = gpus.setdefault(row["peak_bytes_per_s"] / _TERA, (side.colour, []))
            peaks.append(row["peak_flops_per_s"] / _TERA)
    lines, labels = [], []
    for number, (bandwidth, (colour, own_peaks)) in enumerate(gpus.items()):
        peaks, colour = _distinct(own_peaks), colour if len(gpus) > 1 else INK
        low, high = max(bottom, left * bandwidth), max(peaks, default=top)
        lines.append(_line([low / bandwidth, high / bandwidth], [low, high], colour))
        at = low * (high / low) ** (0.5 + 0.15 * number)
        text = f"DRAM, {_rate(bandwidth * _TERA, 'B')}"
        labels.append(_label(text, at / bandwidth, at, "right", -10, 4))
        for peak in peaks:
            lines.append(_line([peak / bandwidth, right], [peak, peak], colour))
            labels.append(
                _label(_rate(peak * _TERA, "FLOP"), peak / bandwidth, peak, "right", -10, 4)
            )
    return lines, labels


def _line(x: list[float], y: list[float], colour: str) -> Spec:
    style = {"line": {"color": colour, "width": 1.5}, "hoverinfo": "skip", "showlegend": False}
    return {"type": "scatter", "mode": "lines", "x": numbers(x), "y": numbers(y)} | style


def _label(text: str, x: float, y: float, anchor: str, across: float, up: float) -> Spec:
    place = {"x": round(math.log10(x), 4), "y": round(math.log10(y), 4), "xanchor": anchor}
    style = {"xshift": across, "yshift": up, "showarrow": False, "font": {"size": 11}}
    return {"text": plot_text(text)} | place | style


def _marks(side: Variant, points: list[_Point], names: KernelNames) -> Spec:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": plot_text(shortened(side.label, 30)),
        "x": numbers([point.x for point in points]),
        "y": numbers([point.y for point in points]),
        "marker": {
            "size": [point.size for point in points],
            "symbol": [point.symbol for point in points],
            "color": tint(side.colour, 0.6),
            "opacity": 1,
            "line": {"color": side.colour, "width": 1},
        },
        "hovertext": [_hover(side, point.row, names) for point in points],
        "hoverinfo": "text",
        "customdata": [names.ids[point.row["kernel"]] for point in points],
    }


def _hover(side: Variant, row: dict[Any, Any], names: KernelNames) -> str:
    def against_peak(column: str, unit: str) -> str:
        peak = row[f"peak_{column}"]
        return _rate(row[column], unit) + (f" of {_rate(peak, unit)}" if peak > 0 else "")

    return hover(
        names[row["kernel"]],
        f"{side.label}: {format_time(row['total_ns'])}, {format_share(row['share'])} of the time",
        f"It {limit_words(row)}.",
        against_peak("flops_per_s", "FLOP"),
        f"DRAM: {against_peak('bytes_per_s', 'B')}",
    )


def _rate(value: float, unit: str) -> str:
    figure, _, prefix = format_count(value).partition(" ")
    return f"{figure} {prefix}{unit}/s"


def _arrows(points: Mapping[Variant, list[_Point]], spans: tuple[float, float]) -> Iterator[Spec]:
    """From each kernel's place before to its place after, where the two can be told apart."""
    sides = list(points.values())
    before = {point.row["kernel"]: point for point in sides[0]}
    for end in sides[-1]:
        start = before.get(end.row["kernel"], end)
        if any(abs(a - b) > 0.02 * n for a, b, n in zip(start.logs, end.logs, spans, strict=True)):
            ends = dict(zip(("ax", "ay", "x", "y"), (*start.logs, *end.logs), strict=True))
            style = {"arrowhead": 2, "arrowwidth": 1.2, "arrowcolor": INK, "standoff": 3}
            yield {"text": "", "showarrow": True, "axref": "x", "ayref": "y"} | ends | style


def _labels(
    points: Mapping[Variant, list[_Point]],
    names: KernelNames,
    width: float,
    span: float,
) -> Iterator[Spec]:
    """The names of the longest kernels, but for those that would cover a longer one's.

    The `width` of a name and the `span` of the y axis are in decades.
    """
    placed: dict[str, tuple[float, float]] = {}
    for point in sorted((p for own in points.values() for p in own), key=lambda p: -p.row["share"]):
        kernel, (x, y) = point.row["kernel"], point.logs
        covers = any(
            abs(x - other_x) < width and abs(y - other_y) < 0.045 * span
            for other_x, other_y in placed.values()
        )
        if kernel not in placed and not covers and len(placed) < MOST_LABELS:
            placed[kernel] = x, y
            # Below and to the right, since the roofs and their labels are above and to the left.
            name, gap = shortened(names[kernel], 24), point.size / 2
            yield _label(name, point.x, point.y, "left", gap, -gap - 3)


def _inward(label: Spec, left: float, span: float) -> Spec:
    """On the other side of its point, if it would run out of a phone's plot."""
    letters = max(map(len, label["text"].split("<br>")))
    along = (label["x"] - math.log10(left)) / span
    room, other = (along, "left") if label["xanchor"] == "right" else (1 - along, "right")
    if room >= min(0.5, letters / _LETTERS_ACROSS_A_PHONE):
        return label
    return label | {"xanchor": other, "xshift": -label["xshift"]}


def _cover_on_a_phone(one: Spec, other: Spec, spans: tuple[float, float]) -> bool:
    """Whether two labels overlap."""

    def box(label: Spec) -> tuple[float, float, float, float]:
        """Its edges, in letters and lines."""
        rows = label["text"].split("<br>")
        width = max(map(len, rows))
        x = label["x"] / spans[0] * _LETTERS_ACROSS_A_PHONE - width * (label["xanchor"] == "right")
        y = label["y"] / spans[1] * _LINES_DOWN + label["yshift"] / _LINE_PIXELS
        return x, x + width, y - len(rows) / 2, y + len(rows) / 2

    a, b = box(one), box(other)
    return a[0] < b[1] and b[0] < a[1] and a[2] < b[3] and b[2] < a[3]


def _axis(title: str, low: float, high: float, most_ticks: int = 20) -> Spec:
    scale = log_scale(low, high)
    every = math.ceil(len(scale["tickvals"]) / most_ticks)
    scale |= {name: scale[name][::every] for name in ("tickvals", "ticktext")}
    return value_axis(title, range=[math.log10(low), math.log10(high)], **scale)


def _caption(
    limits: Mapping[Variant, pd.DataFrame],
    points: Mapping[Variant, list[_Point]],
    names: KernelNames,
) -> str:
    said = [
        "A mark is a kernel, larger for more of the time. Near the slope it is bound by DRAM, and "
        "near the flat roof of its number type by arithmetic. Far below both, something else holds "
        "it back."
    ]
    symbols = {point.symbol for own in points.values() for point in own}
    if len(limits) > 1:
        said.append("An arrow leads from before to after; higher is not faster if it does more.")
    if "triangle-down" in symbols:
        said.append(
            "A triangle has next to no floating-point work: only its gap to the slope counts."
        )
    if "diamond" in symbols:
        said.append("A diamond has next to no DRAM traffic: only its height counts.")
    for side, table in limits.items():
        whose = f" in {side.label}" if len(limits) > 1 else ""
        work = table["flops_per_s"] + table["bytes_per_s"]
        for kernels, why in (
            (table["kernel"][work == 0], "with neither floating-point work nor DRAM traffic"),
            (
                table["kernel"][work.isna()],
                "for lack of the counters that `ncu --set full` records",
            ),
        ):
            if len(kernels):
                said.append(f"Not drawn{whose}, {why}: {format_list([names[k] for k in kernels])}.")
    return " ".join(said)
