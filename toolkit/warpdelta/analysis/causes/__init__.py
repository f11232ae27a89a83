"""Why a kernel is slow, which line to edit, and what the edit is worth."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import pandas as pd

from warpdelta.analysis.causes.kernel import KernelDiagnosis, diagnoses_of
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import FLAG, INT, REAL, TEXT, Columns, conform
from warpdelta.model.snapshot import remembered

_CAUSES: Columns = {
    "kernel": TEXT,
    "cause": TEXT,
    "gain": REAL,
    "gain_ns": REAL,
    "file": TEXT,
    "line": INT,
    "evidence": TEXT,
    "advice": TEXT,
    "gain_next": REAL,
    "gain_line": REAL,
}
_LIMITS: Columns = {
    "kernel": TEXT,
    "bound_by": TEXT,
    "utilisation": REAL,
    **dict.fromkeys(("bytes_per_s", "flops_per_s", "peak_bytes_per_s", "peak_flops_per_s"), REAL),
    "at_limit": FLAG,
}


class Diagnosis:
    """A whole profile's. It is empty without hardware metrics."""

    def __init__(self, profile: ProfileData) -> None:
        self._profile, self.diagnoses = profile, diagnoses_of(profile)

    @cached_property
    def kernels(self) -> dict[str, KernelDiagnosis]:
        return self.diagnoses.all()

    @cached_property
    def limits(self) -> pd.DataFrame:
        return conform(pd.DataFrame([found.limit for found in self.kernels.values()]), _LIMITS)

    @cached_property
    def causes(self) -> pd.DataFrame:
        times = time_a_call(self._profile) if self.kernels else {}
        rows = [
            row
            for kernel, found in self.kernels.items()
            for row in _causes(kernel, found, times.get(kernel, math.nan))
        ]
        return conform(pd.DataFrame(rows), _CAUSES).sort_values(
            ["gain_ns", "gain"], ascending=False, kind="stable", ignore_index=True
        )


def _causes(kernel: str, found: KernelDiagnosis, time_ns: float) -> Iterator[dict[str, Any]]:
    for estimate in found.causes:
        file, line = estimate.symptom.place or (None, None)
        yield {
            "kernel": kernel,
            "cause": estimate.cause,
            "gain": estimate.gain,
            "gain_ns": estimate.gain * time_ns,
            "file": file,
            "line": line,
            "evidence": estimate.symptom.evidence,
            "advice": estimate.symptom.advice,
            "gain_next": estimate.gain_next,
            "gain_line": estimate.gain_line,
        }


@remembered
def time_a_call(profile: ProfileData) -> dict[str, float]:
    """Each kernel's time in one call of a live measurement, or else in one run."""
    calls = max(1, len(profile.launches[["run", "round"]].drop_duplicates()))
    times = profile.kernels["total_ns"].astype(float) / calls
    return dict(zip(profile.kernels["kernel"], times, strict=True))
