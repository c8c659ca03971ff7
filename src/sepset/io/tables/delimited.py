"""The reader of delimited text, such as CSV and TSV.

Every transformation of the text preserves line numbers, so that error messages can cite them.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import polars as pl

from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.io.decoding import normalize_newlines
from sepset.io.tables.dataframes import build_raw_columns
from sepset.io.tables.layout import (
    Layout,
    Record,
    count_footer_records,
    describe_skipped_text,
    detect_layout,
    is_blank,
)
from sepset.io.tables.totals import check_no_totals_row
from sepset.io.tables.value_parsing import MISSING_MARKERS
from sepset.runtime.arrays import Bools, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_count
from sepset.runtime.messages import Message

MIN_HEAD_LINES = 16
"""The layout is detected from at least this many lines, however long they are."""

_MAX_HEAD_LINES = 400
_MAX_HEAD_CHARACTERS = 100_000
_MAX_FOOTER_LINES = 30
_MAX_INSPECTED_LINE_LENGTH = 100_000  # below the field size limit of the csv module
_SEPARATORS = "\t;|, "  # in order of preference: the rarest within cells comes first


class ParsedHead(NamedTuple):
    """The result of analyzing the first lines of a text."""

    text: str
    """The whole text, without padding."""
    separator: str
    layout: Layout
    body_offset: int
    """The offset in `text` of the first data row."""

    @property
    def first_line_number(self) -> int:
        """The line number of the first data row."""
        return self.text.count("\n", 0, self.body_offset) + 1


def read_delimited(
    text: str, selection: ColumnSelection, separator: str | None = None
) -> RawColumns:
    """Parse the selected columns of `text`. By default, `separator` is detected."""
    head = parse_head(normalize_newlines(text), separator)
    text, separator, layout, body_offset = head
    footer_offset, footer_diagnostics = find_footer(text, body_offset, separator, len(layout.names))
    frame, line_numbers = parse_rows(
        text[body_offset:footer_offset], separator, layout, head.first_line_number
    )
    frame = drop_blank_columns(frame, layout)
    columns = build_raw_columns(frame, selection, layout.decimal_mark, line_numbers)
    columns.diagnostics[:0] = layout.diagnostics + footer_diagnostics
    check_no_totals_row(columns)
    return columns


def parse_head(text: str, separator: str | None = None) -> ParsedHead:
    """Detect the separator, unless it is given, and the layout of `text`."""
    separator = separator or _detect_separator(text)
    text = strip_padding(text, separator)
    records, record_offsets = _parse_head_records(text, separator)
    if all(map(is_blank, records)):
        raise InputError("No table was detected: the first lines are blank.")
    layout = detect_layout(records)
    return ParsedHead(text, separator, layout, record_offsets[layout.first_row_index])


def find_footer(
    text: str, body_offset: int, separator: str, column_count: int
) -> tuple[int, list[Message]]:
    """Return the offset at which the data rows end, and a diagnostic if a footer follows."""
    end = len(text)
    while end > body_offset and text[end - 1] == "\n":
        end -= 1
    line_ends = [end]
    while len(line_ends) <= _MAX_FOOTER_LINES:
        newline = text.rfind("\n", body_offset, line_ends[0])
        if newline < 0 or text.count('"', newline, line_ends[0]) % 2:
            break
        line_ends.insert(0, newline)
    lines = text[line_ends[0] + 1 : end].split("\n")
    truncated_lines = (line[:_MAX_INSPECTED_LINE_LENGTH] for line in lines)
    records = list(csv.reader(truncated_lines, delimiter=separator))
    footer_length = count_footer_records(records, column_count)
    footer = records[len(records) - footer_length :]
    return line_ends[-1 - footer_length], describe_skipped_text(footer, "below the table")


def parse_rows(
    body: str, separator: str, layout: Layout, first_line_number: int
) -> tuple[pl.DataFrame, Ints]:
    """Parse a sequence of complete rows. Return the nonblank rows and their line numbers."""
    column_count = len(layout.names)
    if not body:
        return pl.DataFrame(schema=layout.names), np.empty(0, np.int64)
    body = _clear_comment_lines(body, separator, column_count)
    is_quoted = has_quoted_cells(body, separator)
    placeholder_row = separator * (column_count - 1)  # Polars infers the width from the first line
    content = f"{placeholder_row}\n{body}\n".encode()

    def try_parse(is_numeric: list[bool], *, truncate: bool = True) -> pl.DataFrame | None:
        dtypes = [pl.Float64 if numeric else pl.String for numeric in is_numeric]
        try:
            return pl.read_csv(
                content,
                has_header=False,
                separator=separator,
                quote_char='"' if is_quoted else None,
                schema=dict(zip(layout.names, dtypes, strict=True)),
                null_values=_select_null_values(is_numeric),
                truncate_ragged_lines=truncate,
            )[1:]
        except pl.exceptions.ComputeError:
            return None

    frame = None if is_quoted else try_parse(layout.is_numeric, truncate=False)
    if frame is not None and _has_one_full_row_per_line(frame, content):
        return frame, np.arange(first_line_number, first_line_number + frame.height)
    line_numbers, has_content = _scan_rows(
        content, separator, is_quoted, column_count, first_line_number
    )
    if frame is None and any(layout.is_numeric):
        frame = try_parse(layout.is_numeric)
    if frame is None:
        frame = try_parse([False] * column_count)
    if frame is None or frame.height != len(line_numbers):
        raise InputError(
            "The quotes in the file are unbalanced. Enclose a cell that contains a quote in "
            "quotes, and double the inner quote."
        )
    if not has_content.all():
        frame = frame.filter(has_content)
    return frame, line_numbers[has_content]


def drop_blank_columns(frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Drop the columns that have neither a name nor a value."""
    null_counts = dict(zip(frame.columns, frame.null_count().row(0), strict=True))
    blank_names = [
        name for name in layout.generated_names if null_counts.get(name) == frame.height > 0
    ]
    return frame.drop(blank_names) if blank_names else frame


def has_quoted_cells(body: str, separator: str) -> bool:
    """Return whether a cell starts with a quote. A quote within a cell is a literal character."""
    return '"' in body and (body[0] == '"' or f'{separator}"' in body or '\n"' in body)


def strip_padding(text: str, separator: str) -> str:
    """Remove the spaces that align space-separated cells or surround quoted cells."""
    if separator == " ":
        text = _replace_all(text, r"[ \t]{2,}|\t", " ")
        return _replace_all(text, "(?m)^ | $", "")
    if '"' not in text:
        return text
    separator_pattern = re.escape(separator) if separator == "|" else separator
    text = _replace_all(text, f'(?m)(^|{separator_pattern}) +"([^"\n]*)"', '$1"$2"')
    return _replace_all(text, f'(?m)" +($|{separator_pattern})', '"$1')


def _select_null_values(is_numeric: list[bool]) -> list[str]:
    """Return the markers that are safe for all columns. In a text column, NA can be a label."""
    if not any(is_numeric):
        return [""]
    if all(is_numeric):
        return list(MISSING_MARKERS)
    return [marker for marker in MISSING_MARKERS if marker != "NA"]


def _has_one_full_row_per_line(frame: pl.DataFrame, content: bytes) -> bool:
    """Return whether `_scan_rows` can be skipped after a strict parse, which rejects long lines.

    If every line ends in a number, no line is short or blank either.
    """
    last_column = frame.to_series(-1)
    if last_column.dtype != pl.Float64 or last_column.has_nulls():
        return False
    return frame.height + 1 == np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))


def _scan_rows(
    content: bytes, separator: str, is_quoted: bool, column_count: int, first_line_number: int
) -> tuple[Ints, Bools]:
    """Return each row's line number and the mask of the nonblank rows.

    Raises:
        InputError: For an unclosed quote, or for a ragged row, which Polars would pad or truncate.
    """
    data = np.frombuffer(content, np.uint8, offset=column_count)  # skips the placeholder row
    row_ends = np.flatnonzero(data == ord("\n"))
    is_separator = data == ord(separator)
    line_numbers = np.arange(first_line_number, first_line_number + len(row_ends))
    if is_quoted:
        is_in_quotes = np.logical_xor.accumulate(data == ord('"'))
        is_separator &= ~is_in_quotes
        line_numbers = line_numbers[np.r_[True, ~is_in_quotes[row_ends[:-1]]]]
        row_ends = row_ends[~is_in_quotes[row_ends]]
        if is_in_quotes[-1]:
            raise InputError(f"Line {line_numbers[-1]} opens a quote that is never closed.")
    row_starts = np.r_[0, row_ends[:-1] + 1]
    separator_offsets = np.flatnonzero(is_separator)
    first_separators = np.asarray(separator_offsets.searchsorted(row_starts))
    cell_counts = np.diff(first_separators, append=len(separator_offsets)) + 1
    is_content = data > ord(" ")
    is_content[separator_offsets] = False
    has_content: Bools = np.logical_or.reduceat(is_content, row_starts)

    is_ragged = has_content & (cell_counts < column_count)
    long_rows = np.flatnonzero(cell_counts > column_count)
    if long_rows.size:  # a long row is valid if its surplus cells are empty
        surplus_starts = separator_offsets[first_separators[long_rows] + column_count - 1]
        surplus_bounds = np.c_[surplus_starts, row_ends[long_rows]].ravel()
        is_ragged[long_rows] = np.logical_or.reduceat(is_content, surplus_bounds)[::2]
    if is_ragged.any():
        row_index = int(is_ragged.argmax())
        cell_count = int(cell_counts[row_index])
        if cell_count > column_count:
            remedy = f"Name every column, and quote each cell that contains {separator!r}."
        else:
            remedy = "Mark each missing value, for example with NA, or delete the line."
        raise InputError(
            f"Line {line_numbers[row_index]} has {format_count(cell_count, 'cell')}, but the "
            f"table has {format_count(column_count, 'column')}. {remedy}"
        )
    return line_numbers, has_content


def _iterate_head_lines(text: str) -> Iterator[str]:
    offset = 0
    for line_index in range(_MAX_HEAD_LINES):
        if offset >= len(text) or (line_index >= MIN_HEAD_LINES and offset >= _MAX_HEAD_CHARACTERS):
            return
        line_end = text.find("\n", offset) + 1 or len(text)
        yield text[offset:line_end]
        offset = line_end


def _parse_head_records(text: str, separator: str) -> tuple[list[Record], list[int]]:
    """Return the first records, and the offsets of their boundaries in `text`."""
    lines = list(_iterate_head_lines(text))
    line_offsets = np.cumsum([0, *map(len, lines)]).tolist()
    reader = csv.reader(lines, delimiter=separator)
    records, record_offsets = [], [0]
    try:
        for record in reader:
            records.append(record)
            record_offsets.append(line_offsets[reader.line_num])
    except csv.Error:
        line_number = line_offsets.index(record_offsets[-1]) + 1
        raise InputError(
            f"Line {line_number} has an oversized cell or an unclosed quote."
        ) from None
    return records, record_offsets


def _detect_separator(text: str) -> str:
    """Run csv.Sniffer on the first lines, with each cell masked so that it cannot mislead it."""
    sample = "".join(
        line[:_MAX_INSPECTED_LINE_LENGTH]
        for line in _iterate_head_lines(text)
        if not line.startswith("# ")
    )
    sample = _replace_all(sample, '"[^"]*"', "x")
    sample = _replace_all(sample, r"[^\t;|, \n]+", "x")
    sample = _replace_all(sample, " {2,}", " ")
    sample = _replace_all(sample, r" ([\t;|,]) ?|([\t;|,]) ", "$1$2")
    lines = [line.strip(" ") for line in sample.split("\n") if "x" in line]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    body_lines = lines[len(lines) // 2 :]  # below any title
    for candidate_lines in (lines[:10], body_lines[:5], body_lines[:1], lines[:1]):
        with suppress(csv.Error):
            separator = sniffer.sniff("\n".join(candidate_lines), _SEPARATORS).delimiter
            if not body_lines or separator in body_lines[0]:
                return separator
    raise InputError(
        "The text has only one column. Separate the cells by commas, semicolons, tabs or spaces."
    )


def _clear_comment_lines(body: str, separator: str, column_count: int) -> str:
    """Blank each line that starts with #, unless it is a full row such as `#1,...`."""
    if "#" not in body:
        return body

    def clear_comment(match: re.Match[str]) -> str:
        line = match[0]
        is_comment = line.startswith("# ") or line.count(separator) < column_count - 1
        return "" if is_comment else line

    return re.sub("(?m)^#.*", clear_comment, body)


def _replace_all(text: str, pattern: str, replacement: str) -> str:
    """Substitute with the regular expression engine of Polars, which runs in linear time."""
    return str(pl.Series([text]).str.replace_all(pattern, replacement).item())
