"""Profiles in, a comparison's tables out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from types import SimpleNamespace
from typing import TypeAlias

import pandas as pd

from warpdelta.analysis.causes import time_a_call
from warpdelta.analysis.columns import Row
from warpdelta.analysis.comparison_data import COMPARISON_TABLES, MOST_IN_FULL, ComparisonData
from warpdelta.analysis.counters import compare_counters
from warpdelta.analysis.findings import RULES, find_all
from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence
from warpdelta.analysis.findings.rule import Rule
from warpdelta.analysis.headline import headline_row
from warpdelta.analysis.judged import Judged
from warpdelta.analysis.kernels.flags import compare_flags
from warpdelta.analysis.kernels.resources import compare_resources
from warpdelta.analysis.kernels.stalls import compare_stalls
from warpdelta.analysis.matching import match_sides
from warpdelta.analysis.origins import compare_operators, samples_by_operator
from warpdelta.analysis.outputs.verdict import compare_outputs
from warpdelta.analysis.ranking import rank
from warpdelta.analysis.rates import compare_rates
from warpdelta.analysis.runs import merge_runs, split_runs
from warpdelta.analysis.source.lines import compare_lines
from warpdelta.analysis.timing.elapsed import Elapsed, TimedRun, compare_elapsed
from warpdelta.analysis.timing.samples import WHOLE_GRAPHS, run_samples
from warpdelta.analysis.timing.tables import (
    Pairing,
    compare_kernels,
    compare_ranges,
    compare_total,
)
from warpdelta.analysis.timing.verdicts import Verdict
from warpdelta.model.names import short_names
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import conform, table_of
from warpdelta.model.snapshot import snapshot
from warpdelta.system.errors import InputError

Tables: TypeAlias = dict[str, pd.DataFrame]


def compare_profiles(
    sides: Sequence[Sequence[ProfileData]],
    floor: float | None = None,
    pairs: Mapping[str, str] | None = None,
) -> ComparisonData:
    """Each later side against the first. A side is the runs of one variant."""
    if len(sides) < 2 or not all(sides):
        raise InputError("A comparison needs a baseline and a candidate, each with a run or more.")
    if floor is not None and not 0 <= floor < 1:
        raise InputError(f"The floor is a fraction, such as 0.01 for 1%, and cannot be {floor}.")
    sides = match_sides(sides, pairs or {})
    variants = Variants(sides, floor)
    profiles = variants.profiles
    candidates = profiles[1:]
    by_time = candidates
    if len(candidates) > MOST_IN_FULL:
        by_time = sorted(candidates, key=lambda each: sum(time_a_call(each).values()))
    fastest = {candidate.label for candidate in by_time[:MOST_IN_FULL]}
    results = [
        variants.compare(0, place, diagnosed=candidate.label in fastest)
        | {"steps": variants.step(place)}
        for place, candidate in enumerate(candidates, 1)
    ]
    return ComparisonData(
        profiles={profile.label: profile for profile in profiles},
        floor=floor,
        _runs={
            profile.label: [replace(run, meta=run.meta | {"label": profile.label}) for run in side]
            for profile, side in zip(profiles, sides, strict=True)
            if side[1:] and any(run.launches.empty for run in side)
        },
        _ranking=rank([profile.label for profile in profiles], results, variants.verdict),
        **{
            name: _joined(name, candidates, [tables[name] for tables in results])
            for name in COMPARISON_TABLES
        },
    )


class Variants:
    """The sides of a comparison, each prepared once, so that any two can be set against each other.

    A side is given by its place. Every pair shares the chance of a false alarm with as many others
    as there are candidates, so its verdict is the one that `total` or `steps` has for it.
    """

    def __init__(self, sides: Sequence[Sequence[ProfileData]], floor: float | None) -> None:
        self.profiles = _labelled([merge_runs(side) for side in sides])
        self._sides = list(map(snapshot, self.profiles))
        self._floor = floor
        runs = [[run for part in side for run in split_runs(part)] for side in sides]
        self._samples = [list(map(run_samples, side)) for side in runs]
        self._by_operator = [
            list(map(samples_by_operator, *side)) for side in zip(runs, self._samples, strict=True)
        ]
        self._timed = [list(map(TimedRun, side)) for side in runs]
        kernels = dict.fromkeys(k for p in self.profiles for k in p.kernels["kernel"])
        self._names = short_names(kernels) | {WHOLE_GRAPHS: WHOLE_GRAPHS}
        self.pairing = lru_cache(maxsize=2)(self._pairing)

    def compare(self, old: int, new: int, *, diagnosed: bool = True) -> Tables:
        """The pair's rows of every table but `steps`. Unless `diagnosed`, few causes are sought."""
        before, after = self._sides[old], self._sides[new]
        details = {
            "ranges": _of_rows("ranges", compare_ranges(self.pairing(old, new))),
            "stalls": _finished("stalls", compare_stalls(before, after)),
            "lines": compare_lines(before, after),
        }
        by_operator = self._by_operator[old], self._by_operator[new]
        operators = compare_operators(*by_operator, self.pairing(old, new))
        evidence = self._evidence(old, new, details, MOST_KERNELS if diagnosed else 0)
        judged = _judged(evidence, RULES.values())
        return (
            judged.tables()
            | details
            | {
                "resources": compare_resources(*evidence.resources),
                "operators": _finished("operators", operators),
                "flags": _finished("flags", compare_flags(before, after)),
                "counters": compare_counters(before, after),
                "rates": compare_rates(before, after),
            }
        )

    def judge(self, old: int, new: int) -> Judged:
        """The verdicts that `compare` gives, far sooner: only a headline's findings are sought."""
        rules = [rule for rule in RULES.values() if rule.brief]
        return _judged(self._evidence(old, new, _NO_DETAILS, 0), rules)

    def verdict(self, old: int, new: int) -> Verdict:
        """The headline's, on time alone."""
        total = SimpleNamespace(**compare_total(self.pairing(old, new), []))
        return Verdict(headline_row(total, self._elapsed(old, new), [])["verdict"])

    def step(self, place: int) -> pd.DataFrame:
        """This side's row of `steps`."""
        row = self.pairing(place - 1, place).total.row()
        headline = self.verdict(place - 1, place).value
        return _of_rows(
            "steps", [row | {"previous": self.profiles[place - 1].label, "headline": headline}]
        )

    def _elapsed(self, old: int, new: int) -> Elapsed | None:
        pairing = self.pairing(old, new)
        return compare_elapsed(
            self._timed[old],
            self._timed[new],
            interleaved=pairing.interleaved,
            floor=self._floor,
            candidates=pairing.candidates,
        )

    def _pairing(self, old: int, new: int) -> Pairing:
        ours, theirs = (self.profiles[place].meta["interleave_id"] for place in (old, new))
        interleaved, candidates = ours is not None and ours == theirs, len(self.profiles) - 1
        return Pairing(self._samples[old], self._samples[new], interleaved, self._floor, candidates)

    def _evidence(self, old: int, new: int, details: Tables, most_diagnosed: int) -> Evidence:
        before, after, pairing = self._sides[old], self._sides[new], self.pairing(old, new)
        timing = [row | {"name": self._names[row["kernel"]]} for row in compare_kernels(pairing)]
        return Evidence(
            before,
            after,
            self._names,
            timing={row["kernel"]: row for row in timing},
            total=compare_total(pairing, timing),
            elapsed=self._elapsed(old, new),
            output=compare_outputs(before, after),
            lengths=pairing.lengths,
            most_diagnosed=most_diagnosed,
            **details,
        )


def _judged(evidence: Evidence, rules: Iterable[Rule]) -> Judged:
    elapsed = evidence.elapsed
    findings, total = find_all(evidence, rules), SimpleNamespace(**evidence.total)
    return Judged(
        timing=list(evidence.timing.values()),
        total=total,
        elapsed=elapsed and SimpleNamespace(**elapsed.row()),
        headline=SimpleNamespace(**headline_row(total, elapsed, findings)),
        outputs=evidence.output,
        findings=findings,
    )


def _finished(name: str, table: pd.DataFrame) -> pd.DataFrame:
    return conform(table if len(table) else pd.DataFrame(), COMPARISON_TABLES[name])


def _of_rows(name: str, rows: Sequence[Row]) -> pd.DataFrame:
    return table_of(rows, COMPARISON_TABLES[name])


_NO_DETAILS = {name: _of_rows(name, []) for name in ("ranges", "stalls", "lines")}


def _joined(name: str, candidates: list[ProfileData], parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The candidates' rows as one table, each row with its candidate's label."""
    labels = [c.label for c, part in zip(candidates, parts, strict=True) for _ in range(len(part))]
    filled = [part for part in parts if len(part)]
    rows = (
        pd.concat(filled, ignore_index=True).assign(candidate=labels) if filled else pd.DataFrame()
    )
    return conform(rows, COMPARISON_TABLES[name])


def _labelled(profiles: list[ProfileData]) -> list[ProfileData]:
    """The profiles under labels that tell them apart."""
    labels = [profile.label for profile in profiles]
    if len(labels) == 2 and labels[0] == labels[1]:
        labels = ["before", "after"]
    for place, label in enumerate(labels):
        while label in labels[:place]:
            label = labels[place] = f"{label} ({place + 1})"
    return [
        profile
        if profile.label == label
        else replace(profile, meta=profile.meta | {"label": label})
        for profile, label in zip(profiles, labels, strict=True)
    ]
