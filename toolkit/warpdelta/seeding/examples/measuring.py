"""Measure variants of the chain against each other."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import warpdelta as wd
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.chain import Chain, DeviceEvent, DeviceSeeds
from warpdelta.seeding.driver.variants import VARIANTS, switched_on
from warpdelta.seeding.events.event import Event
from warpdelta.seeding.events.simulation import make_event
from warpdelta.seeding.physics import physics
from warpdelta.seeding.seeds import Seeds

EVENT_SEEDS = (1,)  # one event, as ncu needs two seconds for each launch
PILEUP = 200
LIVE_ROUNDS = 200
# cross_and_dot rounds differently from the other variants, so it may gain or lose this share of a
# stage's objects.
ROUNDING_TOLERANCE = 1e-4
_COUNTED_TABLES = (
    "stalls", "lines", "sampling", "sass", "line_instructions", "sources", "metrics", "rules",
    "resources",
)  # fmt: skip


def live_or_recorded() -> wd.Comparison:
    """Measure on this machine's GPU, or else open the shipped recording. The notes say which."""
    try:
        with wd.record():
            Chain(VARIANTS[0])._program()
    except wd.WarpdeltaError as error:
        return _with_note(wd.example("seeding"), f"Nothing was measured here: {error}")
    measured = measure_variants()
    device = measured.profiles[measured.baseline].meta["device"]
    return _with_note(measured, f"This was measured live, on this machine's {device}.")


def measure_variants(
    variants: Sequence[str] = VARIANTS,
    *,
    rounds: int = LIVE_ROUNDS,
    stalls: bool | Path = True,
    collector: str | None = None,
    event_seeds: Sequence[int] = EVENT_SEEDS,
    pileup: int = PILEUP,
    events: Sequence[Event] | None = None,
) -> wd.Comparison:
    """Check that the variants agree, time them, and add their physics rates.

    One timed call runs a variant on every event. The events are simulated from `event_seeds` and
    `pileup`, unless `events` are given.
    """
    chains = {variant: Chain(variant) for variant in variants}
    origin = {} if events else {"pileup": pileup, "event_seeds": list(event_seeds)}
    events = events or [make_event(seed, pileup) for seed in event_seeds]
    programs = [chain._program(events[0].detector) for chain in chains.values()]  # compiled now
    uploaded = [chains[variants[0]].upload(event) for event in events]
    calls = {variant: partial(_run_events, chain, uploaded) for variant, chain in chains.items()}
    rounds_differently = any(switched_on(variant, "CROSS_AND_DOT") for variant in variants)
    found: list[list[Seeds]] = []  # for each variant, the result of each event

    def fetched(results: list[DeviceSeeds]) -> dict[str, Any]:
        found.append([result.fetch() for result in results])
        return _by_stage(found[-1])

    measure = partial(wd.measure, calls, rounds=rounds)
    checked = partial(
        measure, outputs=fetched, row_tolerance=ROUNDING_TOLERANCE if rounds_differently else 0.0
    )
    if stalls and any(program.as_graph for program in programs):
        # CUPTI cannot count within a graph, so the same kernels are launched one by one for that.
        result = checked()
        for program in programs:
            program.as_graph = False
        result = _with_counters(result, measure(stalls=stalls, collector=collector))
    else:
        result = checked(stalls=stalls, collector=collector)
    for variant, profile in result.profiles.items():
        profile.meta["tools"]["nvrtc"] = _nvrtc_version()
        profile.meta["parameters"] |= origin | {
            "options": list(build.options(variant, events[0].detector)),
            "source_hash": build.source_hash(variant),
        }
    if not all(event.has_truth for event in events):
        return result
    for profile, seeds in zip(result.profiles.values(), found, strict=True):
        profile.rates = physics(events, seeds)
    return replace(result, rates=_compare_rates(result.profiles.values()))


def _with_counters(timed: wd.Comparison, counted: wd.Comparison) -> wd.Comparison:
    """The timings and outputs of one measurement, with the counters of another."""
    profiles = []
    for label, own in timed.profiles.items():
        other = counted.profiles[label]
        collector = {k: v for k, v in other.meta["parameters"].items() if k == "collector"}
        meta = own.meta | {
            "tools": other.meta["tools"] | own.meta["tools"],
            "parameters": own.meta["parameters"] | collector,
            "notes": list(dict.fromkeys([*own.meta["notes"], *other.meta["notes"]])),
        }
        tables = {name: getattr(other, name) for name in _COUNTED_TABLES}
        profiles.append(replace(own, meta=meta, **tables))
    return replace(wd.compare(*profiles), outputs=timed.outputs)


def _compare_rates(profiles: Iterable[wd.Profile]) -> pd.DataFrame:
    """Compare the profiles' rates alone: `wd.measure` has already compared everything else."""
    rates_only = (wd.Profile(meta={"label": each.label}, rates=each.rates) for each in profiles)
    return wd.compare(*rates_only).rates


def _run_events(chain: Chain, events: list[DeviceEvent]) -> list[DeviceSeeds]:
    return [chain.run(event) for event in events]


def _by_stage(results: list[Seeds]) -> dict[str, Any]:
    """Each stage's objects as sorted rows of hit indices, one event after the other."""
    events = [vars(result) for result in results]
    return {stage: np.concatenate([event[stage] for event in events]) for stage in events[0]}


def _nvrtc_version() -> str:
    from cupy.cuda import nvrtc

    return "{}.{}".format(*nvrtc.getVersion())


def _with_note(comparison: wd.Comparison, note: str) -> wd.Comparison:
    profiles = {
        label: replace(profile, meta=profile.meta | {"notes": [note, *profile.meta["notes"]]})
        for label, profile in comparison.profiles.items()
    }
    return replace(comparison, profiles=profiles)
