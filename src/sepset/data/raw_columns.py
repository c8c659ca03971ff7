"""The output of every table reader: named numeric columns, before validation."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np

from sepset.data.moments import Moments
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import Message

Data: TypeAlias = Any
"""Paths or a glob pattern, a data frame of any library, a mapping of columns, or a 2-D array."""

MAX_COLUMN_COUNT = 25_000
"""At this width, the float64 correlation matrix occupies 5 GB."""
MAX_ABSOLUTE_VALUE = 1e290
"""A larger value is rejected like infinity. Sums of smaller values do not overflow float64."""


class StreamedSource(Protocol):
    """All rows of a table of which only a sample is in memory. The columns match the sample's."""

    @property
    def moments(self) -> Moments:
        """The moments of all rows."""

    @property
    def minimums(self) -> Floats:
        """The minimum of each column."""

    @property
    def maximums(self) -> Floats:
        """The maximum of each column."""

    def accumulate_moments(self, expand: Callable[[Floats], Floats], executor: Executor) -> Moments:
        """Read all rows again, and return the moments of the features `expand(block)`."""

    def invalidate_moments(self, positions: Sequence[int]) -> "StreamedSource":
        """Return a source in which the moments of the columns at `positions` are NaN."""


@dataclass
class RawColumns:
    """Columns in input order."""

    names: list[str]
    values: Floats
    """Shape (column_count, row_count). NaN if missing; a category is an index into `labels`."""
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The category labels of each text column: in their declared order, or else sorted."""
    set_aside: dict[str, Message] = field(default_factory=dict)
    """The columns that the reader excluded, each with the reason."""
    diagnostics: list[Message] = field(default_factory=list)
    declared_categorical: set[str] = field(default_factory=set)
    """The columns that have a categorical dtype in the source data frame."""
    declared_ordinal: set[str] = field(default_factory=set)
    """The columns that have an ordered categorical dtype in the source data frame."""
    labeled_codes: set[str] = field(default_factory=set)
    """The columns whose labels are in the order of numeric codes, which may be ordinal."""
    date_names: set[str] = field(default_factory=set)
    """The columns whose values are dates, as seconds since 1970."""
    screened_out_count: int = 0
    """The number of further columns that the option `target` considered and left out."""
    line_numbers: Ints | None = None
    """For a text file or a worksheet, the line number of each row."""
    row_locator: Callable[[int], str] | None = None
    """For files that were read in chunks, maps a row index to its file and line."""
    stream: StreamedSource | None = None
    """The complete table, if `values` is a sample."""

    def locate_row(self, row_index: int) -> str:
        """Return the location of a row in the input, for use in an error message."""
        if self.row_locator:
            return self.row_locator(row_index)
        if self.line_numbers is None:
            return f"row {row_index + 1}"
        return f"row {row_index + 1} (line {self.line_numbers[row_index]})"


def make_default_names(column_count: int) -> list[str]:
    """Return the names X1, X2, ... for a table without a header."""
    return [f"X{index + 1}" for index in range(column_count)]


def check_unique_names(names: list[str]) -> None:
    """Raise InputError if `names` contains a duplicate."""
    if duplicates := [name for name, frequency in Counter(names).items() if frequency > 1]:
        raise InputError(f"More than one column is named {format_names(duplicates)}. Rename them.")


def check_column_count(column_count: int) -> None:
    """Raise InputError if `column_count` exceeds MAX_COLUMN_COUNT."""
    if column_count > MAX_COLUMN_COUNT:
        raise InputError(
            f"Too many columns: the table has {column_count:,}, and the limit is "
            f"{MAX_COLUMN_COUNT:,}. Each row must be an observation, and each column a variable."
        )


def check_finite_values(columns: RawColumns, column_indices: Ints) -> None:
    """Raise InputError for the first value in `column_indices` above MAX_ABSOLUTE_VALUE."""
    for column_index in column_indices:
        values = columns.values[column_index]
        invalid_rows = np.flatnonzero(np.abs(values) > MAX_ABSOLUTE_VALUE)
        if invalid_rows.size:
            raise InputError(
                f"Column {columns.names[column_index]!r} contains {values[invalid_rows[0]]} in "
                f"{columns.locate_row(invalid_rows[0])}. Correct the value, or mark it as missing."
            )
