"""Each variant's peak memory, and its bytes and operations a second against the GPU's peaks."""

import math
from collections.abc import Iterator, Mapping, Sequence

from warpdelta.analysis.usage import Rate, Usage
from warpdelta.model.units import format_bytes
from warpdelta.views.blocks import Cell, Column, Form, Table, table

_LEAST_SHARE = 0.1  # of a peak; the counters' rates say little about code that is far from both


def usage_table(usages: Mapping[str, Usage]) -> Iterator[Table]:
    """No table where there is nothing to say."""
    if columns := usage_columns(list(usages.values())):
        rows = [{"label": label, "usage": usage} for label, usage in usages.items()]
        name = Column("Variant", lambda row: row["label"], Form.NAME)
        yield from table("usage", [name, *columns], rows)


def usage_columns(usages: Sequence[Usage]) -> list[Column]:
    """Those worth their room, for rows that have a "usage"."""
    columns = []
    if any(usage.memory_bytes > 0 for usage in usages):
        hint = "The most that a call held at once, above what was held before it"
        columns.append(
            Column("Peak memory", lambda row: format_bytes(row["usage"].memory_bytes), hint=hint)
        )
    if any(_is_notable(usage.bytes) for usage in usages):
        hint = "Your bytes_moved over the GPU time or, without it, what the counters saw of DRAM"
        columns.append(
            Column("GB/s (of peak)", lambda row: _rate(row["usage"].bytes, 1e9), hint=hint)
        )
    if any(_is_notable(usage.flops) for usage in usages):
        columns.append(_flops_column([usage for usage in usages if usage.flops.per_s >= 0]))
    return columns


def _flops_column(usages: Sequence[Usage]) -> Column:
    """Shares only if all have one: a variant past the FP32 peak shows that it is the wrong one."""
    shares = all(usage.flops.peak > 0 for usage in usages)
    peak = "FP32 peak" if any(usage.is_fp32_peak for usage in usages) else "peak"
    return Column(
        f"TFLOP/s (of {peak})" if shares else "TFLOP/s",
        lambda row: _rate(row["usage"].flops if shares else Rate(row["usage"].flops.per_s), 1e12),
        hint="Your flops over the GPU time or, without it, what the counters saw",
    )


def _is_notable(rate: Rate) -> bool:
    return rate.is_given or rate.per_s >= _LEAST_SHARE * rate.peak


def _rate(rate: Rate, unit: float) -> Cell | str:
    if math.isnan(rate.per_s):
        return ""
    text, peak = (
        f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
        for figure in (rate.per_s / unit, rate.peak / unit)
    )
    if rate.peak > 0:
        return Cell(f"{text} ({rate.per_s / rate.peak:.0%})", hint=f"The peak is {peak}")
    return text
