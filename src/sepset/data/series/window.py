"""The table of lagged windows: one row per time step, one column per variable and lag."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.exclusions import ConstantInSelectedRows
from sepset.data.moments import Moments
from sepset.data.profile import ColumnProfile, profile_columns
from sepset.data.raw_columns import MAX_COLUMN_COUNT, RawColumns
from sepset.data.series.timeline import Timeline
from sepset.data.table import Table, Window
from sepset.graph.lagged import format_lagged_name, list_window_nodes, parse_lagged_name
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor

MAX_LOADED_CELLS = 30_000_000
"""A larger table of windows is streamed, if it has more than MAX_SAMPLE_ROWS."""
MAX_SAMPLE_ROWS = 100_000
MAX_SAMPLE_CELLS = 100_000_000
_SAMPLE_RUN_LENGTH = 1000  # the sample consists of runs of adjacent windows
_CELLS_PER_BATCH = 1 << 20


def build_window_table(series: Table, timeline: Timeline, max_lag: int) -> Table:
    """Return the windows of `series`, whose rows are those of `timeline`.

    A lagged value at a missing time step is a missing value.
    """
    header, series_count = series.header, len(series.names)
    names = list_window_nodes(header, max_lag)
    reader = _WindowReader(series, timeline, max_lag, timeline.find_window_rows(max_lag))
    rows = _sample_window_rows(reader.rows, len(names))
    source = RawColumns(
        names,
        reader.read_windows(rows),
        labels={
            format_lagged_name(name, lag): labels
            for name, labels in series.source.labels.items()
            for lag in range(max_lag + 1)
        },
        stream=WindowStream(reader) if len(rows) < len(reader.rows) else None,
    )
    profile = profile_columns(source.values)
    header_indices = series.positions.argsort().argsort()
    table = Table(
        source=source,
        profile=profile,
        positions=np.concatenate(
            [header_indices + lag * series_count for lag in range(max_lag + 1)]
        ),
        types=series.types * (max_lag + 1),
        set_aside=series.set_aside,
        executor=series.executor,
        declared_names=frozenset(list_window_nodes(sorted(series.declared_names), max_lag)),
        window=Window(
            max_lag, series_count, _are_most_autocorrelated(source.values, profile, series_count)
        ),
    )
    constant_variables = np.flatnonzero(~(table.profile.scale[table.positions] > 0)).tolist()
    return table.exclude_columns(dict.fromkeys(constant_variables, ConstantInSelectedRows()))


def _are_most_autocorrelated(windows: Floats, profile: ColumnProfile, series_count: int) -> bool:
    """Return whether the median autocorrelation at lag 1 exceeds two standard errors."""
    present, past = (
        np.nan_to_num(windows[span] - profile.center[span, None])
        / np.fmax(profile.scale[span, None], 1e-300)
        for span in (slice(series_count), slice(series_count, 2 * series_count))
    )
    return bool(np.median(abs(np.vecdot(present, past))) > 2 * np.sqrt(windows.shape[1]))


def check_window_shape(series: Table, timeline: Timeline, max_lag: int, length_factor: int) -> None:
    """Raise InputError unless windows of `length_factor` times `max_lag` are within the limits."""
    length = max_lag * length_factor
    for name in series.names:
        if parse_lagged_name(name)[1]:
            raise InputError(
                f"Column {name!r} has the name of a lagged copy. Rename or exclude it."
            )
    if (column_count := len(series.names) * (length + 1)) > MAX_COLUMN_COUNT:
        raise InputError(
            f"max_lag={max_lag} gives {column_count:,} lagged columns, and the limit is "
            f"{MAX_COLUMN_COUNT:,}. Lower max_lag, or select fewer columns."
        )
    if (window_count := len(timeline.find_window_rows(length))) < MIN_ROW_COUNT:
        raise InputError(
            f"max_lag={max_lag} leaves {window_count} rows with {length} earlier time steps, and "
            f"at least {MIN_ROW_COUNT} are required. Lower max_lag."
        )


def _sample_window_rows(rows: Ints, column_count: int) -> Ints:
    """Return `rows`, or evenly spaced runs of them if all would take too much memory."""
    sample_size = min(MAX_SAMPLE_ROWS, MAX_SAMPLE_CELLS // column_count)
    if len(rows) <= max(sample_size, MAX_LOADED_CELLS // column_count):
        return rows
    starts = np.linspace(0, len(rows) - _SAMPLE_RUN_LENGTH, sample_size // _SAMPLE_RUN_LENGTH)
    return np.concatenate([rows[start:][:_SAMPLE_RUN_LENGTH] for start in starts.astype(int)])


@dataclass(frozen=True)
class _WindowReader:
    series: Table
    timeline: Timeline
    max_lag: int
    rows: Ints
    """The row of `series` at which each window ends."""

    def read_windows(self, rows: Ints) -> Floats:
        positions = np.sort(self.series.positions).tolist()
        windows = np.empty((self.max_lag + 1, len(positions), len(rows)))
        for lag, block in enumerate(windows):
            lagged_rows = self.timeline.find_lagged_rows(rows, lag)
            for column, position in zip(block, positions, strict=True):
                self.series.source.values[position].take(lagged_rows, out=column, mode="wrap")
            block[:, lagged_rows < 0] = np.nan
        return windows.reshape(-1, len(rows))


@dataclass(frozen=True)
class WindowStream:
    """The implementation of `StreamedSource` that copies one batch of windows at a time."""

    reader: _WindowReader
    invalid_positions: tuple[int, ...] = ()

    @cached_property
    def moments(self) -> Moments:
        """The moments of all windows."""
        moments = self.accumulate_moments(lambda windows: windows, self.reader.series.executor)
        moments.products[list(self.invalid_positions)] = np.nan
        return moments

    @property
    def minimums(self) -> Floats:
        """The minimum of each column's series."""
        return self._reduce_series(np.fmin)

    @property
    def maximums(self) -> Floats:
        """The maximum of each column's series."""
        return self._reduce_series(np.fmax)

    def accumulate_moments(self, expand: Callable[[Floats], Floats], executor: Executor) -> Moments:
        """Return the moments of the features `expand(windows)` over all windows."""
        reader = self.reader
        column_count = len(reader.series.names) * (reader.max_lag + 1)
        batch_size = max(_CELLS_PER_BATCH // column_count, _SAMPLE_RUN_LENGTH)

        def accumulate_chunk(rows: Ints) -> Moments:
            batches = np.split(rows, range(batch_size, len(rows), batch_size))
            return reduce(
                add, (Moments.from_values(expand(reader.read_windows(each))) for each in batches)
            )

        chunks = np.array_split(reader.rows, 8)
        return reduce(add, executor.map(accumulate_chunk, chunks, "Accumulating windows"))

    def invalidate_moments(self, positions: Sequence[int]) -> "WindowStream":
        """Return a source in which the moments of the columns at `positions` are NaN."""
        return replace(self, invalid_positions=(*self.invalid_positions, *positions))

    def _reduce_series(self, function: np.ufunc) -> Floats:
        series = self.reader.series
        extremes = function.reduce(series.source.values, axis=1)[np.sort(series.positions)]
        return np.tile(extremes, self.reader.max_lag + 1)
