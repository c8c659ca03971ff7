"""The likelihood ratio of a flexible density to a Gaussian density."""

import math

import numpy as np

from sepset.runtime.arrays import Floats

# The density model. These values are empirical, and trade flexibility against variance.
_BIN_COUNT = 48
_TANH_SCALE = 1.5  # in standard deviations
_TANH_DEGREE = 4

# The solver: iteratively reweighted least squares.
_MAX_ITERATIONS = 12
_LOG_LIKELIHOOD_TOLERANCE = 0.05
_RIDGE = 1e-6
_MAX_LOG_DENSITY = 5  # prevents overflow after a divergent step


def compute_non_gaussianity(values: Floats) -> float:
    """Return twice the log-likelihood ratio of a flexible density to a Gaussian one.

    For Gaussian `values` it is approximately chi-square with 7 degrees of freedom. The log density
    is a quadratic plus a polynomial in tanh, on the range of the sample. It is fitted to a
    histogram by Poisson regression (Lindsey's method).
    """
    values = _distribute_ties(values)
    standard_deviation = values.std()
    if not standard_deviation > 0:
        return 0.0
    z_scores = (values - values.mean()) / standard_deviation
    counts, bin_edges = np.histogram(np.arcsinh(z_scores), _BIN_COUNT)
    bin_widths = np.diff(np.sinh(bin_edges))
    bin_centers = np.sinh((bin_edges[1:] + bin_edges[:-1]) / 2)
    bounded_terms = np.vander(np.tanh(bin_centers / _TANH_SCALE), _TANH_DEGREE + 1)
    design = np.linalg.qr(np.column_stack([bounded_terms, bin_centers, bin_centers**2]))[0]
    ridge = _RIDGE * np.eye(design.shape[1])
    offset = np.log(bin_widths * len(values))
    log_means, max_log_likelihood = np.log(counts + 0.5), -math.inf
    for _ in range(_MAX_ITERATIONS):
        means = np.exp(log_means)
        weighted_design = design.T * means
        target = weighted_design @ (log_means - offset) + design.T @ (counts - means)
        log_means = offset + design @ np.linalg.solve(weighted_design @ design + ridge, target)
        log_means = log_means.clip(max=offset.max() + _MAX_LOG_DENSITY)
        log_likelihood = counts @ (log_means - offset) + len(values) - np.exp(log_means).sum()
        if abs(log_likelihood - max_log_likelihood) < _LOG_LIKELIHOOD_TOLERANCE:
            break
        max_log_likelihood = max(max_log_likelihood, log_likelihood)
    gaussian_deviance = len(values) * math.log(2 * math.pi * math.e)
    return max(2 * float(max_log_likelihood) + gaussian_deviance, 0.0)


def _distribute_ties(values: Floats) -> Floats:
    """Return `values` in any order, with ties distributed evenly over their rounding intervals.

    Otherwise the histogram of a rounded Gaussian variable would be far from Gaussian.
    """
    if np.diff(np.sort(values)).all() or not np.ptp(values):
        return values
    levels, counts = np.unique(values, return_counts=True)
    spacings = np.diff(levels, prepend=-np.inf, append=np.inf)
    widths = np.minimum(spacings[:-1], spacings[1:])
    positions = np.arange(len(values)) - (counts.cumsum() - counts).repeat(counts)
    offsets = (positions + 0.5) / counts.repeat(counts) - 0.5
    return np.asarray(levels.repeat(counts) + widths.repeat(counts) * offsets)
