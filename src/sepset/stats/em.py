"""The correlation matrix of data with missing values, by expectation-maximisation (EM)."""

import numpy as np

from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.executor import Executor

# An iteration reduces the error by about the observed fraction of a variable, so the iteration
# limit is _ITERATION_FACTOR divided by the smallest such fraction, within _FRACTION_RANGE.
_ITERATION_FACTOR = 15
_FRACTION_RANGE = (0.05, 0.5)
_TOLERANCE = 0.02  # the largest change at convergence, in standard errors of a correlation

# The prior adds _MIN_PRIOR_WEIGHT + _PRIOR_FACTOR * (variables / rows)² uncorrelated pseudo-rows.
# Both values are empirical, and trade bias against the conditioning of the estimate.
_MIN_PRIOR_WEIGHT = 1e-3
_PRIOR_FACTOR = 10

# These bound the memory of the E-step.
_VALUES_PER_BATCH = 2_000_000
_MAX_CONCURRENT_BATCHES = 8


def estimate_correlation_by_em(values: Floats, executor: Executor) -> Floats:
    """Estimate the correlations of standardised `values`, of shape (variables, rows), with NaNs.

    Unlike pairwise deletion, EM gives a positive definite matrix, and is consistent for values that
    are missing at random. A weak prior shrinks the estimate towards the identity, which also
    determines the pairs that are never observed together.
    """
    variable_count, row_count = values.shape
    is_missing, imputed = np.isnan(values.T), np.nan_to_num(values.T)
    batches = _batch_incomplete_rows(is_missing)
    prior_weight = _MIN_PRIOR_WEIGHT + (variable_count / row_count) ** 2 * _PRIOR_FACTOR
    total_weight = row_count + prior_weight
    mean = np.zeros(variable_count)
    covariance = imputed.T @ imputed / total_weight
    np.fill_diagonal(covariance, 1.0)

    def impute_batch(rows: Ints) -> Floats:
        """Impute conditional means in `rows`, and return the sum of conditional covariances."""
        columns = is_missing[rows].nonzero()[1].reshape(len(rows), -1)
        gradient = np.where(is_missing[rows], 0.0, imputed[rows] - mean) @ precision
        conditional_covariances = np.linalg.inv(precision[columns[:, :, None], columns[:, None, :]])
        shift = conditional_covariances @ np.take_along_axis(gradient, columns, axis=1)[:, :, None]
        imputed[rows[:, None], columns] = mean[columns] - shift[:, :, 0]
        flat_indices = (columns[:, :, None] * variable_count + columns[:, None, :]).ravel()
        sums = np.bincount(flat_indices, conditional_covariances.ravel(), variable_count**2)
        return np.asarray(sums, float).reshape(variable_count, -1)

    min_fraction = np.clip(1 - is_missing.mean(axis=0).max(), *_FRACTION_RANGE)
    for _ in range(round(_ITERATION_FACTOR / min_fraction)):
        precision = np.linalg.inv(covariance)
        correction = prior_weight * np.eye(variable_count)
        for start in range(0, len(batches), _MAX_CONCURRENT_BATCHES):
            group = batches[start : start + _MAX_CONCURRENT_BATCHES]
            correction += sum(executor.map(impute_batch, group, "Imputing missing values"))
        mean, previous_covariance = imputed.mean(axis=0), covariance
        scatter = imputed.T @ imputed - row_count * np.outer(mean, mean)
        covariance = (scatter + correction) / total_weight
        if abs(covariance - previous_covariance).max() < _TOLERANCE / np.sqrt(row_count):
            break
    scale = np.sqrt(covariance.diagonal())
    return np.asarray(covariance / scale / scale[:, None])


def _batch_incomplete_rows(is_missing: Bools) -> list[Ints]:
    """Partition the incomplete rows into batches with equally many missing values per row."""
    missing_counts = is_missing.sum(axis=1)
    batches: list[Ints] = []
    for missing_count in np.unique(missing_counts[missing_counts > 0]).tolist():
        rows = np.flatnonzero(missing_counts == missing_count)
        value_count = len(rows) * (missing_count**2 + is_missing.shape[1])
        batches += np.array_split(rows, min(1 + value_count // _VALUES_PER_BATCH, len(rows)))
    return batches
