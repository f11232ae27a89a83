"""The source view's data as a page holds it: samples by side, and each diff of a file once."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from warpdelta.analysis.kernel_rows import KernelRows, Reals
from warpdelta.analysis.source.alignment import (
    AlignedFile,
    SourceFile,
    align_lines,
    paired_versions,
    sources_of,
)
from warpdelta.analysis.source.line_details import stall_columns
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
        """Samples are on the side's own scale. A line's `sass` are its places in `samples`.

        Those by instruction and by reason are multiplied by `launches`: counts are far shorter
        than their means.
        """
        if not len(rows := side.rows("lines", kernel)):
            return None
        code, names = side.rows("sass", kernel).sorted_by("address"), _reasons(side.profile)
        sass = self._sass_of_lines(side, kernel, code.reals("address"))
        sampling = next(iter(side.rows("sampling", kernel).records()), {})
        launches = max(1, sampling.get("launches") or 1)
        by_reason = launches * np.array([*map(rows.reals, names)]).reshape(-1, len(rows)).T
        samples, shares = rows.reals("samples"), rows.reals("share")
        figures = self._places(rows), samples, rows.reals("instructions"), by_reason
        lines = {}
        for (path, number), count, executed, own in zip(
            *(f.tolist() for f in figures), strict=True
        ):
            if not math.isnan(number):
                reasons = [each for each in zip(names.values(), own, strict=True) if each[1] > 0]
                reasons.sort(key=lambda each: -round(each[1], 6))  # so that equal counts tie
                lines[f"{path:.0f}:{number:.0f}"] = [
                    _short(count),
                    format_count(executed),
                    [(name, _short(n)) for name, n in reasons],
                    sass.get((path, number), ""),
                ]
        return {
            "launches": launches,
            "interval": _short(sampling.get("cycles_per_sample") or math.nan),
            "total": _short(next(iter(samples[shares > 0] / shares[shares > 0]), math.nan)),
            "samples": list(map(_short, (launches * code.reals("samples")).tolist())),
            "lines": lines,  # each with its samples, instructions, reasons and sass
        }

    def sass(self, side: IndexedProfile, kernel: str) -> dict[str, Any] | None:
        """Without samples, it is the same for all the sides that did not change the kernel."""
        if not (self._code and len(code := side.rows("sass", kernel).sorted_by("address"))):
            return None
        steps = np.diff(code.reals("address"), prepend=0).astype(int).tolist()
        return {"steps": steps, "texts": list(map(instruction_text, code.texts("instruction")))}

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

    def _places(self, rows: KernelRows) -> Reals:
        """Each row's file and line."""
        files, paths = rows.labels("file")
        return np.column_stack([np.array([*map(self._path, paths)])[files], rows.reals("line")])

    def _sass_of_lines(
        self, side: IndexedProfile, kernel: str, addresses: Reals
    ) -> dict[tuple[float, float], str]:
        """(path, line) -> the places of its instructions in `addresses`, as runs: '4-9,12'."""
        rows = side.rows("line_instructions", kernel) or side.rows("sass", kernel)
        owners = np.column_stack([self._places(rows), rows.reals("address")])
        owners = owners[np.isin(owners[:, 2], addresses) & ~np.isnan(owners[:, 1])]
        owners[:, 2] = np.searchsorted(addresses, owners[:, 2])
        owners = owners[np.lexsort(owners.T[::-1])]
        steps = np.diff(owners, axis=0, prepend=np.nan, append=np.nan)
        breaks = ~((steps[:, 0] == 0) & (steps[:, 1] == 0) & (steps[:, 2] <= 1))
        firsts, lasts = owners[breaks[:-1]].astype(int), owners[breaks[1:], 2].astype(int)
        runs = defaultdict(list)
        for (path, line, first), last in zip(firsts.tolist(), lasts.tolist(), strict=True):
            runs[path, line].append(f"{first}-{last}" if last > first else str(first))
        return {place: ",".join(own) for place, own in runs.items()}


@remembered
def _reasons(profile: ProfileData) -> dict[str, str]:
    """Each stall reason's column of `lines`, and its name in the page."""
    return {name: without_home(str(name)) for name in stall_columns(profile.lines)}


@lru_cache(2**12)  # most instructions have one of a few small counts
def _short(value: float) -> float | None:
    """As JSON spells it most briefly, and None for NaN."""
    if not math.isfinite(value):
        return None
    rounded = value if value == int(value) else float(f"{value:.9g}")
    return int(rounded) if rounded == int(rounded) else rounded
