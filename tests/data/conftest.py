import pytest

from sepset.data.selection import ColumnSelection
from sepset.io.tables.loader import load_table
from sepset.runtime.executor import Executor


@pytest.fixture
def make_table():
    """Return a function that builds a Table from in-memory data and ColumnSelection options."""

    def build_table(data, **options):
        with Executor(1) as executor:
            return load_table(data, ColumnSelection(**options), executor)

    return build_table
