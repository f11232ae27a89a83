"""Many threads update the same few addresses, one at a time."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import Removal, of_instructions
from warpdelta.model.units import format_count

_MEMORY_WAITS = ("drain", "long_scoreboard", "short_scoreboard", "membar")
# One address takes an update every third cycle or so, which leaves its L2 slice this busy.
_ONE_ADDRESS_BUSY = 30
CONTENDED = _ONE_ADDRESS_BUSY / 3
_COMBINED = 0.95  # the share of updates that combining them in a warp or a block saves


@cause("contended atomics", needs="atomics_busy")
def atomic_contention(counters: Counters) -> Symptom | None:
    return _in_global_memory(counters) or _in_shared_memory(counters)


def _in_global_memory(counters: Counters) -> Symptom | None:
    code, atomics = counters.code, counters.code.matching(r"(ATOMG|ATOM|REDG|RED)\b")
    contention = min(1.0, counters["atomics_busy"] / _ONE_ADDRESS_BUSY)
    if not (counters["atomics_busy"] > CONTENDED and (code.total(atomics) or not len(code))):
        return None
    others = max((busy for unit, busy in counters.busy.items() if unit is not Unit.L2), default=0)
    share = _COMBINED * contention
    # Updates of many addresses keep all of L2 busy, and are contended only if the other units idle.
    if counters.busy.get(Unit.L2, 0) > counters["atomics_busy"] / 300:
        share *= min(1.0, max(0.0, 1.25 - 2.5 * others))
    updates = code.total(atomics, "threads")
    return Symptom(
        f"{format_count(updates) + ' ' if updates else ''}global atomics a launch, while no unit "
        f"but L2 is over {max(others, 0.01):.0%} busy",
        "Combine the values in the warp (shuffles) or the block (shared memory) first, and let one "
        "thread do the atomic.",
        Removal({Unit.L2: share, Unit.L1: share}, dict.fromkeys(_MEMORY_WAITS, share)),
        code.by_line(code.executed * atomics),
    )


def _in_shared_memory(counters: Counters) -> Symptom | None:
    code, atomics = counters.code, counters.code.matching(r"ATOMS\b")
    wavefronts, requests = code.total(atomics, "wavefronts"), code.total(atomics)
    retries = code.matching(r"ATOMS\.CAS")
    if not (wavefronts > 4 * requests or code.total(retries)):
        return None
    on_their_lines = (
        np.isin(code.line_numbers, code.line_numbers[retries]) if code.has_user_lines else retries
    )
    removal = of_instructions(counters, 0.85 * (atomics | on_their_lines))
    return Symptom(
        f"{format_count(requests)} shared-memory atomics a launch, retries included",
        "Combine the values in the warp first, or give each warp its own copy of the counters.",
        removal,
        code.by_line(code.executed * atomics),
    )
