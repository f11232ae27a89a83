"""Which causes a change removed or added, and how much of its effect they explain."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

import pandas as pd

from warpdelta.analysis.causes.counted import LEAST_COUNTED_GAIN, Counted, counted_change
from warpdelta.analysis.causes.kernel import LEAST_GAIN, Diagnoses, Estimate, KernelDiagnosis
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import REAL, TEXT, Columns, conform

_COLUMNS: Columns = {
    "candidate": TEXT,
    "kernel": TEXT,
    "cause": TEXT,
    "before_gain": REAL,
    "after_gain": REAL,
    "status": TEXT,
}


class Status(StrEnum):
    REMOVED = auto()
    REDUCED = auto()
    SAME = auto()
    GROWN = auto()
    ADDED = auto()


@dataclass(frozen=True)
class Change:
    """One cause of one kernel. A gain is NaN on a side whose counters cannot tell."""

    estimate: Estimate  # from the side where it costs more
    before_gain: float
    after_gain: float
    counted: Counted | None = None

    @property
    def ratio(self) -> float:
        """The kernel's time after over its time before, if nothing but this cause had changed."""
        by_gains = (1 - self.before_gain) / (1 - self.after_gain)
        return self.counted.ratio if self.counted else by_gains

    @property
    def status(self) -> Status | None:
        if math.isnan(self.ratio):
            return None
        least = LEAST_COUNTED_GAIN if self.counted else LEAST_GAIN
        if self.ratio <= 1 - least:
            return Status.REMOVED if self.after_gain < LEAST_GAIN else Status.REDUCED
        if 1 / self.ratio <= 1 - least:
            return Status.ADDED if self.before_gain < LEAST_GAIN else Status.GROWN
        return Status.SAME

    def explains(self, measured: float) -> float:
        """The share of a measured ratio's change in time that this cause accounts for."""
        # Measured against the slower side, so that undoing a change gives the same share.
        estimated, measured = (
            (self.ratio, measured) if measured < 1 else (1 / self.ratio, 1 / measured)
        )
        return min(1.0, max(0.0, (1 - estimated) / (1 - measured)))


def changes(before: KernelDiagnosis, after: KernelDiagnosis) -> list[Change]:
    both = sorted([*before.causes, *after.causes], key=lambda estimate: estimate.gain)
    return [
        Change(
            estimate,
            before.gains.get(cause, math.nan),
            after.gains.get(cause, math.nan),
            counted_change(cause, before, after),
        )
        for cause, estimate in reversed({e.cause: e for e in both}.items())
    ]


def compare_causes(profiles: Mapping[str, ProfileData]) -> pd.DataFrame:
    """The first profile is the baseline."""
    (_, baseline), *candidates = ((label, Diagnoses(p).all()) for label, p in profiles.items())
    rows = []
    for label, candidate in candidates:
        for kernel in baseline | candidate:
            before, after = baseline.get(kernel), candidate.get(kernel)
            if before and after:
                found = changes(before, after)
            elif before:
                found = [Change(each, each.gain, math.nan) for each in before.causes]
            else:
                found = [Change(each, math.nan, each.gain) for each in candidate[kernel].causes]
            rows += [
                (
                    label,
                    kernel,
                    c.estimate.cause,
                    c.before_gain,
                    c.after_gain,
                    c.status and c.status.value,
                )
                for c in found
            ]
    return conform(pd.DataFrame(rows, columns=list(_COLUMNS)), _COLUMNS)
