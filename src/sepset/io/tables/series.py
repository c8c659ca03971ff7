"""The entry point of every method that takes `max_lag`, `time` or `unit`."""

import copy

import numpy as np

from sepset.data.covariance import Covariance
from sepset.data.dependence.groups import UNIT_NAME
from sepset.data.exclusions import TemporalColumn
from sepset.data.raw_columns import Data, RawColumns
from sepset.data.selection import ColumnSelection
from sepset.data.series.series import Series, build_series
from sepset.io.tables.independent_rows import is_rereadable
from sepset.io.tables.loader import read_columns
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.messages import Message


class IndexColumnInferred(Message):
    template = "Used {option}={name!r}. To prevent that, exclude the column."
    option: str
    name: str


def load_series(data: Data, selection: ColumnSelection, executor: Executor) -> Series:
    """Read `data`, and sort it by unit and time.

    A table's only date column is its time, and its only repeated id column is its unit, unless
    `selection` names others.
    """
    data = _reset_named_index(data, selection)
    columns = _read_rows(data, selection, executor)
    inferred = _infer_index_columns(columns, selection) if is_rereadable(data) else {}
    diagnostics = [IndexColumnInferred(*item) for item in inferred.items()]
    try:
        if inferred:
            selection = copy.copy(selection)
            vars(selection).update(inferred)
            columns = _read_rows(data, selection, executor)
            columns.diagnostics += diagnostics
        return build_series(columns, selection, executor)
    except InputError as error:
        raise InputError(" ".join(map(str, [error, *diagnostics]))) from None


def _reset_named_index(data: Data, selection: ColumnSelection) -> Data:
    """Convert the levels of a pandas index that `time` or `unit` names to columns."""
    if not hasattr(data, "iloc") or data.ndim != 2:
        return data
    levels = {selection.time, selection.unit}.intersection(data.index.names) - {None, *data.columns}
    return data.reset_index(list(levels)) if levels else data


def _read_rows(data: Data, selection: ColumnSelection, executor: Executor) -> RawColumns:
    columns = read_columns(data, selection, executor)
    if isinstance(columns, Covariance):
        raise InputError("max_lag, time and unit require rows; a covariance matrix is not enough.")
    return columns


def _infer_index_columns(columns: RawColumns, selection: ColumnSelection) -> dict[str, str]:
    def has_repeats(name: str) -> bool:
        values = columns.values[columns.names.index(name)]
        is_integral = bool((values % 1 == 0).all())
        return is_integral and 1 < len(np.unique(values)) <= len(values) / 2

    names = [name for name in columns.names if name not in {selection.time, selection.unit}]
    candidates = {
        "time": [name for name in names if columns.set_aside.get(name) == TemporalColumn()],
        "unit": [
            name
            for name in filter(UNIT_NAME.fullmatch, names)
            if name not in selection.explicit_names and has_repeats(name)
        ],
    }
    return {
        option: matches[0]
        for option, matches in candidates.items()
        if len(matches) == 1 and getattr(selection, option) is None
    }
