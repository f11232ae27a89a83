"""Which instruction a stalled one waits for.

A warp stalls at the first instruction that touches a register of an unfinished load or long
operation. The line to edit is that of the load. So each load is followed along every path through
the code, around loops too, until something touches one of its registers.
"""

from bisect import bisect_left
from collections import defaultdict
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt

from warpdelta.analysis.causes.disassembly import Disassembly
from warpdelta.analysis.causes.instruction import PRODUCERS


class Waits:
    """A kernel's waits of one kind. Instructions are known by their positions in the code."""

    def __init__(
        self, code: Disassembly, executed: npt.NDArray[np.floating[Any]], reason: str
    ) -> None:
        """`executed` is how often each instruction ran, or all 0 if that is unknown."""
        kind = PRODUCERS[reason].pattern
        self._executed = executed if executed.any() else np.ones(len(executed))
        self._producers: list[int] = np.flatnonzero(self._executed * code.matching(kind)).tolist()
        self._needed: defaultdict[int, list[int]] = defaultdict(list)
        self._in_flight: defaultdict[int, list[int]] = defaultdict(list)
        for producer in self._producers:
            passed, needing = code.flight(producer, kind)
            for at in passed:
                self._in_flight[at].append(producer)
            for at in needing:
                self._needed[at].append(producer)

    def in_flight(self, at: int) -> list[int]:
        """The producers whose results no instruction before this one has waited for."""
        return self._in_flight.get(at, [])

    def awaited(self, at: int) -> list[int]:
        """The producers that a stall of this instruction is blamed on; itself if there are none.

        Several producers share one scoreboard, and the compiler also waits before branches. So an
        instruction that needs none of them waits for all in flight, or else for the one before it.
        """
        if known := self._needed.get(at) or self.in_flight(at):
            return known
        before = bisect_left(self._producers, at)
        return [self._producers[before - 1] if before else at]

    def blamed(self, samples: npt.NDArray[np.floating[Any]]) -> npt.NDArray[np.float64]:
        """Moves each stall's samples to its producers, split by how often each of them ran."""
        stalled = np.flatnonzero(samples)
        awaited = list(map(self.awaited, stalled.tolist()))
        stalls = np.repeat(np.arange(len(stalled)), list(map(len, awaited)))
        producers = np.fromiter(chain.from_iterable(awaited), np.intp)
        weights = np.where(self._executed[producers], self._executed[producers], 1.0)
        each = samples[stalled] / np.bincount(stalls, weights)
        return np.bincount(producers, each[stalls] * weights, len(samples)).astype(float)
