"""What a fix is worth.

A kernel's time has two lower bounds. One is its busiest unit. The other is latency: the time that
its warps would take if they never queued for a unit. A cause accounts for a part of some units'
work and of some stalls. Take those parts away, and the bounds that are left give the new time.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.kernel_rows import Reals

K = TypeVar("K")

# The share of its nominal peak that a unit can sustain, where that is not 95%.
_SUSTAINED = {Unit.DRAM: 0.9, Unit.L2: 0.85}
# Starting a launch and draining it take about this long, whatever the kernel does.
FIXED_NS = 3000
_LEAST_VARIABLE = 0.1  # the share of the shortest kernel that is left when it is fused
_MOST_GAIN = 0.999
# The two bounds are joined by a norm of this order: where they are close, both slow the kernel.
_SOFTNESS = 3
# Waiting for one's turn at a unit, which that unit's own bound accounts for.
_QUEUEING = ("not_selected", "math_pipe_throttle", "lg_throttle", "mio_throttle", "tex_throttle")
UNKNOWN_STALLS = "unknown"  # stands for all of them, in a profile without stall reasons
_PIPES = {
    Unit.FP32: r"F(ADD|MUL|FMA)|IMAD|IMUL|H(ADD|MUL|FMA)",
    Unit.INTEGER: r"IADD|ISETP|LOP|SHF|LEA|SEL|FSEL|FSETP|FMNMX|IMNMX|VI|PRMT|MOV|IABS",
    Unit.FP64: r"D(ADD|MUL|FMA|SETP|MNMX)|(F2F|I2F|F2I)\S*F64",
    Unit.SPECIAL: r"MUFU|F2F\b|I2F\b|F2I\b|FRND|POPC|FLO|BREV",
    Unit.CONTROL: r"BAR|BRX|LDC",
    Unit.L1: r"(LD|ST)[GSL]?\b|LDSM|SHFL|ATOM|RED",
}


@dataclass(frozen=True)
class Removal:
    """What a fix takes away, in shares from 0 to 1."""

    work: Mapping[Unit, float] = field(default_factory=dict)
    stalls: Mapping[str, float] = field(default_factory=dict)
    more_warps: float = 1  # how many times as many warps then hide each other's latency
    spreads: bool = False  # the work evenly over the multiprocessors
    launch: bool = False  # its fixed cost, by fusing the kernel with another

    def __or__(self, other: "Removal") -> "Removal":
        """Where both name a unit or a stall reason, `other` holds."""
        return Removal(
            {**self.work, **other.work},
            {**self.stalls, **other.stalls},
            self.more_warps * other.more_warps,
            self.spreads or other.spreads,
            self.launch or other.launch,
        )

    def __add__(self, other: "Removal") -> "Removal":
        """Both fixes: each takes its share of what the other leaves."""
        return Removal(
            _both(self.work, other.work),
            _both(self.stalls, other.stalls),
            self.more_warps * other.more_warps,
            self.spreads or other.spreads,
            self.launch or other.launch,
        )

    def part(self, share: float) -> "Removal":
        """The same fix, of only this share of the work and the stalls."""
        return replace(
            self,
            work={unit: share * gone for unit, gone in self.work.items()},
            stalls={reason: share * gone for reason, gone in self.stalls.items()},
        )


def _both(first: Mapping[K, float], second: Mapping[K, float]) -> dict[K, float]:
    return {
        key: 1 - (1 - first.get(key, 0)) * (1 - second.get(key, 0)) for key in {*first, *second}
    }


def of_instructions(counters: Counters, shares: Reals) -> Removal:
    """What goes with this share of each instruction's executions."""
    code = counters.code

    def part(weights: Reals) -> float:
        return float(shares @ weights / weights.sum()) if weights.any() else 0.0

    work = {unit: part(code.executed * code.matching(opcodes)) for unit, opcodes in _PIPES.items()}
    work |= dict.fromkeys((Unit.ISSUE, Unit.COMPUTE), part(code.executed))
    stalls = {reason: part(samples) for reason, samples in code.stalls.items()}
    for reason in ("barrier", "drain"):  # waits for other warps and for stores, wherever sampled
        stalls.pop(reason, None)
    return Removal(work, stalls)


def crowding(counters: Counters, work: Mapping[Unit, float]) -> float:
    """The largest share of the kernel's time for which this work keeps a unit busy."""
    return max(counters.busy.get(unit, 0) * share for unit, share in work.items())


def sustained_shares(counters: Counters) -> dict[Unit, float]:
    """How near each unit is to what it can sustain."""
    return {unit: min(1, busy / _SUSTAINED.get(unit, 0.95)) for unit, busy in counters.busy.items()}


def gain(counters: Counters, removal: Removal) -> float:
    """The share of the kernel's time that the fix saves."""
    before, after = _bounds(counters, Removal()), _bounds(counters, removal)
    left = np.linalg.norm(after, _SOFTNESS) / np.linalg.norm(before, _SOFTNESS)
    variable = 1 - FIXED_NS / counters["duration_ns"] if counters["duration_ns"] > 0 else 1
    variable = max(variable, _LEAST_VARIABLE) if removal.launch else variable
    saved = variable * (1 - float(left)) + removal.launch * (1 - variable)
    return max(0.0, min(saved, 1 - after[0], _MOST_GAIN))


def _bounds(counters: Counters, removal: Removal) -> tuple[float, float]:
    """The busiest unit's bound and latency's, as shares of today's time."""
    # All multiprocessors share DRAM and L2. Any other unit counts in the one that works longest.
    working = 1 if removal.spreads else counters.working_share
    busiest = max(
        min(1, share / (1 if unit in (Unit.DRAM, Unit.L2) else working))
        * (1 - removal.work.get(unit, 0))
        for unit, share in sustained_shares(counters).items()
    )
    stalls = dict(counters.stalls) or {UNKNOWN_STALLS: 1.0}
    # A warp at a barrier waits for other warps, so that time shrinks along with theirs.
    at_barriers = min(stalls.pop("barrier", 0.0), 0.95)
    own = sum(
        share * (1 - removal.stalls.get(reason, 0))
        for reason, share in stalls.items()
        if reason not in _QUEUEING
    )
    kept_barriers = at_barriers * (1 - removal.stalls.get("barrier", 0)) / (1 - at_barriers)
    return busiest, own * (1 + kept_barriers) / removal.more_warps
