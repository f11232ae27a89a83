"""The ranks of a job: each process on each GPU that it uses."""

import pandas as pd

from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered

_RANK = ["device", "process"]


@remembered
def rank_times(profile: ProfileData) -> pd.DataFrame:
    """device, process, and the launches and total_ns of a run, in the order of the devices.

    Process ids change from run to run, so ranks are matched by their order, and have the first's.
    """
    launches = profile.launches
    if all(launches[key].nunique() < 2 for key in _RANK):
        return pd.DataFrame(columns=[*_RANK, "launches", "total_ns"])
    times = launches.groupby(["run", *_RANK], dropna=False)["duration_ns"]
    table = times.agg(launches="size", total_ns="sum").astype(float).reset_index()
    ranks = table.groupby(table.groupby("run", dropna=False).cumcount())
    means = ranks[_RANK].first().join(ranks[["launches", "total_ns"]].mean())
    return means if len(means) > 1 else means.iloc[:0]


@remembered
def in_a_run(profile: ProfileData, column: str) -> int:
    """The most devices, or processes, that one run has. 0 where that is unknown."""
    launches = profile.launches
    count = launches[column].nunique()
    if count < 2:
        return count
    return int(launches.groupby("run", dropna=False)[column].nunique().max())
