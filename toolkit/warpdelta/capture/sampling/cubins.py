"""The machine code of the kernels that run, whichever library loaded it and whenever."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from warpdelta.capture.live.pytorch import never_compiled
from warpdelta.capture.sampling.disassembly import machine_code
from warpdelta.capture.sampling.library import call, library
from warpdelta.capture.sampling.readings import Function
from warpdelta.capture.sampling.structures import ModuleData, ResourceData

_RESOURCE_DOMAIN, _MODULE_LOADED, _MODULE_PROFILED = 3, 6, 8
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_uint32, ctypes.c_void_p)


@contextmanager
def gathering_cubins() -> Iterator[list[bytes]]:
    """The list gets the cubin of each module that is loaded or sampled in the block.

    It stays empty if CUPTI's one subscription is taken, as it is once torch.profiler has run.
    """
    cubins: list[bytes] = []
    modules: set[int] = set()

    def keep(_userdata: int, _domain: int, _event: int, resource: int) -> None:
        module = ModuleData.from_address(ResourceData.from_address(resource).resourceDescriptor)
        if module.pCubin and module.moduleId not in modules:
            modules.add(module.moduleId)
            cubins.append(ctypes.string_at(module.pCubin, module.cubinSize))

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


def matched(functions: Iterable[Function], cubins: Iterable[bytes]) -> dict[Function, bytes]:
    """Each function's cubin, or the last of several that fit.

    The checksum covers the machine code alone, so kernels that differ only in name share one.
    """
    by_checksum = defaultdict(list)
    for cubin in cubins:
        by_checksum[call("GetCubinCrc", cubinSize=len(cubin), cubin=cubin).cubinCrc].append(cubin)
    return {
        function: cubin
        for function in functions
        for cubin in by_checksum[function.checksum]
        if machine_code(cubin, function.name)
    }
