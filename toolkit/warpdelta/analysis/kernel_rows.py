"""One kernel's rows of a table, as arrays. Slicing the table for each kernel would take seconds."""

from functools import cache, cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd

from warpdelta.analysis.columns import Row, reals, records
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.snapshot import remembered

Reals: TypeAlias = npt.NDArray[np.floating[Any]]
Place: TypeAlias = tuple[str, int]  # file, line
# Each row's place among a column's distinct texts, and those. The last, at -1, is empty.
Labels: TypeAlias = tuple[npt.NDArray[np.integer[Any]], npt.NDArray[np.object_]]


class Line(NamedTuple):
    place: Place
    source: str  # empty if the profile lacks it


class KernelTable:
    """A table that has the column `kernel`. Another is converted when it is first asked for."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.reals = table, cache(partial(reals, table))
        self.labels = cache(partial(_labels, table))
        self._rows = _rows_by_label(*self.labels("kernel")) if len(table) else {}

    def of(self, kernel: str) -> "KernelRows":
        return KernelRows(self, self._rows.get(kernel, np.empty(0, np.intp)))

    @cached_property
    def records(self) -> list[Row]:
        return records(self.table)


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

    def knowing(self, name: str) -> "KernelRows":
        """Those that have a value in this column."""
        return KernelRows(self._whole, self._rows[~np.isnan(self.reals(name))])

    def having(self, name: str, values: Reals) -> "KernelRows":
        """Those with one of these values in this column."""
        return KernelRows(self._whole, self._rows[np.isin(self.reals(name), values)])

    def reals(self, name: str) -> Reals:
        return self._whole.reals(name)[self._rows]

    def texts(self, name: str) -> list[str]:
        """Empty where they are missing."""
        numbers, texts = self.labels(name)
        return list(texts[numbers].tolist())

    def labels(self, name: str) -> Labels:
        numbers, texts = self._whole.labels(name)
        return numbers[self._rows], texts

    def places(self) -> list[Place | None]:
        """Each row's file and line, or None if it lacks either."""
        files, names = self.labels("file")
        lines = np.nan_to_num(self.reals("line")).astype(np.int64)
        numbers, keys = pd.factorize(lines * len(names) + files.astype(np.int64) % len(names))
        distinct = zip(names[keys % len(names)], (keys // len(names)).tolist(), strict=True)
        places = ((file, line) if file and line else None for file, line in distinct)
        return list(np.fromiter(places, object)[numbers].tolist())

    def records(self) -> list[Row]:
        """With None for what is missing."""
        return [self._whole.records[row] for row in self._rows]

    def frame(self) -> pd.DataFrame:
        return self.table.take(self._rows)


def kernel_rows(profile: ProfileData, table: str, kernel: str) -> KernelRows:
    return _by_kernel(profile, table).of(kernel)


@remembered
def _by_kernel(profile: ProfileData, table: str) -> KernelTable:
    return KernelTable(getattr(profile, table))


def _labels(table: pd.DataFrame, name: str) -> Labels:
    column = table[name].array
    if isinstance(column, pd.Categorical):
        return column.codes, np.append(column.categories.to_numpy(object), "")
    numbers, texts = column.factorize()
    return numbers, np.append(texts.to_numpy(object), "")


def _rows_by_label(
    numbers: npt.NDArray[np.integer[Any]], texts: npt.NDArray[np.object_]
) -> dict[str, npt.NDArray[np.intp]]:
    order = np.argsort(numbers, kind="stable")
    _, *rows = np.split(order, np.searchsorted(numbers[order], np.arange(len(texts) - 1)))
    return dict(zip(texts[:-1], rows, strict=True))
