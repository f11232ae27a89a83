"""The rule that tells a change in the first launch from one in the steady state."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import sums_by
from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import (
    column_on_both_sides,
    rule,
)
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered
from warpdelta.model.units import format_change, format_time

# A first launch is one noisy measurement, and whichever variant goes first warms the caches for
# the other. Only a difference well past both is worth a sentence.
LEAST_FACTOR = 2.0
LEAST_EXCESS_NS = 20_000


class _Times(NamedTuple):
    first: float
    steady: float
    whole: float


@rule(Kind.FIRST_LAUNCH, needs=column_on_both_sides("first launches", "first_launches", "kernel"))
def first_launch(evidence: Evidence) -> Iterator[Finding]:
    before, after = first_and_steady(evidence.before), first_and_steady(evidence.after)
    if not (kernels := sorted(before.keys() & after.keys())):
        return
    old, new = (_Times(*np.sum([side[k] for k in kernels], axis=0)) for side in (before, after))
    if not min(old.first, old.steady, new.first, new.steady) > 0:
        return
    first, steady = new.first / old.first, new.steady / old.steady
    change = _Times(*np.subtract(new, old))
    if (
        max(first / steady, steady / first) < LEAST_FACTOR
        or abs(change.first) < 2 * abs(change.steady) + LEAST_EXCESS_NS
        or abs(change.first) < abs(change.whole) / 2
    ):
        return
    text = (
        f"The {'gain' if change.first < 0 else 'loss'} is mostly in the first launch: "
        f"{format_time(old.first)} → {format_time(new.first)} ({format_change(first)}), "
        f"against {format_time(old.steady)} → {format_time(new.steady)} "
        f"({format_change(steady)}) in the steady state. A long job sees only the latter."
    )
    yield Finding(Kind.FIRST_LAUNCH, Severity.WARNING, Side.BOTH, text)


@remembered
def first_and_steady(profile: ProfileData) -> dict[str, _Times]:
    """Each kernel's `first` launch, the same work in the `steady` state, and its `whole` time.

    A live measurement records its first call separately, and its `whole` is 0. In a trace, each
    run's first launch is compared with the later ones of the same grid and block.
    """
    if len(profile.first_launches):
        first = sums_by(profile.first_launches, "kernel", "duration_ns")
        later = sums_by(profile.launches, "kernel", "duration_ns")
        rounds = profile.launches["round"].nunique()
        return {k: _Times(first[k], later[k] / rounds, 0) for k in first if k in later and rounds}
    launches = profile.launches.astype({"duration_ns": float})
    durations = launches["duration_ns"]
    is_first = ~launches.duplicated(["run", "kernel"])
    shapes = launches.groupby(["kernel", "grid", "block"], observed=True, dropna=False).ngroup()
    is_later = ~is_first & shapes.isin(shapes[is_first])
    parts = pd.DataFrame({"first": durations.where(is_first), "steady": durations.where(is_later)})
    table = parts.groupby(launches["kernel"], observed=True).mean()
    runs = max(1, launches["run"].nunique())
    table["whole"] = durations.groupby(launches["kernel"], observed=True).sum() / runs
    return {kernel: _Times(*times) for kernel, *times in table.dropna().itertuples()}
