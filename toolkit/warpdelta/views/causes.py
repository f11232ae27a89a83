"""A kernel's causes on each side, as the page and the source view show them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from warpdelta.analysis.causes.cause import CAUSES
from warpdelta.analysis.causes.changes import Status, changes
from warpdelta.analysis.causes.kernel import Estimate, KernelDiagnosis
from warpdelta.analysis.causes.words import UNITS, limit_sentence, percent
from warpdelta.views.blocks import Tone
from warpdelta.views.text import file_names
from warpdelta.views.variants import Variant

_TONES: dict[Status | None, Tone] = {
    **dict.fromkeys((Status.REMOVED, Status.REDUCED), Tone.GOOD),
    **dict.fromkeys((Status.ADDED, Status.GROWN), Tone.BAD),
}


@dataclass(frozen=True)
class Blame:
    """A cause on one side."""

    variant: Variant
    estimate: Estimate

    @property
    def words(self) -> str:
        return CAUSES[self.estimate.cause].words

    @property
    def share(self) -> str:
        return _share(self.estimate.gain)

    @property
    def line_share(self) -> str:
        """Of the blamed line alone. A cause may be spread over many."""
        known = not math.isnan(self.estimate.gain_line)
        return _share(self.estimate.gain_line) if known else self.share

    @property
    def worth(self) -> str:
        """What stands beside the blamed line."""
        if self.line_share == self.share:
            return f"{self.share} to gain"
        return f"{self.line_share} to gain on this line, {self.share} on all lines"

    @property
    def place(self) -> str:
        file, line = self.estimate.symptom.place or ("", 0)
        return f"{file_names([file])[file]}:{line}" if file else ""


@dataclass(frozen=True)
class CauseRow:
    """A cause across the sides. `blames` are of those where it is worth an edit."""

    blames: list[Blame]
    shares: list[str]
    status: Status | None = None

    @property
    def evidence(self) -> str:
        shown = self.blames if self.status in _TONES else self.blames[-1:]
        return " → ".join(dict.fromkeys(blame.estimate.symptom.evidence for blame in shown))

    @property
    def tone(self) -> Tone:
        return _TONES.get(self.status, Tone.PLAIN)


def blames(variant: Variant, found: KernelDiagnosis) -> list[Blame]:
    return [Blame(variant, estimate) for estimate in found.causes]


def by_gain(blame: Blame) -> float:
    """A sort key: the largest gain first, and unknown ones last."""
    return -blame.estimate.gain if blame.estimate.gain > 0 else 0


def cause_rows(sides: Mapping[Variant, KernelDiagnosis]) -> list[CauseRow]:
    """The largest gain first, but in a comparison those that changed before those that did not."""
    every = [blame for side, found in sides.items() for blame in blames(side, found)]
    if len(sides) < 2:
        return [CauseRow([blame], [blame.share]) for blame in every]
    rows = [
        CauseRow(
            [blame for blame in every if blame.estimate.cause == change.estimate.cause],
            [_share(change.before_gain), _share(change.after_gain)],
            change.status,
        )
        for change in changes(*sides.values())
    ]
    return sorted(rows, key=lambda row: row.status not in _TONES)


def limit_words(limit: Mapping[Any, Any]) -> str:
    """From a row of `limits`, such as "is bound by DRAM (72% of peak)"."""
    busy = f"{max(limit['utilisation'], 0.01):.0%} of peak"
    if limit["bound_by"] not in UNITS:
        return f"waits on latency: no unit is over {busy}"
    state = "at the limit of" if limit["at_limit"] else "bound by"
    return f"is {state} {UNITS[limit['bound_by']][0]} ({busy})"


def limit_line(found: KernelDiagnosis, *, latest: bool) -> str:
    """What follows a side's name. The latest side, if it has no cause, gets advice too."""
    if latest and not found.causes:
        return limit_sentence("", found).lstrip()
    return f"{limit_words(found.limit)}."


def _share(gain: float) -> str:
    return "?" if math.isnan(gain) else percent(gain)
