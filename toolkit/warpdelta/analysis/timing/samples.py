"""A run's tables as durations that can be compared: by kernel, by range and by whole call."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.analysis.timing.durations import Durations, Sample, Summary
from warpdelta.analysis.timing.statistics import Integers, Reals
from warpdelta.analysis.timing.verdicts import Clock
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import WHOLE_GRAPH

# Graphs that were traced whole are compared as one kernel of this name.
WHOLE_GRAPHS = "CUDA graphs, traced whole"
_CLOCKS = (Clock.GPU, Clock.HOST)


@dataclass(frozen=True)
class RunSamples:
    kernels: dict[str, Sample]
    ranges: dict[tuple[str, Clock], Sample]  # by name and clock
    calls: Durations | None  # the GPU time of each round, where the run has rounds
    starts: dict[str, Reals] = field(default_factory=dict)  # of each kernel's launches
    # Each repeated NVTX range that lies in no other: when its calls' GPU work starts and ends.
    steps: dict[str, tuple[Reals, Reals]] = field(default_factory=dict)
    is_whole_program: bool = False  # so that more launches cannot be just a longer recording

    @cached_property
    def by_call(self) -> dict[str, Durations]:
        """Each kernel's time in each round. Empty without rounds."""
        return {
            kernel: launches.by_round(self.calls.rounds)
            for kernel, launches in self.kernels.items()
            if self.calls and isinstance(launches, Durations)
        }


def run_samples(run: ProfileData, *, copies_as_kernels: bool = False) -> RunSamples:
    launches, transfers = run.launches, run.transfers
    every_launch, every_transfer = _launch_durations(launches), _transfer_durations(transfers)
    launch_starts, transfer_starts = reals(launches, "start_ns"), reals(transfers, "start_ns")
    kernels: dict[str, Sample] = {}
    starts = {}
    launched = _rows_by_name(launches["kernel"], every_launch)
    summaries = rows_of(run.kernels, "kernel", "launches", "total_ns", "stddev_ns")
    for kernel, count, total, stddev in summaries:
        if count and total is not None and kernel in launched:
            kernels[kernel] = _taken(every_launch, launched[kernel])
            starts[kernel] = launch_starts[launched[kernel]]
        elif count and total is not None:
            kernels[kernel] = Summary(int(count), total, math.nan if stddev is None else stddev)
    for kind, rows in _rows_by_name(transfers["kind"], every_transfer).items():
        if kind == WHOLE_GRAPH or copies_as_kernels:
            name = WHOLE_GRAPHS if kind == WHOLE_GRAPH else f"[{kind}]"
            kernels[name], starts[name] = _taken(every_transfer, rows), transfer_starts[rows]
    calls = _calls(run, every_launch, np.concatenate([launch_starts, transfer_starts]))
    steps = {} if calls else _steps(run.range_calls)
    is_whole = "commit" in run.meta["parameters"]  # `revisions` runs one command on both sides
    return RunSamples(kernels, _ranges(run), calls, starts, steps, is_whole)


def shape_size(shape: str) -> float:
    """'(4, 2, 1)' -> 8."""
    return math.prod(map(float, re.findall(r"\d+", shape)))


def _threads(launches: pd.DataFrame) -> Reals:
    """Each launch's grid times its block. NaN where either is unknown."""
    threads = np.ones(len(launches))
    for name in ("grid", "block"):
        shapes = launches[name].cat
        threads *= np.array([*map(shape_size, shapes.categories), np.nan])[shapes.codes.to_numpy()]
    return threads


def _launch_durations(launches: pd.DataFrame) -> Durations:
    shapes = np.zeros(len(launches), np.int64)
    for name, weight in (("grid", 1), ("block", 3)):
        labels = launches[name].cat
        hashes = pd.util.hash_array(np.array([*labels.categories, ""], object), categorize=False)
        shapes += weight * hashes.view(np.int64)[labels.codes.to_numpy()]
    values = reals(launches, "duration_ns")
    return Durations(values, shapes, _rounds(launches), _threads(launches))


def _transfer_durations(transfers: pd.DataFrame) -> Durations:
    # Sizes are left out on purpose: a copy that has grown costs more, and is not allowed for.
    shapes = np.zeros(len(transfers), np.int64)
    return Durations(reals(transfers, "duration_ns"), shapes, _rounds(transfers))


def _rounds(table: pd.DataFrame) -> Integers:
    """-1 where a row is in no round."""
    return table["round"].to_numpy(np.int64, na_value=-1)


def _rows_by_name(names: pd.Series, durations: Durations) -> dict[str, Integers]:
    """The rows that have a duration, for each name of a categorical column."""
    codes = np.where(np.isnan(durations.values), -1, names.cat.codes.to_numpy())
    order = np.argsort(codes, kind="stable")
    labels = names.cat.categories
    edges = np.searchsorted(codes[order], np.arange(len(labels) + 1))
    return {
        str(name): order[low:high]
        for name, low, high in zip(labels, edges, edges[1:], strict=False)
        if low < high
    }


def _taken(durations: Durations, rows: Integers) -> Durations:
    threads = None if durations.threads is None else durations.threads[rows]
    rounds = np.maximum(durations.rounds[rows], 0)
    return Durations(durations.values[rows], durations.shapes[rows], rounds, threads)


def _ranges(run: ProfileData) -> dict[tuple[str, Clock], Sample]:
    if run.ranges.empty:
        return {}
    calls = run.range_calls
    measured = {}
    for clock in _CLOCKS:
        spans = (calls[f"{clock}_end_ns"] - calls[f"{clock}_start_ns"]).to_numpy(
            float, na_value=np.nan
        )
        every = Durations(spans, np.zeros(len(calls), np.int64), _rounds(calls))
        for name, rows in _rows_by_name(calls["range"], every).items():
            measured[name, clock] = _taken(every, rows)
    return {
        (name, clock): measured.get((name, clock)) or Summary(int(count), float(total), math.nan)
        for name, count, *times in rows_of(run.ranges, "range", "calls", "gpu_ns", "host_ns")
        for clock, total in zip(_CLOCKS, times, strict=True)
        if total is not None and count
    }


def _steps(calls: pd.DataFrame) -> dict[str, tuple[Reals, Reals]]:
    if calls.empty:
        return {}
    starts, ends = reals(calls, "gpu_start_ns"), reals(calls, "gpu_end_ns")
    with_work = Durations(ends - starts, np.zeros(len(calls), np.int64), _rounds(calls))
    repeated = {n: r for n, r in _rows_by_name(calls["range"], with_work).items() if len(r) > 1}
    repeating = calls["range_call"][calls["range"].isin(repeated)].dropna()
    is_nested = calls["parent"].isin(repeating).to_numpy(bool)
    return {
        name: (np.sort(starts[rows]), np.sort(ends[rows]))
        for name, rows in repeated.items()
        if not is_nested[rows].any()
    }


def _calls(run: ProfileData, launches: Durations, starts: Reals) -> Durations | None:
    """How long the GPU was busy in each round. Work that overlaps counts once."""
    rounds = np.concatenate([launches.rounds, _rounds(run.transfers)])
    busy = np.concatenate([launches.values, reals(run.transfers, "duration_ns")])
    counted = (rounds >= 0) & ~np.isnan(busy)
    if not counted.any():
        return None
    numbers = np.unique(rounds[counted])
    placed = np.flatnonzero(counted & ~np.isnan(starts))
    if len(placed):
        placed = placed[np.lexsort((starts[placed], rounds[placed]))]
        begins = starts[placed] - starts[placed].min()
        # Each round is moved past the end of the one before, so that no two seem to overlap.
        begins += np.searchsorted(numbers, rounds[placed]) * (begins + busy[placed]).max()
        ends = np.maximum.accumulate(begins + busy[placed])
        busy[placed[1:]] = ends[1:] - np.maximum(begins[1:], ends[:-1])
    totals = np.bincount(np.searchsorted(numbers, rounds[counted]), busy[counted]).astype(float)
    work = _taken(launches, np.flatnonzero(counted[: launches.count])).by_round(numbers)
    return Durations(totals, work.shapes, numbers, work.threads)
