"""What a GPU was doing between two moments: kernels, copies, or waiting."""

import numpy as np
import pandas as pd

from warpdelta.analysis.columns import whole_rows
from warpdelta.analysis.timing.statistics import Integers, Reals
from warpdelta.model.schema import WHOLE_GRAPH

# A longer pause between two launches is more than it takes to issue one, so the host was working.
LONGEST_LAUNCH_GAP_NS = 100_000


class _Intervals:
    def __init__(self, starts: Integers, ends: Integers) -> None:
        self._edges = [np.sort(starts), np.sort(ends)]
        self._sums = [np.r_[0, np.cumsum(edges, dtype=float)] for edges in self._edges]

    def within(self, starts: Integers, ends: Integers) -> Reals:
        """For each window, the intervals' time inside it, added up."""
        return self._until(ends) - self._until(starts)

    def _until(self, times: Integers) -> Reals:
        since = []
        for edges, sums in zip(self._edges, self._sums, strict=True):
            passed = np.searchsorted(edges, times)
            since.append(passed * times.astype(float) - sums[passed])
        return np.asarray(since[0] - since[1])


class Activity:
    """One run's launches and transfers, those that have a start and a duration."""

    def __init__(self, launches: pd.DataFrame, transfers: pd.DataFrame) -> None:
        kernels, copies = _spans(launches), _spans(transfers)
        if len(copies) and (is_graph := transfers["kind"] == WHOLE_GRAPH).any():
            kernels = np.concatenate([kernels, _spans(transfers[is_graph])])
            copies = _spans(transfers[~is_graph])
        work = np.concatenate([kernels, copies])
        self.known = bool(len(work))
        self._origin = int(work[:, 0].min()) if self.known else 0  # keeps the sums exact as floats
        starts, ends = (work[np.argsort(work[:, 0])] - self._origin).T
        busy_until = np.maximum.accumulate(ends)
        pauses = starts[1:] - busy_until[:-1]
        resumes = np.flatnonzero(pauses > 0) + 1
        short = resumes[pauses[resumes - 1] <= LONGEST_LAUNCH_GAP_NS]
        self._kernels = _Intervals(*(kernels - self._origin).T)
        self._copies = _Intervals(*(copies - self._origin).T)
        self._gaps = _Intervals(busy_until[short - 1], starts[short])
        self._busy = _Intervals(
            np.r_[starts[:1], starts[resumes]], np.r_[busy_until[resumes - 1], busy_until[-1:]]
        )

    def busy(self, starts: Integers, ends: Integers) -> Reals:
        """The time in each window for which the GPU had any work."""
        return self._busy.within(starts - self._origin, ends - self._origin)

    def mean_parts(self, starts: Integers, ends: Integers) -> dict[str, float]:
        """A mean window's time in kernels, copies and launch gaps. Overlap is negative."""
        kernels, copies, gaps, busy = (
            float(part.within(starts - self._origin, ends - self._origin).mean())
            for part in (self._kernels, self._copies, self._gaps, self._busy)
        )
        return {
            "kernels": kernels,
            "copies": copies,
            "overlap": busy - kernels - copies,
            "launch gaps": gaps,
        }


def _spans(work: pd.DataFrame) -> Integers:
    """A row of start and end for each item."""
    return np.cumsum(whole_rows(work, "start_ns", "duration_ns"), axis=1)
