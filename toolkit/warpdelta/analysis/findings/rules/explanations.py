"""Rules that say what changed inside a kernel: a stall reason or a source line."""

import textwrap
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import reals
from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import (
    column_on_both_sides,
    rule,
)
from warpdelta.analysis.timing.verdicts import CHANGED, Verdict
from warpdelta.model.stall_reasons import explain_stall
from warpdelta.model.units import format_change, format_count

# The least change worth a sentence, as a share of the kernel's warp-cycles or samples.
NOTABLE_SHARE = 0.05
NOTABLE_SHARE_IF_TIME_CHANGED = 0.01
_CLOSING_BRACE = (
    " A closing brace stands for what ends its block, such as a kernel's wait for its last stores."
)


@rule(Kind.STALLS_SHIFTED, needs=column_on_both_sides("stall reasons", "stalls", "kernel"))
def stalls_shifted(evidence: Evidence) -> Iterator[Finding]:
    return _for_leading_kernels(evidence, Kind.STALLS_SHIFTED, evidence.stalls, _describe_stalls)


@rule(
    Kind.HOT_LINE, needs=column_on_both_sides("source lines", "lines", "kernel"), quotes_source=True
)
def hot_line(evidence: Evidence) -> Iterator[Finding]:
    return _for_leading_kernels(evidence, Kind.HOT_LINE, evidence.lines, _describe_line)


def _for_leading_kernels(
    evidence: Evidence,
    kind: Kind,
    table: pd.DataFrame,
    describe: Callable[[pd.DataFrame, Verdict], str | None],
) -> Iterator[Finding]:
    rows = table.groupby("kernel")
    verdicts = evidence.verdicts
    ranked = evidence.by_importance(table["kernel"].unique())
    kernels = [kernel for kernel in ranked if verdicts.get(kernel) is not Verdict.SAME]
    texts = (
        (kernel, describe(rows.get_group(kernel), verdicts.get(kernel, Verdict.UNSURE)))
        for kernel in kernels[: 4 * MOST_KERNELS]
    )
    findings = (
        Finding(kind, Severity.EXPLANATION, Side.BOTH, f"{evidence.names[kernel]}: {text}", kernel)
        for kernel, text in texts
        if text
    )
    return islice(findings, MOST_KERNELS)


def _notable(verdict: Verdict) -> float:
    return NOTABLE_SHARE if verdict == Verdict.UNSURE else NOTABLE_SHARE_IF_TIME_CHANGED


def _describe_stalls(stalls: pd.DataFrame, verdict: Verdict) -> str | None:
    before, after = reals(stalls, "before_cycles"), reals(stalls, "after_cycles")
    known = ~np.isnan(before + after)
    before, after, reasons = before[known], after[known], stalls["reason"].to_numpy()[known]
    if not before.sum():
        return _describe_shares(stalls.set_index("reason"))
    shift = (after - before) / max(before.sum(), after.sum())
    fell = verdict == Verdict.FASTER if verdict in CHANGED else shift.sum() < 0
    along = -shift if fell else shift
    order = np.argsort(-along, kind="stable")
    leading = [row for row in order[:2] if along[row] >= _notable(verdict)]
    if not leading:
        return None

    def figures(row: int) -> str:
        return f"{reasons[row]} ({format_count(before[row])} → {format_count(after[row])})"

    text = (
        f"warp-cycles {format_change(after.sum() / before.sum())}; "
        f"{' and '.join(map(figures, leading))} {'fell' if fell else 'rose'} most"
    )
    if along[order[-1]] <= -_notable(verdict):
        text += f", while {figures(order[-1])} {'rose' if fell else 'fell'}"
    return f"{text}. {_meaning(reasons[leading[0]])}"


def _describe_shares(stalls: pd.DataFrame) -> str | None:
    shift = (stalls["after_share"] - stalls["before_share"]).abs().dropna()
    if shift.empty or shift.max() < NOTABLE_SHARE:
        return None
    reason = str(shift.idxmax())
    before, after = stalls["before_share"][reason], stalls["after_share"][reason]
    return (
        f"{reason} went from {before:.0%} to {after:.0%} of the stalls measured (a share can rise "
        f"only because others fell). {_meaning(reason)}"
    )


def _meaning(reason: str) -> str:
    meaning = explain_stall(reason).meaning
    return f"In {reason}, {meaning[0].lower()}{meaning[1:]}"


def _describe_line(lines: pd.DataFrame, verdict: Verdict) -> str | None:
    before, after = reals(lines, "before_samples"), reals(lines, "after_samples")
    old_share, new_share = reals(lines, "before_share"), reals(lines, "after_share")
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = max(np.fmax.reduce(before / old_share), np.fmax.reduce(after / new_share))
    change = after - before
    size = {Verdict.FASTER: -change, Verdict.SLOWER: change}.get(verdict, np.abs(change))
    # Skip lines whose share did not move with their samples: they only scaled with the kernel.
    stands_out = change * (new_share - old_share) > 0
    significant = lines["significant"].to_numpy(bool, na_value=False)
    notable = np.flatnonzero(significant & stands_out & (size >= _notable(verdict) * whole))
    if not len(notable):
        return None
    # A line's samples include those of the functions inlined there, so a callee and its callers
    # change by about the same amount. Pick the callee: its change is the largest part of its total.
    leading = notable[size[notable] >= 0.9 * size[notable].max()]
    focus = size[leading] / np.maximum(before, after)[leading]
    line = lines.iloc[int(leading[focus.argmax()])]
    was_hotter = line["before_samples"] > line["after_samples"]
    file, number, source = (
        (line["before_file"], line["before_line"], line["before_source"])
        if was_hotter
        else (line["file"], line["after_line"], line["source"])
    )
    quote = f" (`{textwrap.shorten(source, 70, placeholder=' …')}`)" if pd.notna(source) else ""
    brace = _CLOSING_BRACE if pd.notna(source) and source.strip() == "}" else ""
    return (
        f"the clearest change is at {file}:{number}{quote}, from {line['before_share']:.1%} of "
        f"the samples to {line['after_share']:.1%} ({format_count(line['before_samples'])} → "
        f"{format_count(line['after_samples'])} a launch).{brace}"
    )
