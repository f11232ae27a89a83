"""What a summary says, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from warpdelta.analysis.columns import plain_rows
from warpdelta.analysis.ranks import rank_times
from warpdelta.model.timers import Timer
from warpdelta.views.blocks import Block, Headline, Note, Notes, Sentence, Tone
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.origins import pair_shares
from warpdelta.views.pairs import Pair, all_sides, are_many, kernel_names
from warpdelta.views.stacks import stacked_parts
from warpdelta.views.steps import best, standings, step_of
from warpdelta.views.summary import builds, causes, comparison, findings, method, origins, profile
from warpdelta.views.summary.counters import counter_advice, counter_table
from warpdelta.views.summary.headline import comparison_headline, profile_headline
from warpdelta.views.summary.ladder import ladder_table, step_sentence
from warpdelta.views.summary.ranks import rank_table
from warpdelta.views.summary.rates import rates_sentence
from warpdelta.views.summary.usage import usage_table

MOST_COUNTER_ROWS = 40
_NO_ROWS = pd.DataFrame()  # for the tables that a pair lacks unless it is explained


@dataclass(frozen=True)
class Room:
    """How many findings, and rows of each table, one candidate gets."""

    findings: int
    kernels: int
    stalls: int
    others: int

    @classmethod
    def for_each_of(cls, candidates: int) -> "Room":
        """So that a summary stays short enough for a pull request, however many it details."""
        if candidates == 1:
            return cls(findings=12, kernels=15, stalls=6, others=8)
        return cls(findings=10 // candidates, kernels=24 // candidates, stalls=0, others=3)


def summarise(pairs: Sequence[Pair], *, source: bool = True) -> list[Block]:
    """The whole summary. Without `source`, it quotes no source code."""
    names, sides = kernel_names(pairs), all_sides(pairs)
    blocks: list[Block] = [*method.recording_notes({s.label: s.profile.meta for s in sides})]
    if are_many(pairs):
        chosen, why = best(pairs)
        how = "For another's details, compare it alone, or open the HTML report."
        blocks += [*ladder(pairs, names), Sentence(f"{why} {how}")]
        pairs = [chosen]
    room = Room.for_each_of(len(pairs))
    for pair in pairs:
        blocks += [headline(pair), *details(pair, names, room, source=source)]
    return [*blocks, method.small_print([side.profile.meta for side in sides])]


def title(pairs: Sequence[Pair]) -> str:
    if not pairs[0].compared:
        return pairs[0].label
    labels = f"{len(pairs)} candidates" if are_many(pairs) else ", ".join(p.label for p in pairs)
    return f"{labels} against {pairs[0].before.label}"


def ladder(pairs: Sequence[Pair], names: KernelNames) -> Iterator[Block]:
    """Many candidates in one table, and whatever a headline would say against any of them."""
    yield from ladder_table(standings(pairs), stacked_parts(pairs, names))
    yield from findings.of_many(
        {pair.label: pair.findings for pair in pairs}, pairs[0].before.label
    )


def headline(pair: Pair) -> Headline:
    if not pair.compared:
        own = pair.after.profile
        others = {"NVTX range": len(own.ranges), "transfer": len(own.transfers)}
        return profile_headline(pair.after.variant, own.kernels, others)
    head = comparison_headline(pair.variants, pair.headline, pair.output, pair.findings, pair.doubt)
    if pair.previous:
        head.lines += step_sentence(step_of(pair))
    return head


def details(pair: Pair, names: KernelNames, room: Room, *, source: bool) -> Iterator[Block]:
    """All that follows one headline."""
    if pair.compared:
        yield from _comparison(pair, names, room, source)
        if not pair.explained:
            return
    else:
        yield from _profile(pair, names, room, source)
    yield from rank_table({side.variant: rank_times(side.profile) for side in pair.sides})
    if sentence := rates_sentence({s.label: s.profile.rates for s in pair.sides}, pair.rates):
        yield Sentence(sentence, Tone.SOFT)
    counters = {side.variant: side.profile.counters for side in pair.sides}
    yield from counter_table(counters, MOST_COUNTER_ROWS)
    if not pair.compared:  # a comparison has the advice among its findings
        yield from counter_advice(pair.after.profile.counters)
        yield profile.tables_held({n: len(t) for n, t in pair.after.profile.tables().items()})


def _comparison(pair: Pair, names: KernelNames, room: Room, source: bool) -> Iterator[Block]:
    labels = [side.label for side in pair.sides]
    doubts, others = findings.of_pair(pair.findings, labels, names, room.findings, source=source)
    shares, operators = pair_shares(pair), pair.tables.get("operators", _NO_ROWS)
    stalls = plain_rows(pair.tables.get("stalls", _NO_ROWS))
    yield from origins.changes(shares, operators, source=source)
    if doubts.notes:
        yield doubts
    yield from _basis(pair)
    if others.notes:
        yield others
    if pair.explained and not all(side.profile.metrics.empty for side in pair.sides):
        yield from causes.missing_counters([side.diagnosis for side in pair.sides])
    yield from _overlap(pair)
    yield from origins.line_table(shares if source else [], pair.total.per, room.others)
    yield from _usage(pair)
    yield from origins.operator_table(operators, pair.total.per, room.others)
    yield from comparison.kernel_table(
        pair.timing, stalls, names, pair.after.variant, pair.total.per, room.kernels
    )
    if not pair.explained:
        return
    yield from comparison.stall_table(pair.kernels, stalls, names, room.stalls)
    yield from comparison.range_table(pair.tables["ranges"], room.others)
    most_builds = room.kernels if pair.untimed else room.others
    yield from builds.resource_table(*pair.resources, names, most_builds, only_changes=True)
    yield from builds.flag_table(pair.tables["flags"], pair.variants, most_builds)


def _profile(pair: Pair, names: KernelNames, room: Room, source: bool) -> Iterator[Block]:
    tables = pair.after.profile
    if pair.untimed:
        yield from builds.resource_table(*pair.resources, names, room.kernels)
    else:
        diagnosis = pair.after.diagnosis
        yield from causes.cause_notes(diagnosis, pair.ranked, names, room.others)
        # The advice is to use NVIDIA's tools on a kernel.
        if len(tables.kernels) and tables.meta["timer"] != Timer.ROCPROF:
            yield from causes.missing_counters([diagnosis])
        yield from _usage(pair)
        yield from origins.origin_table(pair_shares(pair), room.others, source=source)
        yield from profile.kernel_table(
            pair.ranked, tables.stalls, tables.resources, names, pair.after.variant, room.kernels
        )
    yield from profile.range_table(tables.ranges, room.others)
    yield from profile.transfer_table(tables.transfers)
    yield from profile.line_table(tables.lines, names, source=source)


def _usage(pair: Pair) -> Iterator[Block]:
    """Not for a pair that is only judged, since the counters' rates take a diagnosis."""
    if pair.explained or not pair.compared:
        labels = (side.label for side in pair.sides)
        yield from usage_table(dict(zip(labels, pair.usages, strict=True)))


def _basis(pair: Pair) -> Iterator[Sentence]:
    """The evidence for the verdict. A time that is in doubt is given here, not in the headline."""
    said = [pair.headline.text] if pair.doubt else []
    if pair.leading.reason != pair.headline.text:  # as it is where nothing was timed
        said.append(pair.leading.reason)
    if said:
        yield Sentence(" ".join(said), Tone.SOFT)


def _overlap(pair: Pair) -> Iterator[Notes]:
    """A warning against the kernel table, where one side runs far more kernels at once."""
    less, more = sorted(pair.sides, key=lambda side: side.kernels_at_once)
    if more.kernels_at_once > 1.1 * less.kernels_at_once:
        advice = (
            "judge by the total, which counts shared time once"
            if pair.total.per == "call"
            else "judge by an NVTX range or the timeline: the total of a run adds those times up"
        )
        text = (
            f"Kernels overlap more in {more.label} ({more.kernels_at_once:.2f} at once, against "
            f"{less.kernels_at_once:.2f} in {less.label}). A kernel that shares the GPU takes "
            f"longer even if the whole ends sooner, so {advice}."
        )
        yield Notes([Note(text, Tone.WARNING)])
