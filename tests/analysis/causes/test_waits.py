"""Hand-written SASS. `*` marks the stalled instruction, and `>` those that it waits for."""

import numpy as np
import pytest

from warpdelta.analysis.causes.disassembly import Disassembly
from warpdelta.analysis.causes.waits import Waits

LOADS = {
    "the load, not a later one": """
        > LDG.E R2, desc[UR4][R8.64]
          LDG.E R3, desc[UR4][R10.64]
        * FADD R4, -|R2|.reuse, 1
    """,
    "R2 is not R20 or UR2": """
          LDG.E R2, desc[UR4][R8.64]
        > LDG.E R20, desc[UR4][R10.64]
        * IADD3 R4, R20, UR2, RZ
    """,
    "not a load that has been used": """
          LDG.E R2, desc[UR4][R8.64]
          FMUL R5, R2, R2
        > LDG.E R3, desc[UR4][R10.64]
        * FADD R4, R2, R3
    """,
    "a register that is overwritten": """
        > LDG.E R2, desc[UR4][R8.64]
          LDG.E R3, desc[UR4][R10.64]
        * MOV R2, RZ
    """,
    "the last of four registers": """
        > LDG.E.128.CONSTANT R4, desc[UR4][R2.64]
          LDG.E.64 R8, desc[UR4][R2.64+0x10]
        * FADD R0, R7, R10
    """,
    "a 64-bit address makes no 64-bit result": """
          LDG.E R4, desc[UR4][R2.64]
        > LDG.E R5, desc[UR4][R2.64+0x64]
        * FADD R0, R5, 1
    """,
    "the upper half of an address": """
        > LDG.E R3, desc[UR4][R8.64]
          LDG.E R6, desc[UR4][R10.64]
        * LDG.E R0, desc[UR4][R2.64]
    """,
    "an address on Turing": """
        > LDG.E.SYS R3, [R8]
          LDG.E.SYS R6, [R10]
        * STG.E.SYS [R2], R0
    """,
    "a wide store": """
        > LDG.E R7, desc[UR4][R8.64]
          LDG.E R12, desc[UR4][R10.64]
        * STS.128 [R0], R4
    """,
    "the addend of a wide multiplication": """
        > LDG.E R7, desc[UR4][R8.64]
          LDG.E R3, desc[UR4][R10.64]
        * IMAD.WIDE R12, R2, 0x4, R6
    """,
    "an atomic's result follows a predicate": """
        > ATOMG.E.ADD.STRONG.GPU PT, R6, desc[UR4][R8.64], R2
          LDG.E R3, desc[UR4][R10.64]
        * IADD3 R4, R6, 0x1, RZ
    """,
    "both sides of a predicate": """
        > @P0  LDG.E R2, desc[UR4][R8.64]
        > @!P0 LDG.E R2, desc[UR4][R10.64]
          LDG.E R3, desc[UR4][R12.64]
        * FADD R4, R2, 1
    """,
    "both sides of a branch": """
          @P0 BRA 0x30
        > LDG.E R2, desc[UR4][R8.64]
          BRA 0x40
        > LDG.E R2, desc[UR4][R10.64]
        * FADD R4, R2, 1
    """,
    "not a load on the other side": """
        > LDG.E R2, desc[UR4][R8.64]
          @P0 BRA 0x40
          LDG.E R3, desc[UR4][R10.64]
          BRA 0x50
        * FADD R4, R2, R3
          EXIT
    """,
    "not a load before an exit": """
        > LDG.E R2, desc[UR4][R8.64]
          BRA P1, 0x40
          LDG.E R3, desc[UR4][R10.64]
          EXIT
        * FADD R4, R2, R3
    """,
    "past an exit with a condition": """
        > LDG.E R2, desc[UR4][R8.64]
          @P0 EXIT
          LDG.E R3, desc[UR4][R10.64]
        * FADD R4, R2, 1
    """,
    "a load at the end of the loop": """
          LDG.E R3, desc[UR4][R10.64]
        * FADD R4, R4, R2
        > LDG.E R2, desc[UR4][R8.64]
          @P0 BRA 0x10
    """,
    "a linked list": """
          NOP
        > LDG.E.64 R2, desc[UR4][R2.64]
        * ISETP.NE.AND P0, PT, R3, RZ, PT
          @P0 BRA 0x10
    """,
    "all in flight, where none is needed": """
        > LDG.E R2, desc[UR4][R8.64]
        > LDG.E R3, desc[UR4][R10.64]
        * CALL.REL.NOINC 0x400
    """,
    "a copy to shared memory": """
        > LDGSTS.E.128 [R3], desc[UR4][R8.64]
          LDGDEPBAR
        * DEPBAR.LE SB0, 0x0
    """,
}
OTHERS = {
    "a uniform register": """
        > S2UR UR4, SR_CTAID.X
          S2R R4, SR_TID.X
        * ULEA UR5, UR4, 0x400, 0x18
    """,
    "a predicate that guards": """
        > DSETP.GEU.AND P2, PT, |R36|, UR12, PT
          MUFU.RCP R2, R0
        * @!P2 BRA 0x0
    """,
    "the check of a division": """
          MUFU.RCP R4, R21
        > FCHK P0, R0, R21
          MUFU.RSQ R6, R5
        * SEL R9, R0, R2, !P0
    """,
    "the upper half of a double": """
        > MUFU.RCP64H R5, R9
          LDS R12, [R0]
        * DFMA R6, R4, -R8, 1
    """,
    "a conversion to double has two results": """
        > F2F.F64.F32 R4, R0
          F2F.F32.F64 R8, R10
        * LOP3.LUT R2, R5, R9, RZ, 0xc0, !PT
    """,
    "a shuffle": """
        > SHFL.UP P1, R15, R18, 0x1, RZ
          LDS R2, [R0]
        * IADD3 R3, R15, R18, RZ
    """,
    "four matrices": """
        > LDSM.16.M88.4 R4, [R0]
          LDSM.16.M88.2 R8, [R1]
        * HMMA.16816.F32 R12, R20, R6, R12
    """,
}


def read(listing, reason="long_scoreboard", executed=None):
    lines = [line.strip() for line in listing.strip().splitlines()]
    runs = np.array(executed or [0] * len(lines), float)
    texts = [line.lstrip("*>") for line in lines]
    waits = Waits(Disassembly(tuple(texts), tuple(range(0, 16 * len(lines), 16))), runs, reason)
    return waits, np.array([100.0 * line.startswith("*") for line in lines]), lines


@pytest.mark.parametrize("case", [*LOADS, *OTHERS])
def test_a_stall_is_blamed_on_what_it_waits_for(case):
    reason = "long_scoreboard" if case in LOADS else "short_scoreboard"
    waits, samples, lines = read((LOADS | OTHERS)[case], reason)
    blame = waits.blamed(samples)
    assert (blame > 0).tolist() == [line.startswith(">") for line in lines]
    assert blame.sum() == pytest.approx(100)


def test_blame_follows_how_often_each_load_ran():
    prefetching = """
          LDG.E R2, desc[UR4][R8.64]
        * FADD R4, R4, R2
          LDG.E R2, desc[UR4][R10.64]
          @P0 BRA 0x10
    """
    waits, samples, _ = read(prefetching, executed=[1, 9, 9, 9])
    assert waits.blamed(samples).tolist() == [10, 0, 90, 0]
    waits, samples, _ = read(LOADS["both sides of a branch"], executed=[5, 0, 0, 5, 5])
    assert waits.blamed(samples).tolist() == [0, 0, 0, 100, 0]


def test_a_stall_with_nothing_to_wait_for_stays_where_it_is():
    waits, samples, _ = read("NOP\n* FADD R0, R1, R2\n>")
    assert waits.blamed(samples).tolist() == [0, 100, 0]


def test_a_load_is_in_flight_until_its_first_use():
    waits, _, _ = read("LDG.E R2, [R8]\nLDG.E R3, [R10]\nMOV R4, R2\nMOV R5, R3\nMOV R6, R3")
    assert [waits.in_flight(at) for at in range(5)] == [[], [0], [0, 1], [1], []]
