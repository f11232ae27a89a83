"""Tells NVTX to hand its ranges to CUPTI.

Each library that uses NVTX looks for a tool once, at its first NVTX call, and the `nvtx`
package drops a decorator for good if it finds none. So the variable is set as warpdelta is
imported, without loading anything, and again when a recording starts.
"""

import os
import sys
from importlib import metadata
from pathlib import Path

VARIABLE = "NVTX_INJECTION64_PATH"


def reserve_nvtx() -> None:
    """Name the CUPTI library that came with cupti-python, unless a tool is named already."""
    if VARIABLE in os.environ:
        return
    try:
        package = metadata.distribution("cupti-python")
    except metadata.PackageNotFoundError:
        return
    library = f"libcupti.so.{package.version.partition('.')[0]}"
    for folder in map(Path, sys.path):
        for path in folder.glob(f"nvidia/*/lib/{library}"):
            os.environ[VARIABLE] = str(path)
            return
    if (in_conda := Path(sys.prefix, "lib", library)).exists():
        os.environ[VARIABLE] = str(in_conda)
