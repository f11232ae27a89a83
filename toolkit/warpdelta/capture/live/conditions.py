"""What the GPU can do, and whether it was throttled or shared during a measurement."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from warpdelta.capture.live import device
from warpdelta.model.parameters import L2_BYTES, PEAK_BYTES_PER_S, PEAK_FP32_FLOPS_PER_S

# Bits of NVML's clock event reasons. Idling and clocks that the user set are no cause for a note.
_SLOWDOWNS = {0x4: "its power limit", 0x20: "heat", 0x40: "heat", 0x80: "the power brake"}
# Set for any slowdown by the hardware, also together with the bits that say which it was.
_ANY_IN_HARDWARE, _NAMED_IN_HARDWARE = 0x8, 0x40 | 0x80


def describe_conditions(slowdown_bits: int, processes: int) -> list[str]:
    notes = []
    causes = list(dict.fromkeys(cause for bit, cause in _SLOWDOWNS.items() if slowdown_bits & bit))
    if slowdown_bits & _ANY_IN_HARDWARE and not slowdown_bits & _NAMED_IN_HARDWARE:
        causes.append("a hardware slowdown")
    if causes:
        notes.append(
            f"The GPU was throttled by {' and '.join(causes)}, so the times are longer than they "
            "could be. Interleaving keeps the ratios fair."
        )
    # Count the processes rather than look for our own id, which differs inside a container.
    if processes > 1:
        notes.append("Another process was using this GPU, which adds to the times and their noise.")
    return notes


def gpu_limits(cores: int) -> dict[str, int]:
    """Those that the driver knows."""
    of = partial(device.attribute, device=device.current_device())
    # Clocks are in kHz. Memory transfers twice in a cycle, and a core multiplies and adds in one.
    limits = {
        L2_BYTES: of("L2_CACHE_SIZE"),
        PEAK_BYTES_PER_S: 2000 * of("MEMORY_CLOCK_RATE") * of("GLOBAL_MEMORY_BUS_WIDTH") // 8,
        PEAK_FP32_FLOPS_PER_S: 2000 * of("CLOCK_RATE") * cores,
    }
    return {name: limit for name, limit in limits.items() if limit}


@contextmanager
def watching_conditions() -> Iterator["Conditions"]:
    conditions = Conditions()
    try:
        import pynvml
    except ImportError:
        yield conditions
        return
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        conditions.nvml = pynvml
    try:
        yield conditions
    finally:
        if conditions.nvml:
            pynvml.nvmlShutdown()


class Conditions:
    """The worst conditions that any call of `look` found. Without NVML it finds nothing."""

    def __init__(self) -> None:
        self.nvml: Any = None
        self._slowdown_bits = 0
        self._processes = 0

    def look(self) -> None:
        if self.nvml is None:
            return
        with suppress(self.nvml.NVMLError):
            gpu = self._gpu()
            self._slowdown_bits |= self.nvml.nvmlDeviceGetCurrentClocksThrottleReasons(gpu)
            running = self.nvml.nvmlDeviceGetComputeRunningProcesses(gpu)
            self._processes = max(self._processes, len(running))

    def notes(self) -> list[str]:
        return describe_conditions(self._slowdown_bits, self._processes)

    def cores(self) -> int:
        """The GPU's single-precision cores, or 0 if they are unknown."""
        if self.nvml is not None:
            with suppress(self.nvml.NVMLError):
                return int(self.nvml.nvmlDeviceGetNumGpuCores(self._gpu()))
        return 0

    def _gpu(self) -> Any:
        return self.nvml.nvmlDeviceGetHandleByPciBusId(device.device_bus(device.current_device()))
