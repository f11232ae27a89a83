"""What a summary says of the lines of Python and the operators that launched the kernels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from warpdelta.analysis.columns import records
from warpdelta.analysis.origins import Share, lines_compare
from warpdelta.analysis.timing.verdicts import Verdict
from warpdelta.model.units import (
    format_change,
    format_launches,
    format_time,
    shortened,
    signed_time,
)
from warpdelta.views.blocks import Block, Cell, Column, Form, Sentence, Table, table
from warpdelta.views.origins import NO_OPERATOR, Group, grouped, place_of
from warpdelta.views.summary.headline import verdict_tone
from warpdelta.views.text import format_share

_MOST_SENTENCES = 3
_MOST_LINES = 5
_MOST_OPERATORS = 2  # of one line, that get a sentence each
_LONGEST_SOURCE = 44
_LEAST_SHARE = 0.01  # of the baseline's time; a smaller change gets no sentence

_LAUNCHES = Column("Launches", lambda row: format_launches(row["launches"][0], row["launches"][-1]))
_SOURCE = Column(
    "Source",
    lambda row: Cell(shortened(row["source"], _LONGEST_SOURCE), hint=row["source"]),
    Form.CODE,
    minor=True,
)


def changes(shares: Sequence[Share], operators: pd.DataFrame, *, source: bool) -> Iterator[Block]:
    """Such as "train.py:41, aten::mul: 39 → 12 launches, 2.300 ms saved.", the largest first."""
    rows = {row["operator"]: row for row in records(operators)}
    least = _LEAST_SHARE * sum(share.ns[0] for share in shares)
    by_line = source and lines_compare(shares)
    told = []
    for line in grouped(shares, lambda share: share.line if by_line else None):
        changed = [
            replace(part, key=(line.key, part.key))
            for part in grouped(line.shares, lambda share: share.operator)
            if _is_real(part, rows.get(part.key))
        ]
        # Where a line's operators were fused, the change of any one of them misleads.
        if line.key and len(changed) > _MOST_OPERATORS:
            changed = [replace(line, key=(line.key, None))]
        told += [group for group in changed if any(group.key) and abs(group.size) > least]
    told.sort(key=lambda group: -abs(group.size))
    chosen = told[:_MOST_SENTENCES]
    # What fusing saves is partly spent in the fused kernel, so the other direction gets a say.
    against = next((group for group in told if group.size * told[0].size < 0), None)
    if against and against not in chosen:
        chosen[-1] = against
    for group in chosen:
        line, operator = group.key
        who = ", ".join(filter(None, [line and place_of(line), operator]))
        count = format_launches(*group.launches)
        change = f"{format_time(abs(group.size))} {'saved' if group.size < 0 else 'lost'}"
        yield Sentence(f"{who}: {count} {'launch' if count == '1' else 'launches'}, {change}.")


def _is_real(group: Group, operator: dict[str, Any] | None) -> bool:
    """Whether the operator's verdict agrees, or the launch counts differ, which is no noise."""
    if operator and operator["verdict"] == (Verdict.FASTER if group.size < 0 else Verdict.SLOWER):
        return True
    # A ratio that is not that of the times allows for a recording of another length.
    ratio = operator and operator["ratio"]
    if operator and ratio and not math.isclose(ratio, operator["after_ns"] / operator["before_ns"]):
        return False
    return not math.isclose(*group.launches, rel_tol=0.02)


def line_table(shares: Sequence[Share], per: str, most: int) -> Iterator[Table]:
    """Of a comparison. A single line's row would only repeat the total."""
    groups = grouped(shares, lambda share: share.line) if lines_compare(shares) else []
    if len(groups) < 2:
        return iter(())
    rows = [
        vars(group) | {"size": group.size, "source": group.key.source if group.key else ""}
        for group in groups[: min(most, _MOST_LINES)]
    ]
    columns = [
        Column(f"Python line, per {per}", lambda row: place_of(row["key"]), Form.NAME),
        replace(_SOURCE, minor=False),
        _LAUNCHES,
        Column("Before", lambda row: format_time(row["ns"][0])),
        Column("After", lambda row: format_time(row["ns"][1])),
        Column("Change", lambda row: signed_time(row["size"])),
    ]
    return table("python-lines", columns, rows, of=len(groups), noun="line")


def operator_table(operators: pd.DataFrame, per: str, most: int) -> Iterator[Table]:
    if operators.empty:
        return iter(())
    rows = operators.head(most).fillna({"operator": NO_OPERATOR}).to_dict("records")
    columns = [
        Column(f"Operator, per {per}", lambda row: row["operator"], Form.NAME),
        Column(
            "Launches", lambda row: format_launches(row["before_launches"], row["after_launches"])
        ),
        Column("Before", lambda row: format_time(row["before_ns"])),
        Column("After", lambda row: format_time(row["after_ns"])),
        Column(
            "Change", lambda row: Cell(format_change(row["ratio"]), verdict_tone(row["verdict"]))
        ),
        Column(
            "Verdict",
            lambda row: Cell(row["verdict"], verdict_tone(row["verdict"]), row["reason"]),
            Form.VERDICT,
        ),
    ]
    return table("operators", columns, rows, of=len(operators), noun="operator")


def origin_table(shares: Sequence[Share], most: int, *, source: bool) -> Iterator[Table]:
    """Of a lone profile: the lines and operators that launch the most time."""
    groups = grouped(shares, lambda share: (share.line if source else None, share.operator))
    whole = sum(group.size for group in groups) or 1
    rows = [
        vars(group) | {"line": line, "operator": operator, "source": line.source if line else ""}
        for group in groups[:most]
        for line, operator in [group.key]
    ]
    columns = [
        Column("Operator", lambda row: row["operator"] or NO_OPERATOR, Form.NAME),
        Column("Python line", lambda row: place_of(row["line"]) if row["line"] else "", Form.NAME),
        _SOURCE,
        _LAUNCHES,
        Column("Total", lambda row: format_time(row["ns"][0])),
        Column("Share", lambda row: format_share(row["ns"][0] / whole)),
    ]
    return table("operators", columns, rows, of=len(groups))
