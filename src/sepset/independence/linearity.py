"""Tests of the assumption of Fisher's z: linear relations with independent noise.

The noise need not be Gaussian, but a multivariate Gaussian table is linear, and is faster to check.
"""

import math
from itertools import combinations
from statistics import NormalDist

import numpy as np

from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel
from sepset.stats.ranks import compute_short_tailed_scores
from sepset.stats.splines import orthonormalize

MAX_VARIABLES_FOR_PRODUCTS = 12
"""Empirical: up to this width, the linearity test is cheap enough to include pairwise products."""

# Empirical rejection thresholds, in standard errors. Lower values detect weaker nonlinearity, but
# send more Gaussian tables to the slower linearity test.
MAX_COLUMN_MOMENT_Z = 5.0
MAX_JOINT_KURTOSIS_Z = 4.0
_MAX_UNADJUSTED_VARIABLES = 300
_SQUARED_Z_PER_LOG_WIDTH = 4.0
"""The growth of the column threshold on wider tables. It is 2 for normal tails, which those of the
sample moments exceed."""

_BLOCK_ROW_COUNT = 1024
_POLYNOMIAL_DEGREE = 4
_RESIDUAL_FEATURE_COUNT = 3
_CUBES, _FOURTH_POWERS, _COSKEWNESS, _COSKEWNESS_SQUARES = range(4)


def has_gaussian_moments(table: Table) -> bool:
    """Compare the third and fourth moments with those of a Gaussian, in one pass over `table`.

    The squared norm of each row summarizes the other columns in the joint moments.
    """
    variable_count, row_count = len(table.names), table.row_count
    profile = table.profile
    max_squared_z, norm_sum_of_squares = _compute_moment_statistics(
        table.source.values,
        profile.center,
        profile.scale,
        profile.observed_counts,
        table.positions,
        np.empty(_BLOCK_ROW_COUNT),
        np.zeros((variable_count, 4)),
    )
    log_width = math.log(max(variable_count / _MAX_UNADJUSTED_VARIABLES, 1))
    threshold = MAX_COLUMN_MOMENT_Z**2 + _SQUARED_Z_PER_LOG_WIDTH * log_width
    if max_squared_z > threshold or table.has_missing_values:
        return max_squared_z <= threshold
    correlation_norm = float(np.vdot(table.correlation, table.correlation))
    second_moment = (variable_count**2 + 2 * correlation_norm) * (row_count - 1) / (row_count + 1)
    expected_variance = second_moment - variable_count**2
    standard_error = math.sqrt(24 / row_count) * correlation_norm
    deviation = abs(norm_sum_of_squares / row_count - expected_variance)
    return deviation < MAX_JOINT_KURTOSIS_Z * standard_error


def has_linear_order(table: Table) -> bool:
    """Return whether a linear model with independent noise fits the complete rows in some order.

    In such a model, the residual of a sink given all other variables is independent of them. The
    test removes one sink at a time.
    """
    is_complete = table.find_complete_rows(range(len(table.names)))
    values = table.standardized.compress(is_complete, axis=1)
    variable_count, row_count = values.shape
    values -= values.mean(axis=1, keepdims=True)
    values /= np.maximum(values.std(axis=1, keepdims=True), 1e-9)
    features, feature_columns = _build_predictor_features(values)
    precision = np.linalg.inv(values @ values.T / row_count + 1e-10 * np.eye(variable_count))
    # A two-sided Bonferroni bound per variable, at the empirical level 0.5 / variable_count**2.
    tail_count = 2 * _RESIDUAL_FEATURE_COUNT * len(features)
    max_squared_z = NormalDist().inv_cdf(0.5 / variable_count**2 / tail_count) ** 2

    remaining = np.arange(variable_count)
    while len(remaining) > 1:
        residuals = (precision @ values[remaining]).astype(np.float32)
        squared_z = np.square(_build_residual_features(residuals) @ features.T).max(axis=0)
        squared_z[(feature_columns[:, None] == remaining[:, None]).any(axis=0)] = 0
        sink = int(squared_z.max(axis=1).argmin())
        if squared_z[sink].max() > max_squared_z:
            return False
        variable_mask = remaining != remaining[sink]
        feature_mask = (feature_columns != remaining[sink]).all(axis=0)
        precision -= np.outer(precision[sink], precision[sink] / precision[sink, sink])
        remaining, precision = remaining[variable_mask], precision[variable_mask][:, variable_mask]
        features, feature_columns = features[feature_mask], feature_columns[:, feature_mask]
    return True


def _build_residual_features(residuals: Floats) -> Floats:
    """Return three normalized features of each residual, for its location, scale and skewness.

    They are bounded, so that heavy tails cause neither false negatives nor false positives.
    """
    residuals /= np.abs(residuals).mean(axis=1, keepdims=True) + 1e-30
    sigmoid = residuals / np.sqrt(residuals * residuals + 4)
    squared = sigmoid * sigmoid
    derivative = (1 - squared) / np.sqrt(residuals * residuals + 4)
    features = np.array([sigmoid, squared, sigmoid * squared])
    features -= features.mean(axis=2, keepdims=True)
    derivatives = np.array([derivative, 2 * sigmoid * derivative, 3 * squared * derivative])
    slopes = derivatives.mean(axis=2, keepdims=True)
    first_norms = np.vecdot(features[0], features[0]) + 1e-9
    projections = np.vecdot(features[1:], features[0]) / first_norms
    features[1:] -= projections[..., None] * features[0]
    slopes[1:] -= projections[..., None] * slopes[0]
    # Estimation error in the regression shifts a feature along its mean slope, which can increase
    # its variance.
    corrected = features - slopes * residuals
    squared_norms = np.maximum(np.vecdot(features, features), np.vecdot(corrected, corrected))
    return np.asarray(features / np.sqrt(squared_norms + 1e-9)[..., None])


def _build_predictor_features(values: Floats) -> tuple[Floats, Ints]:
    """Return standardized polynomial features, and their columns in shape (2, feature_count)."""
    scores = np.array([compute_short_tailed_scores(column) for column in values])
    blocks = [orthonormalize(np.cumprod([row] * _POLYNOMIAL_DEGREE, axis=0)) for row in scores]
    feature_columns = [(column, column) for column, block in enumerate(blocks) for _ in block]
    if len(values) <= MAX_VARIABLES_FOR_PRODUCTS:
        for a, b in combinations(range(len(values)), 2):
            blocks.append(orthonormalize(scores[None, a] * scores[b]))
            feature_columns += [(a, b)] * len(blocks[-1])
    return np.concatenate(blocks, dtype=np.float32), np.array(feature_columns).T


@kernel
def _compute_moment_statistics(
    values: Floats,
    center: Floats,
    scale: Floats,
    observed_counts: Ints,
    positions: Ints,
    row_norms: Floats,
    sums: Floats,
) -> tuple[float, float]:
    """Return the largest squared z-score of any column, and the sum of squares of `row_norms`.

    `row_norms` is scratch space for the squared norm of each row minus its expectation.
    """
    norm_sum_of_squares = 0.0
    for start in range(0, values.shape[1], _BLOCK_ROW_COUNT):
        block_size = min(_BLOCK_ROW_COUNT, values.shape[1] - start)
        for i in range(block_size):
            row_norms[i] = 0.0
        for j in range(len(positions)):
            column = values[positions[j], start:]
            mean, inverse_scale = center[positions[j]], 1 / scale[positions[j]]
            cubes = fourth_powers = 0.0
            for i in range(block_size):
                z = (column[i] - mean) * inverse_scale
                expected_square = 1.0 if z == z else 0.0
                z = z if z == z else 0.0
                square = z * z
                row_norms[i] += square - expected_square
                cubes += square * z
                fourth_powers += square * square
            sums[j, _CUBES] += cubes
            sums[j, _FOURTH_POWERS] += fourth_powers
        for j in range(len(positions)):
            column = values[positions[j], start:]
            mean, inverse_scale = center[positions[j]], 1 / scale[positions[j]]
            term_sum = term_sum_of_squares = 0.0
            for i in range(block_size):
                term = (column[i] - mean) * inverse_scale * row_norms[i]
                term = term if term == term else 0.0
                term_sum += term
                term_sum_of_squares += term * term
            sums[j, _COSKEWNESS] += term_sum
            sums[j, _COSKEWNESS_SQUARES] += term_sum_of_squares
        for i in range(block_size):
            norm_sum_of_squares += row_norms[i] * row_norms[i]
    max_squared_z = 0.0
    for j in range(len(positions)):
        row_count = observed_counts[positions[j]]
        # The reciprocal of the kurtosis is closer to normal than the kurtosis itself.
        kurtosis = (1 - 3 * row_count / sums[j, _FOURTH_POWERS]) ** 2 * row_count * 9 / 24
        skewness = sums[j, _CUBES] ** 2 / (6 * row_count)
        coskewness = sums[j, _COSKEWNESS] ** 2 / sums[j, _COSKEWNESS_SQUARES]
        max_squared_z = max(max_squared_z, kurtosis, skewness, coskewness)
    return max_squared_z, norm_sum_of_squares
