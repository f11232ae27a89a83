"""One module an exercise. Its `review(answer)` returns praise, or raises `NotYet` with advice."""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Answer: TypeAlias = Callable[..., Any]


class NotYet(Exception):
    """The answer is wrong. The message says on which case, and what may be the cause."""


def numbers(returned: Any, shape: tuple[int, ...], wanted: str) -> NDArray[np.float64]:
    """Convert an answer to finite numbers of this shape, or raise NotYet asking for `wanted`."""
    problem = NotYet(f"Return {wanted}. Your function returned {returned!r:.80}.")
    try:
        values = np.asarray(returned)
    except ValueError:
        raise problem from None
    if values.dtype.kind not in "biuf" or values.shape != shape or not np.isfinite(values).all():
        raise problem
    return values.astype(float)


def likely_cause(found: ArrayLike, slips: Mapping[str, ArrayLike], rtol: float = 1e-6) -> str:
    """The advice for the first slip that would give `found`, or nothing.

    Pass the answers to all the cases: on one case alone, different slips often agree.
    """
    fitting = (hint for hint, gives in slips.items() if np.allclose(found, gives, rtol, atol=1e-12))
    return next(fitting, "")


def combined(work: Callable[..., ArrayLike], **steps: Mapping[str, Any]) -> dict[str, ArrayLike]:
    """Advice -> what `work` gives, for every mix of slips, the fewest first.

    Each keyword is an argument of `work`, with its choices by their advice. The right one has none.
    """
    mixes = sorted(product(*steps.values()), key=lambda hints: sum(map(bool, hints)))
    return {
        " ".join(filter(None, hints)): work(
            **{name: steps[name][hint] for name, hint in zip(steps, hints, strict=True)}
        )
        for hints in mixes
    }
