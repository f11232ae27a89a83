"""A gain on the GPU that a stopwatch does not see."""

from collections.abc import Iterator

from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import KERNEL_TIMES, rule
from warpdelta.analysis.timing.elapsed import GPU_PARTS
from warpdelta.analysis.timing.verdicts import CHANGED, Verdict
from warpdelta.model.units import format_change, format_time


@rule(Kind.HIDDEN_GAIN, needs=KERNEL_TIMES, brief="no faster in elapsed time")
def hidden_gain(evidence: Evidence) -> Iterator[Finding]:
    elapsed = evidence.elapsed
    # Where elapsed time changed, the headline weighs the two clocks itself.
    if not elapsed or elapsed.judgement.verdict in CHANGED:
        return
    stopwatch, saved = elapsed.judgement, -elapsed.change_in(GPU_PARTS)
    would_show = saved > 2 * stopwatch.floor * stopwatch.before_ns
    at_best = stopwatch.before_ns * (1 - stopwatch.ratio_low)
    if evidence.total["verdict"] == Verdict.FASTER and would_show and at_best < saved / 2:
        text = (
            f"The GPU works {format_time(saved)} less, but elapsed time does not show it "
            f"({format_change(stopwatch.ratio)}). The host sets the pace: shorten its work, or "
            "make fewer launches."
        )
        yield Finding(Kind.HIDDEN_GAIN, Severity.WARNING, Side.BOTH, text)
