"""A test that calls a user-supplied function."""

import math
import numbers
from collections.abc import Callable, Sequence
from typing import TypeAlias

from sepset.data.dataset import Dataset
from sepset.data.table import Table, require_table
from sepset.independence.factory import TestFactory, TestLimits
from sepset.independence.interpreted import InterpretedTest
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError

TestFunction: TypeAlias = Callable[[Floats, Floats, Floats], float]
"""Maps x and y of shape (n,) and the conditioning variables of shape (n, k) to a p-value."""


class UserDefinedFactory(TestFactory):
    """Accepts any table."""

    def __init__(self, function: TestFunction) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = function

    def create(self, dataset: Dataset, limits: TestLimits) -> "UserDefinedTest":
        return UserDefinedTest(require_table(dataset), self.name, self._function)


class UserDefinedTest(InterpretedTest):
    """Calls `function` on the rows that are complete in the columns of each query."""

    is_thread_safe = False

    def __init__(self, table: Table, name: str, function: TestFunction) -> None:
        super().__init__(table.names, table.row_count)
        self.name, self._table, self._function = name, table, function

    def evaluate_query(self, x: int, y: int, given: Sequence[int]) -> float:
        values = self._table.get_complete_values([x, y, *given])
        p_value = self._function(values[0], values[1], values[2:].T)
        if not isinstance(p_value, numbers.Real) or float(p_value) < 0 or float(p_value) > 1:
            raise InputError(
                f"The test {self.name} must return a p-value, but returned {p_value!r}."
            )
        return math.log(p_value) if p_value else -math.inf

    def count_usable_rows(self, columns: Sequence[int]) -> int:
        return int(self._table.find_complete_rows(columns).sum())
