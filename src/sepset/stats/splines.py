"""Nested natural cubic spline bases: each prefix of a basis is a smaller basis."""

import numpy as np

from sepset.runtime.arrays import Floats

# In order of insertion: the boundary knots, the median, and then symmetric pairs, so that a basis
# of even size is invariant to the sign of the values.
_KNOT_QUANTILES = (0.01, 0.99, 0.5, 0.2, 0.8, 0.07, 0.93, 0.35, 0.65, 0.03, 0.97, 0.13, 0.87)
MAX_BASIS_SIZE = len(_KNOT_QUANTILES) - 1

_RELATIVE_VARIANCE_TOLERANCE = 1e-10


def build_spline_basis(values: Floats, basis_size: int) -> Floats:
    """Return up to `basis_size` orthonormal splines of `values`, of shape (features, rows).

    The first is linear. The basis is smaller if `values` has few distinct values.
    """
    scores = (values - values.mean()) / values.std()
    return orthonormalize(evaluate_splines(scores, select_knots(scores, basis_size)))


def select_knots(scores: Floats, basis_size: int) -> Floats:
    """Return the lower boundary knot, the interior knots in insertion order, and the upper one."""
    ranks = np.array(_KNOT_QUANTILES[: basis_size + 1]) * (len(scores) - 1)
    lower, upper, *interior = np.interp(ranks, np.arange(len(scores)), np.sort(scores))
    distinct_interior = [knot for knot in dict.fromkeys(interior) if lower < knot < upper]
    return np.array([lower, *distinct_interior, upper])


def evaluate_splines(scores: Floats, knots: Floats) -> Floats:
    """Return the truncated power basis at `scores`, which is linear beyond the boundary knots."""
    starts, upper = knots[:-1, None], knots[-1]
    offsets, spans = np.maximum(np.minimum(scores, upper) - starts, 0), upper - starts
    truncated_cubics = offsets * offsets * offsets / np.maximum(spans, 1e-300)
    truncated_cubics += 3 * spans * np.maximum(scores - upper, 0)
    return np.concatenate([scores[None], truncated_cubics[1:] - truncated_cubics[0]])


def orthonormalize(features: Floats) -> Floats:
    """Apply Gram-Schmidt to the centered `features`, and drop the linearly dependent ones.

    Input and output have shape (features, rows). Each output feature has variance 1.
    """
    features = features - features.mean(axis=1, keepdims=True)
    covariance = features @ features.T / features.shape[1]
    transform = np.empty((0, len(features)))
    for index, unit_vector in enumerate(np.eye(len(features))):
        coefficients = unit_vector - (transform @ covariance[index]) @ transform
        variance = coefficients @ covariance @ coefficients
        if variance > _RELATIVE_VARIANCE_TOLERANCE * covariance[index, index]:
            transform = np.vstack([transform, coefficients / np.sqrt(variance)])
    return np.asarray(transform @ features)
