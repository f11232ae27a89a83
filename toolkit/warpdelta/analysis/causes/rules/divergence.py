"""A warp's threads take different paths, so each instruction serves only a few of them."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import UNKNOWN_STALLS, Removal, of_instructions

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
    if code.counted("threads").any():
        shares = _SAVED * (1 - code.counted("threads") / np.maximum(32 * code.executed, 1))
        removal = of_instructions(counters, shares)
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
        code.by_line(code.executed * shares),
    )
