"""Pearson's chi-square test and the G test, for categorical variables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import Dataset
from sepset.data.profile import MISSING_CODE
from sepset.data.table import Table, require_table
from sepset.data.validation.type_inference import are_integers
from sepset.independence.base import Evaluator, IndependenceTest
from sepset.independence.factory import TestFactory, TestLimits
from sepset.runtime.arrays import Ints
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.jit import subroutine
from sepset.stats.contingency import (
    ContingencyScratch,
    PackedCategories,
    allocate_scratch,
    compute_stratified_statistic,
    count_cells,
    pack_categories,
)
from sepset.stats.contingency_null import compute_null_log_p
from sepset.stats.determinism import is_function_of

_MIN_ROWS_PER_CELL = 4
"""Empirical. With fewer, most edges that a search removes from published networks are true edges.
A higher value leaves indirect edges in dense graphs."""
_MAX_UNSKIPPED_SET_SIZE = 2  # empirical: smaller sets remove mostly indirect edges at any sparsity

# The empirical cost model, in work units.
_UNITS_PER_TEST = 20
_UNITS_PER_CELL = 5  # the moments of a sparse cell
_UNITS_PER_CELL_AND_ROW = 0.001  # counting with bitsets
_UNITS_PER_COLUMN_AND_ROW = 0.5  # counting by sorting


class ContingencyFactory(TestFactory):
    """Accepts discrete variables, and any integer variable with up to MAX_LEVEL_COUNT values."""

    def __init__(self, name: str, *, likelihood_ratio: bool) -> None:
        self.name, self._likelihood_ratio = name, likelihood_ratio

    def check_support(self, dataset: Dataset) -> None:
        super().check_support(dataset)
        table = require_table(dataset)
        continuous_names = sorted(
            name for column, name in enumerate(table.names) if not _is_discrete(table, column)
        )
        if continuous_names:
            raise InputError(
                f"test={self.name!r} requires categorical columns, but these are continuous: "
                f"{format_names(continuous_names)}. Use test='auto', or declare them in `types`."
            )

    def create(self, dataset: Dataset, limits: TestLimits) -> IndependenceTest:
        table = require_table(dataset)
        return ContingencyTest(table, self.name, likelihood_ratio=self._likelihood_ratio)


def _is_discrete(table: Table, column: int) -> bool:
    if table.is_discrete[column]:
        return True
    if not table.level_counts[column]:
        return False
    return are_integers(table.profile.get_level_values(table.positions[column]))


class ContingencyTest(IndependenceTest):
    """A stratified test, with a null distribution that is conditional on the observed margins."""

    row_count: int

    def __init__(
        self, table: Table, name: str, rows: Ints | slice = slice(None), *, likelihood_ratio: bool
    ) -> None:
        codes = np.ascontiguousarray(table.codes[:, rows])
        self.name, self.names, self.row_count = name, table.names, codes.shape[1]
        self._categories = pack_categories(codes, table.level_counts)
        self._likelihood_ratio = likelihood_ratio
        self._log_level_count = float(np.log(table.level_counts).mean())
        self._max_cell_count = math.inf
        self.work_units = self.estimate_work_units(0)

    def create_evaluator(self, max_set_size: int, max_candidate_count: int) -> Evaluator:
        return self._create_contingency_evaluator(max_set_size)

    def estimate_work_units(self, set_size: int) -> float:
        log_cell_count = min((set_size + 2) * self._log_level_count, math.log(self.row_count))
        cell_count = math.exp(log_cell_count)
        units_per_row = min(
            _UNITS_PER_CELL_AND_ROW * cell_count, _UNITS_PER_COLUMN_AND_ROW * (set_size + 1)
        )
        return _UNITS_PER_TEST + _UNITS_PER_CELL * cell_count + units_per_row * self.row_count

    def skip_low_power_sets(self) -> None:
        self._max_cell_count = self.row_count / _MIN_ROWS_PER_CELL

    def is_determined(self, variable: int, given: Sequence[int]) -> bool:
        categories = self._categories
        return is_function_of(categories.codes, categories.level_counts, variable, given)

    def count_usable_rows(self, columns: Sequence[int]) -> int:
        return int((self._categories.codes[list(columns)] != MISSING_CODE).all(axis=0).sum())

    def _create_contingency_evaluator(self, max_set_size: int) -> "ContingencyEvaluator":
        return ContingencyEvaluator(
            categories=self._categories,
            scratch=allocate_scratch(self._categories, max_set_size),
            given=np.empty(max_set_size, np.int32),
            likelihood_ratio=self._likelihood_ratio,
            max_cell_count=self._max_cell_count,
        )


class ContingencyEvaluator(NamedTuple):
    """The dependence statistic is the negative log p-value."""

    categories: PackedCategories
    scratch: ContingencyScratch
    given: Ints
    likelihood_ratio: bool
    max_cell_count: float
    """A test with more cells is skipped, if its set is above _MAX_UNSKIPPED_SET_SIZE."""

    def push_variable(self, x: int, y: int, candidates: Ints, selection: Ints, depth: int) -> None:
        """Do nothing: sets with a common prefix share no work."""

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        given = self.given[:set_size]
        gather_conditioning_set(candidates, selection, given)
        is_sparse = count_cells(self.categories, x, y, given) > self.max_cell_count
        if is_sparse and set_size > _MAX_UNSKIPPED_SET_SIZE:
            return math.nan
        statistic = compute_stratified_statistic(
            self.categories, self.scratch, x, y, given, self.likelihood_ratio
        )
        return -compute_null_log_p(statistic, self.scratch.null, self.categories.logs)

    def compute_log_p(self, dependence: float, set_size: int) -> float:
        return -dependence


@subroutine
def gather_conditioning_set(candidates: Ints, selection: Ints, given: Ints) -> None:
    """Fill `given` with the first selected candidates."""
    for index in range(len(given)):
        given[index] = candidates[selection[index]]
