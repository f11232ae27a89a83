"""Rules that ask whether the two sides did the same thing, under the same conditions."""

from collections.abc import Iterator

import numpy as np

from warpdelta.analysis.findings.evidence import Evidence, Finding, Rank
from warpdelta.analysis.stalls import stall_families
from warpdelta.model.names import suggest_pairs
from warpdelta.model.occupancy import hardware
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.units import format_list


def output_differs(evidence: Evidence) -> Iterator[Finding]:
    if evidence.output.verdict == "differs":
        text = f"{evidence.output.text} Settle that before you trust the timing."
        yield Finding("output_differs", Rank.INVALIDATES, text)


def output_within_tolerance(evidence: Evidence) -> Iterator[Finding]:
    if evidence.output.verdict == "within_tolerance":
        yield Finding("output_within_tolerance", Rank.QUALIFIES, evidence.output.text)


def not_comparable(evidence: Evidence) -> Iterator[Finding]:
    before, after = evidence.before.meta, evidence.after.meta
    gpus = before["device"], after["device"]
    if not all(gpus):
        # A build may be for several architectures, and sm_90a is the GPU that sm_90 is.
        gpus = before["arch"], after["arch"]
        old_archs, new_archs = (set(map(hardware, (arch or "").split(", "))) for arch in gpus)
        gpus = gpus if old_archs.isdisjoint(new_archs) else (None, None)
    timers = before["timer"], after["timer"]
    for (old, new), text in (
        (
            gpus,
            "The sides ran on different GPUs ({} and {}), so the change is not the code's alone.",
        ),
        (timers, "The sides were timed by different tools ({} and {}), whose readings differ."),
    ):
        if old and new and old != new:
            yield Finding("not_comparable", Rank.INVALIDATES, text.format(old, new))
    families = stall_families(evidence.before, evidence.after)
    mixed = families[families["before"] != families["after"]]
    if len(mixed):
        text = (
            f"Stalls were measured in different ways ({' and '.join(mixed.iloc[0])}), so they are "
            "not compared. Export the same ncu sections and page on both sides."
        )
        yield Finding("not_comparable", Rank.QUALIFIES, text)


def work_differs(evidence: Evidence) -> Iterator[Finding]:
    differences = "; ".join(_work_differences(evidence))
    if not differences:
        return
    if evidence.output.verdict in ("same", "within_tolerance"):
        text = f"Note: the results agree, but the work is arranged differently: {differences}."
        yield Finding("work_differs", Rank.NOTE, text)
        return
    text = f"The work differs, so a change in time may be work skipped or added: {differences}."
    renames = suggest_pairs(evidence.with_verdict("gone"), evidence.with_verdict("new"))
    if renames:
        pairs = [f"{evidence.names[old]}={evidence.names[new]}" for old, new in renames.items()]
        text += f" If these were only renamed, pair them: {format_list(pairs)}."
    yield Finding("work_differs", Rank.INVALIDATES, text)


def _work_differences(evidence: Evidence) -> Iterator[str]:
    # The tables have the whole names. Here, a template's arguments would bury the sentence.
    names = {
        kernel: name if len(name) <= 40 else f"{name[:39]}…"
        for kernel, name in evidence.names.items()
    }
    for verdict, side in (("gone", "baseline"), ("new", "candidate")):
        if kernels := evidence.with_verdict(verdict):
            yield f"only the {side} runs {format_list([names[kernel] for kernel in kernels])}"
    both = evidence.timing.dropna(subset=["before_ns", "after_ns"])
    recounted = both[~np.isclose(both["before_launches"], both["after_launches"])]
    if len(recounted):
        counts = recounted[["kernel", "before_launches", "after_launches"]].itertuples(index=False)
        changes = [f"{names[kernel]} ({old:,.10g} → {new:,.10g})" for kernel, old, new in counts]
        yield f"launch counts change for {format_list(changes)}"
    old_shapes, new_shapes = _shapes(evidence.before), _shapes(evidence.after)
    reshaped = [names[k] for k, shapes in old_shapes.items() if new_shapes.get(k, shapes) != shapes]
    if reshaped:
        yield f"grids or blocks change for {format_list(reshaped)}"


def _shapes(profile: ProfileData) -> dict[str, set[tuple[str, str]]]:
    shapes: dict[str, set[tuple[str, str]]] = {}
    distinct = profile.launches[["kernel", "grid", "block"]].drop_duplicates().dropna()
    for kernel, grid, block in distinct.itertuples(index=False):
        shapes.setdefault(kernel, set()).add((grid, block))
    return shapes
