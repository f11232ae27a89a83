"""A run as lanes of spans, few enough to draw."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.model.profile_data import ProfileData
from warpdelta.model.units import format_time

MOST_SPANS = 2000
MOST_RANGES = 600
MOST_LANES = 8  # of streams, and of ranges
_TIMES = "start_ns", "duration_ns"

# Columns as arrays: a ladder has a timeline for each variant, and pandas would be most of the cost.
_Spans: TypeAlias = dict[str, npt.NDArray[Any]]
_Mask: TypeAlias = npt.NDArray[np.bool_]


@dataclass
class Timeline:
    """`spans` has lane, kind (host, gpu, kernel or transfer), name, start and end.

    A span may stand for several `joined` ones, which fill the share `busy` of it, and has the name
    of the longest. Times count from the start of the run or round. `thinned` says what was joined
    or left out.
    """

    spans: pd.DataFrame
    thinned: list[str]


def typical_round(profiles: list[ProfileData]) -> int | None:
    """The round, of those that all profiles have, in which each is nearest its median length."""
    distances = []
    for profile in profiles:
        launches = profile.launches
        rows = _chosen(launches, profile, None) & _known(launches, "round", *_TIMES)
        starts, durations, rounds = (_whole(launches, name)[rows] for name in (*_TIMES, "round"))
        ends = pd.Series(starts + durations).groupby(rounds).max()
        length = (ends - pd.Series(starts).groupby(rounds).min()).astype(float)
        distances.append((length / length.median() - 1).abs())
    distance = pd.concat(distances, axis=1).dropna().sum(axis=1)
    return int(distance.index[int(distance.argmin())]) if len(distance) else None


def timeline_of(
    profile: ProfileData, round_: int | None, window: tuple[float, float] | None = None
) -> Timeline:
    """One round, or the whole first run. `window` keeps what overlaps it, in nanoseconds."""
    kernels, copies = (
        _work(table, _chosen(table, profile, round_), name, kind)
        for table, name, kind in (
            (profile.launches, "kernel", "kernel"),
            (profile.transfers, "kind", "transfer"),
        )
    )
    work = _stacked(kernels, copies)
    ranges = _ranges(profile.range_calls[_chosen(profile.range_calls, profile, round_)])
    starts = np.concatenate([work["start"], ranges["start"]])
    if not len(starts):
        return Timeline(pd.DataFrame(), [])
    # Set-up can take seconds, so zero is the first kernel, or the copies and ranges just before.
    if len(kernels["start"]) and round_ is None:
        first = kernels["start"].min()
        starts = starts[starts >= first - 0.25 * (kernels["end"].max() - first)]
    origin, (low, high) = starts.min(), window or (0, np.inf)
    thinned: list[str] = []
    if window is None and (early := int((work["end"] < origin).sum())):
        thinned.append(f"copies and memsets long before the first kernel ({early:,}) are left out")
    work, ranges = (
        t | {edge: t[edge] - origin for edge in ("start", "end")} for t in (work, ranges)
    )
    work, ranges = (_taken(t, (t["end"] >= low) & (t["start"] <= high)) for t in (work, ranges))
    ranges = _joined(_busiest(ranges, "range", thinned), MOST_RANGES, "range spans", thinned)
    work = _joined(_busiest(work, "stream", thinned), MOST_SPANS, "launches and copies", thinned)
    return Timeline(pd.DataFrame(_stacked(ranges, work)), thinned)


def _chosen(table: pd.DataFrame, profile: ProfileData, round_: int | None) -> _Mask:
    """The rows of the first run, and of this round if there is one."""
    runs, rows = profile.launches["run"], np.ones(len(table), bool)
    if runs.count() and (first := runs.min()) != runs.max():
        rows = table["run"].to_numpy(np.int64, na_value=first) == first
    return (
        rows
        if round_ is None
        else rows & _known(table, "round") & (_whole(table, "round") == round_)
    )


def _known(table: pd.DataFrame, *names: str) -> _Mask:
    return np.asarray(~np.any([table[name].array.isna() for name in names], axis=0))


def _whole(table: pd.DataFrame, name: str) -> npt.NDArray[np.int64]:
    """With 0 for what is missing. A float would round a time since 1970."""
    return table[name].to_numpy(np.int64, na_value=0)


def _names(table: pd.DataFrame, name: str) -> npt.NDArray[np.object_]:
    labels = table[name].cat
    return np.append(labels.categories.to_numpy(object), "")[labels.codes.to_numpy()]


def _taken(spans: _Spans, rows: npt.NDArray[Any]) -> _Spans:
    return {name: column[rows] for name, column in spans.items()}


def _stacked(first: _Spans, second: _Spans) -> _Spans:
    return {name: np.concatenate([column, second[name]]) for name, column in first.items()}


def _work(table: pd.DataFrame, rows: _Mask, name: str, kind: str) -> _Spans:
    start, duration = (_whole(table, time) for time in _TIMES)
    spans: _Spans = {key: _whole(table, key) for key in ("process", "device", "stream")}
    spans |= {"start": start, "end": start + duration, "name": _names(table, name)}
    spans["kind"] = np.array([kind], object).repeat(len(table))
    return _taken(spans, rows & _known(table, name, *_TIMES))


def _ranges(calls: pd.DataFrame) -> _Spans:
    """Each call twice: as the host saw it, and as the span of its GPU work."""
    # A table of the user's own may leave the calls unnumbered.
    ids = calls["range_call"]
    numbered = np.flatnonzero(ids.notna() & ~ids.duplicated())
    places = pd.Index(ids.iloc[numbered]).get_indexer(pd.Index(calls["parent"]))
    parents = np.append(numbered, -1)[places]
    depth, above = np.zeros(len(calls), dtype=int), parents
    for _ in range(MOST_LANES):
        depth += above >= 0
        above = np.where(above >= 0, parents[above], -1)
    threads = calls.groupby(["process", "thread"], dropna=False, sort=False).ngroup().to_numpy()
    common = {"thread": threads, "depth": depth, "name": _names(calls, "range")}

    def on(clock: str) -> _Spans:
        start, end = f"{clock}_start_ns", f"{clock}_end_ns"
        spans = common | {"start": _whole(calls, start), "end": _whole(calls, end)}
        spans["kind"] = np.array([clock], object).repeat(len(calls))
        spans["clock"] = np.full(len(calls), int(clock == "gpu"))
        return _taken(spans, _known(calls, "range", start, end))

    return _stacked(on("host"), on("gpu"))


def _busiest(spans: _Spans, what: str, thinned: list[str]) -> _Spans:
    """The spans of the busiest lanes, in the order of the lanes and with their names."""
    keys = ["clock", "thread", "depth"] if what == "range" else ["process", "device", "stream"]
    groups = np.zeros(len(spans["start"]), np.intp)
    for key in keys:
        values, distinct = pd.factorize(spans[key], sort=True)
        groups, _ = pd.factorize(groups * len(distinct) + values, sort=True)
    busy = np.bincount(groups, spans["end"] - spans["start"])
    if len(busy) > MOST_LANES:
        thinned.append(f"the {MOST_LANES} busiest of {len(busy):,} {what} lanes are drawn")
    kept = np.sort(np.argsort(-busy, kind="stable")[:MOST_LANES])
    members = [np.argmax(groups == group) for group in kept]
    lanes = [tuple(int(spans[key][member]) for key in keys) for member in members]
    names = np.array(_range_lanes(lanes) if what == "range" else _stream_lanes(lanes), object)
    order = np.lexsort((spans["start"], groups))
    order = order[np.isin(groups[order], kept)]
    own = {name: column[order] for name, column in spans.items() if name not in keys}
    return own | {"lane": names[np.searchsorted(kept, groups[order])]}


def _range_lanes(lanes: list[tuple[int, ...]]) -> list[str]:
    several = len({thread for _, thread, _ in lanes}) > 1
    return [
        ("GPU ranges" if clock else "host ranges")
        + (f", thread {thread + 1}" if several else "")
        + (f", level {depth + 1}" if depth else "")
        for clock, thread, depth in lanes
    ]


def _stream_lanes(lanes: list[tuple[int, ...]]) -> list[str]:
    processes = list(dict.fromkeys(process for process, _, _ in lanes))
    devices = {device for _, device, _ in lanes}
    return [
        (f"process {processes.index(process) + 1}, " if len(processes) > 1 else "")
        + (f"GPU {device}, " if len(devices) > 1 else "")
        + f"stream {stream}"
        for process, device, stream in lanes
    ]


def _joined(spans: _Spans, most: int, what: str, thinned: list[str]) -> _Spans:
    """Neighbours joined across the shortest gaps, so that every long gap stays where it was."""
    start, count = spans["start"], len(spans["start"])
    if count <= most:
        return spans | {"joined": np.ones(count, int), "busy": np.ones(count)}
    same_lane = spans["lane"][1:] == spans["lane"][:-1]
    lanes = np.split(spans["end"], 1 + np.flatnonzero(~same_lane))
    end = np.concatenate([np.maximum.accumulate(ends) for ends in lanes])
    gaps = np.r_[np.inf, np.where(same_lane, start[1:] - end[:-1], np.inf)]
    firsts = np.sort(np.argpartition(-gaps, most)[:most])
    counts = np.diff(firsts, append=count)
    gaps[firsts] = 0
    thinned.append(
        f"{count:,} {what} are joined into {most:,} bars, "
        f"across gaps of up to {format_time(gaps.max())}"
    )
    ends = end[firsts + counts - 1]
    idle = np.add.reduceat(gaps.clip(min=0), firsts) / np.maximum(1, ends - start[firsts])
    # The longest span of a bar gives it its name and kind.
    bars = np.repeat(np.arange(len(firsts)), counts)
    lengths = spans["end"] - start
    longest = np.flatnonzero(lengths == np.maximum.reduceat(lengths, firsts)[bars])
    named = longest[np.searchsorted(longest, firsts)]
    own = {"start": start[firsts], "end": ends, "joined": counts, "busy": 1 - idle}
    return _taken(spans, named) | own
