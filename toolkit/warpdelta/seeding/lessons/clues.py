"""The counters that explain the steps of the ladder."""

from collections.abc import Iterable

import pandas as pd

import warpdelta as wd
from warpdelta.seeding.examples.ladder import ACTIVE_LANES, launch_times, mean_metrics

_ATOMICS = "lts__d_atomic_input_cycles_active.{}.pct_of_peak_sustained_elapsed"


def kernel_clues(profiles: Iterable[wd.Profile]) -> pd.DataFrame:
    """Tabulate the counters that explain why a step of the ladder is faster.

    Args:
        profiles: Profiles that were measured with `stalls=True`.

    Returns:
        A row per variant and kernel, with its time and its instructions. `lanes` is the mean
        number of active threads in a warp. `balance` is the mean SM's active cycles divided by the
        busiest SM's. The two `atomics` are the percentage of cycles in which a slice of the L2
        cache receives an atomic operation. Only ncu collects the mean.

    Raises:
        WarpdeltaError: A profile has no metrics.

    Example:
        >>> profile = wd.example("tuned").profiles["recomputed"]
        >>> round(lessons.kernel_clues([profile]).loc[("recomputed", "create_triplets"), "lanes"])
        4
    """
    tables = {profile.label: _clues(profile) for profile in profiles}
    return pd.concat(tables, names=["variant", "kernel"])


def _clues(profile: wd.Profile) -> pd.DataFrame:
    if profile.metrics.empty:
        raise wd.WarpdeltaError(f"{profile.label} has no metrics: measure it with stalls=True.")
    times = launch_times(profile)
    metrics = mean_metrics(profile)
    columns = {
        "time (µs)": times / 1e3,
        "instructions (millions)": metrics["smsp__inst_executed.sum"] / 1e6,
        "lanes": metrics[ACTIVE_LANES],
        "balance": metrics["sm__cycles_active.avg"] / metrics["sm__cycles_active.max"],
        "atomics, mean slice (%)": metrics.get(_ATOMICS.format("avg")),
        "atomics, busiest slice (%)": metrics[_ATOMICS.format("max")],
    }
    return pd.DataFrame(columns, index=times.index).astype(float)
