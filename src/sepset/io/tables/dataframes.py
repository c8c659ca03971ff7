"""Conversion of data frames to Polars, and from Polars to raw columns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from sepset.data.exclusions import TemporalColumn
from sepset.data.raw_columns import RawColumns, check_unique_names
from sepset.data.selection import ColumnSelection
from sepset.io.tables.index_columns import encode_index_columns
from sepset.io.tables.text_columns import mask_missing_labels, parse_text_columns
from sepset.io.tables.value_parsing import DecimalMark, is_missing_marker
from sepset.runtime.arrays import Ints
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_BATCH_CELLS = 1 << 22  # bounds the temporary copy to 32 MiB


def convert_frame(data: Any) -> pl.DataFrame:
    """Convert a pandas data frame, or one of any library that Narwhals supports, to Polars."""
    if isinstance(data, pl.DataFrame):
        return data
    if (
        hasattr(data, "iloc") and data.ndim == 2
    ):  # polars.from_pandas rejects a column with mixed types
        check_unique_names(list(map(str, data.columns)))
        return convert_mapping(dict(data.items()))
    if type(data).__module__.startswith("pyarrow") and hasattr(data, "schema"):
        from sepset.io.tables.arrow import convert_arrow

        return convert_arrow(data.to_table() if hasattr(data, "to_table") else data)
    import narwhals as nw

    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise InputError(
            f"The data must be a path, a data frame or a 2-D array, not {type(data).__name__}."
        )
    return frame.lazy().collect().to_polars()


def convert_mapping(columns: Mapping[Any, Any]) -> pl.DataFrame:
    """Convert a mapping from names to sequences to a Polars data frame."""
    check_unique_names(list(map(str, columns)))
    all_series = [_convert_series(str(name), cells) for name, cells in columns.items()]
    if len({len(series) for series in all_series}) > 1:
        raise InputError("The columns of the data differ in length.")
    return pl.DataFrame({series.name: series for series in all_series})


def build_raw_columns(
    frame: pl.DataFrame,
    selection: ColumnSelection,
    decimal_mark: DecimalMark | None = None,
    line_numbers: Ints | None = None,
    row_locator: Callable[[int], str] | None = None,
) -> RawColumns:
    """Convert the selected columns of `frame` to numbers. File readers pass the other arguments."""
    names = selection.filter_names(frame.columns)
    values = np.empty((len(names), frame.height))
    columns = RawColumns(names, values, line_numbers=line_numbers, row_locator=row_locator)
    if not values.size:
        return columns
    if len(names) < frame.width:
        frame = frame[names]
    frame = encode_index_columns(frame, columns, selection)
    frame = _cast_to_float_or_string(frame, columns, selection)
    is_text = np.array([dtype == pl.String for dtype in frame.dtypes])
    numeric_positions, text_positions = np.flatnonzero(~is_text), np.flatnonzero(is_text)
    batch_size = max(_BATCH_CELLS // frame.height, 1)
    for start in range(0, len(numeric_positions), batch_size):
        batch = numeric_positions[start : start + batch_size]
        values[batch] = frame[:, batch].to_numpy().T
    if text_positions.size:
        text_frame = frame[:, text_positions]
        parse_text_columns(text_frame, text_positions, columns, selection, decimal_mark)
    return columns


def is_text_dtype(dtype: pl.DataType) -> bool:
    """Return whether `dtype` stores strings."""
    return isinstance(dtype, pl.String | pl.Categorical | pl.Enum)


def cast_to_text(cells: pl.Series) -> pl.Series:
    """Cast `cells` to strings, and format integral floats without a decimal point."""
    text = cells.cast(pl.String)
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def concatenate_frames(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate `frames` vertically. A column that is text in any frame becomes text in all."""
    frames = [frame for frame in frames if frame.height] or frames[:1]
    text_names = []
    for name, *dtypes in zip(frames[0].columns, *(frame.dtypes for frame in frames), strict=True):
        distinct_dtypes = set(dtypes) - {pl.Null()}
        if len(distinct_dtypes) < 2:
            continue
        if any(map(is_text_dtype, distinct_dtypes)):
            text_names.append(name)
        elif len({(dtype.is_temporal(), dtype.is_nested()) for dtype in distinct_dtypes}) > 1:
            dtype_names = " and ".join(sorted(map(str, distinct_dtypes)))
            raise InputError(f"The files give column {name!r} different types: {dtype_names}.")
    try:
        if text_names:
            frames = [
                frame.with_columns(cast_to_text(frame[name]) for name in text_names)
                for frame in frames
            ]
        return pl.concat(frames, how="vertical_relaxed", rechunk=False)
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The files give a column different types: {cause}.") from None


def _convert_series(name: str, cells: Any) -> pl.Series:
    if isinstance(cells, str | bytes | Mapping) or not hasattr(cells, "__len__"):
        raise InputError(f"Column {name!r} must be a sequence of values.")
    if hasattr(cells, "iloc"):
        return _convert_pandas_series(name, cells)
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind == "c":
            return pl.Series(name, cells.tolist(), pl.Object)
        if cells.dtype.kind in "mM":
            cells = cells.astype(f"{cells.dtype.kind}8[us]")
        elif cells.dtype.kind in "biuf":
            cells = np.ma.filled(cells.astype(float), np.nan)
        elif cells.dtype.kind == "S":
            cells = cells.astype(str).tolist()
        else:
            cells = cells.tolist()
    with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        series = pl.Series(name, cells)
        if series.dtype != pl.Object:
            return series
    if any(isinstance(cell, complex) for cell in cells):
        return pl.Series(name, list(cells), pl.Object)
    # The values have mixed types, so they are parsed from their string representations.
    return pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)


def _convert_pandas_series(name: str, cells: Any) -> pl.Series:
    if isinstance(cells.dtype, np.dtype) and cells.dtype != object:
        return _convert_series(name, cells.to_numpy())
    series = _convert_series(name, cells.astype(object).to_numpy(na_value=None))
    if cells.dtype != "category":
        return series
    if cells.dtype.ordered:
        labels = pl.Series(name, list(map(str, cells.dtype.categories)), pl.String)
        if len(labels) > 2 and labels.is_unique().all():
            codes = pl.Series(cells.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
            return labels.cast(pl.Enum(labels)).gather(codes)
    return series.cast(pl.String).cast(pl.Categorical)


def _encode_ordered_levels(
    cells: pl.Series, columns: RawColumns, selection: ColumnSelection
) -> pl.Series:
    """Convert an Enum to numbers that increase in its declared order.

    Labels that are increasing numbers keep their values. Others are recorded in `columns.labels`.
    """
    labels = mask_missing_labels(cells.drop_nulls().unique().sort().cast(pl.String), selection)
    labels = labels.filter(~is_missing_marker(labels.fill_null("")))
    level_values = labels.cast(pl.Float64, strict=False)
    if level_values.has_nulls() or not (level_values.diff().drop_nulls() > 0).all():
        columns.labels[cells.name] = tuple(labels)
        level_values = pl.Series(range(len(labels)), dtype=pl.Float64)
    return cells.cast(pl.String).replace_strict(
        labels, level_values, default=None, return_dtype=pl.Float64
    )


def _cast_to_float_or_string(
    frame: pl.DataFrame, columns: RawColumns, selection: ColumnSelection
) -> pl.DataFrame:
    """Cast each column of `frame`, and record categorical and temporal dtypes in `columns`."""
    dtypes = frame.dtypes
    if all(dtype in (pl.Float64, pl.String) for dtype in set(dtypes)):
        return frame
    unsupported_names, ordinal_columns = [], []
    for name, dtype in zip(frame.columns, dtypes, strict=True):
        if dtype.is_nested() or isinstance(dtype, pl.Object | pl.Binary):
            unsupported_names.append(name)
        elif isinstance(dtype, pl.Categorical | pl.Enum):
            columns.declared_categorical.add(name)
            if isinstance(dtype, pl.Enum) and len(dtype.categories) > 2:
                columns.declared_ordinal.add(name)
                ordinal_columns.append(_encode_ordered_levels(frame[name], columns, selection))
        elif (
            isinstance(dtype, pl.Date | pl.Datetime | pl.Time)
            and name not in selection.explicit_names
        ):
            columns.set_aside[name] = TemporalColumn()
    if unsupported_names:
        raise InputError(
            f"The values of {format_names(unsupported_names)} are neither real numbers nor text. "
            "Convert them, or exclude the column."
        )
    text_selector = cs.string() | cs.categorical() | cs.enum()
    return frame.with_columns(ordinal_columns).with_columns(
        text_selector.cast(pl.String),
        cs.temporal().to_physical().cast(pl.Float64),
        (~text_selector & ~cs.temporal()).cast(pl.Float64),
    )
