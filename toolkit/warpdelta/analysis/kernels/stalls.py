"""Stall reasons before and after."""

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered

_FIGURES = {"warp_cycles": "cycles", "share": "share", "per_instruction": "per_instruction"}


def compare_stalls(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each reason of each kernel that both sides measured in the same family."""
    if before.stalls.empty or after.stalls.empty:
        return pd.DataFrame()
    comparable = {k for k, _ in stall_families(before).items() & stall_families(after).items()}
    old, new = (
        {key: row for row, key in enumerate(rows_of(side.stalls, "kernel", "reason"))}
        for side in (before, after)
    )
    keys = [key for key in old | new if key[0] in comparable]
    figures = {}
    for side, profile, places in (("before", before, old), ("after", after, new)):
        rows = [places.get(key, -1) for key in keys]
        for column, name in _FIGURES.items():
            figures[f"{side}_{name}"] = np.append(reals(profile.stalls, column), np.nan)[rows]
    return pd.DataFrame({"kernel": [k for k, _ in keys], "reason": [r for _, r in keys], **figures})


@remembered
def stall_families(profile: ProfileData) -> dict[str, str]:
    """The family of each kernel that has stalls."""
    families: dict[str, str | None] = {}
    for kernel, family in rows_of(profile.stalls, "kernel", "family"):
        if kernel is not None:
            families[kernel] = families.get(kernel) or family
    return {kernel: families[kernel] or "unknown" for kernel in sorted(families)}
