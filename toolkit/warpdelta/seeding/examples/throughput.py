"""Throughput in events per second of wall time, from pinned hits to seeds on the host."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

import warpdelta as wd
from warpdelta.seeding.driver.chain import Chain
from warpdelta.seeding.driver.program import import_cupy
from warpdelta.seeding.driver.variants import LADDER
from warpdelta.seeding.events.simulation import make_event
from warpdelta.seeding.streams.pinned import PinnedEvent, pin_event
from warpdelta.seeding.streams.pipeline import Pipeline
from warpdelta.seeding.streams.workspace import TO_DEVICE

COPIES_ONLY = "copies_only"
EVENT_SEEDS = (1, 2, 3, 4)
# The fewest events per stream in a pass, so that filling and draining the pipeline take little of
# its time.
_FEWEST_TURNS = 8


def measure_throughput(
    variants: Sequence[str] = LADDER,
    streams: Sequence[int] = (1, 2, 4, 8),
    *,
    repeats: int = 5,
    seconds: float = 0.08,
    pileup: int = 200,
) -> pd.DataFrame:
    """A row for each variant and number of streams, then the rate of the hits' copies alone.

    `events_per_s` is the median of `repeats` passes of about `seconds` each, and `low` and `high`
    are the slowest and the fastest. The last pass is checked against `Chain`, event by event.
    """
    if repeats < 1:
        raise wd.WarpdeltaError(f"repeats must be 1 or more, not {repeats!r}")
    cupy = import_cupy()
    events = [make_event(seed, pileup) for seed in EVENT_SEEDS]
    pinned = [pin_event(cupy, event) for event in events]
    rows = []

    def measure(name: str, count: int, run: Callable[[list[PinnedEvent]], Any]) -> Any:
        rates, result = _rates(run, pinned, _FEWEST_TURNS * count, repeats, seconds)
        rows.append((name, count, statistics.median(rates), min(rates), max(rates)))
        return result

    for variant in variants:
        chain = Chain(variant)
        expected = [chain.run(event).fetch().seeds for event in events]
        for count in streams:
            found = measure(variant, count, Pipeline(variant, streams=count).run)
            if not all(map(np.array_equal, found, cycle(expected))):
                raise wd.WarpdeltaError(f"{variant} found other seeds on {count} streams")
    for count in streams:
        measure(COPIES_ONLY, count, _copier(cupy, count, pinned))
    device = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.runtime.getDevice())["name"].decode()
    columns = ["variant", "streams", "events_per_s", "low", "high"]
    return pd.DataFrame(rows, columns=columns).assign(device=device)


def measure_limits(
    variant: str, streams: int, *, seconds: float = 0.2, pileup: int = 200
) -> dict[str, float]:
    """Events a second without the hits' copies, and for the copies alone at 8 bytes a hit, not 12.

    Together they tell whether fewer bytes would raise the pipeline's rate, and how far.
    """
    cupy = import_cupy()
    pinned = [pin_event(cupy, make_event(seed, pileup)) for seed in EVENT_SEEDS]
    pipeline = Pipeline(variant, streams=streams)
    pipeline.run(pinned[:1])  # the buffers grow here
    pipeline.run(pinned[:1] * streams)  # every stream now holds this event's hits
    already_there = replace(pinned[0], _axes=(0, 0))
    smaller = [replace(event, _words=event._words[: -event._hit_count]) for event in pinned]
    runs = {
        "without_copies": (pipeline.run, [already_there]),
        "copies_of_8_bytes": (_copier(cupy, streams, pinned), smaller),
    }
    return {
        name: statistics.median(_rates(run, events, _FEWEST_TURNS * streams, 3, seconds)[0])
        for name, (run, events) in runs.items()
    }


def _rates(
    run: Callable[[list[PinnedEvent]], Any],
    pinned: list[PinnedEvent],
    fewest: int,
    repeats: int,
    seconds: float,
) -> tuple[list[float], Any]:
    """Time `repeats` passes. Returns each one's events per second, and the last one's result."""

    def timed(count: int) -> tuple[float, Any]:
        events = list(islice(cycle(pinned), count))
        start = time.perf_counter()
        result = run(events)
        return count / (time.perf_counter() - start), result

    timed(fewest)  # warm-up: buffers grow, and graphs are captured
    count = max(fewest, math.ceil(seconds * timed(fewest)[0]))
    rates = [timed(count)[0] for _ in range(repeats - 1)]
    rate, result = timed(count)
    return [*rates, rate], result


def _copier(
    cupy: Any, streams: int, pinned: list[PinnedEvent]
) -> Callable[[list[PinnedEvent]], None]:
    """A function that only copies each event's hits to the GPU: the ceiling of any pipeline."""
    runtime, words = cupy.cuda.runtime, max(len(event._words) for event in pinned)
    lanes = [
        (cupy.cuda.Stream(non_blocking=True), cupy.empty(words, np.int32)) for _ in range(streams)
    ]

    def copy(events: list[PinnedEvent]) -> None:
        for event, (stream, place) in zip(events, cycle(lanes)):
            source, size = event._words.ctypes.data, event._words.nbytes
            runtime.memcpyAsync(place.data.ptr, source, size, TO_DEVICE, stream.ptr)
        runtime.deviceSynchronize()

    return copy
