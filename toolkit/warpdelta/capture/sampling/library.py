"""Calling CUPTI's C functions, and what to tell the user when one refuses."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from warpdelta.capture.live import device
from warpdelta.capture.sampling.structures import PARAMETERS, declared_size
from warpdelta.system.errors import ToolError

_OTHER_PROFILER = "Stop whatever else reads this GPU's counters, such as ncu, nsys or DCGM."
_NO_RIGHT = (
    "Run as root, give a container --cap-add SYS_ADMIN, or have an administrator load the nvidia "
    "module with NVreg_RestrictProfilingToAdminUsers=0."
)
_UNSUPPORTED = "It needs a GPU of compute capability 7.5 or newer that is not virtual."
_REMEDIES = {
    "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES": _NO_RIGHT,
    "CUPTI_ERROR_HARDWARE_BUSY": _OTHER_PROFILER,
    "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED": _OTHER_PROFILER,
    "CUPTI_ERROR_NOT_SUPPORTED": _UNSUPPORTED,
    "CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED": _UNSUPPORTED,
    "CUPTI_ERROR_OUT_OF_MEMORY": "Free some GPU memory, as with torch.cuda.empty_cache().",
}
_BARRING = ("CUPTI_ERROR_INSUFFICIENT_PRIVILEGES", "CUPTI_ERROR_HARDWARE_BUSY")


class Refused(ToolError):
    """CUPTI would not do something. An error of the measured code is never one of these."""


class Barred(Refused):
    """The GPU's counters are closed to every collector, so ncu would fail as well."""


@dataclass(frozen=True)
class Target:
    """The GPU whose counters are read."""

    device: int
    context: int


@dataclass(frozen=True)
class Replay:
    """The measured code. Both steps end with the GPU idle."""

    run: Callable[[], None]
    prepare: Callable[[], None] | None = None

    def warm_caches(self) -> None:
        """Leaves this variant's data in the caches, as a timed call finds them."""
        if self.prepare:
            self.prepare()
        self.run()


@cache
def library() -> ctypes.CDLL:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    return ctypes.CDLL(load_nvidia_dynamic_lib("cupti").abs_path)


def call(function: str, **fields: Any) -> Any:
    """Returns the function's structure, which holds its results. Arrays are passed by address."""
    structure = PARAMETERS[function]
    parameters = structure(declared_size(structure))
    for name, value in fields.items():
        is_buffer = isinstance(value, ctypes.Array | ctypes.Structure)
        setattr(parameters, name, ctypes.addressof(value) if is_buffer else value)
    if not hasattr(library(), f"cupti{function}"):
        raise Refused(f"This CUPTI has no cupti{function}. It takes CUDA 12.8's or a newer one.")
    if status := getattr(library(), f"cupti{function}")(ctypes.byref(parameters)):
        text = ctypes.c_char_p()
        library().cuptiGetResultString(status, ctypes.byref(text))
        error = (text.value or b"an unknown error").decode()
        kind = Barred if error in _BARRING else Refused
        raise kind(f"cupti{function} gave {error}. {_REMEDIES.get(error, '')}".rstrip())
    return parameters


@contextmanager
def ending_with(function: str, **fields: Any) -> Iterator[None]:
    """Makes the call however the block ends, without hiding the block's own error."""
    try:
        yield
    except BaseException:
        with suppress(Refused):
            call(function, **fields)
        raise
    call(function, **fields)


def strings(texts: Sequence[str]) -> Any:
    return (ctypes.c_char_p * len(texts))(*(text.encode() for text in texts))


def current_target() -> Target:
    return Target(device.current_device(), int(device.call("cuCtxGetCurrent")))


@contextmanager
def profiler(target: Target) -> Iterator[bytes]:
    """What metrics and instruction counts need around them. It gives the chip's name: b"GH100"."""
    call("ProfilerInitialize")
    with ending_with("ProfilerDeInitialize"):
        yield call("DeviceGetChipName", deviceIndex=target.device).pChipName
