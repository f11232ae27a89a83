"""Is the result the same: from the digests and checks that the two profiles hold."""

from enum import StrEnum, auto
from typing import Any, NamedTuple

from warpdelta.analysis.columns import Row, records
from warpdelta.analysis.outputs.unsteady import unsteady_sentences
from warpdelta.model.outputs import DigestMethod, Mismatch
from warpdelta.model.parameters import NOT_COMPARED
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered
from warpdelta.model.units import counted, format_list


class Agreement(StrEnum):
    SAME = auto()
    WITHIN_TOLERANCE = auto()
    DIFFERS = auto()
    NOT_CHECKED = auto()


class OutputVerdict(NamedTuple):
    verdict: Agreement
    text: str


_NOT_CHECKED = OutputVerdict(Agreement.NOT_CHECKED, "The results were not checked.")
_OLDER_FILE = (
    Agreement.NOT_CHECKED,
    "has no matching digest on the side that an older warpdelta recorded. Record that side again",
)
# The parameter that marks a run in which every launch and copy was waited for.
SERIALISED = "serialised"


def compare_outputs(before: ProfileData, after: ProfileData) -> OutputVerdict:
    verdict, text = _verdict(before, after)
    sentences = [text]
    parameters = before.meta["parameters"], after.meta["parameters"]
    if verdict is Agreement.DIFFERS:
        sentences += unsteady_sentences(before.outputs, after.outputs)
    elif verdict is not Agreement.NOT_CHECKED:
        if nans := all_nan(before, after):
            sentences.append(f"But every value of {format_list(nans)} is NaN.")
        if left_out := [part for side in parameters for part in side.get(NOT_COMPARED, [])]:
            sentences.append(f"Not compared: {format_list(list(dict.fromkeys(left_out)))}.")
    if is_serialised_check(before, after):
        sentences.append(_runs(*parameters))
    return OutputVerdict(verdict, " ".join(sentences))


def all_nan(before: ProfileData, after: ProfileData) -> list[str]:
    """The results that hold nothing but NaN on both sides."""
    old, new = _by_name(before), _by_name(after)
    # A file of warpdelta 0.1 lacks the flag, but an equal digest says the same.
    digests = {row["ordered_digest"] for row in (*old.values(), *new.values()) if row["all_nan"]}
    return [
        n
        for n in old
        if n in new and {old[n]["ordered_digest"], new[n]["ordered_digest"]} <= digests
    ]


def is_serialised_check(before: ProfileData, after: ProfileData) -> bool:
    return [side.meta["parameters"].get(SERIALISED) for side in (before, after)] == [True, False]


def _runs(serialised: dict[str, Any], normal: dict[str, Any]) -> str:
    if serialised.get("runs_that_differ"):
        return "The serialised runs differ from each other too."
    runs, differing = normal.get("runs"), normal.get("runs_that_differ")
    if differing:
        return f"{differing} of {runs} normal runs gave another result than the serialised one."
    return f"{runs} of {runs} normal runs agreed; a race may still show on other input or load."


def _verdict(before: ProfileData, after: ProfileData) -> OutputVerdict:
    old, new = _by_name(before), _by_name(after)
    if not (old and new):
        return _NOT_CHECKED
    found = {
        name: _mismatch(old[name], new[name])
        if name in old and name in new
        else _alone(name, old, new)
        for name in old | new
    }
    wrong = [
        f"{name} {detail}"
        for name, (verdict, detail) in found.items()
        if verdict == Agreement.DIFFERS
    ]
    if wrong:
        return OutputVerdict(Agreement.DIFFERS, f"The results differ: {format_list(wrong, '; ')}.")
    if unknown := [name for name in found if found[name][0] == Agreement.NOT_CHECKED]:
        reasons = [f"{name} {found[name][1]}." for name in unknown if found[name][1]]
        return OutputVerdict(Agreement.NOT_CHECKED, " ".join([_NOT_CHECKED.text, *reasons[:1]]))
    close = [
        f"{name} {detail}" for name, (verdict, detail) in found.items() if verdict != Agreement.SAME
    ]
    if close:
        text = f"The results differ within the tolerance: {format_list(close, '; ')}."
        return OutputVerdict(Agreement.WITHIN_TOLERANCE, text)
    names = format_list(list(old), most=5)
    counts = [row["count"] for row in old.values()]
    if None in counts:
        return OutputVerdict(Agreement.SAME, f"The results agree, according to {names}.")
    rows = counted(int(sum(counts)), "row")
    return OutputVerdict(Agreement.SAME, f"The results are identical ({names}: {rows}).")


@remembered
def _by_name(profile: ProfileData) -> dict[str, Row]:
    return {row["name"]: row for row in records(profile.outputs)}


def _alone(name: str, old: dict[str, Row], new: dict[str, Row]) -> tuple[Agreement, str]:
    own, other = (old, new) if name in old else (new, old)
    is_older = not any(row["digest_method"] for row in other.values())
    if is_older and own[name]["digest_method"] not in (None, DigestMethod.SHA256):
        return _OLDER_FILE  # whose version may have skipped this array
    return Agreement.DIFFERS, f"comes only from the {'baseline' if own is old else 'candidate'}"


def _mismatch(old: Row, new: Row) -> tuple[Agreement, str]:
    if old["ordered_digest"] == new["ordered_digest"]:
        return Agreement.SAME, ""
    for checked, against in ((new, old), (old, new)):
        if checked["baseline_digest"] == against["ordered_digest"]:
            verdicts = {
                Mismatch.NONE: Agreement.SAME,
                Mismatch.WITHIN_TOLERANCE: Agreement.WITHIN_TOLERANCE,
            }
            return verdicts.get(checked["mismatch"], Agreement.DIFFERS), checked["detail"]
    if old["baseline_digest"] == new["baseline_digest"] and (
        old["mismatch"] == new["mismatch"] == Mismatch.WITHIN_TOLERANCE
    ):
        return Agreement.WITHIN_TOLERANCE, f"is within it of {old['baseline']} on both sides"
    if old["count"] is None or new["count"] is None:  # a --check command's answer on another pair
        return Agreement.NOT_CHECKED, ""
    return _by_digests(old, new)


def _by_digests(old: Row, new: Row) -> tuple[Agreement, str]:
    methods = {old["digest_method"], new["digest_method"]}
    alike = None not in methods or methods <= {None, DigestMethod.SHA256}
    # warpdelta 0.1 counted an array that it could not read as one row.
    if old["count"] != new["count"] and (alike or 1 not in (old["count"], new["count"])):
        return Agreement.DIFFERS, f"has {counted(new['count'], 'row')} against {old['count']:,}"
    if not alike:
        return _OLDER_FILE
    if old["unordered_digest"] == new["unordered_digest"]:
        return Agreement.DIFFERS, "has the same values in another order"
    return Agreement.DIFFERS, "has other values (by its digest, which allows no tolerance)"
