"""Is it faster, and by how much: for each kernel, each NVTX range and the whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from warpdelta.analysis.columns import Row
from warpdelta.analysis.timing.durations import Durations, Sample, Summary
from warpdelta.analysis.timing.estimates import Estimate, estimate, estimate_sum, with_pooled_noise
from warpdelta.analysis.timing.lengths import Lengths, Work, compare_lengths, mean_work
from warpdelta.analysis.timing.samples import RunSamples
from warpdelta.analysis.timing.verdicts import CHANGED, Judgement, Verdict, judge, judge_together
from warpdelta.model.units import format_change

_NO_WORK = Work(0, 0)


@dataclass(frozen=True)
class Pairing:
    """A baseline's runs, a candidate's runs, and how to judge between them."""

    before: Sequence[RunSamples]
    after: Sequence[RunSamples]
    interleaved: bool
    floor: float | None
    candidates: int  # in the whole comparison; they share the chance of a false alarm

    @cached_property
    def kernels(self) -> list[str]:
        runs = [*self.before, *self.after]
        return list(dict.fromkeys(kernel for run in runs for kernel in run.kernels))

    @cached_property
    def lengths(self) -> Lengths:
        return compare_lengths(self.before, self.after)

    @cached_property
    def work(self) -> dict[str, tuple[Work, Work]]:
        """Each kernel's launches and time in a call or run, before and after."""
        old, new = (mean_work(side, self.lengths) for side in (self.before, self.after))
        return {k: (old.get(k, _NO_WORK), new.get(k, _NO_WORK)) for k in self.kernels}

    @cached_property
    def costs(self) -> dict[str, Estimate]:
        """How the time in a call or run changes, for each kernel that both sides have."""
        shared = [kernel for kernel, (old, new) in self.work.items() if old.launches * new.launches]
        return with_pooled_noise({kernel: _estimate_cost(self, kernel) for kernel in shared})

    @cached_property
    def total(self) -> Judgement:
        return _judge_total(self)

    def samples(self, kernel: str) -> tuple[list[Sample], list[Sample]]:
        before, after = (
            [run.kernels[kernel] for run in side if kernel in run.kernels]
            for side in (self.before, self.after)
        )
        return before, after

    def launch_alike(self, kernel: str) -> bool:
        return self.lengths.launch_alike(*(side.launches for side in self.work[kernel]))

    def stretch(self, kernel: str) -> float:
        """The factor by which the candidate's launches are put down to a longer recording."""
        old, new = self.work[kernel]
        if self.launch_alike(kernel):
            return new.launches / old.launches
        return self.lengths.factor if old.launches else max(self.lengths.factor, 1)


def compare_kernels(pairing: Pairing) -> list[Row]:
    """The verdicts are on a kernel's time in a call or run, while `before_ns` is for a launch."""
    tests = len(pairing.kernels) * pairing.candidates
    judged = judge_together(pairing.costs, tests=tests, floor=pairing.floor)
    timed = [any(run.kernels or run.calls for run in s) for s in (pairing.before, pairing.after)]
    rows = []
    for kernel, (old, new) in pairing.work.items():
        if kernel in judged:
            cost = judged[kernel]
            stretch = pairing.stretch(kernel)
            judgement = replace(
                _unless_ambiguous(pairing, kernel, cost),
                before_ns=cost.before_ns / old.launches,
                after_ns=cost.after_ns * stretch / new.launches,
            )
            if all(run.calls for run in (*pairing.before, *pairing.after)):
                # Without outliers, as the total of a call is.
                old, new = old._replace(ns=cost.before_ns), new._replace(ns=cost.after_ns)
            elif pairing.lengths.step and pairing.launch_alike(kernel):
                new = new._replace(launches=old.launches)
        else:
            judgement = _on_one_side(pairing, *pairing.samples(kernel))
        old, new = (
            work if known else Work(math.nan, math.nan)
            for work, known in zip((old, new), timed, strict=True)
        )
        rows.append(
            {
                "kernel": kernel,
                **judgement.row(),
                "before_launches": old.launches,
                "after_launches": new.launches,
                "before_total_ns": old.ns,
                "after_total_ns": new.ns,
                "change_ns": new.ns - old.ns,
            }
        )
    return rows


def compare_ranges(pairing: Pairing) -> list[Row]:
    sides = (pairing.before, pairing.after)
    # A side recorded without NVTX, or without one clock, has not lost those ranges.
    old_clocks, new_clocks = ({clock for run in side for _, clock in run.ranges} for side in sides)
    keys = dict.fromkeys(key for side in sides for run in side for key in run.ranges)
    rows = []
    for key in keys:
        name, clock = key
        if clock in old_clocks & new_clocks:
            before, after = (
                [run.ranges[key] for run in side if key in run.ranges] for side in sides
            )
            if before and after:
                found = estimate(before, after, interleaved=pairing.interleaved)
                judgement = judge(found, tests=len(keys) * pairing.candidates, floor=pairing.floor)
            else:
                judgement = _on_one_side(pairing, before, after)
            rows.append({"range": name, "clock": clock.value, **judgement.row()})
    return rows


def compare_total(pairing: Pairing, timing: Sequence[Row]) -> Row:
    """`timing` is what `compare_kernels` gave."""
    runs = [*pairing.before, *pairing.after]
    total = pairing.total
    row = total.row() | {"per": "call" if any(r.calls for r in runs) else "run"}
    net = total.after_ns - total.before_ns
    saved = lost = math.nan
    if not math.isnan(net):
        changes = np.nan_to_num([kernel["change_ns"] for kernel in timing])
        # The rest is what no kernel accounts for: copies, overlap, and outliers left out.
        changes = np.append(changes, round(net - changes.sum(), 3))
        saved, lost = abs(changes[changes < 0].sum()), changes[changes > 0].sum()
    return row | {"saved_ns": saved, "lost_ns": lost, "net_ns": net}


def _judge_total(pairing: Pairing) -> Judgement:
    before, after = (
        [run.calls or _as_one_value(run.kernels) for run in side if run.calls or run.kernels]
        for side in (pairing.before, pairing.after)
    )
    if not (before and after):
        lacking = "The candidate has no" if before else "The baseline has no"
        return Judgement(
            Verdict.UNSURE,
            f"{lacking if before or after else 'Neither side has'} kernel times.",
            _mean(before),
            _mean(after),
        )
    tests = max(1, len(pairing.kernels)) * pairing.candidates
    if any(run.calls for run in (*pairing.before, *pairing.after)):
        found = estimate(before, after, interleaved=pairing.interleaved)
        return judge(found, tests=tests, floor=pairing.floor)
    total = judge(_estimate_sum(pairing, pairing.kernels), tests=tests, floor=pairing.floor)
    old_ns, new_ns = (sum(work[side].ns for work in pairing.work.values()) for side in (0, 1))
    return _with_lengths(pairing, replace(total, before_ns=old_ns, after_ns=new_ns))


def _estimate_cost(pairing: Pairing, kernel: str) -> Estimate:
    """The ratio of the kernel's time in a call or run."""
    if calls := _by_call(pairing, kernel):
        return estimate(*calls, interleaved=pairing.interleaved)
    if not pairing.launch_alike(kernel):
        return _estimate_sum(pairing, [kernel])
    found = estimate(*pairing.samples(kernel), interleaved=False)
    ratio, launches = found.ratio, pairing.work[kernel][0].launches
    ratio = replace(ratio, before=ratio.before * launches, after=ratio.after * launches)
    return replace(found, ratio=ratio)


def _by_call(pairing: Pairing, kernel: str) -> tuple[list[Durations], list[Durations]] | None:
    """The kernel's time in each round of each run. None where its single launches say more."""
    runs = [*pairing.before, *pairing.after]
    sums = [run.by_call[kernel] for run in runs if kernel in run.by_call]
    if len(sums) < len(runs):
        return None
    if not pairing.interleaved:
        same_calls = not np.ptp(np.concatenate([each.shapes for each in sums]))
        if same_calls or min(each.count for each in sums) < 2:
            return None
    return sums[: len(pairing.before)], sums[len(pairing.before) :]


def _estimate_sum(pairing: Pairing, kernels: list[str]) -> Estimate:
    """The ratio of these kernels' time in a call or run, at the baseline's length."""

    def costs(run: RunSamples, *, is_candidate: bool) -> dict[str, Sample]:
        scaled = {}
        for kernel in kernels:
            if sample := run.kernels.get(kernel):
                ns = pairing.lengths.work(run, kernel).ns
                ns /= pairing.stretch(kernel) if is_candidate else 1
                scaled[kernel] = sample.scaled(ns / sample.total) if sample.total else sample
        return scaled

    before, after = (
        [costs(run, is_candidate=bool(place)) for run in side if run.kernels]
        for place, side in enumerate((pairing.before, pairing.after))
    )
    if len(before) > 1 or len(after) > 1:
        old_runs, new_runs = ([_as_one_value(run) for run in side] for side in (before, after))
        return estimate(old_runs, new_runs, interleaved=False)
    (old,), (new,) = before, after
    for kernel in filter(pairing.launch_alike, kernels):
        found = pairing.costs[kernel]
        if found.at_equal_grids and found.ratio.value > 0:
            # Stand-ins for the launches, with the ratio and the error that equal grids give.
            for side, ns in (
                (old, old[kernel].total),
                (new, old[kernel].total * found.ratio.value),
            ):
                count = side[kernel].count
                side[kernel] = Summary(count, ns, ns * found.ratio.error / math.sqrt(2 * count))
    return estimate_sum(old, new)


def _as_one_value(kernels: dict[str, Sample]) -> Summary:
    return Summary(1, sum(sample.total for sample in kernels.values()), math.nan)


def _is_ambiguous(pairing: Pairing, kernel: str) -> bool:
    """Whether the verdict hangs on a guess at the length of the recordings."""
    old, new = pairing.work[kernel]
    if pairing.lengths.factor == 1 or not (old.ns and new.ns):
        return False
    in_all, a_launch = new.ns / old.ns, new.ns / old.ns * old.launches / new.launches
    # A time in all that changes far less than a launch's does is what fusing or splitting gives.
    is_regrouped = abs(math.log(in_all)) < abs(math.log(a_launch)) / 2
    return is_regrouped or not pairing.launch_alike(kernel)


def _unless_ambiguous(pairing: Pairing, kernel: str, cost: Judgement) -> Judgement:
    old, new = pairing.work[kernel]
    if pairing.costs[kernel].at_equal_grids:
        cost = replace(cost, reason=f"At equal grids, {cost.reason}")
    if not (cost.verdict in CHANGED and _is_ambiguous(pairing, kernel)):
        return cost
    reason = (
        f"{format_change(new.ns / old.ns * old.launches / new.launches)} a launch, but "
        f"{format_change(new.ns / old.ns)} in all, and the recordings may differ in length; "
        "put an NVTX range around each step."
    )
    return replace(cost, verdict=Verdict.UNSURE, reason=reason)


def _with_lengths(pairing: Pairing, total: Judgement) -> Judgement:
    """The total of a run, with what its ratio allows for."""
    lengths = pairing.lengths
    if lengths.step:
        old, new = lengths.steps
        scaled = f"Scaled from {new:,.10g} calls of {lengths.step} to the baseline's {old:,.10g}."
        return replace(total, reason=f"{total.reason} {scaled}")
    if not total.before_ns or math.isclose(total.ratio, total.after_ns / total.before_ns):
        return total
    if lengths.factor == 1:
        return replace(total, reason=f"At equal grids, {total.reason}")
    hides_a_loss = total.verdict is not Verdict.SLOWER and total.after_ns > total.before_ns
    if hides_a_loss or any(_is_ambiguous(pairing, kernel) for kernel in pairing.kernels):
        reason = (
            f"{format_change(total.after_ns / total.before_ns)} in all, but "
            f"{format_change(total.ratio)} if the candidate is only a recording "
            f"{lengths.factor:.3g} times as long; put an NVTX range around each step."
        )
        return replace(total, verdict=Verdict.UNSURE, reason=reason)
    return replace(total, reason=f"At equal launch counts, {total.reason}")


def _on_one_side(pairing: Pairing, before: Sequence[Sample], after: Sequence[Sample]) -> Judgement:
    other_side = pairing.after if before else pairing.before
    if not any(run.kernels or run.ranges or run.calls for run in other_side):
        return Judgement(Verdict.UNSURE, "Only one side has times.", _mean(before), _mean(after))
    if before:
        return Judgement(Verdict.GONE, "It runs only in the baseline.", before_ns=_mean(before))
    return Judgement(Verdict.NEW, "It runs only in the candidate.", after_ns=_mean(after))


def _mean(samples: Sequence[Sample]) -> float:
    count = sum(sample.count for sample in samples)
    return sum(sample.total for sample in samples) / count if count else math.nan
