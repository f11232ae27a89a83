"""A tracer's records as a profile's tables."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from warpdelta.capture.live.records import ApiCall, Kernel, Origin, Records, Transfer, Window
from warpdelta.model.names import demangle
from warpdelta.model.profile_data import Meta, ProfileData
from warpdelta.model.schema import labelled
from warpdelta.readers.tables.autograd import callers_of, project_with_backward, without_numbering

Work = TypeVar("Work", Kernel, Transfer)
Build: TypeAlias = tuple[str, int, int, tuple[int, int, int]]
_UNKNOWN_CALL = (None, None, None)


def gpu_time_by_window(records: Records, windows: Sequence[Window]) -> NDArray[np.float64]:
    """The summed durations of the work issued in each window."""
    kernels, kernel_rounds = _kernels_in(windows, records)
    copies, copy_rounds = _copies_in(windows, records)
    durations = [item.duration_ns for work in (kernels, copies) for item in work]
    places = np.array(kernel_rounds + copy_rounds, np.int64)
    return np.bincount(places, durations, len(windows)).astype(float)


def launches_of(records: Records, window: Window) -> list[Kernel]:
    """One call's launches in the order of issue, and those of a graph in the order of starting."""
    launches, _ = _kernels_in([window], records)
    return sorted(launches, key=lambda launch: launch.correlation)


def calls_table(elapsed_ns: Sequence[int]) -> pd.DataFrame:
    return pd.DataFrame({"run": 0, "round": range(len(elapsed_ns)), "elapsed_ns": elapsed_ns})


def build_profile(
    records: Records,
    windows: Sequence[Window],
    meta: Meta,
    first_call: Window | None = None,
    watched_call: Window | None = None,
    **other_tables: pd.DataFrame,
) -> ProfileData:
    """A profile of the work issued in `windows`.

    With a `first_call`, its launches go to `first_launches` and each window counts as a round.
    The work has the origins of its like in the `watched_call`.
    """
    origin = windows[0].start_ns
    kernels, kernel_rounds = _kernels_in(windows, records)
    copies, copy_rounds = _copies_in(windows, records)
    first, _ = _kernels_in([first_call] if first_call else [], records)
    watched = [watched_call] if watched_call else []
    names = {name: demangle(name) for name in {launch.kernel for launch in kernels + first}}
    range_calls, innermost = _ranges(records, windows, [*kernels, *copies])
    if first_call is None:
        range_calls = range_calls.drop(columns="round", errors="ignore")

    def table(work: Sequence[Kernel | Transfer], rounds: list[int], **own: Any) -> pd.DataFrame:
        if not work:
            return pd.DataFrame()
        shared = {
            "start_ns": [item.start_ns - origin for item in work],
            "duration_ns": [item.duration_ns for item in work],
            "device": [item.device for item in work],
            "stream": [item.stream for item in work],
            "process": os.getpid(),
            "run": 0,
        }
        return pd.DataFrame(shared | own | ({"round": rounds} if first_call else {}))

    return ProfileData(
        meta=meta,
        launches=table(
            kernels,
            kernel_rounds,
            launch=range(len(kernels)),
            kernel=[names[launch.kernel] for launch in kernels],
            grid=[str(launch.grid) for launch in kernels],
            block=[str(launch.block) for launch in kernels],
            range_call=innermost[: len(kernels)],
            **_origins(kernels, kernel_rounds, _kernels_in(watched, records)[0], records),
        ),
        transfers=table(
            copies,
            copy_rounds,
            kind=[copy.kind for copy in copies],
            bytes=[copy.bytes for copy in copies],
            range_call=innermost[len(kernels) :],
            **_origins(copies, copy_rounds, _copies_in(watched, records)[0], records),
        ),
        first_launches=pd.DataFrame(
            {"kernel": names[launch.kernel], "duration_ns": launch.duration_ns} for launch in first
        ),
        range_calls=range_calls,
        resources=_resources(kernels, _stack_frames(first, records), names, meta.get("arch")),
        **other_tables,
    )


def _kernels_in(windows: Sequence[Window], records: Records) -> tuple[list[Kernel], list[int]]:
    return _issued_in(windows, records.kernels, records.issue_times("kernels"))


def _copies_in(windows: Sequence[Window], records: Records) -> tuple[list[Transfer], list[int]]:
    return _issued_in(windows, records.transfers, records.issue_times("transfers"))


def _issued_in(
    windows: Sequence[Window], work: list[Work], issued: NDArray[np.int64]
) -> tuple[list[Work], list[int]]:
    """The work in the order in which it started, and each item's window."""
    places = _window_of(issued, windows)
    inside = sorted(np.flatnonzero(places >= 0).tolist(), key=lambda index: work[index].start_ns)
    return [work[index] for index in inside], places[inside].tolist()


def _origins(
    work: list[Work], rounds: list[int], watched: list[Work], records: Records
) -> dict[str, Any]:
    """The columns of origin. A kernel's nth launch in a round is its nth in the watched call.

    A round with another number of them has an origin only where all the watched ones agree.
    """
    if not (work and watched):
        return {}
    numbers: dict[Origin, int] = {}
    known: dict[str, list[int]] = defaultdict(list)
    for item in sorted(watched, key=lambda item: item.correlation):
        origin = records.origins.get(item.correlation, Origin())
        known[_name(item)].append(numbers.setdefault(origin, len(numbers)))
    rows: dict[tuple[int, str], list[int]] = defaultdict(list)
    for row in sorted(range(len(work)), key=lambda row: work[row].correlation):
        rows[rounds[row], _name(work[row])].append(row)
    codes = [-1] * len(work)
    for (_, name), own in rows.items():
        if len(own) == len(known[name]) or len(set(known[name])) == 1:
            for row, code in zip(own, cycle(known[name])):
                codes[row] = code
    operators, files, lines, sources = zip(*numbers, Origin(), strict=True)
    return {
        "operator": labelled(codes, operators),
        "file": labelled(codes, files),
        "line": pd.array(lines, "Int64")[codes],
        "source": labelled(codes, sources),
    }


def _name(work: Kernel | Transfer) -> str:
    return work.kernel if isinstance(work, Kernel) else work.kind


def _ranges(
    records: Records, windows: Sequence[Window], work: list[Kernel | Transfer]
) -> tuple[pd.DataFrame, Any]:
    """The ranges opened in the windows, and the innermost one around each item of work."""
    markers = sorted(records.range_starts.items(), key=lambda marker: marker[1].host_start_ns)
    places = _window_of([start.host_start_ns for _, start in markers], windows).tolist()
    rows = [
        (without_numbering(start.range), *start[1:], records.range_ends.get(marker), place)
        for (marker, start), place in zip(markers, places, strict=True)
        if place >= 0
    ]
    if not rows:
        return pd.DataFrame(), pd.array([None] * len(work), dtype="Int64")
    issued = [
        (*records.api_calls.get(item.correlation, _UNKNOWN_CALL), item.start_ns, item.duration_ns)
        for item in work
    ]
    opened = _exact_table(rows, ["range", "thread", "host_start_ns", "host_end_ns", "round"])
    helpers = {(os.getpid(), thread) for thread in records.backward_threads}
    calls, innermost = project_with_backward(
        opened,
        _exact_table(issued, [*ApiCall._fields, "start_ns", "duration_ns"]),
        callers_of(helpers, opened),
    )
    times = calls.filter(regex="^(host|gpu)_(start|end)_ns$") - windows[0].start_ns
    return calls.assign(run=0, **times), innermost.array


def _exact_table(rows: Sequence[tuple[Any, ...]], columns: list[str]) -> pd.DataFrame:
    """Built from objects, since a missing value would make floats and round the timestamps."""
    table = pd.DataFrame(rows, columns=columns, dtype=object).assign(process=os.getpid())
    return table.astype({name: "Int64" for name in columns if name != "range"})


def _build(launch: Kernel) -> Build:
    """Tells apart the kernels of one name that an autotuner tries."""
    return launch.kernel, launch.registers, launch.shared_bytes, launch.block


def _stack_frames(first: list[Kernel], records: Records) -> dict[Build, int | None]:
    return {_build(launch): records.stack_frames.get(launch.correlation) for launch in first}


def _resources(
    launches: list[Kernel], frames: dict[Build, int | None], names: dict[str, str], arch: str | None
) -> pd.DataFrame:
    """A row for each kernel. Of several launch configurations, that with the most time is used."""
    time_in: dict[tuple[str, int, int | None, int, int], int] = {}
    for each in launches:
        local_bytes = each.local_bytes or frames.get(_build(each))
        figures = each.registers, local_bytes, each.shared_bytes, math.prod(each.block)
        key = (names[each.kernel], *figures)
        time_in[key] = time_in.get(key, 0) + each.duration_ns
    usual = {key[0]: key for key in sorted(time_in, key=time_in.__getitem__)}
    columns = ["kernel", "registers", "local_bytes", "shared_bytes", "threads_per_block"]
    return pd.DataFrame(list(usual.values()), columns=columns).assign(arch=arch)


def _window_of(times: ArrayLike, windows: Sequence[Window]) -> NDArray[np.int64]:
    """The window that holds each time, or -1. Windows are in order and do not overlap."""
    edges = np.array(windows, np.int64).ravel()
    crossed = np.searchsorted(edges, np.asarray(times, np.int64), side="right")
    return np.where(crossed % 2 == 1, crossed // 2, -1)
