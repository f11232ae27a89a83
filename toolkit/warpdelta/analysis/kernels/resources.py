"""What the compiler gave each kernel, before and after."""

import re

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.model.occupancy import hardware
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import INT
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
    ours, theirs = [row for row, _ in rows], [row for _, row in rows]
    # CUPTI and nsys can report 0 bytes of local memory for a kernel that has a stack frame. Treat
    # their 0 as unknown, unless the other side's traced figure is above 0.
    old_traced, new_traced = _traced_local_bytes(before)[ours], _traced_local_bytes(after)[theirs]
    return (
        _taken(before, ours, unknown=(old_traced == 0) & ~(new_traced > 0)),
        _taken(after, theirs, unknown=(new_traced == 0) & ~(old_traced > 0)),
    )


def _taken(profile: ProfileData, rows: list[int], unknown: npt.NDArray[np.bool_]) -> pd.DataFrame:
    """These rows of `resources`. Local memory that is `unknown` or missing is the stack frame."""
    table = profile.resources.take(rows)
    table.index = pd.RangeIndex(len(rows))
    local = np.where(unknown, np.nan, reals(table, "local_bytes"))
    if np.isnan(local).any():
        known = _stack_frames(profile)
        frames = [known.get(kernel, np.nan) for kernel in table["kernel"].tolist()]
        table["local_bytes"] = pd.array(np.where(np.isnan(local), frames, local), INT)
    return table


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
    if profile.sass.empty:
        return {}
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


@remembered
def _traced_local_bytes(profile: ProfileData) -> npt.NDArray[np.float64]:
    """Local memory where a tracer reported it, and NaN where a compiler did."""
    table = profile.resources
    traced = np.isnan(reals(table, "barriers")) & np.isnan(reals(table, "spill_store_bytes"))
    return np.where(
        traced & (profile.meta["timer"] is not None), reals(table, "local_bytes"), np.nan
    )
