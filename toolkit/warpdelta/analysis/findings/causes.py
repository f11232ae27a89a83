"""Rules that name a cause inside a kernel: a stall reason or a source line."""

import textwrap
from collections.abc import Callable, Iterator
from itertools import islice

import pandas as pd

from warpdelta.analysis.findings.evidence import MOST_KERNELS, Evidence, Finding, Rank
from warpdelta.model.stall_reasons import explain_stall
from warpdelta.model.units import format_change, format_count

# The least change worth a sentence, as a share of the kernel's warp-cycles or samples.
NOTABLE_SHARE = 0.05
NOTABLE_SHARE_IF_TIME_CHANGED = 0.01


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
    stalls = stalls.set_index("reason")
    cycles = stalls[["before_cycles", "after_cycles"]].dropna()
    if cycles.empty or not cycles["before_cycles"].sum():
        return _describe_shares(stalls)
    before, after = cycles["before_cycles"], cycles["after_cycles"]
    shift = (after - before) / max(before.sum(), after.sum())
    fell = verdict == "faster" if verdict in ("faster", "slower") else shift.sum() < 0
    along = (-shift if fell else shift).sort_values(ascending=False)
    leading = along[along >= _notable(verdict)].index[:2]
    if leading.empty:
        return None

    def figures(reason: str) -> str:
        return f"{reason} ({format_count(before[reason])} → {format_count(after[reason])})"

    text = (
        f"warp-cycles {format_change(after.sum() / before.sum())}; "
        f"{' and '.join(map(figures, leading))} {'fell' if fell else 'rose'} most"
    )
    if along.iloc[-1] <= -_notable(verdict):
        text += f", while {figures(along.index[-1])} {'rose' if fell else 'fell'}"
    return f"{text}. {_meaning(leading[0])}"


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
    before, after = lines["before_samples"], lines["after_samples"]
    whole = max((before / lines["before_share"]).max(), (after / lines["after_share"]).max())
    change = after - before
    size = {"faster": -change, "slower": change}.get(verdict, change.abs())
    # Where a whole kernel slows down alike, its hottest line changes most and explains nothing.
    stands_out = change * (lines["after_share"] - lines["before_share"]) > 0
    size = size[lines["significant"] & stands_out & (size >= _notable(verdict) * whole)]
    # A line's samples include its inlined calls. Of lines that changed by about as much, the one
    # that changed most completely is the callee, and the others merely contain it.
    leading = size[size >= 0.9 * size.max()]
    focus = (leading / lines[["before_samples", "after_samples"]].max(axis=1)).dropna()
    if focus.empty:
        return None
    line = lines.loc[[focus.idxmax()]].to_dict("records")[0]
    was_hotter = line["before_samples"] > line["after_samples"]
    file, number, source = (
        (line["before_file"], line["before_line"], line["before_source"])
        if was_hotter
        else (line["file"], line["after_line"], line["source"])
    )
    quote = f" (`{textwrap.shorten(source, 70, placeholder=' …')}`)" if pd.notna(source) else ""
    return (
        f"the clearest change is at {file}:{number}{quote}, from {line['before_share']:.1%} of "
        f"the samples to {line['after_share']:.1%} ({format_count(line['before_samples'])} → "
        f"{format_count(line['after_samples'])} a launch)."
    )
