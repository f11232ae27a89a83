"""Rates over their whole samples, as a table and as one sentence."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import plain_rows, reals
from warpdelta.model.units import MISSING, counted, format_change, format_interval, format_list
from warpdelta.views.blocks import Cell, Column, Form, Table, Tone, table
from warpdelta.views.text import format_share
from warpdelta.views.variants import Variant

_MOST_IN_A_SENTENCE = 4
_SIDES = ("before", "after")


def rate_table(compared: pd.DataFrame, sides: Sequence[Variant], most: int) -> Iterator[Table]:
    """From a comparison's `rates`. A lone profile comes compared with itself."""
    columns = [Column("Rate", lambda row: row["rate"], Form.NAME)]
    for variant, side in zip(sides, _SIDES, strict=False):
        columns += [
            Column(variant, partial(_share, side)),
            Column("95% interval", partial(_interval, side)),
            Column("Passed", partial(_counts, side), minor=True),
        ]
    if sides[1:]:
        columns += [
            Column("Relative change", _change),
            Column(
                "95%, if independent",
                lambda row: Cell(format_interval(row["ratio_low"], row["ratio_high"]), Tone.SOFT),
                hint="On the same input, any change is real and this interval is too wide",
            ),
        ]
    return table("rates", columns, _whole_samples(compared)[:most])


def rates_sentence(sides: Mapping[str, pd.DataFrame], compared: pd.DataFrame) -> str:
    """Such as 'Rates: efficiency 81.2% → 80.9%. The counts differ in 3 of 40 bins.'"""
    having = [label for label, rates in sides.items() if len(rates)]
    if not having:
        return ""
    shares = [
        f"{row['rate']} {' → '.join(dict.fromkeys(format_share(row[side]) for side in _SIDES))}"
        for row in _whole_samples(compared)
    ]
    listed = format_list(shares or list(compared["rate"].unique()), "; ", _MOST_IN_A_SENTENCE)
    if len(having) < len(sides):
        return f"Rates: {listed}. Only {having[0]} has any."
    return f"Rates: {listed}. {_agreement(compared) if having[1:] else ''}".strip()


def _agreement(compared: pd.DataFrame) -> str:
    before, after = (
        np.nan_to_num([reals(compared, f"{side}_{name}") for name in ("passed", "total")], nan=-1)
        for side in _SIDES
    )
    differs, is_bin = (before != after).any(axis=0), compared["variable"].notna().to_numpy()
    if not differs.any():
        return "Every count is the same on both sides."
    if not differs[is_bin].any():
        return "The counts differ."
    return f"The counts differ in {differs[is_bin].sum():,} of {counted(is_bin.sum(), 'bin')}."


def _whole_samples(compared: pd.DataFrame) -> list[dict[Any, Any]]:
    return [row for row in plain_rows(compared) if pd.isna(row["variable"])]


def _share(side: str, row: dict[str, Any]) -> Cell:
    return Cell(format_share(row[side]), Tone.STRONG, _counts(side, row).text)


def _interval(side: str, row: dict[str, Any]) -> Cell:
    ends = f"{format_share(row[f'{side}_low'])} to {format_share(row[f'{side}_high'])}"
    return Cell(MISSING if pd.isna(row[side]) else ends, Tone.SOFT)


def _counts(side: str, row: dict[str, Any]) -> Cell:
    if pd.isna(row[side]):
        return Cell(MISSING)
    return Cell(f"{row[f'{side}_passed']:,} of {row[f'{side}_total']:,}", Tone.SOFT)


def _change(row: dict[str, Any]) -> Cell:
    unchanged = row["before"] == row["after"]
    return Cell("none" if unchanged else format_change(row["ratio"]), Tone.STRONG)
