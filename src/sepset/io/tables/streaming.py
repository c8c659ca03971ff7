"""The reader of large or multiple files: loads all rows, or a sample and the moments of all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from sepset.data.moments import Moments
from sepset.data.raw_columns import RawColumns, check_column_count
from sepset.data.selection import ColumnSelection
from sepset.data.validation.missing_codes import mask_declared_codes
from sepset.io.tables.accumulators import (
    RowStatistics,
    StatisticsAccumulator,
    compute_feature_moments,
)
from sepset.io.tables.chunks import Chunk, FileSet, iterate_chunks, map_chunks
from sepset.io.tables.dataframes import (
    build_raw_columns,
    cast_to_text,
    concatenate_frames,
    is_text_dtype,
)
from sepset.io.tables.delimited import drop_blank_columns
from sepset.io.tables.layout import Layout
from sepset.io.tables.text_columns import clear_missing_labels, encode_labels
from sepset.io.tables.totals import check_no_totals_row
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.messages import Message

MAX_LOADED_CELLS = 30_000_000
"""A larger table is streamed. This many float64 values occupy 240 MB."""
MAX_SAMPLE_ROWS = 100_000
"""At this sample size, the standard error of a correlation is at most about 0.003."""
MAX_SAMPLE_CELLS = 20_000_000
"""This many float64 values occupy 160 MB."""
MAX_STREAMED_COLUMNS = 1_000
"""A wider table is loaded instead: the moments of each chunk are quadratic in the width."""
MAX_UNSTREAMED_CELLS = 150_000_000
"""The limit for a table that cannot be streamed. This many float64 values occupy 1.2 GB."""

_MAX_LAYOUT_DIAGNOSTICS = 5
_MAX_SAMPLING_KEY = 2**64 - 1


class FilesConcatenated(Message):
    template = "Concatenated {file_count:count file}."
    file_count: int


class _IndexedRows(NamedTuple):
    frame: pl.DataFrame
    global_indices: Ints
    """Each row's offset among the rows or lines of all files."""


class _ChunkScan(NamedTuple):
    sample_candidates: _IndexedRows
    statistics: RowStatistics | None
    """None if the chunk is empty or has text columns."""
    has_text: bool


@dataclass(frozen=True)
class StreamedFiles:
    """The implementation of `StreamedSource` for text and Parquet files."""

    moments: Moments
    minimums: Floats
    maximums: Floats
    _reader: "_ChunkReader"

    def accumulate_moments(self, expand: Callable[[Floats], Floats], executor: Executor) -> Moments:
        """Read the files again, and return the moments of the features `expand(block)`."""
        task = partial(self._reader.compute_moments, expand)
        results = map_chunks(lambda: task, self._reader.files, executor, "Accumulating features")
        total: Moments = reduce(add, (moments for _, moments in results if moments))
        if total.row_count != self.moments.row_count:
            raise InputError("The files changed while they were being read. Run this again.")
        return total

    def invalidate_moments(self, positions: Sequence[int]) -> "StreamedFiles":
        """Return a source in which the moments of the columns at `positions` are NaN."""
        products = self.moments.products.copy()
        products[positions, :] = products[:, positions] = np.nan
        return replace(self, moments=replace(self.moments, products=products))


def read_chunked_files(
    paths: Sequence[str], selection: ColumnSelection, executor: Executor
) -> RawColumns:
    """Read `paths` as one table. Above MAX_LOADED_CELLS, return a sample that has a `stream`."""
    files = FileSet(paths, selection.encoding)
    first_chunk = next(iterate_chunks(files))
    names = selection.filter_names(first_chunk.names)
    check_column_count(len(names))
    if first_chunk.unit == "row" and first_chunk.length:  # known from the Parquet metadata
        file_fraction = first_chunk.completed_fraction * len(paths)
        _check_cell_count(len(names), round(first_chunk.length / file_fraction))
    reader = _ChunkReader(files, names, selection.restrict_to_selected(), first_chunk.layout)
    return _try_load_rows(reader, executor) or _stream_rows(reader, executor)


def _check_cell_count(column_count: int, row_count: int) -> None:
    if column_count > MAX_STREAMED_COLUMNS and column_count * row_count > MAX_UNSTREAMED_CELLS:
        raise InputError(
            f"Too large: a table of more than {MAX_STREAMED_COLUMNS:,} columns may have at most "
            f"{MAX_UNSTREAMED_CELLS:,} cells. Select fewer columns or rows."
        )


def _check_series_size(cell_count: int) -> None:
    if cell_count > MAX_UNSTREAMED_CELLS:
        raise InputError(
            "Too large: with max_lag, time or unit, a file is loaded whole, and may have at most "
            f"{MAX_UNSTREAMED_CELLS:,} cells. Select fewer columns or rows."
        )


def _try_load_rows(reader: "_ChunkReader", executor: Executor) -> RawColumns | None:
    """Load all rows. Return None as soon as the table is large enough to be streamed."""
    column_count, row_count = len(reader.names), 0
    chunk_index, batches = _ChunkIndex(), []
    for chunk, rows in map_chunks(
        lambda: reader.read_rows, reader.files, executor, "Reading rows", remote=False
    ):
        chunk_index.add_chunk(chunk)
        batches.append(rows)
        row_count += rows.frame.height
        _check_cell_count(column_count, row_count)
        if reader.selection.is_series:
            _check_series_size(column_count * row_count)
        elif column_count <= MAX_STREAMED_COLUMNS and column_count * row_count > MAX_LOADED_CELLS:
            return None
    all_rows = _concatenate_rows(batches)
    columns = reader.build_columns(all_rows, chunk_index)
    for line_range in chunk_index.text_file_ranges.values():
        start, stop = all_rows.global_indices.searchsorted([line_range.start, line_range.stop])
        check_no_totals_row(columns, range(start, stop))
    return columns


def _stream_rows(reader: "_ChunkReader", executor: Executor) -> RawColumns:
    """Draw a bottom-k sample, and accumulate the statistics of all rows."""
    sample_size = min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // len(reader.names))
    chunk_index, accumulator = _ChunkIndex(), StatisticsAccumulator()
    candidates: list[_IndexedRows] = []
    max_key, has_text = _MAX_SAMPLING_KEY, False

    def make_scan_task() -> Callable[[Chunk], _ChunkScan]:
        return partial(reader.scan_chunk, max_key)  # max_key decreases between batches

    for chunk, scan in map_chunks(make_scan_task, reader.files, executor, "Streaming rows"):
        chunk_index.add_chunk(chunk)
        candidates.append(scan.sample_candidates)
        accumulator.add_chunk(chunk, scan.statistics)
        has_text |= scan.has_text
        if sum(rows.frame.height for rows in candidates) > 2 * sample_size:
            candidates = [_select_sample(candidates, sample_size)]
            max_key = int(_compute_sampling_keys(candidates[0].global_indices).max())
    sample = reader.build_columns(_select_sample(candidates, sample_size), chunk_index)

    sample_reader = replace(reader, names=sample.names)
    if has_text:  # the sample defines the encoding of text, so the statistics need a second pass
        sample_reader = replace(sample_reader, schema=replace(sample, values=np.empty((0, 0))))
        statistics = _accumulate_statistics(sample_reader, executor)
        column_indices = np.arange(len(sample.names))
    else:
        statistics = accumulator.compute_total()
        column_indices = np.flatnonzero(np.isin(reader.names, sample.names))
    sample.stream = StreamedFiles(
        statistics.moments.select_columns(column_indices),
        statistics.minimums[column_indices],
        statistics.maximums[column_indices],
        sample_reader,
    )
    return sample


def _accumulate_statistics(reader: "_ChunkReader", executor: Executor) -> RowStatistics:
    accumulator = StatisticsAccumulator()
    for chunk, statistics in map_chunks(
        lambda: reader.compute_statistics, reader.files, executor, "Accumulating rows"
    ):
        accumulator.add_chunk(chunk, statistics)
    return accumulator.compute_total()


@dataclass(frozen=True)
class _ChunkReader:
    """The per-chunk tasks. An instance is pickled and sent to remote workers."""

    files: FileSet
    names: list[str]
    selection: ColumnSelection
    layout: Layout
    schema: RawColumns | None = None
    """The sample without its values. It defines the labels of the text columns."""

    def read_rows(self, chunk: Chunk) -> _IndexedRows:
        frame, row_numbers = chunk.read_columns(self.names)
        return _IndexedRows(frame, row_numbers - chunk.first_number + chunk.global_offset)

    def scan_chunk(self, max_key: int, chunk: Chunk) -> _ChunkScan:
        """Select the rows with a sampling key up to `max_key`, and summarize numeric chunks."""
        rows = self.read_rows(chunk)
        is_candidate = _compute_sampling_keys(rows.global_indices) <= max_key
        candidates = _IndexedRows(
            rows.frame.filter(is_candidate), rows.global_indices[is_candidate]
        )
        if not rows.frame.height:
            return _ChunkScan(candidates, None, has_text=False)
        if any(map(is_text_dtype, rows.frame.dtypes)):
            return _ChunkScan(candidates, None, has_text=True)
        statistics = RowStatistics.from_columns(self._encode_rows(chunk, rows))
        return _ChunkScan(candidates, statistics, has_text=False)

    def compute_statistics(self, chunk: Chunk) -> RowStatistics | None:
        rows = self.read_rows(chunk)
        if not rows.frame.height:
            return None
        return RowStatistics.from_columns(self._encode_rows(chunk, rows))

    def compute_moments(self, expand: Callable[[Floats], Floats], chunk: Chunk) -> Moments | None:
        rows = self.read_rows(chunk)
        if not rows.frame.height:
            return None
        return compute_feature_moments(self._encode_rows(chunk, rows).values, expand)

    def build_columns(self, rows: _IndexedRows, chunk_index: "_ChunkIndex") -> RawColumns:
        """Convert all rows, or the sample, and attach the diagnostics of the files."""
        frame = drop_blank_columns(rows.frame, self.layout)
        row_locator = partial(chunk_index.locate_row, rows.global_indices)
        columns = build_raw_columns(
            frame, self.selection, self.layout.decimal_mark, row_locator=row_locator
        )
        columns.diagnostics[:0] = list(chunk_index.diagnostics)[:_MAX_LAYOUT_DIAGNOSTICS]
        if len(self.files.paths) > 1:
            columns.diagnostics.insert(0, FilesConcatenated(len(self.files.paths)))
        return columns

    def _encode_rows(self, chunk: Chunk, rows: _IndexedRows) -> RawColumns:
        """Convert the rows of one chunk to numbers, with the labels of `schema` if it is set."""
        chunk_index = _ChunkIndex()
        chunk_index.add_chunk(chunk)
        row_locator = partial(chunk_index.locate_row, rows.global_indices)
        convert = partial(
            build_raw_columns, decimal_mark=self.layout.decimal_mark, row_locator=row_locator
        )
        if self.schema is None:
            columns = convert(rows.frame, self.selection)
            mask_declared_codes(columns, self.selection)
            return columns

        labels, excluded = self.schema.labels, self.schema.set_aside
        values = np.full((len(self.names), rows.frame.height), np.nan)
        numeric_names = [name for name in self.names if name not in labels and name not in excluded]
        if numeric_names:
            selection = ColumnSelection(numeric_names, missing_values=self.selection.missing_values)
            numeric_columns = convert(rows.frame[numeric_names], selection)
            clear_missing_labels(numeric_columns)
            mask_declared_codes(numeric_columns, selection)
            values[np.isin(self.names, numeric_names)] = numeric_columns.values
        for name in labels.keys() - excluded.keys():
            cells = cast_to_text(rows.frame[name])
            values[self.names.index(name)] = encode_labels(cells, labels[name])
        return RawColumns(self.names, values, row_locator=row_locator)


class _ChunkOrigin(NamedTuple):
    global_offset: int
    first_number: int
    unit: str
    file_name: str


class _ChunkIndex:
    """The metadata of the chunks read so far. It maps a global row index to a file and a line."""

    def __init__(self) -> None:
        self.diagnostics: dict[Message, None] = {}
        """The layout diagnostics, as an ordered set."""
        self.text_file_ranges: dict[str, range] = {}
        """The global indices of each text file's lines."""
        self._origins: list[_ChunkOrigin] = []

    def add_chunk(self, chunk: Chunk) -> None:
        self.diagnostics |= dict.fromkeys(chunk.layout.diagnostics)
        if chunk.unit == "line":
            previous_range = self.text_file_ranges.get(chunk.path)
            start = chunk.global_offset if previous_range is None else previous_range.start
            self.text_file_ranges[chunk.path] = range(start, chunk.global_offset + chunk.length)
        self._origins.append(
            _ChunkOrigin(chunk.global_offset, chunk.first_number, chunk.unit, Path(chunk.path).name)
        )

    def locate_row(self, global_indices: Ints, row_index: int) -> str:
        global_index = int(global_indices[row_index])
        origin = next(
            origin for origin in reversed(self._origins) if origin.global_offset <= global_index
        )
        row_number = origin.first_number + global_index - origin.global_offset
        return f"{origin.unit} {row_number} of {origin.file_name}"


def _compute_sampling_keys(global_indices: Ints) -> Ints:
    """Map each row index to a distinct pseudorandom key, with SplitMix64.

    A hash of the row's values would select all duplicates of a row together, which biases a sample
    of categorical data. It would also depend on the units.
    """
    state = (global_indices.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    keys: Ints = state ^ (state >> np.uint64(31))
    return keys


def _select_sample(batches: Sequence[_IndexedRows], sample_size: int) -> _IndexedRows:
    """Return the `sample_size` rows with the smallest sampling keys, in input order."""
    rows = _concatenate_rows(batches)
    selected = np.sort(np.argsort(_compute_sampling_keys(rows.global_indices))[:sample_size])
    return _IndexedRows(rows.frame[selected], rows.global_indices[selected])


def _concatenate_rows(batches: Sequence[_IndexedRows]) -> _IndexedRows:
    global_indices = np.concatenate([rows.global_indices for rows in batches])
    return _IndexedRows(concatenate_frames([rows.frame for rows in batches]), global_indices)
