"""Kernels, copies and NVTX ranges from CUPTI's activity records."""

import ctypes
import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from warpdelta.capture.live import device
from warpdelta.capture.live.cupti_versions import Versions, advice_if_too_new
from warpdelta.capture.live.detaching import detach
from warpdelta.capture.live.nvtx_libraries import (
    PROBE_PREFIX,
    STAND_IN_DOMAIN,
    default_domain_rescued,
    missing_ranges_note,
    send_probes,
)
from warpdelta.capture.live.records import ApiCall, Kernel, RangeStart, Records, Transfer
from warpdelta.capture.nvtx_injection import VARIABLE
from warpdelta.system.errors import ToolError

_BUFFER_BYTES = 8 << 20
_KINDS = ("CONCURRENT_KERNEL", "MEMCPY", "MEMCPY2", "MEMSET", "MARKER")
_APIS = ("DRIVER", "RUNTIME")
# Trace only the API calls that issue work: CuPy makes some thirty others for each launch.
_ISSUES_WORK = re.compile("Launch|Memcpy|Memset")
_COPY_KINDS = {
    "HTOD": "host_to_device",
    "HTOA": "host_to_device",
    "DTOH": "device_to_host",
    "ATOH": "device_to_host",
    "HTOH": "host_to_host",
    "PTOP": "peer_to_peer",
}
_ONE_AT_A_TIME = threading.Lock()


class CuptiTracer:
    def __init__(self, cupti: Any) -> None:
        self._cupti = cupti
        self._records = Records()
        self._failure: Exception | None = None
        self._stopped = False
        self._kinds = {int(cupti.ActivityKind[name]): name for name in _KINDS + _APIS}
        self._opens = int(cupti.ActivityFlag.MARKER_START)
        self._is_instant = int(cupti.ActivityFlag.MARKER_INSTANTANEOUS)
        self._origin = cupti.get_timestamp()
        self._ns_per_tick = _ns_per_tick(cupti)
        self.now: Callable[[], int] = lambda: self._ns(cupti.get_timestamp())
        self.synchronize: Callable[[], None] = device.synchronize
        self.notes: list[str] = []
        self.enabled = ExitStack()  # undoes all that starting the tracer did

    def collect(self) -> Records:
        if self._stopped:  # asking CUPTI would attach it again
            return self._records
        self._cupti.activity_flush_all(1)
        if self._failure:
            raise ToolError(
                f"CUPTI's records could not be read ({self._failure}). The versions of "
                "cupti-python and of the CUPTI library have to match."
            ) from self._failure
        dropped = ctypes.c_size_t()
        self._cupti.activity_get_num_dropped_records(0, 0, ctypes.addressof(dropped))
        self._records.dropped += dropped.value
        return self._records

    def stop(self) -> None:
        self.collect()
        # What is left is a stopwatch, whose own cost would count as the measured code's.
        offset = self.now() - time.perf_counter_ns()
        self._stopped = True
        self.enabled.close()
        self.now = lambda: time.perf_counter_ns() + offset
        self.synchronize = device.quickest_synchronize()

    @contextmanager
    def discarding_work(self) -> Iterator[None]:
        # Skip parsing launches and copies: that takes longer than a short launch itself. Ranges
        # are still parsed, since one that began before this block may end inside it.
        self.collect()
        kinds = self._kinds
        self._kinds = {number: name for number, name in kinds.items() if name == "MARKER"}
        try:
            yield
            self.collect()
        finally:
            self._kinds = kinds

    def check_nvtx(self) -> None:
        """Opens a test range through each NVTX library, and notes those that CUPTI misses."""
        probed = send_probes()
        arrived = {start.range for start in self.collect().range_starts.values()}
        if lost := [library for library in probed if PROBE_PREFIX + library not in arrived]:
            self.notes.append(missing_ranges_note(lost))

    def receive(self, activities: list[Any]) -> None:
        # CUPTI calls this from C, where an exception would vanish with the records.
        try:
            for activity in activities:
                kind = self._kinds.get(activity.kind)
                if kind == "MARKER":
                    self._keep_marker(activity)
                elif kind:
                    self._keep_work(activity, kind)
        except Exception as error:
            self._failure = error

    def _keep_work(self, activity: Any, kind: str) -> None:
        records, record = self._records, _numbers_of(activity)
        if kind in _APIS:
            call = ApiCall(record.thread_id, self._ns(record.start), self._ns(record.end))
            records.api_calls[record.correlation_id] = call
        elif not 0 < record.start <= record.end:
            records.dropped += 1  # CUPTI had no room on the device for its timestamps
        elif kind == "CONCURRENT_KERNEL":
            records.kernels.append(
                Kernel(
                    *self._where_and_when(record),
                    kernel=sys.intern(activity.name),
                    grid=(record.grid_x, record.grid_y, record.grid_z),
                    block=(record.block_x, record.block_y, record.block_z),
                    registers=record.registers_per_thread,
                    # CUPTI also reports 0 for a small stack frame, so 0 means unknown.
                    local_bytes=record.local_memory_per_thread or None,
                    shared_bytes=record.static_shared_memory + record.dynamic_shared_memory,
                )
            )
        elif kind == "MEMSET":
            records.transfers.append(
                Transfer(*self._where_and_when(record), "memset", record.bytes)
            )
        else:
            direction = self._cupti.ActivityMemcpyKind(record.copy_kind).name
            name = _COPY_KINDS.get(direction, "device_to_device")
            records.transfers.append(Transfer(*self._where_and_when(record), name, record.bytes))

    def _keep_marker(self, record: Any) -> None:
        flags = int(record.flags_)
        if flags & self._opens:
            domain = record.domain if record.domain != STAND_IN_DOMAIN else ""
            name = f"{domain}:{record.name}" if domain else record.name
            start = RangeStart(name, record.object_id.pt.thread_id, self._ns(record.timestamp))
            self._records.range_starts[record.id] = start
        elif not flags & self._is_instant:
            self._records.range_ends[record.id] = self._ns(record.timestamp)

    def _where_and_when(self, record: Any) -> tuple[int, int, int, int, int]:
        start, end = self._ns(record.start), self._ns(record.end)
        return record.correlation_id, start, end - start, record.device_id, record.stream_id

    def _ns(self, timestamp: int) -> int:
        return round(int(timestamp - self._origin) * self._ns_per_tick)


class _Numbers(SimpleNamespace):
    """A record's fields as Python numbers. One that is not here is read from the record."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._activity, name)


def _numbers_of(activity: Any) -> Any:
    """The record itself or, where its properties are slow, all of its fields read at once.

    Up to 13.0, cupti-python keeps them in a private array. Reading one property there is as slow
    as this whole call, and a kernel has twenty to read.
    """
    data = getattr(activity, "_data", None)
    if not (isinstance(data, np.ndarray) and data.dtype.names and data.size == 1):
        return activity
    return _Numbers(**dict(zip(data.dtype.names, data.item(), strict=True)), _activity=activity)


def _ns_per_tick(cupti: Any) -> float:
    """1 as a rule. After torch.profiler has run, CUPTI counts CPU cycles, so calibrate."""
    if abs(cupti.get_timestamp() - time.time_ns()) < 1e9:
        return 1.0

    def both_clocks() -> tuple[int, int]:
        readings = [
            (time.monotonic_ns(), cupti.get_timestamp(), time.monotonic_ns()) for _ in range(9)
        ]
        before, ticks, after = min(readings, key=lambda reading: reading[2] - reading[0])
        return (before + after) // 2, ticks

    start_ns, start_ticks = both_clocks()
    time.sleep(0.02)
    end_ns, end_ticks = both_clocks()
    return (end_ns - start_ns) / (end_ticks - start_ticks)


@contextmanager
def tracing() -> Iterator[CuptiTracer]:
    """Record while the block runs. However it ends, the next recording can start."""
    cupti = load_cupti()
    if not _ONE_AT_A_TIME.acquire(blocking=False):
        raise ToolError("A recording is already under way in this process; they cannot be nested.")
    with ExitStack() as stack:
        stack.callback(_ONE_AT_A_TIME.release)
        tracer = CuptiTracer(cupti)
        device.synchronize()
        stack.enter_context(tracer.enabled)
        _start(cupti, tracer, tracer.enabled)
        tracer.enabled.enter_context(default_domain_rescued())
        tracer.check_nvtx()
        yield tracer


def _start(cupti: Any, tracer: CuptiTracer, stack: ExitStack) -> None:
    torch = sys.modules.get("torch")
    if torch and torch.autograd._profiler_enabled():
        raise ToolError("torch.profiler is active, and CUPTI serves one profiler at a time.")
    stack.callback(detach, cupti)
    try:
        cupti.activity_register_callbacks(lambda: (_BUFFER_BYTES, 0), tracer.receive)
        stack.callback(cupti.activity_flush_all, 1)
        enabled = []
        for name in _KINDS + _APIS:
            # cupti-python 12 refuses RUNTIME, so there only the driver's calls are traced.
            with suppress(NotImplementedError) if name == "RUNTIME" else nullcontext():
                cupti.activity_enable(cupti.ActivityKind[name])
                stack.callback(cupti.activity_disable, cupti.ActivityKind[name])
                enabled.append(name)
        # Enable all API calls, then disable the unwanted ones. In CUPTI 13.0, enabling only the
        # wanted calls yields no records.
        for api in (name.lower() for name in _APIS if name in enabled):
            switch = getattr(cupti, f"activity_enable_{api}_api")
            for name, call in getattr(cupti, f"{api}_api_trace_cbid").__members__.items():
                if name.startswith("cu") and not _ISSUES_WORK.search(name):
                    switch(call, 0)
    except cupti.cuptiError as error:
        raise ToolError(
            f"CUPTI would not start ({error}). It serves one profiler at a time, so recording "
            "does not work under ncu or nsys: run the program directly.",
            details=advice_if_too_new(found_versions().cuda),
        ) from error


def load_cupti() -> Any:
    found_versions().require_agreement()
    try:
        from cupti import cupti
    except ImportError as error:
        raise ToolError(f"Recording needs CUPTI ({error}). {device.INSTALL_ADVICE}") from error
    return cupti


def found_versions() -> Versions:
    """Loads the CUPTI library, and points NVTX at it."""
    device.bindings()  # raises if the driver or cuda-bindings is missing
    try:
        from cuda.pathfinder import load_nvidia_dynamic_lib

        path = load_nvidia_dynamic_lib("cupti").abs_path
    except (ImportError, RuntimeError) as error:
        raise ToolError(f"Recording needs CUPTI ({error}). {device.INSTALL_ADVICE}") from error
    os.environ.setdefault(VARIABLE, path)
    return Versions.found(path)
