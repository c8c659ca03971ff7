"""Conversion of in-memory data to raw columns. Numeric arrays do not require Polars."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sepset.data.raw_columns import Data, RawColumns, check_unique_names, make_default_names
from sepset.data.selection import ColumnSelection
from sepset.runtime.errors import InputError
from sepset.runtime.fork import check_polars_usable

_TRANSPOSE_BLOCK_ROWS = 512  # a block of this many rows stays in the CPU cache


def load_columns(data: Data, selection: ColumnSelection) -> RawColumns:
    """Convert the selected columns of a data frame, a mapping, an array or a list of rows."""
    if hasattr(type(data), "__dask_graph__"):
        data = data.compute()
    if isinstance(data, list | tuple):
        data = _convert_rows(data)
    if isinstance(data, np.ndarray):
        if data.ndim != 2 and not data.dtype.names:
            raise InputError(f"The data must have 2 dimensions (rows, columns), not {data.ndim}.")
        if _is_numeric_dtype(data.dtype):
            return _convert_array(data, make_default_names(data.shape[1]), selection)
        if data.dtype.names:
            data = {name: data[name] for name in data.dtype.names}
        else:
            data = dict(zip(make_default_names(data.shape[1]), data.T, strict=True))
    elif selection.time is None and _is_numeric_pandas_frame(data):  # a time may be 20240131
        names = list(map(str, data.columns))
        check_unique_names(names)
        return _convert_array(data.to_numpy(float), names, selection)

    check_polars_usable()
    from sepset.io.tables import dataframes

    if isinstance(data, Mapping):
        return dataframes.build_raw_columns(dataframes.convert_mapping(data), selection)
    return dataframes.build_raw_columns(dataframes.convert_frame(data), selection)


def _is_numeric_pandas_frame(data: Data) -> bool:
    is_frame = hasattr(data, "iloc") and data.ndim == 2
    return is_frame and all(map(_is_numeric_dtype, set(data.dtypes)))


def _is_numeric_dtype(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _convert_rows(rows: Sequence[Any]) -> Any:
    """Return a mapping of columns if each row is a mapping, and otherwise an array."""
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names}
    try:
        return np.array(rows)
    except ValueError:
        raise InputError("The rows of the data differ in length.") from None


def _convert_array(array: Any, names: list[str], selection: ColumnSelection) -> RawColumns:
    if hasattr(array, "mask"):
        array = array.astype(float).filled(np.nan)
    selected_names = selection.filter_names(names)
    if selected_names != names:
        indices = {name: index for index, name in enumerate(names)}
        array = array[:, [indices[name] for name in selected_names]]
    values = np.empty(array.shape[::-1])
    block_size = max(len(array), 1) if array.flags.f_contiguous else _TRANSPOSE_BLOCK_ROWS
    for start in range(0, len(array), block_size):
        values[:, start : start + block_size] = array[start : start + block_size].T
    return RawColumns(selected_names, values)
