"""The samples of each source line in two profiles, on one scale."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.alignment import AlignedFile, align_sources
from warpdelta.analysis.comparison_data import COMPARISON_TABLES
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import conform

# Standard deviations. A kernel has hundreds of lines, and three would let some through by chance.
NOISE_SIGMAS = 4.0
_COLUMNS = {name: kind for name, kind in COMPARISON_TABLES["lines"].items() if name != "candidate"}
_COUNTS = ["samples", "share", "instructions"]


class Sampling(NamedTuple):
    """`scale` turns samples into the baseline's. It is 1 where an interval is unknown."""

    launches: float
    scale: float
    interval_known: bool


def compare_lines(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each line with instructions on either side, in the kernels that both sampled.

    A line that one side lacks, or has no instructions for, has 0 samples there. `after_samples`
    is on the baseline's scale; each share is of its own side's samples.
    """
    kernels = before.lines["kernel"][before.lines["kernel"].isin(after.lines["kernel"])].unique()
    if not len(kernels):
        return conform(pd.DataFrame(), _COLUMNS)
    aligned = _aligned_table(align_sources(before, after))
    sides = [
        _counts(profile, side, aligned, list(kernels))
        for side, profile in (("before", before), ("after", after))
    ]
    table = sides[0].join(sides[1], how="outer")
    for side, counts in zip(("before", "after"), sides, strict=True):
        absent = ~table.index.isin(counts.index)
        table.loc[absent, [f"{side}_{name}" for name in _COUNTS]] = 0.0
    table = table.reset_index().join(aligned, on="row").sort_values(["kernel", "row"])

    old = pd.DataFrame(sampling_of(before, before, list(kernels))).T.reindex(table["kernel"])
    new = pd.DataFrame(sampling_of(after, before, list(kernels))).T.reindex(table["kernel"])
    old_launches, new_launches, scale = (
        column.to_numpy(float) for column in (old[0], new[0], new[1])
    )
    table["after_samples"] *= scale
    table["significant"] = past_noise(
        table["before_samples"].to_numpy(),
        table["after_samples"].to_numpy(),
        1 / old_launches,
        scale / new_launches,
    )
    return conform(table.drop(columns="row"), _COLUMNS)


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
    ours, theirs = (
        side.sampling.drop_duplicates("kernel").set_index("kernel").reindex(kernels)
        for side in (profile, baseline)
    )
    scales = ours["cycles_per_sample"] / theirs["cycles_per_sample"]
    launches = ours["launches"].fillna(1).clip(lower=1)
    return {
        kernel: Sampling(count, scale, True) if 0 < scale < np.inf else Sampling(count, 1.0, False)
        for kernel, count, scale in zip(kernels, launches.tolist(), scales.tolist(), strict=True)
    }


def _aligned_table(files: list[AlignedFile]) -> pd.DataFrame:
    rows = []
    for file in files:
        for old, new, status in file.lines:
            latest, line = (file.before, old or 0) if new is None else (file.after, new)
            rows.append(
                (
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
    names = "file before_file before_line after_line source before_source status function"
    table = pd.DataFrame(rows, columns=names.split())
    return table.astype({"before_line": "Int64", "after_line": "Int64"})


def _counts(
    profile: ProfileData, side: str, aligned: pd.DataFrame, kernels: list[str]
) -> pd.DataFrame:
    """One side's counts, indexed by kernel and by row of the alignment."""
    place = pd.DataFrame(
        {
            "file": aligned["before_file" if side == "before" else "file"].astype("string"),
            "line": aligned[f"{side}_line"],
            "row": aligned.index,
        }
    ).dropna(subset="line")
    lines = profile.lines.loc[profile.lines["kernel"].isin(kernels)].fillna({"file": ""})
    placed = lines[["kernel", "file", "line", *_COUNTS]].merge(place, on=["file", "line"])
    return placed.groupby(["kernel", "row"])[_COUNTS].sum(min_count=1).add_prefix(f"{side}_")
