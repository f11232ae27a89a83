"""A finding as a typed value, and as a row of the `findings` table."""

from dataclasses import dataclass
from enum import StrEnum, auto

import pandas as pd

from warpdelta.analysis.columns import Row, rows_of


class Kind(StrEnum):
    """What a finding is about. Findings of equal severity are listed in this order."""

    OUTPUT_DIFFERS = auto()
    RUNS_FAILED = auto()
    NOT_COMPARABLE = auto()
    INCOMPLETE = auto()
    WORK_DIFFERS = auto()
    DEBUG_BUILD = auto()
    HIDDEN_GAIN = auto()
    PLACEMENT = auto()
    OUTPUT_ALL_NAN = auto()
    OUTPUT_WITHIN_TOLERANCE = auto()
    COUNTER = auto()
    CAUSE_ADDED = auto()
    CAUSE_REMOVED = auto()
    NEXT_FIX = auto()
    AT_LIMIT = auto()
    FIRST_LAUNCH = auto()
    WARM_CACHE = auto()
    COST_MOVED = auto()
    OCCUPANCY_DROPPED = auto()
    SPILLS = auto()
    HOST_SLOWER = auto()
    STALLS_SHIFTED = auto()
    HOT_LINE = auto()


class Severity(StrEnum):
    """How much a finding matters, the gravest first."""

    DOUBT = auto()  # the timing may mean nothing, so this takes the verdict's place in a headline
    WARNING = auto()  # the verdict stands, but read this before acting on it
    EXPLANATION = auto()  # why the time changed
    NOTE = auto()  # true, and did no harm


class Side(StrEnum):
    """Whose code or run a finding is about."""

    BASELINE = auto()
    CANDIDATE = auto()
    BOTH = auto()  # how the two differ


@dataclass(frozen=True)
class Finding:
    """One sentence for the user. Code decides by the other fields, and never reads `text`."""

    kind: Kind
    severity: Severity
    side: Side
    text: str
    kernel: str | None = None

    def row(self) -> Row:
        words = {"kind": self.kind.value, "severity": self.severity.value, "side": self.side.value}
        return vars(self) | words


_COLUMNS = ("kind", "severity", "side", "text", "kernel")


def findings_in(table: pd.DataFrame) -> list[Finding]:
    return [
        Finding(Kind(kind), Severity(severity), Side(side), text, kernel)
        for kind, severity, side, text, kernel in rows_of(table, *_COLUMNS)
    ]
