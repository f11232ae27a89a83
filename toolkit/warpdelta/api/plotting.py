"""The plots and tables that profiles and comparisons have in common."""

from typing import TYPE_CHECKING, Literal

import pandas as pd

from warpdelta.api.presentation import Html, Reports
from warpdelta.system.errors import InputError
from warpdelta.views import figures
from warpdelta.views.kernel_names import KernelNames
from warpdelta.views.pairs import Pair, kernel_names, leading_kernel
from warpdelta.views.plots.occupancy import occupancy_plot
from warpdelta.views.plots.plot import Plot
from warpdelta.views.plots.stalls import stalls_plot

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class _ShownHtml(Html):
    def _repr_html_(self) -> str:
        return str(self)


class Views(Reports):
    def plot_timing(self) -> "Figure":
        """Plot each kernel's change with its 95% interval; for a profile, each kernel's time.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_timing()
        """
        pairs = self._pairs()
        return figure(figures.timing(pairs, kernel_names(pairs)))

    def plot_distribution(self, kernel: str | None = None) -> "Figure":
        """Plot a histogram of one kernel's launch times, for every variant.

        Args:
            kernel: A name, or a unique part of one. By default, the one that changed most.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_distribution("triplets")
        """
        _, names, kernel = self._chosen(None, kernel)
        return figure(figures.distribution(self._pairs(), names, kernel))

    def plot_launches(self, kernel: str | None = None) -> "Figure":
        """Plot one kernel's launches in order, so that warm-up and drift show.

        Args:
            kernel: A name, or a unique part of one. By default, the one that changed most.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_launches("triplets")
        """
        _, names, kernel = self._chosen(None, kernel)
        return figure(figures.launches(self._pairs(), names, kernel))

    def plot_stalls(
        self,
        kernel: str | None = None,
        *,
        unit: Literal["warp_cycles", "share", "per_instruction"] | None = None,
        candidate: str | None = None,
    ) -> "Figure":
        """Plot why one kernel's warps waited, before and after.

        Args:
            kernel: A name, or a unique part of one. By default, the one that changed most.
            unit: By default warp-cycles, where they were recorded: only they compare time.
            candidate: Its label. By default, the first.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_stalls(unit="share")
        """
        pair, names, kernel = self._chosen(candidate, kernel)
        by_unit, why_none = figures.kernel_stalls(pair, kernel)
        return figure(stalls_plot(names.get(kernel, "the kernel"), by_unit, unit, why_none))

    def plot_timeline(
        self, *, window_ns: tuple[float, float] | None = None, candidate: str | None = None
    ) -> "Figure":
        """Plot NVTX ranges over each stream's kernels and copies, for one round or run.

        Args:
            window_ns: The start and the end of the part to draw, as on the plot's axis.
            candidate: Its label. By default, the first.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_timeline(window_ns=(0, 500_000))
        """
        pair, names, _ = self._chosen(candidate, None)
        return figure(figures.timeline(pair, names, window_ns))

    def plot_occupancy(
        self, kernel: str | None = None, *, candidate: str | None = None
    ) -> "Figure":
        """Plot occupancy against registers, with each variant of one kernel marked on the steps.

        Args:
            kernel: A name, or a unique part of one. By default, the one that changed most.
            candidate: Its label. By default, the first.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_occupancy("quintuplets")
        """
        pair, names, kernel = self._chosen(candidate, kernel)
        return figure(occupancy_plot(names.get(kernel, "a kernel"), pair.resources_of(kernel)))

    def plot_roofline(self, *, candidate: str | None = None) -> "Figure":
        """Plot each kernel's operations a second against its operations a byte of DRAM traffic.

        The roofs are the peaks that the profile itself records. In a comparison, an arrow leads
        from each kernel's place before to its place after. It needs `ncu --set full`'s metrics.

        Args:
            candidate: Its label. By default, the first.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("seeding").plot_roofline()
        """
        pair, names, _ = self._chosen(candidate, None)
        return figure(figures.roofline(pair, names))

    def plot_rates(self, rate: str | None = None) -> "Figure":
        """Plot the table `rates` against each of its variables, with ratios to the baseline.

        Args:
            rate: Its name. By default, all of them.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("seeding").plot_rates("efficiency")
        """
        return figure(figures.rates(self._pairs(), rate))

    def source_table(self, kernel: str | None = None, *, candidate: str | None = None) -> str:
        """Show one kernel's source with each line's samples, stall reasons, causes and SASS.

        Args:
            kernel: A name, or a unique part of one. By default, the one that changed most.
            candidate: Its label. By default, the first.

        Returns:
            HTML text, which shows itself at the end of a cell.

        Example:
            >>> "atan2f" in wd.example("seeding").source_table("quintuplets")
            True
        """
        from warpdelta.views.page.cell import source_html

        return _ShownHtml(source_html(*self._chosen(candidate, kernel)))

    def metric_table(
        self, kernel: str | None = None, *, search: str = "", candidate: str | None = None
    ) -> pd.DataFrame:
        """List one kernel's hardware metrics: the throughputs, then the largest changes.

        Args:
            kernel: A name, or a unique part of one. By default, the one that changed most.
            search: Words that a metric's name must all hold, in any case.
            candidate: Its label. By default, the first.

        Returns:
            metric, unit and the mean over launches: `value`, or `before`, `after` and `ratio`.

        Example:
            >>> metrics = wd.example("seeding").metric_table(search="dram bytes")
        """
        pair, _, kernel = self._chosen(candidate, kernel)
        table = pair.metrics.of(kernel).frame()
        for word in search.split():
            table = table[table["metric"].str.contains(word, case=False, regex=False)]
        return table.drop(columns="kernel").reset_index(drop=True)

    def _chosen(self, candidate: str | None, kernel: str | None) -> tuple[Pair, KernelNames, str]:
        """The pair and the kernel's full name that the user means."""
        pairs = self._pairs()
        labels, names = [pair.label for pair in pairs], kernel_names(pairs)
        if candidate is not None and candidate not in labels:
            raise InputError(f"There is no candidate {candidate!r}. Choose from {labels}.")
        pair = pairs[0 if candidate is None else labels.index(candidate)]
        return pair, names, leading_kernel(pair, names) if kernel is None else names.find(kernel)


def figure(plot: Plot) -> "Figure":
    from warpdelta.views.plots.figure import as_figure  # here, since it loads plotly

    return as_figure(plot)
