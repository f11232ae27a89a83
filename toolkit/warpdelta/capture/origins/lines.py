"""Which line of the user's code is running at each moment."""

import sys
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from traceback import walk_stack
from types import FrameType
from typing import Any

from warpdelta.capture.live.pytorch import never_compiled
from warpdelta.capture.origins.compiled import is_generated
from warpdelta.capture.origins.files import is_users

# A loop in Python runs several times slower while it is followed, so the trail ends here.
MOST_STEPS = 1_000_000


@dataclass(frozen=True, eq=False, slots=True)
class Place:
    """One execution of a line of the user's, or of one that torch.compile wrote."""

    file: str
    line: int
    caller: "Place | None"


class Trail:
    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._times: list[int] = [0]
        self._places: list[Place | None] = [None]
        self._is_followed: dict[str, bool] = {}  # by file

    def at(self, time_ns: int) -> Place | None:
        return self._places[bisect_right(self._times, time_ns) - 1]

    @contextmanager
    def following(self, *, in_block: bool) -> Iterator[None]:
        """Follows the functions that this thread calls. A debugger sees none of them meanwhile.

        `in_block` adds the user's function that is running already, whose `with` block this is.
        """
        self._on_step, self._last = never_compiled(self._step), len(self._places) + MOST_STEPS
        with ExitStack() as stack:
            stack.callback(self._move_to, None)
            own = (f for f, _ in walk_stack(sys._getframe()) if is_users(f.f_code.co_filename))
            if in_block and (running := next(own, None)):
                stack.callback(setattr, running, "f_trace", running.f_trace)
                running.f_trace = self._on_call(running, "call", None)
            previous = sys.gettrace()
            sys.settrace(never_compiled(self._on_call))
            try:
                yield
            finally:
                sys.settrace(previous)

    def _on_call(self, frame: FrameType, event: str, _: object) -> Any:
        file = frame.f_code.co_filename
        if file not in self._is_followed:
            self._is_followed[file] = is_generated(file) or is_users(file)
        if not self._is_followed[file]:
            return None
        self._move_to(Place(file, _line_of(frame), self._places[-1]))
        return self._on_step

    def _step(self, frame: FrameType, event: str, _: object) -> Any:
        place = self._places[-1]
        if len(self._places) > self._last:
            sys.settrace(None)
            self._move_to(None)
        elif place and event == "return":
            self._move_to(place.caller)
        elif place and event == "line":
            self._move_to(Place(place.file, _line_of(frame), place.caller))
        return self._on_step

    def _move_to(self, place: Place | None) -> None:
        self._times.append(self._now())
        self._places.append(place)


def _line_of(frame: FrameType) -> int:
    return frame.f_lineno or frame.f_code.co_firstlineno
