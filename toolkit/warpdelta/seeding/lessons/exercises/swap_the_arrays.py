"""Lesson 10: the code's own effect, from two measurements with the arrays swapped."""

from typing import Any

import numpy as np

from warpdelta.seeding.lessons.exercises import Answer, NotYet, combined, likely_cause, numbers

# Each case: the new code's time over the old's, and the second array's over the first's
_CODE, _ARRAY = np.array([(1.0, 0.8), (0.9, 1.0), (1.05, 0.85), (0.5, 1.2)]).T
_FIRST, _SWAPPED = _CODE * _ARRAY, _CODE / _ARRAY
_TOLERANCE = 1e-3


def _effects(mean: Any, form: Any) -> Any:
    return form(mean)


_RATIOS = combined(
    _effects,
    mean={
        "": np.sqrt(_FIRST * _SWAPPED),
        "Close, but the arrays multiply the time: 0.8 and 1.25 must cancel. Take the geometric "
        "mean.": (_FIRST + _SWAPPED) / 2,
        "The product holds the code's ratio twice. Take its square root.": _FIRST * _SWAPPED,
        "Twice in a product is a square. Take its root, not its half.": _FIRST * _SWAPPED / 2,
        "That is the arrays' ratio. Both measurements are new over old, so multiply.": _ARRAY,
        "Dividing cancels the code and keeps the arrays. Multiply.": _FIRST / _SWAPPED,
        "One measurement alone still has the arrays in it.": _FIRST,
        "The swapped measurement has the arrays in it too, the other way round.": _SWAPPED,
        "The better of the two is the one that the arrays flatter.": np.minimum(_FIRST, _SWAPPED),
        "The worse of the two is the one that the arrays harm.": np.maximum(_FIRST, _SWAPPED),
    },
    form={
        "": lambda ratio: ratio,
        "Return the ratio, which is 1 for no change.": lambda ratio: ratio - 1,
        "Return new over old, not old over new.": lambda ratio: 1 / ratio,
    },
)


def review(answer: Answer) -> str:
    cases = list(zip(_FIRST.tolist(), _SWAPPED.tolist(), strict=True))
    ratios = [float(numbers(answer(*case), (), "one number: a ratio")) for case in cases]
    for (first, swapped), ratio, right in zip(cases, ratios, _CODE, strict=True):
        if not np.isclose(ratio, right, _TOLERANCE, atol=0):
            hint = likely_cause(ratios, _RATIOS, _TOLERANCE) or (
                "The first is code × arrays, and the swapped one is code ÷ arrays."
            )
            raise NotYet(
                f"For {first:.4g} and {swapped:.4g} you give {ratio:.4g}, not {right:.4g}. {hint}"
            )
    return f"All {len(cases)} are right, even the one where slower code had looked faster."
