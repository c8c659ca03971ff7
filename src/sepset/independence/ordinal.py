"""The test "ordinal": Mantel's (1963) stratified trend test, for discrete variables.

An ordinal conditioning variable may be a coarse measurement of a continuous cause. Within its
strata, two effects of that cause remain correlated. The null hypothesis therefore covers each
covariance from 0 (an exact measurement) to the one that a latent normal cause implies.
"""

import math
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import Dataset, VariableType
from sepset.data.level_scores import compute_level_scores
from sepset.data.profile import MISSING_CODE
from sepset.data.table import Table, require_table
from sepset.independence.base import IndependenceTest, compute_dependence
from sepset.independence.chi_square import (
    ContingencyEvaluator,
    ContingencyFactory,
    ContingencyTest,
    gather_conditioning_set,
)
from sepset.independence.factory import TestLimits
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import kernel, subroutine
from sepset.stats.contingency import PackedCategories
from sepset.stats.tails import compute_normal_log_p

_UNITS_PER_TEST = 20
_UNITS_PER_ROW = 0.5  # the empirical cost model, in work units
_MIN_PIVOT = 0.05
"""The minimum residual variance of a latent conditioning variable. Empirical: it bounds the
allowance where the correlations, corrected for attenuation, are not positive definite."""
_VARIANCE_TOLERANCE = 1e-9
_COUNT, _X_SUM, _Y_SUM, _X_SQUARES, _Y_SQUARES, _PRODUCTS = range(6)


class OrdinalFactory(ContingencyFactory):
    """Accepts the same tables as the chi-square test."""

    def __init__(self) -> None:
        super().__init__("ordinal", likelihood_ratio=False)

    def create(self, dataset: Dataset, limits: TestLimits) -> IndependenceTest:
        return OrdinalTest(require_table(dataset))


class _ScoredColumns(NamedTuple):
    scores: Floats
    """The standardized score of each code of each column. All 0 for a nominal column."""
    is_ordered: Bools
    """Whether the column has three or more ordered levels."""
    correlation: Floats
    reliabilities: Floats
    """The squared correlation of the scores with the latent variable. 1 unless ordinal."""


class OrdinalTest(ContingencyTest):
    """Tests the trend if one variable is ordered and the other is ordered or binary.

    Any other pair gets the chi-square test.
    """

    def __init__(self, table: Table, rows: Ints | slice = slice(None)) -> None:
        super().__init__(table, "ordinal", rows, likelihood_ratio=False)
        self._columns = _score_columns(table, self._categories.codes)

    def create_evaluator(self, max_set_size: int, max_candidate_count: int) -> "_Evaluator":
        return _Evaluator(
            contingency=self._create_contingency_evaluator(max_set_size),
            columns=self._columns,
            stratum_sums=np.empty((self.row_count + 1, _PRODUCTS + 1)),
            stratum_lookup=np.empty(
                self.row_count * int(self._categories.level_counts.max()), np.int32
            ),
            covariance=np.empty((max_set_size + 2, max_set_size + 2)),
        )

    def estimate_work_units(self, set_size: int) -> float:
        return _UNITS_PER_TEST + _UNITS_PER_ROW * self.row_count


def _score_columns(table: Table, codes: Ints) -> _ScoredColumns:
    scores = np.zeros((len(codes), MISSING_CODE + 1))
    reliabilities = np.ones(len(codes))
    observed_counts = np.ones(len(codes))
    is_ordered = ~table.is_categorical
    for column in np.flatnonzero(is_ordered | (table.level_counts == 2)).tolist():
        level_count = table.level_counts[column]
        frequencies = np.bincount(codes[column], minlength=level_count)[:level_count]
        level_scores = compute_level_scores(frequencies)
        observed_counts[column] = max(frequencies.sum(), 1)
        variance = max(frequencies @ level_scores**2 / observed_counts[column], _VARIANCE_TOLERANCE)
        scores[column, :level_count] = level_scores / math.sqrt(variance)
        if table.types[column] is VariableType.ORDINAL:
            reliabilities[column] = variance
    values = np.take_along_axis(scores, codes, axis=1)
    # Under MCAR, this is the expected number of rows in which both columns are observed.
    overlap_counts = np.outer(observed_counts, observed_counts) / codes.shape[1]
    return _ScoredColumns(scores, is_ordered, values @ values.T / overlap_counts, reliabilities)


class _Evaluator(NamedTuple):
    """The dependence statistic is the negative log p-value."""

    contingency: ContingencyEvaluator
    columns: _ScoredColumns
    stratum_sums: Floats
    stratum_lookup: Ints
    covariance: Floats

    def push_variable(self, x: int, y: int, candidates: Ints, selection: Ints, depth: int) -> None:
        """Do nothing: sets with a common prefix share no work."""

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        is_ordered, level_counts = self.columns.is_ordered, self.contingency.categories.level_counts
        if (is_ordered[x] and (is_ordered[y] or level_counts[y] == 2)) or (
            is_ordered[y] and level_counts[x] == 2
        ):
            given = self.contingency.given[:set_size]
            gather_conditioning_set(candidates, selection, given)
            return -_compute_trend_log_p(self, x, y, given)
        return compute_dependence(self.contingency, x, y, candidates, selection, set_size)

    def compute_log_p(self, dependence: float, set_size: int) -> float:
        return -dependence


@kernel
def _compute_trend_log_p(evaluator: _Evaluator, x: int, y: int, given: Ints) -> float:
    """Compare the sum of the within-stratum products with its permutation variance."""
    categories, sums = evaluator.contingency.categories, evaluator.stratum_sums
    codes, strata = categories.codes, evaluator.contingency.scratch.index_buffers[0]
    stratum_count = _assign_strata(categories, given, strata, evaluator.stratum_lookup)
    for stratum in range(stratum_count):
        for field in range(_PRODUCTS + 1):
            sums[stratum, field] = 0.0
    x_scores, y_scores = evaluator.columns.scores[x], evaluator.columns.scores[y]
    for row in range(codes.shape[1]):
        stratum = strata[row]
        if stratum >= 0 and codes[x, row] != MISSING_CODE and codes[y, row] != MISSING_CODE:
            x_score, y_score = x_scores[codes[x, row]], y_scores[codes[y, row]]
            sums[stratum, _COUNT] += 1.0
            sums[stratum, _X_SUM] += x_score
            sums[stratum, _Y_SUM] += y_score
            sums[stratum, _X_SQUARES] += x_score * x_score
            sums[stratum, _Y_SQUARES] += y_score * y_score
            sums[stratum, _PRODUCTS] += x_score * y_score

    product_sum, variance, degrees_of_freedom = 0.0, 0.0, 0.0
    for stratum in range(stratum_count):
        row_count = sums[stratum, _COUNT]
        if row_count > 1:
            x_sum, y_sum = sums[stratum, _X_SUM], sums[stratum, _Y_SUM]
            x_scatter = sums[stratum, _X_SQUARES] - x_sum * x_sum / row_count
            y_scatter = sums[stratum, _Y_SQUARES] - y_sum * y_sum / row_count
            product_sum += sums[stratum, _PRODUCTS] - x_sum * y_sum / row_count
            variance += x_scatter * y_scatter / (row_count - 1)
            degrees_of_freedom += row_count - 1
    if variance <= _VARIANCE_TOLERANCE * degrees_of_freedom:
        return math.nan
    allowance = degrees_of_freedom * (
        _compute_partial_covariance(evaluator.columns, x, y, given, evaluator.covariance, False)
        - _compute_partial_covariance(evaluator.columns, x, y, given, evaluator.covariance, True)
    )
    excess = max(product_sum - max(allowance, 0.0), min(allowance, 0.0) - product_sum, 0.0)
    return compute_normal_log_p(excess / math.sqrt(variance))


@subroutine
def _assign_strata(categories: PackedCategories, given: Ints, strata: Ints, lookup: Ints) -> int:
    """Write each row's stratum, or -1 if incomplete. Return a bound of at most the row count."""
    row_count, stratum_count = categories.codes.shape[1], 1
    for row in range(row_count):
        strata[row] = 0
    for column in given:
        codes, level_count = categories.codes[column], categories.level_counts[column]
        for row in range(row_count):
            is_complete = (strata[row] >= 0) & (codes[row] != MISSING_CODE)
            strata[row] = strata[row] * level_count + codes[row] if is_complete else -1
        stratum_count *= level_count
        if stratum_count > row_count:  # renumber the nonempty strata
            for stratum in range(stratum_count):
                lookup[stratum] = -1
            stratum_count = 0
            for row in range(row_count):
                if strata[row] >= 0:
                    if lookup[strata[row]] < 0:
                        lookup[strata[row]] = stratum_count
                        stratum_count += 1
                    strata[row] = lookup[strata[row]]
    return stratum_count


@subroutine
def _compute_partial_covariance(
    columns: _ScoredColumns, x: int, y: int, given: Ints, covariance: Floats, is_latent: bool
) -> float:
    """Eliminate the scores of `given`, or if `is_latent` their latent variables, from cov(x, y)."""
    set_size = len(given)
    for i in range(set_size + 1):
        row_variable = given[i] if i < set_size else x
        for j in range(set_size + 1):
            covariance[i, j] = columns.correlation[row_variable, given[j] if j < set_size else y]
        if i < set_size:
            covariance[i, i] = columns.reliabilities[row_variable] if is_latent else 1.0
    for pivot in range(set_size):
        for i in range(pivot + 1, set_size + 1):
            slope = covariance[i, pivot] / max(covariance[pivot, pivot], _MIN_PIVOT)
            for j in range(pivot + 1, set_size + 1):
                covariance[i, j] -= slope * covariance[pivot, j]
    return float(covariance[set_size, set_size])
