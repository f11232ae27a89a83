"""Calls that are watched, and the origin of each launch and copy in them."""

import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from itertools import chain

from warpdelta.capture.live.failures import LeftOut
from warpdelta.capture.live.interleaving import Action, Caller
from warpdelta.capture.live.records import Origin, Records, Tracer, Window
from warpdelta.capture.origins.compiled import compiled_from, is_generated
from warpdelta.capture.origins.files import Line, as_shown
from warpdelta.capture.origins.lines import Place, Trail
from warpdelta.capture.origins.memory import Peak, watching_memory
from warpdelta.capture.origins.operators import Operators, Span, torch_on_gpu
from warpdelta.model.parameters import PEAK_MEMORY_BYTES
from warpdelta.readers.tables.autograd import operator_of

_WHOLE_GRAPH = re.compile(r"## Call (CompiledFxGraph) \w+ ##")  # the key changes with every edit


class Watch:
    """Watches calls on the thread that made it. That slows the host, so they are not timed."""

    def __init__(self, tracer: Tracer) -> None:
        self._tracer, self._thread = tracer, threading.get_native_id()
        self._trail = Trail(tracer.now)
        # If the measured code uses emit_nvtx itself, it cannot be switched on a second time.
        ranges = {start.range for start in tracer.collect().range_starts.values()}
        self._emits_itself = any(map(operator_of, ranges))
        self._began = tracer.now()
        self._graphs: list[int] = []  # when each was launched
        self.windows: dict[str, Window] = {}
        self._peaks: dict[str, Peak] = {}

    def call_each(self, call: Caller, variants: Mapping[str, Action]) -> None:
        for label, variant in variants.items():
            with suppress(LeftOut):
                call(partial(self.run, label, variant))

    def run(self, label: str, variant: Action) -> object:
        with self.watching(label):
            return variant()

    @contextmanager
    def watching(self, label: str, *, in_block: bool = False) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(watching_memory(self._peaks.setdefault(label, Peak())))
            if torch := torch_on_gpu():
                # A backward pass then runs on this thread, where its Python can be followed.
                stack.enter_context(torch.autograd.set_multithreading_enabled(False))
                stack.enter_context(torch.autograd.profiler.emit_nvtx(not self._emits_itself))
            start = self._tracer.now()
            with self._trail.following(in_block=in_block):
                yield
            self.windows[label] = Window(start, self._tracer.now())

    def note_origins(self) -> None:
        """Fills the records' `origins`, for all the work that the watched calls issued."""
        records = self._tracer.collect()
        operators, lines_of = Operators(self._take_spans(records)), cache(_users_lines)
        found: dict[int, tuple[str | None, Line | None]] = {}
        for correlation, call in records.api_calls.items():
            if call.call_start_ns >= self._began and call.thread == self._thread:
                at = (call.call_start_ns + call.call_end_ns) // 2
                span = operators.at(at)
                places = self._suspects(at, span)
                line = next(chain.from_iterable(lines_of(p.file, p.line) for p in places), None)
                found[correlation] = span.operator if span else None, line
        shown = as_shown({line for _, line in found.values() if line})
        for correlation, (operator, line) in found.items():
            records.origins[correlation] = Origin(operator, *(shown[line] if line else ()))
        self._graphs = _graph_launches(records)

    def parameters(self, label: str) -> dict[str, int]:
        """The peak memory, unless it is unknown. A CUDA graph's was set aside at its capture."""
        if label not in self.windows or (peak := self._peaks[label].bytes) is None:
            return {}
        start, end = self.windows[label]
        return {} if any(start <= at <= end for at in self._graphs) else {PEAK_MEMORY_BYTES: peak}

    def _suspects(self, time_ns: int, span: Span | None) -> Iterator[Place]:
        """The places that a launch may count under, the best first."""
        place, step = self._trail.at(time_ns), span and span.step
        if step and step.forward:
            # A hook, or a `backward` that the user wrote, runs inside the step and keeps its line.
            waiting = self._trail.at(step.start_ns)
            while place and place is not waiting:
                yield place
                place = place.caller
            place = self._trail.at(step.forward.start_ns) or waiting
        while place:
            yield place
            place = place.caller

    def _take_spans(self, records: Records) -> Iterator[Span]:
        """The operators' ranges leave the records, unless the user asked for them."""
        starts = {m: s for m, s in records.range_starts.items() if s.host_start_ns >= self._began}
        # emit_nvtx repeats each record_function, whose range is there under its bare name.
        named = {start.range for start in starts.values() if not operator_of(start.range)}
        for marker, (text, thread, start_ns) in starts.items():
            if operator := operator_of(text):
                if not self._emits_itself:
                    del records.range_starts[marker]
                if thread == self._thread and operator not in named:
                    end_ns = records.range_ends.get(marker, start_ns)
                    yield Span(_WHOLE_GRAPH.sub(r"\1", operator), text, start_ns, end_ns)


def _graph_launches(records: Records) -> list[int]:
    """The times of the calls that launched several kernels at once."""
    counts = Counter(launch.correlation for launch in records.kernels)
    calls = (records.api_calls.get(each) for each, count in counts.items() if count > 1)
    return [call.call_start_ns for call in calls if call]


def _users_lines(file: str, line: int) -> list[Line | None]:
    return compiled_from(file, line) if is_generated(file) else [(file, line)]
