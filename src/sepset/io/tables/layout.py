"""Detection of a table's title, header and footer from the first and last records of a file."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from sepset.data.raw_columns import check_unique_names, make_default_names
from sepset.io.csv_escaping import unescape_cell
from sepset.io.tables import value_parsing
from sepset.io.tables.value_parsing import DecimalMark
from sepset.runtime.arrays import Bools, Floats
from sepset.runtime.messages import Message

Record = list[str]

_AGGREGATE_LABEL = re.compile(
    r"(grand |sub)?(totals?|sum|mean|average|median|std|sd|min|max|count):?", re.IGNORECASE
)
_MAX_PREVIEW_LENGTH = 40

# Empirical thresholds for a numeric header. Lower values misread more data rows as headers.
_MIN_CONSECUTIVE_HEADER_LENGTH = 5  # consecutive numbers that are a header without other evidence
_MIN_ATYPICAL_HEADER_LENGTH = 3  # increasing numbers that are a header if all are atypical
_MIN_NONINTEGER_FRACTION = 0.8  # of a column's values, for an integer to be atypical


class TextSkipped(Message):
    template = "Skipped the text {region}, starting at {preview!r}."
    region: str
    preview: str


class DecimalPointAssumed(Message):
    template = "Parsed the point in {cell!r} as a decimal mark, not as a thousands separator."
    cell: str


class NumericHeaderDetected(Message):
    template = "Parsed the first row ({preview!r}) as the column names."
    preview: str


class DefaultNamesAssigned(Message):
    template = "Detected no header, and named the columns X1, X2 and so on."


class RowNamesDetected(Message):
    template = "The header is one name short, so the first column was parsed as row names."


@dataclass(frozen=True)
class Layout:
    """The information that is required to parse any range of a file's rows."""

    names: list[str]
    first_row_index: int = 0
    """The number of records above the first data row."""
    generated_names: list[str] = field(default_factory=list)
    """The names of the columns that have no name in the file."""
    is_numeric: list[bool] = field(default_factory=list)
    """For each column, whether its first cells are all numbers or missing values."""
    decimal_mark: DecimalMark | None = None
    diagnostics: list[Message] = field(default_factory=list)


def detect_layout(records: list[Record]) -> Layout:
    """Classify the first `records` as title, header, units and data. One must be nonblank."""
    grid = _CellGrid(records)
    data_index = grid.find_first_data_record()
    diagnostics: list[Message] = []
    if grid.decimal_mark is None and (cell := grid.find_cell_with_decimal_point()):
        diagnostics.append(DecimalPointAssumed(cell))

    header_candidates = [index for index in grid.dense_indices if index < data_index]
    if header_candidates:
        header_index = max(header_candidates, key=grid.score_header)
    elif grid.is_numeric_header(data_index):
        header_index = data_index
        diagnostics.append(NumericHeaderDetected(_format_preview(records[data_index])))
    else:
        first_row_index = next(filter(grid.is_sparse_data_row, range(data_index)), data_index)
        diagnostics += describe_skipped_text(records[:first_row_index], "above the table")
        diagnostics.append(DefaultNamesAssigned())
        names = make_default_names(grid.column_count)
        is_numeric = grid.find_plain_numeric_columns(first_row_index)
        return Layout(names, first_row_index, names, is_numeric, grid.decimal_mark, diagnostics)

    first_row_index = header_index + 1
    while first_row_index < data_index and grid.is_units_or_blank(first_row_index):
        first_row_index += 1
    diagnostics += describe_skipped_text(records[:header_index], "above the header")
    diagnostics += describe_skipped_text(
        records[header_index + 1 : first_row_index], "below the header"
    )
    header = [unescape_cell(cell) for cell in records[header_index]]
    header[0] = header[0].removeprefix("# ")  # numpy.savetxt writes the header as a comment
    while len(header) > grid.column_count and not header[-1]:
        header.pop()
    if len(header) == grid.used_column_count - 1 and grid.has_row_names(first_row_index):
        header.insert(0, "")
        diagnostics.append(RowNamesDetected())
    if len(header) >= grid.used_column_count:
        header += [""] * (grid.column_count - len(header))
    names = [cell or f"column {index + 1}" for index, cell in enumerate(header)]
    check_unique_names(names)
    generated_names = [name for name, cell in zip(names, header, strict=True) if not cell]
    is_numeric = grid.find_plain_numeric_columns(first_row_index)[: len(names)]
    is_numeric += [False] * (len(names) - len(is_numeric))
    return Layout(
        names, first_row_index, generated_names, is_numeric, grid.decimal_mark, diagnostics
    )


def count_footer_records(records: list[Record], column_count: int) -> int:
    """Count the trailing `records` that are footnotes, aggregates or blank."""
    cell_frequencies = Counter(chain.from_iterable(records))
    for footer_length, record in enumerate(reversed(records)):
        cells = [cell for cell in record if cell.strip()]
        if not cells:
            continue
        text = value_parsing.normalize_text(pl.Series(cells))
        is_number = (
            value_parsing.parse_numbers(text, ".").is_not_null()
            | value_parsing.parse_numbers(text, ",").is_not_null()
        )
        is_aggregate = is_number.any() and _AGGREGATE_LABEL.fullmatch(text[0])
        is_footnote = not is_number[0] and (len(cells) == 1 or len(record) < column_count)
        if cell_frequencies[cells[0]] > 1 or not (is_aggregate or is_footnote):
            return footer_length
    return 0


def describe_skipped_text(records: list[Record], region: str) -> list[Message]:
    """Return a diagnostic that cites the first nonblank record, if there is one."""
    nonblank_records = [record for record in records if not is_blank(record)]
    if not nonblank_records:
        return []
    return [TextSkipped(region, _format_preview(nonblank_records[0]))]


def is_blank(record: Record) -> bool:
    """Return whether `record` contains only whitespace."""
    return not "".join(record).strip()


def _format_preview(record: Record) -> str:
    text = ", ".join(cell.strip() for cell in record if cell.strip())
    if len(text) <= _MAX_PREVIEW_LENGTH:
        return text
    return f"{text[: _MAX_PREVIEW_LENGTH - 3]}..."


class _CellGrid:
    """The first records, padded to a rectangle, with each cell classified.

    The second half of the nonblank records is assumed to be data, and is the reference against
    which the other records are classified. The masks have one additional blank row at the end.
    """

    def __init__(self, records: list[Record]) -> None:
        self._records = records
        nonblank_indices = [index for index, record in enumerate(records) if not is_blank(record)]
        reference_indices = nonblank_indices[len(nonblank_indices) // 2 :]
        self._last_reference_index = reference_indices[-1]
        record_lengths = Counter(len(records[index]) for index in reference_indices)
        self.column_count = record_lengths.most_common(1)[0][0]

        padding = [""] * self.column_count
        padded_records = ((record + padding)[: self.column_count] for record in [*records, []])
        text = value_parsing.normalize_text(pl.Series(list(chain.from_iterable(padded_records))))
        shape = -1, self.column_count
        self.decimal_mark = value_parsing.detect_decimal_mark(text)
        numbers = value_parsing.parse_numbers(text, self.decimal_mark or ".")
        self._values: Floats = numbers.to_numpy().reshape(shape).clip(-1e300, 1e300)
        is_missing = value_parsing.is_missing_marker(text)
        is_missing |= value_parsing.is_ambiguous_missing_marker(text)
        self._is_filled: Bools = (text != "").to_numpy().reshape(shape)
        self._is_number: Bools = ~np.isnan(self._values)
        self._is_text: Bools = ~self._is_number & ~is_missing.to_numpy().reshape(shape)

        number_counts = self._is_number[reference_indices].sum(axis=0)
        text_counts = self._is_text[reference_indices].sum(axis=0)
        self._is_numeric_column: Bools = number_counts > text_counts
        used_columns = np.flatnonzero(self._is_filled[reference_indices].any(axis=0))
        self.used_column_count = int(used_columns.max(initial=0)) + 1
        """The column count without trailing empty columns."""
        filled_counts = self._is_filled.sum(axis=1)
        median_filled_count = np.median(filled_counts[reference_indices])
        self.dense_indices = [
            index for index in nonblank_indices if 2 * filled_counts[index] > median_filled_count
        ] or nonblank_indices
        """The records with more than half as many nonempty cells as a typical data row."""

    def find_first_data_record(self) -> int:
        """Return the index of the first dense record that resembles the reference records."""
        for index in self.dense_indices:
            record = self._records[index]
            is_candidate = len(record) >= self.used_column_count and not record[0].startswith("# ")
            if is_candidate and self._resembles_data(index):
                return index
        return self.dense_indices[0] + 1

    def score_header(self, index: int) -> tuple[int, bool]:
        """Rank a header candidate. Names are more often distinct than group labels or units."""
        distinct_count = len(set(self._records[index]) - {""})
        return distinct_count, bool(self._is_filled[index + 1].any())

    def is_numeric_header(self, index: int) -> bool:
        """Return whether a mostly numeric record is a header, such as 1,2,3 or a list of years."""
        column_mask = self._is_numeric_column & self._is_number[index]
        values = self._values[index, column_mask]
        if (np.diff(values) <= 0).any():
            return False
        if self._is_text[index, self._is_numeric_column].any():
            return not (values % 1).any()
        if len(values) < 2:
            return False
        data = self._values[index + 1 :, column_mask]
        minimums, maximums = np.fmin.reduce(data), np.fmax.reduce(data)
        noninteger_counts = (np.abs(data - np.round(data)) > 0).sum(axis=0)
        noninteger_fractions = noninteger_counts / self._is_number.sum(axis=0)[column_mask]
        is_atypical = (values == np.round(values)) & (
            noninteger_fractions > _MIN_NONINTEGER_FRACTION
        )
        is_atypical |= (values < 2 * minimums - maximums) | (values > 2 * maximums - minimums)
        if (np.diff(values) == 1).all():
            is_mostly_atypical = 2 * is_atypical.sum() > len(values)
            return bool(len(values) >= _MIN_CONSECUTIVE_HEADER_LENGTH or is_mostly_atypical)
        return bool(len(values) >= _MIN_ATYPICAL_HEADER_LENGTH and is_atypical.all())

    def is_sparse_data_row(self, index: int) -> bool:
        """Return whether a record is a data row with many missing values, rather than a title."""
        return bool(
            len(self._records[index]) == self.column_count
            and self._is_number[index].any()
            and not self.is_units_or_blank(index)
        )

    def is_units_or_blank(self, index: int) -> bool:
        """Return whether a record is blank, or has text but no number in the numeric columns."""
        if self._is_number[index, self._is_numeric_column].any():
            return False
        return bool(
            self._is_text[index, self._is_numeric_column].any()
            or set(self._records[index]) <= {"-", ""}
            or not self._is_filled[index].any()
        )

    def has_row_names(self, first_row_index: int) -> bool:
        """Return whether the first column can be R's row names: unique, and not fractional."""
        records = self._records[first_row_index:]
        cells = [record[0] for record in records if len(record) == self.column_count]
        has_fractions = (self._values[first_row_index:, 0] % 1 > 0).any()
        return len(set(cells)) == len(cells) and not has_fractions

    def find_cell_with_decimal_point(self) -> str | None:
        """Return the first noninteger cell, if it is written with a point."""
        coordinates = np.argwhere(self._values % 1 > 0)
        if not len(coordinates):
            return None
        record_index, column_index = coordinates[0].tolist()
        cell: str = self._records[record_index][column_index]
        return cell if "." in cell else None

    def find_plain_numeric_columns(self, first_row_index: int) -> list[bool]:
        """Return the mask of the columns that the CSV parser can try to read as floats."""
        if self.decimal_mark == ",":
            return [False] * self.column_count
        has_text = self._is_text[first_row_index : self._last_reference_index].any(axis=0)
        return list((self._is_numeric_column & ~has_text).tolist())

    def _resembles_data(self, index: int) -> bool:
        if not self._is_numeric_column.any():
            return self._has_recurring_cells(index)
        number_count = self._is_number[index, self._is_numeric_column].sum()
        return bool(number_count > self._is_text[index, self._is_numeric_column].sum())

    def _has_recurring_cells(self, index: int) -> bool:
        """Return whether at least half of a record's cells occur again in their columns."""
        later_records = [
            record for record in self._records[index + 1 :] if len(record) >= self.used_column_count
        ]
        columns = zip(*later_records, strict=False)
        is_recurring = [
            cell in column
            for cell, column in zip(self._records[index], columns, strict=False)
            if cell
        ]
        return 2 * sum(is_recurring) >= len(is_recurring) > 0
