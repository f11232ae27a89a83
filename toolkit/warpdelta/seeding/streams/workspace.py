"""The GPU's side of the pipeline: each stream's memory, and the two buffers that they share.

Addresses stay fixed, so kernel arguments are worked out once and a CUDA graph can be replayed.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import warpdelta as wd
from warpdelta.seeding.driver import build
from warpdelta.seeding.driver.buffers import Table, struct_of
from warpdelta.seeding.driver.program import Program
from warpdelta.seeding.streams.pinned import PinnedEvent, pinned_words

ROW_WORDS = 11  # a seed in an output buffer: its launch's ticket number, then ten hits
_REPORT_WORDS = 3
_ALIGNMENT = 128  # words
_COLLECT_BLOCK = (32, 8)
_FEWEST_COLLECT_BLOCKS = 32  # a thread for each quintuplet of a usual event
TO_DEVICE, TO_HOST = 1, 2  # cudaMemcpyKind
COLLECT_OPTIONS = ("--std=c++17", "-lineinfo")


@dataclass
class Settings:
    streams: int
    output_seeds: int
    flush_seeds: int
    most_seeds: int = 0  # the most in any event so far; each event in flight reserves this many


class OutputBuffer:
    """A buffer to which all streams append their seeds.

    `writers` counts the events in flight that write to it, and `seeds` the rows of finished events.
    """

    def __init__(self, cupy: Any, capacity: int) -> None:
        self._runtime = cupy.cuda.runtime
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._wanted = cupy.empty(1, np.int32)
        self._rows = cupy.empty(ROW_WORDS * capacity, np.int32)
        self._on_host = pinned_words(cupy, ROW_WORDS * capacity, "lower output_seeds")
        self.arguments = struct_of([self._wanted.data.ptr, self._rows.data.ptr]), np.int32(capacity)
        self.flushed = cupy.cuda.Event(disable_timing=True)
        self.writers = self.seeds = 0
        self.is_flushing = False

    @property
    def is_free(self) -> bool:
        return not (self.writers or self.seeds)

    def rewind(self) -> None:
        self._runtime.memsetAsync(self._wanted.data.ptr, 0, 4, self._stream.ptr)

    def start_flush(self) -> None:
        """Queue the copy to the host. Call it only once every writer has finished."""
        host, size = self._on_host.ctypes.data, 4 * ROW_WORDS * self.seeds
        self._runtime.memcpyAsync(host, self._rows.data.ptr, size, TO_HOST, self._stream.ptr)
        self.rewind()
        self.flushed.record(self._stream)
        self.is_flushing = True

    def take(self) -> NDArray[np.int32]:
        """The rows of a flush that has ended."""
        rows = self._on_host[: ROW_WORDS * self.seeds].reshape(-1, ROW_WORDS).copy()
        self.seeds, self.is_flushing = 0, False
        return rows


class Lane:
    """A stream, with memory for one event."""

    def __init__(self, cupy: Any, program: Program, collect: Any, hit_capacity: int) -> None:
        self._runtime, self._program, self._collect = cupy.cuda.runtime, program, collect
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self.finished = cupy.cuda.Event(disable_timing=True)
        self.block = cupy.empty(program.layout.words, np.int32)
        first_hit = cupy.empty(2 * len(program.geometry) + 1, np.int32)
        pitch = -(-hit_capacity // _ALIGNMENT) * _ALIGNMENT
        xyz = cupy.empty(3 * pitch, np.float32)
        axes = (xyz[start : start + pitch] for start in range(0, 3 * pitch, pitch))
        self._hits = Table((first_hit, *axes))
        self._first_hit, self._axes = first_hit.data.ptr, (xyz.data.ptr, 4 * pitch)
        self._report = cupy.empty(_REPORT_WORDS, np.int32)
        self._report_on_host = pinned_words(cupy, _REPORT_WORDS, "lower output_seeds")
        self._report_addresses = self._report_on_host.ctypes.data, self._report.data.ptr

        layout = program.layout
        modules, overflow = layout.module_count("quintuplets"), layout.overflow
        self._grid = (max(_FEWEST_COLLECT_BLOCKS, -(-modules // _COLLECT_BLOCK[1])),)
        self._arguments = (
            layout.structs(self.block)["quintuplets"],
            np.int32(modules),
            self.block[overflow],
            np.int32(overflow.stop - overflow.start),
            self._report,
        )

    def launch(self, hits: PinnedEvent, output: OutputBuffer, ticket: int) -> None:
        """Queue an event's copy, its chain, the collection of its seeds, and its report."""
        copy, stream = self._runtime.memcpyAsync, self._stream.ptr
        report_on_host, report = self._report_addresses
        copy(self._first_hit, *hits._first_hit, TO_DEVICE, stream)
        if size := hits._axes[1]:  # as three rows of one copy, since each copy leaves a gap
            self._runtime.memcpy2DAsync(*self._axes, *hits._axes, size, 3, TO_DEVICE, stream)
        self._runtime.memsetAsync(report, 0, 4 * _REPORT_WORDS, stream)
        with self._stream:
            self._program.launch(self._hits, self.block)
            arguments = (*self._arguments, *output.arguments, np.int32(ticket))
            self._collect(self._grid, _COLLECT_BLOCK, arguments)
        copy(report_on_host, report, 4 * _REPORT_WORDS, TO_HOST, stream)
        self.finished.record(self._stream)

    def report(self) -> list[int]:
        """The event's seeds, dropped seeds and overflow flag. Valid once `finished` is done."""
        figures: list[int] = self._report_on_host.tolist()
        return figures


class Workspace:
    """All the memory of one pipeline for one detector. It is kept from run to run."""

    def __init__(self, cupy: Any, variant: str, detector: str, settings: Settings) -> None:
        self._cupy, self.detector, self.settings = cupy, detector, settings
        self._program = Program(cupy, variant, detector)
        module = cupy.RawModule(code=build.entry_source("collect.cu"), options=COLLECT_OPTIONS)
        self._collect = module.get_function("collect_seeds")
        self._hit_capacity = 1
        self.lanes: list[Lane] = []
        self.outputs: list[OutputBuffer] = []

    def expect(self, hit_count: int) -> None:
        if hit_count > min(self._hit_capacity, self._program.layout.hit_capacity):
            self._hit_capacity = hit_count + hit_count // 8
            self.release()
            self._program.expect(hit_count)

    def allocate(self) -> None:
        if self.lanes:
            return
        cupy, settings = self._cupy, self.settings
        try:
            outputs = [OutputBuffer(cupy, settings.output_seeds) for _ in range(2)]
            lanes = [
                Lane(cupy, self._program, self._collect, self._hit_capacity)
                for _ in range(settings.streams)
            ]
        except MemoryError as error:
            raise self._out_of_memory() from error
        # CuPy's pool may hand out memory that the default stream is still using, and our
        # non-blocking streams would not wait for that stream.
        cupy.cuda.runtime.deviceSynchronize()
        for output in outputs:
            output.rewind()
        cupy.cuda.runtime.deviceSynchronize()
        self.lanes, self.outputs = lanes, outputs

    def grow(self, overflowed: Lane | None) -> None:
        """Enlarge the buffer that overflowed in this lane, and fit the outputs to any one event."""
        self.settings.output_seeds = max(self.settings.output_seeds, self.settings.most_seeds)
        self.release()
        if overflowed and (full := self._program.layout.first_overflow(overflowed.block)):
            self._program.grow(overflowed.block, full)

    def release(self) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()
        self.lanes, self.outputs = [], []

    def _out_of_memory(self) -> wd.WarpdeltaError:
        streams, seeds = self.settings.streams, self.settings.output_seeds
        lanes = 4 * streams * (self._program.layout.words + 3 * self._hit_capacity)
        outputs = 4 * 2 * ROW_WORDS * seeds
        culprit = "output_seeds" if outputs > lanes else "streams" if streams > 1 else "the pileup"
        return wd.WarpdeltaError(
            f"the GPU has no room for the {lanes / 1e6:,.0f} MB that streams={streams} takes and "
            f"the {outputs / 1e6:,.0f} MB of output_seeds={seeds}: lower {culprit}"
        )
