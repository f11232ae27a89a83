"""Finds each sampled kernel's machine code and source, and says what to do where it cannot."""

import linecache
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from warpdelta.capture.sampling.disassembly import (
    Instruction,
    disassemble,
    has_lines,
    machine_code,
)
from warpdelta.capture.sampling.readings import Function, Readings
from warpdelta.model.library_kernels import is_library_kernel
from warpdelta.model.names import demangle, short_names
from warpdelta.model.units import format_list
from warpdelta.system.errors import ToolError

_NO_CUBIN = (
    "CUPTI did not hand over the machine code of {}, so there are no source lines. It cannot "
    "inside a CUDA graph, or once torch.profiler has run in this process."
)
_SEVERAL_BUILDS = "One call ran several builds of {}, so there are no source lines."
_NO_LINES = (
    "There is no line information in {}. Numba needs cuda.jit(lineinfo=True), Triton and "
    "torch.compile TRITON_DISABLE_LINE_INFO=0, and nvcc and NVRTC -lineinfo. It is added to a CuPy "
    "RawKernel or RawModule that you keep in a variable."
)


@dataclass
class Listings:
    instructions: dict[Function, list[Instruction]] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)  # each file's lines, by its path
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # as in Readings


def list_code(
    readings: Readings, labelled: Sequence[bytes], sources: Mapping[str, str]
) -> Listings:
    """`labelled` are builds with lines that may stand in for a cubin, and `sources` their text."""
    listings = Listings()
    functions = readings.samples.functions
    builds = Counter(function.name for function in functions)
    lacking: defaultdict[str, list[str]] = defaultdict(list)
    without_cubin: list[str] = []
    by_cubin: defaultdict[bytes, list[Function]] = defaultdict(list)
    for function in functions:
        if builds[function.name] > 1:
            lacking[_SEVERAL_BUILDS].append(function.name)
        elif function not in readings.cubins:
            without_cubin.append(function.name)
        else:
            cubin = _with_lines(readings.cubins[function], function.name, labelled)
            by_cubin[cubin].append(function)
            if not has_lines(cubin) and _is_editable(function.name):
                lacking[_NO_LINES].append(function.name)
    with ThreadPoolExecutor() as pool:
        jobs = [
            (own, pool.submit(disassemble, cubin, {function.name for function in own}))
            for cubin, own in by_cubin.items()
        ]
    for own, job in jobs:
        try:
            listings.instructions |= {function: job.result()[function.name] for function in own}
        except ToolError as error:
            listings.gaps.append(f"Source lines are missing: {error}")
    if without_cubin:
        listings.gaps.append(_NO_CUBIN.format(named(without_cubin)))
    listings.notes += [note.format(named(names)) for note, names in lacking.items()]
    paths = {path for own in listings.instructions.values() for i in own for path, _ in i.places}
    listings.texts = {path: _text(path, sources) for path in sorted(paths)}
    return listings


def named(functions: Iterable[str]) -> str:
    return format_list(list(short_names(map(demangle, dict.fromkeys(functions))).values()))


def _is_editable(function: str) -> bool:
    """Not a library's kernel, nor one that CuPy generates for an array operation."""
    return not (function.startswith("cupy_") or is_library_kernel(demangle(function)))


def _with_lines(cubin: bytes, function: str, labelled: Sequence[bytes]) -> bytes:
    code = machine_code(cubin, function)
    return next((twin for twin in labelled if machine_code(twin, function) == code), cubin)


def _text(path: str, sources: Mapping[str, str]) -> list[str]:
    if path in sources:
        return sources[path].replace("\r\n", "\n").split("\n")
    # Python's cache of sources also has a notebook's cells, which are in no file.
    linecache.checkcache(path)
    return [line.rstrip("\n") for line in linecache.getlines(path)]
