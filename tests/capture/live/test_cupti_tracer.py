"""How the tracer reads records, on stand-ins that are laid out as cupti-python's are."""

import time
from contextlib import ExitStack
from enum import IntEnum
from types import SimpleNamespace

import numpy as np
import pytest

import warpdelta as wd
from warpdelta.capture.live import cupti_tracer, device
from warpdelta.capture.live.cupti_tracer import CuptiTracer, _start
from warpdelta.capture.live.records import ApiCall, Kernel, Transfer

KINDS = IntEnum("Kind", "CONCURRENT_KERNEL MEMCPY MEMCPY2 MEMSET MARKER DRIVER RUNTIME")
PLACE = {"correlation_id": 5, "device_id": 1, "stream_id": 7}


class Cupti:
    ActivityKind = KINDS
    ActivityFlag = SimpleNamespace(MARKER_INSTANTANEOUS=1, MARKER_START=2)
    ActivityMemcpyKind = IntEnum("MemcpyKind", "HTOD DTOH")

    def __init__(self):
        self.origin, self.buffer = time.time_ns(), []
        self.tracer = CuptiTracer(self)

    def get_timestamp(self):
        return self.origin

    def activity_flush_all(self, forced):
        self.tracer.receive(self.buffer)
        self.buffer = []

    def activity_get_num_dropped_records(self, *arguments):
        pass

    def add(self, kind, start, end, name=None, **fields):
        fields |= {"start": self.origin + start, "end": self.origin + end}
        data = np.rec.array([tuple(fields.values())], [(field, "u8") for field in fields])
        self.buffer.append(SimpleNamespace(kind=KINDS[kind], name=name, _data=data))

    def kernel(self, name, start=100, end=7108):
        grid, block = {"grid_x": 4, "grid_y": 3, "grid_z": 2}, {"block_x": 64, "block_y": 2}
        memory = {"static_shared_memory": 16, "dynamic_shared_memory": 32}
        thread = {"registers_per_thread": 40, "local_memory_per_thread": 0}
        fields = PLACE | grid | block | {"block_z": 1} | memory | thread
        self.add("CONCURRENT_KERNEL", start, end, name, **fields)


@pytest.fixture
def cupti():
    return Cupti()


def test_each_kind_of_record_keeps_its_fields_to_the_nanosecond(cupti):
    cupti.kernel("k")
    cupti.add("DRIVER", 1, 9, correlation_id=5, thread_id=77)
    cupti.add("MEMCPY", 11, 14, **PLACE, bytes=64, copy_kind=2)
    cupti.add("MEMSET", 21, 23, **PLACE, bytes=8)
    records = cupti.tracer.collect()
    assert records.kernels == [Kernel(5, 100, 7008, 1, 7, "k", (4, 3, 2), (64, 2, 1), 40, None, 48)]
    assert records.api_calls == {5: ApiCall(77, 1, 9)}
    assert records.transfers == [
        Transfer(5, 11, 3, 1, 7, "device_to_host", 64),
        Transfer(5, 21, 2, 1, 7, "memset", 8),
    ]


def test_a_kernel_without_timestamps_counts_as_dropped(cupti):
    cupti.kernel("k", -cupti.origin, -cupti.origin)
    records = cupti.tracer.collect()
    assert (records.kernels, records.dropped) == ([], 1)


def test_a_discarded_block_loses_its_own_work_and_keeps_the_end_of_a_range(cupti):
    cupti.kernel("before")
    with cupti.tracer.discarding_work():
        cupti.kernel("within")
        end = SimpleNamespace(kind=KINDS.MARKER, flags_=4, id=3, timestamp=cupti.origin + 50)
        cupti.buffer.append(end)
    cupti.kernel("after")
    records = cupti.tracer.collect()
    assert [each.kernel for each in records.kernels] == ["before", "after"]
    assert records.range_ends == {3: 50}


def test_a_record_of_another_layout_is_an_error_and_no_silent_loss(cupti):
    cupti.buffer.append(SimpleNamespace(kind=KINDS.CONCURRENT_KERNEL))
    with pytest.raises(wd.WarpdeltaError, match="versions of cupti-python"):
        cupti.tracer.collect()


@pytest.mark.parametrize("private", ["absent", "pointer", "plain", "renamed"])
def test_a_record_is_read_by_its_properties_where_the_private_array_does_not_serve(cupti, private):
    cupti.kernel("k")
    expected = list(cupti.tracer.collect().kernels)
    cupti.kernel("k")
    record = cupti.buffer[0]
    data = vars(record).pop("_data")
    vars(record).update(zip(data.dtype.names, data.item(), strict=True))
    data.dtype.names = [name.replace("grid_", "grid") for name in data.dtype.names]
    if private != "absent":  # as it is from cupti-python 13.2 on
        record._data = {"pointer": 0x7F00, "plain": np.zeros(9), "renamed": data}[private]
    assert cupti.tracer.collect().kernels == expected * 2


def test_bindings_that_refuse_the_runtime_api_trace_the_rest(cupti, monkeypatch):
    enabled, at_detaching = [], []
    monkeypatch.setattr(cupti_tracer, "detach", lambda _: at_detaching.append(list(enabled)))

    def enable(kind):
        if kind == KINDS.RUNTIME:
            raise NotImplementedError("Activity Kind RUNTIME not supported")
        enabled.append(kind)

    cupti.activity_register_callbacks = cupti.activity_enable_driver_api = lambda *_: None
    cupti.driver_api_trace_cbid = IntEnum("Calls", "cuLaunchKernel cuCtxGetCurrent")
    cupti.activity_enable, cupti.activity_disable = enable, enabled.remove
    with ExitStack() as stack:
        _start(cupti, cupti.tracer, stack)
        assert set(enabled) == set(KINDS) - {KINDS.RUNTIME}
    assert at_detaching == [[]]


def test_a_stopped_tracer_keeps_its_records_and_clock_and_leaves_cupti_alone(cupti, monkeypatch):
    monkeypatch.setattr(device, "quickest_synchronize", lambda: list)
    cupti.kernel("k")
    cupti.tracer.stop()
    cupti.activity_flush_all = cupti.get_timestamp = None
    assert [each.kernel for each in cupti.tracer.collect().kernels] == ["k"]
    assert 0 <= cupti.tracer.now() < 60e9
