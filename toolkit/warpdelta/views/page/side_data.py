"""Each side's figures of a kernel, as JSON. The page holds them once, and sets any two together."""

import json
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from warpdelta.analysis.columns import rows_of
from warpdelta.analysis.kernel_rows import KernelTable
from warpdelta.analysis.kernels.metrics import HEADLINE_NAMES, headline, mean_metrics
from warpdelta.analysis.source.lines import NOISE_SIGMAS
from warpdelta.model.stall_reasons import explain_stall
from warpdelta.system.text import without_home
from warpdelta.views.pairs import IndexedProfile
from warpdelta.views.plots.plot import numbers
from warpdelta.views.plots.stalls import UNITS


def as_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)


def legend(sides: Sequence[IndexedProfile]) -> dict[str, Any]:
    """What the page needs to know to lay out any side's figures."""
    reasons = {reason for side in sides for reason in side.profile.stalls["reason"].dropna()}
    return {
        "reasons": {
            without_home(reason): {"meaning": known.meaning, "advice": known.advice}
            for reason in sorted(reasons)
            for known in [explain_stall(reason)]
        },
        "units": [
            {"name": name, "label": unit.label, "axis": unit.axis, "reading": unit.reading}
            for name, unit in UNITS.items()
        ],
        "gauges": HEADLINE_NAMES,
        "noiseSigmas": NOISE_SIGMAS,
    }


def stalls(side: IndexedProfile, kernel: str) -> dict[str, Any] | None:
    rows = side.rows("stalls", kernel)
    if not len(rows):
        return None
    return {
        "family": without_home(next(filter(None, rows.texts("family")), "unknown")),
        "reasons": list(map(without_home, rows.texts("reason"))),
        "values": {unit: numbers(rows.reals(unit), 12) for unit in UNITS},
    }


class Metrics:
    """Kernels have the same metrics, so a side names them once and each kernel has only values."""

    def __init__(self) -> None:
        self._of = cache(self._index)

    def names(self, side: IndexedProfile) -> list[tuple[str, str, int]]:
        """Metric, unit, and the place among the throughputs that come first."""
        return [
            (without_home(name), without_home(unit), headline(name))
            for name, unit in self._of(side)[0]
        ]

    def values(self, side: IndexedProfile, kernel: str) -> dict[str, Any]:
        """`steps` are the differences between the metrics' numbers, which compress to nothing."""
        rows = self._of(side)[1].of(kernel)
        steps = np.diff(rows.reals("number").astype(int), prepend=0).tolist()
        return {"steps": steps, "values": numbers(rows.reals("value"), 13)}

    @staticmethod
    def _index(side: IndexedProfile) -> tuple[dict[tuple[str, str], int], KernelTable]:
        means = mean_metrics(side.profile)
        known: dict[Any, int] = {}
        own = [known.setdefault(name, len(known)) for name in rows_of(means, "metric", "unit")]
        return known, KernelTable(means[["kernel", "value"]].assign(number=own))
