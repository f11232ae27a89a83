"""A tracer's records as a profile's tables."""

import os
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from warpdelta.capture.records import ApiCall, Kernel, RangeStart, Records, Transfer, Window
from warpdelta.model.names import demangle
from warpdelta.model.profile_data import Meta, ProfileData
from warpdelta.readers.projection import project_ranges

Work: TypeAlias = Sequence[Kernel | Transfer]


def gpu_time_by_window(records: Records, windows: Sequence[Window]) -> NDArray[np.float64]:
    """The summed durations of the work issued in each window."""
    work: Work = [*records.kernels, *records.transfers]
    places = _window_of([records.issued_at(item) for item in work], windows)
    durations = np.array([item.duration_ns for item in work], float)
    return np.bincount(places[places >= 0], durations[places >= 0], len(windows)).astype(float)


def build_profile(
    records: Records, windows: Sequence[Window], meta: Meta, first_call: Window | None = None
) -> ProfileData:
    """The work issued in `windows`. With a `first_call` to keep apart, each window is a round."""
    launches = _work_table(records, records.kernels, Kernel._fields, windows)
    transfers = _work_table(records, records.transfers, Transfer._fields, windows)
    work = pd.concat([launches, transfers], ignore_index=True)
    range_calls, innermost = project_ranges(_range_table(records, windows), work)
    launches["range_call"] = innermost.array[: len(launches)]
    transfers["range_call"] = innermost.array[len(launches) :]
    for table in (launches, transfers, range_calls):
        table["run"] = 0
        if first_call is None:
            table["round"] = pd.NA
        # Times count from the first call, which also keeps the time of day out of the profile.
        for column in {"start_ns", *table.filter(regex="^(host|gpu)_.*_ns$")} & set(table):
            table[column] = table[column].astype("Int64") - windows[0].start_ns
    first = _work_table(
        records, records.kernels, Kernel._fields, [first_call] if first_call else []
    )
    for table in (launches, first):
        table["kernel"] = table["kernel"].astype("category").map(demangle)
    resources = launches.assign(threads_per_block=[x * y * z for x, y, z in launches["block"]])
    figures = ["registers", "local_bytes", "shared_bytes", "threads_per_block"]
    resources = resources.groupby("kernel", observed=True, sort=False)[figures].max()
    helpers = ["correlation", *ApiCall._fields]
    return ProfileData(
        meta=meta,
        launches=launches.drop(columns=helpers + figures[:3]).assign(
            launch=launches.index, grid=launches["grid"].map(str), block=launches["block"].map(str)
        ),
        first_launches=first[["kernel", "duration_ns"]],
        transfers=transfers.drop(columns=helpers),
        range_calls=range_calls,
        resources=resources.reset_index().assign(arch=meta.get("arch")),
    )


def _work_table(
    records: Records, work: Work, columns: Sequence[str], windows: Sequence[Window]
) -> pd.DataFrame:
    places = _window_of([records.issued_at(item) for item in work], windows)
    inside = [item for item, place in zip(work, places.tolist(), strict=True) if place >= 0]
    table = pd.DataFrame(inside, columns=list(columns))
    calls = [records.api_calls.get(item.correlation, (None, None, None)) for item in inside]
    for index, name in enumerate(ApiCall._fields):
        table[name] = pd.array([call[index] for call in calls], dtype="Int64")
    table = table.astype({"start_ns": "Int64", "duration_ns": "Int64"})
    table = table.assign(round=places[places >= 0], process=os.getpid())
    return table.sort_values("start_ns", kind="stable", ignore_index=True)


def _range_table(records: Records, windows: Sequence[Window]) -> pd.DataFrame:
    table = pd.DataFrame(list(records.range_starts.values()), columns=list(RangeStart._fields))
    ends = [records.range_ends.get(marker) for marker in records.range_starts]
    table = table.astype({"thread": "Int64", "host_start_ns": "Int64"}).assign(
        host_end_ns=pd.array(ends, dtype="Int64"),
        process=os.getpid(),
        round=_window_of(table["host_start_ns"].tolist(), windows),
    )
    return table[table["round"] >= 0].sort_values("host_start_ns", ignore_index=True)


def _window_of(times: list[int], windows: Sequence[Window]) -> NDArray[np.int64]:
    """The window that holds each time, or -1. Windows are in order and do not overlap."""
    edges = np.array(windows, np.int64).ravel()
    crossed = np.searchsorted(edges, np.array(times, np.int64), side="right")
    return np.where(crossed % 2 == 1, crossed // 2, -1)
