"""The comparison that users hold, and how they get one from profiles."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from warpdelta.analysis.causes.changes import compare_causes
from warpdelta.analysis.compare import compare_profiles
from warpdelta.analysis.comparison_data import COMPARISON_TABLES, ComparisonData
from warpdelta.analysis.usage import usage_table
from warpdelta.api.plotting import Views, figure
from warpdelta.api.presentation import FilePath
from warpdelta.api.profile import Profile, load
from warpdelta.system.errors import InputError
from warpdelta.system.exhaustion import explaining_exhaustion
from warpdelta.system.progress import side_by_side
from warpdelta.views import figures
from warpdelta.views.pairs import kernel_names

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Side: TypeAlias = Profile | FilePath | Sequence[Profile | FilePath]


class Comparison(Views, ComparisonData):
    """Candidates against a baseline, as pandas tables. `compare` and `measure` make one.

    Every table but `usage` has the column `candidate`. The manual lists the others.

    Attributes:
        profiles: Each side's profile by its label, the baseline first.
        headline: The verdict to act on, from GPU time or, where that misleads, elapsed time.
        elapsed: The verdict on the time from a call's start until the GPU is idle.
        total, steps: The verdict on the GPU time, against the baseline and the side before.
        timing, ranges: The verdict on each kernel and on each NVTX range.
        operators: The verdict on each of PyTorch's operators, whichever kernels it launched.
        outputs: Whether the results are the same.
        findings: What to know beside the verdict, in sentences, most important first.
        stalls, lines, resources, flags, counters, rates: Those of the profiles, before and after.
        floor: The smallest change that counts, if it was given.
        tables: All of these, as the constructor takes them.

    Example:
        >>> wd.example("unused_path").total["verdict"].tolist()
        ['slower']
    """

    profiles: Mapping[str, Profile]

    def __init__(self, **tables: Any) -> None:
        super().__init__(**tables)
        self._place_profiles()

    def _place_profiles(self) -> None:
        # A variant keeps its colour when it is shown alone, or compared with another baseline.
        for place, profile in enumerate(self.profiles.values()):
            if profile.meta["interleave_id"] is not None and profile._place is None:
                profile._place = place

    @property
    def causes(self) -> pd.DataFrame:
        """Each cause that either side has in `Profile.causes`, and what became of it.

        The columns are candidate, kernel, cause, before_gain, after_gain and status: removed,
        reduced, same, grown or added. A side without the counters for a cause has no gain, and then
        there is no status.
        """
        return compare_causes(self.profiles)

    @property
    def usage(self) -> pd.DataFrame:
        """Each variant's peak memory, and its bytes and operations a second, the baseline first.

        The columns are variant, peak_memory_bytes, bytes_per_s and flops_per_s, each rate with its
        `peak_`. The rates are from `measure`'s `bytes_moved` and `flops`, or else the counters.
        """
        return usage_table(self.profiles, self.total)

    def plot_steps(self, *, groups: Mapping[str, str | Sequence[str]] | None = None) -> "Figure":
        """Plot a bar for each profile, stacked by kernel, with the change from the one before.

        Args:
            groups: Stack by names of your own instead, each with its kernels. A part of a name
                stands for every kernel that has it.

        Returns:
            A plotly figure.

        Example:
            >>> groups = {"duplicates": "remove_", "T3 and T5": ["triplets", "quintuplets"]}
            >>> figure = wd.example("unused_path").plot_steps(groups=groups)
        """
        pairs = self._pairs()
        return figure(figures.steps(pairs, kernel_names(pairs), groups))

    def plot_waterfall(self, *, candidate: str | None = None) -> "Figure":
        """Plot the way from the total before to the total after, kernel by kernel.

        Args:
            candidate: Its label. By default, the first.

        Returns:
            A plotly figure.

        Example:
            >>> figure = wd.example("unused_path").plot_waterfall()
        """
        pair, names, _ = self._chosen(candidate, None)
        return figure(figures.waterfall(pair, names))


@explaining_exhaustion()
def compare(
    baseline: Side,
    *candidates: Side,
    floor: float | None = None,
    pairs: Mapping[str, str] | None = None,
    executor: Executor | None = None,
) -> Comparison:
    """Set each candidate against the baseline.

    Args:
        baseline, candidates: Each is a profile, a path to load, or a list of either with one
            entry for each run.
        floor: The smallest change that counts, as a fraction. By default 0.003 for profiles
            that were measured together, and 0.03 for separate runs.
        pairs: For renamed kernels, the baseline's name -> the candidates'.
        executor: Its workers load the paths, one each. By default, threads do.

    Returns:
        The comparison, which shows its summary when printed or left at the end of a cell.

    Example:
        >>> before, after = wd.example("unused_path").profiles.values()
        >>> wd.compare(before, after, floor=0.1).total["verdict"].tolist()
        ['same']
    """
    data = compare_profiles(_loaded([baseline, *candidates], executor), floor, pairs)
    return Comparison(
        profiles={label: Profile._from_data(profile) for label, profile in data.profiles.items()},
        floor=floor,
        _runs=data._runs,
        _ranking=data._ranking,
        **{name: getattr(data, name) for name in COMPARISON_TABLES},
    )


def _loaded(sides: list[Side], executor: Executor | None) -> list[list[Profile]]:
    runs: list[list[Any]] = [list(s) if isinstance(s, list | tuple) else [s] for s in sides]
    paths = [run for side in runs for run in side if not isinstance(run, Profile)]
    for path in paths:
        if not isinstance(path, str | os.PathLike):
            kind = type(path).__name__
            raise InputError(f"A side is a Profile, a path or a list of them, not a {kind}.")
    # Absolute paths, since a worker may have another working directory.
    loaded = (
        executor.map(load, [Path(path).expanduser().absolute() for path in paths])
        if executor
        else iter(side_by_side("Reading the runs", load, paths))
    )
    return [[run if isinstance(run, Profile) else next(loaded) for run in side] for side in runs]
