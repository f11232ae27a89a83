"""What a rule looks at."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from warpdelta.analysis.causes.changes import Change, Status, changes
from warpdelta.analysis.causes.kernel import LEAST_GAIN, Diagnoses, diagnoses_of
from warpdelta.analysis.columns import Row
from warpdelta.analysis.kernels.resources import paired_resources
from warpdelta.analysis.outputs.verdict import OutputVerdict
from warpdelta.analysis.timing.elapsed import Elapsed
from warpdelta.analysis.timing.lengths import Lengths
from warpdelta.analysis.timing.verdicts import Verdict
from warpdelta.model.profile_data import ProfileData

# A rule speaks of this many kernels at most: the tables have the rest.
MOST_KERNELS = 3
# A cause is named only if its estimate accounts for this share of the measured change.
_LEAST_EXPLAINED = 0.5


class Explanation(NamedTuple):
    change: Change
    measured: float  # the kernel's time after over its time before
    share: float  # of that change, which the cause accounts for


@dataclass(frozen=True)
class Evidence:
    """The comparison's tables for one candidate.

    The profiles are snapshots, so a `remembered` function runs once for a side of many pairs.
    """

    before: ProfileData
    after: ProfileData
    names: dict[str, str]  # each kernel's short name
    timing: dict[str, Row]  # each kernel's row
    total: Row
    elapsed: Elapsed | None
    ranges: pd.DataFrame
    stalls: pd.DataFrame
    lines: pd.DataFrame
    output: OutputVerdict
    lengths: Lengths
    most_diagnosed: int = MOST_KERNELS  # a large kernel's causes take a tenth of a second

    @cached_property
    def resources(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Before and after, row for row."""
        return paired_resources(self.before, self.after)

    def with_verdict(self, *verdicts: Verdict) -> list[str]:
        """The kernels with one of these verdicts, the largest change in time first."""
        return [kernel for kernel, verdict in self.verdicts.items() if verdict in verdicts]

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {k: Verdict(self.timing[k]["verdict"]) for k in self._largest_first("change_ns")}

    def _largest_first(self, column: str) -> list[str]:
        kernels, sizes = list(self.timing), np.abs([row[column] for row in self.timing.values()])
        return [kernels[at] for at in np.argsort(-sizes, kind="stable")]

    def by_importance(self, kernels: Iterable[Any]) -> list[str]:
        """These kernels, those whose time changed first."""
        present = dict.fromkeys(kernels)
        changed = self.with_verdict(Verdict.FASTER, Verdict.SLOWER)
        ranked = [*changed, *self.with_verdict(Verdict.UNSURE), *present]
        return [kernel for kernel in dict.fromkeys(ranked) if kernel in present]

    @cached_property
    def longest(self) -> dict[str, float]:
        """The kernels that take the candidate longest, with their times."""
        leading = self._largest_first("after_total_ns")[: self.most_diagnosed]
        times = {kernel: self.timing[kernel]["after_total_ns"] for kernel in leading}
        return {kernel: ns for kernel, ns in times.items() if not math.isnan(ns)}

    @cached_property
    def diagnoses(self) -> tuple[Diagnoses, Diagnoses]:
        return diagnoses_of(self.before), diagnoses_of(self.after)

    @cached_property
    def notable_ratios(self) -> dict[str, float]:
        """Of the kernels that changed by enough for an estimate to explain, the largest first."""
        return {
            kernel: ratio
            for kernel in self.with_verdict(Verdict.FASTER, Verdict.SLOWER, Verdict.UNSURE)
            if (ratio := self.timing[kernel]["ratio"]) > 0
            and min(ratio, 1 / ratio) <= 1 - LEAST_GAIN / 2
        }

    def explanations(
        self, *, slower: bool, among: int | None = None
    ) -> Iterator[tuple[str, Explanation]]:
        """Of the kernels that changed this way, or of the first `among` of them."""
        kernels = [kernel for kernel, ratio in self.notable_ratios.items() if (ratio > 1) == slower]
        return ((kernel, why) for kernel in kernels[:among] if (why := self.explanation(kernel)))

    def explanation(self, kernel: str) -> Explanation | None:
        """The cause that accounts best for the kernel's change in time, if one does."""
        if kernel not in self.notable_ratios or self.after.metrics.empty:
            return None
        measured, (before, after) = (
            self.notable_ratios[kernel],
            (d.of(kernel) for d in self.diagnoses),
        )
        if not (before and after):
            return None
        moved = [c for c in changes(before, after) if c.status not in (Status.SAME, None)]
        fitting = [c for c in moved if c.explains(measured) >= _LEAST_EXPLAINED]
        # Counted instructions are the surest evidence. Otherwise the largest estimate that way is
        # the best, even where several overshoot.
        counted = [c for c in fitting if c.counted]
        best = (max if measured > 1 else min)(
            counted or fitting, key=lambda c: c.ratio, default=None
        )
        return Explanation(best, measured, best.explains(measured)) if best else None
