"""Rules that name the cause of a change in time, and the next thing to fix."""

import re
from collections.abc import Iterator
from itertools import islice

from warpdelta.analysis.causes.changes import Change
from warpdelta.analysis.causes.words import cause_sentence, limit_sentence, where
from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence, Explanation
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import column_on_both_sides, rule
from warpdelta.model.units import format_change, format_count

_COUNTERS = column_on_both_sides("hardware metrics", "metrics", "kernel")
# The math library's names quote nothing of the user's, so a report without source may have them.
_MATH_CALL = re.compile(
    r"\b(?:a?(?:sin|cos|tan)h?|atan2|sincos|pow|exp|log|r?sqrt|cbrt|fmod|erf|hypot)f?(?=\()"
)


@rule(Kind.CAUSE_ADDED, needs=_COUNTERS)
def cause_added(evidence: Evidence) -> Iterator[Finding]:
    for kernel, why in islice(evidence.explanations(slower=True), MOST_KERNELS):
        text = cause_sentence(evidence.names[kernel], why.change.estimate, now=True)
        text += f" That explains {_how_much(why)}."
        yield Finding(Kind.CAUSE_ADDED, Severity.EXPLANATION, Side.BOTH, text, kernel)


@rule(Kind.CAUSE_REMOVED, needs=_COUNTERS)
def cause_removed(evidence: Evidence) -> Iterator[Finding]:
    for kernel, why in evidence.explanations(slower=False, among=evidence.most_diagnosed):
        change = why.change
        text = (
            f"{evidence.names[kernel]}: the change {change.status} the baseline's "
            f"{_what_fell(change)}. That explains {_how_much(why)}."
        )
        yield Finding(Kind.CAUSE_REMOVED, Severity.EXPLANATION, Side.BOTH, text, kernel)


@rule(Kind.NEXT_FIX, needs=_COUNTERS)
def next_fix(evidence: Evidence) -> Iterator[Finding]:
    """Of the candidate's longest kernels, the one with the most time to gain."""
    best, most_ns = None, -1.0
    for kernel, time_ns in evidence.longest.items():
        found = evidence.diagnoses[1].of(kernel) if time_ns > most_ns else None
        if found and found.causes and (gain_ns := time_ns * max(0, found.causes[0].gain)) > most_ns:
            best, most_ns = (kernel, found.causes[0]), gain_ns
    if best:
        kernel, estimate = best
        why = evidence.explanation(kernel)
        if not (why and why.change.estimate is estimate):  # else `cause_added` has said it
            text = f"Next to fix: {cause_sentence(evidence.names[kernel], estimate)}"
            yield Finding(Kind.NEXT_FIX, Severity.EXPLANATION, Side.BOTH, text, kernel)


@rule(Kind.AT_LIMIT, needs=_COUNTERS)
def at_limit(evidence: Evidence) -> Iterator[Finding]:
    for kernel in evidence.longest:
        found = evidence.diagnoses[1].of(kernel)
        if found and found.limit["at_limit"]:
            text = limit_sentence(evidence.names[kernel], found)
            yield Finding(Kind.AT_LIMIT, Severity.EXPLANATION, Side.BOTH, text, kernel)


def _what_fell(change: Change) -> str:
    if not change.counted:
        return f"{where(change.estimate)} ({change.estimate.symptom.evidence})"
    line, before, after = change.counted.line, *map(format_count, change.counted.on_line)
    functions = ", ".join(dict.fromkeys(_MATH_CALL.findall(line.source)))
    counts = f"{functions and functions + ': '}{before} → {after} instructions a launch"
    return f"{where(change.estimate, line.place)} ({counts})"


def _how_much(why: Explanation) -> str:
    share = "all" if why.share >= 0.9 else f"about {round(why.share, 1):.0%}"
    return (
        f"{share} of the {'slowdown' if why.measured > 1 else 'gain'}: "
        f"{format_change(why.change.ratio)} estimated, {format_change(why.measured)} measured"
    )
