"""A block synchronises so often that its warps mostly wait for each other."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import Removal, of_instructions

_FEWEST_BARRIERS = 3  # a warp
_LEAST_SHARE = 0.1
_SHORT_STEP = 40  # instructions between two barriers


@cause("barriers")
def barriers(counters: Counters) -> Symptom | None:
    code, bars = counters.code, counters.code.matching(r"BAR\b")
    share = counters.stalls.get("barrier", 0)
    warps = counters["blocks"] * np.ceil(counters["threads_per_block"] / 32)
    passed = code.total(bars)
    if not (share >= _LEAST_SHARE and passed >= _FEWEST_BARRIERS * warps):
        return None
    step = code.executed.sum() / passed
    # Short steps only pass values on through shared memory, which shuffles do with less.
    stores, loads = (code.total(code.matching(opcode)) for opcode in ("STS", "LDS"))
    passes_on = step < _SHORT_STEP and loads < 4 * stores  # a tile is read far more than written
    exchange = code.matching(r"LDS|STS|BAR")
    if code.has_user_lines:  # with the index arithmetic and the tests on those lines
        exchange = np.isin(code.line_numbers, code.line_numbers[exchange])
    return Symptom(
        f"{passed / warps:.0f} barriers a warp, {step:.0f} instructions apart, hold "
        f"{share:.0%} of the stalls",
        "Use warp shuffles for the steps within a warp, and make the other steps fewer and larger.",
        of_instructions(counters, exchange * (0.6 if passes_on else 0))
        | Removal({Unit.CONTROL: 0.6}, {"barrier": 0.6}),
        code.by_line(code.executed * bars),
    )
