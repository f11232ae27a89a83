"""The columns and types of every table in a profile.

Times are nanoseconds, sizes bytes and shares fractions of 1. Every type can hold a missing
value, because a figure that a source lacks must never read as 0.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Dtype: TypeAlias = Literal["Int64", "float64", "string", "category", "boolean"]
Columns: TypeAlias = Mapping[str, Dtype]

INT: Dtype = "Int64"
REAL: Dtype = "float64"
TEXT: Dtype = "string"
FLAG: Dtype = "boolean"
# For text that repeats over many rows: a million launches would otherwise hold a million names.
LABEL: Dtype = "category"

# What an instruction did in one launch: how often a warp executed it, how often a thread did, and
# its global sectors and shared wavefronts, each beside the fewest that would have done.
EXECUTION_COUNTS = (
    *("instructions", "threads"),
    *("sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts"),
)

# The kind, in `transfers`, of a launch of a CUDA graph whose kernels were not traced one by one.
WHOLE_GRAPH = "graph"

# Who issued a launch or a copy: the innermost operator, and the innermost line of the user's code.
ORIGIN: Columns = {"operator": LABEL, "file": LABEL, "line": INT, "source": LABEL}

PROFILE_TABLES: Mapping[str, Columns] = {
    "launches": {
        "launch": INT,
        "kernel": LABEL,
        "start_ns": INT,
        "duration_ns": INT,
        "process": INT,
        "device": INT,
        "stream": INT,
        "grid": LABEL,  # "(4096, 1, 1)"
        "block": LABEL,
        "range_call": INT,  # the innermost range that was open at the launch
        "run": INT,
        "round": INT,
        **ORIGIN,
    },
    # The very first call of a live measurement, which no other table includes.
    "first_launches": {"kernel": LABEL, "duration_ns": INT},
    # Calls that were timed from the host, until the GPU was idle, with no tracer running.
    "calls": {"run": INT, "round": INT, "elapsed_ns": INT},
    "transfers": {
        "kind": LABEL,  # host_to_device, device_to_host, device_to_device, memset, ...
        "bytes": INT,
        "start_ns": INT,
        "duration_ns": INT,
        "process": INT,
        "device": INT,
        "stream": INT,
        "range_call": INT,
        "run": INT,
        "round": INT,
        **ORIGIN,
    },
    "kernels": {
        "kernel": TEXT,
        "name": TEXT,
        "launches": INT,
        "total_ns": INT,
        "median_ns": REAL,
        "stddev_ns": REAL,
        "registers": INT,
    },
    "range_calls": {
        "range_call": INT,
        "parent": INT,
        "range": LABEL,
        "process": INT,
        "thread": INT,
        "run": INT,
        "round": INT,
        "host_start_ns": INT,
        "host_end_ns": INT,
        "gpu_start_ns": INT,
        "gpu_end_ns": INT,
    },
    "ranges": {"range": TEXT, "calls": INT, "host_ns": INT, "gpu_ns": INT},
    "stalls": {
        "kernel": TEXT,
        "reason": TEXT,
        "share": REAL,
        "warp_cycles": REAL,  # per launch
        "per_instruction": REAL,
        "family": TEXT,  # one for each kernel: per_issue_active, per_warp_active or pc_samples
    },
    # Followed by one column of samples for each stall reason that the source has.
    "lines": {
        "kernel": TEXT,
        "file": TEXT,
        "line": INT,
        "source": TEXT,
        "samples": REAL,  # per launch, inlined calls included
        "share": REAL,
        "instructions": REAL,  # per launch
    },
    # How each kernel was sampled. Comparisons use it to scale samples and estimate their noise.
    "sampling": {
        "kernel": TEXT,
        "launches": INT,  # how many were sampled
        "samples": REAL,  # per launch, each instruction counted once
        "cycles_per_sample": REAL,  # the sampling interval, divided by the replay passes
    },
    # Followed by one column of samples for each stall reason, as `lines` is.
    "sass": {
        "kernel": TEXT,
        "address": INT,  # from the kernel's first instruction
        "file": TEXT,
        "line": INT,
        "instruction": TEXT,
        "samples": REAL,
        **dict.fromkeys(EXECUTION_COUNTS, REAL),
    },
    # An inlined instruction belongs to the callee's line and to each caller's.
    "line_instructions": {"kernel": LABEL, "file": LABEL, "line": INT, "address": INT},
    # Whole source files where an export has them, including lines that have no instructions.
    "sources": {"file": LABEL, "line": INT, "source": TEXT},
    "metrics": {
        "kernel": LABEL,
        "ncu_launch": INT,
        "metric": LABEL,
        "value": REAL,
        "unit": LABEL,
    },
    # What Nsight Compute's own rules said of each kernel's first launch.
    "rules": {"kernel": TEXT, "rule": TEXT, "text": TEXT, "gain": REAL},
    "resources": {
        "kernel": TEXT,
        "arch": TEXT,
        "registers": INT,
        "local_bytes": INT,
        "spill_store_bytes": INT,
        "spill_load_bytes": INT,
        "shared_bytes": INT,
        "threads_per_block": INT,
        "occupancy": REAL,
        "limiter": TEXT,  # registers, shared_memory, warps, blocks or barriers
        "barriers": INT,
        "instructions": INT,  # in the machine code, however often each is executed
        "ptx_bytes": INT,  # this and the next two include the functions that the kernel calls
        "ptx_lines": INT,
        "local_depot_bytes": INT,
        "asserts": FLAG,
        "debug": FLAG,  # built with -G
    },
    "instruction_mix": {"kernel": LABEL, "arch": LABEL, "opcode": LABEL, "count": INT},
    "ptx": {"file": TEXT, "arch": TEXT, "bytes": INT, "lines": INT},
    # `kind` is a FlagKind. -DNAME has the value "1", and an option without a value "".
    "flags": {"file": LABEL, "kind": LABEL, "name": LABEL, "value": LABEL},
    "outputs": {
        "name": TEXT,
        "count": INT,
        "ordered_digest": TEXT,
        "unordered_digest": TEXT,
        "baseline": TEXT,
        "baseline_digest": TEXT,  # identifies the baseline, since labels can repeat
        "mismatch": TEXT,  # a Mismatch
        "detail": TEXT,
        "digest_method": TEXT,  # a DigestMethod
        "all_nan": FLAG,
        "unsteady": TEXT,  # an Unsteady, where the baseline's own calls differ
        "largest_difference": REAL,  # from the baseline or, in its own rows, between its calls
        "largest_relative": REAL,  # missing where no tolerance could cover the difference
    },
    # The row without a reason is the counter's total. One occurrence may have several reasons.
    "counters": {
        "counter": TEXT,
        "reason": TEXT,
        "count": INT,
        "by_design": FLAG,
        "setting": TEXT,  # the setting that the advice names
        "value": TEXT,  # of that setting, in this run
        "advice": TEXT,
    },
    # How many of `total` trials passed, in the bin from `low` to `high` of a variable.
    # The row without a variable is the rate's whole sample.
    "rates": {
        "rate": TEXT,
        "variable": TEXT,
        "low": REAL,
        "high": REAL,
        "passed": INT,
        "total": INT,
    },
}

# The columns of `rates` that identify a bin.
BIN = ["rate", "variable", "low", "high"]
# A long table shows most labels within this many rows, and then the rest need no search.
_FIRST_ROWS = 20_000
_PANDAS_DTYPES = {name: pd.api.types.pandas_dtype(name) for name in (INT, REAL, FLAG, LABEL)}


def conform(table: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """The table with these columns first and of these types. Those it lacks have no values."""
    if table.columns.empty:
        return _empty_table(tuple(columns.items())).copy(deep=False)  # it has no value to share
    table = table.reset_index(drop=True)
    if table.columns[: len(columns)].tolist() == list(columns):  # as in a saved profile
        for (name, dtype), own in zip(columns.items(), table.dtypes.tolist(), strict=False):
            if dtype == LABEL or own != _pandas_dtype(dtype):
                table[name] = converted(table[name], dtype)
        return table
    known = {name: _column(table, name, dtype) for name, dtype in columns.items()}
    extra = {name: table[name] for name in table.columns if name not in columns}
    return pd.DataFrame(known | extra, copy=False)


def table_of(rows: Sequence[Mapping[str, Any]], columns: Columns) -> pd.DataFrame:
    """These columns of a few rows. Text stays in Python's strings, which read back quickly."""

    def column(name: str, dtype: Dtype) -> Any:
        values = [row.get(name) for row in rows]
        if dtype == REAL:
            return np.array(values, float)
        return pd.array(values, pd.StringDtype("python") if dtype == TEXT else dtype)

    return pd.DataFrame({name: column(name, dtype) for name, dtype in columns.items()}, copy=False)


@cache
def _empty_table(columns: tuple[tuple[str, Dtype], ...]) -> pd.DataFrame:
    return pd.DataFrame({name: _no_values(dtype) for name, dtype in columns}, copy=False)


@cache
def _no_values(dtype: Dtype) -> ArrayLike:
    column = _column(pd.DataFrame(), "", dtype)
    return column.to_numpy() if dtype == REAL else column.array


def _pandas_dtype(dtype: Dtype) -> object:
    """Text is stored as pandas' options say at the time."""
    return pd.StringDtype() if dtype == TEXT else _PANDAS_DTYPES[dtype]


def _column(table: pd.DataFrame, name: str, dtype: Dtype) -> pd.Series:
    if name in table:
        return converted(table[name], dtype)
    if dtype == LABEL:
        nothing = labelled(np.full(len(table), -1, np.int8), pd.Index([], dtype=TEXT))
        return pd.Series(nothing, index=table.index)
    if dtype == INT:
        absent = pd.arrays.IntegerArray(np.zeros(len(table), np.int64), np.ones(len(table), bool))
        return pd.Series(absent, index=table.index)
    return pd.Series(index=table.index, dtype=dtype)


def converted(column: pd.Series, dtype: Dtype) -> pd.Series:
    """The column in one of the schema's types. Floats are rounded where integers are wanted."""
    if dtype == LABEL:
        return _as_label(column)
    if column.dtype == _pandas_dtype(dtype):
        return column
    if dtype == INT and column.dtype.kind == "f":
        column = column.round()
    if dtype == REAL and column.dtype == object:
        column = column.astype("Float64")
    return column.astype(dtype)


def _as_label(column: pd.Series) -> pd.Series:
    """Sorted categories, all in use, so that equal tables are equal whatever built them."""
    labels = pd.Categorical(column)
    in_use = np.zeros(len(labels.categories) + 1, bool)  # the last is for missing values, -1
    in_use[labels.codes[:_FIRST_ROWS]] = True
    if not in_use[:-1].all():
        in_use[pd.unique(labels.codes)] = True
    names = labels.categories
    is_plain_text = names.dtype == pd.StringDtype() and not labels.ordered
    if is_plain_text and in_use[:-1].all() and names.is_monotonic_increasing:
        return pd.Series(labels.copy(), column.index, copy=False)
    names = pd.Index(names, dtype=TEXT)
    return pd.Series(labelled(labels.codes, names.where(in_use[:-1]), sort=True), column.index)


def labelled(
    codes: ArrayLike, labels: Sequence[str | None] | pd.Index, *, sort: bool = False
) -> pd.Categorical:
    """The categorical whose row i is `labels[codes[i]]`.

    Labels may repeat. A label of None or a code of -1 gives a missing value. The categories keep
    the order of the labels unless `sort` is set.
    """
    names = labels if isinstance(labels, pd.Index) else np.array(labels, object)
    new_codes, distinct = pd.factorize(names, sort=sort)
    # Code -1 indexes the last entry, so a -1 is appended for it.
    lookup = np.append(new_codes, -1).astype(np.min_scalar_type(-len(distinct) - 2))
    return pd.Categorical.from_codes(lookup[np.asarray(codes)], pd.Index(distinct), validate=False)


def relabelled(column: pd.Series, change: Callable[[str], str | None]) -> pd.Series:
    """The column as a categorical, with `change` called once for each distinct label."""
    labels = column.astype("category").cat
    names = [change(label) for label in labels.categories]
    return pd.Series(labelled(labels.codes, names), index=column.index)
