"""Means of durations, and the ratio of two of them with its uncertainty.

The ratio is tested on the log scale with Student's t and Welch's degrees of freedom. Trimmed
means take their variance from the winsorised values (Yuen's method). All of it assumes that
the noise of one measurement says nothing about the next; noise.py allows for where it does.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Reals: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

TRIMMED_SHARE = 0.1
FEWEST_TO_TRIM = 5


@dataclass(frozen=True)
class Strata:
    """Groups of measurements that should be alike. Each array has one entry for each group."""

    counts: Reals
    means: Reals
    variances: Reals  # of the means; NaN for a group of one
    freedom: Reals


@dataclass(frozen=True)
class Mean:
    value: float
    variance: float  # NaN where the noise is unknown
    freedom: float


@dataclass(frozen=True)
class Ratio:
    """`after / before`, with the standard error of its logarithm."""

    before: float
    after: float
    error: float = math.nan
    freedom: float = math.nan

    @property
    def value(self) -> float:
        return self.after / self.before if self.before > 0 else math.nan

    def half_width(self, confidence: float = 0.95) -> float:
        """Half the interval's width on the log scale; NaN where there is no interval."""
        return _students_t(self.freedom, confidence) * self.error

    def interval(self, confidence: float = 0.95) -> tuple[float, float]:
        spread = math.exp(min(self.half_width(confidence), 700))
        return self.value / spread, self.value * spread

    def errors_from_one(self) -> float:
        """How many standard errors the ratio lies from no change."""
        if math.isnan(self.error):
            return math.nan
        change = abs(math.log(self.value))
        return change / self.error if self.error else math.inf if change else 0.0

    def p_value(self) -> float:
        return 2 * float(special().stdtr(self.freedom, -self.errors_from_one()))


def stratify(values: Reals, groups: Integers, *, trim: bool) -> tuple[Strata, Reals]:
    """Each group's mean, and each value's residual, whose squares sum to its group's variance.

    `groups` numbers the groups from 0 without gaps.
    """
    counts = np.bincount(groups)
    cut = np.zeros_like(counts)
    low = high = np.zeros(len(counts))
    if trim:
        cut = np.maximum((TRIMMED_SHARE * counts).astype(int), counts >= FEWEST_TO_TRIM)
        ordered = values[np.lexsort((values, groups))]
        ends = np.cumsum(counts)
        low, high = ordered[ends - counts + cut], ordered[ends - 1 - cut]
        values = np.clip(values, low[groups], high[groups])
    kept = counts - 2 * cut
    sums = np.bincount(groups, values)
    scale = np.sqrt(np.where(kept > 1, kept * (kept - 1.0), np.nan))
    residuals = (values - (sums / counts)[groups]) / scale[groups]
    strata = Strata(
        counts=counts.astype(float),
        means=(sums - cut * (low + high)) / kept,
        variances=np.bincount(groups, residuals**2).astype(float),
        freedom=kept - 1.0,
    )
    return strata, residuals


def weighted_sum(strata: Strata, weights: Reals) -> Mean:
    """The weighted sum of the means. A group of one gets the other groups' relative noise."""
    parts = weights * strata.means
    known = ~np.isnan(strata.variances) & (strata.means > 0)
    value = float(parts.sum())
    if len(parts) == 1 and known[0] and value > 0:  # the usual case, which needs none of the rest
        return Mean(value, float(weights[0] ** 2 * strata.variances[0]), float(strata.freedom[0]))
    if parts[known].sum() <= value / 2:
        return Mean(value, math.nan, math.nan)
    freedom = strata.freedom[known]
    relative = strata.variances[known] * strata.counts[known] / strata.means[known] ** 2
    borrowed = np.average(relative, weights=freedom) * (parts**2 / strata.counts)[~known].sum()
    terms = np.append(weights[known] ** 2 * strata.variances[known], borrowed)
    return Mean(value, float(terms.sum()), _welch(terms, np.append(freedom, freedom.sum())))


def independent_ratio(before: Mean, after: Mean) -> Ratio:
    if before.value <= 0 or after.value <= 0:
        return Ratio(before.value, after.value)
    terms = np.array([side.variance / side.value**2 for side in (before, after)])
    freedom = _welch(terms, np.array([before.freedom, after.freedom]))
    return Ratio(before.value, after.value, math.sqrt(terms.sum()), freedom)


class Series:
    """Values that were measured one a step. Its mean serves every series that it is set against."""

    def __init__(self, values: Reals) -> None:
        self._values = values
        self.ratios: dict[Series, Ratio] = {}  # to the series that it has been set against

    @cached_property
    def plain(self) -> tuple[Strata, Reals]:
        return stratify(self._values, np.zeros(len(self._values), np.int64), trim=False)

    @cached_property
    def trimmed(self) -> tuple[Strata, Reals]:
        return stratify(self._values, np.zeros(len(self._values), np.int64), trim=True)


def paired_ratio(before: Series, after: Series, *, trim: bool) -> tuple[Ratio, Reals]:
    """The ratio of two series measured in step, and each step's part in its error.

    Whatever moves both series alike cancels.
    """
    (old, old_residuals), (new, new_residuals) = (
        side.trimmed if trim else side.plain for side in (before, after)
    )
    old_mean, new_mean = float(old.means[0]), float(new.means[0])
    if old_mean <= 0 or new_mean <= 0:
        return Ratio(old_mean, new_mean), np.empty(0)
    residuals = new_residuals / new_mean - old_residuals / old_mean
    error = math.sqrt(residuals @ residuals)
    return Ratio(old_mean, new_mean, error, float(old.freedom[0])), residuals


def steadier(plain: Ratio, trimmed: Ratio) -> Ratio:
    """The trimmed ratio if outliers widen the plain one's interval, and otherwise the plain one.

    If trimming moves the ratio by more than chance would, the slow launches are a real cost and
    not outliers, so the plain ratio stands.
    """
    low, high = plain.interval(0.99)
    # Compare the widths that a verdict needs, since trimming few values costs degrees of freedom.
    blurred = plain.half_width(0.999) > 1.5 * trimmed.half_width(0.999)
    return trimmed if blurred and low <= trimmed.value <= high else plain


def move_together(before: Reals, after: Reals) -> bool:
    """Whether two series correlate at the 0.1% level, as when both follow the same inputs."""
    if len(before) != len(after) or len(before) < 4 or not (np.ptp(before) and np.ptp(after)):
        return False
    # Correlate ranks, so that one slow first launch on both sides does not look like a pattern.
    ranks = [np.searchsorted(np.sort(values), values) for values in (before, after)]
    correlation = min(float(np.asarray(np.corrcoef(ranks))[0, 1]), 1 - 1e-12)
    freedom = len(before) - 2
    if correlation <= 0.5:
        return False
    t = correlation * math.sqrt(freedom / (1 - correlation**2))
    return bool(special().stdtr(freedom, -t) < 0.001)


def repeat_period(values: Reals) -> int:
    """The length of the sequence that the durations repeat, or 1 where they repeat none."""
    count = len(values)
    if count < 6:
        return 1
    # Cap the single largest value: a value that occurs only once cannot be part of a period.
    logs = np.log1p(np.minimum(values, np.partition(values, -2)[-2]))
    logs -= logs.mean()
    total = float(logs @ logs)
    size = 1 << (2 * count).bit_length()
    # The autocorrelation, whose highest peaks are the candidate periods.
    echo = np.fft.irfft(np.abs(np.fft.rfft(logs, size)) ** 2, size)[: count // 2 + 2]
    peaks = 2 + np.flatnonzero((echo[2:-1] > echo[1:-2]) & (echo[2:-1] >= echo[3:]))
    best, least_noise = 1, total / (count - 1) / 2
    for period in np.sort(peaks[np.argsort(-echo[peaks])[:3]]).tolist():
        positions = np.arange(count) % period
        explained = float((np.bincount(positions, logs) ** 2 / np.bincount(positions)).sum())
        noise = max(total - explained, 1e-12 * total) / (count - period)
        if noise < least_noise and (
            special().fdtrc(period - 1, count - period, explained / (period - 1) / noise) < 1e-5
        ):
            best, least_noise = period, noise / 2
    return best


def is_beyond_outliers(values: Reals, period: int) -> bool:
    """Whether the period is more than a few outliers that happen to lie that far apart."""
    count = len(values)
    positions = np.arange(count) % period
    # It still shows with the longest quarter of the values cut down, which removes any outliers.
    logs = np.log1p(np.minimum(values, np.quantile(values, 0.75, method="lower")))
    logs -= logs.mean()
    explained = float((np.bincount(positions, logs) ** 2 / np.bincount(positions)).sum())
    noise = max(float(logs @ logs) - explained, 1e-18) / (count - period)
    if special().fdtrc(period - 1, count - period, explained / (period - 1) / noise) < 1e-5:
        return True
    # Or one position is slow in every cycle, and too often for chance at any position and period.
    cycles = count // period
    always = values[: cycles * period].reshape(cycles, period).min(axis=0).max()
    as_slow = int((values >= always).sum())
    chance = np.prod((as_slow - np.arange(cycles)) / (count - np.arange(cycles)))
    return bool(chance * period * count < 1e-4)


@cache
def special() -> Any:
    """`scipy.special`. It is slow to import, so `import warpdelta` must not load it."""
    from scipy import special

    return special


@lru_cache(256)  # interleaved variants all have the same number of rounds
def _students_t(freedom: float, confidence: float) -> float:
    return float(special().stdtrit(freedom, (1 + confidence) / 2))


def _welch(terms: Reals, freedom: Reals) -> float:
    """The degrees of freedom of a sum of variances."""
    if not terms.any():
        return float(freedom.sum())
    return float(terms.sum() ** 2 / (terms**2 / freedom).sum())
