"""What people read beside a time: peak memory, and bytes and operations a second."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import pandas as pd

from warpdelta.analysis.causes import time_a_call
from warpdelta.analysis.causes.kernel import diagnoses_of
from warpdelta.analysis.columns import rows_of
from warpdelta.model import parameters
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import INT, REAL, TEXT, Columns, table_of

USAGE: Columns = {
    "variant": TEXT,
    "peak_memory_bytes": INT,
    **dict.fromkeys(("bytes_per_s", "peak_bytes_per_s", "flops_per_s", "peak_flops_per_s"), REAL),
}
_LEAST_COVERED = 0.9  # of a call's time, by kernels with counters, for those to speak for the call


class Rate(NamedTuple):
    per_s: float = math.nan
    peak: float = math.nan
    is_given: bool = False  # from the user's own count, and not from the counters


class Usage(NamedTuple):
    memory_bytes: float
    bytes: Rate
    flops: Rate
    is_fp32_peak: bool  # no counters said which units compute


def amount(profile: ProfileData, parameter: str) -> float:
    """A parameter that is a number, or NaN. A saved profile may hold anything there."""
    value = profile.meta["parameters"].get(parameter)
    return float(value) if isinstance(value, Real) and 0 <= float(value) < math.inf else math.nan


def usage_of(profile: ProfileData, ns: float, per: str, most_kernels: int | None = 3) -> Usage:
    """`ns` is its GPU time `per` call or run. The user's bytes and operations are a call's.

    Reading a kernel's counters is slow, so a summary reads only those of the longest few.
    """
    traffic, flops = _counted(profile, most_kernels)
    seconds = ns / 1e9 if ns > 0 and per == "call" else math.nan
    if (rate := amount(profile, parameters.BYTES_MOVED) / seconds) > 0:
        traffic = Rate(rate, amount(profile, parameters.PEAK_BYTES_PER_S) or math.nan, True)
    is_fp32_peak = False
    if (rate := amount(profile, parameters.FLOPS) / seconds) > 0:
        fp32 = amount(profile, parameters.PEAK_FP32_FLOPS_PER_S)
        is_fp32_peak = profile.metrics.empty and rate <= fp32  # tensor cores go past it
        flops = Rate(rate, fp32 if is_fp32_peak else flops.peak, True)
    return Usage(amount(profile, parameters.PEAK_MEMORY_BYTES), traffic, flops, is_fp32_peak)


def usage_table(profiles: Mapping[str, ProfileData], total: pd.DataFrame) -> pd.DataFrame:
    times = [*rows_of(total[:1], "before_ns", "per"), *rows_of(total, "after_ns", "per")]
    rows = []
    for (label, profile), (ns, per) in zip(profiles.items(), times, strict=True):
        memory, traffic, flops, _ = usage_of(profile, ns or math.nan, per, None)
        figures = None if math.isnan(memory) else round(memory), *traffic[:2], *flops[:2]
        rows.append(dict(zip(USAGE, (label, *figures), strict=True)))
    return table_of(rows, USAGE)


def _counted(profile: ProfileData, most_kernels: int | None) -> tuple[Rate, Rate]:
    """The longest kernels' rates, weighted by their times. The peaks are the very longest's."""
    if profile.metrics.empty:
        return Rate(), Rate()
    times = {kernel: ns for kernel, ns in time_a_call(profile).items() if ns > 0}
    longest = sorted(times, key=times.__getitem__, reverse=True)[:most_kernels]
    least_ns = _LEAST_COVERED * sum(times.values())
    if not longest or sum(map(times.__getitem__, longest)) < least_ns:
        return Rate(), Rate()
    diagnoses = diagnoses_of(profile)
    limits = [(times[kernel], found.limit) for kernel in longest if (found := diagnoses.of(kernel))]

    def rate(name: str) -> Rate:
        known = [(ns, limit) for ns, limit in limits if limit[name] >= 0]
        if (covered := sum(ns for ns, _ in known)) < least_ns:
            return Rate()
        mean = sum(ns * limit[name] for ns, limit in known) / covered
        return Rate(mean, known[0][1][f"peak_{name}"] or math.nan)

    return rate("bytes_per_s"), rate("flops_per_s")
