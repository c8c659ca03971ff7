"""Marginal tests of one column against all others in one matrix product, for wide tables.

Each column has a few orthonormal features: polynomials of its ranks, or indicators of its most
frequent categories. Under independence, the correlations of two columns' features are
asymptotically independent and normal, whatever the distributions of the columns.
"""

import math
from collections.abc import Sequence

import numpy as np

from sepset.runtime.arrays import Bools, Floats
from sepset.stats.ranks import compute_short_tailed_scores
from sepset.stats.splines import orthonormalize

_FEATURE_COUNT = 3  # a trend, a U shape and an S shape
_MAX_KURTOSIS = 10.0
"""Of a feature. It is that of an indicator with a frequency of 0.08. Empirical: above it, the tail
of the correlations is far from normal."""
_MAX_CHI_SQUARE = 1000.0  # keeps the p-value above the underflow threshold


class MarginalScreen:
    """Tests the trend of each pair, and all its features, with a Bonferroni correction."""

    def __init__(self, values: Floats, level_counts: Sequence[int]) -> None:
        """A column with a nonzero level count holds the frequency ranks of its categories."""
        is_observed = ~np.isnan(values)
        features = np.zeros((len(values), _FEATURE_COUNT, values.shape[1]), np.float32)
        for column, level_count in enumerate(level_counts):
            block = _build_features(values[column, is_observed[column]], level_count)
            features[column][: len(block), is_observed[column]] = block
        self._features = features
        self._feature_counts = features.any(axis=2).sum(axis=1)
        self._is_observed = None if is_observed.all() else is_observed.astype(np.float32)
        fourth_moments = np.square(np.square(features)).sum(axis=2).max(axis=1)
        self.has_rare_values: Bools = fourth_moments > _MAX_KURTOSIS * is_observed.sum(axis=1)
        """The columns whose small p-values are unreliable."""

    def compute_log_p_values(self, x: int) -> Floats:
        """Return the log p-value of `x` and each column. NaN if they have no common rows."""
        from scipy.special import chdtrc

        column_count, _, row_count = self._features.shape
        products = self._features.reshape(-1, row_count) @ self._features[x].T
        overlap_counts = np.full(column_count, float(row_count))
        if self._is_observed is not None:
            overlap_counts[:] = self._is_observed @ self._is_observed[x]
            overlap_counts[overlap_counts == 0] = np.nan
        squared_z = np.square(products, dtype=float).reshape(column_count, -1)
        squared_z /= overlap_counts[:, None]
        statistics = np.array([squared_z[:, 0], squared_z.sum(axis=1)])
        degrees = np.array([np.ones(column_count), self._feature_counts * self._feature_counts[x]])
        clipped = np.minimum(statistics, _MAX_CHI_SQUARE)
        log_p = np.log(chdtrc(degrees.clip(min=1), clipped)) - (statistics - clipped) / 2
        combined: Floats = np.minimum(log_p.min(axis=0) + math.log(2), log_p.max(axis=0))
        return combined


def _build_features(values: Floats, level_count: int) -> Floats:
    """Return uncorrelated features with mean 0 and variance 1."""
    if len(values) < 2:
        return np.empty((0, len(values)))
    if level_count:
        features = (values == np.arange(min(level_count - 1, _FEATURE_COUNT))[:, None]) * 1.0
    else:
        features = np.cumprod([compute_short_tailed_scores(values)] * _FEATURE_COUNT, axis=0)
    return orthonormalize(features)
