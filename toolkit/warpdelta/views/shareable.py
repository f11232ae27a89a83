"""Copies of profiles that may go into a report whole."""

import os
from typing import Any

import pandas as pd

from warpdelta.model.profile_data import ProfileData
from warpdelta.views.subject import Subject
from warpdelta.views.text import file_names, without_home

_SOURCE_TABLES = ("lines", "sass", "line_instructions", "sources")


def shareable_profiles(subject: Subject) -> list[ProfileData]:
    """No folders, no home path and, if the subject leaves it out, no source code."""
    return [_shareable(profile, subject.source) for profile in subject.profiles.values()]


def _shareable(profile: ProfileData, source: bool) -> ProfileData:
    tables = {n: t for n, t in profile.tables().items() if source or n not in _SOURCE_TABLES}
    paths = {path for t in tables.values() if "file" in t for path in t["file"].dropna().unique()}
    files = file_names(sorted(paths))

    def cleaned(table: pd.DataFrame) -> pd.DataFrame:
        columns = {}
        for name in table.select_dtypes(exclude=["number", "boolean"]):
            texts = table[name].dropna().unique()
            clean = files if name == "file" else {text: without_home(text) for text in texts}
            columns[str(name)] = table[name].map(clean)
        return table.assign(**columns)

    return ProfileData(
        meta=_plain(profile.meta), **{name: cleaned(table) for name, table in tables.items()}
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return without_home(os.fspath(value)) if isinstance(value, str | os.PathLike) else value
