"""What the compiler gave each kernel, before and after."""

import pandas as pd

from warpdelta.model.profile_data import ProfileData

RESOURCES = [
    "registers",
    "local_bytes",
    "spill_store_bytes",
    "spill_load_bytes",
    "shared_bytes",
    "threads_per_block",
    "occupancy",
]


def compare_resources(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each resource that either side knows, of each kernel that both have."""
    old, new = (
        profile.resources.drop_duplicates("kernel").set_index("kernel")[RESOURCES].astype(float)
        for profile in (before, after)
    )
    kernels = old.index.intersection(new.index, sort=False)
    table = pd.DataFrame(
        {
            "before": old.loc[kernels].to_numpy().ravel(),
            "after": new.loc[kernels].to_numpy().ravel(),
        },
        index=pd.MultiIndex.from_product([kernels, RESOURCES], names=["kernel", "resource"]),
    )
    return table.dropna(how="all").reset_index()
