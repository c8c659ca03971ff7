"""Mergeable statistics of the rows of a streamed table."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.moments import Moments
from sepset.data.raw_columns import MAX_ABSOLUTE_VALUE, RawColumns, check_finite_values
from sepset.io.tables.chunks import Chunk
from sepset.io.tables.totals import check_row_differs_from_sums
from sepset.runtime.arrays import Floats

_BLOCK_ROWS = 4096  # bounds the memory of the expanded features


class RowStatistics(NamedTuple):
    """The statistics of a range of consecutive rows."""

    moments: Moments
    minimums: Floats
    maximums: Floats
    last_row: Floats
    last_row_location: str

    @classmethod
    def from_columns(cls, columns: RawColumns) -> "RowStatistics":
        """Compute the statistics of `columns`. Raise InputError for an infinite value."""
        values = columns.values
        minimums, maximums = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
        max_magnitudes = np.maximum(-minimums, maximums)
        check_finite_values(columns, np.flatnonzero(max_magnitudes > MAX_ABSOLUTE_VALUE))
        return cls(
            moments=compute_feature_moments(values, lambda block: block),
            minimums=minimums,
            maximums=maximums,
            last_row=values[:, -1].copy(),
            last_row_location=columns.locate_row(values.shape[1] - 1),
        )

    def merge_with(self, following: "RowStatistics") -> "RowStatistics":
        """Return the statistics of these rows and the `following` rows together."""
        return following._replace(
            moments=self.moments + following.moments,
            minimums=np.fmin(self.minimums, following.minimums),
            maximums=np.fmax(self.maximums, following.maximums),
        )


class StatisticsAccumulator:
    """Merges chunk statistics in order, and checks each text file for a final row of totals."""

    def __init__(self) -> None:
        self._last_chunk: Chunk | None = None
        self._current_file: RowStatistics | None = None
        self._completed_files: RowStatistics | None = None

    def add_chunk(self, chunk: Chunk, statistics: RowStatistics | None) -> None:
        """Add the `statistics` of the next chunk, which are None if it has no rows."""
        if self._last_chunk and chunk.path != self._last_chunk.path:
            self._finish_file()
        self._last_chunk = chunk
        if statistics:
            self._current_file = _merge_statistics(self._current_file, statistics)

    def compute_total(self) -> RowStatistics:
        """Return the statistics of all rows. At least one row must have been added."""
        self._finish_file()
        assert self._completed_files
        return self._completed_files

    def _finish_file(self) -> None:
        statistics = self._current_file
        if statistics is None or self._last_chunk is None:
            return
        moments = statistics.moments
        if self._last_chunk.unit == "line" and moments.row_count >= MIN_ROW_COUNT:
            sums = moments.row_count * (moments.origin + moments.offset)
            check_row_differs_from_sums(
                statistics.last_row, sums - statistics.last_row, statistics.last_row_location
            )
        self._completed_files = _merge_statistics(self._completed_files, statistics)
        self._current_file = None


def compute_feature_moments(values: Floats, expand: Callable[[Floats], Floats]) -> Moments:
    """Return the moments of `expand(values)`, computed in blocks of rows."""
    starts = range(0, values.shape[1], _BLOCK_ROWS)
    blocks = (values[:, start : start + _BLOCK_ROWS] for start in starts)
    return reduce(add, (Moments.from_values(expand(block)) for block in blocks))


def _merge_statistics(preceding: RowStatistics | None, following: RowStatistics) -> RowStatistics:
    return preceding.merge_with(following) if preceding else following
