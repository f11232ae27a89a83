"""The GPU, through the CUDA driver, whichever library the measured code uses."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from typing import Any

from warpdelta.system.errors import ToolError

INSTALL_ADVICE = "Install warpdelta with its cuda13 extra, or cuda12 for a CUDA 12 driver."
_LAUNCHING_LIBRARIES = ("cupy", "torch", "triton", "numba", "jax")


def driver_version() -> tuple[int, int] | None:
    """The newest CUDA version that the driver supports, or None where there is no usable GPU."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    if library.cuInit(0) or library.cuDriverGetVersion(ctypes.byref(version)):
        return None
    return version.value // 1000, version.value % 1000 // 10


def require_driver() -> None:
    if driver_version() is None:
        raise ToolError("No NVIDIA GPU with a working driver was found on this machine.")


@cache
def bindings() -> Any:
    require_driver()
    try:
        from cuda.bindings import driver
    except ImportError as error:
        raise ToolError(f"Recording needs the package cuda-bindings. {INSTALL_ADVICE}") from error
    return driver


def call(function: str, *arguments: Any) -> Any:
    status, *results = getattr(bindings(), function)(*arguments)
    if status:
        raise ToolError(
            f"CUDA reported {status.name} in {function}. After a fault in a kernel, the GPU is "
            "unusable until Python is restarted."
        )
    return results[0] if len(results) == 1 else results


def attribute(name: str, device: int) -> int:
    which = getattr(bindings().CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
    return int(call("cuDeviceGetAttribute", which, device))


def current_device() -> int:
    return int(call("cuCtxGetDevice")) if int(call("cuCtxGetCurrent")) else 0


def use_device(device: int) -> None:
    """Make this the thread's GPU. CUDA's runtime, and so CuPy and PyTorch, follow."""
    call("cuCtxSetCurrent", call("cuDevicePrimaryCtxRetain", device))


def keep_primary_context(device: int) -> None:
    """Until the process ends, if the GPU has one."""
    if call("cuDevicePrimaryCtxGetState", device)[1]:
        call("cuDevicePrimaryCtxRetain", device)


def device_name(device: int) -> str:
    return str(call("cuDeviceGetName", 256, device).partition(b"\0")[0].decode())


def device_arch(device: int) -> str:
    parts = (attribute(f"COMPUTE_CAPABILITY_{part}", device) for part in ("MAJOR", "MINOR"))
    return "sm_{}{}".format(*parts)


def device_bus(device: int) -> str:
    return str(call("cuDeviceGetPCIBusId", 32, device).partition(b"\0")[0].decode())


def tool_versions() -> dict[str, str]:
    """The driver's CUDA version, CUPTI's, and those of the loaded libraries that launch kernels."""
    versions = {"cuda-driver": "{}.{}".format(*driver_version() or (0, 0))}
    versions["cupti"] = metadata.version("cupti-python")
    loaded = (sys.modules.get(name) for name in _LAUNCHING_LIBRARIES)
    return versions | {module.__name__: str(module.__version__) for module in loaded if module}


def synchronize_context() -> None:
    """Wait for the current context only. One driver call is safe inside a CUPTI callback."""
    call("cuCtxSynchronize")


def synchronize() -> None:
    """Wait for all work in the current context, and on every other GPU in use."""
    current = call("cuCtxGetCurrent")
    if int(current):
        call("cuCtxSynchronize")
        if _device_count() == 1:
            return
    for device in range(_device_count()):
        if call("cuDevicePrimaryCtxGetState", device)[1]:
            with primary_context(device) as context:
                if int(context) != int(current):
                    call("cuCtxSynchronize")


def quickest_synchronize() -> Callable[[], None]:
    """`synchronize` for as long as the same GPUs stay in use. With one, it is one driver call."""
    in_use = [n for n in range(_device_count()) if call("cuDevicePrimaryCtxGetState", n)[1]]
    if len(in_use) != 1 or not int(call("cuCtxGetCurrent")):
        return synchronize
    wait = ctypes.CDLL("libcuda.so.1").cuCtxSynchronize
    return lambda: synchronize() if wait() else None  # a fault is reported again, with its name


def is_usable() -> bool:
    """False after a fault in a kernel, which every later call reports again."""
    try:
        synchronize()
    except ToolError:
        return False
    return True


@cache
def _device_count() -> int:
    return int(call("cuDeviceGetCount"))


@contextmanager
def primary_context(device: int) -> Iterator[Any]:
    context = call("cuDevicePrimaryCtxRetain", device)
    call("cuCtxPushCurrent", context)
    try:
        yield context
    finally:
        call("cuCtxPopCurrent")
        call("cuDevicePrimaryCtxRelease", device)


@contextmanager
def allocated(size: int) -> Iterator[int]:
    """The address of this many bytes on the current GPU."""
    with primary_context(current_device()):
        address = call("cuMemAlloc", size)
        try:
            yield int(address)
        finally:
            call("cuMemFree", address)


def free_bytes() -> int:
    return int(call("cuMemGetInfo")[0])


def is_gpu_address(value: int) -> bool:
    kind = bindings().CUpointer_attribute.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    return value >= 2**32 and not bindings().cuPointerGetAttribute(kind, value)[0]


def copy(to_address: int, from_address: int, size: int) -> None:
    call("cuMemcpyDtoD", to_address, from_address, size)


def parameter_sizes(function: int) -> list[int]:
    """The size of each parameter of a CUfunction or a CUkernel, which a launch takes alike."""
    driver = bindings()
    sizes: list[int] = []
    for query in (driver.cuFuncGetParamInfo, driver.cuKernelGetParamInfo):
        while not (answer := query(function, len(sizes)))[0]:
            sizes.append(answer[2])
        if sizes:
            break
    return sizes


def local_bytes(function: int) -> int | None:
    """The stack frame of a CUfunction or a CUkernel, which holds its spills and local arrays."""
    driver = bindings()
    which = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES
    status, size = driver.cuFuncGetAttribute(which, function)
    if status:
        status, size = driver.cuKernelGetAttribute(which, function, current_device())
    return None if status else int(size)


@contextmanager
def cache_flusher() -> Iterator[Callable[[], None]]:
    """A function that evicts everything from the L2 cache, by writing a larger buffer."""
    size = 2 * attribute("L2_CACHE_SIZE", current_device())
    with allocated(size) as buffer:
        yield lambda: call("cuMemsetD8", buffer, 0, size)


@contextmanager
def profiler_region() -> Iterator[None]:
    """The part of a program that `ncu --profile-from-start off` looks at."""
    call("cuProfilerStart")
    yield
    synchronize()
    call("cuProfilerStop")
