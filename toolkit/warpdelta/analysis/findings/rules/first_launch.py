"""The rule that tells a change in the first launch from one in the steady state."""

from collections.abc import Iterator

import pandas as pd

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


@rule(Kind.FIRST_LAUNCH, needs=column_on_both_sides("first launches", "first_launches", "kernel"))
def first_launch(evidence: Evidence) -> Iterator[Finding]:
    before, after = first_and_steady(evidence.before), first_and_steady(evidence.after)
    kernels = before.index.intersection(after.index)
    old, new = before.loc[kernels].sum(), after.loc[kernels].sum()
    if not (old["first"] > 0 and old["steady"] > 0 and new["first"] > 0 and new["steady"] > 0):
        return
    first, steady = new["first"] / old["first"], new["steady"] / old["steady"]
    change = new - old
    if (
        max(first / steady, steady / first) < LEAST_FACTOR
        or abs(change["first"]) < 2 * abs(change["steady"]) + LEAST_EXCESS_NS
        or abs(change["first"]) < abs(change["whole"]) / 2
    ):
        return
    text = (
        f"The {'gain' if change['first'] < 0 else 'loss'} is mostly in the first launch: "
        f"{format_time(old['first'])} → {format_time(new['first'])} ({format_change(first)}), "
        f"against {format_time(old['steady'])} → {format_time(new['steady'])} "
        f"({format_change(steady)}) in the steady state. A long job sees only the latter."
    )
    yield Finding(Kind.FIRST_LAUNCH, Severity.WARNING, Side.BOTH, text)


@remembered
def first_and_steady(profile: ProfileData) -> pd.DataFrame:
    """Each kernel's `first` launch, the same work in the `steady` state, and its `whole` time.

    A live measurement records its first call separately, and its `whole` is 0. In a trace, each
    run's first launch is compared with the later ones of the same grid and block.
    """
    launches = profile.launches.astype({"duration_ns": float})
    if len(profile.first_launches):
        first = profile.first_launches.groupby("kernel", observed=True)["duration_ns"].sum()
        later = launches.groupby("kernel", observed=True)["duration_ns"].sum()
        table = pd.DataFrame({"first": first, "steady": later / launches["round"].nunique()})
        table = table.assign(whole=0)
    else:
        durations = launches["duration_ns"]
        is_first = ~launches.duplicated(["run", "kernel"])
        shapes = launches.groupby(["kernel", "grid", "block"], observed=True, dropna=False).ngroup()
        is_later = ~is_first & shapes.isin(shapes[is_first])
        parts = pd.DataFrame(
            {"first": durations.where(is_first), "steady": durations.where(is_later)}
        )
        table = parts.groupby(launches["kernel"], observed=True).mean()
        runs = max(1, launches["run"].nunique())
        table["whole"] = durations.groupby(launches["kernel"], observed=True).sum() / runs
    return table.set_axis(table.index.astype("string")).astype(float).dropna()
