"""A report short enough for a pull-request comment, in GitHub's Markdown."""

import math
import re
from collections.abc import Iterator

from warpdelta.model.units import (
    MISSING,
    counted,
    format_change,
    format_interval,
    format_time,
    shortened,
)
from warpdelta.views import builds, counters, steps, summary
from warpdelta.views.rates import rates_sentence
from warpdelta.views.subject import Subject
from warpdelta.views.text import format_share, split_quote, without_home

# Shared among the candidates, so that the comment stays short however many there are.
MOST_KERNELS = 24
MOST_FINDINGS = 12
_MARKUP = re.compile(r"[\\`*\[\]|~$!]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )")
# A word joiner is invisible, and keeps GitHub from making a mention, a reference or a link.
_AUTOLINKS = re.compile(r"(@|#|:(?=//|\w+:)|\bwww(?=\.))")


def markdown_report(subject: Subject) -> str:
    blocks = [f"> {escaped(note)}" for note in summary.notes(subject)[:5]]
    detailed = subject
    if subject.many:
        blocks += _steps(subject)
        detailed = subject.around(steps.best(subject)[0])
    for candidate in detailed.candidates:
        blocks += _candidate(detailed, candidate) if subject.comparison else _profile(subject)
        blocks += _application(detailed, candidate)
    facts = summary.method_rows(subject)
    details = [
        "; ".join(dict.fromkeys(facts[name])) for name in ("Tools", "Recorded") if name in facts
    ]
    footer = " · ".join(filter(None, ["warpdelta", summary.setting(subject), *details]))
    return "\n\n".join([*filter(None, blocks), f"<sub>{escaped(footer)}</sub>"]) + "\n"


def escaped(text: str) -> str:
    """Text that stays text: no tag, emphasis, link, table cell, formula or mention."""
    text = _MARKUP.sub(r"\\\g<0>", _one_line(text, 600))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _AUTOLINKS.sub("\\1\N{WORD JOINER}", text)


def _one_line(text: str, width: int) -> str:
    return shortened(" ".join(without_home(text).split()), width)


def code(text: str) -> str:
    """A code span that nothing in the text can end."""
    text = _one_line(text, 200)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def _prose(sentence: str) -> str:
    before, quoted, after = split_quote(sentence)
    return escaped(before) + (code(quoted) if quoted else "") + escaped(after)


def _steps(subject: Subject) -> Iterator[str]:
    yield f"### {counted(len(subject.candidates), 'candidate')} against {code(subject.baseline)}"
    rows = [
        [code(subject.baseline), "baseline", format_time(steps.baseline_ns(subject))] + [""] * 4
    ]
    rows += [
        [
            code(row.label),
            f"**{row.result}**" if row.head.outputs == "differs" else row.result,
            format_time(row.head.total.after_ns),
            row.speed_up,
            row.interval,
            f"⚠️ **{row.head.doubt}**" if row.head.doubt else row.head.total.verdict,
            f"**{row.change} slower**"
            if row.step_verdict == "slower"
            else f"{row.change} {row.step_verdict}",
        ]
        for row in steps.step_rows(subject)
    ]
    headers = ["Variant", "Result", f"GPU time per {steps.per(subject)}", "Speed-up"]
    yield _table([*headers, "95% interval", "Verdict", "Against the row above"], "llrrrlr", rows)
    yield "\n".join(
        f"- ⚠️ {', '.join(map(code, labels))}: {escaped(text)}"
        for labels, text in steps.doubts(subject)
    )
    yield escaped(
        f"{steps.best(subject)[1]} For another's details, compare it alone or open the HTML report."
    )


def _candidate(subject: Subject, candidate: str) -> Iterator[str]:
    head = summary.headline(subject, candidate)
    total, share = head.total, len(subject.candidates)
    change = "" if math.isnan(total.ratio) else f" ({format_change(total.ratio)})"
    verdict = f"⚠️ {head.doubt}" if head.objections else f"{total.verdict}{change}"
    title = f"### {code(candidate)} against {code(subject.baseline)}"
    yield f"{title}: {verdict}" if head.timed or head.objections else title
    yield "\n".join(f"- ⚠️ **{escaped(text)}**" for text in head.objections)
    times = (
        f"GPU time per {total.per}: {format_time(total.before_ns)} → {format_time(total.after_ns)}."
    )
    yield escaped(f"{head.caveat} {times if change else ''} {total.reason} {head.net}")
    if head.outputs != "differs":  # an objection has said so
        yield f"**{escaped(head.outputs_text)}**"
    found = [f for f in summary.findings(subject, candidate) if f.text not in head.objections]
    most = max(3, MOST_FINDINGS // max(2, share))
    yield "\n".join(f"- {'⚠️ ' * f.warning}{_prose(f.text)}" for f in found[:most])
    if overlap := summary.overlap_note(subject, candidate):
        yield f"> {escaped(overlap)}"
    rows = [
        [
            code(row["name"]),
            format_time(row["before_ns"]),
            format_time(row["after_ns"]),
            format_change(row["ratio"]),
            format_interval(row["ratio_low"], row["ratio_high"]),
            f"**{row['verdict']}**" if row["verdict"] in ("faster", "slower") else row["verdict"],
            f"{code(row['cause'][0])} {row['cause'][1]}" if row["cause"] else MISSING,
        ]
        for row in summary.kernel_rows(subject, candidate, max(3, MOST_KERNELS // max(2, share)))
    ]
    headers = ["Kernel", "Before", "After", "Change", "95% interval", "Verdict", "Warp-cycles"]
    yield _table(headers, "lrrrrll", rows)
    yield _left_out(kernel=len(subject.ranked(candidate)) - len(rows), finding=len(found) - most)
    yield from _build(subject, candidate, max(3, MOST_KERNELS // max(4, 2 * share)))


def _profile(subject: Subject) -> Iterator[str]:
    yield f"### {code(subject.baseline)}"
    yield ", ".join(" ".join(fact) for fact in summary.profile_facts(subject)) + "."
    rows = [
        [
            code(row["name"]),
            MISSING if math.isnan(row["launches"]) else f"{row['launches']:,.0f}",
            format_time(row["total_ns"]),
            format_share(row["share"]).replace("<", "&lt;"),
            format_time(row["median_ns"]),
            f"{code(row['cause'][0])} {row['cause'][1]}" if row["cause"] else MISSING,
        ]
        for row in summary.kernel_rows(subject, subject.baseline, MOST_KERNELS // 2)
    ]
    yield _table(["Kernel", "Launches", "Total", "Share", "Median", "Main stall"], "lrrrrl", rows)
    yield _left_out(kernel=len(subject.kernels) - len(rows))
    if builds.is_untimed(subject, subject.baseline):
        yield from _build(subject, subject.baseline, MOST_KERNELS // 2)


def _build(subject: Subject, candidate: str, most: int) -> Iterator[str]:
    """The resources and flags that changed; of a lone profile, the resources."""
    table = builds.resource_table(subject, candidate, most, only_changes=bool(subject.comparison))
    rows = [[code(row.name), *(cell.text for cell in row.cells)] for row in table.rows]
    yield _table(["Kernel", *table.headings], "l" + "r" * len(table.headings), rows)
    flags = builds.flag_changes(subject, candidate)
    rows = [[code(text) if text else MISSING for text in row] for row in flags[:most]]
    yield _table(["Flag before", "Flag after", "In"], "lll", rows)
    yield _left_out(**{"resource row": table.left_out, "flag": len(flags) - most})


def _application(subject: Subject, candidate: str) -> Iterator[str]:
    """What the application itself counted."""
    yield escaped(rates_sentence(subject, candidate))
    found = counters.counter_rows(subject, candidate)
    rows = [
        [
            code(row.counter),
            code(row.reason) if row.reason else "**total**",
            *row.counts,
            escaped(row.remark) or MISSING,
        ]
        for row in found[: max(3, MOST_KERNELS // len(subject.candidates))]
    ]
    if rows:
        counts = ["Before", "After"] if subject.comparison else ["Count"]
        yield _table(["Counter", "Reason", *counts, "Note"], "ll" + "r" * len(counts) + "l", rows)
        yield f"{counters.OVERLAP} {_left_out(row=len(found) - len(rows))}".strip()
        advice = counters.counter_advice(subject)[:MOST_FINDINGS]
        yield "\n".join(f"- {escaped(sentence)}" for sentence in advice)


def method_table(subject: Subject) -> str:
    """What was measured, where and how."""
    if subject.many:
        rows = [
            [escaped(fact), escaped(value), _whose(subject, labels)]
            for fact, values in summary.method_rows(subject).items()
            for value, labels in summary.by_value(subject, values).items()
        ]
        return _table(["", "", "In"], "lll", rows)
    rows = [
        [escaped(fact), *map(escaped, values)]
        for fact, values in summary.method_rows(subject).items()
    ]
    return _table(["", *map(code, subject.profiles)], "l" * (1 + len(subject.profiles)), rows)


def _whose(subject: Subject, labels: list[str]) -> str:
    return "all" if len(labels) == len(subject.profiles) else ", ".join(map(code, labels))


def _table(headers: list[str], sides: str, rows: list[list[str]]) -> str:
    """Without the columns that hold nothing."""
    filled = [i for i in range(len(headers)) if any(row[i] != MISSING for row in rows)]
    rule = [":--" if side == "l" else "--:" for side in sides]
    lines = (
        "| " + " | ".join(row[i].replace("|", r"\|") for i in filled) + " |"
        for row in (headers, rule, *rows)
    )
    return "\n".join(lines) if rows else ""


def _left_out(**counts: int) -> str:
    parts = [counted(count, f"more {noun}") for noun, count in counts.items() if count > 0]
    return f"Left out: {' and '.join(parts)}." if parts else ""
