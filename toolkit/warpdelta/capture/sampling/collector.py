"""From callables to profiles with stalls, metrics and source lines, inside this process."""

import io
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, redirect_stdout
from functools import partial
from typing import NamedTuple

import pandas as pd

from warpdelta.capture.live import device
from warpdelta.capture.live.cupti_tracer import load_cupti
from warpdelta.capture.live.detaching import detach
from warpdelta.capture.live.interleaving import Action
from warpdelta.capture.live.records import Kernel
from warpdelta.capture.sampling.code_tables import KernelCode, code_tables
from warpdelta.capture.sampling.cubins import matched
from warpdelta.capture.sampling.cupy_sources import labelled_builds, plain_builds
from warpdelta.capture.sampling.library import (
    Refused,
    Replay,
    current_target,
)
from warpdelta.capture.sampling.listings import Listings, list_code
from warpdelta.capture.sampling.metric_tables import Gpu, metric_tables
from warpdelta.capture.sampling.reader import Reader
from warpdelta.capture.sampling.readings import Readings
from warpdelta.capture.sampling.triton_cubins import cached_cubins
from warpdelta.model.names import demangle
from warpdelta.model.profile_data import ProfileData
from warpdelta.system.errors import ToolError


class Collected(NamedTuple):
    profiles: dict[str, ProfileData]
    gaps: dict[str, str]  # by label, the first note on something that ncu may be able to get


def collect(
    variants: Mapping[str, Action],
    calls: Mapping[str, Sequence[Kernel]],
    chosen: Collection[str],
    setup: Action | None,
    cold_cache: bool,
) -> Collected:
    """A profile for each variant, of the `chosen` kernels. Raises Refused if CUPTI gives nothing.

    `calls` has the launches of one call of each, in the order of issue. No tracer may be running.
    """
    target = current_target()
    if any(launch.device != target.device for own in calls.values() for launch in own):
        raise Refused("The code runs on another GPU than the thread's current one, or on several.")
    figures = ("MULTIPROCESSOR_COUNT", "MEMORY_CLOCK_RATE", "GLOBAL_MEMORY_BUS_WIDTH")
    gpu = Gpu(
        device.device_arch(target.device), *(device.attribute(n, target.device) for n in figures)
    )
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(detach, load_cupti())
        flush = stack.enter_context(device.cache_flusher()) if cold_cache else None
        preparations = [step for step in (setup, flush) if step]
        prepare = partial(_until_idle, *preparations) if preparations else None
        replays = {
            label: Replay(partial(_until_idle, variant), prepare)
            for label, variant in variants.items()
        }
        reader = Reader(target, replays, calls, chosen)
        reader.sample()
        labelled, sources = labelled_builds(chosen)
        _find_other_cubins(reader.readings.values())
        # Counting leaves Python idle, so listings and finished variants' tables are made meanwhile.
        listings = {
            label: pool.submit(list_code, own, labelled, sources)
            for label, own in reader.readings.items()
        }

        def tabulate(label: str) -> ProfileData:
            return profile_of(reader.readings[label], listings[label].result(), calls[label], gpu)

        begun: dict[str, Future[ProfileData]] = {}
        reader.count(lambda label: begun.update({label: pool.submit(tabulate, label)}))
    collected = Collected({}, {})
    for label, own in reader.readings.items():
        profile = begun[label].result() if label in begun else tabulate(label)
        listed = listings[label].result()
        profile.meta["notes"] = notes_of(own, listed)
        collected.profiles[label] = profile
        if gaps := own.gaps + listed.gaps:
            collected.gaps[label] = gaps[0]
    return collected


def notes_of(readings: Readings, listings: Listings) -> list[str]:
    return list(dict.fromkeys(readings.gaps + listings.gaps + readings.notes + listings.notes))


def _find_other_cubins(readings: Iterable[Readings]) -> None:
    """CUPTI hands over no machine code for the kernels of a graph."""
    for own in readings:
        if lacking := {f.name for f in own.samples.functions if f not in own.cubins}:
            found = [*plain_builds(lacking), *cached_cubins(lacking)]
            own.cubins = matched(own.samples.functions, found) | own.cubins


def _until_idle(*steps: Action) -> None:
    # What the code prints has been shown by the timed calls.
    with redirect_stdout(io.StringIO()):
        try:
            for step in steps:
                step()
        except Exception as error:
            raise ToolError(f"A later call raised {error!r}.") from error
    device.synchronize()


def profile_of(
    readings: Readings, listings: Listings, launches: Sequence[Kernel], gpu: Gpu
) -> ProfileData:
    """It has no times, so that joining it to the timed profile leaves those as they are."""
    samples, a_call = readings.samples, Counter(launch.kernel for launch in launches)
    kernels = [
        KernelCode(
            demangle(function.name),
            listings.instructions.get(function, []),
            samples.functions.get(function, {}),
            a_call[function.name] * samples.calls,
            readings.counts.get(function, {}),
            a_call[function.name],
        )
        # One for each name. Where a call ran several builds, that is the last one.
        for function in {function.name: function for function in samples.functions}.values()
        if function.name in a_call
    ]
    sampling = pd.DataFrame(
        {
            "kernel": code.kernel,
            "launches": code.sampled_launches,
            "samples": sum(sum(own.values()) for own in code.samples.values())
            / code.sampled_launches,
            "cycles_per_sample": samples.cycles_per_sample,
        }
        for code in kernels
        if code.samples
    )
    # Both have stalls. The counted ones come second, to replace those from samples.
    tables = code_tables(kernels, listings.texts)
    tables |= metric_tables(launches, readings.metrics, kernels, gpu)
    return ProfileData(meta={}, sampling=sampling, **tables)
