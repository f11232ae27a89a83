"""Two sides' time by operator and by line of Python, which stay when kernels are fused."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import rows_of
from warpdelta.analysis.timing.durations import Durations
from warpdelta.analysis.timing.lengths import Lengths
from warpdelta.analysis.timing.samples import RunSamples, run_samples
from warpdelta.analysis.timing.tables import Pairing
from warpdelta.analysis.timing.verdicts import Judgement, Verdict
from warpdelta.model.origins import has_origins
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import labelled

# A run's samples by operator. "" holds the launches that have none.
ByOperator: TypeAlias = dict[str, RunSamples]

_LEAST_IN_COMMON = 0.1  # of either side's time


class Line(NamedTuple):
    file: str
    number: int | None
    source: str


class Share(NamedTuple):
    """One kernel's launches from one origin, in a call or a run. Each pair has a value a side."""

    line: Line | None
    operator: str | None
    kernel: str
    launches: tuple[float, ...]
    ns: tuple[float, ...]


@dataclass(frozen=True)
class _Part(Pairing):
    """Some of a pairing's launches. Only the whole can tell how long each recording is."""

    whole: Lengths

    @property
    def lengths(self) -> Lengths:
        return self.whole


def samples_by_operator(run: ProfileData, whole: RunSamples) -> ByOperator:
    launches = run.launches
    if launches["operator"].isna().all():
        return {"": whole} if has_origins(run) else {}
    groups = launches.groupby(["operator", "kernel"], observed=True, dropna=False, sort=False)
    codes = groups.ngroup().to_numpy()
    firsts = launches.iloc[np.unique(codes, return_index=True)[1]]
    # The samples are made as a kernel's are, with each operator's use of it as a kernel by itself.
    names = [str(number) for number in range(len(firsts))]
    split = run_samples(ProfileData(launches=launches.assign(kernel=labelled(codes, names))))
    parts: ByOperator = defaultdict(lambda: replace(whole, kernels={}, starts={}, ranges={}))
    for name, (operator, kernel) in zip(names, rows_of(firsts, "operator", "kernel"), strict=True):
        if name in split.kernels:
            part = parts[operator or ""]
            part.kernels[kernel], part.starts[kernel] = split.kernels[name], split.starts[name]
    return {operator: _with_own_calls(part) for operator, part in parts.items()}


def _with_own_calls(part: RunSamples) -> RunSamples:
    if not part.calls:
        return part
    rounds = part.calls.rounds
    sums = [own.by_round(rounds) for own in part.kernels.values() if isinstance(own, Durations)]
    values, shapes = (np.sum([getattr(s, key) for s in sums], 0) for key in ("values", "shapes"))
    return replace(part, calls=Durations(values, shapes, rounds))


def compare_operators(
    before: Sequence[ByOperator], after: Sequence[ByOperator], whole: Pairing
) -> pd.DataFrame:
    """The largest change first. Empty unless every run has origins, and one names an operator."""
    operators = list(dict.fromkeys(name for run in (*before, *after) for name in run))
    if not (all(before) and all(after) and any(operators)):
        return pd.DataFrame()
    rows = []
    for operator in operators:
        old, new = ([run[operator] for run in side if operator in run] for side in (before, after))
        tests = whole.candidates * len(operators)
        part = _Part(old, new, whole.interleaved, whole.floor, tests, whole.lengths)
        (old_launches, old_ns), (new_launches, new_ns) = (_work(s, whole) for s in (old, new))
        if old and new:
            judgement = part.total
        elif old:
            judgement = Judgement(Verdict.GONE, "It launches only in the baseline.", old_ns, 0)
        else:
            judgement = Judgement(Verdict.NEW, "It launches only in the candidate.", 0, new_ns)
        more = {"before_launches": old_launches, "after_launches": new_launches}
        more["change_ns"] = judgement.after_ns - judgement.before_ns
        rows.append({"operator": operator or None, **judgement.row(), **more})
    return pd.DataFrame(rows).sort_values("change_ns", key=abs, ascending=False, kind="stable")


def _work(runs: Sequence[RunSamples], whole: Pairing) -> tuple[float, float]:
    """The launches and their time in a call or a run."""
    works = [whole.lengths.work(run, kernel) for run in runs for kernel in run.kernels]
    count = max(len(runs), 1)
    return sum(w.launches for w in works) / count, sum(w.ns for w in works) / count


def shares_of(origins: Sequence[pd.DataFrame], work: Sequence[pd.DataFrame]) -> list[Share]:
    """Each side's `work` (kernel, launches, total_ns), divided as that side's `origins` are.

    So these add up to the kernels' figures, whatever a comparison has scaled those to.
    """
    divided = [_divided(own, totals) for own, totals in zip(origins, work, strict=True)]
    moved = _moved_lines(*({line for line, _, _ in divided[at] if line} for at in (0, -1)))
    figures: dict[tuple[Line | None, str | None, str], list[list[float]]] = {}
    for place, side in enumerate(divided):
        for (line, operator, kernel), own in side.items():
            key = moved.get(line, line) if line and not place else line, operator, kernel
            launches, ns = figures.setdefault(key, [[0.0] * len(divided) for _ in range(2)])
            launches[place] += own[0]
            ns[place] += own[1]
    return [Share(*key, tuple(launches), tuple(ns)) for key, (launches, ns) in figures.items()]


def lines_compare(shares: Sequence[Share]) -> bool:
    """Whether the sides have lines in common. If each has its own, none gained or lost anything.

    So it is with two separate functions, and with a model against its CUDA graph.
    """
    common = {s.line for s in shares if s.launches[0]} & {s.line for s in shares if s.launches[-1]}
    return any(
        sum(share.ns[side] for share in shares if share.line and share.line in common)
        > _LEAST_IN_COMMON * sum(share.ns[side] for share in shares)
        for side in (0, -1)
    )


def _divided(
    origins: pd.DataFrame, work: pd.DataFrame
) -> dict[tuple[Line | None, str | None, str], tuple[float, float]]:
    figures = ["launches", "total_ns"]
    own = origins[figures].astype(float)
    shares = own / own.groupby(origins["kernel"]).transform("sum")
    wanted = work.set_index("kernel")[figures].astype(float).reindex(origins["kernel"]).to_numpy()
    table = origins.assign(**(shares * wanted).fillna(0))
    columns = ("file", "line", "source", "operator", "kernel", *figures)
    return {
        (Line(file, number, (source or "").strip()) if file else None, operator, kernel): (
            count,
            ns,
        )
        for file, number, source, operator, kernel, count, ns in rows_of(table, *columns)
    }


def _moved_lines(before: set[Line], after: set[Line]) -> dict[Line, Line]:
    """The candidate's line for each of the baseline's: by its text, or else by its number."""
    moved = _with_equal_text(before, after, lambda line: line.file)
    # A notebook's cell has another name each time that it runs.
    kept = {line.file for line in before} & {line.file for line in after}
    olds, news = ({line for line in side if line.file not in kept} for side in (before, after))
    moved |= _with_equal_text(olds, news, lambda line: "")
    edited = {line[:2]: line for line in after - set(moved.values())}
    return {old: edited[old[:2]] for old in before if old[:2] in edited} | moved


def _with_equal_text(
    before: set[Line], after: set[Line], scope: Callable[[Line], str]
) -> dict[Line, Line]:
    texts: dict[tuple[str, str], tuple[list[Line], list[Line]]] = defaultdict(lambda: ([], []))
    for place, side in enumerate((before, after)):
        for line in sorted(side, key=lambda line: (line.number or 0, line.file)):
            texts[scope(line), line.source][place].append(line)
    return {
        old: new
        for (_, source), (olds, news) in texts.items()
        if source and len(olds) == len(news)
        for old, new in zip(olds, news, strict=True)
    }
