"""From a line that torch.compile wrote back to the user's line that it stands for."""

import linecache
import re
import sys
from bisect import bisect_right
from pathlib import PurePath
from typing import Any

from warpdelta.capture.origins.files import Line, is_users

_FRAME = re.compile(r'File "(.+)", line (\d+), in .+\n(.*)')


def is_generated(file: str) -> bool:
    return file in _line_maps()


def compiled_from(file: str, line: int) -> list[Line | None]:
    """The user's line of the last operator in the kernel that this generated line launches.

    The list is empty if that operator is all library code, and holds None if its line is unknown.
    """
    starts, stacks = _line_maps()[file] or ((), ())
    if not (entry := bisect_right(starts, line)):
        return []
    if not stacks[entry - 1]:  # as where a pattern replaced several operators
        return [None]
    own = [frame for frame in _FRAME.findall(stacks[entry - 1]) if is_users(frame[0])]
    return [_found_again(path, int(number), text.strip()) for path, number, text in own[-1:]]


def _line_maps() -> Any:
    """Inductor's own: for each module, the lines where a kernel's code starts, and their stacks."""
    cache = getattr(sys.modules.get("torch._inductor.codecache"), "PyCodeCache", None)
    return getattr(cache, "linemaps", {})


def _found_again(file: str, line: int, text: str) -> Line | None:
    """Inductor's cache outlives edits and sessions, so its line may have moved, or its file."""
    namesakes = [each for each in linecache.cache if PurePath(each).name == PurePath(file).name]
    for path in [*namesakes, file] if file not in namesakes else [file]:
        lines = enumerate(linecache.getlines(path), 1)
        if same := [number for number, own in lines if text and own.strip() == text]:
            return path, min(same, key=lambda number: abs(number - line))
    return None
