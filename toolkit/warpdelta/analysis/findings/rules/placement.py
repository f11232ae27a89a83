"""The rule that warns of a change which may come from where the arrays lie."""

from collections.abc import Iterator

from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import Need, rule
from warpdelta.analysis.timing.verdicts import CHANGED
from warpdelta.model.parameters import PLACEMENT, Placement
from warpdelta.model.profile_data import ProfileData

# The largest change that has been seen between equal kernels on different arrays.
LARGEST_EFFECT = 0.2
_CAUSES: dict[object, str] = {
    Placement.SEPARATE: "Each variant uses arrays of its own, which could not be moved",
    Placement.UNKNOWN: "The kernels' arguments were hidden, by a CUDA graph or another profiler",
}


def _were_measured(*sides: ProfileData) -> bool:
    return all(PLACEMENT in side.meta["parameters"] for side in sides)


@rule(Kind.PLACEMENT, needs=Need("profiles from measure", _were_measured), brief="may be placement")
def placement(evidence: Evidence) -> Iterator[Finding]:
    total = evidence.total
    cause = _CAUSES.get(str(evidence.after.meta["parameters"].get(PLACEMENT)))
    if cause and total["verdict"] in CHANGED and abs(total["ratio"] - 1) <= LARGEST_EFFECT:
        text = (
            "A change of this size may be placement in memory, which can be worth "
            f"{LARGEST_EFFECT:.0%}. {cause}. Give the variants the same arrays, or swap their "
            "arrays and measure again."
        )
        yield Finding(Kind.PLACEMENT, Severity.WARNING, Side.BOTH, text)
