"""What the compiler gave each kernel, before and after."""

import re

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.model.occupancy import hardware
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered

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
# R1 is the stack pointer, and the stack grows downwards: `IADD3 R1, R1, -0x80, RZ`.
_GROWS_STACK = re.compile(r"V?IADD\w* R1, (?:PT, PT, )?R1, (-0x[0-9a-f]+|0xff[0-9a-f]{6})\b")


def paired_resources(before: ProfileData, after: ProfileData) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The sides' `resources`, row for row: each kernel on each architecture that both have.

    A kernel with no architecture in common is paired by its first row on each side. Local memory
    that is unknown is read from the SASS.
    """
    old, new = _first_rows(before), _first_rows(after)
    rows = []
    for kernel in old.keys() & new.keys():
        alike = [(row, new[kernel][gpu]) for gpu, row in old[kernel].items() if gpu in new[kernel]]
        rows += alike or [(min(old[kernel].values()), min(new[kernel].values()))]
    rows.sort()
    ours = before.resources.take([row for row, _ in rows]).reset_index(drop=True)
    theirs = after.resources.take([row for _, row in rows]).reset_index(drop=True)
    # CUPTI and nsys can report 0 bytes of local memory for a kernel that has a stack frame. Treat
    # their 0 as unknown, unless the other side's traced figure is above 0.
    traced = _traced_local_bytes(ours, before), _traced_local_bytes(theirs, after)
    for table, own, other in ((ours, *traced), (theirs, *traced[::-1])):
        if (unknown := (own == 0) & ~(other > 0)).any():
            table.loc[unknown, "local_bytes"] = pd.NA
    for table, profile in ((ours, before), (theirs, after)):
        if len(profile.sass) and table["local_bytes"].isna().any():
            sizes = table["kernel"].map(_stack_frames(profile)).astype("Int64")
            table["local_bytes"] = table["local_bytes"].fillna(sizes)
    return ours, theirs


def compare_resources(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A row for each resource that either side knows, from what `paired_resources` gave."""
    before, after = (np.column_stack([reals(t, name) for name in RESOURCES]) for t in (old, new))
    known = ~(np.isnan(before) & np.isnan(after))
    rows, resources = np.nonzero(known)
    return pd.DataFrame(
        {
            "kernel": new["kernel"].array[rows],
            "arch": new["arch"].fillna(old["arch"]).array[rows],
            "resource": [RESOURCES[resource] for resource in resources],
            "before": before[known],
            "after": after[known],
        }
    )


@remembered
def _stack_frames(profile: ProfileData) -> dict[str, int]:
    """Each kernel's stack frame, from its code. ncu's "Stack Size" is only the context's limit."""
    code = profile.sass[["kernel", "instruction"]]
    frames = dict.fromkeys(code["kernel"].unique(), 0)
    moves = code[code["instruction"].str.contains(" R1, ", regex=False)]
    for kernel, instruction in rows_of(moves, "kernel", "instruction"):
        if match := _GROWS_STACK.match(instruction):
            frames[kernel] = max(frames[kernel], -int(match[1], 16) % 2**32)
    return frames


@remembered
def _first_rows(profile: ProfileData) -> dict[str, dict[str, int]]:
    """Kernel -> hardware -> its first row."""
    rows: dict[str, dict[str, int]] = {}
    for row, (kernel, arch) in enumerate(rows_of(profile.resources, "kernel", "arch")):
        rows.setdefault(kernel, {}).setdefault(hardware(arch or ""), row)
    return rows


def _traced_local_bytes(table: pd.DataFrame, profile: ProfileData) -> npt.NDArray[np.float64]:
    """Local memory where a tracer reported it, and NaN where a compiler did."""
    traced = np.isnan(reals(table, "barriers")) & np.isnan(reals(table, "spill_store_bytes"))
    return np.where(
        traced & (profile.meta["timer"] is not None), reals(table, "local_bytes"), np.nan
    )
