"""Stall reasons before and after."""

import pandas as pd

from warpdelta.model.profile_data import ProfileData

_FIGURES = {"warp_cycles": "cycles", "share": "share", "per_instruction": "per_instruction"}


def compare_stalls(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each reason of each kernel that both sides measured in the same family."""
    if before.stalls.empty or after.stalls.empty:
        return pd.DataFrame()
    families = stall_families(before, after)
    comparable = families.index[families["before"] == families["after"]]
    old, new = (
        profile.stalls.loc[
            profile.stalls["kernel"].isin(comparable), ["kernel", "reason", *_FIGURES]
        ]
        .rename(columns={column: f"{side}_{name}" for column, name in _FIGURES.items()})
        .set_index(["kernel", "reason"])
        for side, profile in (("before", before), ("after", after))
    )
    return pd.concat([old, new], axis=1).reset_index()


def stall_families(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """Each side's family, indexed by the kernels that have stalls on both."""
    families = {
        side: profile.stalls.groupby("kernel")["family"].first().fillna("unknown")
        for side, profile in (("before", before), ("after", after))
    }
    return pd.concat(families, axis=1, join="inner")
