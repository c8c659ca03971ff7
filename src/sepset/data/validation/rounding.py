"""A test of whether a linear relation between columns is exact up to rounding error."""

import math
from dataclasses import dataclass

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.table import Table
from sepset.runtime.arrays import Floats

EXACT_FIT_VARIANCE_FRACTION = 1e-12
"""A residual variance fraction below this is attributed to floating-point error alone."""
MAX_ROUNDING_VARIANCE_FRACTION = 2e-3
"""A residual variance fraction above this is never attributed to rounding. Rounding to a step h
adds a variance of h**2 / 12, so this admits steps up to 0.15 standard deviations."""


@dataclass(frozen=True)
class RoundingConfig:
    """Empirical tolerances. Larger margins detect more relations, but reject more valid tables."""

    variance_margin: float = 2.0
    """The maximum ratio, in either direction, of rounding variance and residual variance."""
    residual_margin: float = 1.1
    """A residual is covered if it is within this multiple of its worst-case rounding error."""
    min_covered_fraction: float = 0.998
    """The fraction of the residuals that must be covered."""
    min_term_variance_ratio: float = 4.0
    """A term takes part in a relation if its variance is above this many residual variances."""
    max_chance_fit_count: float = 1e-3
    """The maximum expected number of variable sets that fit equally well by chance."""


ROUNDING_CONFIG = RoundingConfig()

_MAX_SIGNIFICANT_DIGITS = 13  # a value with more digits is treated as unrounded
_DIGIT_SAMPLE_SIZE = 100  # values per column from which the digit count is estimated
_DTYPE_SAMPLE_SIZE = 10  # values per column that are checked for float32 precision
_FLOAT32_RELATIVE_ERROR = 2.0**-22  # two float32 epsilons
_FLOAT64_RELATIVE_ERROR = 1e-13  # the resolution at _MAX_SIGNIFICANT_DIGITS


def estimate_rounding_steps(values: Floats) -> Floats:
    """Estimate each value's rounding step: fixed decimals, significant digits or float32."""
    magnitudes = np.where(np.abs(values) > 1e-280, np.abs(values), np.nan)
    exponents = np.floor(np.log10(magnitudes))
    sample = slice(None, None, max(values.shape[1] // _DIGIT_SAMPLE_SIZE, 1))
    mantissas = (magnitudes / 10**exponents)[:, sample, None]
    shifted = mantissas * 10.0 ** np.arange(_MAX_SIGNIFICANT_DIGITS)
    decimal_counts = (np.abs(shifted - np.round(shifted)) > 2e-15 * shifted).sum(axis=2)
    max_decimal_counts = decimal_counts.max(axis=1, keepdims=True)
    min_exponents = np.fmin.reduce(exponents[:, sample] - decimal_counts, axis=1, keepdims=True)
    decimal_steps = np.nan_to_num(10 ** np.fmax(min_exponents, exponents - max_decimal_counts))
    steps: Floats = np.fmax(decimal_steps, magnitudes * _estimate_relative_errors(values))
    return steps


def find_exact_relation(table: Table, variables: list[int]) -> dict[int, float]:
    """Regress the first of `variables` on the others, and test the residuals for rounding error.

    Returns:
        The nonzero coefficients, by variable index, of a linear combination that is constant up
        to rounding error. Empty if there is none.
    """
    values = table.get_complete_values(variables)
    variable_count, row_count = values.shape
    if row_count < max(MIN_ROW_COUNT, 2 * variable_count) or not np.ptp(values[0]):
        return {}
    scale = table.profile.scale[table.positions[variables]][:, None]
    standardized = (values - values.mean(axis=1, keepdims=True)) / scale
    slopes = np.linalg.lstsq(standardized[1:].T, standardized[0], rcond=1e-10)[0]
    weights = np.r_[1.0, -slopes]
    residuals = weights @ standardized
    residual_variance, total_variance = float(residuals.var()), float(standardized[0].var())
    if residual_variance > MAX_ROUNDING_VARIANCE_FRACTION * total_variance:
        return {}

    min_term_variance = max(ROUNDING_CONFIG.min_term_variance_ratio * residual_variance, 1e-18)
    is_negligible = weights**2 * standardized.var(axis=1) <= min_term_variance
    if is_negligible.any():
        active = [variables[index] for index in np.flatnonzero(~is_negligible)]
        return find_exact_relation(table, active) if len(active) > 1 else {}
    if variable_count > 2 and _count_non_median_rows(values) < MIN_ROW_COUNT:
        return {}  # a few rare events can coincide by chance
    coefficients = dict(zip(variables, (weights / scale[:, 0]).tolist(), strict=True))
    if variable_count == 2 and residual_variance < EXACT_FIT_VARIANCE_FRACTION * total_variance:
        return coefficients

    log_set_count = variable_count * math.log(len(table.names))
    variance_fraction = max(residual_variance / total_variance, 1e-300)
    log_p_value = (row_count - variable_count) / 2 * math.log(variance_fraction)
    if log_set_count + log_p_value > math.log(ROUNDING_CONFIG.max_chance_fit_count):
        return {}

    max_errors = np.abs(weights[:, None]) * estimate_rounding_steps(values) / scale / 2
    error_variances = (max_errors**2).mean(axis=1) / 3  # of a uniform distribution
    # A variable whose rounding variance far exceeds the residual variance has exact values.
    is_rounded = error_variances < ROUNDING_CONFIG.variance_margin * residual_variance
    is_rounded &= ~table.is_discrete[variables]
    float_errors = np.abs(_estimate_relative_errors(values) * values / scale).max(axis=1)
    float_error = float(np.abs(weights) @ float_errors)
    max_variance = (
        ROUNDING_CONFIG.variance_margin * error_variances[is_rounded].sum() + float_error**2
    )
    fit_error = 3 * math.sqrt(residual_variance * variable_count / row_count)  # 3 standard errors
    residual_bounds = max_errors[is_rounded].sum(axis=0) + float_error + fit_error
    covered_fraction = (
        np.abs(residuals) <= ROUNDING_CONFIG.residual_margin * residual_bounds
    ).mean()
    if (
        residual_variance <= max_variance
        and covered_fraction > ROUNDING_CONFIG.min_covered_fraction
    ):
        return coefficients
    return {}


def _count_non_median_rows(values: Floats) -> int:
    """Count the rows in which any variable differs from its median."""
    return int((values != np.median(values, axis=1)[:, None]).any(axis=0).sum())


def _estimate_relative_errors(values: Floats) -> Floats:
    """Return the relative error of the floating-point type in which each column was computed."""
    sample = values[:, :: max(values.shape[1] // _DTYPE_SAMPLE_SIZE, 1)]
    with np.errstate(over="ignore"):
        as_float32 = sample.astype(np.float32)
    is_binary_float32 = (as_float32 == sample) | np.isnan(sample)
    is_printed_float32 = as_float32.astype(str).astype(float) == sample
    is_float32 = (is_binary_float32 | is_printed_float32).all(axis=1) & (sample % 1 > 0).any(axis=1)
    return np.where(is_float32, _FLOAT32_RELATIVE_ERROR, _FLOAT64_RELATIVE_ERROR)[:, None]
