"""Conversion of Arrow data to Polars, which by itself discards the order of categories."""

from typing import Any

import polars as pl
import pyarrow as pa

from sepset.data.raw_columns import check_unique_names
from sepset.io.tables.file_formats import FileFormat, make_corrupt_file_error


def read_arrow_file(content: bytes, path: object, file_format: FileFormat) -> pl.DataFrame:
    """Read a Feather file, or an Arrow IPC file or stream."""
    from pyarrow import feather

    try:
        if file_format is FileFormat.FEATHER:
            table = feather.read_table(pa.BufferReader(content))
        else:
            table = pa.ipc.open_stream(content).read_all()
        table.validate(full=True)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise make_corrupt_file_error(path, file_format, error) from None
    return convert_arrow(table)


def convert_arrow(data: Any) -> pl.DataFrame:
    """Convert a Table, a RecordBatch or a RecordBatchReader."""
    table = pa.table(data)
    check_unique_names(table.column_names)
    return pl.DataFrame(table).with_columns(build_enum_casts(get_ordered_levels(table)))


def get_ordered_levels(table: Any) -> dict[str, list[str]]:
    """Return the levels of each ordered dictionary column of `table`."""
    return {
        name: list(map(str, column.combine_chunks().dictionary.drop_null().to_pylist()))
        for name, column in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_dictionary(column.type) and column.type.ordered
        if pa.types.is_string(column.type.value_type)
        or pa.types.is_large_string(column.type.value_type)
    }


def build_enum_casts(levels_by_name: dict[str, list[str]]) -> list[pl.Expr]:
    """Return the expressions that cast each column to an Enum of its levels."""
    return [
        pl.selectors.by_name(name).cast(pl.String).cast(pl.Enum(levels))
        for name, levels in levels_by_name.items()
    ]
