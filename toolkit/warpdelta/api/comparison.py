"""The comparison that users hold, and how they get one from profiles."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from warpdelta.analysis.comparison_data import COMPARISON_TABLES
from warpdelta.api.presentation import ComparisonViews
from warpdelta.api.profile import FilePath, Profile, load
from warpdelta.model.errors import InputError

Side: TypeAlias = Profile | FilePath | Sequence[Profile | FilePath]


class Comparison(ComparisonViews):
    """Candidates against a baseline: pandas tables such as `total`, `timing` and `findings`."""

    profiles: Mapping[str, Profile]

    def __repr__(self) -> str:
        from warpdelta.views.terminal import as_text, comparison_summary

        return as_text(comparison_summary(self))


def compare(
    baseline: Side,
    *candidates: Side,
    floor: float | None = None,
    pairs: Mapping[str, str] | None = None,
) -> Comparison:
    """Set each candidate against the baseline.

    A side is a profile, a path to load, or a list of either with one entry for each run.

    `floor` is the smallest change that counts, as a fraction. It defaults to 0.003 for profiles
    measured together and to 0.03 for separate runs. `pairs` maps the baseline's name of a
    renamed kernel to the candidates'.
    """
    from warpdelta.analysis.compare import compare_profiles

    data = compare_profiles([_runs(side) for side in (baseline, *candidates)], floor, pairs)
    return Comparison(
        profiles={label: Profile._from_data(profile) for label, profile in data.profiles.items()},
        **{name: getattr(data, name) for name in COMPARISON_TABLES},
    )


def _runs(side: Side) -> list[Profile]:
    return [_run(run) for run in (side if isinstance(side, list | tuple) else [side])]


def _run(run: object) -> Profile:
    if isinstance(run, Profile):
        return run
    if isinstance(run, str | os.PathLike):
        return load(run)
    raise InputError(f"A side is a Profile, a path or a list of them, not a {type(run).__name__}.")
