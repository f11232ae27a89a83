"""A page's texts by key, deflated. static/page/store.js opens them when they are looked at."""

import base64
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

# Texts of one kind are alike, so they are deflated together: as many as open in a few milliseconds.
_CHARACTERS_IN_A_BLOB = 100_000


class Pack:
    """Equal texts are held once."""

    def __init__(self) -> None:
        self.size = 0  # in bytes of the page
        self._blobs: list[str] = []
        self._places: dict[str, tuple[int, int]] = {}  # by key: a blob, and the place in it
        self._held: dict[str, tuple[int, int]] = {}  # the same, by text

    def add(self, texts: Mapping[str, str], room: float) -> bool:
        """Adds them all, unless that would take the pack past `room` bytes."""
        kinds = {text: key.partition("/")[0] for key, text in texts.items()}
        new = sorted((text for text in kinds if text not in self._held), key=kinds.__getitem__)
        batches = [own for _, alike in groupby(new, kinds.__getitem__) for own in _batches(alike)]
        blobs = list(map(_deflated, batches))
        size = self.size + sum(map(len, blobs)) + sum(len(key) + 13 for key in texts)
        if size > room:
            return False
        for number, batch in enumerate(batches, len(self._blobs)):
            self._held |= {text: (number, place) for place, text in enumerate(batch)}
        self._places |= {key: self._held[text] for key, text in texts.items()}
        self._blobs += blobs
        self.size = size
        return True

    def as_json(self) -> dict[str, Any]:
        return {"places": self._places, "blobs": self._blobs}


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
