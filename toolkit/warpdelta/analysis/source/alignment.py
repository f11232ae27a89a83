"""Which line of one version of the source is which line of the other, judged by their text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from warpdelta.analysis.columns import rows_of
from warpdelta.analysis.source.functions import function_of_lines
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered

# Two lines are one edited line when this share of their tokens agrees.
_SIMILAR_LINES = 0.6
# Two files of different names are one renamed file when they have this share of lines in common.
_SIMILAR_FILES = 0.25
# How far ahead an edited line's partner is sought, which keeps a rewritten file linear in cost.
_LOOK_AHEAD = 12
_TOKEN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class SourceFile:
    """`text` has every line where `whole`, and otherwise only those that have instructions."""

    path: str
    text: Mapping[int, str]
    whole: bool

    @property
    def is_python(self) -> bool:
        return self.path.endswith(".py")

    @cached_property
    def functions(self) -> dict[int, str]:
        return function_of_lines(self.text, whole=self.whole, python=self.is_python)

    @cached_property
    def contents(self) -> set[str]:
        """Its lines that are long enough to tell one file from another."""
        return {key for key in _keys(self.text).values() if len(key) > 3}

    @cached_property
    def version(self) -> str:
        """Equal for equal files, in any profile."""
        return repr((self.path, self.whole, sorted(self.text.items())))


class AlignedLine(NamedTuple):
    before: int | None
    after: int | None
    status: str  # same, changed, added or removed


@dataclass(frozen=True)
class AlignedFile:
    """A file that only one version has stands against an empty file of the same path."""

    before: SourceFile
    after: SourceFile
    lines: list[AlignedLine]


class Sources(NamedTuple):
    """A profile's files by path: their sampled lines alone, and as much as is known of each."""

    sampled: dict[str, SourceFile]
    known: dict[str, SourceFile]


@remembered
def sources_of(profile: ProfileData) -> Sources:
    sampled = _files(profile.lines, False)
    return Sources(sampled, sampled | _files(profile.sources, True, under=sampled))


def align_sources(before: ProfileData, after: ProfileData) -> list[AlignedFile]:
    """Every file with sampled lines in either profile, set against its other version."""
    return [
        AlignedFile(old, new, align_lines(old.text, new.text))
        for old, new in paired_versions(sources_of(before), sources_of(after))
    ]


def paired_versions(before: Sources, after: Sources) -> Iterator[tuple[SourceFile, SourceFile]]:
    for old, new in _pair_files(before.known, after.known):
        if old.path not in before.sampled and new.path not in after.sampled:
            continue
        if old.text and new.text and old.whole != new.whole:
            # One side has only its sampled lines. Cut the other down too, or its remaining lines
            # would all be reported as added or removed.
            old = before.sampled.get(old.path, SourceFile(old.path, {}, False))
            new = after.sampled.get(new.path, SourceFile(new.path, {}, False))
        yield old, new


def align_lines(before: Mapping[int, str], after: Mapping[int, str]) -> list[AlignedLine]:
    """A diff that ignores white space, pairs edited lines, and follows lines that moved."""
    if before == after:
        return [AlignedLine(line, line, "same") for line in sorted(before)]
    old, new = _keys(before), _keys(after)
    old_numbers, new_numbers = list(old), list(new)
    old_keys, new_keys = list(old.values()), list(new.values())
    if old_keys == new_keys:
        return [AlignedLine(*pair, "same") for pair in zip(old, new, strict=True)]
    blocks = [
        (tag, old_numbers[i:i_end], new_numbers[j:j_end])
        for tag, i, i_end, j, j_end in SequenceMatcher(None, old_keys, new_keys).get_opcodes()
    ]
    moved = _moved(
        {line: old[line] for tag, lines, _ in blocks if tag != "equal" for line in lines},
        {line: new[line] for tag, _, lines in blocks if tag != "equal" for line in lines},
    )
    arrived = set(moved.values())
    rows: list[AlignedLine] = []
    for tag, old_lines, new_lines in blocks:
        if tag == "equal":
            rows += (AlignedLine(*pair, "same") for pair in zip(old_lines, new_lines, strict=True))
        else:
            rows += _edit(
                {line: before[line] for line in old_lines},
                {line: after[line] for line in new_lines if line not in arrived},
                moved,
            )
    return rows


def _keys(text: Mapping[int, str]) -> dict[int, str]:
    """Each line without white space. If the export has no text, its line numbers stand in."""
    keys = {line: "".join(text[line].split()) for line in sorted(text)}
    return keys if any(keys.values()) else {line: str(line) for line in keys}


def _moved(removed: dict[int, str], added: dict[int, str]) -> dict[int, int]:
    """Old number -> new number of each line that left one place and came to exactly one other."""
    left, came = Counter(removed.values()), Counter(added.values())
    place = {key: line for line, key in added.items()}
    return {
        line: place[key]
        for line, key in removed.items()
        if left[key] == came[key] == 1 and any(map(str.isalnum, key))
    }


def _edit(old: dict[int, str], new: dict[int, str], moved: dict[int, int]) -> Iterator[AlignedLine]:
    numbers = list(new)
    tokens = [_TOKEN.findall(text) for text in new.values()]
    done = 0
    for line, text in old.items():
        if line in moved:
            yield AlignedLine(line, moved[line], "same")
            continue
        mine = _TOKEN.findall(text)
        scores = [_likeness(mine, theirs) for theirs in tokens[done : done + _LOOK_AHEAD]]
        if not scores or max(scores) < _SIMILAR_LINES:
            yield AlignedLine(line, None, "removed")
            continue
        partner = done + scores.index(max(scores))
        yield from (AlignedLine(None, number, "added") for number in numbers[done:partner])
        yield AlignedLine(line, numbers[partner], "same" if mine == tokens[partner] else "changed")
        done = partner + 1
    yield from (AlignedLine(None, number, "added") for number in numbers[done:])


def _likeness(old: list[str], new: list[str]) -> float:
    # Require a shared word: punctuation alone makes `f(a, b);` resemble `g(x, y);`.
    if old != new and not any(token[0].isalnum() for token in set(old) & set(new)):
        return 0.0
    return SequenceMatcher(None, old, new).ratio()


def _files(
    table: pd.DataFrame, whole: bool, under: Mapping[str, SourceFile] | None = None
) -> dict[str, SourceFile]:
    texts: dict[str, dict[int, str]] = {}
    for file, line, source in rows_of(table, "file", "line", "source"):
        if line is None:
            continue
        path = file or ""
        if path not in texts:
            texts[path] = dict(under[path].text) if under and path in under else {}
        texts[path][line] = source or ""
    return {path: SourceFile(path, text, whole) for path, text in texts.items()}


def _pair_files(
    before: dict[str, SourceFile], after: dict[str, SourceFile]
) -> list[tuple[SourceFile, SourceFile]]:
    """By path, then by the end of the path, then by the lines that they have in common."""
    partner = {path: path for path in before if path in after}

    def common_text(old: str, new: str) -> float:
        ours, theirs = before[old].contents, after[new].contents
        share = len(ours & theirs) / max(1, min(len(ours), len(theirs)))
        return share if share >= _SIMILAR_FILES else 0.0

    scores: tuple[Callable[[str, str], float], ...] = (_common_ending, common_text)
    for score in scores:
        free = set(after) - set(partner.values())
        offers = [(score(old, new), old, new) for old in before.keys() - partner for new in free]
        for value, old, new in sorted(offers, reverse=True):
            if value and old not in partner and new in free:
                partner[old] = new
                free.remove(new)
    taken = set(partner.values())
    return [
        (file, after[partner[path]] if path in partner else SourceFile(path, {}, False))
        for path, file in before.items()
    ] + [(SourceFile(path, {}, False), file) for path, file in after.items() if path not in taken]


def _common_ending(old: str, new: str) -> int:
    """How many of their last parts two paths share."""
    parts = (reversed(re.split(r"[\\/]", path)) for path in (old, new))
    agree = [ours == theirs for ours, theirs in zip(*parts, strict=False)]
    return [*agree, False].index(False)
