"""What the collector reads from the GPU, before it becomes tables."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias


class Function(NamedTuple):
    """A kernel's machine code. Two builds of one kernel differ in their cubin's checksum."""

    name: str  # mangled
    checksum: int


# Offset in the function -> a stall reason or the name of a count -> how many.
ByInstruction: TypeAlias = dict[int, dict[str, int]]


@dataclass
class Samples:
    functions: dict[Function, ByInstruction] = field(default_factory=dict)
    calls: int = 1  # of the measured code
    cycles_per_sample: int = 0
    dropped_share: float = 0.0


@dataclass
class Readings:
    """Any part can be empty, with a note that says why."""

    metrics: dict[int, dict[str, float]] = field(default_factory=dict)  # by a launch's position
    samples: Samples = field(default_factory=Samples)
    counts: dict[Function, ByInstruction] = field(default_factory=dict)  # of one call
    cubins: dict[Function, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # notes too, on what ncu may be able to get
