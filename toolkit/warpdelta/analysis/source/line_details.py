"""What lies behind a kernel's source lines on one side: reasons, SASS and function totals."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from warpdelta.model.schema import PROFILE_TABLES

Place: TypeAlias = tuple[str, int]  # file, line


class Instruction(NamedTuple):
    row: int  # in the kernel's whole listing
    address: int
    text: str
    samples: float


@dataclass
class LineDetail:
    """Samples are per launch, on the scale asked for. `reasons` has the largest first."""

    samples: float
    share: float
    instructions: float
    reasons: list[tuple[str, float]]
    sass: list[Instruction]


def line_details(
    lines: pd.DataFrame, owners: pd.DataFrame, steps: list[Instruction], scale: float
) -> dict[Place, LineDetail]:
    """From one kernel's rows. `owners` has the file and line, or several, of each address."""
    lines, owners = lines.dropna(subset="line"), owners.dropna(subset="line")
    code = {step.address: step for step in steps}
    owned: dict[Place, set[int]] = defaultdict(set)
    for place, address in zip(_places(owners), owners["address"].tolist(), strict=True):
        owned[place].add(address)
    names = stall_columns(lines)
    by_reason = lines[names].to_numpy(float, na_value=np.nan) * scale
    counts = lines[["samples", "share", "instructions"]].to_numpy(float) * [scale, 1, 1]
    details = {}
    for place, (samples, share, executed), stalls in zip(
        _places(lines), counts.tolist(), by_reason.tolist(), strict=True
    ):
        reasons = [
            (str(name), count) for name, count in zip(names, stalls, strict=True) if count > 0
        ]
        reasons.sort(key=lambda reason: -round(reason[1], 6))  # so that equal counts tie
        listing = [code[address] for address in sorted(owned[place]) if address in code]
        details[place] = LineDetail(samples, share, executed, reasons, listing)
    return details


def stall_columns(lines: pd.DataFrame) -> list[str]:
    names = lines.select_dtypes("number").columns
    return [name for name in names if name not in PROFILE_TABLES["lines"]]


def instructions(sass: pd.DataFrame, scale: float) -> list[Instruction]:
    """One kernel's SASS, in the order of its addresses."""
    sass = sass.dropna(subset="address").sort_values("address")
    columns = (sass["address"], sass["instruction"].fillna(""), sass["samples"] * scale)
    rows = zip(range(len(sass)), *(column.tolist() for column in columns), strict=True)
    return list(map(Instruction._make, rows))


def total_samples(details: list[LineDetail]) -> float:
    """The samples of these lines together. An instruction under two of them counts once."""
    distinct = {step.address: step.samples for line in details for step in line.sass}
    total = np.nansum([*distinct.values(), *(d.samples for d in details if not d.sass)])
    return round(float(total), 4)  # means over launches may have been stored rounded


def kernel_samples(details: Mapping[Place, LineDetail]) -> float:
    """The total of which the lines' shares are fractions."""
    return next((line.samples / line.share for line in details.values() if line.share > 0), np.nan)


def _places(table: pd.DataFrame) -> list[Place]:
    files = table["file"].astype("string").fillna("")
    return list(zip(files.tolist(), table["line"].tolist(), strict=True))
