"""Square matrices with optional row and column labels, from delimited text or a data frame."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sepset.graph.edge_tables import MAX_TITLE_ROWS, is_data_frame
from sepset.io.csv_escaping import unescape_cell
from sepset.io.delimited_rows import iter_row_candidates
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_NUMBERS_BY_WORD = {"true": 1.0, "false": 0.0, "": 0.0, ".": 0.0}  # R prints a sparse 0 as "."
_SHAPE_ERROR = "An adjacency matrix must be square and numeric"


class LabeledMatrix(NamedTuple):
    """A square matrix whose rows and columns are both in the order of `labels`."""

    entries: Floats
    labels: list[str] | None


def read_matrix(matrix: Any) -> LabeledMatrix:
    """Convert an array, a nested list or a data frame, whose first column can be the row labels."""
    labels, row_labels = None, None
    if is_data_frame(matrix):
        import narwhals as nw

        frame = nw.from_native(matrix, eager_only=True)
        labels, index = list(map(str, frame.columns)), nw.maybe_get_index(frame)
        row_labels = None if index is None else list(map(str, index))
        if len(labels) == len(frame) + 1:
            labels, row_labels = labels[1:], list(map(str, frame[:, 0].to_list()))
            frame = frame[:, 1:]
        matrix = frame.to_numpy()
    try:
        entries = np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix, float)
    except (TypeError, ValueError):
        raise InputError(f"{_SHAPE_ERROR}.") from None
    if entries.ndim != 2 or entries.shape[0] != entries.shape[1]:
        raise InputError(f"An adjacency matrix must be square, not of shape {entries.shape}.")
    return _align_rows(entries, labels, row_labels)


def parse_matrix(text: str) -> LabeledMatrix:
    """Parse a delimited matrix, below an optional title."""
    for numbered_rows in iter_row_candidates(text):
        if matrix := _parse_rows(_drop_blank_columns([row for _, row in numbered_rows])):
            return matrix
    raise InputError(f"{_SHAPE_ERROR}, with an optional row and column of names.")


def _parse_rows(rows: list[list[str]]) -> LabeledMatrix | None:
    """Try each layout of the last rows: with both labels, with column labels, and without any."""
    width = len(rows[-1]) if rows else 0
    for size, has_row_labels, has_header in (
        (width - 1, True, True),
        (width, False, True),
        (width, False, False),
    ):
        title_length = len(rows) - size - has_header
        if size < 1 or not 0 <= title_length <= MAX_TITLE_ROWS:
            continue
        body = rows[-size:]
        if any(len(row) != width for row in body) or any(map(_is_data_row, rows[:title_length])):
            continue
        header = rows[title_length] if has_header else []
        if has_header and len(header) not in (size, width):
            continue
        labels = list(map(unescape_cell, header[-size:])) if has_header else None
        row_labels = [unescape_cell(row[0]) for row in body] if has_row_labels else None
        if labels and (len(set(labels) - {""}) < size or _is_unlabeled(rows[title_length:])):
            continue
        try:
            entries = np.array([list(map(_parse_entry, row[-size:])) for row in body])
        except ValueError as error:
            if size > 1 and labels and sorted(labels) == sorted(row_labels or ()):
                raise InputError(
                    f"{_SHAPE_ERROR}, but it has {str(error).partition(': ')[2]}."
                ) from None
            continue
        if size > 1 or not entries.any():  # under a wrong delimiter, a line is one cell
            return _align_rows(entries, labels, row_labels)
    return None


def _is_unlabeled(rows: list[list[str]]) -> bool:
    """Return whether `rows` are a square of entries, even if its first row has distinct values."""
    return len(rows) == len(rows[0]) and bool(rows[0][0].strip()) and _is_data_row(rows[0])


def _is_data_row(row: list[str]) -> bool:
    cells = [cell for cell in row[1:] if cell.strip()]
    is_entry = re.compile(r"(?i)\s*([-+]?[\d.,]+(e[-+]?\d+)?|true|false)\s*").fullmatch
    return bool(cells) and all(map(is_entry, cells)) and (len(cells) > 1 or bool(is_entry(row[0])))


def _parse_entry(cell: str) -> float:
    cell = cell.strip().lower()
    return _NUMBERS_BY_WORD[cell] if cell in _NUMBERS_BY_WORD else float(cell.replace(",", "."))


def _drop_blank_columns(rows: list[list[str]]) -> list[list[str]]:
    """Drop the columns at either side that a spreadsheet or a trailing delimiter has added."""
    filled = [index for row in rows for index, cell in enumerate(row) if cell.strip()]
    start, stop = min(filled, default=0), max(filled, default=0) + 1
    return [row[start:stop] for row in rows]


def _simplify_label(label: str) -> str:
    """Remove the differences that R's `make.names` or a change of case introduces."""
    return re.sub(r"\W", ".", label).casefold()


def _align_rows(
    entries: Floats, labels: list[str] | None, row_labels: Sequence[str] | None
) -> LabeledMatrix:
    """Sort the rows into the order of the columns. Row numbers are not labels."""
    if labels is None or row_labels is None or list(row_labels) == labels:
        return LabeledMatrix(entries, labels)
    for get_key in str, _simplify_label:
        positions = {get_key(label): position for position, label in enumerate(row_labels)}
        if sorted(positions) == sorted(map(get_key, labels)):
            order = [positions[get_key(label)] for label in labels]
            return LabeledMatrix(entries[order], [row_labels[position] for position in order])
    row_numbers = list(map(str, range(len(labels) + 1)))
    if list(row_labels) in (row_numbers[:-1], row_numbers[1:]):
        return LabeledMatrix(entries, labels)
    if labels == row_numbers[:-1]:
        return LabeledMatrix(entries, list(row_labels))
    unmatched_labels = sorted(set(row_labels).symmetric_difference(labels))
    raise InputError(
        "The row labels must be the column labels, in any order, but only one side has "
        f"{format_names(unmatched_labels)}."
    )
