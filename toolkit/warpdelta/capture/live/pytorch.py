"""What a recording needs of PyTorch: its own ranges, and the threads of its backward pass."""

import itertools
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from warpdelta.capture.live.records import RangeStart, Records

Function = TypeVar("Function", bound=Callable[..., Any])


def never_compiled(callback: Function) -> Function:
    """torch.compile takes every function that starts inside a compiled one for part of it."""
    dynamo = sys.modules.get("torch._dynamo")
    hidden: Function = dynamo.disable(callback) if dynamo else callback
    return hidden


@contextmanager
def noting_record_functions(records: Records, now: Callable[[], int]) -> Iterator[None]:
    """Adds each `record_function` to the records' ranges. PyTorch sends those to no profiler."""
    profiler = sys.modules.get("torch.autograd.profiler")
    if profiler is None:
        yield
        return
    kind = profiler.record_function
    enter, leave = kind.__enter__, kind.__exit__
    markers, opened = itertools.count(-1, -1), {}  # CUPTI's own ids are positive

    def on_enter(scope: Any) -> Any:
        entered = enter(scope)
        opened[id(scope)] = marker = next(markers)
        records.range_starts[marker] = RangeStart(scope.name, threading.get_native_id(), now())
        return entered

    def on_exit(scope: Any, *error: Any) -> Any:
        if marker := opened.pop(id(scope), None):
            records.range_ends[marker] = now()
        return leave(scope, *error)

    kind.__enter__, kind.__exit__ = never_compiled(on_enter), never_compiled(on_exit)
    try:
        yield
    finally:
        kind.__enter__, kind.__exit__ = enter, leave


def backward_threads() -> set[int]:
    """The system's ids of the threads that launch kernels while `backward()` waits."""
    found = set()
    for name in Path("/proc/self/task").glob("*/comm") if "torch" in sys.modules else ():
        with suppress(OSError):  # the thread has ended
            if name.read_bytes().startswith(b"pt_autograd"):
                found.add(int(name.parent.name))
    return found
