"""The methods that score x -> y against y -> x."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.mechanisms.additive_noise import MIN_ODDS, ParentRegression
from sepset.results.direction import FitPoints
from sepset.runtime.arrays import Floats
from sepset.search.pairwise.direction_score import compute_direction_score
from sepset.stats.entropy import dither_ties, estimate_entropy
from sepset.stats.negentropy import compute_log_likelihood_ratio, scale_to_unit_variance
from sepset.stats.ranks import compute_uniform_scores

ADDITIVE_FALLBACK_ALPHA = 0.002
"""The level at which "auto" defers to "anm". Empirical: a higher one adds verdicts and errors."""


@dataclass(frozen=True)
class IgciConfig:
    """When IGCI gives a verdict. All values are empirical, and trade verdicts against errors."""

    min_rank_correlation: float = 0.95
    """The absolute Spearman correlation above which a pair is monotone and almost noiseless."""
    min_score: float = 0.1
    """In nats. The absolute score must exceed `min_score + sampling_margin / sqrt(row_count)`."""
    sampling_margin: float = 3.0
    entropy_resolution: float = 1e-3
    """As a fraction of the range of a column."""


_IGCI_CONFIG = IgciConfig()


class PairScore(NamedTuple):
    """The output of a method. Each pair of values is (forward, backward)."""

    score: float
    """Positive values favour x -> y."""
    log_p: tuple[float, float] | None = None
    """The log p-values of the independence of residuals and cause, if the method has a test."""
    fit_points: tuple[FitPoints, FitPoints] | None = None
    is_decisive: bool = False
    """Whether the score alone excludes the other direction."""


def score_location_scale(
    x_regression: ParentRegression, y_regression: ParentRegression
) -> PairScore:
    """Score by the log-odds of `compute_direction_score`."""
    x, y = x_regression.values[0], y_regression.values[0]
    score, forward, backward = compute_direction_score(x, y)
    is_decisive = abs(score) > math.log(MIN_ODDS)
    if not is_decisive:
        # A location-scale model often fits both directions where an additive model fits only one.
        additive = score_additive_noise(x_regression, y_regression)
        assert additive.log_p is not None
        rejects_one = min(additive.log_p) < math.log(ADDITIVE_FALLBACK_ALPHA) < max(additive.log_p)
        if rejects_one and additive.score * score > 0:
            return additive._replace(score=score)
    fit_points = (
        FitPoints(x, y, forward.mean, forward.residuals),
        FitPoints(y, x, backward.mean, backward.residuals),
    )
    return PairScore(score, (forward.log_p, backward.log_p), fit_points, is_decisive)


def score_additive_noise(
    x_regression: ParentRegression, y_regression: ParentRegression
) -> PairScore:
    """Score by the difference of the log p-values of two residual tests (Hoyer et al., 2008)."""
    x, y = x_regression.values[0], y_regression.values[0]
    y_residuals = x_regression.compute_residuals(y)
    x_residuals = y_regression.compute_residuals(x)
    forward_log_p = x_regression.test_residual_shape(y_residuals)
    backward_log_p = y_regression.test_residual_shape(x_residuals)
    fit_points = (
        FitPoints(x, y, y - y_residuals, y_residuals),
        FitPoints(y, x, x - x_residuals, x_residuals),
    )
    return PairScore(forward_log_p - backward_log_p, (forward_log_p, backward_log_p), fit_points)


def score_lingam(x_regression: ParentRegression, y_regression: ParentRegression) -> PairScore:
    """Score by the log-likelihood ratio of two linear models (Hyvärinen and Smith, 2013)."""
    x, y = x_regression.values[0], y_regression.values[0]
    log_ratio = len(x) * compute_log_likelihood_ratio(
        scale_to_unit_variance(x - x.mean()), scale_to_unit_variance(y - y.mean())
    )
    return score_additive_noise(x_regression, y_regression)._replace(score=log_ratio)


def score_igci(x_regression: ParentRegression, y_regression: ParentRegression) -> PairScore:
    """Score by the difference of the entropies on [0, 1] (Daniušis et al., 2010).

    If a monotone mechanism is independent of the density of the cause, the effect has less entropy.
    """
    x, y, config = x_regression.values[0], y_regression.values[0], _IGCI_CONFIG
    score = _estimate_unit_interval_entropy(x) - _estimate_unit_interval_entropy(y)
    rank_correlation = np.corrcoef(compute_uniform_scores(x), compute_uniform_scores(y))[0, 1]
    is_monotone = bool(abs(rank_correlation) >= config.min_rank_correlation)
    threshold = config.min_score + config.sampling_margin / math.sqrt(len(x))
    return PairScore(score, is_decisive=is_monotone and abs(score) > threshold)


def _estimate_unit_interval_entropy(values: Floats) -> float:
    dithered = dither_ties(np.sort(values), np.arange(len(values)), np.random.default_rng(0))
    rescaled = (dithered - dithered.min()) / np.ptp(dithered)
    return estimate_entropy(rescaled, _IGCI_CONFIG.entropy_resolution)


METHODS: dict[str, Callable[[ParentRegression, ParentRegression], PairScore]] = {
    "auto": score_location_scale,
    "anm": score_additive_noise,
    "lingam": score_lingam,
    "igci": score_igci,
}
