"""An initial causal order from a correlation matrix.

In a random order most nodes need many parents, which makes the first sweep of a search slow.
"""

import numpy as np

from sepset.runtime.arrays import Floats, Ints

_FULL_NEIGHBOR_Z_SCORE = 6.0  # a partial correlation with this z-score adds 1 to the degree
_DEGREE_JITTER = 0.3  # less than one neighbor, so that chains differ only on near ties


def compute_minimum_degree_order(
    correlation: Floats, row_count: float, rng: np.random.Generator
) -> Ints:
    """Repeatedly eliminate the variable with the smallest Markov blanket, and reverse the order.

    That variable is usually a sink, whose Markov blanket is only its parents.
    """
    variable_count = len(correlation)
    precision = np.linalg.inv(correlation + 1e-9 * np.eye(variable_count))
    remaining, eliminated = np.arange(variable_count), []
    while len(remaining):
        scales = np.sqrt(abs(precision.diagonal()) + 1e-12)
        partial_correlations = abs(precision) / np.outer(scales, scales)
        adjacency = (partial_correlations * (row_count**0.5 / _FULL_NEIGHBOR_Z_SCORE)).clip(max=1)
        sink = (adjacency.sum(axis=1) + _DEGREE_JITTER * rng.random(len(remaining))).argmin()
        eliminated.append(remaining[sink])
        loadings, is_kept = precision[sink] / scales[sink], np.arange(len(remaining)) != sink
        precision = (precision - np.outer(loadings, loadings))[is_kept][:, is_kept]
        remaining = remaining[is_kept]
    return np.array(eliminated[::-1])
