"""Partitioning of files into chunks of rows that any thread or worker can parse independently."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, TextIO, TypeVar

import numpy as np
import polars as pl

from sepset.io.decoding import BYTE_ORDER_MARK
from sepset.io.files import open_text, read_prefix
from sepset.io.tables import delimited, parquet, value_parsing
from sepset.io.tables.file_formats import SIGNATURE_LENGTH, FileFormat, detect_binary_format
from sepset.io.tables.layout import Layout
from sepset.io.tables.partitions import Partition, parse_partitions
from sepset.runtime.arrays import Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.formatting import format_names
from sepset.runtime.progress import Progress

TaskResult = TypeVar("TaskResult")

CHUNK_CELLS = 1 << 22
"""The target size of a Parquet chunk: 32 MiB of float64."""
CHUNK_CHARACTERS = 1 << 23
"""The target size of a text chunk."""
MAX_LINE_LENGTH = 1 << 24

_MIN_CHUNK_ROWS = 1000
_WIDE_TEXT_COLUMN_COUNT = 2000  # wider tables get larger chunks, to amortize per-column overhead
_HEAD_CHARACTERS = 1 << 20
_MAX_CONCURRENT_CHUNKS = 16
_PROGRESS_STEPS = 1000


class ParsedChunk(NamedTuple):
    """The rows of a chunk, before their conversion to numbers."""

    frame: pl.DataFrame
    row_numbers: Ints
    """Each row's one-based line number in a text file, or row number in a Parquet file."""


@dataclass(frozen=True)
class Chunk:
    """A range of rows in a Parquet file. The worker that reads it requires access to `path`."""

    unit: ClassVar[Literal["row", "line"]] = "row"

    path: str
    layout: Layout
    first_number: int
    """The one-based number of the first row or line, within the file."""
    length: int
    """The number of rows or lines."""
    completed_fraction: float
    """The fraction of the input that ends with this chunk."""
    global_offset: int = 0
    """The total length of all preceding chunks, over all files."""
    partition: Partition = field(default_factory=dict)
    casts: Sequence[pl.Expr] = ()

    @property
    def names(self) -> list[str]:
        """The columns of the file, and then those that only its directories have."""
        return list(dict.fromkeys([*self.layout.names, *self.partition]))

    def read_columns(self, names: Sequence[str]) -> ParsedChunk:
        """Parse the columns `names`."""
        if not self.partition:
            return self._read_file_columns(names)
        file_names = [name for name in names if name in self.layout.names]
        frame, row_numbers = self._read_file_columns(file_names or self.layout.names[:1])
        constants = [
            pl.Series(name, [value]).new_from_index(0, frame.height)
            for name, value in self.partition.items()
            if name not in self.layout.names
        ]
        return ParsedChunk(frame.hstack(constants)[list(names)], row_numbers)

    def _read_file_columns(self, names: Sequence[str]) -> ParsedChunk:
        column_indices = [self.layout.names.index(name) for name in names]
        query = parquet.scan_file(self.path).with_columns(self.casts).select(pl.nth(column_indices))
        frame = parquet.run_query(query.slice(self.first_number - 1, self.length), self.path)
        return ParsedChunk(frame, np.arange(self.first_number, self.first_number + frame.height))


@dataclass(frozen=True)
class _TextChunk(Chunk):
    """A range of lines. It stores their text, because a gzip stream is not seekable."""

    unit = "line"

    text: str = ""
    separator: str = ","

    def _read_file_columns(self, names: Sequence[str]) -> ParsedChunk:
        try:
            frame, line_numbers = delimited.parse_rows(
                self.text, self.separator, self.layout, self.first_number
            )
        except InputError as error:
            raise InputError(f"In {Path(self.path).name}: {error}") from None
        is_numeric = dict(zip(self.layout.names, self.layout.is_numeric, strict=True))
        columns = [
            _try_cast_to_float(frame[name]) if is_numeric[name] else frame[name] for name in names
        ]
        return ParsedChunk(pl.DataFrame(columns), line_numbers)


class FileSet(NamedTuple):
    """The files that form one table."""

    paths: Sequence[str]
    encoding: str | None
    """Of the text files. None selects detection."""


def iterate_chunks(files: FileSet) -> Iterator[Chunk]:
    """Yield the chunks of `files` in order, at least one per file.

    Raises:
        InputError: If the files differ in their column names or decimal marks.
    """
    paths, encoding = files
    partitions = parse_partitions(paths)
    global_offset = 0
    expected_names: set[str] = set()
    file_names_by_decimal_mark: dict[str, str] = {}
    for file_index, path in enumerate(paths):
        is_parquet = detect_binary_format(read_prefix(path, SIGNATURE_LENGTH)) is FileFormat.PARQUET
        chunks = (
            _iterate_parquet_chunks(path) if is_parquet else _iterate_text_chunks(path, encoding)
        )
        for chunk in chunks:
            expected_names = expected_names or set(chunk.layout.names)
            if mismatched_names := expected_names.symmetric_difference(chunk.layout.names):
                raise InputError(
                    f"The files must have the same columns, but only one of {Path(paths[0]).name} "
                    f"and {Path(path).name} has {format_names(sorted(mismatched_names))}."
                )
            if chunk.layout.decimal_mark:
                file_names_by_decimal_mark[chunk.layout.decimal_mark] = Path(path).name
            if len(file_names_by_decimal_mark) > 1:
                raise InputError(
                    f"{' and '.join(file_names_by_decimal_mark.values())} have different decimal "
                    "marks. Save them in the same format."
                )
            completed_fraction = (file_index + chunk.completed_fraction) / len(paths)
            yield replace(
                chunk,
                partition=partitions[file_index],
                global_offset=global_offset,
                completed_fraction=completed_fraction,
            )
            global_offset += chunk.length


def map_chunks(
    make_task: Callable[[], Callable[[Chunk], TaskResult]],
    files: FileSet,
    executor: Executor,
    label: str,
    *,
    remote: bool = True,
) -> Iterator[tuple[Chunk, TaskResult]]:
    """Yield each chunk of `files` with the result of a task, in order.

    The chunks run concurrently, in batches of doubling size. `make_task` is called once per batch,
    so a task can depend on the results of earlier batches.
    """
    chunks = iterate_chunks(files)
    progress = Progress(label, _PROGRESS_STEPS)
    max_batch_size = _MAX_CONCURRENT_CHUNKS
    if not remote:
        max_batch_size = min(max_batch_size, executor.thread_count)
    batch_size, completed_count = 1, 0
    while batch := list(islice(chunks, batch_size)):
        batch_label = f"{label}, chunks {completed_count + 1:,} to {completed_count + len(batch):,}"
        results = executor.map(make_task(), batch, batch_label, remote=remote)
        yield from zip(batch, results, strict=True)
        progress.update(int(_PROGRESS_STEPS * batch[-1].completed_fraction))
        completed_count += len(batch)
        batch_size = min(2 * batch_size, max_batch_size)


def _iterate_parquet_chunks(path: str) -> Iterator[Chunk]:
    query = parquet.scan_file(path)
    names = parquet.read_column_names(query, path)
    if not names:
        raise InputError(f"{path} is empty.")
    row_count = parquet.count_rows(query, path)
    layout, casts = Layout(names), parquet.read_enum_casts(path)
    max_length = max(CHUNK_CELLS // len(names), _MIN_CHUNK_ROWS)
    for start in range(0, max(row_count, 1), max_length):
        length = min(max_length, row_count - start)
        completed_fraction = (start + length) / max(row_count, 1)
        yield Chunk(path, layout, start + 1, length, completed_fraction, casts=casts)


def _iterate_text_chunks(path: str, encoding: str | None) -> Iterator[Chunk]:
    with open_text(path, encoding) as (file, raw_file, diagnostics):
        head = delimited.parse_head(_read_head(file, path).removeprefix(BYTE_ORDER_MARK))
        layout = replace(head.layout, diagnostics=diagnostics + head.layout.diagnostics)
        separator, line_number = head.separator, head.first_line_number
        column_count = len(layout.names)
        block_size = max(
            CHUNK_CHARACTERS, CHUNK_CHARACTERS * column_count // _WIDE_TEXT_COLUMN_COUNT
        )
        blocks = _iterate_blocks(head.text[head.body_offset :], file, block_size, separator, path)
        text = next(blocks)
        for next_block in chain(blocks, [None]):
            if next_block is None:
                end, diagnostics = delimited.find_footer(text, 0, separator, column_count)
                layout = replace(layout, diagnostics=layout.diagnostics + diagnostics)
            elif len(next_block) < block_size // 8:  # merged, so that a footer is not split
                text += next_block
                continue
            else:
                end = len(text) - 1  # excludes the final newline
            text = text[:end]
            line_count = text.count("\n") + 1 if text else 0
            completed_fraction = raw_file.tell() / Path(path).stat().st_size
            yield _TextChunk(
                path,
                layout,
                line_number,
                line_count,
                completed_fraction,
                text=text,
                separator=separator,
            )
            text = next_block or ""
            line_number += line_count


def _read_head(file: TextIO, path: str) -> str:
    """Read enough lines for layout detection."""
    head = _read_lines(file, _HEAD_CHARACTERS, path)
    while head.count("\n") < delimited.MIN_HEAD_LINES and len(head) < MAX_LINE_LENGTH:
        line = _read_lines(file, 1, path)
        if not line:
            break
        head += line
    return head


def _iterate_blocks(
    prefix: str, file: TextIO, block_size: int, separator: str, path: str
) -> Iterator[str]:
    """Yield `prefix` and the rest of `file`, split only at newlines outside quotes."""
    block = prefix + _read_lines(file, block_size, path)
    while True:
        block = delimited.strip_padding(block, separator)
        if delimited.has_quoted_cells(block, separator) and block.count('"') % 2:
            block += _read_until_closing_quote(file)
        yield block
        block = _read_lines(file, block_size, path)
        if not block:
            return


def _read_until_closing_quote(file: TextIO) -> str:
    """Read at most MAX_LINE_LENGTH characters. The parser reports a quote that remains open."""
    lines, remaining_length = [], MAX_LINE_LENGTH
    while remaining_length > 0 and (line := file.readline(remaining_length)):
        lines.append(line)
        remaining_length -= len(line)
        if line.count('"') % 2:
            break
    return "".join(lines)


def _read_lines(file: TextIO, min_length: int, path: str) -> str:
    """Read `min_length` characters, and continue to the end of the line."""
    text = file.read(min_length)
    if text.endswith("\n"):
        return text
    remainder = file.readline(MAX_LINE_LENGTH)
    if len(remainder) == MAX_LINE_LENGTH:
        raise InputError(
            f"Cannot read {path}: a line has more than {MAX_LINE_LENGTH:,} characters."
        )
    return text + remainder


def _try_cast_to_float(cells: pl.Series) -> pl.Series:
    """Cast `cells` if all are numbers or missing values.

    One invalid cell makes the parser read every column of a chunk as text.
    """
    if cells.dtype != pl.String:
        return cells
    numbers = value_parsing.parse_plain_numbers(cells, None)
    is_lossless = cells.filter(numbers.is_null()).is_in(value_parsing.MISSING_MARKERS).all()
    return numbers if is_lossless else cells
