"""A table's values as plain arrays and rows. On small tables, pandas' overhead dominates."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd

Row: TypeAlias = dict[str, Any]


def reals(table: pd.DataFrame, name: str) -> npt.NDArray[np.float64]:
    """A column, with NaN for what is missing."""
    return table[name].to_numpy(float, na_value=np.nan)


def whole_rows(table: pd.DataFrame, *names: str) -> npt.NDArray[np.int64]:
    """These columns of integers side by side, without the rows that lack any of them."""
    columns = [table[name].array for name in names]
    known = ~np.any([column.isna() for column in columns], axis=0)
    values = np.column_stack([column.to_numpy(np.int64, na_value=0) for column in columns])
    return np.asarray(values[known])


def sums_by(table: pd.DataFrame, label: str, name: str) -> dict[str, float]:
    """A column's sum for each value of a categorical one. What is missing counts as 0."""
    labels = table[label].cat
    codes = labels.codes.to_numpy() + 1
    sums = np.bincount(codes, np.nan_to_num(reals(table, name)), len(labels.categories) + 1)
    return {labels.categories[code - 1]: sums[code] for code in pd.unique(codes) if code}


def rows_of(table: pd.DataFrame, *names: str) -> Iterator[tuple[Any, ...]]:
    """These columns row by row, with None for what is missing."""
    columns = (table[name].array.astype(object) for name in names)
    return zip(*(np.where(pd.isna(column), None, column) for column in columns), strict=True)


def records(table: pd.DataFrame) -> list[Row]:
    """Each row by column name, with None for what is missing."""
    if not len(table):
        return []
    names, values = table.columns.tolist(), table.to_numpy(object, copy=True)
    values[pd.isna(values)] = None
    return [dict(zip(names, row, strict=True)) for row in values]


def plain_rows(table: pd.DataFrame) -> list[Row]:
    """Each row by column name, with NaN for a missing figure."""
    if not len(table):
        return []
    names = table.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(object).tolist()]


def first_row(table: pd.DataFrame) -> Any:
    """Its values as attributes, or None if there is no row."""
    return SimpleNamespace(**plain_rows(table)[0]) if len(table) else None
