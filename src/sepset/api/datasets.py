"""Loads the dataset of a search, as independent rows or as lagged windows."""

from dataclasses import replace
from typing import Literal, TypeAlias

from sepset.data.dataset import Dataset, VariableList
from sepset.data.dependence.correction import decorrelate_units
from sepset.data.raw_columns import Data
from sepset.data.selection import ColumnSelection
from sepset.data.table import Correction
from sepset.io.tables.independent_rows import load_independent_rows
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.validation import check_count

MaxLag: TypeAlias = int | Literal["auto"]


def check_max_lag(max_lag: object) -> None:
    """Raise InputError unless `max_lag` is None, "auto" or a positive integer."""
    if max_lag is not None and not (isinstance(max_lag, str) and max_lag == "auto"):
        check_count('max_lag, unless it is "auto",', max_lag, minimum=1)


def load_search_dataset(
    data: Data,
    selection: ColumnSelection,
    executor: Executor,
    *,
    max_lag: MaxLag | None,
    window_length_factor: int,
    seed: int,
) -> Dataset:
    """Return windows if there is a `max_lag`, and otherwise rows that are independent."""
    if isinstance(data, VariableList):
        if selection.is_series:
            raise InputError("max_lag, time and unit require rows, which an oracle does not have.")
        return VariableList(tuple(selection.filter_names(data.header)))
    if not selection.is_series:
        return load_independent_rows(data, selection, executor)
    from sepset.io.tables.series import load_series

    series = load_series(data, selection, executor)
    if max_lag is None:
        return decorrelate_units(series.table, series.timeline.units)
    if max_lag != "auto":
        return series.build_windows(int(max_lag), window_length_factor)
    from sepset.search.series.lag_selection import select_max_lag

    selected_lag, note = select_max_lag(series, seed)
    windows = series.build_windows(selected_lag, window_length_factor)
    assert windows.correction
    diagnostics = (note, *windows.correction.diagnostics)
    return replace(windows, correction=Correction(series.table, diagnostics))
