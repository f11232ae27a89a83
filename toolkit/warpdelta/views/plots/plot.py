"""What all plots share: colours, axes and hover text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt

from warpdelta.views.text import plot_text

FASTER, SLOWER = "#0f9d77", "#dc5f1c"
MOST_ROWS = 24
INK = "#747c8a"
GRID = "rgba(128,136,150,0.2)"
CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["sendChartToCloud", "select2d", "lasso2d", "autoScale2d"],
}
_FONT = "system-ui, -apple-system, 'Segoe UI', 'Liberation Sans', sans-serif"

Spec = dict[str, Any]


@dataclass
class Plot:
    """A figure as plain data: plotly's own objects take too long to build by the hundred.

    `caption` says how to read it or, where there is no data, how to record some.
    """

    title: str
    caption: str
    data: list[Spec] = field(default_factory=list)
    layout: Spec = field(default_factory=dict)
    narrow: Spec = field(default_factory=dict)  # what a page changes in the layout, on a phone

    @property
    def wide(self) -> bool:
        """Whether its labels would leave the data too little of half a page."""
        return any(len(label) > 36 for label in self.layout.get("yaxis", {}).get("ticktext", ()))

    def spec(self) -> Spec:
        """What plotly.js draws. The background is clear, so that it suits any theme."""
        layout = {
            "font": {"family": _FONT, "size": 12, "color": INK},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "margin": {"l": 8, "r": 16, "t": 28, "b": 42},
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1,
                "yanchor": "bottom",
            },
            "hovermode": "closest",
            "hoverlabel": {"align": "left", "bgcolor": "#20242c", "font": {"color": "#ffffff"}},
            "modebar": {"bgcolor": "rgba(0,0,0,0)", "color": INK, "activecolor": INK},
            "height": 300,
        }
        return {"data": self.data, "layout": layout | self.layout}


def value_axis(title: str, **settings: Any) -> Spec:
    return {
        "title": {"text": title, "standoff": 8, "font": {"size": 12}},
        "gridcolor": GRID,
        "zerolinecolor": INK,
        "zeroline": False,
        "automargin": True,
        **settings,
    }


def log_scale(low: float, high: float) -> Spec:
    """Settings for a logarithmic axis. Plotly's own labels between decades are bare digits."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if len(decades) < 5 else (1,)
    ticks = numbers([step * 10.0**decade for decade in decades for step in steps])
    return {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:g}" for tick in ticks]}


def row_axis(labels: Sequence[str], **settings: Any) -> Spec:
    """Rows numbered from the top. A category axis would read names like '2024-01' as dates."""
    return {
        "tickvals": list(range(len(labels))),
        "ticktext": [plot_text(label) for label in labels],
        "range": [len(labels) - 0.5, -0.5],
        # Clear ticks make the gap: `automargin` leaves no room for `ticklabelstandoff`.
        "ticks": "outside",
        "ticklen": 6,
        "tickcolor": "rgba(0,0,0,0)",
        "ticklabeloverflow": "allow",  # no row is cut off, and measuring each label is slow
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
        "fixedrange": True,
        **settings,
    }


def row_notes(texts: Sequence[str]) -> list[Spec]:
    """A column of text to the right of the rows, where no bar can run into it."""
    return [
        {"text": plot_text(text), "y": row, "x": 1, "xref": "paper", "xanchor": "left"}
        | {"xshift": 6, "showarrow": False}
        for row, text in enumerate(texts)
    ]


def left_out(count: int, what: str) -> str:
    return f" Only the {MOST_ROWS} {what} are drawn, of {count:,}." if count > MOST_ROWS else ""


def margin(right: int) -> Spec:
    return {"l": 8, "r": right, "t": 28, "b": 42}


def hover(*rows: str) -> str:
    """Hover text, the first row in bold. Long names come whole, over several lines."""
    first, *rest = (plot_text(row, wrap=72) for row in rows if row)
    return "<br>".join([f"<b>{first}</b>", *rest])


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def numbers(values: npt.ArrayLike, digits: int = 6) -> list[float | None]:
    """Rounded to keep a page small, and with None for NaN, which JSON cannot hold."""
    return [
        float(f"{value:.{digits}g}") if abs(value) < np.inf else None
        for value in np.asarray(values, dtype=float).tolist()
    ]
