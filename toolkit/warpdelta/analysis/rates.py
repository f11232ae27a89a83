"""Pass counts as shares with binomial intervals, and their ratio between two profiles."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import rows_of
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import BIN, INT, PROFILE_TABLES
from warpdelta.model.snapshot import remembered

_TAIL = 0.025
_Bin: TypeAlias = tuple[Any, ...]


def compare_rates(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each bin of either side, with 95% Clopper-Pearson intervals. Repeats add up.

    Counts alone do not say how two samples overlap, so the ratio's interval takes them for
    independent. It adds the sides' relative errors in quadrature, each in its own direction.
    """
    if before.rates.empty and after.rates.empty:
        return pd.DataFrame()
    sides = {"before": _counts(before), "after": _counts(after)}
    bins = list(sides["before"] | sides["after"])
    rows = _bins(bins)
    for side, counts in sides.items():
        for name, column in _shares(counts, bins).items():
            rows[name.replace("share", side) if "share" in name else f"{side}_{name}"] = column
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = rows["after"] / np.where(rows["before"] > 0, rows["before"], np.nan)
        down, up = (
            np.hypot(np.log(rows[ours] / rows["after"]), np.log(rows[theirs] / rows["before"]))
            for ours, theirs in (("after_low", "before_high"), ("after_high", "before_low"))
        )
        rows |= {
            "ratio": ratio,
            "ratio_low": ratio / np.exp(down),
            "ratio_high": ratio * np.exp(up),
        }
    return pd.DataFrame(rows)


@remembered
def _counts(profile: ProfileData) -> dict[_Bin, tuple[int, int]]:
    counts: dict[_Bin, tuple[int, int]] = {}
    for row in rows_of(profile.rates, *BIN, "passed", "total"):
        passed, total = counts.get(row[:-2], (0, 0))
        counts[row[:-2]] = passed + row[-2], total + row[-1]
    return counts


def _bins(bins: list[_Bin]) -> dict[str, Any]:
    return {
        name: pd.Series([key[at] for key in bins], dtype=PROFILE_TABLES["rates"][name])
        for at, name in enumerate(BIN)
    }


def _shares(counts: dict[_Bin, tuple[int, int]], bins: list[_Bin]) -> dict[str, Any]:
    """The counts, share and interval of each bin. A bin without counts gets missing values."""
    from scipy.special import betaincinv  # here, since SciPy is slow to import

    found = [counts.get(key, (np.nan, np.nan)) for key in bins]
    passed, total = np.array(found, float).reshape(-1, 2).T
    failed = total - passed
    known = np.where(total > 0, 1, np.nan)
    return {
        "passed": pd.array(passed, INT),
        "total": pd.array(total, INT),
        "share": known * passed / np.maximum(total, 1),
        "share_low": known * np.where(passed > 0, betaincinv(passed, failed + 1, _TAIL), 0),
        "share_high": known * np.where(failed > 0, betaincinv(passed + 1, failed, 1 - _TAIL), 1),
    }
