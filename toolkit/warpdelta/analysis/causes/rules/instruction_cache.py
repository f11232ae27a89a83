"""The code that runs is too long for the instruction caches, so warps wait to fetch it."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal

_REASON = "no_instruction"
_LEAST_SHARE = 0.15  # of the stalls
_INSTRUCTION_BYTES = 16
# Shorter code fits the caches. Its warps wait for instructions only at the start and at branches.
_LEAST_BYTES = 32 * 2**10
_SAVED = 0.75


@cause("instruction cache misses")
def instruction_cache(counters: Counters) -> Symptom | None:
    code, share = counters.code, counters.stalls.get(_REASON, 0)
    size = np.count_nonzero(code.executed) * _INSTRUCTION_BYTES
    if share < _LEAST_SHARE or size < _LEAST_BYTES:
        return None
    return Symptom(
        f"waiting for the next instruction is {share:.0%} of the stalls, in "
        f"{size / 2**10:,.0f} KiB of code that runs",
        "Run less code: unroll and inline less (#pragma unroll 1, __noinline__), and put cheap "
        "tests before long ones.",
        Removal(stalls={_REASON: _SAVED}),
        code.by_line(code.sampled.get(_REASON, code.samples)),
    )
