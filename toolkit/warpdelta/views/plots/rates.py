"""Rates against their variables, each over a panel of the ratio to the baseline."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.model.schema import BIN
from warpdelta.model.units import format_change, format_interval, format_list
from warpdelta.system.errors import InputError
from warpdelta.views import missing
from warpdelta.views.plots.plot import (
    INK,
    Plot,
    Spec,
    hover,
    log_scale,
    numbers,
    tint,
    value_axis,
)
from warpdelta.views.text import format_share, plot_text
from warpdelta.views.variants import Variant, coloured

MOST_RATES, MOST_VARIABLES, MOST_BINS = 12, 6, 200
_COLUMNS = 3
_MOST_SERIES = 6  # as many as there are colours for candidates
# In pixels: the rate, the ratio, the gap between them, and the room under both for the axis.
_RATE, _RATIO, _GAP, _BELOW = 170, 70, 14, 52
_FEW_TRIALS = 30

_INTERVALS = "Intervals are 95% Clopper-Pearson."
_RATIOS = (
    "Under each rate is its ratio to the baseline, whose own interval is the band. On the same "
    "input equal results give exactly 1, so a point off 1 is a real change, even within the band."
)

# Plain arrays: a report draws hundreds of small panels, and pandas would be most of the cost.
_Reals: TypeAlias = npt.NDArray[np.float64]
_Bins: TypeAlias = dict[str, _Reals]


@dataclass
class _Panel:
    """One rate against one variable, with the bins of each profile that has any."""

    rate: str
    variable: str
    bins: dict[Variant, _Bins] = field(default_factory=dict)
    ratios: dict[Variant, _Bins] = field(default_factory=dict)

    def column(self, name: str) -> _Reals:
        """Of all the profiles' bins."""
        return np.concatenate([bins[name] for bins in self.bins.values()])

    @cached_property
    def span(self) -> tuple[float, float]:
        return float(self.column("low").min()), float(self.column("high").max())

    @cached_property
    def logarithmic(self) -> bool:
        """Where bins widen along a positive axis, as those of a momentum do."""
        low, high = self.span
        widths = self.column("high") - self.column("low")
        return bool(0 < 10 * low < high and widths.max() > 3 * widths.min())

    def within(self, bins: _Bins, part: float) -> _Reals:
        """The place that lies this part of the way through each bin, as the axis shows it."""
        low, high = bins["low"], bins["high"]
        place = low * (high / low) ** part if self.logarithmic else low + part * (high - low)
        return np.asarray(place)


def rates_plot(
    baseline: Variant, compared: Mapping[Variant, pd.DataFrame], rate: str | None = None
) -> Plot:
    """`compared` has each candidate's `rates`, or a lone profile's compared with itself.

    With no `rate`, each rate has a row of panels.
    """
    names = rate_names(compared.values())
    if names and rate is not None and rate not in names:
        choices = format_list([repr(name) for name in names], most=MOST_RATES)
        raise InputError(f"There is no rate {rate!r}. Choose from: {choices}.")
    chosen = names if rate is None else [rate]
    variants = list(dict.fromkeys([baseline, *compared]))
    groups = [_panels(baseline, compared, name) for name in chosen[:MOST_RATES]] if names else []
    rows = [
        group[:MOST_VARIABLES][start : start + _COLUMNS]
        for group in groups
        for start in range(0, min(len(group), MOST_VARIABLES), _COLUMNS)
    ]
    title = "Rates" if rate is None else rate
    if not rows:
        return Plot(title, missing.RATES)
    plot = Plot(title, rates_caption(compared=len(variants) > 1))
    _arrange(plot, variants, rows)
    plot.caption += _thinned(len(chosen), groups)
    return plot


def crowded_rates_plot(
    baseline: Variant, compared: Mapping[Variant, pd.DataFrame], rate: str | None
) -> Plot:
    """For many candidates: those with equal counts are drawn as one, up to six series."""
    alike: dict[frozenset[Any], list[str]] = {}
    tables: dict[str, pd.DataFrame] = {}
    departure: dict[str, float] = {}
    for (label, _), table in compared.items():
        own = table if rate is None or table.empty else table[table["rate"] == rate]
        counts = rows_of(own, *BIN, "after_passed", "after_total") if len(own) else ()
        alike.setdefault(frozenset(counts), []).append(label)
        tables[label], departure[label] = table, _trials_off_the_baseline(own)
    furthest = sorted(alike.values(), key=lambda labels: -departure[labels[0]])[:_MOST_SERIES]
    shown = {format_list(labels, most=1): labels for labels in alike.values() if labels in furthest}
    variants = coloured(dict.fromkeys([baseline.label, *shown]))
    plot = rates_plot(
        baseline, {variants[name]: tables[own[0]] for name, own in shown.items()}, rate
    )
    if plot.data and len(alike) < len(compared):
        plot.caption += " Candidates with equal counts are drawn as one."
    hidden = [label for labels in alike.values() if labels not in furthest for label in labels]
    if plot.data and hidden:
        plot.caption += f" Left out, as nearest to the baseline: {format_list(hidden, most=8)}."
    return plot


def rate_names(compared: Iterable[pd.DataFrame]) -> list[str]:
    return list(dict.fromkeys(name for table in compared for name in table.get("rate", ())))


def rates_caption(*, compared: bool) -> str:
    return f"{_INTERVALS} {_RATIOS}" if compared else _INTERVALS


def _trials_off_the_baseline(rates: pd.DataFrame) -> float:
    if rates.empty:
        return 0
    return float(((rates["after"] - rates["before"]).abs() * rates["before_total"]).sum())


def _thinned(rates: int, groups: list[list[_Panel]]) -> str:
    bins = (
        len(table["low"]) for group in groups for panel in group for table in panel.bins.values()
    )
    limits = {
        f"first {MOST_RATES} rates": rates > MOST_RATES,
        f"first {MOST_VARIABLES} variables of a rate": max(map(len, groups)) > MOST_VARIABLES,
        f"{MOST_BINS} fullest bins of a variable": max(bins) > MOST_BINS,
    }
    passed = [limit for limit, is_passed in limits.items() if is_passed]
    return f" Thinned to the {' and the '.join(passed)}." if passed else ""


def _panels(baseline: Variant, compared: Mapping[Variant, pd.DataFrame], rate: str) -> list[_Panel]:
    panels: dict[str, _Panel] = {}
    for candidate, table in compared.items():
        for variable, bins in _by_variable(table, rate).items():
            panel = panels.setdefault(variable, _Panel(rate, variable))
            for variant, side in ((baseline, "before"), (candidate, "after")):
                own = _one_side(bins, side)
                if len(own["share"]):
                    panel.bins[variant] = own
            panel.ratios[candidate] = _taken(bins, ~np.isnan(bins["ratio"]))
    return [panel for panel in panels.values() if panel.bins]


def _by_variable(table: pd.DataFrame, rate: str) -> dict[str, _Bins]:
    rows: dict[str, list[int]] = {}
    for row, (own, variable) in enumerate(rows_of(table, "rate", "variable") if len(table) else ()):
        if own == rate and variable is not None:
            rows.setdefault(variable, []).append(row)
    columns = {name: reals(table, name) for name in table.columns if name not in BIN[:2]}
    return {variable: _taken(columns, own) for variable, own in rows.items()}


def _one_side(bins: _Bins, side: str) -> _Bins:
    """The bins in which this side, "before" or "after", has a share."""
    own = {
        "share": bins[side],
        "share_low": bins[f"{side}_low"],
        "share_high": bins[f"{side}_high"],
        "passed": bins[f"{side}_passed"],
        "total": bins[f"{side}_total"],
    }
    return _taken(own | {"low": bins["low"], "high": bins["high"]}, ~np.isnan(bins[side]))


def _taken(bins: _Bins, rows: npt.ArrayLike) -> _Bins:
    return {name: column[np.asarray(rows)] for name, column in bins.items()}


def _each(bins: _Bins) -> list[dict[str, float]]:
    rows = zip(*(column.tolist() for column in bins.values()), strict=True)
    return [dict(zip(bins, row, strict=True)) for row in rows]


def _arrange(plot: Plot, variants: list[Variant], rows: list[list[_Panel]]) -> None:
    panels, compared = [panel for row in rows for panel in row], len(variants) > 1
    places = [(row, column) for row, own in enumerate(rows) for column in range(len(own))]
    plot.layout = _grid(panels, places, compared)
    plot.narrow = _grid(panels, [(row, 0) for row in range(len(panels))], compared)
    for number, panel in enumerate(panels, 1):
        x, y, under = _axes(number)
        on = {"xaxis": x, "yaxis": y}
        plot.data += [trace | on for trace in _rate_traces(variants, panel)]
        plot.layout[_key(x)] |= _x_axis(panel) | {"anchor": under if compared else y}
        plot.layout[_key(y)] = _y_axis(panel) | {"anchor": x} | plot.layout[_key(y)]
        if compared:
            traces, reach = _ratio_traces(variants, panel)
            plot.data += [trace | on | {"yaxis": under} for trace in traces]
            plot.layout[_key(under)] = _ratio_axis(reach) | {"anchor": x} | plot.layout[_key(under)]
    named = {trace["legendgroup"]: trace for trace in plot.data[::-1] if "name" in trace}
    for trace in plot.data:
        trace["showlegend"] = trace is named.get(trace["legendgroup"])
    plot.layout |= {"margin": {"l": 44, "r": 4, "t": 34, "b": 46}, "showlegend": True}


def _grid(panels: list[_Panel], places: list[tuple[int, int]], compared: bool) -> Spec:
    """The part of the layout that follows from each panel's row and column."""
    pitch = _RATE + (_RATIO + _GAP) * compared + _BELOW
    rows, columns = (1 + max(own) for own in zip(*places, strict=True))
    height = rows * pitch - _BELOW

    def down(top: int, size: int, title: str) -> Spec:
        domain = [round(max(0, 1 - (top + size) / height), 4), round(1 - top / height, 4)]
        return {"domain": domain, "title": value_axis(title)["title"]}

    legend = {"orientation": "h", "x": 0, "y": 1 + 6 / height, "yanchor": "bottom"}
    layout: Spec = {"height": height + 80, "legend": legend | {"traceorder": "normal"}}
    for number, (panel, (row, column)) in enumerate(zip(panels, places, strict=True), 1):
        x, y, under = map(_key, _axes(number))
        layout[x] = {"domain": [(column + 0.08) / columns, (column + 0.93) / columns]}
        layout[y] = down(row * pitch, _RATE, "" if column else plot_text(panel.rate, wrap=26))
        if compared:
            layout[under] = down(row * pitch + _RATE + _GAP, _RATIO, "" if column else "ratio")
    return layout


def _axes(panel: int) -> list[str]:
    """What plotly calls the x axis, the rate's axis and the ratio's of the panel of this number."""
    axes = ("x", panel), ("y", 2 * panel - 1), ("y", 2 * panel)
    return [letter if number == 1 else f"{letter}{number}" for letter, number in axes]


def _key(axis: str) -> str:
    return f"{axis[0]}axis{axis[1:]}"


def _x_axis(panel: _Panel) -> Spec:
    span = panel.span
    scale = log_scale(*span) if panel.logarithmic else {}
    limits = numbers(np.log10(span) if scale else span)
    return value_axis(plot_text(panel.variable, wrap=48), range=limits, tickangle=0, **scale)


def _y_axis(panel: _Panel) -> Spec:
    trials = panel.column("total")
    # The interval of a nearly empty bin must not flatten the rest.
    full = trials >= min(_FEW_TRIALS, trials.max())
    top = min(1.04, 1.1 * max(panel.column("share").max(), panel.column("share_high")[full].max()))
    return value_axis("", range=numbers([-0.03 * top, top], 3), tickformat=".3~%", nticks=6)


def _ratio_axis(reach: float) -> Spec:
    limits = [max(-0.1, 1 - reach), 1 + reach]
    return value_axis("", range=numbers(limits), nticks=4)


def _rate_traces(variants: list[Variant], panel: _Panel) -> list[Spec]:
    traces = []
    for variant, every_bin in panel.bins.items():
        (label, colour), bins = variant, _drawn(every_bin)
        share, low, high = (bins[name] for name in ("share", "share_low", "share_high"))
        x = panel.within(bins, _part(variants, variant))
        trace: Spec = _points(label, colour, x, share) | {
            "name": plot_text(label),
            "hovertext": [
                hover(
                    f"{label}: {format_share(row['share'])}",
                    f"{panel.variable} {row['low']:.4g} to {row['high']:.4g}",
                    f"{row['passed']:,.0f} of {row['total']:,.0f}",
                    f"95%: {format_share(row['share_low'])} to {format_share(row['share_high'])}",
                )
                for row in _each(bins)
            ],
        }
        if variant == variants[0]:
            trace["error_x"] = _bars(x - bins["low"], bins["high"] - x, colour)
        if variant == variants[0] and variants[1:]:
            trace["marker"] |= {"symbol": "line-ew-open", "size": 8}
            traces.append(_band(label, colour, bins, low, high))
        else:
            trace["error_y"] = _bars(share - low, high - share, colour)
        traces.append(trace)
    return traces


def _ratio_traces(variants: list[Variant], panel: _Panel) -> tuple[list[Spec], float]:
    """The traces, and how far from 1 the axis has to reach."""
    baseline, reach = variants[0], 0.02
    one: Spec = {"x": numbers(panel.span), "y": [1, 1], "mode": "lines", "hoverinfo": "skip"}
    traces: list[Spec] = [one | {"line": {"color": INK, "width": 1}, "legendgroup": ""}]
    if baseline not in panel.bins:
        return traces, reach
    bins = _drawn(panel.bins[baseline])
    bins = _taken(bins, bins["share"] > 0)
    low, high = bins["share_low"] / bins["share"], bins["share_high"] / bins["share"]
    traces.append(_band(*baseline, bins, low, high))
    reach = (
        max(reach, min(1, 1.6 * np.median(high - 1), 1.6 * np.median(1 - low))) if len(low) else 1
    )
    for variant, table in panel.ratios.items():
        table = _taken(table, np.isin(table["low"], bins["low"]))
        reach = max(reach, 1.2 * np.abs(table["ratio"] - 1).max(initial=0))
        x = panel.within(table, _part(variants, variant))
        texts = [
            hover(
                f"{variant.label}: "
                + ("no change" if row["ratio"] == 1 else format_change(row["ratio"])),
                f"{row['before_passed']:,.0f} of {row['before_total']:,.0f} → "
                f"{row['after_passed']:,.0f} of {row['after_total']:,.0f}",
                f"95%, if the samples are independent: "
                f"{format_interval(row['ratio_low'], row['ratio_high'])}",
            )
            for row in _each(table)
        ]
        traces.append(_points(*variant, x, table["ratio"]) | {"hovertext": texts})
    return traces, reach


def _drawn(bins: _Bins) -> _Bins:
    fullest = np.argsort(-bins["total"], kind="stable")[:MOST_BINS]
    return _taken(bins, fullest[np.argsort(bins["low"][fullest], kind="stable")])


def _part(variants: list[Variant], variant: Variant) -> float:
    """Candidates stand side by side in a bin, since equal ones would hide each other."""
    return variants.index(variant) / len(variants) or 0.5


def _points(label: str, colour: str, x: npt.ArrayLike, y: npt.ArrayLike) -> Spec:
    return {
        "x": numbers(x),
        "y": numbers(y),
        "mode": "markers",
        "marker": {"color": colour, "size": 5},
        "hoverinfo": "text",
        "legendgroup": plot_text(label),
    }


def _bars(down: npt.ArrayLike, up: npt.ArrayLike, colour: str) -> Spec:
    style = {"color": colour, "thickness": 1.3, "width": 0}
    return {"arrayminus": numbers(down, 4), "array": numbers(up, 4), **style}


def _band(label: str, colour: str, bins: _Bins, low: _Reals, high: _Reals) -> Spec:
    """A rectangle over each bin. A NaN point lifts the pen between two of them."""
    left, right, gap = bins["low"], bins["high"], np.full(len(low), np.nan)
    return {
        "x": numbers(np.column_stack([left, right, right, left, gap]).ravel()),
        "y": numbers(np.column_stack([low, low, high, high, gap]).ravel(), 4),
        "mode": "none",
        "fill": "toself",
        "fillcolor": tint(colour, 0.28),
        "hoverinfo": "skip",
        "legendgroup": plot_text(label),
    }
