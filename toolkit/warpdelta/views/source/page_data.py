"""The source view's data as a page holds it: samples by side, and each diff of a file once."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from warpdelta.analysis.kernel_rows import KernelRows, Reals
from warpdelta.analysis.source.alignment import (
    AlignedFile,
    SourceFile,
    align_lines,
    paired_versions,
    sources_of,
)
from warpdelta.analysis.source.line_details import stall_columns
from warpdelta.analysis.timing.statistics import Integers
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered
from warpdelta.model.units import format_count
from warpdelta.system.text import without_home
from warpdelta.views.causes import blames, by_gain
from warpdelta.views.pairs import IndexedProfile
from warpdelta.views.source.highlight import highlighted
from warpdelta.views.source.listing import context_of, function_at, shown_lines
from warpdelta.views.source.sass import instruction_text
from warpdelta.views.text import file_names

_MOST_LINES = 2**32  # in a file


class SourceData:
    """Files go by number, since their paths are not to be given away."""

    def __init__(self, sides: Sequence[IndexedProfile], *, code: bool) -> None:
        self._sides, self._code = sides, code
        self._paths: dict[str, int] = {}
        self._diff_numbers: dict[tuple[str, str], int] = {}
        self.diffs: list[tuple[SourceFile, SourceFile]] = []  # those that `files` has named

    def files(self, before: IndexedProfile, after: IndexedProfile) -> list[dict[str, Any]]:
        """Each file's name, and the number of its diff."""
        versions = list(paired_versions(sources_of(before.profile), sources_of(after.profile)))
        names = file_names(new.path for _, new in versions)
        for old, new in versions:
            if (old.version, new.version) not in self._diff_numbers:
                self._diff_numbers[old.version, new.version] = len(self.diffs)
                self.diffs.append((old, new))
        return [
            {"name": names[new.path], "diff": self._diff_numbers[old.version, new.version]}
            for old, new in versions
        ]

    def diff(self, number: int) -> dict[str, Any]:
        """Only the lines that some kernel's listing shows."""
        old, new = self.diffs[number]
        file = AlignedFile(old, new, align_lines(old.text, new.text))
        ours, theirs = self._sampled_lines[old.version], self._sampled_lines[new.version]
        sampled = [at for at, (a, b, _) in enumerate(file.lines) if a in ours or b in theirs]
        shown = shown_lines(file, sampled)
        texts = [highlighted(version) if self._code and shown else {} for version in (old, new)]
        return {
            "paths": [self._path(old.path), self._path(new.path)],
            "context": context_of(file),
            "excerpts": any(version.text and not version.whole for version in (old, new)),
            "rows": [
                {
                    "at": at,
                    "numbers": line[:2],
                    "status": line.status,
                    "function": without_home(function_at(file, at)),
                    "code": [text.get(n or 0, "") for text, n in zip(texts, line[:2], strict=True)],
                }
                for at in shown
                for line in [file.lines[at]]
            ],
        }

    def lines(self, side: IndexedProfile, kernel: str) -> dict[str, Any] | None:
        """A column for each figure of the lines, whose samples are on the side's own scale.

        Those by instruction and by reason are multiplied by `launches`: counts are far shorter
        than their means.
        """
        if not len(every := side.rows("lines", kernel)):
            return None
        rows, code = every.knowing("line"), side.rows("sass", kernel).sorted_by("address")
        sampling = next(iter(side.rows("sampling", kernel).records()), {})
        launches = max(1, sampling.get("launches") or 1)
        samples, shares = every.reals("samples"), every.reals("share")
        reasons = {name: rows.reals(column) for column, name in _reasons(side.profile).items()}
        return {
            "launches": launches,
            "interval": _short(sampling.get("cycles_per_sample") or math.nan),
            "total": _short(next(iter(samples[shares > 0] / shares[shares > 0]), math.nan)),
            "byInstruction": _all_short(launches * code.reals("samples")),
            "places": list(map(_spelled, self._places(rows).tolist())),
            "samples": _all_short(rows.reals("samples")),
            "instructions": list(map(format_count, rows.reals("instructions").tolist())),
            "reasons": [
                (name, _all_short(launches * own)) for name, own in reasons.items() if own.any()
            ],
        }

    def owners(self, side: IndexedProfile, kernel: str) -> dict[str, list[int]]:
        """Each line's instructions: in turn, how many of the kernel's to skip and to take.

        Like `sass`, it is the same for all the sides that did not change the kernel.
        """
        addresses = side.rows("sass", kernel).sorted_by("address").reals("address")
        rows = side.rows("line_instructions", kernel) or side.rows("sass", kernel)
        rows = rows.knowing("line")
        wanted = rows.reals("address")
        at = np.searchsorted(addresses, wanted)
        listed = np.append(addresses, np.nan)[at] == wanted
        numbers, places = pd.factorize(self._places(rows)[listed])
        return dict(zip(map(_spelled, places.tolist()), _runs(numbers, at[listed]), strict=True))

    def sass(self, side: IndexedProfile, kernel: str) -> dict[str, Any] | None:
        """Without samples, it is the same for all the sides that did not change the kernel."""
        if not (self._code and len(code := side.rows("sass", kernel).sorted_by("address"))):
            return None
        steps = np.diff(code.reals("address"), prepend=0).astype(int).tolist()
        return {"steps": steps, "texts": _sass_texts(tuple(code.texts("instruction")))}

    def blames(self, side: IndexedProfile, kernel: str) -> list[dict[str, Any]]:
        """The causes that have a line."""
        found = side.diagnoses.of(kernel)
        return [
            {
                "line": f"{self._path(symptom.place[0])}:{symptom.place[1]}",
                "place": blame.place,
                "order": by_gain(blame),
                "words": blame.words,
                "share": blame.line_share,
                "worth": blame.worth,
                "evidence": without_home(symptom.evidence),
                "advice": without_home(symptom.advice),
            }
            for blame in (blames(side.variant, found) if found else [])
            for symptom in [blame.estimate.symptom]
            if symptom.place
        ]

    def _path(self, path: str) -> int:
        return self._paths.setdefault(path, len(self._paths))

    @cached_property
    def _sampled_lines(self) -> dict[str, set[int]]:
        """Each version of a file -> its lines that have instructions on any side."""
        lines: dict[str, set[int]] = defaultdict(set)
        for sampled, known in (sources_of(side.profile) for side in self._sides):
            for path, file in sampled.items():
                lines[file.version].update(file.text)
                lines[known[path].version].update(file.text)
        return lines

    def _places(self, rows: KernelRows) -> Integers:
        """Each row's file and line, as one number."""
        files, paths = rows.labels("file")
        numbers = np.array([*map(self._path, paths)], np.int64)
        return numbers[files] * _MOST_LINES + rows.reals("line").astype(np.int64)


def _spelled(place: int) -> str:
    return "{}:{}".format(*divmod(place, _MOST_LINES))


def _runs(groups: Integers, positions: Integers) -> list[list[int]]:
    """Each group's positions, as the lengths of the gaps and the runs between them in turn."""
    if not len(positions):
        return []
    width = positions.max() + 2  # so that no run goes on into the next group
    keys = np.sort(groups * width + positions)
    breaks = np.diff(keys, prepend=-2, append=keys[-1] + 2) > 1
    group, edges = np.divmod(
        np.column_stack([keys[breaks[:-1]], keys[breaks[1:]] + 1]).ravel(), width
    )
    is_first = np.diff(group, prepend=-1) > 0
    lengths = np.where(is_first, edges, np.diff(edges, prepend=0)).tolist()
    return [lengths[low:high] for low, high in pairwise([*np.flatnonzero(is_first).tolist(), None])]


@lru_cache(16)  # the sides of one kernel come in a row, and most have the same code
def _sass_texts(instructions: tuple[str, ...]) -> list[str]:
    return list(map(instruction_text, instructions))


@remembered
def _reasons(profile: ProfileData) -> dict[str, str]:
    """Each stall reason's column of `lines`, and its name in the page."""
    return {name: without_home(str(name)) for name in stall_columns(profile.lines)}


def _all_short(values: Reals) -> list[float | None]:
    numbers, distinct = pd.factorize(values)  # most are one of a few small counts
    return list(np.array([*map(_short, distinct.tolist()), None], object)[numbers].tolist())


@lru_cache(2**12)
def _short(value: float) -> float | None:
    """As JSON spells it most briefly, and None for NaN."""
    if not math.isfinite(value):
        return None
    rounded = value if value == int(value) else float(f"{value:.9g}")
    return int(rounded) if rounded == int(rounded) else rounded
