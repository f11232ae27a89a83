"""A comparison split into one pair for each candidate, with its tables indexed by kernel.

The summary and the page pick from a pair what a table or a plot is to show. The code that draws
never sees one.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.causes import Diagnosis
from warpdelta.analysis.causes.kernel import Diagnoses
from warpdelta.analysis.columns import Row, reals, records
from warpdelta.analysis.comparison_data import COMPARISON_TABLES, MOST_IN_FULL, ComparisonData
from warpdelta.analysis.findings import RULES
from warpdelta.analysis.findings.finding import Finding, Severity
from warpdelta.analysis.judged import Judged
from warpdelta.analysis.kernel_rows import KernelRows, KernelTable, kernel_rows
from warpdelta.analysis.kernels.metrics import compare_metrics, mean_metrics
from warpdelta.analysis.kernels.resources import paired_resources
from warpdelta.analysis.outputs.verdict import OutputVerdict
from warpdelta.analysis.ranking import Ranking
from warpdelta.analysis.rates import compare_rates
from warpdelta.analysis.timing.overlap import kernels_at_once
from warpdelta.analysis.timing.verdicts import Clock, Verdict
from warpdelta.analysis.usage import Usage, usage_of
from warpdelta.model.names import short_names
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import snapshot
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.variants import Variant


class IndexedProfile:
    """One side of a pair. All pairs share the baseline's, so it is indexed only once."""

    def __init__(
        self, variant: Variant, profile: ProfileData, runs: Sequence[ProfileData] = ()
    ) -> None:
        self.variant, self.label, self.profile = variant, variant.label, snapshot(profile)
        self.runs = runs or [self.profile]  # as `compare` takes a side

    def rows(self, table: str, kernel: str) -> KernelRows:
        return kernel_rows(self.profile, table, kernel)

    @cached_property
    def kernels(self) -> set[str]:
        return set(self.profile.kernels["kernel"])

    @cached_property
    def durations(self) -> dict[Any, npt.NDArray[np.float64]]:
        """Kernel -> the times of its launches, in order."""
        timed = self.profile.launches[["kernel", "duration_ns"]].dropna()
        times = timed["duration_ns"].to_numpy(float)
        return {k: times[at] for k, at in timed.groupby("kernel", observed=True).indices.items()}

    @property
    def kernels_at_once(self) -> float:
        return kernels_at_once(self.profile)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.profile)

    @property
    def diagnoses(self) -> Diagnoses:
        return self.diagnosis.diagnoses


class Pair:
    """A baseline and one candidate. A lone profile is a pair of one side, with no `tables`.

    A pair that was only `judged` has no tables either: just its verdicts, and any doubt about them.
    """

    def __init__(
        self,
        sides: list[IndexedProfile],
        tables: Mapping[str, pd.DataFrame],
        floor: float | None = None,
        *,
        judged: Judged | None = None,
    ) -> None:
        self.floor, self.explained, self._given = floor, judged is None, judged
        self.ranking = Ranking()  # of the whole comparison
        self.previous: Pair | None = None  # that of the candidate before
        self.sides, self.before, self.after = sides, sides[0], sides[-1]
        self.variants = [side.variant for side in sides]
        self.label = self.after.label
        self.compared = len(sides) > 1
        self.tables = tables  # the candidate's rows of each of the comparison's tables

    @cached_property
    def judged(self) -> Judged:
        return self._given or Judged.of(self.tables)

    @cached_property
    def timing(self) -> list[Row]:
        """Its rows, the largest change first."""
        return [self.judged.timing[at] for at in self._order]

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """`timing` as a table; of a lone profile, `kernels` by time."""
        if not self.compared:
            kernels = self.after.profile.kernels
            return kernels.sort_values("total_ns", ascending=False, kind="stable")
        return self.tables["timing"].take(self._order)

    @cached_property
    def _order(self) -> npt.NDArray[np.intp]:
        rows = self.judged.timing
        # A large kernel's noise must not outrank a small kernel's real change.
        noise = [row["verdict"] in (Verdict.SAME, Verdict.UNSURE) for row in rows]
        return np.lexsort((-np.abs([row["change_ns"] for row in rows]), np.array(noise)))

    @cached_property
    def kernels(self) -> list[str]:
        """Those of `ranked`."""
        return [row["kernel"] for row in self.timing] if self.compared else [*self.ranked["kernel"]]

    @property
    def total(self) -> Any:
        return self.judged.total

    @property
    def headline(self) -> Any:
        return self.judged.headline

    @property
    def elapsed(self) -> Any:
        return self.judged.elapsed

    @property
    def leading(self) -> Any:
        """The row that the headline's verdict is taken from."""
        return self.elapsed if self.headline.clock == Clock.ELAPSED else self.total

    @property
    def output(self) -> OutputVerdict:
        return self.judged.outputs

    @property
    def findings(self) -> list[Finding]:
        return self.judged.findings if self.compared else []

    @cached_property
    def doubt(self) -> str:
        """In a few words, the gravest reason not to trust the timing. Empty if there is none."""
        return next(
            (RULES[f.kind].brief for f in self.findings if f.severity is Severity.DOUBT), ""
        )

    @cached_property
    def untimed(self) -> bool:
        """Whether the compiler's output is all there is to show."""
        return all(
            profile.kernels["total_ns"].isna().all()
            and profile.stalls.empty
            and not (profile.resources.empty and profile.flags.empty)
            for profile in (side.profile for side in self.sides)
        )

    @cached_property
    def resources(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Before and after, row for row."""
        before, after = self.before.profile, self.after.profile
        return paired_resources(before, after) if self.compared else (after.resources,) * 2

    @cached_property
    def usages(self) -> list[Usage]:
        """Each side's."""
        if not self.compared:
            return [usage_of(self.after.profile, np.nan, "")]
        times = zip(self.sides, (self.total.before_ns, self.total.after_ns), strict=True)
        return [usage_of(side.profile, ns, self.total.per) for side, ns in times]

    def resources_of(self, kernel: str) -> dict[Variant, dict[Any, Any]]:
        """Each side's row of `resources`, on the architecture where occupancy fell most."""
        if kernel in self._paired_resources:
            return dict(zip(self.variants, self._paired_resources[kernel], strict=False))
        own = {side.variant: side.rows("resources", kernel) for side in self.sides}
        return {side: rows.records()[0] for side, rows in own.items() if len(rows)}

    @cached_property
    def _paired_resources(self) -> dict[str, tuple[dict[Any, Any], dict[Any, Any]]]:
        old, new = self.resources
        change = np.nan_to_num(reals(new, "occupancy") - reals(old, "occupancy"), nan=np.inf)
        rows = list(zip(records(old), records(new), strict=True))
        return {rows[at][1]["kernel"]: rows[at] for at in np.argsort(change, kind="stable")[::-1]}

    @cached_property
    def stalls(self) -> KernelTable:
        return KernelTable(self.tables["stalls"])

    @cached_property
    def metrics(self) -> KernelTable:
        before, after = self.before.profile, self.after.profile
        return KernelTable(compare_metrics(before, after) if self.compared else mean_metrics(after))

    @cached_property
    def rates(self) -> pd.DataFrame:
        """From the profiles, which may have been given their rates after they were compared."""
        return compare_rates(self.before.profile, self.after.profile)


def pairs_of(data: ProfileData | ComparisonData, variants: Mapping[str, Variant]) -> list[Pair]:
    if isinstance(data, ProfileData):
        return [Pair([IndexedProfile(variants[data.label], data)], {})]
    baseline, *candidates = (
        IndexedProfile(variants[label], profile, data._runs.get(label, ()))
        for label, profile in data.profiles.items()
    )
    tables: dict[str, pd.DataFrame] = {name: getattr(data, name) for name in COMPARISON_TABLES}
    parts = {name: dict(iter(table.groupby("candidate"))) for name, table in tables.items()}
    no_rows = {name: table[:0] for name, table in tables.items()}
    pairs = [
        Pair(
            [baseline, candidate],
            {name: own.get(candidate.label, no_rows[name]) for name, own in parts.items()},
            data.floor,
        )
        for candidate in candidates
    ]
    for previous, pair in zip([None, *pairs], pairs, strict=False):
        pair.previous, pair.ranking = previous, data._ranking
    return pairs


def all_sides(pairs: Iterable[Pair]) -> list[IndexedProfile]:
    """The baseline, then each candidate."""
    return list(dict.fromkeys(side for pair in pairs for side in pair.sides))


def are_many(pairs: Sequence[Pair]) -> bool:
    return len(pairs) > MOST_IN_FULL


def kernel_names(pairs: Sequence[Pair]) -> KernelNames:
    """Every kernel, those first that matter most to any candidate."""
    ranks = [place for pair in pairs for place in enumerate(pair.kernels)]
    order = [kernel for _, kernel in sorted(ranks, key=lambda place: place[0])]
    # Kernels without times are ordered by the findings that speak of them.
    order += [found.kernel for pair in pairs for found in pair.findings if found.kernel]
    order += [kernel for side in all_sides(pairs) for kernel in side.profile.kernels["kernel"]]
    named = [pair.ranked.dropna(subset="name") for pair in pairs]
    names = {k: n for table in named for k, n in zip(table["kernel"], table["name"], strict=True)}
    names |= short_names(kernel for kernel in order if kernel not in names)
    return KernelNames({kernel: names[kernel] for kernel in order})


def leading_kernel(pair: Pair, names: KernelNames) -> str:
    """The kernel that matters most to this pair. Empty if there is none at all."""
    return next(iter([*pair.kernels, *names]), "")
