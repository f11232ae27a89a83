"""The hardware metrics of each kernel, in the order in which to read them."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import reals
from warpdelta.model.profile_data import ProfileData

_KEY = ["kernel", "metric", "unit"]
# By name on the raw page and by label on the details page, where it may follow its section.
_HEADLINES = (
    re.compile(
        r"^sm__throughput\.avg\.pct_of_peak_sustained_elapsed$|\b(Compute \(SM\)|SM \[%\]$)"
    ),
    re.compile(
        r"^gpu__compute_memory_throughput\.avg\.pct_of_peak_sustained_elapsed$"
        r"|\bMemory (Throughput|\[%\]$)"
    ),
    re.compile(r"^(gpu__)?dram_+throughput\.avg\.pct_of_peak_sustained_elapsed$|\bDRAM Throughput"),
)
HEADLINE_NAMES = ("Compute throughput", "Memory throughput", "DRAM throughput")


def mean_metrics(profile: ProfileData) -> pd.DataFrame:
    """kernel, metric, unit and `value`, the mean over launches. The throughputs come first."""
    table = _means(profile)
    return _ordered(table, np.zeros(len(table)))


def compare_metrics(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """kernel, metric, unit, before, after and ratio. The throughputs first, then by change.

    A metric that starts or ends at zero has no finite change, and follows those that have one.
    """
    sides = {"before": _means(before), "after": _means(after)}
    means = {name: side.set_index(_KEY)["value"] for name, side in sides.items()}
    table = pd.concat(means, axis=1).reset_index()
    old, new = table["before"].to_numpy(float), table["after"].to_numpy(float)
    with np.errstate(all="ignore"):
        ratio = np.where(old == new, 1.0, new / old)
        factor = np.abs(np.log(ratio))
    table["ratio"] = np.where(np.isfinite(ratio), ratio, np.nan)
    size = np.where(np.isfinite(factor), factor, np.finfo(float).tiny)
    return _ordered(table, np.where(np.isnan(old + new), -1, size))


@lru_cache(2**14)
def headline(metric: str) -> int:
    """The metric's place in HEADLINE_NAMES, or the place after the last."""
    places = (place for place, pattern in enumerate(_HEADLINES) if pattern.search(metric))
    return next(places, len(_HEADLINES))


def _means(profile: ProfileData) -> pd.DataFrame:
    values = reals(profile.metrics, "value")
    known, columns = ~np.isnan(values), [profile.metrics[name].cat for name in _KEY]
    labels = [pd.Index(["", *column.categories.tolist()], dtype="string") for column in columns]
    shape = tuple(map(len, labels))
    keys = np.ravel_multi_index([c.codes.to_numpy(int)[known] + 1 for c in columns], shape)
    distinct, groups = np.unique(keys, return_inverse=True)
    names = map(pd.Index.take, labels, np.unravel_index(distinct, shape))
    means = np.bincount(groups, values[known]) / np.bincount(groups)
    return pd.DataFrame(dict(zip(_KEY, names, strict=True)) | {"value": means})


def _ordered(table: pd.DataFrame, size: np.ndarray) -> pd.DataFrame:
    kernels, _ = pd.factorize(table["kernel"], sort=True)
    metrics, distinct = pd.factorize(table["metric"], sort=True)
    places = np.array(list(map(headline, distinct.tolist())))[metrics]
    # Hundreds of constants describe the device, and would otherwise come early in the alphabet.
    fixed = np.array([name.startswith("device__") for name in distinct.tolist()])[metrics]
    return table.take(np.lexsort((metrics, fixed, -size, places, kernels))).reset_index(drop=True)
