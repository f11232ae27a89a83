"""Any side of a comparison against any other, worked out when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

from warpdelta.analysis.compare import Variants
from warpdelta.views.pairs import Pair, all_sides


class AnyPair:
    """Sides are numbered from the baseline's 0. A side against itself is that profile alone."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._sides, self._floor = all_sides(pairs), pairs[0].floor
        self._known = {(own, own): Pair([side], {}) for own, side in enumerate(self._sides)}
        self._known |= {(0, self._sides.index(pair.after)): pair for pair in pairs}

    def explained(self, before: int, after: int) -> Pair:
        """With all of a comparison's tables."""
        if (before, after) not in self._known or not self._known[before, after].explained:
            tables = self._variants.compare(before, after)
            self._known[before, after] = Pair([self._sides[before], self._sides[after]], tables)
        return self._known[before, after]

    def judged(self, before: int, after: int) -> Pair:
        """With its verdicts at least, which take a small part of the time."""
        if (before, after) not in self._known:
            sides = [self._sides[before], self._sides[after]]
            self._known[before, after] = Pair(sides, {}, judged=self._variants.judge(before, after))
        return self._known[before, after]

    @cached_property
    def _variants(self) -> Variants:
        return Variants([side.runs for side in self._sides], self._floor)
