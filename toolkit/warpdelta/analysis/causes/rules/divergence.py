"""A warp's threads take different paths, so each instruction serves only a few of them."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.code import Code
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import UNKNOWN_STALLS, Removal, of_instructions
from warpdelta.analysis.kernel_rows import Reals

_MOST_LANES = 24
_SAVED = 0.9  # sorting or compacting the work has a cost of its own


@cause("divergence", needs="lanes")
def divergence(counters: Counters) -> Symptom | None:
    code, lanes = counters.code, counters["lanes"]
    if not lanes < _MOST_LANES:
        return None
    idle = _SAVED * (1 - lanes / 32)
    waits = {*counters.stalls, UNKNOWN_STALLS} - {"long_scoreboard", "barrier"}
    removal = Removal(
        dict.fromkeys(set(Unit) - {Unit.DRAM, Unit.L2}, idle), dict.fromkeys(waits, idle)
    )
    shares = np.full(len(code), idle)
    blame = code.executed * shares
    if code.counted("threads").any():
        shares = _SAVED * (1 - code.counted("threads") / np.maximum(32 * code.executed, 1))
        removal, blame = of_instructions(counters, shares), _idle_lanes_by_branch(code)
    block = counters["threads_per_block"]
    advice = (
        "Sort or compact the work, so that a warp's 32 threads take the same path equally often."
    )
    return Symptom(
        f"{lanes:.1f} of 32 lanes at work",
        f"Use blocks of a multiple of 32 threads, not {block:.0f}."
        if block < _MOST_LANES
        else advice,
        removal,
        code.by_line(blame),
    )


def _idle_lanes_by_branch(code: Code) -> Reals:
    """Each instruction's idle lanes, moved to the branches at which they left.

    Code is laid out as it is nested, so the lanes that left last are the first to come back.
    """
    executed, branches = code.executed.tolist(), code.matching("BRA|BRX|EXIT|BREAK").tolist()
    lanes = (code.counted("threads") / np.maximum(code.executed, 1e-9)).tolist()
    guarded = code.disassembly.guarded.tolist()
    blame, active, branch = [0.0] * len(code), 32.0, 0
    away: list[tuple[int, float]] = []  # each branch, with the lanes that left there
    for at in np.flatnonzero(code.executed).tolist():
        if not guarded[at]:
            back, active = lanes[at] - active, lanes[at]
            left_at = branch
            while back > 0 and away:
                left_at, count = away.pop()
                back -= count
            if back < 0:
                away.append((left_at, -back))
        for left_at, count in away:
            blame[left_at] += count * executed[at]
        if branches[at] and guarded[at]:
            branch = at
        else:  # a short `if` has no branch, but a predicate on each instruction
            blame[at] += max(0.0, active - lanes[at]) * executed[at]
    return np.array(blame)
