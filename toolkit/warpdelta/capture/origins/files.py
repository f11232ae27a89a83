"""Which files are the user's own, and what a profile calls them."""

import linecache
import sys
from pathlib import PurePath
from typing import TypeAlias

from warpdelta.model.origins import is_library
from warpdelta.readers.tables.paths import shortest_unique_tails

Line: TypeAlias = tuple[str, int]  # with its file's path first

_LONGEST_SOURCE = 200


def is_users(file: str) -> bool:
    """A library that is not in site-packages is known by the folder that it was imported from."""
    return not is_library(file) and not any(
        is_library(folder.name) and str(folder) in getattr(sys.modules[folder.name], "__path__", ())
        for folder in PurePath(file).parents
        if folder.name in sys.modules
    )


def as_shown(lines: set[Line]) -> dict[Line, tuple[str, int, str]]:
    """With its text, and the end of its path or, for a notebook's cell, the cell's number."""
    names = shortest_unique_tails({file for file, _ in lines})
    if "IPython" in sys.modules and (shell := sys.modules["IPython"].get_ipython()):
        cells = {file: shell.compile.format_code_name(file) for file in names}
        # The cell magic registers its code under the number 0.
        names |= {file: cell[1].replace("In[0]", "cell") for file, cell in cells.items() if cell}
    return {
        (file, line): (names[file], line, linecache.getline(file, line).strip()[:_LONGEST_SOURCE])
        for file, line in lines
    }
