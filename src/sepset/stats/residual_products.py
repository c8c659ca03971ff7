"""A conditional independence test on the covariance of residual features.

If x and y are independent given z, then the residual of any function of (x, z) given z is
uncorrelated with the residual of any function of (y, z). The bias is the product of the errors of
the two regressions, so one accurate regression suffices. Arrays have shape (features, rows).
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.stats.lowrank import iter_row_blocks
from sepset.stats.tails import compute_mixture_log_p, compute_normal_log_p

MIN_RESIDUAL_DEGREES_OF_FREEDOM = 5


@dataclass(frozen=True)
class ResidualTestConfig:
    """The constants of the test statistic. All are empirical."""

    feature_weights: tuple[float, ...] = (1.0, 0.4, 0.2, 0.1)
    """Of the location, scale, skewness and tail features. Most dependence is in the first."""
    expected_variance_factor: float = 0.9
    """The lower bound of a variance, as a fraction of its expectation under independence."""
    min_variance_per_row: float = 0.02
    """An absolute lower bound. Both bounds trade power for level on rare events."""
    max_mixture_statistic: float = 40.0
    """Above this mean squared z-score, a conservative bound replaces the mixture, to save time."""


_CONFIG = ResidualTestConfig()
_FEATURE_WEIGHTS = np.array(_CONFIG.feature_weights)
_VARIANCE_TOLERANCE = 1e-10
_SCALE_TIE_TOLERANCE = 1e-6
_RELATIVE_RIDGE = 1e-11
_NORMAL_MEAN_ABSOLUTE_VALUE = 0.8  # sqrt(2 / pi)


class ResidualFeatures(NamedTuple):
    """The regression residuals of the features of one variable, each scaled to variance 1."""

    features: Floats
    weights: Floats
    variance_coefficients: Floats
    """The regression coefficients of each squared feature, in orthonormal coordinates."""
    degrees_of_freedom: int
    """The row count minus the rank of the basis."""

    @property
    def nbytes(self) -> int:
        """The size of the arrays."""
        return self.features.nbytes + self.variance_coefficients.nbytes


class BasisRegression:
    """Least squares on a basis that includes an intercept, and may be rank-deficient."""

    def __init__(self, basis: Floats) -> None:
        self._basis = basis
        feature_count, row_count = basis.shape
        gram = basis @ basis.T
        ridge = _RELATIVE_RIDGE * (gram.diagonal() + row_count)
        gram.flat[:: feature_count + 1] += ridge
        self._whitening = np.linalg.inv(np.linalg.cholesky(gram))
        rank = feature_count - float(((self._whitening * self._whitening) @ ridge).sum())
        self._degrees_of_freedom = row_count - round(rank)
        self.nbytes = basis.nbytes + self._whitening.nbytes

    def residualize_continuous(self, scales: Floats, feature_count: int) -> ResidualFeatures:
        """Residualise `feature_count` bounded functions of the residual of a continuous variable.

        `scales` holds monotone transforms of the variable, of which the best fitted one is used.
        Functions of the variable itself would be too steep to fit when a cause is strong.
        """
        candidates = self._compute_residuals(scales)
        total_deviations = np.abs(scales - scales.mean(axis=1, keepdims=True)).sum(axis=1)
        relative_errors = np.abs(candidates).sum(axis=1) / (total_deviations + _VARIANCE_TOLERANCE)
        # Ties, as with an empty conditioning set, resolve to the first scale.
        relative_errors += _SCALE_TIE_TOLERANCE * np.arange(len(scales))
        residuals = candidates[relative_errors.argmin()]
        if residuals @ residuals < _VARIANCE_TOLERANCE * len(residuals):
            return self._residualize_features(np.empty((0, len(residuals))), _FEATURE_WEIGHTS[:0])
        features = np.array(_compute_bounded_features(residuals)[:feature_count])
        return self._residualize_features(features, _FEATURE_WEIGHTS[:feature_count])

    def residualize_categorical(self, indicators: Floats) -> ResidualFeatures:
        """Residualise the `indicators` of a categorical variable."""
        return self._residualize_features(indicators, np.ones(len(indicators)))

    def _residualize_features(self, features: Floats, weights: Floats) -> ResidualFeatures:
        residuals = self._compute_residuals(features)
        squares = residuals * residuals
        variances = squares.sum(axis=1) / residuals.shape[1]
        has_variance = variances > _VARIANCE_TOLERANCE
        if not has_variance.all():
            residuals, squares = residuals[has_variance], squares[has_variance]
            variances, weights = variances[has_variance], weights[has_variance]
        return ResidualFeatures(
            features=(residuals / np.sqrt(variances)[:, None]).astype(np.float32),
            weights=weights,
            variance_coefficients=self._compute_coordinates(squares) / variances[:, None],
            degrees_of_freedom=self._degrees_of_freedom,
        )

    def _compute_coordinates(self, features: Floats) -> Floats:
        return features @ self._basis.T @ self._whitening.T

    def _compute_residuals(self, features: Floats) -> Floats:
        fitted = self._compute_coordinates(features) @ self._whitening @ self._basis
        return np.subtract(features, fitted, out=fitted)


def _compute_bounded_features(residuals: Floats) -> list[Floats]:
    """Return bounded analogues of the first four powers of `residuals`.

    The offsets make the higher features approximately uncorrelated for Gaussian residuals.
    """
    z = residuals * (_NORMAL_MEAN_ABSOLUTE_VALUE * len(residuals) / np.abs(residuals).sum())
    z_squared = z * z
    location = z / np.sqrt(1 + z_squared / 9)
    scale = z_squared / (z_squared + 2)
    skewness = np.copysign(np.sqrt(scale), z) * (scale - 0.5)
    tail_weight = scale * (scale - 0.7)
    return [location, scale, skewness, tail_weight]


def compute_residual_log_p(a: ResidualFeatures, b: ResidualFeatures) -> float:
    """Return the log p-value of zero correlation between `a` and `b`.

    The statistic is a weighted sum of the squared z-scores of all pairs of features. The result is
    NaN if either has no residual variance, or too few degrees of freedom.
    """
    if a.degrees_of_freedom < MIN_RESIDUAL_DEGREES_OF_FREEDOM:
        return math.nan
    if not len(a.features) or not len(b.features):
        return math.nan
    row_count = a.features.shape[1]
    sums = (a.features @ b.features.T).ravel()
    # The observed variance is too low if two rare events never occur in the same row.
    observed_variances = (a.features * a.features) @ (b.features * b.features).T
    min_variances = np.maximum(
        _CONFIG.expected_variance_factor * a.variance_coefficients @ b.variance_coefficients.T,
        _CONFIG.min_variance_per_row * row_count,
    )
    variances = np.maximum(observed_variances, min_variances).ravel()
    weights = np.outer(a.weights, b.weights).ravel()
    statistic = float(weights @ (sums * sums / variances)) * a.degrees_of_freedom / row_count
    if statistic > _CONFIG.max_mixture_statistic * weights.sum() or len(weights) == 1:
        # Assume perfectly correlated z-scores, which is conservative in the tail.
        return compute_normal_log_p(math.sqrt(statistic / weights.sum()))
    covariance = np.zeros((len(weights), len(weights)))
    for rows in iter_row_blocks(row_count):
        products = (a.features[:, None, rows] * b.features[:, rows]).reshape(len(weights), -1)
        covariance += products @ products.T
    np.fill_diagonal(covariance, variances)
    scale = np.sqrt(weights / variances)
    return compute_mixture_log_p(statistic, np.linalg.eigvalsh(covariance * scale * scale[:, None]))
