"""Many candidates at a glance: a row for each, the best of them, and what puts any in doubt."""

import math
from dataclasses import dataclass
from typing import Any

from warpdelta.analysis.findings.validity import invalidates
from warpdelta.model.units import MISSING, format_change, round_outwards
from warpdelta.views import summary
from warpdelta.views.subject import Subject

_RESULTS = {
    "same": "same",
    "within_tolerance": "within tolerance",
    "differs": "differs",
    "not_checked": "not checked",
}
_VALIDITY = ("output_differs", "work_differs", "not_comparable", "debug_build")


@dataclass
class Step:
    """One candidate: against the baseline in `head`, and against the row before in `step`."""

    head: summary.Headline
    step: Any
    step_in_doubt: bool  # either of the two rows is

    @property
    def label(self) -> str:
        return self.head.candidate

    @property
    def speed_up(self) -> str:
        ratio = self.head.total.ratio
        return _factor(1 / ratio) if ratio > 0 else MISSING

    @property
    def interval(self) -> str:
        total = self.head.total
        if not total.ratio_low > 0:
            return MISSING
        ends = 1 / total.ratio_high, 1 / total.ratio_low
        if _factor(ends[0]) == _factor(ends[1]):
            ends = round_outwards(*ends, _factor_decimals(ends[0]))
        return " to ".join(map(_factor, ends))

    @property
    def change(self) -> str:
        return format_change(self.step.ratio)

    @property
    def step_verdict(self) -> str:
        if math.isnan(self.step.ratio):
            return ""
        gain_in_doubt = self.step_in_doubt and self.step.verdict == "faster"
        return "in doubt" if gain_in_doubt else str(self.step.verdict)

    @property
    def step_tone(self) -> str:
        return self.step_verdict if self.step_verdict in ("faster", "slower") else ""

    @property
    def result(self) -> str:
        return _RESULTS[self.head.outputs]


def step_rows(subject: Subject) -> list[Step]:
    def rows() -> list[Step]:
        heads = {label: summary.headline(subject, label) for label in subject.candidates}
        doubted = {label for label, head in heads.items() if head.doubt}
        steps = (next(subject.compared("steps", label).itertuples()) for label in heads)
        return [
            Step(head, step, bool(doubted & {head.candidate, step.previous}))
            for head, step in zip(heads.values(), steps, strict=True)
        ]

    return subject.once("step rows", rows)


def baseline_ns(subject: Subject) -> float:
    """Each candidate has its own estimate of it, which differ where stray rounds were trimmed."""
    return float(step_rows(subject)[0].head.total.before_ns)


def per(subject: Subject) -> str:
    return " or ".join(dict.fromkeys(row.head.total.per for row in step_rows(subject)))


def best(subject: Subject) -> tuple[str, str]:
    """The candidate to show in detail, and a sentence on why."""
    rows = step_rows(subject)
    timed = [row for row in rows if not math.isnan(row.head.total.ratio)]
    valid = [row for row in timed if not row.head.doubt]
    if not timed:
        return rows[0].label, f"No candidate's time can be compared. The first is {rows[0].label}."
    chosen = min(valid or timed, key=lambda row: row.head.total.ratio)
    if not valid:
        return chosen.label, f"Every time is in doubt. The shortest is that of {chosen.label}."
    among = " whose time is not in doubt" if len(valid) < len(timed) else ""
    sentence = f"The fastest candidate{among} is {chosen.label}."
    if chosen.head.total.verdict != "faster":
        sentence += " It was not shown to beat the baseline."
    return chosen.label, sentence


def telling_kernels(subject: Subject, candidate: str) -> list[str]:
    """The kernels that changed most against the baseline, and against the row before."""
    timing = subject.ranked(candidate).set_index("kernel")
    previous = subject.compared("steps", candidate)["previous"].iloc[0]
    before = subject.compared("timing", previous).set_index("kernel")["change_ns"]
    step = timing["change_ns"].sub(before, fill_value=0).reindex(timing.index).abs().dropna()
    return list(dict.fromkeys([*timing.index[:1], *step.nlargest(1).index]))


def doubts(subject: Subject) -> list[tuple[list[str], str]]:
    """Each finding against any candidate's timing, the gravest first, with those that it is of."""
    owners: dict[tuple[int, str], list[str]] = {}
    for label in subject.candidates:
        for found in summary.findings(subject, label):
            is_note = found.kind == "work_differs" and not invalidates(found.kind, found.text)
            if found.kind in _VALIDITY and not is_note:
                owners.setdefault((_VALIDITY.index(found.kind), found.text), []).append(label)
    return [(owners[key], key[1]) for key in sorted(owners, key=lambda key: key[0])]


def _factor(factor: float) -> str:
    return f"{factor:,.{_factor_decimals(factor)}f}×"


def _factor_decimals(factor: float) -> int:
    return 1 if factor >= 10 else 2 if factor >= 0.1 else 3
