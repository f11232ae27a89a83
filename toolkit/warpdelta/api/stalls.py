"""What `stalls=` adds to the timed profiles, and which collector gets it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from warpdelta.api.presentation import FilePath
from warpdelta.capture.live.interleaving import Action
from warpdelta.capture.live.records import Kernel
from warpdelta.capture.programs.commands import Tool
from warpdelta.model.parameters import COLLECTOR, Collector
from warpdelta.model.profile_data import ProfileData
from warpdelta.readers.join.exports import join
from warpdelta.system.errors import InputError, ToolError
from warpdelta.system.progress import showing_progress
from warpdelta.system.tools import find_tool


@dataclass(frozen=True)
class StallOptions:
    collector: Collector | None  # None is CUPTI, with ncu to fall back on
    kernels: Sequence[str]
    keep_in: Path | None  # a folder for ncu's exports


@dataclass(frozen=True)
class Code:
    variants: Mapping[str, Action]
    calls: Mapping[str, Sequence[Kernel]]  # the launches of one timed call of each
    setup: Action | None = None
    cold_cache: bool = False


def stall_options(
    stalls: bool | FilePath, collector: str | None, kernels: Sequence[str]
) -> StallOptions | None:
    """The checked arguments, or None where no stalls are wanted."""
    if not stalls:
        if collector or kernels:
            raise InputError("collector= and kernels= say how to collect stalls: add stalls=True.")
        return None
    if collector not in (None, *Collector):
        raise InputError(f'collector is "cupti" or "ncu", not {collector!r}.')
    kernels = [kernels] if isinstance(kernels, str) else list(kernels)
    if not all(isinstance(name, str) for name in kernels):
        raise InputError("kernels= takes names, or parts of names, as strings.")
    keep_in = None if stalls is True else Path(stalls).expanduser()
    chosen = Collector(collector) if collector else Collector.NCU if keep_in else None
    if keep_in and chosen is not Collector.NCU:
        raise InputError("A folder for stalls= keeps ncu's exports, so its collector is ncu.")
    if kernels and chosen is Collector.NCU:
        raise InputError("ncu profiles every kernel, so it takes no kernels=.")
    return StallOptions(chosen, kernels, keep_in)


def with_stalls(
    profiles: list[ProfileData], code: Code, options: StallOptions
) -> list[ProfileData]:
    """Where the collector fails, the profiles get a note that says what to do."""
    ours: dict[str, ProfileData] = {}
    if options.collector is Collector.NCU:
        theirs = _under_ncu(code, options.keep_in)
    else:
        ours, gaps = _in_process(code, options.kernels)
        falls_back = gaps and options.collector is None and find_tool(Tool.NCU)
        theirs = _stand_ins(code, gaps) if falls_back else {}
    joined = [join([profile, (ours | theirs)[profile.label]]) for profile in profiles]
    for profile in joined:
        if not profile.stalls.empty:
            collector = Collector.NCU if profile.label in theirs else Collector.CUPTI
            profile.meta["parameters"] = {**profile.meta["parameters"], COLLECTOR: collector.value}
    return joined


def _stand_ins(code: Code, gaps: Mapping[str, str]) -> dict[str, ProfileData]:
    """ncu's profiles of the variants that have `gaps`, as far as it succeeds."""
    lacking = replace(code, variants={label: code.variants[label] for label in gaps})
    found = {label: own for label, own in _under_ncu(lacking, None).items() if len(own.stalls)}
    for label, profile in found.items():
        profile.meta["notes"].append(f"ncu stood in for CUPTI, which said: {gaps[label]}")
    return found


def _in_process(
    code: Code, kernels: Sequence[str]
) -> tuple[dict[str, ProfileData], dict[str, str]]:
    """The profiles, and what they lack that ncu may be able to get."""
    from warpdelta.capture.sampling.choice import chosen_kernels, kernels_named
    from warpdelta.capture.sampling.collector import collect
    from warpdelta.capture.sampling.library import Barred

    chosen = chosen_kernels(code.calls, kernels)
    try:
        with showing_progress("Reading the GPU's counters"):
            collected = collect(code.variants, code.calls, chosen, code.setup, code.cold_cache)
    # Any error: the timings are done, and must not be lost to it.
    except Exception as error:
        reason = str(error) if isinstance(error, ToolError) else f"Collecting raised {error!r}."
        note = f"Stalls and source lines are missing: {reason}"
        empty = {label: ProfileData(meta={"notes": [note]}) for label in code.variants}
        return empty, {} if isinstance(error, Barred) else dict.fromkeys(empty, reason)
    # A note and not an error, which would cost the measurement.
    unknown = [part for part in kernels if not kernels_named(part, code.calls)]
    for profile in collected.profiles.values():
        profile.meta["notes"] += [f"No kernel has {part!r} in its name." for part in unknown]
    return collected


def _under_ncu(code: Code, keep_in: Path | None) -> dict[str, ProfileData]:
    from warpdelta.capture.replay import replay_under_ncu

    with showing_progress("Profiling under ncu"):
        return replay_under_ncu(
            code.variants, code.setup, cold_cache=code.cold_cache, keep_in=keep_in
        )
