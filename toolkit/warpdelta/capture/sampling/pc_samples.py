"""Where the warps wait: samples of their program counters, each with a stall reason."""

import ctypes
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from warpdelta.capture.sampling.library import Refused, Replay, Target, call, ending_with
from warpdelta.capture.sampling.readings import ByInstruction, Function, Samples
from warpdelta.capture.sampling.structures import (
    ReasonSamples,
    SampleBuffer,
    SampledInstruction,
    SamplingAttribute,
)
from warpdelta.readers.ncu.stalls import long_spelling

# The code is called until its kernels have run this long, which fills the sample of a short one.
_GPU_NS = 4_000_000
_MOST_CALLS = 100
_MOST_SECONDS = 0.3
# Enough to place a line's share within a point. More would take CUPTI longer to decode.
_SAMPLES_A_MULTIPROCESSOR = 4000
_SHORTEST_PERIOD = 10  # a sample every 2**10 cycles. The GPU drops samples at much shorter ones
_CYCLES_A_NS = 1.7
_INSTRUCTIONS_AT_ONCE = 2048
_REASON_PREFIX = "smsp__pcsamp_warps_issue_stalled_"
_LONGEST_REASON = 128
_CONTINUOUS = 1


class Attribute(IntEnum):
    """CUpti_PCSamplingConfigurationAttributeType."""

    SAMPLING_PERIOD = 1
    STALL_REASON = 2
    HARDWARE_BUFFER_SIZE = 4
    COLLECTION_MODE = 5
    ENABLE_START_STOP_CONTROL = 6
    SAMPLING_DATA_BUFFER = 8
    WORKER_THREAD_PERIODIC_SLEEP_SPAN = 9


def sample(target: Target, replay: Replay, gpu_ns: float) -> Samples:
    """`gpu_ns` is how long the kernels of one call run."""
    calls = min(_MOST_CALLS, math.ceil(_GPU_NS / max(gpu_ns, 1)))
    cycles = max(calls * gpu_ns * _CYCLES_A_NS, 1)
    period = max(_SHORTEST_PERIOD, round(math.log2(cycles / _SAMPLES_A_MULTIPROCESSOR)))
    with _sampler(target.context, period) as sampler:
        made = 0
        deadline = time.monotonic() + _MOST_SECONDS

        def wants_more() -> bool:
            return not made or (made < calls and time.monotonic() < deadline)

        while wants_more():
            if replay.prepare:
                replay.prepare()
            with sampler.running():
                while wants_more():
                    replay.run()
                    made += 1
                    if replay.prepare:  # whose kernels must stay out of the sample
                        break
        samples = Samples(sampler.functions(), made, 2**period, sampler.dropped_share())
    if not samples.functions:
        raise Refused(
            "CUPTI delivered none, as happens once torch.profiler or another profiler has run in "
            "this process. Restart Python, or install Nsight Compute."
        )
    return samples


class _Sampler:
    def __init__(self, context: int) -> None:
        self._context = context
        self.reasons = _reasons(context)
        # CUPTI fills the first as it goes, and moves its contents to the second when asked.
        self.buffer, self._fetched = (_buffer(len(self.reasons) + 2) for _ in range(2))
        self._found: dict[Function, dict[int, Counter[str]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        self._taken = self._dropped = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        call("PCSamplingStart", ctx=self._context)
        with ending_with("PCSamplingStop", ctx=self._context):
            yield
        while True:
            self._fetched.totalNumPcs = 0
            call("PCSamplingGetData", ctx=self._context, pcSamplingData=self._fetched)
            if not self._fetched.totalNumPcs:
                return
            self._keep(self._fetched)

    def _keep(self, buffer: Any) -> None:
        self._taken += buffer.totalSamples
        self._dropped += buffer.droppedSamples
        for instruction in buffer.pPcData[: buffer.totalNumPcs]:
            function = Function((instruction.functionName or b"").decode(), instruction.cubinCrc)
            counts = self._found[function][instruction.pcOffset]
            for entry in instruction.stallReason[: instruction.stallReasonCount]:
                if reason := self.reasons.get(entry.pcSamplingStallReasonIndex):
                    counts[reason] += entry.samples

    def functions(self) -> dict[Function, ByInstruction]:
        return {
            function: {offset: dict(counts) for offset, counts in instructions.items()}
            for function, instructions in self._found.items()
        }

    def dropped_share(self) -> float:
        return self._dropped / max(self._taken, 1)


@contextmanager
def _sampler(context: int, period: int) -> Iterator[_Sampler]:
    call("PCSamplingEnable", ctx=context)
    with ending_with("PCSamplingDisable", ctx=context):
        sampler = _Sampler(context)
        wanted = (ctypes.c_uint32 * len(sampler.reasons))(*sampler.reasons)
        settings = {
            Attribute.SAMPLING_PERIOD: (period,),
            Attribute.STALL_REASON: (len(wanted), ctypes.addressof(wanted)),
            Attribute.HARDWARE_BUFFER_SIZE: (64 << 20,),  # the default takes 512 MB of the GPU's
            Attribute.COLLECTION_MODE: (_CONTINUOUS,),
            Attribute.ENABLE_START_STOP_CONTROL: (1,),
            Attribute.SAMPLING_DATA_BUFFER: (ctypes.addressof(sampler.buffer),),
            Attribute.WORKER_THREAD_PERIODIC_SLEEP_SPAN: (2,),  # milliseconds
        }
        attributes = (SamplingAttribute * len(settings))(
            *((attribute, 0, values) for attribute, values in settings.items())
        )
        call(
            "PCSamplingSetConfigurationAttribute",
            ctx=context,
            numAttributes=len(attributes),
            pPCSamplingConfigurationInfo=attributes,
        )
        yield sampler


def _reasons(context: int) -> dict[int, str]:
    """By CUPTI's index. Those that end in _not_issued count a part of the same samples again."""
    count = (ctypes.c_size_t * 1)()
    call("PCSamplingGetNumStallReasons", ctx=context, numStallReasons=count)
    indices = (ctypes.c_uint32 * count[0])()
    names = [ctypes.create_string_buffer(_LONGEST_REASON) for _ in indices]
    call(
        "PCSamplingGetStallReasons",
        ctx=context,
        numStallReasons=count[0],
        stallReasonIndex=indices,
        stallReasons=(ctypes.c_void_p * count[0])(*map(ctypes.addressof, names)),
    )
    return {
        index: long_spelling(name.removeprefix(_REASON_PREFIX))
        for index, name in zip(indices, (name.value.decode() for name in names), strict=True)
        if name.startswith(_REASON_PREFIX) and not name.endswith("_not_issued")
    }


def _buffer(reasons: int) -> Any:
    instructions = (SampledInstruction * _INSTRUCTIONS_AT_ONCE)()
    for instruction in instructions:
        instruction.size = ctypes.sizeof(SampledInstruction)
        instruction.stallReason = (ReasonSamples * reasons)()
    return SampleBuffer(ctypes.sizeof(SampleBuffer), _INSTRUCTIONS_AT_ONCE, pPcData=instructions)
