"""Which instruction a stalled one waits for.

A warp stalls at the first instruction that touches a register of an unfinished load or long
operation. The line to edit is that of the load. So each load is followed along every path through
the code, around loops too, until something touches one of its registers.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from string import digits
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

# What each kind of scoreboard stall waits for. Doubles count only on GPUs with few FP64 units.
PRODUCERS = {
    "long_scoreboard": re.compile(r"(LDG|LDGSTS|LDL|LD|ATOMG|ATOM|TEX|TLD4?|SULD)\b"),
    "short_scoreboard": re.compile(
        r"(LDSM?|ATOMS|LDCU?|MUFU|SHFL|REDUX|MATCH|I2F|F2I|F2F|FRND|FCHK|POPC|FLO|BREV|S2U?R|R2UR"
        r"|D(ADD|MUL|FMA|SETP|MNMX))\b"
    ),
}
_PARTS = re.compile(r"\s*(@\S+\s+)?(\S*)\s*(.*)", re.DOTALL)
_REGISTER = re.compile(r"(?<![\w.])(U?[RP])(\d{1,3})(\.64)?")
_NAME = re.compile(r"(?<![\w.])U?[RP]\d{1,3}")
_FILES = ("R", "UR", "P", "UP")
_JUMP = re.compile("BRA|EXIT|RET")
_PREDICATE = re.compile(r"U?P(\d|T)")
_TARGET = re.compile(r"0x[0-9a-f]+$")
_MEMORY = re.compile(r"U?LD|ST|ATOM|RED(?!UX)|SU(LD|ST)")
_DOUBLE = re.compile(r"D(ADD|MUL|FMA|SETP|MNMX)")
# Instructions that a result is followed past. The slowest load is back before that many have run.
_FURTHEST = 400


class _Instruction(NamedTuple):
    opcode: str
    reads: int  # a bit for each register, such as R4, UR6 and P0
    writes: int  # of instructions other than PRODUCERS, these may be among `reads`
    target: int | None  # of a branch
    is_guarded: bool
    falls_through: bool


class Waits:
    """A kernel's waits of one kind. Instructions are known by their positions in the code."""

    def __init__(
        self,
        instructions: Sequence[str],
        addresses: Sequence[int],
        executed: npt.NDArray[np.floating[Any]],
        reason: str,
    ) -> None:
        """`executed` is how often each instruction ran, or all 0 if that is unknown."""
        self._code, self._next, touched = _flow(tuple(instructions), tuple(addresses))
        self._executed = executed if executed.any() else np.ones(len(executed))
        kinds = set(filter(PRODUCERS[reason].match, {each.opcode for each in self._code}))
        producers = [at for at, each in enumerate(self._code) if each.opcode in kinds]
        self._producers = [at for at in producers if self._executed[at]]
        self._touched = list(touched)
        # `@P0 LDG R2` and `@!P0 LDG R2` are two sides of one choice, and in flight together.
        for at in producers:
            if self._code[at].is_guarded:
                self._touched[at] = self._code[at].reads
        self._needed: defaultdict[int, list[int]] = defaultdict(list)
        self._in_flight: defaultdict[int, list[int]] = defaultdict(list)
        for producer in self._producers:
            self._follow(producer)

    def in_flight(self, at: int) -> list[int]:
        """The producers whose results no instruction before this one has waited for."""
        return self._in_flight.get(at, [])

    def awaited(self, at: int) -> list[int]:
        """The producers that a stall of this instruction is blamed on; itself if there are none.

        Several producers share one scoreboard, and the compiler also waits before branches. So an
        instruction that needs none of them waits for all in flight, or else for the one before it.
        """
        if known := self._needed.get(at) or self.in_flight(at):
            return known
        before = bisect_left(self._producers, at)
        return [self._producers[before - 1] if before else at]

    def blamed(self, samples: npt.NDArray[np.floating[Any]]) -> npt.NDArray[np.float64]:
        """Moves each stall's samples to its producers, split by how often each of them ran."""
        stalled = np.flatnonzero(samples)
        awaited = list(map(self.awaited, stalled.tolist()))
        stalls = np.repeat(np.arange(len(stalled)), list(map(len, awaited)))
        producers = np.fromiter(chain.from_iterable(awaited), np.intp)
        weights = np.where(self._executed[producers], self._executed[producers], 1.0)
        each = samples[stalled] / np.bincount(stalls, weights)
        return np.bincount(producers, each[stalls] * weights, len(samples)).astype(float)

    def _follow(self, producer: int) -> None:
        result = self._code[producer].writes
        ahead = list(self._next[producer]) if result else []
        seen: set[int] = set()
        for at in ahead:  # grows meanwhile, so the nearest come first on every path
            if at in seen or len(seen) == _FURTHEST:
                continue
            seen.add(at)
            self._in_flight[at].append(producer)
            if self._touched[at] & result:
                self._needed[at].append(producer)
            else:
                ahead += self._next[at]


@lru_cache(64)  # each kind of wait reads the same code, as do variants that left the kernel alone
def _flow(
    instructions: tuple[str, ...], addresses: tuple[int, ...]
) -> tuple[list[_Instruction], list[tuple[int, ...]], list[int]]:
    """Each instruction, what can follow it, and the registers that it touches."""
    code = list(map(_parsed, instructions))
    return code, _successors(code, addresses), [each.reads | each.writes for each in code]


def _successors(code: Sequence[_Instruction], addresses: Sequence[int]) -> list[tuple[int, ...]]:
    """For each instruction, the positions of those that can follow it."""
    positions = {address: at for at, address in enumerate(addresses)}
    following: list[tuple[int, ...]] = [
        (at,) if each.falls_through and at < len(code) else () for at, each in enumerate(code, 1)
    ]
    for at, each in enumerate(code):
        if each.target in positions:
            following[at] += (positions[each.target],)
    return following


@lru_cache(2**17)
def _parsed(text: str) -> _Instruction:
    guard, opcode, rest = _PARTS.findall(text)[0]
    if _is_plain(opcode):  # most are, and this is several times as fast
        touched = _bits(_NAME.findall(text))
        return _Instruction(opcode, touched, 0, None, bool(guard), falls_through=True)
    operands = [operand.strip() for operand in rest.rstrip(" ;").split(",")]
    name = opcode.partition(".")[0]
    groups = [_registers(opcode, place, operand) for place, operand in enumerate(operands)]
    results = _result_count(name, operands)
    target = _TARGET.search(operands[-1]) if name == "BRA" else None
    # `BRA P1, 0x80` and `EXIT P1` have a condition among their operands.
    always = not guard and (
        name == "RET" or (opcode, len(operands)) == ("BRA", 1) or (name, operands) == ("EXIT", [""])
    )
    return _Instruction(
        opcode,
        reads=_bits(chain(_registers("", 0, guard), *groups[results:])),
        writes=_bits(chain(*groups[:results])),
        target=int(target[0], 16) if target else None,
        is_guarded=bool(guard),
        falls_through=not always,
    )


def _bits(registers: Iterable[str]) -> int:
    return sum(map(_bit, set(registers)))


@lru_cache(2**12)
def _bit(register: str) -> int:
    kind = register.rstrip(digits)
    return 1 << len(_FILES) * int(register[len(kind) :]) + _FILES.index(kind)


@lru_cache(2**12)
def _is_plain(opcode: str) -> bool:
    """Whether it is no producer and no branch, and has single registers only."""
    special = (*PRODUCERS.values(), _MEMORY, _JUMP)
    return "WIDE" not in opcode and not any(kind.match(opcode) for kind in special)


def _result_count(name: str, operands: list[str]) -> int:
    """How many of the first operands are results: `SHFL.UP P1, R15, ...` has two."""
    if "[" in operands[0]:
        return 0
    has_two = name in ("TEX", "TLD", "TLD4") or (
        name != "FCHK" and _PREDICATE.fullmatch(operands[0])
    )
    return 2 if has_two else 1


def _registers(opcode: str, place: int, operand: str) -> Iterator[str]:
    """SASS names only the first register of a 64-bit or a 128-bit value."""
    for kind, number, is_pair in _REGISTER.findall(operand):
        if "P" in kind:
            width = 1
        elif "[" in operand:  # .E marks a 64-bit address
            width = 2 if is_pair or (".E" in opcode and ".U32" not in operand) else 1
        else:
            width = 2 if is_pair else _width(opcode, place)
        yield from (f"{kind}{int(number) + offset}" for offset in range(width))


@lru_cache(2**12)
def _width(opcode: str, place: int) -> int:
    """How many registers the operand in this place has."""
    name, *modifiers = opcode.split(".")
    if name in ("LDSM", "STSM"):
        return int(modifiers[-1]) if modifiers[-1:] in (["2"], ["4"]) else 1
    if _MEMORY.match(name):
        return 4 if "128" in modifiers else 2 if any(m.endswith("64") for m in modifiers) else 1
    if name == "F2F":  # the result's type comes first
        types = [m for m in modifiers if m[-2:].isdigit()]
        is_pair = (types[:1] if place == 0 else types[-1:]) == ["F64"]
    elif name in ("I2F", "F2I", "FRND"):
        is_float = name == "FRND" or (place == 0) == (name == "I2F")
        is_pair = not {*modifiers}.isdisjoint(["F64"] if is_float else ["S64", "U64"])
    else:
        is_pair = bool(_DOUBLE.match(name)) or ("WIDE" in modifiers and place in (0, 3))
    return 2 if is_pair else 1
