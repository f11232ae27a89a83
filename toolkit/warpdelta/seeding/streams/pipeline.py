"""Find the seeds of many events at once, over several CUDA streams."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import overload

import numpy as np
from numpy.typing import NDArray

import warpdelta as wd
from warpdelta.seeding.detectors.geometry import Detector
from warpdelta.seeding.driver.program import MOST_GRAPHS, import_cupy, nvtx_range
from warpdelta.seeding.driver.variants import defines
from warpdelta.seeding.events.event import Event
from warpdelta.seeding.seeds import sorted_rows
from warpdelta.seeding.streams.loop import Loop
from warpdelta.seeding.streams.pinned import PinnedEvent, pin_event
from warpdelta.seeding.streams.workspace import ROW_WORDS, Settings, Workspace

_MOST_STREAMS = MOST_GRAPHS  # each stream needs a CUDA graph of its own
_MOST_SEEDS = 2**30


class SeedsByEvent(Sequence[NDArray[np.int32]]):
    """The result of `Pipeline.run`: a sequence with each event's seeds, as in `Seeds.seeds`.

    All rows are on the host already. They are split by event and sorted as they are read.

    Attributes:
        counters: The run's stalls, buffer swaps, flushes and reruns, with reasons and advice.
    """

    def __init__(self, loop: Loop, count: int, detector: str) -> None:
        self.counters = loop.counters
        self._flushed, self._event_of_ticket = loop.flushed, loop.event_of_ticket
        self._count = count
        self._hit_step = 2 if detector == Detector.TRACKML else 1  # TrackML hits are stored twice

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, event: int) -> NDArray[np.int32]: ...
    @overload
    def __getitem__(self, event: slice) -> list[NDArray[np.int32]]: ...
    def __getitem__(self, event: int | slice) -> NDArray[np.int32] | list[NDArray[np.int32]]:
        if isinstance(event, slice):
            return [sorted_rows(rows) for rows in self._unsorted[event]]
        return sorted_rows(self._unsorted[event])

    def __repr__(self) -> str:
        seeds = sum(map(len, self._unsorted))
        return f"{seeds:,} seeds in {self._count:,} events\n\n{self.counters}"

    @cached_property
    def _unsorted(self) -> list[NDArray[np.int32]]:
        rows = np.concatenate([np.empty((0, ROW_WORDS), np.int32), *self._flushed])
        self._flushed = []
        events = np.array(self._event_of_ticket, np.int64)[rows[:, 0]]
        order = np.argsort(events, kind="stable")
        # Rows of discarded launches have event -1, so they sort first and are dropped below.
        starts = np.searchsorted(events[order], np.arange(self._count))
        return np.split(rows[order, 1 :: self._hit_step], starts)[1:]


class Pipeline:
    """One variant on several CUDA streams, so that events overlap their copies and kernels.

    Args:
        variant: A name from `seeding.LADDER`. The default is the fastest.
        streams: The number of events in flight, up to 64. Each has its own working memory.
        output_seeds: How many seeds fit in each of the two output buffers that the streams share.
        flush_seeds: A buffer is copied to the host once it holds this many seeds, or is half full.

    Attributes:
        variant: The variant's name.

    Raises:
        WarpdeltaError: An argument is out of range, or CuPy or an NVIDIA GPU is missing.

    Example:
        >>> events = [seeding.make_event(seed, pileup=10) for seed in range(3)]
        >>> found = seeding.Pipeline("tuned", streams=2).run(events)  # doctest: +SKIP
    """

    def __init__(
        self,
        variant: str = "tuned",
        *,
        streams: int = 4,
        output_seeds: int = 100_000,
        flush_seeds: int = 20_000,
    ) -> None:
        self.variant = variant
        defines(variant)  # check the name first, so that a typo is reported even without a GPU
        self._settings = Settings(
            _whole("streams", streams, _MOST_STREAMS),
            _whole("output_seeds", output_seeds, _MOST_SEEDS),
            _whole("flush_seeds", flush_seeds, _MOST_SEEDS),
        )
        self._cupy = import_cupy()
        self._workspace: Workspace | None = None  # compiled for the detector of the first run

    def pin(self, event: Event) -> PinnedEvent:
        """Copy an event's hits to pinned host memory, which `run` would otherwise do every time.

        Args:
            event: The event.

        Returns:
            The pinned event. Any pipeline can run on it, any number of times.

        Raises:
            WarpdeltaError: The host cannot pin any more memory.

        Example:
            >>> pipeline = seeding.Pipeline()  # doctest: +SKIP
            >>> pinned = pipeline.pin(seeding.make_event(0))  # doctest: +SKIP
            >>> found = pipeline.run([pinned] * 100)  # doctest: +SKIP
        """
        if not isinstance(event, Event):
            raise wd.WarpdeltaError(f"pin takes an Event, not a {type(event).__name__}")
        return pin_event(self._cupy, event)

    def run(self, events: Iterable[Event | PinnedEvent]) -> SeedsByEvent:
        """Find the seeds of many events, and return once they are all on the host.

        An event that overflows a buffer runs again, after the buffer has grown if necessary.

        Args:
            events: Plain or pinned events, all of one detector.

        Returns:
            A sequence with each event's seeds, as in `Seeds.seeds`. Its `counters` tell how often
            the loop stalled or swapped buffers, and why.

        Raises:
            WarpdeltaError: GPU or pinned memory ran out. The message names the setting to lower.

        Example:
            >>> events = [seeding.make_event(seed, pileup=10) for seed in range(3)]
            >>> found = seeding.Pipeline().run(events)  # doctest: +SKIP
            >>> len(found[0])  # the seeds of the first event  # doctest: +SKIP
            >>> print(found.counters)  # doctest: +SKIP
        """
        if not isinstance(events, Iterable):
            raise wd.WarpdeltaError("run takes a list of events: write run([event]) for one")
        listed = list(events)
        workspace = self._workspace_for(listed)

        def hits_of(number: int) -> PinnedEvent:
            event = listed[number]
            return event if isinstance(event, PinnedEvent) else self.pin(event)

        loop = Loop(workspace, len(listed), hits_of)
        with nvtx_range(self._cupy, "pipeline"):
            try:
                loop.run()
            except BaseException:
                workspace.release()  # or the next run would start with this one's partial results
                raise
        return SeedsByEvent(loop, len(listed), workspace.detector)

    def _workspace_for(self, events: list[Event | PinnedEvent]) -> Workspace:
        sizes = [_detector_and_hits(event) for event in events]
        detectors = {detector for detector, _ in sizes}
        if len(detectors) > 1:
            raise wd.WarpdeltaError(
                f"one run takes the events of one detector, not {' and '.join(sorted(detectors))}"
            )
        last = self._workspace.detector if self._workspace else Detector.BUILT_IN
        (detector,) = detectors or {last}
        if self._workspace is None or detector != last:
            self._workspace = Workspace(self._cupy, self.variant, detector, self._settings)
        self._workspace.expect(max((hits for _, hits in sizes), default=0))
        return self._workspace


def _detector_and_hits(event: object) -> tuple[str, int]:
    if isinstance(event, PinnedEvent):
        return event._detector, event._hit_count
    if isinstance(event, Event):
        return event.detector, event.x.size
    raise wd.WarpdeltaError(f"run takes events, plain or pinned, not a {type(event).__name__}")


def _whole(name: str, value: object, most: int) -> int:
    if not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise wd.WarpdeltaError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)
