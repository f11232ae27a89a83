"""GPU time folded by line of Python, operator and kernel."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from warpdelta.analysis.comparison_data import COMPARISON_TABLES
from warpdelta.analysis.origins import Line, Share, shares_of
from warpdelta.model.origins import has_origins, summarise_origins
from warpdelta.model.schema import table_of
from warpdelta.model.units import format_launches, format_time, signed_time
from warpdelta.views.blocks import Bar, Cell, Segment, Tone, left_out
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.pairs import Pair
from warpdelta.views.text import format_share
from warpdelta.views.variants import Variant

NO_LINE, NO_OPERATOR = "Unknown line", "No operator"
_MOST_ROWS, _MOST_INSIDE = 60, 20


@dataclass
class Group:
    """The shares that have one key. Each pair has a value for each side."""

    key: Any
    shares: list[Share]
    launches: tuple[float, ...]
    ns: tuple[float, ...]

    @property
    def size(self) -> float:
        """The change in time or, of a lone profile, the time."""
        return round(self.ns[-1] - sum(self.ns[:-1]), 3)


@dataclass
class Fold:
    name: Cell
    code: str
    cells: list[Cell]
    inside: list["Fold"]
    left_out: str  # of those inside


class Folds(NamedTuple):
    levels: list[str]
    sides: Sequence[Variant]
    per: str
    folds: list[Fold]
    left_out: str
    lacks_lines: bool


def pair_shares(pair: Pair) -> list[Share]:
    """Empty unless every side has origins."""
    profiles = [side.profile for side in pair.sides]
    if not all(map(has_origins, profiles)):
        return []
    work = [pair.after.profile.kernels]
    if pair.compared:
        timing = table_of(pair.timing, COMPARISON_TABLES["timing"])
        work = [
            timing.assign(launches=timing[f"{side}_launches"], total_ns=timing[f"{side}_total_ns"])
            for side in ("before", "after")
        ]
    return shares_of([summarise_origins(profile) for profile in profiles], work)


def grouped(shares: Iterable[Share], key: Callable[[Share], Hashable]) -> list[Group]:
    """The largest first."""
    members: dict[Hashable, list[Share]] = {}
    for share in shares:
        members.setdefault(key(share), []).append(share)
    groups = [
        Group(name, own, _sums(s.launches for s in own), _sums(s.ns for s in own))
        for name, own in members.items()
    ]
    return sorted(groups, key=lambda group: -abs(group.size))


def _sums(rows: Iterable[tuple[float, ...]]) -> tuple[float, ...]:
    return tuple(map(sum, zip(*rows, strict=True)))


def place_of(line: Line | None) -> str:
    return NO_LINE if line is None else f"{line.file}:{line.number}".removesuffix(":None")


def origin_folds(pair: Pair, names: KernelNames, *, source: bool) -> Folds:
    """Without `source`, or where no line is known, the folds start at the operators."""
    shares = pair_shares(pair)
    by_line = source and any(share.line for share in shares)
    levels = ["line"] * by_line + ["operator"] * any(s.operator for s in shares) + ["kernel"]
    top = grouped(shares, attrgetter(levels[0]))
    whole = sum(share.ns[-1] for share in shares) or 1
    # A part can change by more than its whole does, so all depths set the bars' scale.
    keys = [attrgetter(*levels[: depth + 1]) for depth in range(len(levels))]
    reach = max((abs(group.size) for key in keys for group in grouped(shares, key)), default=0) or 1

    def fold(group: Group, depth: int) -> Fold:
        level, *deeper = levels[depth:]
        inside = grouped(group.shares, attrgetter(deeper[0])) if deeper else []
        return Fold(
            _name(level, group.key, names),
            group.key.source if level == "line" and group.key else "",
            _cells(group, pair, whole, reach),
            [fold(each, depth + 1) for each in inside[:_MOST_INSIDE]],
            left_out(len(inside) - _MOST_INSIDE, deeper[0]) if deeper else "",
        )

    return Folds(
        levels=levels,
        sides=pair.variants,
        per=pair.total.per if pair.compared else "",
        folds=[fold(group, 0) for group in top[:_MOST_ROWS]],
        left_out=left_out(len(top) - _MOST_ROWS, levels[0]),
        lacks_lines=source and not by_line,
    )


def _name(level: str, key: Any, names: KernelNames) -> Cell:
    if level == "kernel":
        return Cell(names.get(key, key), hint=key)
    text = place_of(key) if level == "line" else key or NO_OPERATOR
    return Cell(text, Tone.PLAIN if key else Tone.SOFT)


def _cells(group: Group, pair: Pair, whole: float, reach: float) -> list[Cell]:
    colour, width = pair.after.variant.colour, round(100 * abs(group.size) / reach, 1)
    if pair.compared:
        figure = Cell(signed_time(group.size))
        bar = Bar([Segment(50 - width / 2 * (group.size < 0), width / 2, colour)], zero=50)
    else:
        figure, bar = Cell(format_share(group.size / whole)), Bar([Segment(0, width, colour)])
    times = [Cell(format_time(ns) if ns else "–") for ns in group.ns]
    launches = Cell(format_launches(group.launches[0], group.launches[-1]))
    return [launches, *times, figure, Cell(figure.text, bar=bar)]
