"""The unit and the time step of each row."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sepset.data.raw_columns import RawColumns
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.errors import InputError

SECONDS_PER_DAY = 86_400
DAYS_PER_YEAR = 365.25
MAX_JITTER = 0.2
"""Of a step, by which an interval may differ from a multiple of the step. It admits daylight saving
time in daily data and late sensor readings, and rejects half steps."""
MIN_BUSINESS_DAY_COUNT = 15
"""Three weeks of dates without a weekend are not chance."""
_MIN_DAYS_PER_MONTH = 26  # between the last business days of two months
_MAX_STEP = 2**40


@dataclass(frozen=True)
class Timeline:
    """Rows sorted by unit and then by time. A missing time step has no row."""

    units: Ints
    """The nondecreasing unit number of each row."""
    steps: Ints
    """The number of time steps since the earliest time of any unit."""
    calendar_periods: tuple[float, ...] = ()
    """The length of a day, a week and a year in steps, where the times are dates."""

    @property
    def unit_count(self) -> int:
        """The number of units."""
        return int(self.units[-1]) + 1

    @property
    def missing_step_count(self) -> int:
        """The number of steps without a row, between the first and the last row of each unit."""
        return int((np.diff(self.steps) - 1)[np.diff(self.units) == 0].sum())

    def find_lagged_rows(self, rows: Ints, lag: int) -> Ints:
        """Return the row of the same unit `lag` steps before each of `rows`, or -1 if none."""
        lagged_rows, lagged_steps = np.full(len(rows), -1), self.steps[rows] - lag
        candidates = (rows - lag).clip(min=0)  # no earlier row can be that recent
        pending = np.arange(len(rows))
        while len(pending):
            is_same_unit = self.units[candidates] == self.units[rows[pending]]
            differences = self.steps[candidates] - lagged_steps[pending]
            is_found = is_same_unit & (differences == 0)
            lagged_rows[pending[is_found]] = candidates[is_found]
            is_too_early = ~is_same_unit | (differences < 0)
            pending, candidates = pending[is_too_early], candidates[is_too_early] + 1
        return lagged_rows

    def find_window_rows(self, max_lag: int) -> Ints:
        """Return the rows whose window starts within their unit, and contains an earlier row."""
        is_inside = self.steps - self._first_steps[self.units] >= max_lag
        return np.flatnonzero(is_inside[1:] & (np.diff(self.steps) <= max_lag)) + 1

    @cached_property
    def _first_steps(self) -> Ints:
        return self.steps[self.units.searchsorted(np.arange(self.unit_count))]


def build_timeline(
    columns: RawColumns, time_name: str | None, unit_name: str | None
) -> tuple[Timeline, Ints]:
    """Return the timeline, and the input row of each of its rows.

    Without `time_name`, the rows of each unit are consecutive steps.

    Raises:
        InputError: If a time or a unit is missing, or the times are duplicated or irregular.
    """
    row_count = columns.values.shape[1]
    units = np.zeros(row_count, np.int32)
    if unit_name is not None:
        units[:] = np.unique(_get_index_column(columns, "unit", unit_name), return_inverse=True)[1]
    if time_name is None:
        order = units.argsort(kind="stable")
        units = units[order]
        return Timeline(units, np.arange(row_count) - units.searchsorted(units)), order
    times = _get_index_column(columns, "time", time_name)
    order = np.lexsort((times, units))
    units, times = units[order], times[order]
    is_same_unit = np.diff(units) == 0

    def check_intervals(is_invalid: Bools, problem: str) -> None:
        if len(indices := np.flatnonzero(is_invalid & is_same_unit)):
            first, second = (columns.locate_row(row) for row in order[indices[0] :][:2].tolist())
            others = f", like {len(indices) - 1:,} more pairs of rows" if len(indices) > 1 else ""
            raise InputError(
                f"In time={time_name!r}, {first} and {second} {problem.format(others)}"
            )

    remedy = "Remove or aggregate them" if unit_name else "Aggregate them, or pass their unit"
    check_intervals(np.diff(times) == 0, f"have the same value{{}}. {remedy}.")
    if not is_same_unit.any():
        raise InputError(f"Each value of unit={unit_name!r} occurs in only one row.")
    periods: tuple[float, ...] = ()
    if time_name in columns.date_names:
        times, periods = _convert_dates(times, is_same_unit)
    step = _estimate_step(np.diff(times)[is_same_unit])
    multiples = np.diff(times) / step
    check_intervals(
        (abs(multiples - multiples.round()) > MAX_JITTER)
        | (multiples < 0.5)
        | (multiples > _MAX_STEP),
        "are not a whole number of time steps apart{}. Resample the rows to regular times, or "
        "omit time to use the order of the rows.",
    )
    increments = np.r_[0, np.where(is_same_unit, multiples.round(), 0)].cumsum()
    first_rows = units.searchsorted(units)
    offsets = ((times[first_rows] - times.min()) / step).round().clip(max=_MAX_STEP)
    steps = (increments - increments[first_rows] + offsets).astype(np.int64)
    return Timeline(units, steps, tuple(period / step for period in periods)), order


def _get_index_column(columns: RawColumns, option: str, name: str) -> Floats:
    values: Floats = columns.values[columns.names.index(name)]
    if len(invalid_rows := np.flatnonzero(~np.isfinite(values))):
        raise InputError(
            f"{option}={name!r} has no value in {columns.locate_row(int(invalid_rows[0]))}. Fill "
            "it in, or remove the row."
        )
    return values


def _convert_dates(seconds: Floats, is_same_unit: Bools) -> tuple[Floats, tuple[float, ...]]:
    """Return the times in months, business days or days, and the calendar periods in that unit."""
    days = seconds / SECONDS_PER_DAY
    intervals = np.diff(days)[is_same_unit]
    dates = np.floor(days).astype("datetime64[D]")
    if intervals.min() >= _MIN_DAYS_PER_MONTH and (intervals % 7).any():
        # The start of a month in another time zone, or its last day, rounds to that start.
        months = (days - days.min()) / (DAYS_PER_YEAR / 12)
        return (months.round() if (abs(months - months.round()) < MAX_JITTER).all() else months), (
            12,
        )
    is_daily = abs(np.median(intervals) - 1) < MAX_JITTER
    if is_daily and len(np.unique(dates)) >= MIN_BUSINESS_DAY_COUNT and np.is_busday(dates).all():
        return np.busday_count(dates.min(), dates).astype(float), (5, DAYS_PER_YEAR * 5 / 7)
    return days, (1, 7, DAYS_PER_YEAR)


def _estimate_step(intervals: Floats) -> float:
    """Return the mean of the intervals near the lower quartile, which skips missing steps."""
    quartile = np.quantile(intervals, 0.25, method="lower")
    return float(intervals[abs(intervals / quartile - 1) < 2 * MAX_JITTER].mean())
