"""What a plain variance misses: noise that drifts, and what other kernels say of one's own."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from warpdelta.analysis.timing.statistics import Integers, Reals, special

FEWEST_TO_SEE_DRIFT = 8
# The models of drift that are tried: the share of the variance that is autocorrelated, and how
# many lengths of memory, from half a measurement to the whole series.
_DRIFT_SHARES = np.array([0.02, 0.06, 0.15, 0.35, 0.6, 0.8, 0.93, 0.98, 1.0])
_MEMORIES = 14
_BANDS = 48

FEWEST_TO_POOL = 3
# Other kernels never count for more degrees of freedom than this, since any kernel may be unlike
# them. A kernel with as many of its own is left alone.
MOST_POOLED_FREEDOM = 30


def drift(residuals: Reals) -> tuple[float, float]:
    """By what factor autocorrelation raises a mean's variance, and the degrees of freedom left.

    Independent noise has the same power at all frequencies, and gives (1, inf). Where the lowest
    have significantly more, the spectrum is fitted as white noise plus an AR(1) process (Whittle's
    likelihood), and the factor is averaged over the fits. Drift that is slower than the whole
    series cannot be seen.
    """
    count = len(residuals)
    if count < FEWEST_TO_SEE_DRIFT or not 0 < residuals @ residuals < math.inf:
        return 1.0, math.inf
    # A mirrored series has no jump between its ends, which would leak into every frequency.
    power = np.abs(np.fft.rfft(np.concatenate([residuals, residuals[::-1]]))[1:count]) ** 2
    power = np.maximum(power / power.mean(), 1e-12)
    below = np.cumsum(power)
    lowest = np.minimum([3, 12, count], count // 3)
    higher = count - 1 - lowest
    excess = (below[lowest - 1] / lowest) / np.maximum(
        (below[-1] - below[lowest - 1]) / higher, 1e-12
    )
    if special().fdtrc(lowest, higher, excess).min() > 0.02:
        return 1.0, math.inf

    models = _models(count)
    bands = np.add.reduceat(power, models.starts)
    scales = (bands / models.spectra).sum(axis=2) / (count - 1)
    likelihoods = -((count - 1) * np.log(scales) + models.log_sums) / 2
    weights = np.exp(likelihoods - likelihoods.max()) * models.priors
    logs = np.log(scales * models.factors)
    centre = (logs * weights).sum() / weights.sum()
    spread = ((logs - centre) ** 2 * weights).sum() / weights.sum() + 2 / (count - 1)
    # Few slow swings leave few degrees of freedom, but the fit's own average already allows for
    # much of that.
    freedom = max(5.0, float(2 / spread))
    # The fits' mixture has lighter far tails than Student's t with so few. Twice as many, at the
    # same 95% width, keep a change of many times that width significant.
    wider = special().stdtrit(freedom, 0.975) / special().stdtrit(2 * freedom, 0.975)
    return max(1.0, math.exp(centre)) * float(wider) ** 2, 2 * freedom


class _Models(NamedTuple):
    """The models of drift, by memory and share."""

    starts: Integers  # of the bands of frequencies
    spectra: Reals  # in each band
    log_sums: Reals  # of the spectrum, over all frequencies
    priors: Reals
    factors: Reals  # by which the mean's variance rises


@lru_cache(16)  # interleaved variants all have the same number of rounds
def _models(count: int) -> _Models:
    edges = np.unique(np.geomspace(1, count, _BANDS).round().astype(int))
    cosines = np.cos(np.pi * (edges[:-1] + edges[1:] - 1) / 2 / count)
    phi = np.exp(-1 / np.geomspace(0.5, count, _MEMORIES))[:, None, None]
    share = _DRIFT_SHARES[:, None]
    spectra = 1 - share + share * (1 - phi**2) / (1 - 2 * phi * cosines + phi**2)
    of_mean = (1 + phi) / (1 - phi) - 2 * phi * (1 - phi**count) / (count * (1 - phi) ** 2)
    # A long memory gets less weight beforehand, or every interval would be too wide.
    priors = (1 - phi[..., 0]) ** 0.6
    factors = (1 - share + share * of_mean)[..., 0]
    return _Models(edges[:-1] - 1, spectra, np.log(spectra) @ np.diff(edges), priors, factors)


def pooled(variances: Reals, freedom: Reals) -> tuple[Reals, Reals]:
    """Each kernel's variance drawn towards the others', and its degrees of freedom after that.

    This is Smyth's moderated t: the more alike the variances are, beyond what chance explains,
    the more the others count. A kernel that is clearly noisier than the rest keeps its own.
    """
    known = (variances > 0) & (freedom > 0)
    wanted = known & (freedom < MOST_POOLED_FREEDOM)
    if known.sum() < FEWEST_TO_POOL or not wanted.any():
        return variances, freedom
    halves = freedom[known] / 2
    logs = np.log(variances[known]) - special().digamma(halves) + np.log(halves)
    unlike = logs.var(ddof=1) - special().polygamma(1, halves).mean()
    # The logarithm of a variance with d degrees of freedom has a variance of about 2 / (d - 1).
    weight = min(1 + 2 / max(unlike, 1e-9), MOST_POOLED_FREEDOM, halves.sum() / 2)
    typical = math.exp(logs.mean() + special().digamma(weight / 2) - math.log(weight / 2))
    wanted &= special().fdtrc(freedom, weight, variances / typical) > 0.01
    drawn = (freedom * variances + weight * typical) / (freedom + weight)
    return np.where(wanted, drawn, variances), np.where(wanted, freedom + weight, freedom)
