"""The `kernels` and `ranges` tables, from the launches and calls that they sum up."""

import pandas as pd

from warpdelta.model.names import short_names
from warpdelta.model.schema import PROFILE_TABLES, conform


def summarise_kernels(
    launches: pd.DataFrame, resources: pd.DataFrame, kernels: list[str]
) -> pd.DataFrame:
    """One row for each of `kernels`, in that order. One never launched has no times."""
    durations = launches.groupby("kernel", observed=True)["duration_ns"]
    times = pd.DataFrame(
        {
            "launches": durations.size(),
            "total_ns": durations.sum(min_count=1),
            "median_ns": durations.median(),
            "stddev_ns": durations.std(),
        }
    )
    table = times.set_axis(times.index.astype("string")).reindex(kernels)
    table["registers"] = resources.groupby("kernel")["registers"].max().reindex(table.index)
    table["name"] = list(short_names(kernels).values())
    return conform(table.rename_axis("kernel").reset_index(), PROFILE_TABLES["kernels"])


def summarise_ranges(range_calls: pd.DataFrame) -> pd.DataFrame:
    """One row for each range name, in the order in which they were first opened."""
    spans = pd.DataFrame(
        {
            "host_ns": range_calls["host_end_ns"] - range_calls["host_start_ns"],
            "gpu_ns": range_calls["gpu_end_ns"] - range_calls["gpu_start_ns"],
        }
    ).groupby(range_calls["range"], observed=True, sort=False)
    table = spans.sum(min_count=1).assign(calls=spans.size())
    return conform(table.reset_index(), PROFILE_TABLES["ranges"])
