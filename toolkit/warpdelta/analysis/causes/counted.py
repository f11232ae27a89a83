"""A change that removes or adds a part of a cause, told from the instructions that ran.

The gains of the two sides rest on samples, so a small difference between them may be noise.
Executions are counted exactly, and also show whether the rest of the kernel stayed as it was.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from warpdelta.analysis.causes.cause import CAUSES
from warpdelta.analysis.causes.counters import Unit
from warpdelta.analysis.causes.estimate import gain
from warpdelta.analysis.causes.kernel import KernelDiagnosis
from warpdelta.analysis.kernel_rows import Line, Place

LEAST_COUNTED_GAIN = 0.03
# The other instructions may go the other way by this share of the cause's change, as when a load
# replaces a computation. If they go along with it, the kernel just has another amount of work.
_MOST_OTHERS = 0.5


class Counted(NamedTuple):
    ratio: float  # the estimate of the kernel's time after over its time before
    line: Line  # where the cause changed most, on the side that has more of it
    on_line: tuple[float, float]  # its executions there, before and after


def counted_change(cause: str, before: KernelDiagnosis, after: KernelDiagnosis) -> Counted | None:
    """None unless both sides have the cause, and its instructions are most of what changed."""
    old, new = before.symptoms.get(cause), after.symptoms.get(cause)
    if not (CAUSES[cause].adds_instructions and old and old.lines and new and new.lines):
        return None
    fell = sum(old.lines.values()) - sum(new.lines.values())
    all_fell = before.counters.code.executed.sum() - after.counters.code.executed.sum()
    side, more, less = (before, old, new) if fell > 0 else (after, new, old)
    own, executed = sum(more.lines.values()), side.counters.code.executed.sum()
    others = (all_fell - fell) / fell if fell else math.inf
    in_proportion = min(1.0, (executed - own) / own)
    if not (more.removal and -_MOST_OTHERS < others < _MOST_OTHERS * in_proportion):
        return None
    gone = min(abs(fell), abs(all_fell)) / executed
    part = min(1.0, gone / more.removal.work[Unit.ISSUE])  # of what the whole fix would save
    left = 1 - gain(side.counters, more.removal.part(part))
    had, has = _by_text(more.lines), _by_text(less.lines)
    line = max(more.lines, key=lambda line: (had[_text(line)] - has[_text(line)], more.lines[line]))
    counts = had[_text(line)], has[_text(line)]
    if fell > 0:
        return Counted(left, line, counts)
    return Counted(1 / left, line, counts[::-1])


def _text(line: Line) -> str | Place:
    """An edit moves the lines below it, so a line is known by its text where there is one."""
    return line.source or line.place


def _by_text(lines: Mapping[Line, float]) -> defaultdict[str | Place, float]:
    sums: defaultdict[str | Place, float] = defaultdict(float)
    for line, executions in lines.items():
        sums[_text(line)] += executions
    return sums
