"""Elapsed time, as a stopwatch reads it, and what part of its change is not the GPU's work."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import Row, whole_rows
from warpdelta.analysis.timing.activity import Activity
from warpdelta.analysis.timing.durations import Durations
from warpdelta.analysis.timing.estimates import estimate
from warpdelta.analysis.timing.statistics import Integers
from warpdelta.analysis.timing.verdicts import SEPARATE_RUNS_FLOOR, Judgement, judge
from warpdelta.model.profile_data import ProfileData

# A range stands for a step only if this share of the GPU's work, from its first call to its last,
# lies inside its calls. Otherwise it is a part of a step, such as the backward pass.
LEAST_COVERAGE = 0.9
_MOST_RANGES_TRIED = 8
GPU_PARTS = ("kernels", "copies", "overlap")


@dataclass(frozen=True)
class Elapsed:
    judgement: Judgement
    per: str  # "call", or the name of the range
    changes: dict[str, float]  # by part, such as "host work". Empty where starts are unknown.

    def change_in(self, parts: Sequence[str]) -> float:
        return sum(self.changes.get(part, math.nan) for part in parts)

    def row(self) -> Row:
        """With the columns of `total`."""
        net = self.judgement.after_ns - self.judgement.before_ns
        changes = list(self.changes.values()) or [net]
        saved, lost = (sum(max(sign * change, 0) for change in changes) for sign in (-1, 1))
        sums = {"per": self.per, "saved_ns": saved, "lost_ns": lost, "net_ns": net}
        return self.judgement.row() | sums


@dataclass(frozen=True, eq=False)
class _Calls:
    """One run's elapsed times, and the windows of its trace that show the same work."""

    durations: Durations
    starts: Integers
    ends: Integers


class TimedRun:
    """What one run knows of elapsed time. The baseline's serves every candidate."""

    def __init__(self, run: ProfileData) -> None:
        self._run = run
        self.is_idle = run.kernels.empty and run.transfers.empty
        self.range_calls, self.mean_parts = cache(self._range_calls), cache(self._mean_parts)

    @cached_property
    def activity(self) -> Activity:
        return Activity(self._run.launches, self._run.transfers)

    @cached_property
    def calls(self) -> _Calls | None:
        """Those of a live measurement, which were timed apart from its traced rounds."""
        timed = self._run.calls
        if (unknown := timed["elapsed_ns"].isna().to_numpy()).all():
            return None
        timed = timed[~unknown] if unknown.any() else timed
        tables = self._run.launches, self._run.transfers
        work = np.concatenate([whole_rows(t, "round", "start_ns", "duration_ns") for t in tables])
        rounds, began, lasted = work[np.argsort(work[:, 0], kind="stable")].T
        firsts = np.unique(rounds, return_index=True)[1]
        starts = np.minimum.reduceat(began, firsts)
        ends = np.maximum.reduceat(began + lasted, firsts)
        return _Calls(_durations(timed["elapsed_ns"], timed["round"]), starts, ends)

    @cached_property
    def repeated_ranges(self) -> list[str]:
        """The longest in all first, which puts a range before those inside it."""
        ranges = self._run.ranges
        if self._run.range_calls.empty:
            return []
        repeated = ranges[ranges["calls"] > 1].sort_values(
            "host_ns", ascending=False, kind="stable"
        )
        return list(repeated["range"])

    def _mean_parts(self, calls: _Calls) -> dict[str, float]:
        return self.activity.mean_parts(calls.starts, calls.ends) if self.activity.known else {}

    def _range_calls(self, name: str) -> _Calls | None:
        """Each call, from its start until it has closed and its GPU work has ended."""
        calls = self._run.range_calls
        calls = calls[calls["range"] == name].dropna(subset=["host_start_ns", "host_end_ns"])
        if len(calls) < 2:
            return None
        calls = calls.sort_values("host_start_ns")
        starts, closed = (calls[f"host_{edge}_ns"].to_numpy(np.int64) for edge in ("start", "end"))
        ends = np.maximum(
            closed, calls["gpu_end_ns"].fillna(calls["host_end_ns"]).to_numpy(np.int64)
        )
        inside = self.activity.busy(starts, ends).sum()
        throughout = self.activity.busy(starts[:1], ends.max(keepdims=True))[0]
        if inside < LEAST_COVERAGE * throughout:
            return None
        return _Calls(_durations(pd.Series(ends - starts), calls["round"]), starts, ends)


def compare_elapsed(
    before: Sequence[TimedRun],
    after: Sequence[TimedRun],
    *,
    interleaved: bool,
    floor: float | None,
    candidates: int,
) -> Elapsed | None:
    """None where it is unknown."""
    runs = [*before, *after]
    per, calls = _common_calls(runs)
    if not calls:
        return None
    durations = [each.durations for each in calls]
    paired = interleaved and all(np.ptp(each.rounds) > 0 for each in durations)
    found = estimate(durations[: len(before)], durations[len(before) :], interleaved=paired)
    # The host's times are noisy and drift even in interleaved rounds, so they get the wider floor.
    judgement = judge(
        found, tests=candidates, floor=SEPARATE_RUNS_FLOOR if floor is None else floor
    )
    old = _parts(before, calls[: len(before)], judgement.before_ns)
    new = _parts(after, calls[len(before) :], judgement.after_ns)
    return Elapsed(judgement, per, {part: new[part] - old[part] for part in old if part in new})


def _common_calls(runs: list[TimedRun]) -> tuple[str, list[_Calls]]:
    """Every run's live calls, or else its calls of the outermost range that all runs repeat."""
    if len(live := [run.calls for run in runs if run.calls]) == len(runs):
        return "call", live
    others = [set(run.repeated_ranges) for run in runs[1:]]
    shared = [name for name in runs[0].repeated_ranges if all(name in own for own in others)]
    for name in shared[:_MOST_RANGES_TRIED]:
        if len(found := [c for run in runs if (c := run.range_calls(name))]) == len(runs):
            return name, found
    return "", []


def _parts(runs: Sequence[TimedRun], calls: list[_Calls], elapsed_ns: float) -> dict[str, float]:
    """Parts that add up to the elapsed time."""
    if not all(run.activity.known or run.is_idle for run in runs):
        return {}
    by_run = [run.mean_parts(own) for run, own in zip(runs, calls, strict=True)]
    parts = {
        part: sum(own.get(part, 0) for own in by_run) / len(runs)
        for part in (*GPU_PARTS, "launch gaps")
    }
    idle = elapsed_ns - sum(parts[part] for part in GPU_PARTS)
    # Tracing widens the gaps of a live measurement, so they can exceed its untraced idle time.
    gaps = min(parts["launch gaps"], max(idle, 0))
    return parts | {"launch gaps": gaps, "host work": idle - gaps}


def _durations(values: pd.Series, rounds: pd.Series) -> Durations:
    shapes = np.zeros(len(values), np.int64)
    return Durations(values.to_numpy(float), shapes, rounds.to_numpy(np.int64, na_value=0))
