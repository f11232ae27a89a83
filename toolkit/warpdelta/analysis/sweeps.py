"""How a comparison changes with a parameter, such as the size of the problem."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from warpdelta.analysis.comparison_data import ComparisonData
from warpdelta.analysis.findings.finding import Kind, Severity
from warpdelta.analysis.timing.verdicts import Clock
from warpdelta.model.parameters import BROKE_THE_GPU, FAILED_VARIANTS
from warpdelta.model.schema import REAL, TEXT, Columns, conform
from warpdelta.model.units import format_change, format_list, format_time

# The least difference between the ratios at two points that counts as a dependence.
NOTABLE_DIFFERENCE = 0.05
# A straight line that misses a point by more than this does not describe the times.
WORST_MISFIT = 0.10

_COSTS: Columns = {"label": TEXT, "fixed_ns": REAL, "per_item_ns": REAL, "misfit": REAL}
_FINDINGS: Columns = {"candidate": TEXT, "kind": TEXT, "text": TEXT, "severity": TEXT}
_TOTAL = ["candidate", "before_ns", "after_ns", "ratio", "ratio_low", "ratio_high", "verdict"]
# Findings of a single point that the sweep repeats, since its curve would not show them.
_CARRIED_OVER = (
    Kind.OUTPUT_DIFFERS,
    Kind.NOT_COMPARABLE,
    Kind.PLACEMENT,
    Kind.FIRST_LAUNCH,
    Kind.WARM_CACHE,
)


@dataclass(frozen=True)
class SweepData:
    parameter: str
    baseline: str
    total: pd.DataFrame
    costs: pd.DataFrame
    findings: pd.DataFrame
    numeric: bool


def analyse_sweep(parameter: str, points: Mapping[Any, ComparisonData]) -> SweepData:
    baseline = next(iter(points.values())).baseline
    rows = [
        {"value": value, **row, "output": output, **_first_calls(point, row["candidate"])}
        for value, point in points.items()
        for row, output in zip(
            point.total[_TOTAL].to_dict("records"), point.outputs["verdict"], strict=True
        )
    ]
    total = pd.DataFrame(rows)
    numeric = all(isinstance(value, Real) and not isinstance(value, bool) for value in points)
    costs = conform(pd.DataFrame(list(_costs(baseline, total)) if numeric else []), _COSTS)
    findings = [
        *_failures(parameter, points),
        *_carried_over(parameter, points),
        *_size_dependent(parameter, baseline, total, costs.set_index("label")),
    ]
    table = conform(pd.DataFrame(findings, columns=list(_FINDINGS)), _FINDINGS)
    return SweepData(parameter, baseline, total, costs, table, numeric)


def format_point(value: Hashable) -> str:
    return f"{value:,}" if type(value) in (int, float) else str(value)


def _first_calls(point: ComparisonData, candidate: str) -> dict[str, float]:
    sides = {"first_before_ns": point.baseline, "first_after_ns": candidate}
    durations = {
        name: point.profiles[label].first_launches["duration_ns"] for name, label in sides.items()
    }
    return {name: float(each.sum()) if len(each) else math.nan for name, each in durations.items()}


def _costs(baseline: str, total: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """time = fixed + per_item x value, by least squares on the relative error, neither negative."""
    from scipy.optimize import nnls

    series = {baseline: total.drop_duplicates("value")[["value", "before_ns"]]}
    series |= {
        str(c): rows[["value", "after_ns"]] for c, rows in total.groupby("candidate", sort=False)
    }
    for label, rows in series.items():
        values, times = rows[rows.iloc[:, 1] > 0].to_numpy(float).T
        if len(values) > 1:
            terms = np.column_stack([np.ones_like(values), values]) / times[:, None]
            costs, _ = nnls(terms, np.ones_like(times))
            misfit = np.abs(terms @ costs - 1).max()
            yield {"label": label, "fixed_ns": costs[0], "per_item_ns": costs[1], "misfit": misfit}


def _failures(
    parameter: str, points: Mapping[Any, ComparisonData]
) -> Iterator[tuple[str, str, str, str]]:
    for value, point in points.items():
        said = point.profiles[point.baseline].meta["parameters"]
        for label, error in said.get(FAILED_VARIANTS, {}).items():
            text = f"At {parameter} = {format_point(value)}, it was left out for {error}."
            if said.get(BROKE_THE_GPU) == label:
                text += " That broke the CUDA context and ended the sweep. Restart Python."
            yield label, Kind.RUNS_FAILED.value, text, Severity.WARNING.value


def _carried_over(
    parameter: str, points: Mapping[Any, ComparisonData]
) -> Iterator[tuple[str | None, str, str, str]]:
    devices = {profile.meta["device"] for p in points.values() for profile in p.profiles.values()}
    if len(devices := devices - {None}) > 1:
        names = format_list(sorted(map(str, devices)))
        text = f"The points ran on different GPUs ({names})."
        yield None, Kind.NOT_COMPARABLE.value, text, Severity.DOUBT.value
    for value, point in points.items():
        led_by_elapsed = point.headline[point.headline["clock"] == Clock.ELAPSED]
        for candidate, text in zip(
            led_by_elapsed["candidate"], led_by_elapsed["text"], strict=True
        ):
            text = f"At {parameter} = {format_point(value)}, GPU time misleads. {text}"
            yield candidate, "elapsed", text, Severity.WARNING.value
    for kind in _CARRIED_OVER:
        found: dict[str, list[tuple[Any, dict[Any, Any]]]] = {}
        for value, point in points.items():
            for row in point.findings[point.findings["kind"] == kind].to_dict("records"):
                found.setdefault(row["candidate"], []).append((value, row))
        for candidate, ((value, row), *others) in found.items():
            also = format_list([format_point(other) for other, _ in others])
            likewise = f" Likewise at {also}." if others else ""
            text = f"At {parameter} = {format_point(value)}: {row['text']}{likewise}"
            yield candidate, kind.value, text, row["severity"]


def _size_dependent(
    parameter: str, baseline: str, total: pd.DataFrame, costs: pd.DataFrame
) -> Iterator[tuple[str, str, str, str]]:
    for candidate, rows in total.dropna(subset="ratio").groupby("candidate", sort=False):
        best, *_, worst = 2 * rows.sort_values("ratio").to_dict("records")
        overlap = best["ratio_high"] >= worst["ratio_low"]
        if overlap or worst["ratio"] / best["ratio"] < 1 + NOTABLE_DIFFERENCE:
            continue
        ends = [f"{format_change(p['ratio'])} at {format_point(p['value'])}" for p in (best, worst)]
        text = f"The change depends on {parameter}: from {' to '.join(ends)}."
        fits = costs.reindex([baseline, candidate])
        if (fits["misfit"] <= WORST_MISFIT).all():
            fixed = " → ".join(map(format_time, fits["fixed_ns"]))
            per_item = " → ".join(map(_small_time, fits["per_item_ns"]))
            text += f" The fixed cost goes {fixed}, and the cost per item {per_item}."
        elif fits["misfit"].notna().all():
            text += " The times are not a fixed cost plus a cost per item."
        yield str(candidate), "size_dependent", text, Severity.WARNING.value


def _small_time(nanoseconds: float) -> str:
    return f"{nanoseconds:.3g} ns" if nanoseconds < 100 else format_time(nanoseconds)
