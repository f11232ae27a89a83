"""What a kernel's SASS says by itself, whatever ran. Variants with the same code share it."""

import re
from functools import cache, cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from warpdelta.analysis.causes.instruction import Instruction, parsed

Mask: TypeAlias = npt.NDArray[np.bool_]

_HEAD = r"^\s*(?P<guard>@\S+\s+)?(?P<opcode>\S*)"
# Instructions that a result is followed past. The slowest load is back before that many have run.
_FURTHEST = 400


class Flight(NamedTuple):
    """The instructions that can run before a result is waited for, and those of them that wait."""

    passed: list[int]
    needing: list[int]


class Disassembly:
    """Instructions are known by their positions in the code."""

    def __init__(self, texts: tuple[str, ...], addresses: tuple[int, ...]) -> None:
        self._texts, self._addresses = texts, addresses
        self._column = pa.array(texts, pa.string())
        heads = pc.extract_regex(self._column, _HEAD)
        self.guarded: Mask = pc.not_equal(heads.field("guard"), "").to_numpy(zero_copy_only=False)
        opcodes = heads.field("opcode").dictionary_encode()
        self._opcodes = opcodes.dictionary.to_pylist()
        self._numbers: npt.NDArray[np.intp] = opcodes.indices.to_numpy().astype(np.intp)
        self._fitting: dict[str, Mask] = {}  # by pattern, which of the opcodes
        self.flight = cache(self._flight)

    def matching(self, pattern: str) -> Mask:
        """The instructions whose opcode, with its modifiers, starts with this pattern."""
        if pattern not in self._fitting:
            self._fitting[pattern] = np.array(
                [*map(re.compile(pattern).match, self._opcodes)], bool
            )
        return self._fitting[pattern].take(self._numbers)

    def containing(self, pattern: str) -> Mask:
        """The instructions that have this pattern anywhere."""
        found = pc.match_substring_regex(self._column, pattern)
        return np.asarray(found.to_numpy(zero_copy_only=False))

    def _flight(self, producer: int, kind: str) -> Flight:
        """Follows its result along every path. `kind` matches the opcodes like its own."""
        start = parsed(self._texts[producer])
        ahead = self._after(producer, start) if start.writes else []
        passed: set[int] = set()
        needing = []
        for at in ahead:  # grows meanwhile, so the nearest come first on every path
            if at in passed or len(passed) == _FURTHEST:
                continue
            passed.add(at)
            each = parsed(self._texts[at])
            # `@P0 LDG R2` and `@!P0 LDG R2` are two sides of one choice, and in flight together.
            if each.reads & start.writes or (
                each.writes & start.writes and not (each.is_guarded and self.matching(kind)[at])
            ):
                needing.append(at)
            else:
                ahead += self._after(at, each)
        return Flight(list(passed), needing)

    def _after(self, at: int, instruction: Instruction) -> list[int]:
        """What can follow it."""
        following = [at + 1] if instruction.falls_through and at + 1 < len(self._texts) else []
        if instruction.target is not None and instruction.target in self._positions:
            following.append(self._positions[instruction.target])
        return following

    @cached_property
    def _positions(self) -> dict[int, int]:
        return {address: at for at, address in enumerate(self._addresses)}


disassembly = lru_cache(128)(Disassembly)
