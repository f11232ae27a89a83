"""Source lines for CuPy's raw kernels, whose source is a string and has no line table.

Each is compiled once more with -lineinfo. Its lines are used only if the machine code is the same.
"""

import gc
import hashlib
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from warpdelta.capture.live import device
from warpdelta.capture.sampling.cubins import gathering_cubins
from warpdelta.model.names import demangle
from warpdelta.model.signatures import parse_signature

_LINE_OPTIONS = {"-lineinfo", "--generate-line-info", "-G", "--device-debug"}
# CuPy loads a source only once in a process, and only then does CUPTI show its cubin.
_BUILT: dict[tuple[object, ...], list[bytes]] = {}


def labelled_builds(functions: Iterable[str]) -> tuple[list[bytes], dict[str, str]]:
    """Cubins with lines that may hold these functions, and their sources by the paths they name."""
    cubins, sources = [], {}
    for kernel in _raw_kernels(functions):
        path = f"/{hashlib.sha256(kernel.code.encode()).hexdigest()[:12]}/kernel.cu"
        sources[path] = kernel.code
        lines = [] if _LINE_OPTIONS & set(kernel.options) else ["-lineinfo"]
        cubins += _built(kernel, f'#line 1 "{path}"\n{kernel.code}', (*kernel.options, *lines))
    return cubins, sources


def plain_builds(functions: Iterable[str]) -> list[bytes]:
    """The same cubins as the user's, where CUPTI did not hand those over."""
    twins = (_built(k, f"{k.code}\n// again", k.options) for k in _raw_kernels(functions))
    return [cubin for cubins in twins for cubin in cubins]


def _raw_kernels(functions: Iterable[str]) -> list[Any]:
    cupy = sys.modules.get("cupy")
    if cupy is None:
        return []
    names = {parse_signature(demangle(function)).base for function in functions}
    kinds = (cupy.RawKernel, cupy.RawModule)
    builds = {}
    for kernel in [each for each in gc.get_objects() if type(each) in kinds]:
        code = kernel.code or ""
        if "__global__" in code and not names.isdisjoint(re.findall(r"\w+", code)):
            builds[code, kernel.options, _expressions(kernel)] = kernel
    return list(builds.values())


def _expressions(kernel: Any) -> tuple[str, ...]:
    """The instances of templates that a RawModule asks for."""
    return tuple(getattr(kernel, "name_expressions", None) or ())


def _built(kernel: Any, code: str, options: tuple[str, ...]) -> list[bytes]:
    cupy = sys.modules["cupy"]
    key = (code, options, _expressions(kernel), device.current_device())
    if not _BUILT.get(key):
        # A notebook may still hold a draft that does not compile.
        with gathering_cubins() as cubins, suppress(cupy.cuda.compiler.CompileException):
            _twin(cupy, kernel, code, options).compile()
        _BUILT[key] = cubins
    return _BUILT[key]


def _twin(cupy: Any, kernel: Any, code: str, options: tuple[str, ...]) -> Any:
    if isinstance(kernel, cupy.RawModule):
        kept = {"backend": kernel.backend, "name_expressions": kernel.name_expressions}
        return cupy.RawModule(code=code, options=options, **kept)
    twin = cupy.RawKernel.__new__(cupy.RawKernel)
    twin.__setstate__(kernel.__getstate__() | {"code": code, "options": options})
    return twin
