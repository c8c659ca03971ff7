"""Detection of columns that are products of powers of others, such as weight / height**2.

Such a relation is linear in the logarithms of the absolute values.
"""

import math
from dataclasses import dataclass

import numpy as np

from sepset.data.table import Table
from sepset.data.validation.collinearity import find_independent_columns
from sepset.data.validation.rounding import ROUNDING_CONFIG, estimate_rounding_steps
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel


@dataclass(frozen=True)
class ProductConfig:
    """Empirical limits. Each trades the recall of the screen against its running time."""

    window_size: int = 128
    """The number of consecutive columns that are screened together."""
    screening_row_count: int = 384
    min_row_count: int = 20
    max_residual_fraction: float = 0.02
    """The residual variance of a logarithm, relative to its variance, that makes a candidate."""
    max_pivot: float = 0.3
    """The same fraction given only the preceding columns. It is higher for a minor factor."""
    min_exponent_z: float = 6.0
    """The z-score from which a column takes part in a candidate."""
    max_factor_count: int = 5
    max_exponent: float = 4.0
    verification_row_count: int = 5000


_CONFIG = ProductConfig()
_RIDGE = 1e-10
_EXPONENT_STEP = 0.5
_MAX_MEDIAN_ERROR_RATIO = 4.0
"""A column is exact if its median rounding bound exceeds this many median absolute residuals. The
ratio is 2 for a column whose rounding is the only error, and lower with other errors."""
_FLOAT_TOLERANCE = 1e-12
_MIN_RELATIVE_MAGNITUDE = 1e-37  # near the smallest normal float32


def find_product_candidates(table: Table) -> list[list[int]]:
    """Return lists of variables in which the others' logarithms nearly determine the first's."""
    variables = np.flatnonzero(~table.is_categorical | (table.level_counts > 2))
    variables = variables[table.positions[variables].argsort()]
    if table.source.labels:
        variables = variables[
            [table.names[index] not in table.source.labels for index in variables]
        ]
    positions = table.positions[variables]
    if len(variables) < 3 or table.row_count < _CONFIG.min_row_count:
        return []
    row_stride = max(table.row_count // _CONFIG.screening_row_count, 1)
    stride = min(_CONFIG.window_size, table.row_count // 2) // 2
    # Single precision is several times as fast, and is accurate for magnitudes of about 1.
    sample_size = len(range(0, table.row_count, row_stride))
    logarithms, profile = np.empty((len(variables), sample_size), np.float32), table.profile
    _gather_magnitudes(
        table.source.values, profile.center, profile.scale, positions, row_stride, logarithms
    )
    np.log(logarithms, out=logarithms)
    candidates = []
    for start in range(0, max(len(variables) - stride, 1), stride):
        window = slice(start, start + 2 * stride)
        relations = _screen_window(logarithms[window])
        candidates += [variables[window][indices].tolist() for indices in relations]
    return candidates


def find_product_relation(table: Table, variables: list[int]) -> dict[int, float]:
    """Return the exponents of a product of `variables` that is constant up to rounding error.

    The first variable has the exponent 1. The result is empty if there is no such product.
    """
    values = table.get_complete_values(variables)
    values = values[:, (values != 0).all(axis=0)]
    values = values[:, :: max(values.shape[1] // _CONFIG.verification_row_count, 1)]
    if values.shape[1] < _CONFIG.min_row_count:
        return {}
    logarithms = np.log(np.abs(values))
    relative_errors = estimate_rounding_steps(values) / np.abs(values) / 2
    row_weights = 1 / (relative_errors.sum(axis=0) + _FLOAT_TOLERANCE)
    design = np.vstack([logarithms[1:], np.ones(values.shape[1])]) * row_weights
    slopes = np.linalg.lstsq(design.T, logarithms[0] * row_weights)[0][:-1]
    exponents = np.r_[1.0, -np.round(slopes / _EXPONENT_STEP) * _EXPONENT_STEP]
    if np.count_nonzero(exponents) < 3 or np.abs(exponents).max() > _CONFIG.max_exponent:
        return {}

    residuals = exponents @ logarithms
    residuals -= np.median(residuals)
    max_errors = np.abs(exponents[:, None]) * -np.log1p(-np.minimum(relative_errors, 0.5))
    median_residual = np.median(np.abs(residuals))
    is_rounded = np.median(max_errors, axis=1) < _MAX_MEDIAN_ERROR_RATIO * median_residual
    # The median estimates the constant with a standard error of about 2 / sqrt(n) median residuals.
    fit_error = 6 * median_residual / np.sqrt(len(residuals))
    bounds = max_errors[is_rounded].sum(axis=0) + fit_error + _FLOAT_TOLERANCE
    is_covered = np.abs(residuals) <= ROUNDING_CONFIG.residual_margin * bounds
    if is_covered.mean() <= ROUNDING_CONFIG.min_covered_fraction:
        return {}
    pairs = zip(variables, exponents.tolist(), strict=True)
    return {variable: exponent for variable, exponent in pairs if exponent}


@kernel
def _gather_magnitudes(
    values: Floats, center: Floats, scale: Floats, positions: Ints, row_stride: int, out: Floats
) -> None:
    """Write absolute values relative to the typical one of their column, and NaN for 0."""
    for j in range(len(positions)):
        column = values[positions[j]]
        inverse = 1 / (abs(center[positions[j]]) + scale[positions[j]])
        for i in range(out.shape[1]):
            magnitude = abs(column[i * row_stride]) * inverse
            out[j, i] = magnitude if magnitude > _MIN_RELATIVE_MAGNITUDE else np.nan


@kernel
def _normalize_rows(values: Floats, out: Floats) -> bool:
    """Center each row and scale it to unit norm. Return False if a value is NaN."""
    for j in range(len(values)):
        row, normalized, total, sum_of_squares = values[j], out[j], 0.0, 0.0
        for i in range(len(row)):
            total += row[i]
        if np.isnan(total):
            return False
        mean = total / len(row)
        for i in range(len(row)):
            normalized[i] = row[i] - mean
            sum_of_squares += normalized[i] * normalized[i]
        inverse_norm = 1 / (math.sqrt(sum_of_squares) + _FLOAT_TOLERANCE)
        for i in range(len(row)):
            normalized[i] *= inverse_norm
    return True


def _screen_window(logarithms: Floats) -> list[Ints]:
    """Regress each column on all others, after dropping those that leave too few complete rows."""
    indices, normalized = np.arange(len(logarithms)), np.empty(logarithms.shape)
    if not _normalize_rows(logarithms, normalized):
        is_finite = np.isfinite(logarithms)
        indices = np.argsort(-is_finite.sum(axis=1), kind="stable")
        is_complete = np.logical_and.accumulate(is_finite[indices])
        min_row_counts = np.maximum(2 * np.arange(1, len(indices) + 1), _CONFIG.min_row_count)
        indices = indices[is_complete.sum(axis=1) >= min_row_counts]
        if len(indices) < 3:
            return []
        logarithms = logarithms[indices].compress(is_complete[len(indices) - 1], axis=1)
        normalized = np.empty(logarithms.shape)
        _normalize_rows(logarithms, normalized)
    correlation = normalized @ normalized.T
    correlation.flat[:: len(indices) + 1] = 1 + _RIDGE
    # The last member of a relation has a small Cholesky pivot, and most tables have none.
    if np.linalg.cholesky(correlation).diagonal().min() ** 2 > _CONFIG.max_pivot:
        return []
    precision = np.linalg.inv(correlation)
    inflation_factors = precision.diagonal()
    degrees_of_freedom = logarithms.shape[1] - len(indices)
    min_r_squared = _CONFIG.min_exponent_z**2 / (_CONFIG.min_exponent_z**2 + degrees_of_freedom)
    candidates: list[Ints] = []
    for target in np.flatnonzero(inflation_factors * _CONFIG.max_residual_fraction > 1).tolist():
        r_squared = precision[target] ** 2 / (inflation_factors[target] * inflation_factors)
        r_squared[target] = 0
        factors = np.argsort(-r_squared)[: _CONFIG.max_factor_count]
        factors = factors[r_squared[factors] > min_r_squared]
        if len(factors) > 1:
            factors = factors[indices[factors].argsort()]
            is_independent = find_independent_columns(
                correlation[np.ix_(factors, factors)], _CONFIG.max_residual_fraction
            )
            if 1 < is_independent.sum() < len(factors):
                candidates.append(indices[np.r_[target, factors[is_independent]]])
            candidates.append(indices[np.r_[target, factors]])
    return candidates
