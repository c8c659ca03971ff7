"""Covariance files: a line with the sample size, the variable names, and the matrix.

The matrix is a lower triangle, as in Tetrad's format, or is square. It can have row labels.
"""

import re
from contextlib import suppress
from itertools import cycle

import numpy as np

from sepset.data.covariance import ENTRY_TOLERANCE, Covariance
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.io.delimited_rows import iter_row_candidates
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError

_PREFIX_PATTERN = re.compile(
    r"(?i)(?:[^\r\n]*+[\r\n]++){0,5}?"  # a title, or Tetrad's /covariance
    r'[ \t"]*+(?:n *[=:,;\t] *)?(?P<sample_size>\d{1,18})[ \t,;|"]*+(?=[\r\n])'
)
_SAMPLE_CHARACTERS = 1 << 20
_PREFIX_LINE_COUNT = 8
_MIN_CHECKED_COLUMNS, _MAX_CHECKED_COLUMNS = 2, 100
_SYMMETRY_TOLERANCE = 100 * ENTRY_TOLERANCE


def has_covariance_prefix(text: str) -> bool:
    """Return whether `text` starts with a sample size, names and the first row of a matrix."""
    return _split_matrix(text[:_SAMPLE_CHARACTERS], is_prefix=True) is not None


def parse_covariance(text: str) -> Covariance | None:
    """Parse `text`. Return None if it is in another format."""
    if not has_covariance_prefix(text) or not (parts := _split_matrix(text, is_prefix=False)):
        return None
    sample_size, names, rows = parts
    return Covariance(rows, sample_size, names)


def check_not_covariance(columns: RawColumns, selection: ColumnSelection) -> None:
    """Raise InputError if the table is a covariance or correlation matrix, which lacks its n."""
    row_count = columns.values.shape[1]
    label_column_count = len(selection.available_names) - row_count
    if label_column_count not in (0, 1):
        return
    row_indices = {name: index for index, name in enumerate(selection.available_names[-row_count:])}
    positions = [position for position, name in enumerate(columns.names) if name in row_indices]
    positions = positions[:_MAX_CHECKED_COLUMNS]
    rows = [row_indices[columns.names[position]] for position in positions]
    matrix = columns.values[np.ix_(positions, rows)]
    if len(positions) >= _MIN_CHECKED_COLUMNS and _resembles_covariance(matrix):
        if not (matrix % 1).any():  # a few integers can be symmetric by chance
            return
        raise InputError(
            "The table is a covariance or correlation matrix, which also requires its sample size "
            "n. Pass sepset.Covariance(matrix, n), or write n on the first line of the file."
        )


def _resembles_covariance(matrix: Floats) -> bool:
    """Return whether `matrix` is symmetric or triangular, with entries that variances bound."""
    with np.errstate(all="ignore"):
        matrix = np.where(np.isnan(matrix), matrix.T, matrix)
        scale = np.sqrt(matrix.diagonal())
        correlation = matrix / scale / scale[:, None]
        is_symmetric = np.abs(correlation - correlation.T) < _SYMMETRY_TOLERANCE
        is_bounded = np.abs(correlation) < 1 + _SYMMETRY_TOLERANCE
        return bool((is_symmetric & is_bounded).all())


def _split_matrix(text: str, *, is_prefix: bool) -> tuple[int, list[str], list[list[float]]] | None:
    """Return the sample size, the names and the rows. For a prefix, only the first rows."""
    prefix = _PREFIX_PATTERN.match(text)
    if prefix is None:
        return None
    body = text[prefix.end() :].replace("\N{MINUS SIGN}", "-")
    if is_prefix:
        body = "\n".join(body.strip().splitlines()[:_PREFIX_LINE_COUNT])
    for candidate in iter_row_candidates(body):
        names, *rows = [list(filter(None, map(str.strip, row))) for _, row in candidate] or [[]]
        if len(names) < 2 or not rows:
            continue
        keys = [name.lower() for name in names]
        if rows[0][0].lower() in keys[:2]:  # row labels, below an empty or a named corner cell
            start = keys.index(rows[0][0].lower())
            names, labeled_rows = names[start:], zip(rows, cycle(keys[start:]))
            rows = [row[1:] if row[0].lower() == key else [] for row, key in labeled_rows]
        with suppress(ValueError):
            matrix = [[float(cell.replace(",", ".")) for cell in row] for row in rows]
            is_triangular = len(matrix[0]) == 1
            is_square = len(matrix[0]) == len(names) and _starts_symmetric(matrix)
            if is_triangular or is_square:
                return int(prefix["sample_size"]), names, matrix
    return None


def _starts_symmetric(rows: list[list[float]]) -> bool:
    """Distinguish a square matrix from observations below a title that is a number."""
    corner = [row[:3] for row in rows[:3]]
    if len(corner) < 2 or {len(row) for row in corner} != {len(corner)}:
        return False
    return _resembles_covariance(np.array(corner))
