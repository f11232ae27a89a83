"""A warp's threads touch memory far apart, so most of each 32-byte sector is wasted."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import Removal, crowding

_GLOBAL = r"(LD|ST)G?\b|LDGSTS"


@cause("uncoalesced accesses", needs="ideal_sectors")
def uncoalesced(counters: Counters) -> Symptom | None:
    code = counters.code
    sectors, ideal = counters["sectors"], counters["ideal_sectors"]
    wasted = (code.counted("sectors") - code.counted("ideal_sectors")) * code.matching(_GLOBAL)
    if code.counted("sectors").any():  # which lets atomics be left to their own cause
        sectors = code.counted("sectors").sum()
        ideal = sectors - wasted.sum()
    if not sectors > 1.2 * ideal > 0:
        return None
    excess = 1 - ideal / sectors
    # Where L1 or L2 catches the rest of a sector for a later access, those behind it are spared.
    past_l1 = sectors * (1 - np.nan_to_num(counters["l1_hits"]) / 100)
    stores = (wasted * code.matching("ST")).sum()
    in_dram = max(0.0, 1 - ideal / counters.dram_sectors) if counters.dram_sectors > 0 else 0.0
    in_l2 = max(in_dram, 1 - ideal / max(past_l1, stores + ideal))
    shared = np.nan_to_num(counters["wavefronts"])
    in_l1 = excess * sectors / (sectors + 4 * shared)  # a wavefront carries four sectors
    work = {Unit.L1: in_l1, Unit.L2: in_l2, Unit.DRAM: min(excess, in_dram)}
    # Loads wait longer only as far as the extra sectors crowd a unit.
    waits = dict.fromkeys(
        ("long_scoreboard", "short_scoreboard", "drain"),
        min(excess, crowding(counters, work) / 0.65),
    )
    if wasted.any():
        worst = int(wasted.argmax())
        asked, needed = (
            code.counted(c)[worst] / code.executed[worst] for c in ("sectors", "ideal_sectors")
        )
        evidence = f"{asked:.3g} sectors a request, where {needed:.3g} would do"
    else:
        evidence = f"{sectors / ideal:.1f} times the sectors that the data needs"
    return Symptom(
        evidence,
        "Let neighbouring threads take neighbouring addresses: swap the indices, store a struct's "
        "fields in separate arrays, or go through a shared tile.",
        Removal(work, waits),
        code.by_line(wasted if wasted.any() else code.blame * code.matching(_GLOBAL)),
    )
