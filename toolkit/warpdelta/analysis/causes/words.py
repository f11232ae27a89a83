"""A diagnosis in sentences, for findings and for a lone profile's summary."""

import math
from pathlib import PureWindowsPath

from warpdelta.analysis.causes.cause import CAUSES
from warpdelta.analysis.causes.counters import Unit
from warpdelta.analysis.causes.kernel import LEAST_GAIN, Estimate, KernelDiagnosis
from warpdelta.analysis.kernel_rows import Place

_IN_A_LIBRARY = "other shapes or types in the library call, or fusing it with its neighbours"
# What to call each unit, and what relieves it.
UNITS: dict[str, tuple[str, str]] = {
    Unit.DRAM: ("DRAM", "moving fewer bytes, with smaller types or fused kernels"),
    Unit.L2: ("L2", "moving fewer bytes, by reusing them in shared memory"),
    Unit.L1: ("L1 and shared memory", "keeping more in registers, or loading wider"),
    Unit.ISSUE: ("instruction issue", "executing fewer instructions"),
    Unit.FP32: ("the FP32 units", "less arithmetic"),
    Unit.INTEGER: ("the integer units", "less arithmetic"),
    Unit.FP64: ("the FP64 units", "less arithmetic, or single precision"),
    Unit.SPECIAL: ("the special-function units", "fewer conversions and special functions"),
    Unit.TENSOR: ("the tensor cores", "less arithmetic, or a smaller type"),
    Unit.CONTROL: ("the barrier unit", "fewer barriers or indexed constants"),
    Unit.COMPUTE: ("a compute unit", "less arithmetic"),
}


def where(estimate: Estimate, place: Place | None = None) -> str:
    """Such as "bank conflicts on line 12 of gemm.cu". By default the line is the blamed one."""
    place = place or estimate.symptom.place
    # A Windows path is split at either kind of slash.
    line = f" on line {place[1]} of {PureWindowsPath(place[0]).name}" if place else ""
    return CAUSES[estimate.cause].words + line


def _with_other_lines(estimate: Estimate) -> str:
    """Says so where an edit of the blamed line alone would miss much of the gain."""
    if not estimate.gain_line < min(estimate.gain / 2, estimate.gain - LEAST_GAIN):
        return where(estimate)
    return f"{where(estimate)} ({percent(estimate.gain_line)}) and on other lines"


def cause_sentence(name: str, estimate: Estimate, *, now: bool = False) -> str:
    """What a cause costs the kernel `name`, its evidence and its advice."""
    if math.isnan(estimate.gain):
        claim = f"{name} has {where(estimate)}"
    elif estimate.gain < LEAST_GAIN:
        claim = f"{name} has {where(estimate)}, whose fix pays only along with the next"
    else:
        claim = f"{percent(estimate.gain)} of {name} is {'now ' * now}{_with_other_lines(estimate)}"
    return f"{claim}: {estimate.symptom.evidence}. {estimate.symptom.advice}"


def fixes_sentence(name: str, found: KernelDiagnosis) -> str:
    """The kernel's first cause, and the one that would lead after its fix."""
    first, *others = found.causes
    text = cause_sentence(name, first)
    if second := next((each for each in others if each.gain_next >= LEAST_GAIN), None):
        text += (
            f" After that, {percent(second.gain_next)} of what is left is {where(second)}: "
            f"{second.symptom.evidence}. {second.symptom.advice}"
        )
    return text


def limit_sentence(name: str, found: KernelDiagnosis) -> str:
    """For a kernel without a cause: the limit that it is at, or how far it is from any."""
    busy = f"{max(found.limit['utilisation'], 0.01):.0%} of peak"
    if found.limit["bound_by"] not in UNITS:
        unexplained = "" if found.unchecked or found.is_library else ", and no known cause says why"
        return f"{name} waits on latency: no unit is over {busy}{unexplained}."
    unit, relief = UNITS[found.limit["bound_by"]]
    relief = _IN_A_LIBRARY if found.is_library else relief
    if found.limit["at_limit"]:
        return f"{name} is at the limit of {unit} ({busy}). All that can help is {relief}."
    return f"{name} is bound by {unit} ({busy}), with room left. Try {relief}."


def percent(share: float) -> str:
    """Never 100%: something is always left of a kernel."""
    return f"{min(share, 0.99):.0%}"
