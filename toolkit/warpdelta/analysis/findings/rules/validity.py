"""Rules that ask whether the two sides did the same thing, under the same conditions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from warpdelta.analysis.columns import rows_of
from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import (
    KERNEL_TIMES,
    rule,
)
from warpdelta.analysis.kernels.stalls import stall_families
from warpdelta.analysis.outputs.verdict import Agreement, is_serialised_check
from warpdelta.analysis.ranks import in_a_run
from warpdelta.analysis.timing.samples import shape_size
from warpdelta.analysis.timing.verdicts import Verdict
from warpdelta.model.names import suggest_pairs
from warpdelta.model.occupancy import hardware
from warpdelta.model.parameters import COLD_CACHE
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered
from warpdelta.model.units import format_launches, format_list, shortened

_CACHES: dict[object, str] = {True: "cold", False: "warm"}


@rule(Kind.NOT_COMPARABLE, brief="not measured alike")
def not_comparable(evidence: Evidence) -> Iterator[Finding]:
    before, after = evidence.before.meta, evidence.after.meta
    gpus = before["device"], after["device"]
    if not all(gpus):
        # With no device name, go by architecture. A build may have several; one in common will do.
        gpus = before["arch"], after["arch"]
        old_archs, new_archs = (set(map(hardware, (arch or "").split(", "))) for arch in gpus)
        gpus = gpus if old_archs.isdisjoint(new_archs) else (None, None)
    timers = before["timer"], after["timer"]
    caches = [_CACHES.get(side["parameters"].get(COLD_CACHE)) for side in (before, after)]
    for (old, new), text in (
        (caches, "The sides were timed with different caches ({} and {}). Set cold_cache alike."),
        (
            gpus,
            "The sides ran on different GPUs ({} and {}), so the change is not the code's alone.",
        ),
        (timers, "The sides were timed by different tools ({} and {}), whose readings differ."),
    ):
        if old and new and old != new:
            yield Finding(Kind.NOT_COMPARABLE, Severity.DOUBT, Side.BOTH, text.format(old, new))
    yield from _other_ranks(evidence)
    ours, theirs = stall_families(evidence.before), stall_families(evidence.after)
    if mixed := [(own, theirs[k]) for k, own in ours.items() if theirs.get(k, own) != own]:
        text = (
            f"Stalls were measured in different ways ({' and '.join(mixed[0])}), so they are "
            "not compared. Export the same ncu sections and page on both sides."
        )
        yield Finding(Kind.NOT_COMPARABLE, Severity.WARNING, Side.BOTH, text)


def _other_ranks(evidence: Evidence) -> Iterator[Finding]:
    # Processes may also run one after another on one GPU, so their number is no more than a sign.
    for column, noun, severity in (
        ("device", "GPUs", Severity.DOUBT),
        ("process", "processes", Severity.WARNING),
    ):
        old, new = (in_a_run(side, column) for side in (evidence.before, evidence.after))
        if old and new and old != new:
            text = (
                f"The sides ran on different numbers of {noun} ({old} and {new}), and their times "
                "are added up over those. Compare one rank of each, or judge by elapsed time."
            )
            yield Finding(Kind.NOT_COMPARABLE, severity, Side.BOTH, text)
            return


@rule(Kind.WORK_DIFFERS, needs=KERNEL_TIMES, brief="work differs")
def work_differs(evidence: Evidence) -> Iterator[Finding]:
    agree = evidence.output.verdict in (Agreement.SAME, Agreement.WITHIN_TOLERANCE)
    # Long template arguments would bury the sentence. The tables have the whole names.
    names = {kernel: shortened(name, 40) for kernel, name in evidence.names.items()}
    differences = list(_launch_differences(evidence, names))
    # With the same results, another grid is an ordinary optimisation.
    resized, reshaped = ([], []) if agree else _grid_changes(evidence)
    in_doubt = bool(differences) or bool(
        {kernel for kernel, fewer in resized if fewer} - _not_faster(evidence)
    )
    if resized:
        listed = format_list([names[kernel] for kernel, _ in resized])
        differences.append(f"grids or blocks change for {listed}")
    if (lengths := evidence.lengths).step:
        old, new = lengths.steps
        differences.append(
            f"calls of {lengths.step} go from {old:,.10g} to {new:,.10g}, "
            "so the candidate's times are scaled to the baseline's"
        )
    listed = "; ".join(differences)
    if differences and agree:
        text = f"Note: the results agree, but the work is arranged differently: {listed}."
        yield Finding(Kind.WORK_DIFFERS, Severity.NOTE, Side.BOTH, text)
    elif in_doubt:
        yield Finding(Kind.WORK_DIFFERS, Severity.DOUBT, Side.BOTH, _doubt(evidence, listed))
    elif differences:
        text = f"The work differs: {listed}."
        yield Finding(Kind.WORK_DIFFERS, Severity.WARNING, Side.BOTH, text)
    elif reshaped:
        listed = format_list([names[kernel] for kernel in reshaped])
        text = f"Note: grids or blocks change for {listed}, with as many threads as before."
        yield Finding(Kind.WORK_DIFFERS, Severity.NOTE, Side.BOTH, text)


def _doubt(evidence: Evidence, differences: str) -> str:
    meaning = (
        "" if _is_serialised(evidence) else ", so a change in time may be work skipped or added"
    )
    text = f"The work differs{meaning}: {differences}."
    renames = suggest_pairs(evidence.with_verdict(Verdict.GONE), evidence.with_verdict(Verdict.NEW))
    if renames:
        pairs = [f"{evidence.names[old]}={evidence.names[new]}" for old, new in renames.items()]
        text += f" If these were only renamed, pair them: {format_list(pairs)}."
    return text


def _not_faster(evidence: Evidence) -> set[str]:
    """The kernels in which skipped work cannot be passing for a gain."""
    return set(evidence.with_verdict(Verdict.SAME, Verdict.UNSURE, Verdict.SLOWER))


def _is_serialised(evidence: Evidence) -> bool:
    return is_serialised_check(evidence.before, evidence.after)


def _launch_differences(evidence: Evidence, names: dict[str, str]) -> Iterator[str]:
    gone, new, both = _launched(evidence)
    for kernels, side in ((gone, "baseline"), (new, "candidate")):
        if kernels:
            yield f"only the {side} runs {format_list([names[kernel] for kernel in kernels])}"
    changes = [
        f"{names[kernel]} ({format_launches(*counts)})"
        for kernel, counts in both.items()
        if not math.isclose(*counts, rel_tol=1e-5)
    ]
    if changes:
        yield f"launch counts change for {format_list(changes)}"


def _launched(evidence: Evidence) -> tuple[list[str], list[str], dict[str, tuple[float, float]]]:
    """The kernels of the baseline alone, of the candidate alone, and the others' launch counts."""
    if not _is_serialised(evidence):
        both = {
            kernel: (row["before_launches"], row["after_launches"])
            for kernel, row in evidence.timing.items()
            if not math.isnan(row["before_ns"] + row["after_ns"])
        }
        return evidence.with_verdict(Verdict.GONE), evidence.with_verdict(Verdict.NEW), both
    # `check_serialised` keeps no times, so `timing` is empty: count from the profiles instead.
    old, new = (
        dict(rows_of(side.kernels, "kernel", "launches"))
        for side in (evidence.before, evidence.after)
    )
    both = {k: (old[k], new[k]) for k in old if None not in (old[k], new.get(k))}
    return sorted(old.keys() - new.keys()), sorted(new.keys() - old.keys()), both


def _grid_changes(evidence: Evidence) -> tuple[list[tuple[str, bool]], list[str]]:
    """Kernels that launch more threads or fewer (True), and those that only arrange them anew."""
    before, after = _grids(evidence.before), _grids(evidence.after)
    resized, reshaped = [], []
    for kernel, old in before.items():
        new = after.get(kernel, old)
        # In a recording of another length, the same shapes can come in another mix.
        if old.shapes == new.shapes and old.launches != new.launches:
            continue
        # A grid is rounded up to whole blocks, which adds up to a block of idle threads.
        slack = 0 if old.shapes == new.shapes else min(max(old.block, new.block), old.threads / 4)
        if abs(new.threads - old.threads) > max(slack, 0.02 * old.threads):
            resized.append((kernel, new.threads < old.threads))
        elif old.shapes != new.shapes:
            reshaped.append(kernel)
    return resized, reshaped


class _Grids(NamedTuple):
    shapes: set[tuple[str, str]]
    launches: int
    threads: float  # of a mean launch
    block: float  # the threads of its largest block


@remembered
def _grids(profile: ProfileData) -> dict[str, _Grids]:
    keys = ["kernel", "grid", "block"]
    counts: dict[str, dict[tuple[str, str], int]] = {}
    launches = profile.launches.groupby(keys, observed=True).size().reset_index(name="count")
    for kernel, grid, block, count in rows_of(launches, *keys, "count"):
        counts.setdefault(kernel, {})[grid, block] = count
    return {
        kernel: _Grids(
            set(own),
            sum(own.values()),
            sum(shape_size(grid) * shape_size(block) * n for (grid, block), n in own.items())
            / sum(own.values()),
            max(shape_size(block) for _, block in own),
        )
        for kernel, own in counts.items()
    }
