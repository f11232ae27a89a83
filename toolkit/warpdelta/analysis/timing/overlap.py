"""How far a profile's kernels ran at the same time."""

import math

import numpy as np
import pandas as pd

from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered


def beyond_kernels(*profiles: ProfileData) -> str:
    """In a few words, what is in the GPU time of a call besides the sum of its kernels."""
    parts = ["copies"] * any(len(profile.transfers) for profile in profiles)
    parts += ["overlap"] * any(kernels_at_once(profile) > 1.01 for profile in profiles)
    # The total and each kernel leave out outliers of their own.
    return " and ".join(parts) or "outliers"


@remembered
def kernels_at_once(profile: ProfileData) -> float:
    """The mean number of kernels on a GPU while it has any. NaN where starts are unknown."""
    keys = ["run", "round", "device"]
    launches = profile.launches[[*keys, "start_ns", "duration_ns"]]
    launches = launches.dropna(subset=["start_ns", "duration_ns"])
    starts = launches["start_ns"].to_numpy(np.int64)
    ends = starts + launches["duration_ns"].to_numpy(np.int64)
    groups = launches[keys].fillna(-1).groupby(keys).ngroup().to_numpy()
    order = np.lexsort((starts, groups))
    starts, ends, groups = starts[order], ends[order], groups[order]
    busy_until = pd.Series(ends).groupby(groups).cummax().to_numpy()
    follows = np.flatnonzero(groups[1:] == groups[:-1])
    shared = np.minimum(ends[follows + 1], busy_until[follows]) - starts[follows + 1]
    busy = int((ends - starts).sum() - np.maximum(shared, 0).sum())
    return float((ends - starts).sum()) / busy if busy else math.nan
