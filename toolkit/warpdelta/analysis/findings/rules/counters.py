"""The rule about an application's own counters."""

from collections.abc import Iterator

import pandas as pd

from warpdelta.analysis.columns import records
from warpdelta.analysis.counters import advised_settings, compare_counters
from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import (
    column_on_both_sides,
    rule,
)
from warpdelta.analysis.timing.verdicts import CHANGED, Clock, Verdict
from warpdelta.model.units import format_change, format_list, format_time


@rule(Kind.COUNTER, needs=column_on_both_sides("counters", "counters", "counter"))
def counter(evidence: Evidence) -> Iterator[Finding]:
    if evidence.after.counters.empty:
        return
    old, new = evidence.before.counters, evidence.after.counters
    counts = compare_counters(evidence.before, evidence.after)
    advised_before, advised_now = advised_settings(old), advised_settings(new)
    for setting in dict.fromkeys([*advised_before, *advised_now]):
        rows = new[new["setting"].isin([setting])]
        if rows.empty:
            continue
        value = rows["value"].iloc[0]
        fired = counts.merge(rows[["counter", "reason"]])
        fired = fired[(fired[["before", "after"]].fillna(0) > 0).any(axis=1)]
        if setting in advised_before:
            old_value = advised_before[setting].value
            turned = pd.notna(old_value) and pd.notna(value) and old_value != value
            if turned and fired["after"].sum() < fired["before"].sum():
                text = (
                    f"Note: the candidate follows the baseline's advice, with {setting} "
                    f"{old_value} → {value}: {_changes(fired)}. {_gain(evidence)}"
                )
                yield Finding(Kind.COUNTER, Severity.NOTE, Side.BASELINE, text.rstrip())
        if setting in advised_now:
            text = (
                f"Counters call for turning {setting}, which is {value}: {_changes(fired)}. "
                f"{advised_now[setting].advice}"
            )
            yield Finding(Kind.COUNTER, Severity.WARNING, Side.CANDIDATE, text)


def _changes(counts: pd.DataFrame) -> str:
    return format_list(
        [
            f"{name} for {reason} {'' if pd.isna(before) else f'{before:,} → '}{after:,}"
            for name, reason, before, after in counts.itertuples(index=False)
        ]
    )


def _gain(evidence: Evidence) -> str:
    """What the advice was worth. GPU time leaves out the host loop, so a range's time is better."""
    host = [row for row in records(evidence.ranges) if row["clock"] == Clock.HOST]
    for table in (host, [evidence.total]):
        if moved := [row for row in table if row["verdict"] in CHANGED]:
            row = max(moved, key=lambda r: abs(r["after_ns"] - r["before_ns"]))
            what = f"The host time of range {row['range']}" if table is host else "The GPU time"
            return (
                f"{what} {'fell' if row['verdict'] == Verdict.FASTER else 'rose'} from "
                f"{format_time(row['before_ns'])} to {format_time(row['after_ns'])} "
                f"({format_change(row['ratio'])})."
            )
    if host:
        return "No change in time is established."
    return "To see its effect on the host's time, put an NVTX range around the loop."
