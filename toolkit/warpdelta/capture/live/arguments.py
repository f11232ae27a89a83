"""What only a CUPTI callback on each launch can see: a kernel's arguments and its stack frame.

cupti-python does not give a callback the arguments of the call, so this uses CUPTI's C functions.
"""

import ctypes
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from ctypes import POINTER, c_char_p, c_int, c_uint, c_uint32, c_void_p
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from warpdelta.capture.live import device
from warpdelta.capture.live.cupti_tracer import load_cupti
from warpdelta.capture.live.failures import LeftOut
from warpdelta.capture.live.interleaving import Action, Caller
from warpdelta.capture.live.pytorch import never_compiled

# A call's first launches name its arrays well enough, and each one costs a callback.
MOST_LAUNCHES = 2000
_DRIVER_DOMAIN, _API_ENTER, _API_EXIT = 1, 0, 1


class _CallbackData(ctypes.Structure):
    """The first fields of CUpti_CallbackData."""

    _fields_ = (
        ("site", c_int),
        ("name", c_char_p),
        ("parameters", c_void_p),
        ("return_value", c_void_p),
        ("symbol", c_char_p),
        ("context", c_void_p),
        ("context_id", c_uint32),
        ("correlation_data", c_void_p),
        ("correlation", c_uint32),
    )


class _Launch(ctypes.Structure):
    """The first fields of cuLaunchKernel_params and cuLaunchCooperativeKernel_params."""

    _fields_ = (
        ("function", c_void_p),
        ("grid_block_and_shared_bytes", c_uint * 7),
        ("stream", c_void_p),
        ("arguments", POINTER(c_void_p)),
    )


class _LaunchEx(ctypes.Structure):
    """The first fields of cuLaunchKernelEx_params."""

    _fields_ = (("config", c_void_p), ("function", c_void_p), ("arguments", POINTER(c_void_p)))


_LAYOUTS: dict[str, Any] = {
    "cuLaunchKernel": _Launch,
    "cuLaunchCooperativeKernel": _Launch,
    "cuLaunchKernelEx": _LaunchEx,
    "cuGraphLaunch": None,
}
_Callback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_uint32, POINTER(_CallbackData))


@dataclass
class Arguments:
    """`words` has every 8 bytes of every argument, so a pointer inside a struct is there too."""

    words: set[int] = field(default_factory=set)
    complete: bool = True  # False if a graph ran, whose kernels' arguments were fixed earlier


class Watcher:
    def __init__(self, layouts: dict[int, Any]) -> None:
        self._layouts = layouts
        self._sizes: dict[int, list[int]] = {}
        self._seen, self._launches = Arguments(), 0

    def take(self) -> Arguments:
        """What was seen since the last call of this method."""
        seen, self._seen, self._launches = self._seen, Arguments(), 0
        return seen

    def on_call(self, _userdata: int, _domain: int, callback: int, data: Any) -> None:
        if data[0].site != _API_ENTER or self._launches >= MOST_LAUNCHES:
            return
        self._launches += 1
        if self._layouts[callback] is None:
            self._seen.complete = False
            return
        launch = self._layouts[callback].from_address(data[0].parameters)
        if not launch.arguments:  # packed into one buffer, as cuBLAS does
            return
        if launch.function not in self._sizes:
            self._sizes[launch.function] = device.parameter_sizes(launch.function)
        for number, size in enumerate(self._sizes[launch.function]):
            content = ctypes.string_at(launch.arguments[number], size - size % 8)
            self._seen.words.update(np.frombuffer(content, np.uint64).tolist())


@contextmanager
def watching_arguments() -> Iterator[Watcher | None]:
    """None if CUPTI's one subscription is taken, as it is once torch.profiler has run."""
    watcher = Watcher(_layouts())
    with _subscribed(watcher.on_call) as subscribed:
        yield watcher if subscribed else None


@contextmanager
def noting_stack_frames(frames: dict[int, int]) -> Iterator[None]:
    """Fills `frames` with the local memory of each launch's threads, by its correlation id.

    CUPTI's own record of a launch says 0, even for a kernel that spills.
    """
    layouts = _layouts()

    def on_call(_userdata: int, _domain: int, callback: int, data: Any) -> None:
        # After the launch, since CUDA loads a kernel only when it is first used.
        if data[0].site == _API_EXIT and layouts[callback]:
            function = layouts[callback].from_address(data[0].parameters).function
            if function and (size := device.local_bytes(function)) is not None:
                frames[data[0].correlation] = size

    with _subscribed(on_call):
        yield


def _layouts() -> dict[int, Any]:
    calls = load_cupti().driver_api_trace_cbid
    return {int(calls[f"{n}{end}"]): v for n, v in _LAYOUTS.items() for end in ("", "_ptsz")}


@contextmanager
def _subscribed(on_call: Callable[[int, int, int, Any], None]) -> Iterator[bool]:
    from cuda.pathfinder import load_nvidia_dynamic_lib

    library = ctypes.CDLL(load_nvidia_dynamic_lib("cupti").abs_path)
    subscriber = c_void_p()
    callback = _Callback(never_compiled(on_call))  # must stay referenced while CUPTI may call it
    if library.cuptiSubscribe(ctypes.byref(subscriber), callback, None):
        yield False
        return
    try:
        for call in _layouts():
            library.cuptiEnableCallback(1, subscriber, _DRIVER_DOMAIN, call)
        yield True
    finally:
        library.cuptiUnsubscribe(subscriber)


def passed_by(
    variants: Mapping[str, Action], call: Caller, watcher: Watcher | None
) -> dict[str, Arguments] | None:
    """Calls each variant once to see what it passes to its kernels. None if any of it is hidden."""
    if watcher is None:
        return None

    def without_setup(variant: Action) -> None:
        watcher.take()
        variant()

    passed = {}
    for label, variant in variants.items():
        with suppress(LeftOut):
            call(partial(without_setup, variant))
            passed[label] = watcher.take()
    return passed if all(arguments.complete for arguments in passed.values()) else None
