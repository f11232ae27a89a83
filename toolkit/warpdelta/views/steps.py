"""Candidates as steps: each against the baseline and against the one before, and the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from warpdelta.analysis.causes import time_a_call
from warpdelta.analysis.causes.kernel import Diagnoses, Estimate
from warpdelta.analysis.columns import first_row
from warpdelta.analysis.outputs.verdict import OutputVerdict
from warpdelta.analysis.timing.verdicts import Clock, Verdict
from warpdelta.analysis.usage import Usage
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.units import format_list
from warpdelta.views.pairs import IndexedProfile, Pair


@dataclass
class Step:
    label: str
    total: Any  # its row of `total`, which is against the baseline
    elapsed: Any  # its row of `elapsed`, if any candidate's headline is taken from that clock
    verdict: str  # of its headline
    step: Any  # its row of `steps`, which is against the candidate before
    output: OutputVerdict
    doubt: str
    # None where there is no time, or where the GPU time would mislead.
    step_verdict: Verdict | None

    @property
    def step_word(self) -> str:
        return self.step_verdict or ("" if math.isnan(self.step.ratio) else "in doubt")


@dataclass
class Standing:
    """A variant's row among many."""

    label: str
    step: Step | None  # None for the baseline
    number: int | None  # of the candidate
    is_best: bool
    registers: float  # of its longest kernel
    spill_bytes: float  # these two are the most of any kernel
    local_bytes: float
    cause: Estimate | None
    usage: Usage


def steps_of(pairs: Sequence[Pair]) -> list[Step]:
    by_elapsed = any(pair.leading is not pair.total for pair in pairs)
    return [step_of(pair, with_elapsed=by_elapsed) for pair in pairs]


def step_of(pair: Pair, *, with_elapsed: bool = False) -> Step:
    step = first_row(pair.tables["steps"])
    gain_in_doubt = step.verdict == Verdict.FASTER and any(
        end.doubt for end in (pair, pair.previous) if end
    )
    hides_a_loss = step.headline == Verdict.SLOWER != step.verdict
    return Step(
        pair.label,
        pair.total,
        pair.elapsed if with_elapsed else None,
        pair.headline.verdict,
        step,
        pair.output,
        pair.doubt,
        None if gain_in_doubt or hides_a_loss or math.isnan(step.ratio) else Verdict(step.verdict),
    )


def standings(pairs: Sequence[Pair]) -> list[Standing]:
    """The baseline and the candidates, the fastest first."""
    ranking = pairs[0].ranking
    rows = [_standing(pairs[0].before, pairs[0].usages[0], None, None, ranking.best)]
    for number, (pair, step) in enumerate(zip(pairs, steps_of(pairs), strict=True)):
        rows.append(_standing(pair.after, pair.usages[1], step, number, ranking.best))
    places = {label: place for place, label in enumerate(ranking.order)}
    return sorted(rows, key=lambda row: places.get(row.label, 0))


def _standing(
    side: IndexedProfile,
    usage: Usage,
    step: Step | None,
    number: int | None,
    fastest: Sequence[str],
) -> Standing:
    kernels, resources = side.profile.kernels, side.profile.resources
    timed = kernels.dropna(subset="total_ns").sort_values("total_ns")
    if len(timed):  # a build has other kernels, too
        kernels, resources = timed.tail(1), resources[resources["kernel"].isin(timed["kernel"])]
    registers, spilled, local = (
        float(column.astype(float).max())
        for column in (
            kernels["registers"],
            resources["spill_store_bytes"],
            resources["local_bytes"],
        )
    )
    cause = _first_cause(side.profile, side.diagnoses)
    return Standing(
        side.label, step, number, side.label in fastest, registers, spilled, local, cause, usage
    )


def _first_cause(profile: ProfileData, diagnoses: Diagnoses) -> Estimate | None:
    """The first of `Profile.causes`, without diagnosing kernels too short to have it."""
    if profile.metrics.empty:
        return None
    first, most_ns = None, 0.0
    for kernel, ns in pd.Series(time_a_call(profile)).fillna(0).sort_values()[::-1].items():
        if first and ns <= most_ns:
            break
        if (found := diagnoses.of(str(kernel))) and found.causes:
            gain_ns = max(0.0, found.causes[0].gain * ns)
            if first is None or gain_ns > most_ns:
                first, most_ns = found.causes[0], gain_ns
    return first


def per(steps: Sequence[Step]) -> str:
    """What the totals are the time of: "call" or "run"."""
    return " or ".join(dict.fromkeys(step.total.per for step in steps))


def best(pairs: Sequence[Pair]) -> tuple[Pair, str]:
    """The candidate to show in detail, and a sentence on why."""
    ranking, baseline = pairs[0].ranking, pairs[0].before.label
    timed = {pair.label: pair for pair in pairs if not math.isnan(pair.headline.ratio)}
    order = [label for label in (*ranking.best, *ranking.order) if label in timed]
    if not order:
        return pairs[0], f"No candidate's time can be compared. The first is {pairs[0].label}."
    chosen = timed[order[0]]
    if chosen.doubt:
        return chosen, f"Every time is in doubt. The shortest is that of {chosen.label}."
    among = " whose time is not in doubt" if any(pair.doubt for pair in timed.values()) else ""
    sentence = f"The fastest candidate{among} is {chosen.label}."
    if chosen.headline.verdict not in (Verdict.FASTER, Verdict.MIXED):
        sentence += " It was not shown to beat the baseline."
    if ties := [label for label in ranking.best if label not in (chosen.label, baseline)]:
        sentence += f" It ties with {format_list(ties)}."
    if ranking.clock is Clock.ELAPSED:
        sentence += " All are ranked by elapsed time."
    return chosen, sentence
