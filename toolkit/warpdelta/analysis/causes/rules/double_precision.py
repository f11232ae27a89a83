"""Code on floats or integers computes in doubles, mostly because of a literal without an f."""

import numpy as np

from warpdelta.analysis.causes.cause import Symptom, cause
from warpdelta.analysis.causes.counters import Counters, Unit
from warpdelta.analysis.causes.estimate import Removal, of_instructions
from warpdelta.model.units import format_count


@cause("double precision", adds_instructions=True)
def double_precision(counters: Counters) -> Symptom | None:
    code = counters.code
    conversions = code.matching(r"(F2F|I2F|F2I)\S*F64")
    doubles = code.matching(r"D(ADD|MUL|FMA|SETP|MNMX)|MUFU\.\w+64H")
    converted, computed = code.total(conversions), code.total(doubles)
    # A kernel that keeps its data in doubles means to, and converts little.
    stored = code.total(code.matching(r"(LDG|STG)\S*\.(64|128)"))
    if not converted or (stored > converted and converted < 0.05 * computed):
        return None
    # In single precision the conversions go, and the math library's routines are far shorter.
    on_their_lines = np.isin(code.line_numbers, code.line_numbers[doubles]) & code.has_user_lines
    plain = on_their_lines & ~code.matching(r"(LD|ST)[GS]|BAR|BRA")
    shares = np.select([conversions, doubles, plain], [0.95, 0.6, 0.3])
    pipes = Removal({Unit.FP64: 1.0})
    return Symptom(
        f"{format_count(converted)} conversions and "
        f"{format_count(computed)} FP64 operations a launch",
        "Write literals with an f (0.5f), and call the float functions (sqrtf, expf).",
        of_instructions(counters, shares) | pipes,
        code.by_line(code.executed * (conversions | doubles)),
    )
