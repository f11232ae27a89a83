"""PyTorch's operators, from the ranges that it opens under `emit_nvtx`."""

import re
import sys
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from warpdelta.readers.tables.autograd import BACKWARD_STEP

_SEQUENCE = re.compile(r", seq = (\d+)")


def torch_on_gpu() -> Any:
    """PyTorch, if this process has used a GPU through it."""
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_initialized() else None


@dataclass(eq=False)
class Span:
    """One call of an operator."""

    operator: str
    text: str  # of its range, with the numbers
    start_ns: int
    end_ns: int
    step: "Span | None" = None  # the step of a backward pass that it is part of
    forward: "Span | None" = None  # of such a step: the operator whose gradient it computes


class Operators:
    """Those of one thread."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._times: list[int] = [0]
        self._innermost: list[Span | None] = [None]
        self._open: list[Span] = []
        # Operators share a sequence number until one records a step, so that one is the last.
        makers: dict[str, Span] = {}
        for span in sorted(spans, key=lambda span: (span.start_ns, -span.end_ns)):
            self._close_until(span.start_ns)
            outer = self._innermost[-1]
            span.step = span if span.operator.startswith(BACKWARD_STEP) else outer and outer.step
            if sequence := _SEQUENCE.search(span.text):
                if span.step and span.step.operator.endswith(span.operator):
                    span.step.forward = makers.get(sequence[1])
                else:
                    makers[sequence[1]] = span
            self._open.append(span)
            self._times.append(span.start_ns)
            self._innermost.append(span)
        self._close_until(sys.maxsize)

    def at(self, time_ns: int) -> Span | None:
        return self._innermost[bisect_right(self._times, time_ns) - 1]

    def _close_until(self, time_ns: int) -> None:
        while self._open and self._open[-1].end_ns <= time_ns:
            self._times.append(max(self._open.pop().end_ns, self._times[-1]))
            self._innermost.append(self._open[-1] if self._open else None)
