"""Path expansion, and dispatch to the reader of each file's format, as detected from its content.

The readers are imported lazily, because they import Polars.
"""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from sepset.data.covariance import Covariance
from sepset.data.raw_columns import Data, RawColumns
from sepset.data.selection import ColumnSelection
from sepset.io.decoding import decode_text
from sepset.io.files import PathLike, read_bytes, read_prefix
from sepset.io.tables.covariance_format import has_covariance_prefix, parse_covariance
from sepset.io.tables.file_formats import (
    GZIP_SIGNATURE,
    FileFormat,
    detect_binary_format,
    make_corrupt_file_error,
)
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.fork import check_polars_usable

MAX_UNCHUNKED_TEXT_BYTES = 1 << 24
"""A larger text file is read in chunks."""

_MARKER_FILE_NAMES = ("_SUCCESS", "_metadata", "_common_metadata", ".DS_Store")
_MIN_PREFIX_BYTES = 1 << 16
_MAX_COVARIANCE_PREFIX_BYTES = 1 << 20


def expand_paths(data: Data) -> list[PathLike]:
    """Return the paths in `data`, with patterns and directories expanded, if it is paths."""
    items = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return []
    return [path for pattern in items for path in _expand_pattern(pattern)]


def read_files(
    paths: Sequence[PathLike], selection: ColumnSelection, executor: Executor
) -> RawColumns | Covariance:
    """Read the selected columns of `paths` as one table, or read one covariance file."""
    check_polars_usable()
    if len(paths) == 1 and not _is_chunkable(paths[0], MAX_UNCHUNKED_TEXT_BYTES):
        return _read_single_file(paths[0], selection)
    resolved_paths: dict[str, None] = {}
    for path in paths:
        if not _is_chunkable(path, 0):
            raise InputError(
                f"Cannot concatenate {path} with other files: each must be a text or Parquet file."
            )
        resolved_path = str(Path(path).expanduser().resolve())
        if resolved_path in resolved_paths:
            raise InputError(f"{path} is given twice, which would duplicate its rows.")
        resolved_paths[resolved_path] = None
    from sepset.io.tables.streaming import read_chunked_files

    return read_chunked_files(list(resolved_paths), selection, executor)


def _expand_pattern(path: PathLike) -> Sequence[PathLike]:
    pattern = str(Path(path).expanduser())
    if pattern != "-" and Path(pattern).is_dir():
        return _list_table_files(Path(pattern))
    if set("*?[").isdisjoint(pattern) or os.path.lexists(pattern):
        return [path]
    matches = sorted(filter(_is_data_file, glob.glob(pattern, recursive=True)))  # noqa: PTH207
    if not matches:
        raise InputError(f"No file matches {path}.")
    return matches


def _list_table_files(directory: Path) -> list[str]:
    """Return the files of a Parquet dataset, or of any dataset with Hive partitions."""
    patterns = "**/*.parquet", "*=*/**/*"
    paths = {str(path) for pattern in patterns for path in directory.glob(pattern)}
    files = sorted(filter(_is_data_file, paths))
    if not files:
        raise InputError(
            f"Cannot read {directory}: it is a directory without Parquet files or partitions. "
            "Pass a file, or a pattern such as *.csv."
        )
    return files


def _is_data_file(path: str) -> bool:
    """Return whether `path` is a file, other than the markers and checksums of Spark and Dask."""
    file_path = Path(path)
    is_marker = file_path.name in _MARKER_FILE_NAMES or file_path.suffix == ".crc"
    return file_path.is_file() and not is_marker


def _is_chunkable(path: PathLike, min_text_bytes: int) -> bool:
    """Return whether `path` is uncompressed Parquet, or delimited text above `min_text_bytes`."""
    file_path = Path(path).expanduser()
    if path == "-" or (file_path.exists() and not file_path.is_file()):  # a pipe is not seekable
        return False
    prefix = read_prefix(path, max(min_text_bytes + 1, _MIN_PREFIX_BYTES))
    binary_format = detect_binary_format(prefix)
    if binary_format is FileFormat.PARQUET:
        with file_path.open("rb") as raw_file:
            return raw_file.read(len(GZIP_SIGNATURE)) != GZIP_SIGNATURE
    if not prefix.strip():
        raise InputError(f"{path} is empty.")
    if len(prefix) <= min_text_bytes or binary_format:
        return False
    return not has_covariance_prefix(prefix[:_MAX_COVARIANCE_PREFIX_BYTES].decode("latin-1"))


def _read_single_file(path: PathLike, selection: ColumnSelection) -> RawColumns | Covariance:
    content = read_bytes(path)
    if binary_format := detect_binary_format(content):
        return _read_binary_file(content, path, binary_format, selection)
    text, diagnostics = decode_text(content, path, selection.encoding)
    del content  # reduces the peak memory during parsing
    if covariance := parse_covariance(text):
        return covariance
    from sepset.io.tables.delimited import read_delimited

    columns = read_delimited(text, selection)
    columns.diagnostics[:0] = diagnostics
    return columns


def _read_binary_file(
    content: bytes, path: PathLike, file_format: FileFormat, selection: ColumnSelection
) -> RawColumns:
    if file_format is FileFormat.PARQUET:
        return _read_parquet(content, path, selection)
    if file_format is FileFormat.WORKBOOK:
        return _read_workbook(content, path, selection)
    if file_format in (FileFormat.FEATHER, FileFormat.ARROW_STREAM):
        from sepset.io.tables.arrow import read_arrow_file
        from sepset.io.tables.dataframes import build_raw_columns

        return build_raw_columns(read_arrow_file(content, path, file_format), selection)
    from sepset.io.tables.statistical_files import read_statistical_file

    return read_statistical_file(content, path, file_format, selection)


def _read_parquet(content: bytes, path: PathLike, selection: ColumnSelection) -> RawColumns:
    import polars as pl

    from sepset.io.tables import parquet
    from sepset.io.tables.dataframes import build_raw_columns
    from sepset.io.tables.streaming import MAX_UNSTREAMED_CELLS

    query = pl.scan_parquet(content)
    cell_count = parquet.count_rows(query, path) * len(parquet.read_column_names(query, path))
    if cell_count > MAX_UNSTREAMED_CELLS:
        raise InputError(
            f"Cannot read {path}: Parquet data with more than {MAX_UNSTREAMED_CELLS:,} cells must "
            "be a regular file that is not gzipped."
        )
    frame = parquet.run_query(query.with_columns(parquet.read_enum_casts(content)), path)
    return build_raw_columns(frame, selection)


def _read_workbook(content: bytes, path: PathLike, selection: ColumnSelection) -> RawColumns:
    from fastexcel import FastExcelError

    from sepset.io.tables.excel import read_workbook

    try:
        return read_workbook(content, selection)
    except FastExcelError as error:
        raise make_corrupt_file_error(path, FileFormat.WORKBOOK, error) from None
