"""The compiler's figures and the measured ones, as one set of tables."""

from collections.abc import Sequence

import pandas as pd

from warpdelta.model.occupancy import hardware
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.units import format_list
from warpdelta.readers.compiler.compiled import FINGERPRINT
from warpdelta.readers.join.timing import stacked
from warpdelta.system.errors import InputError

_KEYS = ["kernel", "arch"]
_FEWEST_REGISTERS_REPORTED = 16  # by a profiler, however few the kernel has


def joined_builds(parts: Sequence[ProfileData]) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """`resources`, `instruction_mix`, `ptx` and `flags`, and notes. The best timer comes first.

    Measured figures win, except local memory, since tracers report a stack frame as 0.
    Raises InputError where parts are of different builds.
    """
    table = stacked(
        [
            part.resources.assign(
                part=number, measured=_is_measured(part), by_ncu=_is_from_ncu(part)
            )
            for number, part in enumerate(parts)
        ]
    )
    table["arch"] = _one_arch_name(table)
    _check_one_build(table[~table["measured"]], parts)
    # Only ncu reports occupancy. Any other is cleared, to be recalculated from the joined figures.
    calculated = ~table["by_ncu"] & table["shared_bytes"].notna()
    table.loc[calculated, ["occupancy", "limiter"]] = None
    merged = _first(table)
    compiled = _first(table[~table["measured"]]).reindex(merged.index)
    merged["local_bytes"] = compiled["local_bytes"].fillna(merged["local_bytes"])
    tables = {
        "resources": merged.reset_index().drop(columns=["part", "measured", "by_ncu"]),
        "instruction_mix": _first_source(_KEYS, [part.instruction_mix for part in parts]),
        "ptx": _first_source(["file", "arch"], [part.ptx for part in parts]),
        "flags": _flags(parts),
    }
    return tables, _mismatch_notes(merged, compiled, parts)


def _is_measured(part: ProfileData) -> bool:
    return bool(part.meta["timer"]) or not part.launches.empty or _is_from_ncu(part)


def _is_from_ncu(part: ProfileData) -> bool:
    return "ncu" in part.meta["tools"]


def _first(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(_KEYS, sort=False, dropna=False).first()


def _one_arch_name(table: pd.DataFrame) -> pd.Series:
    """One name for a kernel's architecture: a profiler says sm_90, or nothing, for sm_90a code."""
    arch = table["arch"]
    machine = arch.map(hardware, na_action="ignore")
    built = arch.where(~table["measured"]).groupby([table["kernel"], machine]).transform("first")
    arch = arch.where(~table["measured"] | built.isna(), built)
    archs = arch.groupby(table["kernel"])
    return arch.fillna(archs.transform("first").where(archs.transform("nunique") == 1))


def _check_one_build(compiled: pd.DataFrame, parts: Sequence[ProfileData]) -> None:
    if len(compiled) < 2:
        return
    groups = compiled.groupby(_KEYS, sort=False, dropna=False)
    for figure in FINGERPRINT:
        clashing = compiled[groups[figure].transform("nunique") > 1].dropna(subset=figure)
        if len(clashing):
            own = clashing[clashing["kernel"] == clashing["kernel"].iloc[0]]
            own = own[own["arch"].fillna("") == own["arch"].fillna("").iloc[0]]
            first, second = own.drop_duplicates(figure).to_dict("records")[:2]
            raise _two_builds(
                parts[first["part"]],
                parts[second["part"]],
                f"{first['kernel']} has {figure} {first[figure]} in one and {second[figure]} in "
                "the other",
            )


def _flags(parts: Sequence[ProfileData]) -> pd.DataFrame:
    seen: dict[object, tuple[ProfileData, set[tuple[object, ...]]]] = {}
    for part in parts:
        settings = part.flags[part.flags["name"] != "-arch"]
        for file in part.flags["file"].unique() if len(parts) > 1 else ():
            own = set(settings[settings["file"] == file].itertuples(index=False, name=None))
            other, theirs = seen.setdefault(file, (part, own))
            if own != theirs:
                name = min(str(flag[2]) for flag in own ^ theirs)
                raise _two_builds(other, part, f"they differ in {name} for {file}")
    return stacked([part.flags for part in parts]).drop_duplicates()


def _first_source(keys: list[str], tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of each key, from the first table that has it."""
    table = stacked([table.assign(part=number) for number, table in enumerate(tables)])
    first = table.groupby(keys, observed=True, dropna=False)["part"].transform("min")
    return table[table["part"] == first].drop(columns="part")


def _mismatch_notes(
    merged: pd.DataFrame, compiled: pd.DataFrame, parts: Sequence[ProfileData]
) -> list[str]:
    ran, built = (
        table["registers"].astype(float).clip(lower=_FEWEST_REGISTERS_REPORTED)
        for table in (merged, compiled)
    )
    kernels = merged.index[(ran - built).abs() > 0].get_level_values("kernel")
    if kernels.empty:
        return []
    names = {k: name for part in parts for k, name in part.kernels[["kernel", "name"]].to_numpy()}
    return [
        f"{format_list([names[kernel] for kernel in kernels])} ran with other registers than the "
        "compiler's output has, so that output is of another build or compiler."
    ]


def _two_builds(first: ProfileData, second: ProfileData, evidence: str) -> InputError:
    names = [part.label or ", ".join(part.meta["files"]) for part in (first, second)]
    return InputError(
        f"{names[0]} and {names[1]} are not of one build: {evidence}. "
        "Load each build by itself, and pass the builds to compare."
    )
