"""A profile that no longer changes, so that what is worked out from it alone is worked out once.

A side of a ladder stands in dozens of pairs. Users may edit their profiles between two calls, so
each comparison and each view takes snapshots of its own.
"""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import PROFILE_TABLES

_Arguments = ParamSpec("_Arguments")
_Fact = TypeVar("_Fact")


class _Snapshot(ProfileData):
    @cached_property
    def facts(self) -> dict[object, Any]:
        return {}


def snapshot(profile: ProfileData) -> ProfileData:
    """It shares the profile's tables."""
    if isinstance(profile, _Snapshot):
        return profile
    taken = _Snapshot.__new__(_Snapshot)
    vars(taken).update({name: getattr(profile, name) for name in ("meta", *PROFILE_TABLES)})
    return taken


def remembered(
    compute: Callable[Concatenate[ProfileData, _Arguments], _Fact],
) -> Callable[Concatenate[ProfileData, _Arguments], _Fact]:
    """Keeps the function's results with a snapshot. Callers share them, and must not edit them."""

    @wraps(compute)
    def recall(profile: ProfileData, /, *args: _Arguments.args, **named: _Arguments.kwargs) -> Any:
        facts = profile.facts if isinstance(profile, _Snapshot) else {}
        key = compute, args, *named.items()
        if key not in facts:
            facts[key] = compute(profile, *args, **named)
        return facts[key]

    return recall
