"""A cause of slowness, and how a function becomes the rule that finds one."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal
from warpdelta.analysis.kernel_rows import Line, Place

INSTRUCTIONS = "instructions"  # how often each ran, which the source page has


@dataclass(frozen=True)
class Symptom:
    """What a rule saw. Without a `removal`, the counters do not allow an estimate."""

    evidence: str
    advice: str
    removal: Removal | None
    lines: Mapping[Line, float] = field(default_factory=dict)  # how much of it each line has

    @property
    def place(self) -> Place | None:
        """The line that has the most of it."""
        return max(self.lines, key=self.lines.__getitem__).place if self.lines else None


Find: TypeAlias = Callable[[Counters], Symptom | None]


@dataclass(frozen=True)
class Cause:
    words: str  # ends the sentence "40% of the kernel is ..."
    find: Find
    needs: str  # a key of `Counters`, or INSTRUCTIONS
    in_libraries: bool
    adds_instructions: bool

    def can_be_checked(self, counters: Counters) -> bool:
        if self.needs == INSTRUCTIONS:
            return counters.code.has_counts
        return not math.isnan(counters[self.needs])


CAUSES: dict[str, Cause] = {}


def cause(
    words: str,
    *,
    needs: str = INSTRUCTIONS,
    in_libraries: bool = False,
    adds_instructions: bool = False,
) -> Callable[[Find], Find]:
    """Registers the decorated function as the rule for the cause of its name.

    Only a cause that a caller can do something about is looked for `in_libraries`. One that
    `adds_instructions` gives their executions as its symptom's `lines`.
    """

    def register(find: Find) -> Find:
        CAUSES[find.__name__] = Cause(words, find, needs, in_libraries, adds_instructions)
        return find

    return register
