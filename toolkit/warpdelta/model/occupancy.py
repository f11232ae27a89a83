"""Theoretical occupancy: how many blocks of a kernel one multiprocessor can hold at once."""

import re
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from warpdelta.system.errors import InputError

MAX_REGISTERS = 255
MAX_THREADS = 1024

_WARP = 32
_SCHEDULERS = 4  # each has its own share of the registers
_REGISTERS_PER_SCHEDULER = 16_384
_REGISTER_STEP = 8
_MAX_BARRIERS = 16


class Multiprocessor(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int
    barriers: int | None = None  # None where barriers never limit occupancy
    shared_step: int = 128
    reserved_shared: int = 1024  # bytes that the driver takes in every block


MULTIPROCESSORS = {
    "sm_70": Multiprocessor(64, 32, 96, shared_step=256, reserved_shared=0),
    "sm_72": Multiprocessor(64, 32, 96, shared_step=256, reserved_shared=0),
    "sm_75": Multiprocessor(32, 16, 64, shared_step=256, reserved_shared=0),
    "sm_80": Multiprocessor(64, 32, 164),
    "sm_86": Multiprocessor(48, 16, 100),
    "sm_87": Multiprocessor(48, 16, 164),
    "sm_88": Multiprocessor(48, 16, 100),
    "sm_89": Multiprocessor(48, 24, 100),
    "sm_90": Multiprocessor(64, 32, 228, 64),
    "sm_100": Multiprocessor(64, 32, 228, 64),
    "sm_101": Multiprocessor(48, 24, 228, 24),
    "sm_103": Multiprocessor(64, 32, 228, 32),
    "sm_107": Multiprocessor(32, 16, 228, 16),
    "sm_110": Multiprocessor(48, 24, 228, 24),
    "sm_120": Multiprocessor(48, 24, 100, 24),
    "sm_121": Multiprocessor(48, 24, 100, 24),
}


@dataclass(frozen=True)
class Occupancy:
    """What one multiprocessor holds of a kernel, and what it would take to hold another block.

    The last three attributes are None if using fewer registers and less shared memory cannot add
    a block. Otherwise both cuts are needed, and one of them may be 0.

    Attributes:
        blocks: The blocks that are resident at once. 0 if the kernel cannot launch.
        warps: The warps of those blocks.
        occupancy: Those warps as a share of the most that a multiprocessor holds.
        limiter: What runs out first: warps, blocks, registers, shared_memory or barriers.
        next_occupancy: The occupancy after both cuts.
        registers_to_cut: How many fewer registers each thread would have to use.
        shared_bytes_to_cut: How much less shared memory each block would have to use.

    Example:
        >>> found = wd.occupancy(registers=72, threads_per_block=256, arch="sm_90")
        >>> found.registers_to_cut, found.next_occupancy
        (8, 0.5)
    """

    blocks: int
    warps: int
    occupancy: float
    limiter: str
    next_occupancy: float | None
    registers_to_cut: int | None
    shared_bytes_to_cut: int | None


def arch_name(arch: object) -> str | None:
    """90, "9.0", "SM90" and "compute_90" are "sm_90". A suffix, as in "sm_90a", is kept."""
    found = re.fullmatch(r"(?:sm|compute)?_?(\d\d?)\.?(\d[af]?)", str(arch).strip().lower())
    return f"sm_{found[1]}{found[2]}" if found else None


def hardware(arch: str) -> str:
    """The name without its suffix: code for sm_90a runs on the same GPUs as code for sm_90."""
    return arch.rstrip("af")


def occupancy(
    *, registers: int, threads_per_block: int, shared_bytes: int = 0, arch: str, barriers: int = 1
) -> Occupancy:
    """The theoretical occupancy of a kernel, as the CUDA runtime would calculate it.

    Args:
        registers: Registers per thread.
        threads_per_block: The block size.
        shared_bytes: A block's static and dynamic shared memory together.
        arch: The GPU's architecture, such as "sm_90".
        barriers: The barriers that a block uses. `__syncthreads()` takes one.

    Returns:
        An Occupancy, with `blocks`, `warps`, `occupancy` and `limiter`. Its `registers_to_cut`
        and `shared_bytes_to_cut` say how to reach `next_occupancy`.

    Raises:
        WarpdeltaError: The architecture is unknown, or a figure is impossible.

    Example:
        >>> found = wd.occupancy(registers=72, threads_per_block=256, arch="sm_90")
        >>> found.blocks, found.occupancy, found.limiter
        (3, 0.375, 'registers')
    """
    name = hardware(arch_name(arch) or "")
    if name not in MULTIPROCESSORS:
        raise InputError(
            f"The limits of the architecture {arch!r} are not known, so there is no occupancy. "
            f"Known: {', '.join(MULTIPROCESSORS)}."
        )
    return _occupancy(
        MULTIPROCESSORS[name],
        _whole("registers", registers, 0, MAX_REGISTERS),
        block_size(threads_per_block),
        _whole("shared_bytes", shared_bytes, 0, 2**31),
        _whole("barriers", barriers, 0, _MAX_BARRIERS),
    )


def block_size(threads: object) -> int:
    return _whole("threads_per_block", threads, 1, MAX_THREADS)


def row_occupancy(row: pd.Series | dict[Any, Any], **changed: object) -> Occupancy | None:
    """The occupancy of a `resources` row with some figures `changed`. None if one is unknown."""
    names = ("registers", "threads_per_block", "shared_bytes", "arch", "barriers")
    given: dict[str, Any] = {name: row.get(name) for name in names} | changed
    figures = {name: value for name, value in given.items() if pd.notna(value)}
    if not figures.keys() >= set(names[:4]):
        return None
    try:
        return occupancy(**figures)
    except InputError:
        return None


def registers_allowing(row: pd.Series | dict[Any, Any], wanted: float) -> int | None:
    """The register count to cut down to for an occupancy of `wanted`. None if none reaches it."""
    if str(row.get("limiter")) != "registers":
        return None
    for registers, found in reversed(staircase(row).items()):
        if registers < row["registers"] and found >= wanted - 1e-3:
            return registers
    return None


def staircase(row: pd.Series | dict[Any, Any]) -> dict[int, float]:
    """A row's occupancy at each register count that can be allocated. Empty if it is unknown."""
    counts = (*range(2 * _REGISTER_STEP, MAX_REGISTERS, _REGISTER_STEP), MAX_REGISTERS)
    steps = {count: explained_occupancy(row, registers=count) for count in counts}
    return {count: found.occupancy for count, found in steps.items() if found}


def explained_occupancy(row: pd.Series | dict[Any, Any], **changed: object) -> Occupancy | None:
    """As `row_occupancy`, but takes unknown shared memory as 0 if the row names its limiter."""
    if pd.isna(row.get("shared_bytes")) and pd.notna(row.get("limiter")):
        changed = {"shared_bytes": 0} | changed
    return row_occupancy(row, **changed)


def with_occupancy(resources: pd.DataFrame) -> pd.DataFrame:
    """Fills in `occupancy` and `limiter` in the rows that have the figures to calculate them."""
    keys = ["registers", "threads_per_block", "shared_bytes", "arch"]
    known = ~np.any([resources[key].array.isna() for key in keys], axis=0)
    wanting = np.flatnonzero(known & resources["limiter"].array.isna())
    if not len(wanting):
        return resources
    figures = {key: resources[key].tolist() for key in (*keys, "barriers")}
    shares, limiters = resources["occupancy"].tolist(), resources["limiter"].tolist()
    for at in wanting:
        if found := row_occupancy({key: values[at] for key, values in figures.items()}):
            # Keep an occupancy that a tool reported, and name its limiter only if ours agrees.
            if pd.isna(shares[at]):
                shares[at] = found.occupancy
            if abs(shares[at] - found.occupancy) < 1e-3:
                limiters[at] = found.limiter
    return resources.assign(occupancy=shares, limiter=pd.array(limiters, "string"))


def _whole(name: str, value: object, least: int, most: int) -> int:
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else -1.0
    if not (least <= number <= most and number.is_integer()):
        raise InputError(f"{name} is a whole number from {least} to {most:,}, not {value!r}.")
    return int(number)


@lru_cache(maxsize=4096)
def _occupancy(
    sm: Multiprocessor, registers: int, threads: int, shared: int, barriers: int
) -> Occupancy:
    warps = _steps(threads, _WARP)
    # A tie goes to the first entry, so a kernel that fills all warp slots is limited by warps.
    limits = {"warps": sm.warps // warps, "blocks": sm.blocks}
    if sm.barriers and barriers:
        limits["barriers"] = sm.barriers // barriers
    ceiling = min(limits.values())
    if registers:
        per_warp = _steps(registers, _REGISTER_STEP) * _REGISTER_STEP * _WARP
        limits["registers"] = _REGISTERS_PER_SCHEDULER // per_warp * _SCHEDULERS // warps
    if per_block := _steps(shared + sm.reserved_shared, sm.shared_step) * sm.shared_step:
        limits["shared_memory"] = sm.shared_kib * 1024 // per_block
    limiter = min(limits, key=limits.__getitem__)
    blocks = limits[limiter]
    now = (blocks, blocks * warps, blocks * warps / sm.warps, limiter)
    if blocks == ceiling:
        return Occupancy(*now, None, None, None)
    per_thread = _REGISTERS_PER_SCHEDULER // _steps((blocks + 1) * warps, _SCHEDULERS) // _WARP
    per_block = sm.shared_kib * 1024 // (blocks + 1) // sm.shared_step * sm.shared_step
    fewer = min(registers, per_thread // _REGISTER_STEP * _REGISTER_STEP)
    less = min(shared, per_block - sm.reserved_shared)
    step = _occupancy(sm, fewer, threads, less, barriers)
    return Occupancy(*now, step.occupancy, registers - fewer, shared - less)


def _steps(amount: int, step: int) -> int:
    return -(-amount // step)
