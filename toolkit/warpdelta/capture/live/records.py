"""What a tracer delivers: plain records, on one clock in nanoseconds."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray


class Kernel(NamedTuple):
    correlation: int
    start_ns: int
    duration_ns: int
    device: int
    stream: int
    kernel: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    registers: int
    local_bytes: int | None
    shared_bytes: int


class Transfer(NamedTuple):
    correlation: int
    start_ns: int
    duration_ns: int
    device: int
    stream: int
    kind: str
    bytes: int


class ApiCall(NamedTuple):
    thread: int
    call_start_ns: int
    call_end_ns: int


class RangeStart(NamedTuple):
    range: str
    thread: int
    host_start_ns: int


class Origin(NamedTuple):
    operator: str | None = None
    file: str | None = None
    line: int | None = None
    source: str | None = None


@dataclass
class Records:
    kernels: list[Kernel] = field(default_factory=list)
    transfers: list[Transfer] = field(default_factory=list)
    api_calls: dict[int, ApiCall] = field(default_factory=dict)  # by correlation
    range_starts: dict[int, RangeStart] = field(default_factory=dict)
    range_ends: dict[int, int] = field(default_factory=dict)
    stack_frames: dict[int, int] = field(default_factory=dict)  # bytes, by correlation
    origins: dict[int, Origin] = field(default_factory=dict)  # of watched calls, by correlation
    backward_threads: set[int] = field(default_factory=set)
    dropped: int = 0
    _issue_times: dict[str, tuple[tuple[int, int], NDArray[np.int64]]] = field(default_factory=dict)

    def issue_times(self, kind: Literal["kernels", "transfers"]) -> NDArray[np.int64]:
        """`issued_at` of each. Every variant asks, so they are kept until more records arrive."""
        work = getattr(self, kind)
        state = len(work), len(self.api_calls)
        if kind not in self._issue_times or self._issue_times[kind][0] != state:
            self._issue_times[kind] = state, np.fromiter(map(self.issued_at, work), np.int64)
        return self._issue_times[kind][1]

    def issued_at(self, work: Kernel | Transfer) -> int:
        """When the host issued this work or, if unknown, its start on the GPU's skewed clock."""
        call = self.api_calls.get(work.correlation)
        return call.call_start_ns if call else work.start_ns


class Window(NamedTuple):
    """One call of the measured code, from its start until the GPU was idle again."""

    start_ns: int
    end_ns: int


class Tracer(Protocol):
    def now(self) -> int: ...

    def synchronize(self) -> None: ...

    def collect(self) -> Records:
        """All records since tracing began."""

    def stop(self) -> None:
        """Ends tracing, which slows every launch on the host. The clock goes on working."""

    def discarding_work(self) -> AbstractContextManager[None]:
        """Drops the launches and copies of a block. The GPU must be idle when the block ends."""
