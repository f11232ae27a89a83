"""Kernel names: demangled, matched between tools, and shortened for display."""

from collections.abc import Iterable

import pycxxfilt


def demangle(name: str) -> str:
    """The C++ spelling of a mangled name. Any other name comes back as it is."""
    if not name.startswith("_Z"):
        return name
    try:
        return pycxxfilt.demangle(name) or name
    except ValueError:
        return name


def match_key(kernel: str) -> str:
    """Equal for the spellings that different tools give one kernel."""
    return demangle(kernel).replace(" ", "")


def short_names(kernels: Iterable[str]) -> dict[str, str]:
    """A unique display name for each full name, in the order given."""
    bare = {kernel: kernel.removeprefix("void ").partition("(")[0] for kernel in kernels}
    taken = list(bare.values())
    return {kernel: name if taken.count(name) == 1 else kernel for kernel, name in bare.items()}
