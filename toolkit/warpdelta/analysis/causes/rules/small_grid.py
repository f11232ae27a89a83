"""The launch has too few blocks to fill the GPU."""

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import Removal
from warpdelta.model.units import counted


@cause("a grid too small for the GPU", needs="waves", in_libraries=True)
def small_grid(counters: Counters) -> Symptom | None:
    waves, working = counters.working_waves, counters.warps_with_work
    blocks, multiprocessors = counters["blocks"], counters["multiprocessors"]
    if not waves < 0.8:
        return None
    # ncu rounds the waves to two decimals, which leaves nothing of a very small grid's.
    filled = min(1.0, blocks / multiprocessors) * counters["achieved"] / counters["occupancy"]
    waves = waves if waves > 0.05 or not filled > 0 else filled
    advice = (
        "Give the call more work at once, such as a larger batch, or run several on "
        "their own streams."
        if counters.is_library
        else "Split the work further: fewer items a thread, or a block for each part of a row."
    )
    idle = (
        f", since only {max(working, 0.01):.0%} of their warps have work" if working < 0.8 else ""
    )
    return Symptom(
        f"{counted(round(blocks), 'block')} for {multiprocessors:.0f} multiprocessors fill "
        f"{max(waves, 0.01):.0%} of the GPU{idle}",
        advice,
        Removal(more_warps=0.9 / max(waves, 1e-4), spreads=True),
    )
