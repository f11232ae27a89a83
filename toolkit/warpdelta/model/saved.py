"""The .wdprof file: a ZIP archive of one JSON manifest and a Parquet file for each table."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from warpdelta.model.profile_data import Meta, ProfileData, complete_meta
from warpdelta.model.schema import LABEL, PROFILE_TABLES, TEXT, Columns, Dtype, labelled
from warpdelta.system.errors import InputError, naming_file
from warpdelta.system.files import written_whole

FORMAT_VERSION = 1
MANIFEST = "warpdelta.json"
MAX_MANIFEST_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_CELLS = 500_000_000
_ROWS_WORTH_THREADS = 200_000
_ARROW_LABEL = pa.dictionary(pa.int32(), pa.string())

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    pa.ArrowException,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def save_profile(profile: ProfileData, path: str | os.PathLike[str]) -> None:
    """Writes the whole file or, on any failure, leaves what was there."""
    tables = {
        name: table
        for name, table in profile.tables().items()
        if not table.empty or len(table.columns) > len(PROFILE_TABLES[name])
    }
    meta = json_ready(profile.meta, _with_tilde_for_home)
    manifest = {"version": FORMAT_VERSION, "meta": meta, "tables": list(tables)}
    with written_whole(path) as file, zipfile.ZipFile(file, "w") as archive:
        # ZipInfo's default date is fixed, so equal profiles give identical files.
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))
        for name, table in tables.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.parquet"), _to_parquet(table))


def open_profile(path: str | os.PathLike[str]) -> ProfileData:
    """Tables and columns that the file lacks open empty."""
    source = Path(path).expanduser()
    with naming_file(source):
        try:
            file = source.open("rb")
        except OSError as error:
            raise InputError(f"cannot be opened ({error.strerror}).") from error
        try:
            with file, zipfile.ZipFile(file) as archive:
                manifest = _read_manifest(archive)
                names = [name for name in manifest["tables"] if name in PROFILE_TABLES]
                tables = _read_tables(archive, names)
            return ProfileData(meta=_read_meta(manifest["meta"]), **tables)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                "this saved profile is cut short or damaged. Copy or save it again."
            ) from error


def json_ready(value: Any, clean_text: Callable[[str], str]) -> Any:
    """A copy that JSON can hold. Paths and other objects become text, and all text is cleaned."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {clean_text(str(key)): json_ready(item, clean_text) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item, clean_text) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return clean_text(str(value))


def _with_tilde_for_home(text: str) -> str:
    home = Path.home()
    if home == home.parent:
        return text
    return re.sub(rf"(?<![\w/\\]){re.escape(str(home))}(?![\w.-])", "~", text)


def _to_parquet(table: pd.DataFrame) -> bytes:
    arrow = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    times = [name for name in ("launch", "start_ns") if name in arrow.column_names]
    file = io.BytesIO()
    pq.write_table(
        arrow,
        file,
        compression="zstd",
        compression_level=9,
        use_dictionary=[name for name in arrow.column_names if name not in times],
        column_encoding=dict.fromkeys(times, "DELTA_BINARY_PACKED") or None,
        store_schema=False,
        write_statistics=False,
    )
    return file.getvalue()


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    if MANIFEST not in archive.namelist():
        raise InputError(
            "is a ZIP archive or a spreadsheet, not a saved profile. Unpack it, or save it as CSV."
        )
    packed = sum(member.file_size for member in archive.infolist())
    if archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES or packed > MAX_UNPACKED_BYTES:
        raise _too_large()
    manifest: dict[str, Any] = json.loads(archive.read(MANIFEST))
    if manifest["version"] > FORMAT_VERSION:
        raise InputError(
            f"was saved by a newer warpdelta (format version {manifest['version']}; "
            f"this one reads up to {FORMAT_VERSION}). Upgrade warpdelta to open it."
        )
    return manifest


def _read_meta(saved: Meta) -> Meta:
    """Raises TypeError for a value of the wrong type. A number, such as a label, becomes text."""
    meta: dict[str, Any] = dict(complete_meta(saved))
    for key, default in complete_meta(Meta()).items():
        if isinstance(meta[key], int | float):
            meta[key] = str(meta[key])
        if not isinstance(meta[key], str | None if default is None else type(default)):
            raise TypeError(key)
    return cast(Meta, meta)


def _read_tables(archive: zipfile.ZipFile, names: list[str]) -> dict[str, pd.DataFrame]:
    files = {name: pa.py_buffer(archive.read(f"{name}.parquet")) for name in dict.fromkeys(names)}
    footers = {name: pq.read_metadata(pa.BufferReader(file)) for name, file in files.items()}
    cells = sum(footer.num_rows * footer.num_columns for footer in footers.values())
    unpacked = sum(
        footer.row_group(index).total_byte_size
        for footer in footers.values()
        for index in range(footer.num_row_groups)
    )
    if cells > MAX_CELLS or unpacked > MAX_UNPACKED_BYTES:
        raise _too_large()
    return {
        name: _read_table(file, footers[name], PROFILE_TABLES[name]) for name, file in files.items()
    }


def _read_table(file: pa.Buffer, footer: pq.FileMetaData, columns: Columns) -> pd.DataFrame:
    """Known columns come in their own types, which spares converting each a second time."""
    labels = [name for name in footer.schema.names if columns.get(name) == LABEL]
    parquet = pq.ParquetFile(pa.BufferReader(file), metadata=footer, read_dictionary=labels)
    arrow = parquet.read(use_threads=footer.num_rows > _ROWS_WORTH_THREADS)
    named = zip(arrow.column_names, arrow.columns, strict=True)
    return pd.DataFrame(
        {name: _in_pandas(own, columns.get(name)) for name, own in named}, copy=False
    )


def _in_pandas(column: pa.ChunkedArray, dtype: Dtype | None) -> Any:
    """Arrow's own conversion takes longer for each column than reading a small one does."""
    if column.type == pa.float64():
        return _writable(column.to_numpy())
    if column.type == pa.int64():
        values = (column.fill_null(0) if column.null_count else column).to_numpy()
        return pd.arrays.IntegerArray(_writable(values), _writable(column.is_null().to_numpy()))
    if column.type == pa.null() and dtype == LABEL:
        return _categorical(pa.nulls(len(column), _ARROW_LABEL))
    if column.type == _ARROW_LABEL:
        return _categorical(column.combine_chunks())
    if column.type == pa.string() and dtype == TEXT:
        return pd.StringDtype().__from_arrow__(column)  # type: ignore[attr-defined]
    return column.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)


def _writable(values: npt.NDArray[Any]) -> npt.NDArray[Any]:
    return values if values.flags.writeable else values.copy()


def _categorical(column: pa.DictionaryArray) -> pd.Categorical:
    dtype, codes = _sorted_labels(tuple(column.dictionary.to_pylist()))
    own = codes[column.indices.fill_null(-1).to_numpy()]
    return pd.Categorical.from_codes(own, dtype=dtype, validate=False)


@lru_cache(64)  # a profile's tables name the same kernels and files, and so do its variants
def _sorted_labels(labels: tuple[str, ...]) -> tuple[pd.CategoricalDtype, npt.NDArray[Any]]:
    """Their type, and each one's code in it. The last code, at -1, is for a missing value."""
    each = labelled(np.append(np.arange(len(labels)), -1), pd.Index(labels, dtype=TEXT), sort=True)
    return each.dtype, each.codes


def _too_large() -> InputError:
    return InputError(
        "unpacks to more than the limit for a saved profile "
        f"({MAX_UNPACKED_BYTES // 2**30} GiB or {MAX_CELLS:,} values). Record a shorter run."
    )
