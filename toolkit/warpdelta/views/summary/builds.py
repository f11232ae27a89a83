"""What the compiler made of each kernel: tables of resources, flags and opcodes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.model.flags import Flag, spell_flag
from warpdelta.model.units import MISSING, shortened
from warpdelta.views.blocks import Cell, Column, Form, Sentence, Table, Tone, table
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.text import format_occupancy
from warpdelta.views.variants import Variant

MOST_OPCODES = 12
_HEADINGS = {
    "registers": "Registers",
    "occupancy": "Occupancy",
    "threads_per_block": "Block",
    "shared_bytes": "Shared bytes",
    "local_bytes": "Local bytes",
    "spill_store_bytes": "Spill stores",
    "spill_load_bytes": "Spill loads",
    "local_depot_bytes": "Local depot",
    "instructions": "Instructions",
    "ptx_lines": "PTX lines",
}
_MINOR = ("spill_load_bytes", "ptx_lines")
_IN_A_LINE = ("registers", "occupancy", "shared_bytes", "local_bytes", "spill_store_bytes")
# The sign of a change for the worse, for the resources that have one.
_WORSE = {"occupancy": -1, "local_bytes": 1, "spill_store_bytes": 1, "spill_load_bytes": 1}


def resource_table(
    old: pd.DataFrame,
    new: pd.DataFrame,
    names: KernelNames,
    most: int,
    *,
    only_changes: bool = False,
) -> Iterator[Table]:
    """From paired `resources`. The kernels that got worse come first, then those that changed."""
    before, after = ({name: reals(side, name) for name in _HEADINGS} for side in (old, new))
    changed = {name: np.abs(after[name] - before[name]) > 1e-3 for name in _HEADINGS}
    any_changed = np.any(list(changed.values()), axis=0)
    losses = [np.fmax(sign * (after[n] - before[n]), 0).round(3) for n, sign in _WORSE.items()]
    order = np.lexsort(-np.array([*losses, any_changed])[::-1])
    order = order[any_changed[order]] if only_changes else order
    filled = changed if only_changes else {n: (before[n] > 0) | (after[n] > 0) for n in _HEADINGS}
    several = new["arch"].nunique() > 1

    def name(row: dict[str, Any]) -> Cell:
        return Cell(names[row["kernel"]] + f" ({row['arch']})" * several, hint=row["kernel"])

    def figures(resource: str, row: dict[str, Any]) -> Cell:
        return change_cell(resource, before[resource][row["at"]], after[resource][row["at"]])

    columns = [
        Column(heading, partial(figures, resource), minor=resource in _MINOR)
        for resource, heading in _HEADINGS.items()
        if filled[resource].any()
    ]
    places = list(rows_of(new, "kernel", "arch"))
    rows = [
        {"at": at, "kernel": kernel, "arch": arch, "kernel_id": names.ids[kernel]}
        for at in order[:most]
        for kernel, arch in [places[at]]
    ]
    return table("resources", [Column("Kernel", name, Form.NAME), *columns], rows, of=len(order))


def resource_facts(sides: Sequence[dict[Any, Any]]) -> dict[str, str]:
    """Such as {'registers': '40 → 28'}, from one kernel's row on each side. Zeros are left out."""
    facts = {}
    for resource in _IN_A_LINE:
        values = [math.nan if pd.isna(side[resource]) else side[resource] for side in sides]
        if any(value > 0 for value in values):
            facts[_HEADINGS[resource].lower()] = change_cell(resource, values[0], values[-1]).text
    return facts


def flag_table(changes: pd.DataFrame, sides: Sequence[Variant], most: int) -> Iterator[Table]:
    """From a comparison's `flags`."""
    columns = [
        Column("Flags of", lambda row: row["files"], Form.NAME),
        Column(sides[0], lambda row: row["before"], Form.CODE),
        Column(sides[1], lambda row: row["after"], Form.CODE),
    ]
    rows = changes.head(most).fillna(MISSING).to_dict("records")
    return table("flags", columns, rows, of=len(changes))


def common_flags(sides: Sequence[pd.DataFrame]) -> Iterator[Sentence]:
    """From each profile's `flags`."""
    first, last = (
        dict.fromkeys(
            spell_flag(Flag(*f)) for f in side[list(Flag._fields)].itertuples(index=False)
        )
        for side in (sides[0], sides[-1])
    )
    if common := shortened(" ".join(flag for flag in first if flag in last), 1500):
        yield Sentence(f"Flags{' on both sides' if sides[1:] else ''}: {common}", Tone.SMALL)


def ptx_sizes(before: pd.DataFrame, after: pd.DataFrame) -> Iterator[Sentence]:
    """One sentence for each architecture that both profiles have PTX for."""
    if before.empty or after.empty:
        return
    old, new = (t.groupby("arch")[["bytes", "lines"]].sum().astype(float) for t in (before, after))
    for arch in old.index.intersection(new.index):
        size, lines = (change_cell(c, old[c][arch], new[c][arch]).text for c in ("bytes", "lines"))
        yield Sentence(f"PTX for {arch}: {size} bytes, {lines} lines.", Tone.SMALL)


def opcode_table(sides: Sequence[dict[str, int]]) -> Iterator[Table]:
    """From one kernel's counts by opcode on each side: the largest changes, then the commonest."""
    old, new = sides[0], sides[-1]
    rows: list[dict[str, Any]] = [
        {"opcode": op, "old": old.get(op, 0), "new": new.get(op, 0)} for op in old | new
    ]
    rows.sort(key=lambda row: (-abs(row["new"] - row["old"]), -row["new"]))
    columns = [
        Column("Opcode", lambda row: row["opcode"], Form.CODE),
        Column("Count", lambda row: change_cell("count", row["old"], row["new"])),
    ]
    return table("opcodes", columns, rows[:MOST_OPCODES] if old and new else [])


def change_cell(resource: str, before: float, after: float) -> Cell:
    """Such as '40 → 28', or the one figure if it did not change."""
    spell = format_occupancy if resource == "occupancy" else "{:,.0f}".format
    texts = (MISSING if math.isnan(value) else spell(value) for value in (before, after))
    tone = Tone.PLAIN
    if abs(after - before) > 1e-3:
        worse = _WORSE.get(resource, 0) * (after - before)
        tone = Tone.BAD if worse > 0 else Tone.GOOD if worse < 0 else Tone.STRONG
    return Cell(" → ".join(dict.fromkeys(texts)), tone)
