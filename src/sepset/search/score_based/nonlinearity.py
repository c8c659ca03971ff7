"""A screening test for nonlinearity in the residuals of a linear DAG, like Ramsey's RESET."""

import math
from collections.abc import Sequence

import numpy as np

from sepset.data.table import Table
from sepset.graph.topological import sort_topologically
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.executor import Executor
from sepset.scores.regression import RegressionScore
from sepset.stats.ranks import compress_tails
from sepset.stats.tails import compute_chi_square_log_p

FAMILY_LEVEL = 0.02  # over all pairs; a false positive costs only a spline search
_BASIS_SIZE = 3
_BATCH_SIZE = 128  # columns


def detect_nonlinearity(
    table: Table, score: RegressionScore, parent_sets: Sequence[frozenset[int]], executor: Executor
) -> bool:
    """Return whether some node's residuals depend on a nonlinear function of a nondescendant."""
    variable_count = len(parent_sets)
    is_descendant = np.eye(variable_count, dtype=np.bool_)  # [a, b]: b is a or a descendant of a
    for node in sort_topologically(parent_sets):
        is_descendant[list(parent_sets[node])] |= is_descendant[node]
    nodes = np.flatnonzero(table.lags == 0)
    residuals = np.nan_to_num(
        [
            score.compute_residuals(node, score.select_terms(node, parent_sets[node]))
            for node in nodes.tolist()
        ]
    ).astype(np.float32)
    variances = np.vecdot(residuals, residuals) / np.float32(table.row_count)

    def compute_max_statistic(columns: Ints) -> float:
        values = np.nan_to_num(table.standardized[columns]).astype(np.float32)
        statistics = sum(
            (residuals @ basis.T) ** 2 / (np.outer(variances, np.vecdot(basis, basis)) + 1e-9)
            for basis in _build_nonlinear_basis(values)
        )
        return float(np.where(is_descendant[np.ix_(nodes, columns)], 0, statistics).max())

    continuous = np.flatnonzero(~table.is_categorical)
    batches = np.split(continuous, range(_BATCH_SIZE, len(continuous), _BATCH_SIZE))
    statistic = max(
        executor.map(compute_max_statistic, batches, "Testing linearity", inline=len(batches) < 2)
    )
    log_level = math.log(FAMILY_LEVEL / (len(nodes) * len(continuous)))
    return bool(compute_chi_square_log_p(statistic, _BASIS_SIZE) < log_level)


def _build_nonlinear_basis(values: Floats) -> list[Floats]:
    """Return _BASIS_SIZE functions of each row of `values`, orthogonal to it and to each other."""
    basis, compressed = [values], compress_tails(values)
    squares = compressed * compressed
    for function in squares, squares * compressed, np.cos(3 * compressed):
        orthogonal = function - function.mean(axis=1, keepdims=True)
        for previous in basis:
            projection = np.vecdot(orthogonal, previous) / (np.vecdot(previous, previous) + 1e-9)
            orthogonal -= previous * projection[:, None]
        basis.append(orthogonal)
    return basis[1:]
