"""What the chain finds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Seeds:
    """Every stage's objects. A row holds one object's hit indices, from the inside out.

    The rows are sorted, so equal results are equal arrays. `seeds` are the quintuplets that are
    left after duplicate removal.
    """

    mini_doublets: NDArray[np.int32]
    segments: NDArray[np.int32]
    triplets: NDArray[np.int32]
    quintuplets: NDArray[np.int32]
    seeds: NDArray[np.int32]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Seeds) and all(
            np.array_equal(rows, getattr(other, stage)) for stage, rows in vars(self).items()
        )


def sorted_rows(rows: NDArray[np.integer]) -> NDArray[np.int32]:
    return rows[np.lexsort(rows.T[::-1])].astype(np.int32)
