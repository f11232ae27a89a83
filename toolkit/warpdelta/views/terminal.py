"""Profiles and comparisons as text for a terminal.

Everything from a file goes in as `Text`, which Rich never reads as markup.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sized
from typing import TYPE_CHECKING, Any

import pandas as pd
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from warpdelta.analysis.comparison_data import ComparisonData
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.units import (
    MISSING,
    format_change,
    format_count,
    format_interval,
    format_list,
    format_time,
)
from warpdelta.views.builds import BRIEF_COLUMNS, is_untimed, resource_table
from warpdelta.views.counters import MOST_COUNTER_ROWS, OVERLAP, counter_advice, counter_rows
from warpdelta.views.rates import rates_sentence
from warpdelta.views.subject import Subject

if TYPE_CHECKING:
    from warpdelta.views.summary import Headline

MOST_ROWS = 15
_ALARM = "bold red"
_STYLES = {"faster": "bold green", "slower": _ALARM, "differs": _ALARM, "unsure": "yellow"}
# A name from a file must not be able to move the cursor or recolour the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL_CHARACTERS.sub("\N{REPLACEMENT CHARACTER}", text), style)


def as_text(summary: RenderableType) -> str:
    buffer = io.StringIO()
    Console(file=buffer, width=110, color_system=None, force_jupyter=False).print(summary)
    return "\n".join(line.rstrip() for line in buffer.getvalue().splitlines())


def profile_summary(profile: ProfileData) -> RenderableType:
    return Group(*_profile_parts(profile))


def comparison_summary(comparison: ComparisonData) -> RenderableType:
    profiles = comparison.profiles.values()
    notes = dict.fromkeys(note for profile in profiles for note in profile.meta["notes"])
    parts: list[RenderableType] = [plain(note, "dim") for note in notes]
    subject = Subject(comparison)
    if subject.many:
        return Group(*parts, *[Text()] * bool(parts), *_many_parts(comparison, subject))
    for candidate in comparison.candidates:
        parts += [Text()] * bool(parts) + [*_candidate_parts(comparison, subject, candidate)]
    return Group(*parts)


def candidate_summary(comparison: ComparisonData, candidate: str) -> RenderableType:
    return Group(*_candidate_parts(comparison, Subject(comparison), candidate))


def _many_parts(comparison: ComparisonData, subject: Subject) -> Iterator[RenderableType]:
    from warpdelta.views import steps  # here, since it loads SciPy

    # Tight, to fit 80 columns.
    table = Table(box=None, padding=(0, 1, 0, 0), pad_edge=False, header_style="bold underline")
    table.add_column("variant", overflow="fold")
    table.add_column("result")
    table.add_column(f"time/{steps.per(subject)}", justify="right", no_wrap=True)
    table.add_column("speed-up (95%)", justify="right", no_wrap=True)
    table.add_column("verdict")
    table.add_column("on row above", no_wrap=True)
    table.add_row(plain(subject.baseline), MISSING, format_time(steps.baseline_ns(subject)))
    for row in steps.step_rows(subject):
        doubt, total = row.head.doubt, row.head.total
        interval = row.interval.replace("×", "").replace(" to ", "–")
        table.add_row(
            plain(row.label),
            plain(row.result, _STYLES.get(row.result, "")),
            format_time(total.after_ns),
            f"{row.speed_up} ({interval})" if interval != MISSING else row.speed_up,
            plain(doubt or total.verdict, _ALARM if doubt else _STYLES.get(total.verdict, "")),
            plain(f"{row.change:>7} {row.step_verdict}", _STYLES.get(row.step_verdict, "")),
        )
    yield table
    if doubts := steps.doubts(subject):
        yield Text()
        yield _bullets((f"{', '.join(labels)}: {text}" for labels, text in doubts), "✗", _ALARM)
    best, why = steps.best(subject)
    yield from (Text(), plain(why), Text())
    yield from _candidate_parts(comparison, subject, best)
    yield Text()
    yield plain(
        "For another candidate, compare it alone with the baseline or the row above: "
        "wd.compare(result.profiles[A], result.profiles[B]), or warpdelta compare A B. "
        "An HTML report has them all.",
        "dim",
    )


def _headline_parts(head: "Headline", baseline: str) -> Iterator[RenderableType]:
    total = head.total
    title = plain(f"{head.candidate} against {baseline}", "bold")
    times = f"{format_time(total.before_ns)} → {format_time(total.after_ns)}"
    basis = f"GPU time a {total.per}: {times}. {total.reason}" if head.timed else total.reason
    if head.objections:
        yield title + ": " + plain(head.doubt, _ALARM)
        yield _bullets(head.objections, "✗", _ALARM)
    elif head.timed:
        yield title + ": " + plain(total.verdict, _STYLES.get(total.verdict, "bold"))
    else:
        yield title
    yield plain(f"{head.caveat} {basis}".lstrip())
    if head.outputs != "differs":  # an objection has said so
        yield plain(head.outputs_text)


def _bullets(texts: Iterable[str], sign: str = "•", style: str = "") -> Table:
    bullets = Table.grid(padding=(0, 1))
    for text in texts:
        bullets.add_row(plain(sign, style), plain(text))
    return bullets


def _candidate_parts(
    comparison: ComparisonData, subject: Subject, candidate: str
) -> Iterator[RenderableType]:
    from warpdelta.views import summary  # here, since it loads SciPy

    def own(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["candidate"] == candidate]

    head = summary.headline(subject, candidate)
    yield from _headline_parts(head, subject.baseline)
    if overlap := summary.overlap_note(subject, candidate):
        yield from (Text(), plain(overlap, "yellow"))
    timing = own(comparison.timing).sort_values("change_ns", key=abs, ascending=False)
    yield from _verdict_table("kernel", timing, "name")
    ranges = own(comparison.ranges)
    clock = "gpu" if (ranges["clock"] == "gpu").any() else "host"
    ranges = ranges[ranges["clock"] == clock].sort_values("before_ns", ascending=False)
    yield from _verdict_table(f"NVTX range, {clock.replace('gpu', 'GPU')} time", ranges, "range")
    names = dict(zip(timing["kernel"], timing["name"], strict=True))
    yield from _resource_changes(own(comparison.resources), names)
    flags = own(comparison.flags).fillna(MISSING)
    yield from _table(
        ["flags of", "before", "after"],
        flags,
        ([row["files"], row["before"], row["after"]] for row in _head(flags)),
    )
    yield from _stall_changes(own(comparison.stalls), names)
    yield from _application_parts(subject, candidate)
    findings = [f for f in summary.findings(subject, candidate) if f.text not in head.objections]
    if findings:
        yield Text()
        yield _bullets(found.text for found in findings[:MOST_ROWS])
        yield from _rest(findings)


def _verdict_table(title: str, table: pd.DataFrame, name: str) -> Iterator[RenderableType]:
    return _table(
        [title, "before", "after", "change", "95% interval", "verdict"],
        table,
        (
            [
                row[name],
                format_time(row["before_ns"]),
                format_time(row["after_ns"]),
                format_change(row["ratio"]),
                format_interval(row["ratio_low"], row["ratio_high"]),
                row["verdict"],
            ]
            for row in _head(table)
        ),
    )


def _resource_changes(resources: pd.DataFrame, names: dict[str, str]) -> Iterator[RenderableType]:
    changed = resources.dropna(subset=["before", "after"]).query("before != after")
    words: dict[str, list[str]] = {}
    for row in changed.to_dict("records"):
        style = ".1%" if row["resource"] == "occupancy" else ",.0f"
        arch = f" ({row['arch']})" if changed["arch"].nunique() > 1 else ""
        words.setdefault(names.get(row["kernel"], row["kernel"]) + arch, []).append(
            f"{row['resource'].replace('_', ' ')} {row['before']:{style}} → {row['after']:{style}}"
        )
    lines = [plain(f"{name}: {', '.join(changes)}") for name, changes in words.items()]
    if lines:
        yield Text()
        yield from lines[:MOST_ROWS]
        yield from _rest(lines)


def _stall_changes(stalls: pd.DataFrame, names: dict[str, str]) -> Iterator[RenderableType]:
    """The reasons that moved in the first of `names` to have any, which changed most."""
    stalls = stalls.dropna(subset=["before_cycles", "after_cycles"])
    measured = set(stalls["kernel"])
    kernel = next((kernel for kernel in names if kernel in measured), None)
    own = stalls[stalls["kernel"].isin([kernel])]
    change = (own["after_cycles"] - own["before_cycles"]).abs().sort_values(ascending=False)
    moved = own.loc[change.index[change > 0.005 * own["before_cycles"].sum()]]
    yield from _table(
        [f"stalls in {names.get(kernel or '')}", "warp-cycles"],
        moved,
        (
            [r["reason"], f"{format_count(r['before_cycles'])} → {format_count(r['after_cycles'])}"]
            for r in _head(moved)
        ),
    )


def _profile_parts(profile: ProfileData) -> Iterator[RenderableType]:
    meta = profile.meta
    tools = [f"{name} {version}".strip() for name, version in meta["tools"].items()]
    facts = ", ".join(filter(None, [meta["device"] or meta["arch"], *tools]))
    yield plain(profile.label, "bold") + plain(f" ({facts})" if facts else "")
    yield from (plain(note, "dim") for note in meta["notes"])
    untimed = is_untimed(Subject(profile), profile.label)
    yield from _build_parts(profile) if untimed else _kernel_parts(profile)
    ranges = profile.ranges.sort_values(["gpu_ns", "host_ns"], ascending=False)
    yield from _table(
        ["NVTX range", "calls", "host", "GPU"],
        ranges,
        (
            [r["range"], _whole(r["calls"]), _time(r["host_ns"]), _time(r["gpu_ns"])]
            for r in _head(ranges)
        ),
    )
    copies = (
        profile.transfers.groupby("kind", observed=True)
        .agg(count=("kind", "size"), size=("bytes", "sum"), time=("duration_ns", "sum"))
        .reset_index()
    )
    yield from _table(
        ["transfer", "count", "bytes", "total"],
        copies,
        (
            [r["kind"], _whole(r["count"]), format_count(r["size"]), _time(r["time"])]
            for r in _head(copies)
        ),
    )
    lines = profile.lines.dropna(subset="samples").nlargest(5, "samples")
    yield from _table(
        ["hottest lines", "samples", "of its kernel"],
        lines,
        (
            [
                f"{r['file']}:{r['line']}  {r['source']}",
                format_count(r["samples"]),
                f"{r['share']:.1%}",
            ]
            for r in _head(lines)
        ),
    )
    yield from _application_parts(Subject(profile), profile.label)
    held = [f"{name} ({len(table):,})" for name, table in profile.tables().items() if len(table)]
    yield Text()
    yield plain(f"Tables: {format_list(held, most=len(held)) or 'none'}.", "dim")


def _application_parts(subject: Subject, candidate: str) -> Iterator[RenderableType]:
    """What the application itself counted."""
    if sentence := rates_sentence(subject, candidate):
        yield from (Text(), plain(sentence))
    rows = counter_rows(subject, candidate)
    cells = [
        [f"  {row.reason}" if row.reason else row.counter, *row.counts, row.remark]
        for row in rows[:MOST_COUNTER_ROWS]
    ]
    if rows:
        counts = ["before", "after"] if subject.comparison else ["count"]
        yield from _table(["counter", *counts, ""], rows, cells, MOST_COUNTER_ROWS)
        yield plain(OVERLAP, "dim")
        yield from (plain(f"• {advice}") for advice in counter_advice(subject))


def _build_parts(profile: ProfileData) -> Iterator[RenderableType]:
    table = resource_table(Subject(profile), profile.label, MOST_ROWS, shown=BRIEF_COLUMNS)
    rows = [[row.name, *(cell.text for cell in row.cells)] for row in table.rows]
    yield from _table(["kernel", *map(str.lower, table.headings)], profile.resources, rows)


def _kernel_parts(profile: ProfileData) -> Iterator[RenderableType]:
    kernels = profile.kernels.sort_values("total_ns", ascending=False)
    if kernels["total_ns"].notna().any():
        yield plain(
            f"Kernels: {len(kernels):,}. Launches: {kernels['launches'].sum():,}. "
            f"GPU time: {format_time(kernels['total_ns'].sum())}."
        )
    stalls = profile.stalls.dropna(subset="share")
    stalls = stalls[stalls["reason"] != "selected"].sort_values("share")
    top_stall = {r["kernel"]: f"{r['reason']} {r['share']:.0%}" for r in stalls.to_dict("records")}
    occupancy = profile.resources.dropna(subset="occupancy").groupby("kernel")["occupancy"].first()
    yield from _table(
        ["kernel", "launches", "total", "median", "registers", "occupancy", "top stall"],
        kernels,
        (
            [
                row["name"],
                _whole(row["launches"]),
                _time(row["total_ns"]),
                _time(row["median_ns"]),
                _whole(row["registers"]),
                f"{100 * occupancy[row['kernel']]:.3g}%" if row["kernel"] in occupancy else MISSING,
                top_stall.get(row["kernel"], MISSING),
            ]
            for row in _head(kernels)
        ),
    )


def _table(
    headers: list[str], source: Sized, rows: Iterable[list[str]], most: int = MOST_ROWS
) -> Iterator[RenderableType]:
    """A table without the columns that hold nothing; no table without rows."""
    cells = list(rows)
    if not cells:
        return
    filled = [i for i in range(len(headers)) if any(row[i] != MISSING for row in cells)]
    table = Table(box=None, pad_edge=False, header_style="bold underline")
    table.add_column(headers[0], overflow="fold", min_width=min(24, max(len(r[0]) for r in cells)))
    for column in filled[1:]:
        table.add_column(headers[column], justify="right")
    for row in cells:
        figures = (plain(row[i], _STYLES.get(row[i], "")) for i in filled[1:])
        table.add_row(plain(row[0]), *figures)
    yield Text()
    yield table
    yield from _rest(source, most)


def _head(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.head(MOST_ROWS).to_dict("records")


def _rest(table: Sized, most: int = MOST_ROWS) -> Iterator[Text]:
    if len(table) > most:
        yield Text(f"… and {len(table) - most:,} more", "dim")


def _time(nanoseconds: Any) -> str:
    return MISSING if pd.isna(nanoseconds) else format_time(nanoseconds)


def _whole(count: Any) -> str:
    return MISSING if pd.isna(count) else f"{count:,.0f}"
