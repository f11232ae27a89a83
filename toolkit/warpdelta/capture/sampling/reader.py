"""Runs the measured code under each of CUPTI's three interfaces. One's refusal leaves the rest."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from warpdelta.capture.live.records import Kernel
from warpdelta.capture.sampling.cubins import gathering_cubins, matched
from warpdelta.capture.sampling.instruction_counts import count_instructions
from warpdelta.capture.sampling.launch_metrics import MOST_LAUNCHES, read_metrics
from warpdelta.capture.sampling.library import Barred, Refused, Replay, Target, profiler
from warpdelta.capture.sampling.listings import named
from warpdelta.capture.sampling.pc_samples import sample
from warpdelta.capture.sampling.readings import Readings
from warpdelta.system.progress import report_progress

_MOST_DROPPED = 0.05
# There CUPTI 13.0's range profiler fails, hangs or finds no launch, and it counts no instruction.
_IN_A_GRAPH = (
    "The code launches a CUDA graph, whose kernels CUPTI samples but does not count. For causes, "
    "measure the same launches without the graph."
)


class Reader:
    """Call `sample`, then `count`: a kernel that has been counted can no longer be sampled."""

    def __init__(
        self,
        target: Target,
        replays: Mapping[str, Replay],
        calls: Mapping[str, Sequence[Kernel]],
        chosen: Collection[str],
    ) -> None:
        self._target, self._replays, self._calls, self._chosen = target, replays, calls, chosen
        self._labels = [label for label in replays if any(k.kernel in chosen for k in calls[label])]
        self._refusals: list[Refused] = []
        self.readings = {label: Readings() for label in replays}

    def sample(self) -> None:
        for done, label in enumerate(self._labels):
            report_progress(done / len(self._labels) / 3)
            own, gpu_ns = self.readings[label], sum(k.duration_ns for k in self._calls[label])
            with self._noting("Samples by line", label), gathering_cubins() as cubins:
                own.samples = sample(self._target, self._replays[label], gpu_ns)
            sampled = own.samples.functions
            own.samples.functions = {f: sampled[f] for f in sampled if f.name in self._chosen}
            own.cubins = matched(own.samples.functions, cubins)

    def count(self, when_counted: Callable[[str], None]) -> None:
        """Raises the first refusal, if nothing at all could be read."""
        with (
            self._noting("Hardware metrics and instruction counts", *self._labels),
            profiler(self._target) as chip,
        ):
            for done, label in enumerate(self._labels):
                report_progress((1 + 2 * done / len(self._labels)) / 3)
                self._count(label, chip)
                when_counted(label)
        found = (own.metrics or own.samples.functions for own in self.readings.values())
        if self._refusals and not any(found):
            raise self._refusals[0]
        for label in self._labels:
            self.readings[label].notes += self._limits_met(label)

    def _count(self, label: str, chip: bytes) -> None:
        own, replay, launches = self.readings[label], self._replays[label], self._calls[label]
        if len({launch.correlation for launch in launches}) < len(launches):
            own.gaps.append(_IN_A_GRAPH)
            return
        replay.warm_caches()
        positions = [at for at, launch in enumerate(launches) if launch.kernel in self._chosen]
        with self._noting("Hardware metrics", label):
            own.metrics = read_metrics(self._target, chip, replay, launches, positions)
        with self._noting("Instruction counts", label):
            own.counts = count_instructions(self._target, chip, replay, self._chosen)

    @contextmanager
    def _noting(self, what: str, *labels: str) -> Iterator[None]:
        try:
            yield
        except Refused as error:
            self._refusals.append(error)
            for label in labels:
                own = self.readings[label]
                said = own.notes if isinstance(error, Barred) else own.gaps
                said.append(f"{what} are missing: {error}")

    def _limits_met(self, label: str) -> Iterator[str]:
        launches = sorted(self._calls[label], key=lambda launch: -launch.duration_ns)
        if left_out := [launch for launch in launches if launch.kernel not in self._chosen]:
            whole = max(sum(launch.duration_ns for launch in launches), 1)
            share = sum(launch.duration_ns for launch in left_out) / whole
            yield (
                f"Kernels with {share:.0%} of the time got no counters: "
                f"{named(launch.kernel for launch in left_out)}. Name those you want with kernels=."
            )
        if len(launches) > MOST_LAUNCHES:
            yield f"Hardware metrics cover the first {MOST_LAUNCHES:,} launches of a call."
        if (dropped := self.readings[label].samples.dropped_share) > _MOST_DROPPED:
            yield f"The GPU dropped {dropped:.0%} of its samples by line."
