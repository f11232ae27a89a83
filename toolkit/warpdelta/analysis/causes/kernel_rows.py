"""One kernel's rows of a table, as arrays. Slicing the table for each kernel would take seconds."""

from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.columns import reals

Reals: TypeAlias = npt.NDArray[np.floating[Any]]
Place: TypeAlias = tuple[str, int]  # file, line


class Line(NamedTuple):
    place: Place
    source: str  # empty if the profile lacks it


class KernelTable:
    """A table that has kernel, file and line. A column is converted when first asked for."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.reals = table, cache(partial(reals, table))
        self.texts = cache(lambda name: table[name].to_numpy(object, na_value=""))
        self._rows = table.groupby("kernel", observed=True).indices

    def of(self, kernel: str) -> "KernelRows":
        return KernelRows(self, np.asarray(self._rows.get(kernel, ()), np.intp))

    @cached_property
    def places(self) -> npt.NDArray[np.object_]:
        """Each row's file and line, or None if it lacks either."""
        file_numbers, files = pd.factorize(self.table["file"])
        lines, names = np.nan_to_num(self.reals("line")).astype(np.int64), [*files, ""]
        _, firsts, numbers = np.unique(
            lines * len(names) + file_numbers + 1, return_index=True, return_inverse=True
        )
        distinct = zip(file_numbers[firsts].tolist(), lines[firsts].tolist(), strict=True)
        places = ((names[file], line) if names[file] and line else None for file, line in distinct)
        return np.fromiter(places, object)[numbers]


class KernelRows:
    def __init__(self, whole: KernelTable, rows: npt.NDArray[np.intp]) -> None:
        self.table, self._whole, self._rows = whole.table, whole, rows

    def __len__(self) -> int:
        return len(self._rows)

    def sorted_by(self, name: str) -> "KernelRows":
        """Without the rows that have no value in this column."""
        values = self.reals(name)
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        return KernelRows(self._whole, self._rows[order])

    def reals(self, name: str) -> Reals:
        return self._whole.reals(name)[self._rows]

    def texts(self, name: str) -> list[str]:
        return list(self._whole.texts(name)[self._rows])

    def places(self) -> list[Place | None]:
        return list(self._whole.places[self._rows])
