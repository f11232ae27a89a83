"""A division, a root, a power or trigonometry expands to many instructions."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import of_instructions

# Sine, cosine and logarithm expand without a special-function instruction, but with these numbers:
# 2/pi, a coefficient near 1/6!, and ln 2.
_CONSTANTS = r"0\.(636619|00138878|693147)"
_LONGEST_EXPANSION = 60  # instructions, for one special-function instruction or constant
_SHORTEST_EXPANSION = 6  # fewer, and the line uses the fast intrinsics already
_SAVED = 0.8  # the share of an expansion that a cheaper form does without


@cause("slow arithmetic", adds_instructions=True)
def slow_math(counters: Counters) -> Symptom | None:
    code = counters.code
    by_constant = code.disassembly.containing(_CONSTANTS)
    marks = code.executed * (code.matching(r"MUFU\.(?!\w+64H)") | by_constant)
    if not marks.any():
        return None
    arithmetic = ~code.matching(r"(LD|ST)[GSL]?\b|ATOM|RED|BAR|SHFL|EXIT|S2R|D[AMFS]|\S*F64")
    calls, sizes = (np.bincount(code.line_numbers, w) for w in (marks, code.executed * arithmetic))
    expanded = np.minimum(sizes, _LONGEST_EXPANSION * calls) * (
        sizes >= _SHORTEST_EXPANSION * calls
    )
    if not expanded.any():
        return None
    shares = _SAVED * arithmetic * (expanded / np.maximum(sizes, 1))[code.line_numbers]
    divides = code.total(code.matching(r"I2F\S*\.RP")) > marks.sum() / 2
    return Symptom(
        f"{'integer division' if divides else 'division, roots, powers or trigonometry'} in "
        f"{expanded.sum() / code.executed.sum():.0%} of the instructions",
        "Make the divisor a constant or a power of two, in 32 bits if it fits."
        if divides
        else "Use a cheaper form (x * x for a power, a reciprocal computed once, __sinf, "
        "rsqrtf), or cache the value.",
        of_instructions(counters, shares),
        code.by_line(code.executed * shares / _SAVED),
    )
