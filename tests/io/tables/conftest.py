import pytest

from sepset.data.selection import ColumnSelection
from sepset.io.tables.loader import load_table
from sepset.runtime.executor import Executor


@pytest.fixture
def read_table():
    """Return a function that loads a Table from `data` and ColumnSelection options."""

    def load_data(data, **options):
        with Executor(1) as executor:
            return load_table(data, ColumnSelection(**options), executor)

    return load_data


@pytest.fixture
def read_content(read_table, tmp_path):
    """Return a function that writes text or bytes to a file without an extension, and loads it."""

    def write_and_load(content, **options):
        path = tmp_path / "table"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return write_and_load
