"""How two sets of durations compare, setting like against like."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from warpdelta.analysis.timing.durations import (
    Durations,
    Sample,
    Summary,
    at_equal_sizes,
    follow_the_same_inputs,
)
from warpdelta.analysis.timing.noise import drift, pooled
from warpdelta.analysis.timing.statistics import (
    Mean,
    Ratio,
    Reals,
    Series,
    Strata,
    independent_ratio,
    move_together,
    paired_ratio,
    steadier,
    stratify,
    weighted_sum,
)

# The coarsest resolution of a GPU's timer. Noise below it gives equal readings, not exact ones.
TIMER_STEP_NS = 32


@dataclass(frozen=True)
class Estimate:
    ratio: Ratio
    basis: Literal["rounds", "launches", "runs"]
    counts: tuple[int, int]  # of what the basis names, before and after
    least_error: float = 0  # what the timer's resolution alone causes
    at_equal_grids: bool = False  # the sides' grids differ, and the ratio allows for that

    @property
    def error_of_one(self) -> float:
        """The ratio's error for each unit of noise in a single measurement."""
        return math.sqrt(1 / self.counts[0] + 1 / self.counts[1])


def estimate(before: Sequence[Sample], after: Sequence[Sample], *, interleaved: bool) -> Estimate:
    """The ratio of mean durations. Each side has one sample for each of its runs."""
    if len(before) > 1 or len(after) > 1:
        return _between_runs(before, after)
    (old,), (new,) = before, after
    if isinstance(old, Summary) or isinstance(new, Summary):
        ratio = independent_ratio(_mean(old), _mean(new))
        return Estimate(ratio, "launches", (old.count, new.count))
    rounds = old.rounds_shared_with(new) if interleaved else np.array([], np.int64)
    if not len(rounds):
        return _allow_for_timer(_like_with_like(old, new), old, new)
    ratio = _in_step(old.round_means(rounds), new.round_means(rounds))
    found = Estimate(ratio, "rounds", (len(rounds), len(rounds)))
    if old.shapes_vary and new.shapes_vary:
        # Where each variant draws inputs of its own, pairing the rounds cancels nothing.
        by_grid = _like_with_like(old, new)
        if by_grid.at_equal_grids and by_grid.ratio.half_width() < ratio.half_width() / 2:
            found = by_grid
    return _allow_for_timer(found, old, new)


def estimate_sum(before: Mapping[str, Sample], after: Mapping[str, Sample]) -> Estimate:
    """The ratio of two runs' whole times. Each side has one sample for each of its kernels."""
    sums = []
    for side, other in ((before, after), (after, before)):
        parts = (vars(sample.strata(other.get(name))).values() for name, sample in side.items())
        strata = Strata(*map(np.concatenate, zip(*parts, strict=True)))
        exact = sum(sample.total for sample in side.values())
        sums.append(replace(weighted_sum(strata, strata.counts), value=exact))
    ratio = independent_ratio(*sums)
    if values := _launch_for_launch(before, after):
        in_step, _ = paired_ratio(*map(Series, values), trim=False)
        if _is_far_narrower(in_step, ratio):
            ratio = replace(in_step, before=ratio.before, after=ratio.after)
    old_count, new_count = (sum(s.count for s in side.values()) for side in (before, after))
    return Estimate(ratio, "launches", (old_count, new_count))


def paired(before: Reals, after: Reals) -> Ratio:
    """The ratio of two series that were measured in step, in the order of their measuring."""
    return _in_step(Series(before), Series(after))


def _in_step(before: Series, after: Series) -> Ratio:
    if back := after.ratios.get(before):  # on the log scale, both ways have the same error
        return Ratio(back.after, back.before, back.error, back.freedom)
    (plain, residuals), (trimmed, winsorised) = (
        paired_ratio(before, after, trim=trim) for trim in (False, True)
    )
    chosen = (trimmed, winsorised) if steadier(plain, trimmed) is trimmed else (plain, residuals)
    before.ratios[after] = _allow_for_drift(*chosen)
    return before.ratios[after]


def with_pooled_noise(estimates: Mapping[str, Estimate]) -> dict[str, Estimate]:
    """The kernels' estimates, where those with few measurements learn their noise from all."""
    errors, freedom, units = (
        np.array([(e.ratio.error, e.ratio.freedom, e.error_of_one) for e in estimates.values()])
        .reshape(-1, 3)
        .T
    )
    variances, pooled_freedom = pooled((errors / units) ** 2, freedom)
    result = dict(estimates)
    for place, (kernel, found) in enumerate(estimates.items()):
        if pooled_freedom[place] > freedom[place]:
            error = max(math.sqrt(variances[place]) * found.error_of_one, found.least_error)
            ratio = replace(found.ratio, error=error, freedom=float(pooled_freedom[place]))
            result[kernel] = replace(found, ratio=ratio)
    return result


def _between_runs(before: Sequence[Sample], after: Sequence[Sample]) -> Estimate:
    """A side with a single run is taken to vary between runs as much as the other side does."""
    sides = before, after
    means = [_mean_of_runs(side, before[0]) for side in sides]
    for lone, (side, other) in enumerate((sides, sides[::-1])):
        several = means[1 - lone]
        if len(side) == 1 and several.value > 0:
            variance = several.variance * len(other) * (means[lone].value / several.value) ** 2
            means[lone] = Mean(means[lone].value, variance, several.freedom)
    ratio = independent_ratio(*means)
    counts = len(before), len(after)
    if min(counts) == 1:
        ratio = replace(ratio, freedom=max(counts) - 1)
        # A short lone run has more noise than that. `max` ignores a NaN in its second place.
        within = _mean(min(sides, key=len)[0])
        if within.value > 0:
            ratio = replace(
                ratio, error=max(ratio.error, math.sqrt(within.variance) / within.value)
            )
    return Estimate(ratio, "runs", counts)


def _mean_of_runs(runs: Sequence[Sample], first: Sample) -> Mean:
    """Each run's launches are taken at the grids of `first`, where theirs differ."""
    values = []
    for run in runs:
        mean = run.total / run.count
        if isinstance(first, Durations) and isinstance(run, Durations) and first.shapes_vary:
            found = _like_with_like(first, run)
            if found.at_equal_grids and found.ratio.value > 0:
                mean = found.ratio.value * first.total / first.count
        values.append(mean)
    strata, _ = stratify(np.array(values), np.zeros(len(values), np.int64), trim=False)
    return weighted_sum(strata, np.ones(1))


def _launch_for_launch(
    before: Mapping[str, Sample], after: Mapping[str, Sample]
) -> tuple[Reals, Reals] | None:
    """Both sides' durations, where they work through the same launches in the same order."""
    if before.keys() != after.keys():
        return None
    pairs = []
    for kernel, old in before.items():
        new = after[kernel]
        if isinstance(old, Summary) or isinstance(new, Summary) or old.count != new.count:
            return None
        if not (np.array_equal(old.shapes, new.shapes) or follow_the_same_inputs(old, new)):
            return None
        pairs.append((old.values, new.values))
    old_values, new_values = map(np.concatenate, zip(*pairs, strict=True))
    return (old_values, new_values) if move_together(old_values, new_values) else None


def _mean(sample: Sample) -> Mean:
    strata = sample.strata()
    return weighted_sum(strata, strata.counts / sample.count)


def _like_with_like(before: Durations, after: Durations) -> Estimate:
    """Sets launches against others of their size, so that another mix of sizes is no change."""
    counts = before.count, after.count
    old, new = before.layout(after), after.layout(before)
    same_shapes = np.array_equal(old.shapes, new.shapes)
    regridded = same_shapes and not np.array_equal(old.shape_counts, new.shape_counts)
    regridded &= len(old.shapes) > 1
    if not (same_shapes and min(counts) >= 2 * len(old.shapes)):
        if follow_the_same_inputs(before, after):
            # Other grids for the same inputs are a change in the code, and are not allowed for.
            regridded = before.count != after.count
            before, after = before.first(min(counts)), after.first(min(counts))
        elif sized := at_equal_sizes(before, after):
            before, after, slope_error = sized
            ratio = _by_shape(before, after)
            ratio = replace(ratio, error=math.hypot(ratio.error, slope_error))
            return Estimate(ratio, "launches", counts, at_equal_grids=True)
    ratio = _by_shape(before, after)
    if math.isnan(ratio.error) and max(len(old.shapes), len(new.shapes)) > 1:
        # Too few launches share a grid to show the noise, so the grids' effect counts as noise.
        ratio = _by_shape(*(replace(s, shapes=np.zeros_like(s.shapes)) for s in (before, after)))
    if values := _launch_for_launch({"": before}, {"": after}):
        in_step = paired(*values)
        ratio = in_step if _is_far_narrower(in_step, ratio) else ratio
    return Estimate(ratio, "launches", counts, at_equal_grids=regridded)


def _by_shape(before: Durations, after: Durations) -> Ratio:
    """Where both sides have the same shapes, both are weighed by the baseline's mix of them."""
    old, new = before.layout(after), after.layout(before)
    mixes = old.shape_counts, (old if np.array_equal(old.shapes, new.shapes) else new).shape_counts
    plain: list[tuple[Mean, Reals]] = []
    trimmed: list[tuple[Mean, Reals]] = []
    for side, layout, mix in zip((before, after), (old, new), mixes, strict=True):
        weights = layout.weights(mix)
        for means, trim in ((plain, False), (trimmed, True)):
            strata, residuals = stratify(side.values, layout.groups, trim=trim)
            means.append((weighted_sum(strata, weights), residuals * weights[layout.groups]))
    ratios = [independent_ratio(means[0][0], means[1][0]) for means in (plain, trimmed)]
    ratio = steadier(*ratios)
    if not all((np.diff(side.rounds) > 0).all() for side in (before, after)):
        return ratio
    # These are rounds, though not interleaved ones, so each side drifts by itself.
    drifting = []
    for mean, residuals in plain if ratio is ratios[0] else trimmed:
        factor, freedom = drift(np.nan_to_num(residuals))
        drifting.append(Mean(mean.value, mean.variance * factor, min(mean.freedom, freedom)))
    return independent_ratio(*drifting)


def _is_far_narrower(ratio: Ratio, other: Ratio) -> bool:
    return not ratio.half_width() >= other.half_width() / 2


def _allow_for_drift(ratio: Ratio, residuals: Reals) -> Ratio:
    factor, freedom = drift(residuals)
    error = ratio.error * math.sqrt(factor)
    return replace(ratio, error=error, freedom=min(ratio.freedom, freedom))


def _allow_for_timer(found: Estimate, before: Durations, after: Durations) -> Estimate:
    """The estimate, with its error raised to at least what the timer's resolution causes."""
    ratio = found.ratio
    if math.isnan(ratio.error):
        return found
    step = math.gcd(before.common_divisor, after.common_divisor, TIMER_STEP_NS)
    least = step * math.sqrt(
        (1 / (before.count * ratio.before**2) + 1 / (after.count * ratio.after**2)) / 6
    )
    return replace(found, ratio=replace(ratio, error=max(ratio.error, least)), least_error=least)
