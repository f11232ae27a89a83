"""What this machine can record, found by trying it."""

import ctypes
import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import NamedTuple

from warpdelta.capture.live import device
from warpdelta.capture.live.cupti_tracer import found_versions
from warpdelta.capture.live.session import live_session
from warpdelta.capture.programs.commands import Selection, Tool, record_command, tool_version
from warpdelta.system.errors import ToolError, WarpdeltaError

# The driver compiles this itself, so a test launch needs no package and no compiler. It waits for
# 100,000 cycles, to be there when the GPU takes its samples.
_PROBE = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry probe() {
    .reg .u64 %start, %now;
    .reg .pred %early;
    mov.u64 %start, %clock64;
again:
    mov.u64 %now, %clock64;
    sub.u64 %now, %now, %start;
    setp.lt.u64 %early, %now, 100000;
    @%early bra again;
    ret;
}
"""


class Check(NamedTuple):
    ability: str
    works: bool
    detail: str  # what was found, or else how to fix it


def diagnose() -> Iterator[Check]:
    checks: dict[str, Callable[[], str]] = {
        "Read .ncu-rep reports": lambda: _version(Tool.NCU),
        "Read .nsys-rep reports": lambda: _version(Tool.NSYS),
        "Explore in JupyterLab": lambda: _packages("lab", "ipywidgets", "anywidget", "jupyterlab"),
        "Compile kernels": _compiler,
        "Time Python code (record, measure)": _in_process,
        "Find its stalls, lines and causes (stalls=True)": _counters,
        "Record a program with nsys": lambda: _under(Tool.NSYS),
        "Record stalls and lines with ncu": lambda: _under(Tool.NCU),
    }
    for ability, check in checks.items():
        try:
            yield Check(ability, True, check())
        except WarpdeltaError as error:
            yield Check(ability, False, str(error))


def _version(tool: Tool) -> str:
    return f"{tool} {tool_version(tool)}"


def _packages(extra: str, *names: str) -> str:
    if missing := [name for name in names if find_spec(name) is None]:
        raise ToolError(f"Missing: {', '.join(missing)}. Install warpdelta with its {extra} extra.")
    return ", ".join(names)


def _compiler() -> str:
    from warpdelta.capture.compile.compiler import compile_source

    tools = compile_source("__global__ void probe() {}", (), (), "sm_80", 60).meta["tools"]
    return ", ".join(f"{name} {version}" for name, version in tools.items())


def _in_process() -> str:
    with live_session() as session:
        _probe()()
        records, meta = session.finish()
    if not records.kernels:
        raise ToolError(f"{found_versions()} started but saw no kernel. {device.INSTALL_ADVICE}")
    return " ".join([f"{meta['device']}: {found_versions()}.", *meta["notes"]])


def _counters() -> str:
    from warpdelta.capture.sampling.collector import collect

    with live_session() as session:
        launch = _probe()
        launch()
        calls = {"probe": session.finish()[0].kernels}
    collected = collect({"probe": launch}, calls, {"probe"}, None, cold_cache=False)
    profile = collected.profiles["probe"]
    if collected.gaps or profile.sass.empty or profile.metrics.empty:
        raise ToolError("\n".join(profile.meta["notes"]) or "CUPTI saw no kernel.")
    return "A test kernel was sampled and counted inside the process, with no Nsight."


def _under(tool: Tool) -> str:
    device.require_driver()
    record_command([sys.executable, "-m", __name__], tool, Selection(), time_limit_s=120)
    return "A test kernel was recorded."


def _probe() -> Callable[[], None]:
    """Loads the test kernel, and returns a function that runs it to its end."""
    cuda = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))

    def call(function: str, *arguments: object) -> None:
        if status := getattr(cuda, function)(*arguments):
            raise ToolError(f"A test kernel would not run: {function} gave error {status}.")

    def launch() -> None:
        call("cuLaunchKernel", kernel, 256, 1, 1, 32, 1, 1, 0, None, None, None)
        call("cuCtxSynchronize")

    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), _PROBE)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"probe")
    return launch


if __name__ == "__main__":
    _probe()()
