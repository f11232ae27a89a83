"""The samples of each source line in two profiles, on one scale."""

from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.columns import reals, rows_of
from warpdelta.analysis.comparison_data import COMPARISON_TABLES
from warpdelta.analysis.source.alignment import AlignedFile, align_sources
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import conform
from warpdelta.model.snapshot import remembered

# Standard deviations. A kernel has hundreds of lines, and three would let some through by chance.
NOISE_SIGMAS = 4.0
_COLUMNS = {name: kind for name, kind in COMPARISON_TABLES["lines"].items() if name != "candidate"}
_COUNTS = ["samples", "share", "instructions"]


class Sampling(NamedTuple):
    """`scale` turns samples into the baseline's. It is 1 where an interval is unknown."""

    launches: float
    scale: float
    interval_known: bool


class _AlignedRow(NamedTuple):
    file: str
    before_file: str
    before_line: int | None
    after_line: int | None
    source: str
    before_source: str | None
    status: str
    function: str | None


def compare_lines(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each line with instructions on either side, in the kernels that both sampled.

    A line that one side lacks, or has no instructions for, has 0 samples there. `after_samples`
    is on the baseline's scale; each share is of its own side's samples.
    """
    kernels = sorted(
        {*before.lines["kernel"].dropna().unique()} & {*after.lines["kernel"].unique()}
    )
    if not kernels:
        return conform(pd.DataFrame(), _COLUMNS)
    aligned = _aligned_rows(align_sources(before, after))
    sides = {
        "before": _placed(before, [(row.before_file, row.before_line) for row in aligned], kernels),
        "after": _placed(after, [(row.file, row.after_line) for row in aligned], kernels),
    }
    keys = np.unique(np.concatenate([keys for _, keys in sides.values()]))
    of_kernel, of_row = np.divmod(keys, max(1, len(aligned)))
    table: dict[str, Any] = {"kernel": np.array(kernels, object)[of_kernel]}
    for name in _AlignedRow._fields:
        table[name] = pd.array([getattr(aligned[row], name) for row in of_row], _COLUMNS[name])
    for (side, (rows, own_keys)), profile in zip(sides.items(), (before, after), strict=True):
        places = np.searchsorted(keys, own_keys)
        for name in _COUNTS:
            table[f"{side}_{name}"] = _sums(reals(profile.lines, name)[rows], places, len(keys))

    old, new = (
        np.array(list(sampling_of(side, before, kernels).values()), float)[of_kernel]
        for side in (before, after)
    )
    old_launches, new_launches, scale = old[:, 0], new[:, 0], new[:, 1]
    table["after_samples"] *= scale
    table["significant"] = past_noise(
        table["before_samples"], table["after_samples"], 1 / old_launches, scale / new_launches
    )
    return conform(pd.DataFrame(table), _COLUMNS)


def past_noise(
    before: npt.ArrayLike,
    after: npt.ArrayLike,
    before_weight: npt.ArrayLike,
    after_weight: npt.ArrayLike,
) -> npt.NDArray[np.bool_]:
    """Whether two Poisson counts differ. A weight is what one sample adds to its side's figure."""
    variance = np.multiply(before, before_weight) + np.multiply(after, after_weight)
    return np.asarray(np.abs(np.subtract(after, before)) > NOISE_SIGMAS * np.sqrt(variance))


def sampling_of(
    profile: ProfileData, baseline: ProfileData, kernels: list[str]
) -> dict[str, Sampling]:
    """How each kernel was sampled in `profile`, measured against `baseline`."""
    ours, theirs = _sampled(profile), _sampled(baseline)
    found = {}
    for kernel in kernels:
        launches, interval = ours.get(kernel, (None, None))
        _, baseline_interval = theirs.get(kernel, (None, None))
        scale = interval / baseline_interval if interval and baseline_interval else 0
        known = 0 < scale < np.inf
        found[kernel] = Sampling(max(1, launches or 1), scale if known else 1.0, known)
    return found


@remembered
def _sampled(profile: ProfileData) -> dict[str, tuple[Any, Any]]:
    """Kernel -> the launches and the interval in its first row."""
    rows = list(rows_of(profile.sampling, "kernel", "launches", "cycles_per_sample"))
    return {kernel: (launches, interval) for kernel, launches, interval in reversed(rows)}


def _aligned_rows(files: list[AlignedFile]) -> list[_AlignedRow]:
    rows = []
    for file in files:
        for old, new, status in file.lines:
            latest, line = (file.before, old or 0) if new is None else (file.after, new)
            rows.append(
                _AlignedRow(
                    file.after.path,
                    file.before.path,
                    old,
                    new,
                    latest.text[line],
                    None if old is None else file.before.text[old],
                    status,
                    latest.functions.get(line),
                )
            )
    return rows


def _placed(
    profile: ProfileData, aligned: list[tuple[str, int | None]], kernels: list[str]
) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
    """The rows of `lines` that count, and a key for each that sorts by kernel and aligned row."""
    places = {place: row for row, place in enumerate(aligned) if place[1] is not None}
    starts = {kernel: number * len(aligned) for number, kernel in enumerate(kernels)}
    found = [
        (row, starts[kernel] + places[file or "", line])
        for row, (kernel, file, line) in enumerate(rows_of(profile.lines, "kernel", "file", "line"))
        if kernel in starts and (file or "", line) in places
    ]
    rows, keys = np.array(found, np.int64).reshape(-1, 2).T
    return rows, keys


def _sums(
    values: npt.NDArray[np.float64], places: npt.NDArray[np.intp], size: int
) -> npt.NDArray[np.float64]:
    """The sum at each place: 0 where it has no values, and NaN where all of them are NaN."""
    known = ~np.isnan(values)
    sums = np.zeros(size)
    sums[places] = np.nan
    sums[places[known]] = 0
    np.add.at(sums, places[known], values[known])
    return sums
