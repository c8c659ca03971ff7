"""Rank and quantile transforms that are robust to outliers, heavy tails and ties."""

import numpy as np

from sepset.runtime.arrays import Floats

_NORMAL_INTERDECILE_RANGE = 2.56


def compute_uniform_scores(values: Floats) -> Floats:
    """Return `(rank - 0.5) / len(values)` for each value. Ties get their mean rank."""
    order = values.argsort()
    sorted_values = values[order]
    is_run_boundary = np.concatenate([[True], sorted_values[1:] != sorted_values[:-1], [True]])
    boundaries = np.flatnonzero(is_run_boundary)
    midranks = (boundaries[:-1] + boundaries[1:]) / (2 * len(values))
    has_ties = len(midranks) < len(values)
    scores = np.empty(len(values))
    scores[order] = midranks.repeat(np.diff(boundaries)) if has_ties else midranks
    return scores


def compute_centered_ranks(values: Floats) -> Floats:
    """Return the mid-ranks of `values`, mapped to (-1, 1)."""
    return 2 * compute_uniform_scores(values) - 1


def compute_short_tailed_scores(values: Floats) -> Floats:
    """Map ranks to the Tukey lambda distribution with lambda 0.5, scaled to variance about 1."""
    uniform = compute_uniform_scores(values)
    scores: Floats = (np.sqrt(uniform) - np.sqrt(1 - uniform)) * 2.16
    return scores


def compute_normal_scores(values: Floats) -> Floats:
    """Map ranks to the Tukey lambda approximation (lambda 0.14) of the standard normal."""
    uniform = compute_uniform_scores(values)
    scores: Floats = (uniform**0.14 - (1 - uniform) ** 0.14) * 4.91
    return scores


def compute_robust_scores(values: Floats) -> Floats:
    """Center by the median and scale by the interdecile range, to variance 1 for a Gaussian."""
    lower_decile, median, upper_decile = np.quantile(values, [0.1, 0.5, 0.9])
    scale = (upper_decile - lower_decile) / _NORMAL_INTERDECILE_RANGE or values.std() or 1.0
    scores: Floats = (values - median) / scale
    return scores


def compress_tails(scores: Floats) -> Floats:
    """Apply a smooth map that is the identity near 0 and logarithmic in the tails."""
    compressed: Floats = 2 * np.arcsinh(scores / 2)
    return compressed
