"""Lesson 9: the gain of a fix, from the busiest unit that it leaves."""

from typing import Any

import numpy as np

from warpdelta.seeding.lessons.exercises import Answer, NotYet, combined, likely_cause, numbers

# Each case: how busy each unit is, and the share of its work that the fix removes
_CASES = (
    ({"l1": 0.9, "issue": 0.3}, {"l1": 0.9}),
    ({"dram": 0.9, "l1": 0.4}, {"l1": 0.75}),
    ({"issue": 0.8, "dram": 0.1}, {"issue": 0.25}),
    ({"dram": 0.8, "l2": 0.7, "issue": 0.1}, {"dram": 0.75, "l2": 0.6}),
)
_TOLERANCE = 1e-3


def _gains(unit_left: Any, joined: Any, before: Any, gain: Any) -> list[float]:
    def one(busy: dict[str, float], removed: dict[str, float]) -> float:
        left = [unit_left(share, removed.get(unit)) for unit, share in busy.items()]
        after = joined([share for share in left if share is not None])
        return float(gain(after / before(busy.values())))

    return [one(*case) for case in _CASES]


_GAINS = combined(
    _gains,
    unit_left={
        "": lambda busy, gone: busy * (1 - (gone or 0)),
        "A unit that the fix does not touch is still a bound.": (
            lambda busy, gone: None if gone is None else busy * (1 - gone)
        ),
        "The fix removes a share of the unit's work, so multiply.": (
            lambda busy, gone: busy - (gone or 0)
        ),
        "`removed` is the share that goes, not the share that stays.": (
            lambda busy, gone: busy * (gone or 0)
        ),
        "`removed` has the share that goes. What stays is 1 less that.": (
            lambda busy, gone: busy * (gone or 1)
        ),
    },
    joined={
        "": max,
        "The units work at the same time, so their times do not add.": sum,
        "The kernel waits for the busiest unit, not for the idlest.": min,
    },
    before={
        "": max,
        "Compare with the busiest unit before the fix, which need not be at 100%.": lambda _: 1,
        "Before the fix too, only the busiest unit counts.": sum,
    },
    gain={
        "": lambda left: 1 - left,
        "That is the share that is left. Return the share that is saved.": lambda left: left,
        "That is a speed-up. Return the share of the time that is saved.": (
            lambda left: 1 / left if left else np.inf
        ),
        "Return a share from 0 to 1, not a percentage.": lambda left: 100 * (1 - left),
    },
)


def review(answer: Answer) -> str:
    gains = [
        float(numbers(answer(dict(busy), dict(removed)), (), "one number: the share saved"))
        for busy, removed in _CASES
    ]
    for (busy, removed), gain, right in zip(_CASES, gains, np.asarray(_GAINS[""]), strict=True):
        if abs(gain - right) > _TOLERANCE:
            hint = likely_cause(gains, _GAINS, _TOLERANCE) or (
                "Work out how busy each unit would be, and take the busiest."
            )
            raise NotYet(f"For {busy} less {removed} you give {gain:.3g}, not {right:.3g}. {hint}")
    return f"All {len(_CASES)} are right. A fix gains only until the next unit is the busiest."
