"""A thread's values live in memory instead of in registers."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import Removal, crowding, of_instructions
from warpdelta.model.units import format_count


@cause("local memory", adds_instructions=True)
def local_memory(counters: Counters) -> Symptom | None:
    code, local = counters.code, counters.code.matching(r"(LDL|STL)\b")
    accesses = code.total(local)
    if not accesses:
        return None
    in_global, in_local = np.nan_to_num(counters["sectors"]), counters["local_sectors"]
    in_local = in_local if in_local > 0 else 4 * accesses
    # What is left behind L1 is at most the global traffic.
    in_dram = max(0.0, 1 - in_global / counters.dram_sectors) if counters.dram_sectors > 0 else 0.0
    missed = in_local * (1 - np.nan_to_num(counters["l1_hits"]) / 100)
    stored = in_local * code.total(code.matching("STL")) / accesses  # L1 passes every store on
    past_l1 = max(missed, stored)
    work = {Unit.L2: past_l1 / (past_l1 + in_global + 1), Unit.DRAM: in_dram}
    if counters["local_sectors"] > 0:
        work[Unit.L1] = in_local / (
            in_local + in_global + 4 * np.nan_to_num(counters["wavefronts"])
        )
    # The other loads also wait less, once they no longer queue behind these.
    relief = Removal(stalls={"long_scoreboard": crowding(counters, work)})
    # A spill has a fixed place on the stack, whose pointer is R1. An indexed array does not.
    fixed = code.disassembly.containing(r"\[R1[]+]")
    spilled = code.total(local & fixed) > 0.9 * accesses
    advice = (
        "Give the kernel more registers (a looser __launch_bounds__ or maxrregcount), or keep "
        "fewer values alive."
        if spilled
        else "Index the array with constants only, by unrolling the loop, or put it in "
        "shared memory."
    )
    return Symptom(
        f"{format_count(accesses)} local loads and stores a launch, "
        f"{'of spilled registers' if spilled else 'of an array indexed at run time'}",
        advice,
        (of_instructions(counters, local.astype(float)) | Removal(work)) + relief,
        code.by_line(code.executed * local),
    )
