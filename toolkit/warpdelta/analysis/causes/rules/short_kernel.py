"""The kernel does so little that starting and ending it take much of its time."""

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters
from warpdelta.analysis.causes.estimate import FIXED_NS, Removal
from warpdelta.model.units import format_time

_LEAST_SHARE = 0.5


@cause("the fixed cost of a launch", needs="duration_ns")
def short_kernel(counters: Counters) -> Symptom | None:
    if not 0 < counters["duration_ns"] <= FIXED_NS / _LEAST_SHARE:
        return None
    return Symptom(
        f"it lasts {format_time(counters['duration_ns'])} under the profiler, where starting and "
        f"ending any kernel take about {FIXED_NS / 1e3:.0f} µs",
        "Fuse it into the kernel before or after it, or give each launch more work.",
        Removal(launch=True),
    )
