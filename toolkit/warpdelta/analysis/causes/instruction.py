"""One instruction of SASS: the registers that it reads and writes, and where it goes next."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from string import digits
from typing import NamedTuple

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


class Instruction(NamedTuple):
    reads: int  # a bit for each register, such as R4, UR6 and P0
    writes: int  # of instructions other than PRODUCERS, these may be among `reads`
    target: int | None  # of a branch
    is_guarded: bool
    falls_through: bool


@lru_cache(2**17)  # variants share most of their instructions
def parsed(text: str) -> Instruction:
    guard, opcode, rest = _PARTS.findall(text)[0]
    if _is_plain(opcode):  # most are, and this is several times as fast
        touched = _bits(_NAME.findall(text))
        return Instruction(touched, 0, None, bool(guard), falls_through=True)
    operands = [operand.strip() for operand in rest.rstrip(" ;").split(",")]
    name = opcode.partition(".")[0]
    groups = [_registers(opcode, place, operand) for place, operand in enumerate(operands)]
    results = _result_count(name, operands)
    target = _TARGET.search(operands[-1]) if name == "BRA" else None
    # `BRA P1, 0x80` and `EXIT P1` have a condition among their operands.
    always = not guard and (
        name == "RET" or (opcode, len(operands)) == ("BRA", 1) or (name, operands) == ("EXIT", [""])
    )
    return Instruction(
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
