"""A tracer whose clock and kernels a test scripts, so that the logic around CUPTI needs no GPU."""

from contextlib import contextmanager, nullcontext
from threading import get_native_id

from warpdelta.capture.live.arguments import Arguments
from warpdelta.capture.live.conditions import Conditions
from warpdelta.capture.live.records import ApiCall, Kernel, RangeStart, Records, Transfer


class ScriptedGpu:
    def __init__(self):
        self.clock = 1_700_000_000_000_000_001  # more digits than a float holds
        self.busy_until = 0
        self.records = Records()
        self.discarded = 0
        self.tracing, self.launch_overhead = True, 0
        self.arguments = Arguments()
        self.tracer, self.conditions = self, Conditions()

    def now(self):
        self.clock += 10
        return self.clock

    def synchronize(self):
        self.clock = max(self.clock, self.busy_until) + 10

    def collect(self):
        return self.records

    def stop(self):
        self.tracing = False

    def watching_arguments(self):
        return nullcontext(self)

    def noting_stack_frames(self):
        return nullcontext()

    def limits(self):
        return {"l2_bytes": 50e6, "peak_bytes_per_s": 2e12, "peak_fp32_flops_per_s": 50e12}

    def take(self):
        seen, self.arguments = self.arguments, Arguments()
        return seen

    def work_on_host(self, duration):
        self.clock += round(duration)

    @contextmanager
    def discarding_work(self):
        kernels, transfers = len(self.records.kernels), len(self.records.transfers)
        yield
        self.collect()
        self.discarded += len(self.records.kernels) - kernels
        del self.records.kernels[kernels:], self.records.transfers[transfers:]

    def finish(self):
        self.collect()
        return self.records, {"device": "Scripted GPU", "arch": "sm_90", "timer": "cupti"}

    def launch(self, name, duration, thread=None, addresses=()):
        self.arguments.words.update(addresses)
        shape = (4, 1, 1), (64, 2, 1)
        self.records.kernels.append(Kernel(*self._issue(duration, thread), name, *shape, 32, 0, 0))

    def copy(self, duration):
        self.records.transfers.append(Transfer(*self._issue(duration), "host_to_device", 64))

    @contextmanager
    def range(self, name):
        marker = len(self.records.range_starts)
        self.records.range_starts[marker] = RangeStart(name, get_native_id(), self.now())
        yield
        self.records.range_ends[marker] = self.now()

    def _issue(self, duration, thread=None):
        self.clock += self.launch_overhead * self.tracing
        correlation = len(self.records.api_calls)
        self.records.api_calls[correlation] = ApiCall(
            thread or get_native_id(), self.now(), self.now()
        )
        start = max(self.clock + 1000, self.busy_until)
        self.busy_until = start + round(duration)
        return correlation, start, round(duration), 0, 7
