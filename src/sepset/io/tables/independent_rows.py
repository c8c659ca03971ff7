"""The entry point of every method that assumes independent rows."""

import functools
from contextlib import suppress
from pathlib import Path

from sepset.data.covariance import Covariance
from sepset.data.dependence.correction import decorrelate_rows
from sepset.data.dependence.groups import UNIT_NAME
from sepset.data.raw_columns import Data
from sepset.data.selection import ColumnSelection
from sepset.data.table import Table
from sepset.io.tables.file_readers import expand_paths
from sepset.io.tables.loader import load_dataset, load_table
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor


def load_independent_rows(
    data: Data, selection: ColumnSelection, executor: Executor
) -> Table | Covariance:
    """Load `data` with `load_dataset`, and correct it for dependence among its rows."""
    table = load_dataset(data, selection, executor)
    if not isinstance(table, Table):
        return table
    omitted_names = set(selection.available_names).difference(table.source.names)

    @functools.cache
    def load_all_columns() -> Table:
        """Fall back to `table` if the input is a pipe, or its other columns are invalid."""
        if omitted_names and is_rereadable(data):
            with suppress(InputError):
                all_columns = ColumnSelection(
                    missing_values=selection.missing_values, encoding=selection.encoding
                )
                full_table = load_table(data, all_columns, executor)
                if full_table.row_count == table.row_count:
                    return full_table
        return table

    has_omitted_ids = any(map(UNIT_NAME.fullmatch, omitted_names))
    return decorrelate_rows(table, load_all_columns, has_omitted_ids=has_omitted_ids)


def is_rereadable(data: Data) -> bool:
    """Return whether `data` is in memory or in regular files, unlike a pipe."""
    return all(Path(path).expanduser().is_file() for path in expand_paths(data))
