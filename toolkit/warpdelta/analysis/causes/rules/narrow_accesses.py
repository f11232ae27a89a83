"""Each thread loads a byte or two, so too few bytes are in flight to keep memory busy."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal, of_instructions

_LOAD = r"LDG\b"
_WIDEST_GAIN = 8  # with 16 bytes a load, other costs take over before the 16 times are reached


@cause("narrow loads")
def narrow_accesses(counters: Counters) -> Symptom | None:
    code = counters.code
    narrow = code.matching(r"(LDG|STG)\S*\.[US](8|16)\b")
    loads = code.executed * code.matching(_LOAD)
    if not loads[narrow].sum() > 0.5 * loads.sum():
        return None
    if code.counted("sectors")[narrow].sum() > 2 * code.counted("ideal_sectors")[narrow].sum():
        return None  # scattered, which wider loads cannot cure
    bits = 8 if loads[code.matching(r"LDG\S*\.[US]8\b")].sum() > loads[narrow].sum() / 2 else 16
    removal = of_instructions(counters, narrow * (1 - 1 / _WIDEST_GAIN))
    # A thread that takes several items also computes its index, and starts, once for all of them.
    once_for_all = of_instructions(counters, np.where(narrow, 1 - 1 / _WIDEST_GAIN, 0.5))
    return Symptom(
        f"{bits}-bit loads, {bits * 4} bytes a request, with no unit busy",
        f"Load and store {128 // bits} items a thread at once, as a uint4.",
        once_for_all
        | Removal(stalls={"long_scoreboard": removal.stalls.get("long_scoreboard", 0)}),
        code.by_line(code.blame * narrow),
    )
