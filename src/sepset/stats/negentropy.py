"""Negentropy, by the maximum entropy approximation of Hyvärinen (1998).

For u with mean 0 and variance 1, it is a function of the means of an even contrast, log cosh(u),
and an odd contrast, u exp(-u²/2).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev

from sepset.runtime.arrays import Floats
from sepset.runtime.jit import kernel, subroutine

# The constants k1, k2 and gamma of the approximation.
_EVEN_WEIGHT = 79.047
_ODD_WEIGHT = 7.4129
_GAUSSIAN_LOG_COSH_MEAN = 0.37457

_BLOCK_SIZE = 256  # values per float32 partial sum; longer sums lose precision
_LOG_2 = math.log(2)


def compute_negentropy(values: Floats) -> Floats:
    """Return the negentropy, in nats, of standardised `values` along the last axis.

    For Gaussian data, the row count times the result is approximately exponential with mean 1, so
    that product is the negative log p-value of a normality test.
    """
    magnitude = np.abs(values)
    even_mean = (magnitude + np.log1p(np.exp(-2 * magnitude))).mean(axis=-1) - _LOG_2
    odd_mean = (values * np.exp(-magnitude * magnitude / 2)).mean(axis=-1)
    return np.asarray(_combine_contrasts(even_mean, odd_mean))


def compute_log_likelihood_ratio(x: Floats, y: Floats) -> float:
    """Return the log-likelihood ratio per row of x -> y to y -> x, for standardised `x` and `y`."""
    correlation = x @ y / len(x)
    y_residuals = scale_to_unit_variance(y - correlation * x)
    x_residuals = scale_to_unit_variance(x - correlation * y)
    forward = compute_negentropy(x) + compute_negentropy(y_residuals)
    return float(forward - compute_negentropy(y) - compute_negentropy(x_residuals))


def scale_to_unit_variance(centered: Floats) -> Floats:
    """Divide a variable with mean 0 by its standard deviation."""
    return centered / math.sqrt(centered @ centered / len(centered))


@subroutine
def _combine_contrasts(even_mean: float, odd_mean: float) -> float:
    return _EVEN_WEIGHT * (even_mean - _GAUSSIAN_LOG_COSH_MEAN) ** 2 + _ODD_WEIGHT * odd_mean**2


# Calls of exp and log do not vectorise. The map t = _MAP_SCALE * m / (m + _MAP_OFFSET) - 1 takes
# magnitudes m in [0, _MAX_MAGNITUDE] onto [-1, 1], where polynomials in t approximate both
# transcendental terms to float32 precision. Both terms are negligible above _MAX_MAGNITUDE.
_MAX_MAGNITUDE = np.float32(8)
_MAP_OFFSET = np.float32(4)
_MAP_SCALE = np.float32(2 * (_MAX_MAGNITUDE + _MAP_OFFSET) / _MAX_MAGNITUDE)
_ZERO, _ONE = np.float32(0), np.float32(1)


def _fit_polynomial(function: Callable[[Any], Any], degree: int) -> Floats:
    """Interpolate `function` of the magnitude in t. Return the coefficients for Horner's rule."""
    series = chebyshev.chebinterpolate(
        lambda t: function(_MAP_OFFSET * (t + 1) / (_MAP_SCALE - t - 1)), degree
    )
    return np.array(chebyshev.cheb2poly(series)[::-1], np.float32)


_SOFTPLUS_COEFFICIENTS = _fit_polynomial(lambda magnitude: np.log1p(np.exp(-2 * magnitude)), 13)
_GAUSSIAN_COEFFICIENTS = _fit_polynomial(lambda magnitude: np.exp(-magnitude * magnitude / 2), 18)


def allocate_workspace() -> Floats:
    """Return a buffer for `compute_negentropy_float32`. Each thread needs a separate one."""
    return np.empty(_BLOCK_SIZE, np.float32)


@kernel
def compute_negentropy_float32(
    x: Floats, x_weight: float, y: Floats, y_weight: float, workspace: Floats
) -> float:
    """Return the negentropy of `x_weight * x + y_weight * y`, computed in single precision."""
    even_sum = odd_sum = 0.0
    for start in range(0, len(x), _BLOCK_SIZE):
        x_block, y_block = x[start : start + _BLOCK_SIZE], y[start : start + _BLOCK_SIZE]
        for row in range(len(x_block)):
            workspace[row] = x_weight * x_block[row] + y_weight * y_block[row]
        block_even_sum = block_odd_sum = _ZERO
        for row in range(len(x_block)):
            magnitude = abs(workspace[row])
            clipped = magnitude if magnitude < _MAX_MAGNITUDE else _MAX_MAGNITUDE
            t = _MAP_SCALE * clipped / (clipped + _MAP_OFFSET) - _ONE
            softplus = gaussian = _ZERO
            for index in range(len(_SOFTPLUS_COEFFICIENTS)):
                softplus = softplus * t + _SOFTPLUS_COEFFICIENTS[index]
            for index in range(len(_GAUSSIAN_COEFFICIENTS)):
                gaussian = gaussian * t + _GAUSSIAN_COEFFICIENTS[index]
            block_even_sum += magnitude + softplus
            block_odd_sum += workspace[row] * gaussian
        even_sum += float(block_even_sum)
        odd_sum += float(block_odd_sum)
    return _combine_contrasts(even_sum / len(x) - _LOG_2, odd_sum / len(x))
