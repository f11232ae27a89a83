"""Which of several exports gives the times, and whether they are of one run at all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from warpdelta.model.errors import InputError
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.summaries import summarise_kernels, summarise_ranges

_TIMERS = ("cupti", "nsys", "torch", "ncu")
_TIMELINE = ("launches", "first_launches", "transfers", "range_calls")
# Pages round: ncu prints 1.004 ms as 1.00.
_ROUNDING = 0.006


def by_timing(parts: Sequence[ProfileData]) -> list[ProfileData]:
    """The parts with the best times first: by timer, then by how much they say of each launch."""

    def rank(part: ProfileData) -> tuple[object, ...]:
        timer, launches = part.meta["timer"], part.launches
        return (
            not part.kernels["total_ns"].notna().any(),
            _TIMERS.index(timer) if timer in _TIMERS else len(_TIMERS),
            launches.empty,
            part.range_calls.empty,
            -int(part.kernels["launches"].notna().sum()),
            # The raw page has more digits than the details page.
            "gpu__time_duration.sum" not in part.metrics["metric"].cat.categories,
            -int(launches.notna().any().sum()),
            -int(part.kernels["median_ns"].notna().sum()),
        )

    return sorted(parts, key=rank)


def joined_timing(ranked: list[ProfileData]) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The timeline's tables, `kernels` and `ranges`, and notes. Kernels are in one spelling."""
    best = ranked[0]
    notes = []
    others = [part for part in ranked[1:] if part.meta["timer"] == best.meta["timer"]]
    for part in others:
        if _is_another_process(best, part):
            best = _side_by_side(best, part)
            notes = ["The exports are of several processes, whose launches were added up."]
    ranked_anew = [best, *(part for part in ranked[1:] if not _is_part_of(best, part))]
    peers = [part for part in ranked_anew if part.meta["timer"] == best.meta["timer"]]
    for part in peers[1:]:
        _check_one_run(best, part)

    tables = {name: getattr(best, name) for name in _TIMELINE}
    if best.range_calls.empty:
        tables["range_calls"] = next(
            (part.range_calls for part in ranked if not part.range_calls.empty), best.range_calls
        )
    timed = best.kernels["kernel"]
    for part in peers[1:]:
        more = part.launches[~part.launches["kernel"].isin(timed)]
        timed = pd.concat([timed, part.kernels["kernel"]])
        if not more.empty:
            tables["launches"] = _numbered(pd.concat([tables["launches"], more]))
    tables["kernels"] = pd.concat([part.kernels for part in peers], ignore_index=True)
    tables["ranges"] = _ranges(ranked_anew)
    return tables, notes


def _values(part: ProfileData, column: str) -> set[int]:
    return set(part.launches[column].dropna().unique())


def _is_another_process(best: ProfileData, part: ProfileData) -> bool:
    """The ranks of one job: other processes, on other GPUs."""
    return all(
        _values(best, column)
        and _values(part, column)
        and _values(best, column).isdisjoint(_values(part, column))
        for column in ("process", "device")
    )


def _is_part_of(best: ProfileData, part: ProfileData) -> bool:
    """Whether `part` has gone into `best` as one of several processes."""
    own, all_ = _values(part, "process"), _values(best, "process")
    return part.meta["timer"] == best.meta["timer"] and bool(own) and own < all_


def _side_by_side(first: ProfileData, second: ProfileData) -> ProfileData:
    offset = int(first.range_calls["range_call"].to_numpy(np.int64).max(initial=-1)) + 1
    tables = {}
    for name in _TIMELINE:
        table = getattr(second, name)
        moved = {key: table[key] + offset for key in ("range_call", "parent") if key in table}
        tables[name] = pd.concat([getattr(first, name), table.assign(**moved)], ignore_index=True)
    tables["launches"] = _numbered(tables["launches"])
    kernels = list(dict.fromkeys([*first.kernels["kernel"], *second.kernels["kernel"]]))
    return ProfileData(
        meta=first.meta,
        kernels=summarise_kernels(tables["launches"], first.resources, kernels),
        ranges=summarise_ranges(tables["range_calls"]),
        **tables,
    )


def _numbered(launches: pd.DataFrame) -> pd.DataFrame:
    if launches["launch"].is_unique:
        return launches
    return launches.assign(launch=np.arange(len(launches)))


def _check_one_run(best: ProfileData, part: ProfileData) -> None:
    for table, key, count, time in (
        ("kernels", "kernel", "launches", "total_ns"),
        ("ranges", "range", "calls", "gpu_ns"),
    ):
        both = getattr(best, table).merge(getattr(part, table), on=key, suffixes=("", "_other"))
        ours, theirs = both[time].astype(float), both[f"{time}_other"].astype(float)
        differs = (ours - theirs).abs() > _ROUNDING * ours + both[count].astype(float)
        if differs.any():
            row = both[differs].iloc[0]
            raise _two_runs(
                best,
                part,
                f"{row.get('name', row[key])} took {row[time]:,} ns in one and "
                f"{row[f'{time}_other']:,} ns in the other",
            )
    own, other = _values(best, "process"), _values(part, "process")
    timed = best.kernels["kernel"][best.kernels["total_ns"].notna()]
    if own and other and own.isdisjoint(other) and timed.isin(part.kernels["kernel"]).any():
        raise _two_runs(best, part, "different processes launched the same kernels")


def _two_runs(first: ProfileData, second: ProfileData, evidence: str) -> InputError:
    names = [", ".join(part.meta["files"]) or part.label for part in (first, second)]
    return InputError(
        f"{names[0]} and {names[1]} are not of one run: {evidence}. "
        "Load each run by itself, and pass the runs to compare."
    )


def _ranges(ranked: list[ProfileData]) -> pd.DataFrame:
    """From the best timer that has ranges: one report has the host's times, another the GPU's."""
    having = [part for part in ranked if not part.ranges.empty]
    if not having:
        return pd.DataFrame()
    # nsys's projection counts only the calls that hold GPU work.
    having = [part for part in having if part.meta["timer"] == having[0].meta["timer"]]
    having.sort(key=lambda part: (part.range_calls.empty, part.ranges["gpu_ns"].notna().any()))
    table = pd.concat([part.ranges for part in having])
    return table.groupby("range", sort=False).first().reset_index()
