"""Rules about what the compiler made of a kernel."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, TypeAlias

import pandas as pd

from warpdelta.analysis.causes.cause import CAUSES
from warpdelta.analysis.columns import reals, records
from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import (
    Need,
    known_on_both_sides,
    resources_on_both_sides,
    rule,
)
from warpdelta.analysis.kernels.flags import Debug, debug_level, paired_flags
from warpdelta.analysis.kernels.resources import paired_resources
from warpdelta.analysis.timing.verdicts import Verdict
from warpdelta.model.flags import spell_flag
from warpdelta.model.occupancy import registers_allowing
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered
from warpdelta.model.units import format_change, format_list

Row: TypeAlias = dict[Any, Any]

_LOCAL_MEMORY = {
    "spill_store_bytes": "spill stores",
    "spill_load_bytes": "spill loads",
    "local_bytes": "local memory",
    "local_depot_bytes": "local depot",
}
_LOCAL_ACCESSES = ("sass__inst_executed_local_loads", "sass__inst_executed_local_stores")
_CAUSE_OF = {Kind.OCCUPANCY_DROPPED: "low_occupancy", Kind.SPILLS: "local_memory"}
_OCCUPANCY_CAUSES = ("registers", "shared_bytes", "threads_per_block", "barriers")
_OCCUPANCY = resources_on_both_sides(
    "occupancy on both sides, which takes registers, a block size (--threads-per-block) "
    "and a known architecture",
    "occupancy",
)
_LOCAL_MEMORY_FIGURES = resources_on_both_sides(
    "local memory on both sides, which the compiler's output or ncu's source page gives",
    "local_bytes",
    "spill_store_bytes",
    "local_depot_bytes",
)


def _shows_debug_code(before: ProfileData, after: ProfileData) -> bool:
    has_flags = not (before.flags.empty or after.flags.empty)
    return has_flags or bool(
        known_on_both_sides(*paired_resources(before, after), ("debug",)).any()
    )


@rule(Kind.OCCUPANCY_DROPPED, needs=_OCCUPANCY)
def occupancy_dropped(evidence: Evidence) -> Iterator[Finding]:
    old, new = evidence.resources
    dropped = new["occupancy"] < old["occupancy"] - 1e-3
    # Kernels whose time changed come first anyway. This orders the rest, by their loss.
    order = (new["occupancy"] / old["occupancy"])[dropped].sort_values(kind="stable").index
    for subject, before, after in _by_importance(evidence, old, new, order):
        causes = [
            f"{resource.replace('_', ' ')} {before[resource]:,} → {after[resource]:,}"
            for resource in _OCCUPANCY_CAUSES
            if _changed(before, after, resource)
        ]
        text = (
            f"{subject}: occupancy fell from {before['occupancy']:.1%} to {after['occupancy']:.1%}"
        )
        text += f" ({', '.join(causes)})." if causes else "."
        if not after["occupancy"]:
            text += " It cannot launch with this block size."
        if registers := registers_allowing(after, before["occupancy"]):
            text += f" It comes back at {registers} registers or fewer."
        yield _beside_its_time(evidence, Kind.OCCUPANCY_DROPPED, text, after["kernel"])


@rule(Kind.SPILLS, needs=_LOCAL_MEMORY_FIGURES)
def spills(evidence: Evidence) -> Iterator[Finding]:
    yield from _larger_frames(evidence)
    yield from _first_local_accesses(evidence)


def _first_local_accesses(evidence: Evidence) -> Iterator[Finding]:
    """For ncu's pages of metrics, which count local loads and stores but give no stack frame."""
    if evidence.before.metrics.empty or evidence.after.metrics.empty:
        return
    old, new = evidence.resources
    unknown = new["kernel"][~known_on_both_sides(old, new, tuple(_LOCAL_MEMORY))]
    if unknown.empty:
        return
    before, after = _local_accesses(evidence.before), _local_accesses(evidence.after)
    started = unknown[(unknown.map(before) == 0) & (unknown.map(after) > 0)]
    for kernel in evidence.by_importance(started):
        text = (
            f"{evidence.names[kernel]} keeps more out of registers: local loads and stores "
            f"0 → {after[kernel]:,.0f} a launch."
        )
        yield _beside_its_time(evidence, Kind.SPILLS, text, kernel)


def _local_accesses(profile: ProfileData) -> dict[Any, float]:
    counts = profile.metrics[profile.metrics["metric"].isin(_LOCAL_ACCESSES)]
    means = counts.groupby(["kernel", "metric"], observed=True)["value"].mean()
    return means.groupby("kernel", observed=True).sum(min_count=1).to_dict()


def _larger_frames(evidence: Evidence) -> Iterator[Finding]:
    old, new = evidence.resources
    if not any((reals(new, name) > reals(old, name)).any() for name in _LOCAL_MEMORY):
        return
    # PTX's local depot may be optimised away, so use it only where the real stack size is unknown.
    has_frame = old["local_bytes"].notna() & new["local_bytes"].notna()
    new = new.assign(local_depot_bytes=new["local_depot_bytes"].mask(has_frame))
    growth = (new[list(_LOCAL_MEMORY)] - old[list(_LOCAL_MEMORY)]).astype(float).max(axis=1)
    order = growth[growth > 0].sort_values(ascending=False, kind="stable").index
    for subject, before, after in _by_importance(evidence, old, new, order):
        figures = [
            f"{name} {before[resource]:,} → {after[resource]:,} bytes"
            for resource, name in _LOCAL_MEMORY.items()
            if _changed(before, after, resource)
        ]
        text = f"{subject} keeps more out of registers: {', '.join(figures)}."
        yield _beside_its_time(evidence, Kind.SPILLS, text, after["kernel"])


@rule(
    Kind.DEBUG_BUILD,
    needs=Need("both sides' flags, PTX or binaries", _shows_debug_code),
    brief="debug code",
)
def debug_build(evidence: Evidence) -> Iterator[Finding]:
    total = evidence.total
    change = f" GPU time is {format_change(total['ratio'])}, with that difference in it."
    if added := _debug_code(evidence, gained=True):
        text = f"The candidate has debug code that the baseline lacks: {added}."
        text += _ptx_growth(evidence.before, evidence.after)
        text += change if total["verdict"] == Verdict.SLOWER else ""
        yield Finding(Kind.DEBUG_BUILD, Severity.WARNING, Side.CANDIDATE, text)
    if removed := _debug_code(evidence, gained=False):
        text = f"Note: the baseline has debug code that the candidate lacks: {removed}."
        text += _ptx_growth(evidence.before, evidence.after)
        text += change if total["verdict"] == Verdict.FASTER else ""
        yield Finding(Kind.DEBUG_BUILD, Severity.NOTE, Side.BASELINE, text)


def _debug_code(evidence: Evidence, *, gained: bool) -> str:
    """In words, the debug code that only the candidate has if `gained`, else only the baseline."""
    levels: dict[str, Debug] = {}
    # Where the PTX stayed the same, a define of 0 has evidently switched nothing on.
    same_ptx = not evidence.before.ptx.empty and evidence.before.ptx.equals(evidence.after.ptx)
    harmless = Debug.DEFINED if same_ptx else Debug.NONE
    for _, old_flags, new_flags in paired_flags(evidence.before, evidence.after):
        plain, other = (old_flags, new_flags) if gained else (new_flags, old_flags)
        already = {flag.name: level for flag in plain if (level := debug_level(flag))}
        for flag in other:
            if debug_level(flag) > max(already.get(flag.name, Debug.NONE), harmless):
                levels[spell_flag(flag)] = debug_level(flag)
    flags = [
        f"{flag} (#ifdef is true of it)" if level == Debug.DEFINED else flag
        for flag, level in sorted(levels.items())
    ]
    found = [format_list(flags, most=8)] if flags else []
    if not _has_debug_kernels(evidence.after if gained else evidence.before):
        return "; ".join(found)
    old, new = evidence.resources
    without, within = (old, new) if gained else (new, old)
    for column, words in (("debug", "-G"), ("asserts", "device asserts")):
        kernels = new["kernel"].array[reals(within, column) > reals(without, column)].unique()
        if len(kernels) and words not in flags:
            found.append(f"{words} in {format_list([evidence.names[k] for k in kernels])}")
    return "; ".join(found)


@remembered
def _has_debug_kernels(profile: ProfileData) -> bool:
    return any((reals(profile.resources, column) > 0).any() for column in ("debug", "asserts"))


def _ptx_growth(before: ProfileData, after: ProfileData) -> str:
    archs = set(before.ptx["arch"]) & set(after.ptx["arch"])
    old, new = (
        side.ptx[side.ptx["arch"] == max(archs, default="")][["bytes", "lines"]].sum()
        for side in (before, after)
    )
    if old.equals(new):
        return ""
    return (
        f" The PTX went from {old['bytes']:,} to {new['bytes']:,} bytes, "
        f"and from {old['lines']:,} to {new['lines']:,} lines."
    )


def _by_importance(
    evidence: Evidence, old: pd.DataFrame, new: pd.DataFrame, rows: pd.Index
) -> Iterator[tuple[str, Row, Row]]:
    """For each of these rows, what to call its kernel, and both sides' figures."""
    if rows.empty:
        return
    several = new["arch"].nunique() > 1
    pairs = defaultdict(list)
    both = list(zip(records(old), records(new), strict=True))
    for before, after in (both[row] for row in rows):
        pairs[after["kernel"]].append((before, after))
    for kernel in evidence.by_importance(new.loc[rows, "kernel"]):
        for before, after in pairs[kernel]:
            yield evidence.names[kernel] + f" on {after['arch']}" * several, before, after


def _changed(before: Row, after: Row, resource: str) -> bool:
    old, new = before[resource], after[resource]
    return not (pd.isna(old) or pd.isna(new) or old == new)


def _beside_its_time(evidence: Evidence, kind: Kind, text: str, kernel: str) -> Finding:
    verdict = evidence.verdicts.get(kernel)
    harmless = verdict in (Verdict.FASTER, Verdict.SAME)
    text += " The kernel is no slower for it." * harmless
    if verdict == Verdict.SLOWER:
        ratio = evidence.timing[kernel]["ratio"]
        text += f" The kernel is slower ({format_change(ratio)})"
        why = evidence.explanation(kernel)
        if why and why.change.estimate.cause == _CAUSE_OF[kind]:
            text += ", and this is the cause."
        elif why:
            text += f", but because of {CAUSES[why.change.estimate.cause].words}."
            harmless = True
        elif all(side.of(kernel) for side in evidence.diagnoses):
            text += "; the counters do not confirm that this is why."
        else:
            text += ". Whether this is why takes counters to tell: record with stalls=True or ncu."
    return Finding(
        kind, Severity.NOTE if harmless else Severity.WARNING, Side.CANDIDATE, text, kernel
    )
