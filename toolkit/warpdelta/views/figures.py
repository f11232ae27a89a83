"""Picks from pairs the tables that each plot draws, for the page and the `plot_` methods."""

from collections.abc import Sequence

import pandas as pd

from warpdelta.analysis.causes.kernel import KernelDiagnosis
from warpdelta.analysis.columns import plain_rows
from warpdelta.analysis.timing.overlap import beyond_kernels
from warpdelta.analysis.timing.timeline import timeline_of, typical_round
from warpdelta.system.errors import InputError
from warpdelta.views import missing
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.pairs import Pair, all_sides, are_many
from warpdelta.views.plots.launches import Times, distribution_plot, launches_plot
from warpdelta.views.plots.plot import Plot
from warpdelta.views.plots.rates import crowded_rates_plot, rates_plot
from warpdelta.views.plots.roofline import roofline_plot
from warpdelta.views.plots.stalls import Stalls, stalls_by_unit
from warpdelta.views.plots.steps import steps_plot
from warpdelta.views.plots.timeline import timeline_plot
from warpdelta.views.plots.timing import ranges_plot, timing_plot
from warpdelta.views.plots.totals import kernel_totals_plot, range_totals_plot, waterfall_plot
from warpdelta.views.stacks import Groups, stacked_parts
from warpdelta.views.steps import steps_of
from warpdelta.views.variants import Variant


def timing(pairs: Sequence[Pair], names: KernelNames) -> Plot:
    if not pairs[0].compared:
        return kernel_totals_plot(pairs[0].ranked, names, pairs[0].after.variant.colour)
    totals = {pair.after.variant: vars(pair.total) for pair in pairs}
    timings = {pair.after.variant: pair.judged.timing for pair in pairs}
    return timing_plot(pairs[0].before.variant, totals, timings, names)


def ranges(pairs: Sequence[Pair]) -> Plot | None:
    if not pairs[0].compared:
        return range_totals_plot(pairs[0].after.profile.ranges, pairs[0].after.variant.colour)
    rows = {pair.after.variant: plain_rows(pair.tables["ranges"]) for pair in pairs}
    return ranges_plot(pairs[0].before.variant, rows)


def waterfall(pair: Pair, names: KernelNames) -> Plot:
    rest = beyond_kernels(pair.before.profile, pair.after.profile)
    return waterfall_plot(pair.timing, names, pair.variants, pair.total, beyond_kernels=rest)


def steps(pairs: Sequence[Pair], names: KernelNames, groups: Groups | None = None) -> Plot:
    return steps_plot(steps_of(pairs), stacked_parts(pairs, names, groups))


def distribution(
    pairs: Sequence[Pair],
    names: KernelNames,
    kernel: str,
    height: int = 300,
    *,
    apart: bool = False,
) -> Plot:
    name = names.get(kernel, "the launches")
    return distribution_plot(name, _durations(pairs, kernel), height, apart=apart)


def launches(
    pairs: Sequence[Pair], names: KernelNames, kernel: str, *, apart: bool = False
) -> Plot:
    first_ns = {
        side.label: duration
        for side in all_sides(pairs)
        for row in side.rows("first_launches", kernel).records()[::-1]
        if (duration := row["duration_ns"]) is not None
    }
    return launches_plot(
        names.get(kernel, "the kernel"), _durations(pairs, kernel), first_ns, apart=apart
    )


def timeline(pair: Pair, names: KernelNames, window_ns: tuple[float, float] | None = None) -> Plot:
    """A typical round of an interleaved measurement, and otherwise each side's first run."""
    if window_ns is not None and not window_ns[0] < window_ns[1]:
        raise InputError(
            f"window_ns is (start, end), and {window_ns} does not end after it starts."
        )
    round_ = typical_round([side.profile for side in pair.sides])
    timelines = {side.variant: timeline_of(side.profile, round_, window_ns) for side in pair.sides}
    return timeline_plot(timelines, names, round_, window_ns)


def rates(pairs: Sequence[Pair], rate: str | None = None) -> Plot:
    draw = crowded_rates_plot if are_many(pairs) else rates_plot
    return draw(pairs[0].before.variant, {pair.after.variant: pair.rates for pair in pairs}, rate)


def roofline(pair: Pair, names: KernelNames) -> Plot:
    limits = {
        side.variant: side.profile.kernels[["kernel", "total_ns"]]
        .sort_values("total_ns", ascending=False)
        .merge(side.diagnosis.limits, how="left")
        for side in pair.sides
    }
    return roofline_plot(limits, names)


def kernel_diagnoses(pair: Pair, kernel: str) -> dict[Variant, KernelDiagnosis]:
    """Of the sides that have this kernel's metrics."""
    return {s.variant: found for s in pair.sides if (found := s.diagnoses.of(kernel))}


def kernel_stalls(pair: Pair, kernel: str) -> tuple[dict[str, Stalls], str]:
    """A kernel's stalls in each unit, of the sides that have any, and what to say if none do."""
    own = {s.variant: rows.frame() for s in pair.sides if len(rows := s.rows("stalls", kernel))}
    families = [str(rows["family"].iloc[0]) for rows in own.values()]
    why_none = missing.STALLS
    if len(set(families)) > 1:
        why_none = missing.STALL_FAMILIES.format(families=" and ".join(families))
    table = (
        pair.stalls.of(kernel).frame() if len(own) > 1 else next(iter(own.values()), pd.DataFrame())
    )
    return stalls_by_unit(table, list(own)), why_none


def _durations(pairs: Sequence[Pair], kernel: str) -> dict[Variant, Times]:
    return {s.variant: s.durations[kernel] for s in all_sides(pairs) if kernel in s.durations}
