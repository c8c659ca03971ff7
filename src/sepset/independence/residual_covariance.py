"""The tests "mixed" and "kernel", for any variable types and for nonlinear relations.

Both extend the generalised covariance measure (Shah and Peters, 2020) to several features of x
and y.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from cachetools import LRUCache

from sepset.data.dataset import Dataset
from sepset.data.table import Table, require_table
from sepset.independence.factory import TestFactory, TestLimits
from sepset.independence.interpreted import InterpretedTest
from sepset.independence.marginal_screen import MarginalScreen
from sepset.independence.ordinal import OrdinalTest
from sepset.independence.row_sampling import sample_rows_by_hash
from sepset.results.assumptions import Assumption
from sepset.results.outcome import Outcome
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.stats.bases import (
    Expansion,
    build_basis,
    compute_candidate_scales,
    expand_categorical,
    expand_continuous,
)
from sepset.stats.hsic import compute_pair_hsic_log_p
from sepset.stats.residual_products import (
    MIN_RESIDUAL_DEGREES_OF_FREEDOM,
    BasisRegression,
    ResidualFeatures,
    compute_residual_log_p,
)

# Empirical numbers of features of x or y. More features detect more alternatives, but each with
# less power and at a higher cost.
MAX_INDICATOR_COUNT = 16
ADDITIVE_FEATURE_COUNT = 3
KERNEL_FEATURE_COUNT = 4

_MIN_ROWS_FOR_THREADS = 3000  # empirical: with fewer rows, threads mostly contend for the GIL
_CACHE_ENTRY_OVERHEAD_BYTES = 1000
_MIN_SCREENED_LOG_P = math.log(0.02)
"""For a column with rare values, a smaller p-value of the screen is replaced by the full test."""

_CacheKey: TypeAlias = tuple[Hashable, ...]
"""The first item identifies the test that owns the entry."""
_Cache: TypeAlias = LRUCache[_CacheKey, Any]
_Value = TypeVar("_Value")


def _get_entry_size(value: Any) -> int:
    return int(value.nbytes) + _CACHE_ENTRY_OVERHEAD_BYTES


# The caches are global, which bounds the memory of the process and keeps results small when
# pickled. They are separate, so that a few large regressions cannot evict many residuals.
_COLUMN_CACHE: _Cache = LRUCache(200_000_000, getsizeof=_get_entry_size)
_REGRESSION_CACHE: _Cache = LRUCache(30_000_000, getsizeof=_get_entry_size)
_RESIDUAL_CACHE: _Cache = LRUCache(200_000_000, getsizeof=_get_entry_size)
_CACHE_LOCK = threading.Lock()


class ResidualCovarianceFactory(TestFactory):
    """Accepts any table. With `interactions`, the conditioning variables need not be additive."""

    def __init__(self, name: str, *, interactions: bool) -> None:
        self.name, self._interactions = name, interactions
        if not interactions:
            self.assumptions = frozenset({Assumption.ADDITIVITY})

    def count_rows(self, dataset: Dataset, limits: TestLimits) -> int:
        row_count = require_table(dataset).row_count
        return min(row_count, limits.max_row_count or row_count)

    def create(self, dataset: Dataset, limits: TestLimits) -> "ResidualCovarianceTest":
        test_class = ScreenedTest if limits.screens_pairs else ResidualCovarianceTest
        return test_class(
            require_table(dataset), self.name, limits, interactions=self._interactions
        )


class ResidualCovarianceTest(InterpretedTest):
    """Regresses features of x and y on the conditioning set, and tests the residual covariances."""

    row_count: int

    def __init__(self, table: Table, name: str, limits: TestLimits, *, interactions: bool) -> None:
        values = table.standardize_rows(slice(0, table.row_count))
        for column in np.flatnonzero(table.is_categorical):
            values[column] = _encode_by_frequency(table.codes[column], table.level_counts[column])
        rows: Ints | slice = slice(None)
        if limits.max_row_count is not None and limits.max_row_count < table.row_count:
            rows = sample_rows_by_hash(values, limits.max_row_count)
            values = values.take(rows, axis=1)
        super().__init__(table.names, values.shape[1])
        self.name = name
        self.is_thread_safe = self.row_count >= _MIN_ROWS_FOR_THREADS
        self._values, self._limits, self._interactions = values, limits, interactions
        self._level_counts: list[int] = np.where(
            table.is_categorical, table.level_counts, 0
        ).tolist()
        self._ordered_columns = set(
            np.flatnonzero(table.is_discrete & ~table.is_categorical).tolist()
        )
        """The discrete columns that are numeric as x or y, and indicators if conditioned on."""
        discrete_columns = np.flatnonzero(table.is_discrete).tolist()
        self._discrete_indices = {column: index for index, column in enumerate(discrete_columns)}
        if discrete_columns:
            self._ordinal_test = OrdinalTest(table.select_columns(discrete_columns), rows)
        self._is_observed = ~np.isnan(values)
        self._incomplete_columns = set(np.flatnonzero(~self._is_observed.all(axis=1)).tolist())
        self._cache_id = object()

    @property
    def max_depth(self) -> int:
        if self._limits.max_depth is None:
            return super().max_depth
        return min(super().max_depth, self._limits.max_depth)

    def is_determined(self, variable: int, given: Sequence[int]) -> bool:
        if not all(column in self._discrete_indices for column in (variable, *given)):
            return False
        index, *given_indices = (self._discrete_indices[column] for column in (variable, *given))
        return self._ordinal_test.is_determined(index, given_indices)

    def count_usable_rows(self, columns: Sequence[int]) -> int:
        return int(self._find_complete_rows(columns).sum())

    def run(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        """Run one test, and evict its cache entries: only a search reuses them."""
        outcome = super().run(x, y, given)
        _evict_entries(self._cache_id)
        return outcome

    def evaluate_query(self, x: int, y: int, given: Sequence[int]) -> float:
        if self._is_ordinal_query(x, y, given):
            indices = [self._discrete_indices[column] for column in (x, y, *given)]
            outcome = self._ordinal_test.run(indices[0], indices[1], indices[2:])
            return outcome.log_p if outcome.informative else math.nan
        incomplete_columns = tuple(sorted(self._incomplete_columns.intersection([x, y, *given])))
        row_indices, row_count = None, self.row_count
        if incomplete_columns:
            row_indices = np.flatnonzero(self._find_complete_rows(incomplete_columns))
            row_count = len(row_indices)
        if row_count <= MIN_RESIDUAL_DEGREES_OF_FREEDOM + len(given):
            return math.nan
        row_selector = slice(None) if row_indices is None else row_indices
        if self._interactions and not (given or self._level_counts[x] or self._level_counts[y]):
            pair = self._values[[x, y]][:, row_selector]
            return compute_pair_hsic_log_p(*pair) if np.ptp(pair, axis=1).all() else math.nan
        key = self._cache_id, tuple(given), incomplete_columns

        def fit_regression() -> BasisRegression:
            expansions = [self._get_expansion(column) for column in given]
            basis = build_basis(expansions, row_indices, row_count, joint=self._interactions)
            return BasisRegression(basis)

        @functools.cache  # x and y share even a regression that exceeds the global cache
        def get_regression() -> BasisRegression:
            return _get_or_compute(_REGRESSION_CACHE, key, fit_regression)

        def get_residuals(column: int) -> ResidualFeatures:
            return _get_or_compute(
                _RESIDUAL_CACHE,
                (*key, column),
                lambda: self._residualize_column(column, row_selector, get_regression()),
            )

        return compute_residual_log_p(get_residuals(x), get_residuals(y))

    def _is_ordinal_query(self, x: int, y: int, given: Sequence[int]) -> bool:
        """Return whether to use the test "ordinal", which allows for a coarse conditioning set."""
        ordered_columns = self._ordered_columns
        return (
            not ordered_columns.isdisjoint(given)
            and not ordered_columns.isdisjoint((x, y))
            and all(column in self._discrete_indices for column in (x, y, *given))
        )

    def _residualize_column(
        self, column: int, row_selector: Ints | slice, regression: BasisRegression
    ) -> ResidualFeatures:
        if level_count := self._level_counts[column]:
            indicators = _build_indicators(self._values[column, row_selector], level_count)
            return regression.residualize_categorical(indicators)
        scales = _get_or_compute(
            _COLUMN_CACHE,
            (self._cache_id, column, "scales"),
            lambda: compute_candidate_scales(self._values[column]),
        )
        feature_count = KERNEL_FEATURE_COUNT if self._interactions else ADDITIVE_FEATURE_COUNT
        return regression.residualize_continuous(scales[:, row_selector], feature_count)

    def _find_complete_rows(self, columns: Sequence[int]) -> Bools:
        return np.asarray(self._is_observed[list(columns)].all(axis=0))

    def _get_expansion(self, column: int) -> Expansion:
        def expand_column() -> Expansion:
            if level_count := self._level_counts[column]:
                return expand_categorical(self._values[column], level_count)
            if column in self._ordered_columns:
                values = self._values[column]
                levels = np.unique(values[self._is_observed[column]])
                return expand_categorical(levels.searchsorted(values), len(levels))
            return expand_continuous(self._values[column])

        return _get_or_compute(_COLUMN_CACHE, (self._cache_id, column), expand_column)


class ScreenedTest(ResidualCovarianceTest):
    """The same test for a wide table, with `MarginalScreen` for the marginal queries."""

    def __init__(self, table: Table, name: str, limits: TestLimits, *, interactions: bool) -> None:
        super().__init__(table, name, limits, interactions=interactions)
        self._screen = MarginalScreen(self._values, self._level_counts)
        self._screened_column: tuple[int, list[float]] = -1, []
        """The last column that was screened, and its log p-values. A search asks in that order."""

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        if not set_size:
            x, y = min(x, y), max(x, y)
            column, log_p_values = self._screened_column
            if column != x:
                log_p_values = self._screen.compute_log_p_values(x).tolist()
                self._screened_column = x, log_p_values
            log_p, has_rare_values = log_p_values[y], self._screen.has_rare_values
            if not (log_p < _MIN_SCREENED_LOG_P and (has_rare_values[x] or has_rare_values[y])):
                return -log_p
        return super().compute_dependence(x, y, candidates, selection, set_size)


def _get_or_compute(cache: _Cache, key: _CacheKey, compute: Callable[[], _Value]) -> _Value:
    with _CACHE_LOCK:
        if key in cache:
            return cast(_Value, cache[key])
    value = compute()
    with _CACHE_LOCK, contextlib.suppress(ValueError):  # the value is larger than the cache
        cache[key] = value
    return value


def _evict_entries(cache_id: Hashable) -> None:
    with _CACHE_LOCK:
        for cache in _COLUMN_CACHE, _REGRESSION_CACHE, _RESIDUAL_CACHE:
            for key in [key for key in cache if key[0] is cache_id]:
                del cache[key]


def _encode_by_frequency(codes: Ints, level_count: int) -> Floats:
    """Replace each category code by its frequency rank, so that the labels have no effect."""
    ranks = np.full(256, np.nan)
    frequencies = np.bincount(codes, minlength=level_count)[:level_count]
    ranks[np.argsort(-frequencies, kind="stable")] = np.arange(level_count)
    return ranks[codes]


def _build_indicators(ranks: Floats, level_count: int) -> Floats:
    """One-hot encode `ranks`. The rarest categories share the last indicator."""
    if level_count == 2:
        return ranks[None]
    indicator_count = min(level_count, MAX_INDICATOR_COUNT)
    clipped_ranks = np.minimum(ranks, indicator_count - 1)
    return np.asarray(clipped_ranks == np.arange(indicator_count)[:, None], float)
