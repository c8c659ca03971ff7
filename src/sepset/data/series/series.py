"""A table in temporal order, and its conversion to stationary windows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sepset.data.dataset import VariableType
from sepset.data.exclusions import ConstantWithinUnits, FunctionOfTime, TimeColumn, UnitColumn
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.data.series.deterministic import find_deterministic_terms, remove_deterministic_terms
from sepset.data.series.timeline import Timeline, build_timeline
from sepset.data.series.unit_levels import (
    estimate_level_leakage,
    has_unit_levels,
    remove_unit_levels,
)
from sepset.data.series.window import build_window_table, check_window_shape
from sepset.data.table import Correction, Table
from sepset.data.validation.build import build_table
from sepset.runtime.arrays import Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.messages import Message

MIN_REMAINING_SCALE = 1e-6
"""Of a column's standard deviation. Less is the rounding error of the detrending."""


class WindowsBuilt(Message):
    template = (
        "Used {window_count:,} windows of the lags 0 to {max_lag}{units}{missing_steps}. The "
        "search assumes that the same mechanisms act at all times."
    )
    window_count: int
    max_lag: int
    units: Message | None
    missing_steps: Message | None


class UnitCount(Message):
    template = ", from {unit_count:count unit}"
    unit_count: int


class MissingStepCount(Message):
    template = ", with {step_count:count missing time step} as missing values"
    step_count: int


class UnitLevelsRemoved(Message):
    template = (
        "The units differ in level, so each unit's level was removed from the numeric columns."
    )


class TrendRemoved(Message):
    template = "Removed a polynomial trend of degree {degree} from the numeric columns."
    degree: int


class SeasonsRemoved(Message):
    template = "Removed seasons from the numeric columns, with periods of {periods} steps."
    periods: str


@dataclass(frozen=True)
class Series:
    """A validated table whose rows are those of `timeline`."""

    table: Table
    timeline: Timeline

    def build_windows(self, max_lag: int, length_factor: int = 1) -> Table:
        """Return windows of `length_factor` times `max_lag`, without levels, trends and seasons."""
        check_window_shape(self.table, self.timeline, max_lag, length_factor)
        stationary, diagnostics = self._remove_deterministic_parts(max_lag)
        max_lag *= length_factor
        table, timeline = build_window_table(stationary, self.timeline, max_lag), self.timeline
        stream = table.source.stream
        window_count = len(timeline.find_window_rows(max_lag)) if stream else table.row_count
        if table.window and UnitLevelsRemoved() in diagnostics:
            leaked_gain = estimate_level_leakage(timeline, window_count)
            table = replace(table, window=table.window._replace(leaked_gain=leaked_gain))
        summary = WindowsBuilt(
            window_count,
            max_lag,
            UnitCount(timeline.unit_count) if timeline.unit_count > 1 else None,
            MissingStepCount(count) if (count := timeline.missing_step_count) else None,
        )
        return replace(
            table,
            correction=Correction(self.table, (summary, *diagnostics)),
        )

    def _remove_deterministic_parts(self, max_lag: int) -> tuple[Table, list[Message]]:
        table, timeline, diagnostics = self.table, self.timeline, list[Message]()
        variables = np.flatnonzero(~table.is_discrete).tolist()
        values = table.source.values
        columns = [table.get_column(variable) for variable in variables]

        def make_columns_writable() -> None:
            nonlocal values
            if values is table.source.values:
                values = values.copy()
                columns[:] = [values[position] for position in table.positions[variables].tolist()]

        if timeline.unit_count > 1 and has_unit_levels(columns, timeline):
            make_columns_writable()
            remove_unit_levels(columns, timeline, max_lag)
            diagnostics.append(UnitLevelsRemoved())
        terms = find_deterministic_terms(columns, timeline)
        if terms.trend_degree or len(terms.frequencies):
            make_columns_writable()
            remove_deterministic_terms(columns, timeline, terms)
        if terms.trend_degree:
            diagnostics.append(TrendRemoved(terms.trend_degree))
        if len(terms.frequencies):
            periods = ", ".join(f"{1 / frequency:.4g}" for frequency in terms.frequencies)
            diagnostics.append(SeasonsRemoved(periods))
        if diagnostics:
            source = replace(table.source, values=values)
            table = replace(table, source=source)
            table = table.with_types(dict.fromkeys(variables, VariableType.CONTINUOUS))
            min_scales = MIN_REMAINING_SCALE * table.profile.scale[table.positions]
            deterministic = [
                variable
                for variable, column in zip(variables, columns, strict=True)
                if np.nanstd(column) < min_scales[variable]
            ]
            table = table.exclude_columns(dict.fromkeys(deterministic, FunctionOfTime()))
            if not table.names:
                raise InputError("Every column is a function of time, with no random variation.")
        return table, diagnostics


def build_series(columns: RawColumns, selection: ColumnSelection, executor: Executor) -> Series:
    """Sort the rows by `selection.unit` and `selection.time`, and validate the other columns."""
    timeline, order = build_timeline(columns, selection.time, selection.unit)
    set_aside = dict(columns.set_aside)
    for name, reason in (selection.time, TimeColumn()), (selection.unit, UnitColumn()):
        if name is not None:
            set_aside[name] = reason
    if timeline.unit_count > 1:
        constant_names = _find_unit_constants(columns, order, timeline)
        set_aside = dict.fromkeys(constant_names, ConstantWithinUnits()) | set_aside
    columns = replace(columns, set_aside=set_aside)
    if (np.diff(order) < 0).any():
        columns = replace(
            columns,
            values=columns.values.take(order, axis=1),
            row_locator=partial(_locate_row, replace(columns, values=np.empty((0, 0))), order),
        )
    return Series(build_table(columns, selection, executor), timeline)


def _find_unit_constants(columns: RawColumns, order: Ints, timeline: Timeline) -> list[str]:
    """Return the columns that vary only between units."""
    first_rows = timeline.units.searchsorted(np.arange(timeline.unit_count))
    names = []
    for name, column in zip(columns.names, columns.values, strict=True):
        minimums, maximums = (
            each.reduceat(column[order], first_rows) for each in (np.fmin, np.fmax)
        )
        if not (minimums < maximums).any() and np.fmin.reduce(minimums) < np.fmax.reduce(maximums):
            names.append(name)
    return names


def _locate_row(columns: RawColumns, order: Ints, row_index: int) -> str:
    return columns.locate_row(int(order[row_index]))
