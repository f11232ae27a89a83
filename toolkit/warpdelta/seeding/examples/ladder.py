"""The ladder's figures: time by stage, cost against pile-up, and each kernel's limits."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd

import warpdelta as wd
from warpdelta.seeding.driver.chain import Chain, DeviceEvent, DeviceSeeds
from warpdelta.seeding.driver.launches import Launch, launches
from warpdelta.seeding.events.simulation import make_event

PILEUPS = (1, 10, 20, 50, 100, 200, 500, 1000)
_REPEATS, _LONG_NS = 20, 50e6
ACTIVE_LANES = "smsp__thread_inst_executed_pred_on_per_inst_executed.ratio"
# Each limit is the busiest of its units. Both collectors of `stalls=True` read all of these.
_LIMITS = {
    "issue": ("sm__issue_active",),
    "memory": ("l1tex__data_pipe_lsu_wavefronts", "lts__throughput", "gpu__dram_throughput"),
    "dram": ("gpu__dram_throughput",),
}
_OF_PEAK = ".avg.pct_of_peak_sustained_elapsed"


def launch_times(profile: wd.Profile) -> "pd.Series[float]":
    """Each kernel's mean time, in ns."""
    kernels = profile.kernels.set_index("kernel")
    return kernels["total_ns"] / kernels["launches"]


def mean_metrics(profile: wd.Profile) -> pd.DataFrame:
    """The GPU's counters, averaged over launches: a row per kernel, a column per metric."""
    return profile.metrics.groupby(["kernel", "metric"], observed=True)["value"].mean().unstack()


def _launched(profile: wd.Profile) -> list[Launch]:
    """The variant's launches that the profile holds. TrackML events may need one kernel fewer."""
    ran = set(profile.kernels["kernel"])
    return [launch for launch in launches(profile.label) if launch.kernel in ran]


def stage_times(profile: wd.Profile) -> "pd.Series[float]":
    """Sum a variant's kernel times by stage of the chain.

    A stage includes the kernels that index its inputs and list its candidates.

    Args:
        profile: A profile of the chain, whose label is the name of its variant.

    Returns:
        Each stage's mean kernel time per event in ns, indexed by stage.

    Example:
        >>> profile = wd.example("tuned").profiles["tuned"]
        >>> list(lessons.stage_times(profile).index)
        ['mini_doublets', 'segments', 'triplets', 'quintuplets', 'duplicate_removal']
    """
    stage_of = {launch.kernel: launch.stage for launch in _launched(profile)}
    per_event = launch_times(profile).loc[list(stage_of)].astype(float)
    return per_event.groupby(list(stage_of.values()), sort=False).sum().rename_axis("stage")


def kernel_limits(profile: wd.Profile) -> pd.DataFrame:
    """Tabulate how close each kernel of a variant comes to the GPU's peak rates.

    Args:
        profile: A profile of the chain with the GPU's counters (`stalls=True`), whose label
            is the name of its variant.

    Returns:
        A row per kernel, in launch order, with its mean `time_ns` and its `main_stall` reason.
        `issue`, `memory` (the busiest part of the memory system) and `dram` are fractions of peak
        throughput over the whole kernel. `lanes` is the mean number of active threads in a warp.

    Example:
        >>> profile = wd.example("tuned").profiles["tuned"]
        >>> list(lessons.kernel_limits(profile).columns)
        ['kernel', 'time_ns', 'issue', 'memory', 'dram', 'lanes', 'main_stall']
    """
    metrics = mean_metrics(profile)
    table = pd.DataFrame(
        {
            name: metrics.reindex(columns=[unit + _OF_PEAK for unit in units]).max(axis=1) / 100
            for name, units in _LIMITS.items()
        }
    )
    table["lanes"] = metrics[ACTIVE_LANES]
    stalls = profile.stalls.dropna(subset="share")
    waiting = stalls[stalls["reason"] != "selected"].sort_values("share")
    table["main_stall"] = waiting.groupby("kernel", observed=True)["reason"].last()
    table.insert(0, "time_ns", launch_times(profile))
    return table.loc[[launch.kernel for launch in _launched(profile)]].reset_index()


def measure_pileup(
    variants: Sequence[str] = ("recomputed", "tuned"), pileups: Sequence[int] = PILEUPS
) -> pd.DataFrame:
    """A row for each pile-up, variant and stage, with its time and the objects that it made.

    Noise is capped at that of 200 collisions, or its combinations would not fit in GPU memory.
    """
    chains = {variant: Chain(variant) for variant in variants}
    times, results = {}, {}
    for pileup in pileups:
        event = chains[variants[0]].upload(make_event(0, pileup, noise=min(pileup / 200, 1)))
        for variant, chain in chains.items():
            results[pileup, variant] = chain.run(event)  # a warm-up too: the buffers grow here
            profile = _timed(chain, event)
            times[pileup, variant] = stage_times(profile)
    # Fetch in threads: sorting millions of rows on the host takes longer than the kernels did.
    with ThreadPoolExecutor() as pool:
        found = dict(zip(results, pool.map(DeviceSeeds.fetch, results.values()), strict=True))
    rows = []
    for (pileup, variant), seeds in found.items():
        if seeds != found[pileup, variants[0]]:
            raise wd.WarpdeltaError(f"{variant} found other objects at {pileup} collisions")
        stages = zip(times[pileup, variant].items(), vars(seeds).values(), strict=True)
        rows += [(pileup, variant, stage, round(ns), len(made)) for (stage, ns), made in stages]
    columns = ["pileup", "variant", "stage", "time_ns", "objects"]
    return pd.DataFrame(rows, columns=columns).assign(device=profile.meta["device"])


def _timed(chain: Chain, event: DeviceEvent) -> wd.Profile:
    def run() -> None:
        chain.run(event)

    record = partial(wd.record, run, label=chain.variant)
    once = record()
    return once if once.kernels["total_ns"].sum() > _LONG_NS else record(repeat=_REPEATS)
