"""Which panels and figures a page holds."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, permutations

from warpdelta.analysis.findings.finding import Kind
from warpdelta.model.origins import has_origins
from warpdelta.views.page.pack import Pack, kind_of
from warpdelta.views.page.panels import Panels
from warpdelta.views.pairs import are_many
from warpdelta.views.steps import best

# With plotly.js, these keep a report under 10 MB and quick to write.
MOST_PAGE_BYTES = 4_900_000
MOST_DETAILED_KERNELS = 60
# Pairs grow with the square of the sides. Past one of these, in all the pairs together, a side is
# set against only the baseline and the step before it.
MOST_PAIRS, MOST_KERNEL_VERDICTS, MOST_LAUNCHES = 1000, 20_000, 20_000_000
_LEADING = 6  # kernels of the opening pair: their causes are there however many sides there are
_DRAWN = ("timeline", "roofline", "build", "rates")
_FIGURES = ("stalls", "metrics", "rules", "lines", "owners")

Sides = tuple[int, int]


class Contents:
    """What goes into a page's `pack`, the most needed first.

    Every pair that is `offered` has its verdicts. One that is `explained` has its findings and
    causes too, and one that is `drawn` its own plots. For the rest, the page shows each side's own.
    """

    def __init__(self, panels: Panels, *, live: bool) -> None:
        self._panels, self.many = panels, are_many(panels.pairs)
        self.pack = Pack()
        self.opening: Sides = (
            0,
            panels.sides.index(best(panels.pairs)[0].after if self.many else panels.pairs[0].after),
        )
        every = list(permutations(range(len(panels.sides)), 2)) or [self.opening]
        near = [(old, new) for old, new in every if old in (0, new - 1)]
        self.all_pairs = live or every == near or self._affordable(len(every))
        self.offered = [self.opening] if live else every if self.all_pairs else near
        self.explained = [p for p in self.offered if p in near or len(panels.sides) <= 3]
        self.drawn = [self.opening] if self.many else self.explained
        self._sides = sorted({side for pair in self.offered for side in pair})
        self._alone = [(side, side) for side in self._sides if self.drawn != self.offered]
        self._live = live
        self.has_origins = any(has_origins(side.profile) for side in panels.sides)
        self.all_sass = True
        self.detailed = 0  # kernels

    def fill(self, size: int) -> None:
        """Packs until the page, which already has `size` bytes, is full."""
        room = MOST_PAGE_BYTES - size
        self._add(own for _, own in groupby(sorted(self._pair_keys(), key=kind_of), kind_of))
        self._add([[_key("diff", number) for number in range(len(self._panels.source.diffs))]])
        diagnosed = self._diagnosed() if self.many else None
        kernels = self._kernels()[: _LEADING if self._live else MOST_DETAILED_KERNELS]
        details = [self._kernel_keys(kernel, diagnosed) for kernel in kernels]
        self.detailed = self._add(details[:1]) + self._add(details[1:], room)
        # SASS is the largest part and the least read, so it gets the room that is left.
        code = [(side, k) for k in kernels[: self.detailed] for side in self._having(k)]
        code.sort(key=lambda own: (own[0] not in self.opening, own not in (diagnosed or ())))
        ids = self._panels.names.ids
        self.all_sass = self._add(([_key("sass", s, ids[k])] for s, k in code), room) == len(code)

    def _add(self, groups: Iterable[Iterable[str]], room: float = math.inf) -> int:
        return self.pack.add(({key: self._panels[key] for key in keys} for keys in groups), room)

    def _affordable(self, pairs: int) -> bool:
        profiles = [side.profile for side in self._panels.sides]
        return (
            pairs <= MOST_PAIRS
            and pairs * max(len(own.kernels) for own in profiles) <= MOST_KERNEL_VERDICTS
            and pairs * max(len(own.launches) for own in profiles) <= MOST_LAUNCHES
        )

    def _pair_keys(self) -> Iterator[str]:
        timing = ["timing", "origins"] if self.has_origins else ["timing"]
        for pair in self.offered:
            names = ["summary", "csv", *timing] if pair in self.explained else ["verdicts"]
            if pair in self.drawn:
                names += _DRAWN
            elif pair in self.explained and self._rates_differ(pair):
                names.append("rates")
            yield from (_key(name, *pair) for name in (*names, "outcome", "files"))
        yield from (_key(name, *pair) for pair in self._alone for name in (*timing, *_DRAWN))
        for side in self._sides:
            yield from (_key("files", side, side), _key("metric_names", side))
        if self.many:
            yield "ladder_csv"

    def _rates_differ(self, pair: Sides) -> bool:
        old, new = (self._panels.sides[side].profile.rates for side in pair)
        return not old.equals(new)

    def _kernels(self) -> list[str]:
        """In the order in which they get room."""
        leading = self._panels.pair.explained(*self.opening).kernels[:_LEADING]
        return list(dict.fromkeys([*leading, *self._panels.kernels]))

    def _diagnosed(self) -> set[tuple[int, str]]:
        """The sides and kernels whose causes are told. One can take a tenth of a second."""
        found = {(side, k) for side in self.opening for k in self._kernels()[:_LEADING]}
        for sides in self.explained:
            pair = self._panels.pair.explained(*sides)
            kernels = pair.kernels[:1]
            if sides[0] == sides[1] - 1:
                told = (Kind.CAUSE_ADDED, Kind.CAUSE_REMOVED, Kind.NEXT_FIX)
                kernels += [f.kernel for f in pair.findings if f.kernel and f.kind in told]
            found |= {(side, kernel) for side in sides for kernel in kernels}
        return found

    def _having(self, kernel: str) -> list[int]:
        return [side for side in self._sides if kernel in self._panels.sides[side].kernels]

    def _kernel_keys(self, kernel: str, diagnosed: set[tuple[int, str]] | None) -> Iterator[str]:
        number = self._panels.names.ids[kernel]
        having = self._having(kernel)
        untold = {s for s in having if diagnosed is not None and (s, kernel) not in diagnosed}
        alone = [pair for pair in self._alone if pair[0] in having]
        yield _key("launches", number)
        yield from (
            _key("why", *pair, number) for pair in self.explained if untold.isdisjoint(pair)
        )
        yield from (_key("facts" if pair[0] in untold else "why", *pair, number) for pair in alone)
        yield from (_key("occupancy", *pair, number) for pair in (*self.drawn, *alone))
        yield from (_key(name, side, number) for side in having for name in _FIGURES)
        yield from (_key("blames", side, number) for side in having if side not in untold)


def _key(name: str, *numbers: int) -> str:
    return "/".join([name, *map(str, numbers)])
