"""Candidates that raise, where the measurement is to go on without them."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from warpdelta.capture.live import device
from warpdelta.model.units import shortened

_LONGEST_ERROR = 200
_POSITION = re.compile(r"at \d+:\d+:")


class LeftOut(Exception):
    """A call of a candidate that has failed. Whatever makes calls passes over it."""


class Failures:
    def __init__(self) -> None:
        self.errors: dict[str, str] = {}  # by label
        self.last_called = ""  # a fault on the GPU shows only at the wait after the call

    def guarded(
        self, variants: Mapping[str, Callable[[], object]]
    ) -> dict[str, Callable[[], object]]:
        """The variants, of which only the baseline can still raise its own error."""
        baseline = next(iter(variants))
        return {
            label: partial(self._call, label, variant, label != baseline)
            for label, variant in variants.items()
        }

    def _call(self, label: str, variant: Callable[[], object], may_fail: bool) -> object:
        if label in self.errors:
            raise LeftOut
        self.last_called = label
        try:
            return variant()
        except Exception as error:
            if not may_fail or not device.is_usable():
                raise
            self.note(label, error)
        raise LeftOut

    def note(self, label: str, error: Exception) -> None:
        """Keeps one line, without the home folder: the text can end up in a shared report."""
        # Triton quotes the kernel after a position, and its complaint is that of an inner error.
        while _POSITION.match(str(error)) and isinstance(error.__cause__, Exception):
            error = error.__cause__
        lines = [line.strip() for line in str(error).splitlines() if line.strip()]
        # A compiler quotes the code around its complaint.
        line = next((line for line in lines if "error" in line.lower()), lines[0] if lines else "")
        line = lines[-1] if _POSITION.match(line) else line
        text = f"{type(error).__name__}: {line}".replace(f"{Path.home()}/", "~/")
        self.errors[label] = shortened(text.rstrip(": ."), _LONGEST_ERROR)
