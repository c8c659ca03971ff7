"""A fast screen for sets of variables that may be linearly dependent. Most tables have none."""

from dataclasses import dataclass

import numpy as np

from sepset.data.table import Table
from sepset.data.validation.rounding import (
    EXACT_FIT_VARIANCE_FRACTION,
    MAX_ROUNDING_VARIANCE_FRACTION,
    estimate_rounding_steps,
)
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import kernel


@dataclass(frozen=True)
class ScreeningConfig:
    """Empirical limits. Each trades the recall of the screen against its running time."""

    max_inversion_size: int = 128
    """The correlation matrix is inverted for up to this many variables."""
    inversion_rows_per_variable: int = 20
    """It is also inverted at this many rows per variable, when computing it dominates the cost."""
    rounding_sample_size: int = 20
    """The number of rows from which the rounding steps are estimated."""
    rounding_variance_margin: float = 5.0
    """A residual variance below this multiple of the rounding variance makes a candidate."""
    min_squared_partial_correlation: float = 0.02
    """The threshold for a predictor to join a candidate set."""
    max_imputation_tolerance: float = 0.6
    """The maximum residual variance fraction that is attributed to mean imputation."""
    indicator_window_size: int = 64
    """The number of consecutive binary columns that are screened together."""
    indicator_row_count: int = 2048
    """The number of leading rows in which binary columns are tested for mutual exclusion."""


_CONFIG = ScreeningConfig()

# Empirical limits of forward selection. They are module constants because the kernel reads them.
_MAX_PREDICTOR_COUNT = 5
_MIN_RELATIVE_GAIN = 0.15  # the fraction of the residual variance that a predictor must explain
_INDEX_MASK = 0xFFFF  # the low bits of a packed (gain, index) key; covers MAX_COLUMN_COUNT


def find_collinear_candidates(table: Table) -> list[list[int]]:
    """Return lists of variables in which the others nearly determine the first."""
    if table.is_categorical.all():
        return _screen_indicators(table)
    max_inversion_size = max(
        _CONFIG.max_inversion_size, table.row_count // _CONFIG.inversion_rows_per_variable
    )
    if len(table.names) <= max_inversion_size:
        candidates = _screen_by_precision_matrix(table)
        if candidates is not None:
            return candidates
    return _screen_by_forward_selection(table) + _screen_indicators(table)


def compute_imputation_tolerances(table: Table) -> Floats:
    """Return each variable's allowance for the R² that mean imputation removes.

    The allowance is twice the fraction of missing values.
    """
    tolerances: Floats = 2 - 2 * table.profile.observed_counts[table.positions] / table.row_count
    return tolerances


def find_independent_columns(correlation: Floats, min_residual_variance: float) -> Bools:
    """Return the mask of the columns that the preceding independent columns do not determine.

    Where several relations share a column, a regression on only these gives the simplest one.
    """
    residual_covariance = correlation.copy()
    is_independent = np.zeros(len(correlation), np.bool_)
    for index, row in enumerate(residual_covariance):
        if row[index] > min_residual_variance:
            is_independent[index] = True
            residual_covariance -= np.outer(row, row / row[index])
    return is_independent


def _screen_by_precision_matrix(table: Table) -> list[list[int]] | None:
    """Regress each variable on all others. Return None if there are too few complete rows."""
    covariance = _compute_complete_case_covariance(table)
    if covariance is None:
        return None
    regularized = covariance.copy()
    regularized.flat[:: len(covariance) + 1] += EXACT_FIT_VARIANCE_FRACTION / 10
    precision = np.linalg.inv(regularized)
    inflation_factors = np.abs(precision.diagonal())  # the reciprocal residual variances
    min_inflation_factor = 1 / MAX_ROUNDING_VARIANCE_FRACTION
    if inflation_factors.max() < min_inflation_factor:
        return []
    stride = max(table.row_count // _CONFIG.rounding_sample_size, 1)
    steps = estimate_rounding_steps(table.source.values[table.positions, ::stride])
    steps /= table.profile.scale[table.positions, None]
    # Each rounding variance, times the square of the inflation factor.
    scaled_variances = precision**2 @ (steps**2).mean(axis=1) / 12
    is_within_rounding = inflation_factors < _CONFIG.rounding_variance_margin * scaled_variances
    is_nearly_exact = inflation_factors > 0.01 / EXACT_FIT_VARIANCE_FRACTION
    is_target = (inflation_factors >= min_inflation_factor) & (is_within_rounding | is_nearly_exact)
    is_predictor = precision**2 > _CONFIG.min_squared_partial_correlation * np.outer(
        inflation_factors, inflation_factors
    )
    np.fill_diagonal(is_predictor, False)
    return [
        [target, *np.flatnonzero(is_predictor[target]).tolist()]
        for target in np.flatnonzero(is_target).tolist()
    ]


def _compute_complete_case_covariance(table: Table) -> Floats | None:
    """Return the covariance matrix of the z-scores, or None if there are too few complete rows."""
    variable_count = len(table.names)
    if not table.has_missing_values:
        return table.correlation if table.row_count >= 2 * variable_count else None
    is_complete = table.find_complete_rows(range(variable_count))
    if is_complete.sum() < 2 * variable_count + 10:
        return None
    values = table.standardize_rows(slice(0, table.row_count))[:, is_complete]
    values -= values.mean(axis=1, keepdims=True)
    covariance: Floats = values @ values.T / values.shape[1]
    # A variable that is constant in the complete rows gets unit variance, and so is no candidate.
    covariance += np.diag(covariance.diagonal() < EXACT_FIT_VARIANCE_FRACTION)
    return covariance


def _screen_indicators(table: Table) -> list[list[int]]:
    """Screen overlapping windows of binary columns for a one-hot encoding.

    Dummy variables correlate too weakly for forward selection, but are adjacent in input order.
    """
    binary_variables = np.flatnonzero(table.level_counts == 2)
    if len(binary_variables) < 3:
        return []
    binary_variables = binary_variables[table.positions[binary_variables].argsort()]
    stride = min(_CONFIG.indicator_window_size, table.row_count // 2) // 2
    candidates = []
    for start in range(0, max(len(binary_variables) - stride, 1), stride):
        window = _select_exclusive_indicators(table, binary_variables[start : start + 2 * stride])
        if len(window) < 3:
            continue
        window_candidates = _screen_by_precision_matrix(table.select_columns(window.tolist()))
        candidates += [window[indices].tolist() for indices in window_candidates or ()]
    return candidates


def _select_exclusive_indicators(table: Table, binary_variables: Ints) -> Ints:
    """Return the variables that are mutually exclusive with at least two of the others."""
    positions = table.positions[binary_variables]
    active_codes = table.profile.distinct_values[positions, :2].argmax(axis=1).astype(np.uint8)
    codes = table.profile.codes[positions, : _CONFIG.indicator_row_count]
    indicators = (codes == active_codes[:, None]).astype(np.float32)
    exclusive: Ints = binary_variables[(indicators @ indicators.T == 0).sum(axis=1) >= 2]
    return exclusive


def _screen_by_forward_selection(table: Table) -> list[list[int]]:
    """Regress each variable on a few others that are selected greedily."""
    variable_count = len(table.names)
    predictors = np.full((variable_count, _MAX_PREDICTOR_COUNT), -1)
    residual_variances = np.empty(variable_count)
    workspace = np.empty((_MAX_PREDICTOR_COUNT + 3, variable_count))
    _select_predictors(
        table.correlation, workspace, workspace[-1].view(np.int64), predictors, residual_variances
    )
    tolerances = np.r_[compute_imputation_tolerances(table), 0.0]  # index -1 is "no predictor"
    max_variances = MAX_ROUNDING_VARIANCE_FRACTION + np.minimum(
        tolerances[:-1] + tolerances[predictors].max(axis=1), _CONFIG.max_imputation_tolerance
    )
    return [
        [target, *predictors[target, predictors[target] >= 0].tolist()]
        for target in np.flatnonzero(residual_variances < max_variances).tolist()
    ]


@kernel
def _select_predictors(
    correlation: Floats,
    workspace: Floats,
    gain_bits: Ints,
    predictors: Ints,
    residual_variances: Floats,
) -> None:
    """Run forward selection for each target, by a pivoted Cholesky factorization.

    The first rows of `workspace` store the Cholesky factor. `gain_bits` is an integer view of its
    last row.
    """
    variable_count = len(residual_variances)
    partial_covariances = workspace[_MAX_PREDICTOR_COUNT]
    partial_variances = workspace[_MAX_PREDICTOR_COUNT + 1]
    gains = workspace[_MAX_PREDICTOR_COUNT + 2]
    for target in range(variable_count):
        row = correlation[target]
        for i in range(variable_count):
            partial_covariances[i] = row[i]
            partial_variances[i] = 1.0 + 1e-9
            gains[i] = row[i] * row[i]
        residual_variance = 1.0
        for step in range(_MAX_PREDICTOR_COUNT):
            gains[target] = 0.0
            # Positive floats have the order of their bit patterns, and an integer max vectorizes.
            max_key = 0
            for i in range(variable_count):
                max_key = max(max_key, (gain_bits[i] & ~_INDEX_MASK) | i)
            pivot = max_key & _INDEX_MASK
            if gains[pivot] < _MIN_RELATIVE_GAIN * residual_variance or residual_variance < 1e-8:
                break
            predictors[target, step] = pivot
            residual_variance -= gains[pivot]
            factor, row = workspace[step], correlation[pivot]
            for i in range(variable_count):
                factor[i] = row[i]
            for previous_step in range(step):
                previous_factor, weight = workspace[previous_step], workspace[previous_step, pivot]
                for i in range(variable_count):
                    factor[i] -= weight * previous_factor[i]
            inverse_norm = 1.0 / np.sqrt(partial_variances[pivot])
            weight = partial_covariances[pivot] * inverse_norm
            for i in range(variable_count):
                factor[i] *= inverse_norm
                partial_covariances[i] -= weight * factor[i]
                partial_variances[i] -= factor[i] * factor[i]
                gains[i] = (
                    partial_covariances[i] * partial_covariances[i] / abs(partial_variances[i])
                )
        residual_variances[target] = residual_variance
