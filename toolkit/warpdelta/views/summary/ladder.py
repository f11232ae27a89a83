"""Many candidates at a glance: one ranked table, and each step against the one before it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from warpdelta.analysis.causes.cause import CAUSES
from warpdelta.analysis.outputs.verdict import Agreement
from warpdelta.model.units import MISSING, format_change, format_time, round_outwards
from warpdelta.views.blocks import Bar, Cell, Column, Form, Segment, Sentence, Table, Tone, table
from warpdelta.views.stacks import Part
from warpdelta.views.steps import Standing, Step, per
from warpdelta.views.summary.headline import AGREEMENT_TONES, verdict_tone
from warpdelta.views.summary.usage import usage_columns
from warpdelta.views.variants import Variant

_LONGEST_REPEATED_LABEL = 12  # with a longer one, a step names the one before it by its rank


def ladder_table(standings: Sequence[Standing], parts: list[Part]) -> Iterator[Table]:
    steps = [standing.step for standing in standings if standing.step]
    # Each candidate has its own estimate of the baseline's time, since outliers are trimmed pair
    # by pair. They hardly differ, so the first is shown.
    baseline = {"time": steps[0].total.before_ns, "verdict": "baseline"}
    ranks = {standing.label: rank for rank, standing in enumerate(standings, 1)}
    are_short = max(map(len, ranks)) <= _LONGEST_REPEATED_LABEL
    mentions = {label: label if are_short else f"#{rank}" for label, rank in ranks.items()}
    are_checked = any(step.output.verdict is not Agreement.NOT_CHECKED for step in steps)
    any_local = any(standing.local_bytes > 0 for standing in standings)
    rows = [
        {
            "candidate_id": standing.number,
            "rank": _rank(standing, ranks[standing.label]),
            "label": standing.label,
            "usage": standing.usage,
            "registers": "" if math.isnan(standing.registers) else f"{standing.registers:.0f}",
            "spills": _spills(standing, any_local=any_local),
            "cause": Cell(CAUSES[cause.cause].words, hint=cause.symptom.advice)
            if (cause := standing.cause)
            else "",
            **(_row(standing.step, mentions) if standing.step else baseline),
        }
        for standing in standings
    ]
    bars = _stacked_bars(parts)
    columns = [
        Column("Rank", lambda row: row["rank"]),
        Column("Variant", lambda row: row["label"], Form.NAME),
        Column(
            "Result",
            lambda row: row.get("result", "") if are_checked else "",
            Form.WORDS,
            minor=True,
        ),
        Column(f"GPU time per {per(steps)}", lambda row: format_time(row["time"])),
        Column("Speed-up (95%)", lambda row: row.get("speed_up", "")),
        Column("Elapsed speed-up", lambda row: row.get("elapsed", "")),
        Column("Verdict", lambda row: row["verdict"], Form.VERDICT),
        Column(
            "Step",
            lambda row: row.get("step", ""),
            hint="Against the variant given before it",
            to_step=True,
        ),
        *usage_columns([standing.usage for standing in standings]),
        Column("Registers", lambda row: row["registers"], hint="Of its longest kernel"),
        Column("Spills", lambda row: row["spills"], hint="The most of any kernel"),
        Column("First cause", lambda row: row["cause"], Form.WORDS),
        Column("Time by kernel", lambda row: Cell("", bar=bars.get(row["label"])), Form.BAR),
    ]
    for block in table("steps", columns, rows):
        block.key = [Variant(part.name, part.colour) for part in parts]
        yield block


def step_sentence(step: Step) -> Iterator[Sentence]:
    """For a headline, where a gain over the baseline could hide a loss since the step before."""
    if step.step_word:
        change = f"{format_change(step.step.ratio)} in GPU time, {step.step_word}"
        text = f"Against the step before, {step.step.previous}: {change}."
        yield Sentence(text, verdict_tone(step.step_verdict))


def speed_up(total: Any) -> str:
    """Such as '1.11× (1.10–1.12)'."""
    if not total.ratio > 0:
        return MISSING
    factor = 1 / total.ratio
    decimals = 1 if factor >= 10 else 2 if factor >= 0.1 else 3
    if not total.ratio_low > 0:
        return f"{factor:,.{decimals}f}×"
    low, high = 1 / total.ratio_high, 1 / total.ratio_low
    if round(low, decimals) == round(high, decimals):
        low, high = round_outwards(low, high, decimals)
    return f"{factor:,.{decimals}f}× ({low:,.{decimals}f}–{high:,.{decimals}f})"


def _row(step: Step, mentions: Mapping[str, str]) -> dict[str, Any]:
    total, agreement = step.total, step.output.verdict
    change = f"{format_change(step.step.ratio)} {step.step_word} vs {mentions[step.step.previous]}"
    tone = Tone.DOUBT if step.doubt else verdict_tone(step.verdict)
    return {
        "result": Cell(agreement.replace("_", " "), AGREEMENT_TONES[agreement], step.output.text),
        "time": total.after_ns,
        "speed_up": Cell(speed_up(total), Tone.SOFT if step.doubt else Tone.PLAIN),
        "elapsed": Cell(speed_up(step.elapsed), hint=step.elapsed.reason) if step.elapsed else "",
        "verdict": Cell(step.doubt or step.verdict, tone, total.reason),
        "step": step.step_word and Cell(change, verdict_tone(step.step_verdict), step.step.reason),
    }


def _rank(standing: Standing, rank: int) -> Cell:
    if standing.is_best:
        return Cell(f"best {rank}", Tone.STRONG, "No other was shown to be faster")
    return Cell(str(rank))


def _spills(standing: Standing, *, any_local: bool) -> Cell | str:
    """Only a compiler knows spills. Local memory bounds them, but a tracer may give 0 for all."""
    if not math.isnan(standing.spill_bytes):
        return f"{standing.spill_bytes:,.0f} B"
    if any_local and not math.isnan(standing.local_bytes):
        most = f"{'≤ ' * (standing.local_bytes > 0)}{standing.local_bytes:,.0f} B"
        return Cell(most, hint="A thread's local memory")
    return ""


def _stacked_bars(parts: list[Part]) -> dict[Any, Bar]:
    """Label -> its time by kernel, on the scale of the longest."""
    if not parts:
        return {}
    times = pd.concat([part.times.sum(axis=1) for part in parts], axis=1)
    widths = 100 * times / times.sum(axis=1).max()
    starts = widths.cumsum(axis=1) - widths
    return {
        label: Bar(
            [
                Segment(
                    round(start, 2), round(width, 2), part.colour, f"{part.name}: {format_time(ns)}"
                )
                for part, start, width, ns in zip(
                    parts, starts.loc[label], widths.loc[label], times.loc[label], strict=True
                )
                if ns
            ]
        )
        for label in times.index
    }
