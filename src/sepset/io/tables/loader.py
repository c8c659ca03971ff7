"""The entry points that convert any supported `data` argument to a dataset."""

from sepset.data.covariance import Covariance
from sepset.data.raw_columns import Data, RawColumns
from sepset.data.selection import ColumnSelection
from sepset.data.table import Table, require_table
from sepset.data.validation.build import build_table
from sepset.io.tables.covariance_format import check_not_covariance
from sepset.io.tables.file_readers import expand_paths, read_files
from sepset.io.tables.in_memory import load_columns
from sepset.runtime.executor import Executor


def read_columns(
    data: Data, selection: ColumnSelection, executor: Executor
) -> RawColumns | Covariance:
    """Read the selected columns of `data`, without validation."""
    if paths := expand_paths(data):
        return read_files(paths, selection, executor)
    return data if isinstance(data, RawColumns | Covariance) else load_columns(data, selection)


def load_dataset(data: Data, selection: ColumnSelection, executor: Executor) -> Table | Covariance:
    """Read and validate the selected columns of `data`. A Table is returned unchanged."""
    if isinstance(data, Table):
        return data
    columns = read_columns(data, selection, executor)
    if isinstance(columns, Covariance):
        return columns.apply_selection(selection)
    check_not_covariance(columns, selection)
    return build_table(columns, selection, executor)


def load_table(data: Data, selection: ColumnSelection, executor: Executor) -> Table:
    """Load `data` with `load_dataset`. Raise InputError if it is a covariance matrix."""
    return require_table(load_dataset(data, selection, executor))
