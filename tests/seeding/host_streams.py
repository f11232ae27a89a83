"""A stand-in for CuPy whose streams put their work off, so that a missing wait gives wrong results.

Work runs when the host waits for it, or by chance when the host asks after an event. Streams take
their turns in a seeded random order.
"""

import ctypes
import itertools
import random
import weakref
from collections import deque
from types import SimpleNamespace

import numpy as np

from seeding.host_cupy import HostArray, HostCupy, HostStream

DIRT = 0x7FC0_0000


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(f"CUDA error {status}")
        self.status = status


class Stream(HostStream):
    def __init__(self, cupy):
        super().__init__(cupy)
        self.ptr, self.queue = next(cupy.numbers), deque()
        self.speed = 30 ** cupy.chance.uniform(-1, 1)  # so that some overtake others by far
        cupy.streams[self.ptr] = self

    def __enter__(self):
        self._cupy.current.append(self)
        return self

    def __exit__(self, *error):
        self._cupy.current.pop()


class Event:
    def __init__(self, cupy):
        self._cupy, self._pending = cupy, set()

    def record(self, stream):
        pending = self._pending = {stream}
        stream.queue.append(pending.clear)

    @property
    def done(self):
        while self._cupy.chance.random() < self._cupy.eagerness and self._cupy.advance():
            pass
        return not self._pending

    def synchronize(self):
        while self._pending:
            assert self._cupy.advance()


class DeferringCupy(HostCupy):
    """`eagerness` is the chance of one more piece of work each time: 0 is a GPU that never hurries.

    `room` limits the bytes of each kind of memory that may be in use at once.
    """

    def __init__(self, compiler, folder, seed=0, eagerness=0.5):
        super().__init__(compiler, folder)
        self.chance, self.eagerness = random.Random(seed), eagerness
        self.numbers, self.streams, self.current = itertools.count(1), {}, []
        self.most_busy = 0
        self.room = {"device": float("inf"), "pinned": float("inf")}
        self._memory = {"device": {}, "pinned": {}}
        self.cuda.Stream = lambda non_blocking: Stream(self)
        self.cuda.Event = lambda disable_timing: Event(self)
        self.cuda.alloc_pinned_memory = self._pinned
        self.cuda.runtime = SimpleNamespace(
            CUDARuntimeError=CUDARuntimeError,
            getDeviceCount=lambda: 1,
            getDevice=lambda: 0,
            getDeviceProperties=lambda device: {"name": b"Host"},
            deviceSynchronize=self._synchronize,
            memcpyAsync=self._copy,
            memcpy2DAsync=self._copy_rows,
            memsetAsync=self._memset,
        )

    def submit(self, work):
        if self.captured is None and self.current:
            self.current[-1].queue.append(work)
        else:
            super().submit(work)

    def busy(self):
        return [stream for stream in self.streams.values() if stream.queue]

    def advance(self):
        busy = self.busy()
        self.most_busy = max(self.most_busy, len(busy))
        if busy:
            (stream,) = self.chance.choices(busy, [stream.speed for stream in busy])
            stream.queue.popleft()()
        return bool(busy)

    def empty(self, size, dtype):
        return HostArray(self._allocate("device", size, MemoryError()).view(dtype), self)

    def _pinned(self, size):
        failure = CUDARuntimeError(2)  # cudaErrorMemoryAllocation
        return self._allocate("pinned", size // 4, failure)

    def _allocate(self, kind, words, failure):
        live = self._memory[kind]
        if sum(live.values()) + 4 * words > self.room[kind]:
            raise failure
        values = np.full(words, DIRT, np.int32)
        live[values.ctypes.data] = values.nbytes
        weakref.finalize(values, live.pop, values.ctypes.data)
        return values

    def _holds(self, kind, address, size):
        spans = list(self._memory[kind].items())
        return any(start <= address and address + size <= start + n for start, n in spans)

    def _copy(self, target, source, size, kind, stream):
        target_kind, source_kind = {1: ("device", "pinned"), 2: ("pinned", "device")}[kind]

        def work():
            assert self._holds(target_kind, target, size)
            assert self._holds(source_kind, source, size)
            ctypes.memmove(target, source, size)

        self.streams[stream].queue.append(work)

    def _copy_rows(self, target, target_pitch, source, source_pitch, width, rows, kind, stream):
        assert width <= min(target_pitch, source_pitch)
        for row in range(rows):
            self._copy(
                target + row * target_pitch, source + row * source_pitch, width, kind, stream
            )

    def _memset(self, target, value, size, stream):
        def work():
            assert self._holds("device", target, size)
            ctypes.memset(target, value, size)

        self.streams[stream].queue.append(work)

    def _synchronize(self):
        while self.advance():
            pass
