"""Too few warps fit on a multiprocessor to hide each other's latency."""

from bisect import bisect

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal
from warpdelta.model.occupancy import explained_occupancy, registers_allowing

_MOST_OCCUPANCY = 0.5


@cause("low occupancy", needs="occupancy")
def low_occupancy(counters: Counters) -> Symptom | None:
    occupancy, row = counters["occupancy"] / 100, dict(counters.resources)
    if not (occupancy <= _MOST_OCCUPANCY and counters.working_waves > 1):
        return None
    limiter = str(row.get("limiter"))
    # Registers can be halved at best before they spill. The other limits can be lifted altogether.
    reached = min(1.0, 2 * occupancy) if limiter == "registers" else 1.0
    reached = min(reached, occupancy * counters.working_waves)  # there may be no more blocks to run
    # Tiny blocks end faster than new ones start, so they do not even fill the slots that they may.
    now = min(occupancy, counters["achieved"] / 85) if limiter == "blocks" else occupancy
    return Symptom(
        f"only {occupancy:.0%} of the warp slots can be filled, and no unit is busy",
        _advice(row, limiter, reached),
        Removal(more_warps=max(1.0, 0.9 * reached / max(now, 0.01))),
    )


def _advice(row: dict[str, object], limiter: str, reached: float) -> str:
    if limiter == "registers" and (registers := registers_allowing(row, reached)):
        return (
            f"Get from {row['registers']} registers to {registers}, with __launch_bounds__ or "
            "fewer live values."
        )
    if limiter == "shared_memory" and (fitting := _shared_bytes_allowing(row, reached)):
        return f"Get from {row['shared_bytes']:,} bytes of shared memory a block to {fitting:,}."
    if limiter == "blocks":
        return f"Use blocks of 128 threads or more, not {row['threads_per_block']}."
    return "Use less shared memory or fewer registers a block."


def _shared_bytes_allowing(row: dict[str, object], wanted: float) -> int:
    """The most with which this occupancy is reached, or the best possible. 0 if unknown."""

    def lost(shared_bytes: int) -> float:
        found = explained_occupancy(row, shared_bytes=shared_bytes)
        return -min(wanted, found.occupancy) if found else 0

    sizes = range(0, int(str(row["shared_bytes"])), 128) if explained_occupancy(row) else ()
    return sizes[bisect(sizes, lost(0), key=lost) - 1] if sizes else 0
