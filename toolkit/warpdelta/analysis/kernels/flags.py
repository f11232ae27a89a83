"""The defines and options that differ between two builds."""

import re
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from typing import TypeAlias

import pandas as pd

from warpdelta.model.flags import Flag, FlagKind, spell_flag, usual_name
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered
from warpdelta.model.units import format_list

Flags: TypeAlias = frozenset[Flag]

_DEBUG_IS_OFF = re.compile(
    r"(?:^|_)(?:N|NO_?|NON_?|DISABLE_|WITHOUT_)DEBUG|DEBUG_(?:OFF|DISABLED?)$"
)


def compare_flags(before: ProfileData, after: ProfileData) -> pd.DataFrame:
    """A row for each way in which a flag differs. No rows where a side's flags are unknown."""
    files = defaultdict(list)
    for file, old, new in paired_flags(before, after):
        for kind, name in sorted({flag[:2] for flag in old ^ new}):
            files[kind, name, _spelled(old, kind, name), _spelled(new, kind, name)].append(file)
    rows = [(*change, format_list(own)) for change, own in files.items()]
    return pd.DataFrame(rows, columns=["kind", "name", "before", "after", "files"])


def paired_flags(before: ProfileData, after: ProfileData) -> Iterator[tuple[str, Flags, Flags]]:
    """Each file with its flags before and after. If no file name matches, all files are pooled."""
    if before.flags.empty or after.flags.empty:
        return
    old, new = _by_file(before), _by_file(after)
    anywhere = frozenset().union(*old.values())
    if old.keys().isdisjoint(new):
        yield format_list(list(new)), anywhere, frozenset().union(*new.values())
        return
    for file, flags in new.items():
        # For a new file, report only the flags that no file of the baseline had.
        yield file, old.get(file, flags & anywhere), flags


class Debug(IntEnum):
    """How much debug code a flag switches on."""

    NONE = 0
    DEFINED = 1  # as in -DDEBUG_TRACE=0: the code under `#ifdef` runs, that under `#if` does not
    ON = 2


def debug_level(flag: Flag) -> Debug:
    """Debug flags are -G, and the defines with DEBUG in a name that does not turn debugging off."""
    if flag.kind == FlagKind.OPTION:
        on = flag.name == "-G" or (flag.name == "-Xptxas" and "-g" in flag.value.split(","))
        return Debug.ON if on else Debug.NONE
    name = flag.name.upper()
    if "DEBUG" not in name or _DEBUG_IS_OFF.search(name):
        return Debug.NONE
    off = flag.value.strip("\"'").lower() in ("0", "false", "off", "no")
    return Debug.DEFINED if off else Debug.ON


@remembered
def _by_file(profile: ProfileData) -> dict[str, Flags]:
    flags = defaultdict(set)
    table = profile.flags[["file", *Flag._fields]].astype("string").fillna("")
    for file, kind, name, value in table.itertuples(index=False):
        flags[file].add(Flag(kind, usual_name(name), value))
    return {file: frozenset(own) for file, own in flags.items()}


def _spelled(flags: Flags, kind: str, name: str) -> str | None:
    return " ".join(sorted(spell_flag(flag) for flag in flags if flag[:2] == (kind, name))) or None
