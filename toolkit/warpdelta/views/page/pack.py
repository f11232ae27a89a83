"""A page's texts by key, deflated. static/page/store.js opens them when they are looked at."""

import base64
import json
import math
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

from warpdelta.system.threads import map_in_threads

# Texts of one kind are alike, so they are deflated together: as many as open in a few milliseconds.
_CHARACTERS_IN_A_BLOB = 100_000


class _Group(NamedTuple):
    texts: Mapping[str, str]
    batches: list[list[str]]  # of the texts that no earlier group has


class Pack:
    """Equal texts are held once."""

    def __init__(self) -> None:
        self.size = 0  # in bytes of the page
        self._blobs: list[str] = []
        self._places: dict[str, tuple[int, int]] = {}  # by key: a blob, and the place in it
        self._held: dict[str, tuple[int, int]] = {}  # the same, by text

    def add(self, groups: Iterable[Mapping[str, str]], room: float = math.inf) -> int:
        """Adds whole groups until one would take the pack past `room` bytes, and counts them.

        A group is deflated in a thread while the next is being made.
        """
        added = 0
        for (texts, batches), blobs in map_in_threads(_with_blobs, self._batched(groups)):
            size = self.size + sum(map(len, blobs)) + sum(len(key) + 13 for key in texts)
            if size > room:
                break
            for number, batch in enumerate(batches, len(self._blobs)):
                self._held |= {text: (number, place) for place, text in enumerate(batch)}
            self._places |= {key: self._held[text] for key, text in texts.items()}
            self._blobs += blobs
            self.size, added = size, added + 1
        return added

    def as_json(self) -> dict[str, Any]:
        return {"places": self._places, "blobs": self._blobs}

    def _batched(self, groups: Iterable[Mapping[str, str]]) -> Iterator[_Group]:
        seen = set(self._held)
        for texts in groups:
            kinds = {text: kind_of(key) for key, text in texts.items() if text not in seen}
            seen.update(kinds)
            by_kind = groupby(sorted(kinds, key=kinds.__getitem__), kinds.__getitem__)
            yield _Group(texts, [batch for _, alike in by_kind for batch in _batches(alike)])


def kind_of(key: str) -> str:
    return key.partition("/")[0]


def _with_blobs(group: _Group) -> tuple[_Group, list[str]]:
    return group, list(map(_deflated, group.batches))


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in texts:
        if batch and sum(map(len, batch)) + len(text) > _CHARACTERS_IN_A_BLOB:
            yield batch
            batch = []
        batch.append(text)
    yield batch


def _deflated(texts: list[str]) -> str:
    listed = json.dumps(texts, ensure_ascii=False).encode("utf-8", "replace")
    return base64.b64encode(zlib.compress(listed)).decode()
