"""The machine code of the kernels that run, whichever library loaded it and whenever."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

from warpdelta.capture.live.pytorch import never_compiled
from warpdelta.capture.sampling.library import call, library
from warpdelta.capture.sampling.structures import ModuleData, ResourceData

_RESOURCE_DOMAIN, _MODULE_LOADED, _MODULE_PROFILED = 3, 6, 8
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint32, ctypes.c_void_p)


@contextmanager
def gathering_cubins() -> Iterator[dict[int, bytes]]:
    """As the block ends, the dictionary gets each cubin under its checksum.

    It stays empty if CUPTI's one subscription is taken, as it is once torch.profiler has run.
    """
    by_module: dict[int, bytes] = {}

    def keep(_userdata: int, _domain: int, _event: int, resource: int) -> None:
        module = ModuleData.from_address(ResourceData.from_address(resource).resourceDescriptor)
        if module.pCubin and module.moduleId not in by_module:
            by_module[module.moduleId] = ctypes.string_at(module.pCubin, module.cubinSize)

    cubins: dict[int, bytes] = {}
    subscriber, callback = ctypes.c_void_p(), _Callback(never_compiled(keep))
    if library().cuptiSubscribe(ctypes.byref(subscriber), callback, None):
        yield cubins
        return
    try:
        for event in (_MODULE_LOADED, _MODULE_PROFILED):
            library().cuptiEnableCallback(1, subscriber, _RESOURCE_DOMAIN, event)
        yield cubins
    finally:
        library().cuptiUnsubscribe(subscriber)
    # Only now: a call into CUPTI from its own callback can deadlock.
    cubins |= {checksum(cubin): cubin for cubin in by_module.values()}


def checksum(cubin: bytes) -> int:
    """What CUPTI's samples and counts know a cubin by."""
    return int(call("GetCubinCrc", cubinSize=len(cubin), cubin=cubin).cubinCrc)
