"""One run's measurements of one thing, and which of them did the same work."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from warpdelta.analysis.timing.statistics import (
    Integers,
    Reals,
    Series,
    Strata,
    is_beyond_outliers,
    repeat_period,
    stratify,
)

_FEWEST_FOR_A_SLOPE = 3
_LAUNCHES_IN_A_SIZE_CLASS = 10
_MOST_SIZE_CLASSES = 8
# How far the slope of time against size may be off, between sizes that only one side has.
_MODEL_ERROR = 0.01


@dataclass(frozen=True)
class Layout:
    """Launches grouped by shape, then by their position in a sequence that repeats."""

    groups: Integers
    shapes: Integers
    shape_counts: Integers
    periods: Integers

    def weights(self, shape_counts: Integers) -> Reals:
        # Weigh each position of a period equally, so that an unfinished last period adds no bias.
        return np.repeat(shape_counts / shape_counts.sum() / self.periods, self.periods)


@dataclass(frozen=True)
class Durations:
    """One run's measurements of one thing, in the order in which they were made."""

    values: Reals
    shapes: Integers  # equal for launches with one grid and block, in any profile
    rounds: Integers
    threads: Reals | None = None  # of each launch; NaN where its shape is unknown

    @classmethod
    def alike(cls, values: Iterable[float]) -> "Durations":
        """Measurements of equal work, one in each round."""
        array = np.fromiter(values, float)
        return cls(array, np.zeros(len(array), np.int64), np.arange(len(array)))

    @property
    def count(self) -> int:
        return len(self.values)

    @cached_property
    def total(self) -> float:
        return float(self.values.sum())

    @cached_property
    def shapes_vary(self) -> bool:
        return bool(np.ptp(self.shapes))

    @cached_property
    def common_divisor(self) -> int:
        return int(np.gcd.reduce(self.values.astype(np.int64)))

    def rounds_shared_with(self, other: "Durations") -> Integers:
        ours, theirs = self._own_rounds, other._own_rounds
        return ours if np.array_equal(ours, theirs) else np.intersect1d(ours, theirs)

    def round_means(self, rounds: Integers) -> Series:
        """In these of its rounds."""
        return self._own_means if len(rounds) == len(self._own_rounds) else self._means(rounds)

    @cached_property
    def _own_rounds(self) -> Integers:
        return np.unique(self.rounds)

    @cached_property
    def _own_means(self) -> Series:
        return self._means(self._own_rounds)

    def _means(self, rounds: Integers) -> Series:
        sums = np.bincount(self.rounds, self.values)
        return Series(np.asarray(sums[rounds] / np.bincount(self.rounds)[rounds], float))

    def scaled(self, factor: float) -> "Durations":
        return self if factor == 1 else replace(self, values=self.values * factor)

    def first(self, count: int) -> "Durations":
        threads = None if self.threads is None else self.threads[:count]
        return Durations(self.values[:count], self.shapes[:count], self.rounds[:count], threads)

    def by_round(self, rounds: Integers) -> "Durations":
        """The sum in each of these rounds, which are in order and include all of its own."""
        if np.array_equal(self.rounds, rounds):
            return self
        count = len(rounds)
        places = np.minimum(np.searchsorted(rounds, self.rounds), count - 1)
        shapes = np.zeros(count, np.int64)
        np.add.at(shapes, places, self.shapes)

        def summed(column: Reals) -> Reals:
            return np.bincount(places, column, count).astype(float)

        threads = None if self.threads is None else summed(self.threads)
        return Durations(summed(self.values), shapes, rounds, threads)

    def strata(self, other: "Sample | None" = None) -> Strata:
        return stratify(self.values, self.layout(other).groups, trim=False)[0]

    def layout(self, other: "Sample | None" = None) -> Layout:
        """A period that a few outliers could have made counts only if `other` has it too."""
        seen, certain = self._layouts
        if seen is certain or not isinstance(other, Durations):
            return certain
        return seen if np.array_equal(seen.periods, other._layouts[0].periods) else certain

    @cached_property
    def _layouts(self) -> tuple[Layout, Layout]:
        """With every period that was seen, and with only the certain ones."""
        shapes, groups, counts = np.unique(self.shapes, return_inverse=True, return_counts=True)
        order, firsts = np.argsort(groups, kind="stable"), np.cumsum(counts) - counts
        places = np.empty(self.count, np.int64)  # among the launches of its shape
        places[order] = np.arange(self.count) - np.repeat(firsts, counts)
        seen, certain = np.ones((2, len(shapes)), np.int64)
        for shape in np.flatnonzero(counts > 1):
            values = self.values[order[firsts[shape] : firsts[shape] + counts[shape]]]
            seen[shape] = period = repeat_period(values)
            certain[shape] = period if period > 1 and is_beyond_outliers(values, period) else 1

        def layout(periods: Integers) -> Layout:
            numbers = (np.cumsum(periods) - periods)[groups] + places % periods[groups]
            return Layout(numbers, shapes, counts, periods)

        sure = layout(certain)
        return sure if np.array_equal(seen, certain) else layout(seen), sure


@dataclass(frozen=True)
class Summary:
    """Count, total and spread: all that a summary export keeps of the measurements."""

    count: int
    total: float
    stddev: float

    def scaled(self, factor: float) -> "Summary":
        return Summary(self.count, self.total * factor, self.stddev * factor)

    def strata(self, other: "Sample | None" = None) -> Strata:
        variance = self.stddev**2 / self.count if self.count > 1 else math.nan
        figures = (self.count, self.total / self.count, variance, self.count - 1)
        return Strata(*(np.array([figure], float) for figure in figures))


Sample: TypeAlias = Durations | Summary


def _log_sizes(durations: Durations) -> Reals | None:
    """None unless the number of threads is known, and varies."""
    threads = durations.threads
    if threads is None or durations.count < _FEWEST_FOR_A_SLOPE or not (threads > 0).all():
        return None
    return np.log(threads) if np.ptp(threads) else None


def follow_the_same_inputs(before: Durations, after: Durations) -> bool:
    """Whether the grids grow and shrink in step, launch for launch, even if they are not equal."""
    count = min(before.count, after.count)
    old, new = (_log_sizes(side.first(count)) for side in (before, after))
    if old is None or new is None:
        return False
    # Among a few launches, unrelated grids are often roughly in step.
    needed = 0.9 if count > 10 else 0.999
    return bool(np.asarray(np.corrcoef(old, new))[0, 1] > needed)


def at_equal_sizes(
    before: Durations, after: Durations
) -> tuple[Durations, Durations, float] | None:
    """Both sides in classes of like size, with each time scaled to the middle of its class.

    The time is taken to be a power of the number of threads plus a constant, alike on both
    sides. The third value is the error that this adds to the logarithm of the ratio. None where
    the sizes do not vary, or the time does not follow them.
    """
    old, new = _log_sizes(before), _log_sizes(after)
    if old is None or new is None:
        return None
    times = _centred(np.log1p(before.values), np.log1p(after.values))
    # A launch's fixed cost is worth some number of threads. Take the number that fits best.
    offsets = np.median(old) + np.append(-np.inf, np.linspace(-4, 2, 25))
    fits = [_centred(np.logaddexp(old, at), np.logaddexp(new, at)) for at in offsets]
    best = int(np.argmax([(sizes @ times) ** 2 / (sizes @ sizes) for sizes in fits]))
    sizes, old, new = fits[best], np.logaddexp(old, offsets[best]), np.logaddexp(new, offsets[best])
    slope = float(sizes @ times / (sizes @ sizes))
    misfit = times - slope * sizes
    slope_error = math.sqrt(misfit @ misfit / (len(sizes) - 4) / (sizes @ sizes))
    if not slope > 4 * slope_error:
        return None

    # The classes divide the sizes that both sides have, so that each class is on both.
    both = np.concatenate([old, new])
    shared = both[(both >= max(old.min(), new.min())) & (both <= min(old.max(), new.max()))]
    wanted = min(len(shared) // 2 // _LAUNCHES_IN_A_SIZE_CLASS, _MOST_SIZE_CLASSES)
    for count in range(max(wanted, 1), 0, -1):
        edges = np.quantile(shared, np.arange(1, count) / count) if count > 1 else np.empty(0)
        classes = [np.searchsorted(np.unique(edges), side) for side in (old, new)]
        members = [np.bincount(own, minlength=max(map(np.max, classes)) + 1) for own in classes]
        if min(map(np.min, members)) >= _FEWEST_FOR_A_SLOPE:
            break
    # A class's middle is the size at which the baseline's launches in it keep their sum.
    spent = np.bincount(classes[0], before.values)
    middles = spent / np.maximum(
        np.bincount(classes[0], before.values / np.exp(slope * old)), 1e-300
    )
    scaled = [
        Durations(side.values / np.exp(slope * logs) * middles[own], own, side.rounds)
        for side, logs, own in zip((before, after), (old, new), classes, strict=True)
    ]
    gaps = np.bincount(classes[1], new) / members[1] - np.bincount(classes[0], old) / members[0]
    gap = abs(float(np.average(gaps, weights=spent)))
    return scaled[0], scaled[1], math.hypot(slope_error, _MODEL_ERROR * slope) * gap


def _centred(*sides: Reals) -> Reals:
    return np.concatenate([side - side.mean() for side in sides])
