"""The rule that warns of times taken with all the data in the L2 cache."""

import math
from collections.abc import Iterator

from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import Need, rule
from warpdelta.analysis.usage import amount
from warpdelta.model import parameters
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.units import format_bytes

# The cache hardly matters to a call that takes over ten times as long as one read of its data.
_LEAST_SHARE = 0.1


def _know_their_cache(*sides: ProfileData) -> bool:
    return all(parameters.L2_BYTES in side.meta["parameters"] for side in sides)


@rule(Kind.WARM_CACHE, needs=Need("profiles from measure", _know_their_cache))
def warm_cache(evidence: Evidence) -> Iterator[Finding]:
    before = _cached_bytes(evidence.before, evidence.total["before_ns"])
    after = _cached_bytes(evidence.after, evidence.total["after_ns"])
    if before or after:
        side = Side.BOTH if before and after else Side.BASELINE if before else Side.CANDIDATE
        cache = amount(evidence.after if after else evidence.before, parameters.L2_BYTES)
        text = (
            f"The data ({format_bytes(max(before, after))}) fits in the L2 cache "
            f"({format_bytes(cache)}), which was warm, so production may not see this speed. "
            "Measure with cold_cache=True too."
        )
        yield Finding(Kind.WARM_CACHE, Severity.WARNING, side, text)


def _cached_bytes(profile: ProfileData, call_ns: float) -> float:
    """The size of the data if a warm cache held it and that matters, or else 0."""
    size = amount(profile, parameters.BYTES_MOVED)
    if math.isnan(size) and (arrays := amount(profile, parameters.ARRAY_BYTES)) > 0:
        allocated = amount(profile, parameters.PEAK_MEMORY_BYTES)
        size = arrays + (allocated if allocated > 0 else 0)
    is_warm = profile.meta["parameters"].get(parameters.COLD_CACHE) is False
    least = _LEAST_SHARE * call_ns / 1e9 * amount(profile, parameters.PEAK_BYTES_PER_S)
    return size if is_warm and least <= size <= amount(profile, parameters.L2_BYTES) else 0
