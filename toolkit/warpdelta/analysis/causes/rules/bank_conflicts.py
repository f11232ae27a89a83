"""A warp's threads use one bank of shared memory, and are served one after another."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import Removal

_SHARED = r"(LDS|STS|LDSM|STSM)\b"


@cause("bank conflicts", needs="ideal_wavefronts")
def bank_conflicts(counters: Counters) -> Symptom | None:
    code, plain = counters.code, counters.code.matching(_SHARED)
    own = code.counted("wavefronts")
    wasted = (own - code.counted("ideal_wavefronts")) * plain
    wavefronts = own.sum() if own.any() else counters["wavefronts"]
    excess = wasted.sum() if own.any() else wavefronts - counters["ideal_wavefronts"]
    if not excess > 0.1 * wavefronts:
        return None
    share = excess / wavefronts
    # L1 handles one wavefront a cycle, of shared and of global memory alike.
    in_l1 = counters["l1_wavefronts_busy"] / 100 * counters["cycles"] * counters["multiprocessors"]
    work = {Unit.L1: excess / max(wavefronts, np.nan_to_num(in_l1))}
    if own.any():
        worst = int(wasted.argmax())
        asked, needed = (
            code.counted(c)[worst] / code.executed[worst]
            for c in ("wavefronts", "ideal_wavefronts")
        )
        evidence = f"{asked:.3g} wavefronts a request, where {needed:.3g} would do"
    else:
        evidence = f"{1 / max(1 - share, 1 / 32):.1f} times the wavefronts that the data needs"
    return Symptom(
        evidence,
        "Pad each row of the shared array by one element, as from 32 columns to 33, or swizzle "
        "the index.",
        Removal(work, {"short_scoreboard": share}),
        code.by_line(wasted if own.any() else code.blame * plain),
    )
