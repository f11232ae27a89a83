"""A few blocks or warps have most of the work, and the rest of the GPU waits for them."""

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal
from warpdelta.analysis.causes.rules.atomic_contention import CONTENDED


@cause("uneven work", needs="achieved")
def imbalance(counters: Counters) -> Symptom | None:
    if counters["atomics_busy"] > CONTENDED:  # the multiprocessors idle while L2 works these off
        return None
    active = counters.working_share
    resident = min(1.0, counters["achieved"] / (0.85 * counters["occupancy"]))
    # Blocks of a few microseconds also leave warp slots empty, while the next ones are started.
    long_blocks = counters["duration_ns"] / counters["waves"] > 10_000
    if not (counters.working_waves >= 0.8 and (active < 0.75 or (resident < 0.6 and long_blocks))):
        return None
    return Symptom(
        f"a mean multiprocessor works for {max(active, 0.01):.0%} of the time, with "
        f"{counters['achieved']:.0f}% of its warp slots in use",
        "Cut the work into even pieces, and start the largest first.",
        Removal(more_warps=1 / max(active * resident, 1e-4), spreads=True),
    )
