"""Rules that name a cause inside a kernel: a stall reason or a source line."""

import textwrap
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import reals
from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence, Finding, Rank
from warpdelta.model.stall_reasons import explain_stall
from warpdelta.model.units import format_change, format_count

# The least change worth a sentence, as a share of the kernel's warp-cycles or samples.
NOTABLE_SHARE = 0.05
NOTABLE_SHARE_IF_TIME_CHANGED = 0.01
_CLOSING_BRACE = (
    " A closing brace stands for what ends its block, such as a kernel's wait for its last stores."
)


def stalls_shifted(evidence: Evidence) -> Iterator[Finding]:
    return _for_leading_kernels(evidence, "stalls_shifted", evidence.stalls, _describe_stalls)


def hot_line(evidence: Evidence) -> Iterator[Finding]:
    return _for_leading_kernels(evidence, "hot_line", evidence.lines, _describe_line)


def _for_leading_kernels(
    evidence: Evidence,
    kind: str,
    table: pd.DataFrame,
    describe: Callable[[pd.DataFrame, str], str | None],
) -> Iterator[Finding]:
    rows = table.groupby("kernel")
    verdicts = evidence.verdicts
    kernels = [k for k in evidence.by_importance(table["kernel"]) if verdicts.get(k) != "same"]
    texts = (
        (kernel, describe(rows.get_group(kernel), verdicts.get(kernel, "unsure")))
        for kernel in kernels[: 4 * MOST_KERNELS]
    )
    findings = (
        Finding(kind, Rank.EXPLAINS, f"{evidence.names[kernel]}: {text}", kernel)
        for kernel, text in texts
        if text
    )
    return islice(findings, MOST_KERNELS)


def _notable(verdict: str) -> float:
    return NOTABLE_SHARE if verdict == "unsure" else NOTABLE_SHARE_IF_TIME_CHANGED


def _describe_stalls(stalls: pd.DataFrame, verdict: str) -> str | None:
    before, after = reals(stalls, "before_cycles"), reals(stalls, "after_cycles")
    known = ~np.isnan(before + after)
    before, after, reasons = before[known], after[known], stalls["reason"].to_numpy()[known]
    if not before.sum():
        return _describe_shares(stalls.set_index("reason"))
    shift = (after - before) / max(before.sum(), after.sum())
    fell = verdict == "faster" if verdict in ("faster", "slower") else shift.sum() < 0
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


def _describe_line(lines: pd.DataFrame, verdict: str) -> str | None:
    before, after = reals(lines, "before_samples"), reals(lines, "after_samples")
    old_share, new_share = reals(lines, "before_share"), reals(lines, "after_share")
    with np.errstate(divide="ignore", invalid="ignore"):
        whole = max(np.fmax.reduce(before / old_share), np.fmax.reduce(after / new_share))
    change = after - before
    size = {"faster": -change, "slower": change}.get(verdict, np.abs(change))
    # Where a whole kernel slows down alike, its hottest line changes most and explains nothing.
    stands_out = change * (new_share - old_share) > 0
    significant = lines["significant"].to_numpy(bool, na_value=False)
    notable = np.flatnonzero(significant & stands_out & (size >= _notable(verdict) * whole))
    if not len(notable):
        return None
    # A line's samples include its inlined calls. Of lines that changed by about as much, the one
    # that changed most completely is the callee, and the others merely contain it.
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
