"""The profile that users hold, and how they get one from files."""

import os
from typing import Self, TypeAlias

from warpdelta.api.presentation import ProfileViews
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.saved import save_profile
from warpdelta.readers.load import load_files

FilePath: TypeAlias = str | os.PathLike[str]


class Profile(ProfileViews):
    """One program's execution: pandas tables such as `launches` and `stalls`, and `meta`."""

    @classmethod
    def _from_data(cls, data: ProfileData) -> Self:
        profile = cls.__new__(cls)  # the tables have their columns and types already
        vars(profile).update(vars(data))
        return profile

    def save(self, path: FilePath) -> None:
        """Write one `.wdprof` file, which `warpdelta.load` opens again."""
        save_profile(self, path)

    def __repr__(self) -> str:
        from warpdelta.views.terminal import as_text, profile_summary

        return as_text(profile_summary(self))


def load(*files: FilePath, label: str | None = None) -> Profile:
    """Open a saved profile, or join any exports of one run, or a folder of them.

    The label is what comparisons call the profile; it defaults to the files' name.
    """
    return Profile._from_data(load_files(files, label))
