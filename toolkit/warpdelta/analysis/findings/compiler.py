"""Rules about what the compiler made of a kernel."""

from collections.abc import Iterator

import pandas as pd

from warpdelta.analysis.findings.evidence import Evidence, Finding, Rank

_LOCAL_MEMORY = {
    "spill_store_bytes": "spill stores",
    "spill_load_bytes": "spill loads",
    "local_bytes": "local memory",
}


def occupancy_dropped(evidence: Evidence) -> Iterator[Finding]:
    table = evidence.resources
    dropped = table[(table["resource"] == "occupancy") & (table["after"] < table["before"] - 1e-3)]
    for kernel, changes in _changes(evidence, dropped["kernel"]):
        before, after = changes.pop("occupancy")
        causes = [
            "{} {:,.0f} → {:,.0f}".format(resource.replace("_", " "), *changes[resource])
            for resource in ("registers", "shared_bytes", "threads_per_block")
            if resource in changes
        ]
        text = f"{evidence.names[kernel]}: occupancy fell from {before:.1%} to {after:.1%}"
        text += f" ({', '.join(causes)})." if causes else "."
        yield Finding("occupancy_dropped", _rank(evidence, kernel), text, kernel)


def spills(evidence: Evidence) -> Iterator[Finding]:
    table = evidence.resources
    grew = table[table["resource"].isin(_LOCAL_MEMORY) & (table["after"] > table["before"])]
    for kernel, changes in _changes(evidence, grew["kernel"]):
        figures = [
            f"{name} {changes[resource][0]:,.0f} → {changes[resource][1]:,.0f} bytes"
            for resource, name in _LOCAL_MEMORY.items()
            if resource in changes
        ]
        text = f"{evidence.names[kernel]} keeps more out of registers: {', '.join(figures)}."
        yield Finding("spills", _rank(evidence, kernel), text, kernel)


def _changes(
    evidence: Evidence, kernels: pd.Series
) -> Iterator[tuple[str, dict[str, tuple[float, float]]]]:
    table = evidence.resources.dropna()
    changed = table[table["before"] != table["after"]].groupby("kernel")
    for kernel in evidence.by_importance(kernels):
        rows = changed.get_group(kernel)[["resource", "before", "after"]].itertuples(index=False)
        yield kernel, {resource: (before, after) for resource, before, after in rows}


def _rank(evidence: Evidence, kernel: str) -> Rank:
    harmless = evidence.verdicts.get(kernel) in ("faster", "same")
    return Rank.NOTE if harmless else Rank.QUALIFIES
