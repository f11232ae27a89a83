"""What the compiler gave each kernel, before and after."""

import pandas as pd

from warpdelta.model.occupancy import hardware
from warpdelta.model.profile_data import ProfileData

RESOURCES = [
    "registers",
    "local_bytes",
    "spill_store_bytes",
    "spill_load_bytes",
    "shared_bytes",
    "threads_per_block",
    "occupancy",
    "instructions",
    "ptx_bytes",
    "ptx_lines",
    "local_depot_bytes",
]


def paired_resources(before: ProfileData, after: ProfileData) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sides' `resources`, row for row: each kernel on each architecture that both have.

    A kernel with no architecture in common is paired by its first row on each side.
    """
    old, new = (
        pd.DataFrame(
            {
                "kernel": table["kernel"],
                "hardware": table["arch"].fillna("").map(hardware).astype("string"),
                "row": table.index,
            }
        ).drop_duplicates(["kernel", "hardware"])
        for table in (before.resources, after.resources)
    )
    alike = old.merge(new, on=["kernel", "hardware"])
    rest = old[~old["kernel"].isin(alike["kernel"])].drop_duplicates("kernel")
    unlike = rest.merge(new.drop_duplicates("kernel"), on="kernel")
    rows = sorted(
        pair for t in (alike, unlike) for pair in zip(t["row_x"], t["row_y"], strict=True)
    )
    ours = before.resources.loc[[row for row, _ in rows]].reset_index(drop=True)
    theirs = after.resources.loc[[row for _, row in rows]].reset_index(drop=True)
    # A tracer reports 0 bytes of local memory for a kernel with a stack frame too, so its 0
    # counts only beside a tracer's figure that is not 0.
    traced = _traced_local_bytes(ours, before), _traced_local_bytes(theirs, after)
    ours.loc[(traced[0] == 0) & ~(traced[1] > 0), "local_bytes"] = pd.NA
    theirs.loc[(traced[1] == 0) & ~(traced[0] > 0), "local_bytes"] = pd.NA
    return ours, theirs


def compare_resources(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A row for each resource that either side knows, from what `paired_resources` gave."""
    table = pd.DataFrame(
        {
            "kernel": new["kernel"].repeat(len(RESOURCES)).array,
            "arch": new["arch"].fillna(old["arch"]).repeat(len(RESOURCES)).array,
            "resource": RESOURCES * len(new),
            "before": old[RESOURCES].astype(float).to_numpy().ravel(),
            "after": new[RESOURCES].astype(float).to_numpy().ravel(),
        }
    )
    return table.dropna(subset=["before", "after"], how="all")


def _traced_local_bytes(table: pd.DataFrame, profile: ProfileData) -> pd.Series:
    """Missing where the figure is a compiler's."""
    compiled = table["barriers"].notna() | table["spill_store_bytes"].notna()
    return table["local_bytes"].astype(float).mask(compiled | (profile.meta["timer"] is None))
