"""One kernel's diagnosis: its limit, and what each cause costs it."""

import importlib
import math
import pkgutil
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from warpdelta.analysis.causes import rules
from warpdelta.analysis.causes.cause import CAUSES, Symptom
from warpdelta.analysis.causes.counters import Counters, ProfileCounters
from warpdelta.analysis.causes.estimate import Removal, gain
from warpdelta.analysis.causes.limits import limit_of
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered

for _module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}."):
    importlib.import_module(_module.name)

# The estimates are good to about ten points, so a smaller gain is not worth an edit.
LEAST_GAIN = 0.1


@dataclass(frozen=True, eq=False)
class Estimate:
    """The gains are shares of the kernel's time, and NaN where the counters allow no estimate."""

    cause: str
    symptom: Symptom
    gain: float  # of this fix alone
    gain_next: float  # of what is left after the fixes with a larger gain
    gain_line: float = math.nan  # of this fix on the blamed line alone


class KernelDiagnosis:
    def __init__(self, counters: Counters) -> None:
        self.counters, self.is_library = counters, counters.is_library
        # Nobody edits a library's kernel, so most causes do not apply to one.
        relevant = {n: c for n, c in CAUSES.items() if c.in_libraries or not counters.is_library}
        self._checked = {name: c for name, c in relevant.items() if c.can_be_checked(counters)}
        self.unchecked = [name for name in relevant if name not in self._checked]

    @cached_property
    def symptoms(self) -> dict[str, Symptom]:
        return {n: seen for n, c in self._checked.items() if (seen := c.find(self.counters))}

    @cached_property
    def gains(self) -> dict[str, float]:
        """Of every cause that the counters can tell: 0 if it is absent."""
        return {name: 0.0 for name in CAUSES if name not in self.unchecked} | {
            name: gain(self.counters, symptom.removal) if symptom.removal else math.nan
            for name, symptom in self.symptoms.items()
        }

    @cached_property
    def causes(self) -> list[Estimate]:
        """Those worth an edit, the largest gain first."""
        estimates, fixed, left = [], Removal(), 1.0
        for name in sorted(self.symptoms, key=lambda n: -self.gains[n] if self.gains[n] > 0 else 0):
            symptom, gain_next = self.symptoms[name], math.nan
            if symptom.removal:
                fixed += symptom.removal
                before, left = left, 1 - gain(self.counters, fixed)
                gain_next = max(0.0, 1 - left / before)
            estimates.append(
                Estimate(name, symptom, self.gains[name], gain_next, self._on_its_line(symptom))
            )
        worthwhile = [
            e for e in estimates if not (e.gain < LEAST_GAIN and e.gain_next < LEAST_GAIN)
        ]
        # Two causes can hide each other, so that only the second fix shows a gain.
        return list(dict.fromkeys([estimates[0], *worthwhile])) if worthwhile else []

    def _on_its_line(self, symptom: Symptom) -> float:
        if not (symptom.removal and symptom.lines):
            return math.nan
        weights = symptom.lines.values()
        return gain(self.counters, symptom.removal.part(max(weights) / sum(weights)))

    @cached_property
    def limit(self) -> dict[str, Any]:
        """A row of `limits`. A unit that a cause keeps busy is no limit to accept."""
        row = limit_of(self.counters)
        return row | {"at_limit": row["at_limit"] and not self.causes}


class Diagnoses:
    """A profile's kernels, each diagnosed once, when it is first asked for."""

    def __init__(self, profile: ProfileData) -> None:
        self._counters = ProfileCounters(profile)
        self._known: dict[str, KernelDiagnosis | None] = {}

    def of(self, kernel: str) -> KernelDiagnosis | None:
        if kernel not in self._known:
            counters = self._counters.of(kernel)
            self._known[kernel] = KernelDiagnosis(counters) if counters else None
        return self._known[kernel]

    def all(self) -> dict[str, KernelDiagnosis]:
        return {kernel: found for kernel in self._counters.kernels if (found := self.of(kernel))}


@remembered
def diagnoses_of(profile: ProfileData) -> Diagnoses:
    """So that findings and panels diagnose a kernel once between them."""
    return Diagnoses(profile)
