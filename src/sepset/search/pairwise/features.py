"""The features of the direction score: a regression of each variable on the other.

Each direction is fitted as effect = mean(cause) + scale(cause) * noise. A *contrast* is the
difference of a feature between the two directions, so it changes sign when the variables are
exchanged. A *context* variable describes the pair, and does not change.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import legvander

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.errors import InputError
from sepset.stats.entropy import dither_ties, estimate_entropy
from sepset.stats.hsic import compute_hsic_log_p, embed_smooth
from sepset.stats.location_scale import MIN_SCALE, fit_location_scale
from sepset.stats.ranks import (
    compute_centered_ranks,
    compute_normal_scores,
    compute_robust_scores,
    compute_uniform_scores,
)

MAX_FITTED_ROW_COUNT = 4000
"""The fits, the score and the p-values use a systematic sample of at most this many rows."""


@dataclass(frozen=True)
class FeatureConfig:
    """Empirical values that define the features. A change requires a refit of the weights."""

    outlier_threshold: float = 8.0
    """In robust standard deviations. Larger magnitudes are compressed logarithmically."""
    resolution: float = 0.01
    """In standard deviations. The entropies ignore finer structure."""
    rank_mean_degree: int = 6


_CONFIG = FeatureConfig()
_SYMMETRY_TOLERANCE = 1e-12


class DirectionFeatures(NamedTuple):
    """The features of one direction, in nats per row.

    Further features, such as the shape of the cause, fit simulations better but real pairs worse.
    """

    joint_entropy: float
    """The loss of the cause plus that of the effect under the location-scale model."""
    rank_loss: float
    """The Gaussian loss of the effect's normal scores, given the ranks of the cause."""
    cause_entropy: float


_LOSS_FEATURE_COUNT = 2  # the leading fields of DirectionFeatures


class PairContext(NamedTuple):
    """The symmetric properties of a pair, which determine how reliable each contrast is."""

    min_residual_dependence: float
    """log(2 - log p) of the larger p-value of the residual tests: large if neither model holds."""
    noise_level: float
    """The smaller Gaussian loss of the effect under a homoscedastic model."""
    log_row_count: float
    rank_correlation: float
    """The absolute value of Spearman's correlation."""
    marginal_entropy: float
    """The smaller `cause_entropy`."""
    discreteness: float
    """log(1 + log(rows per distinct value)), for the variable with more ties."""


class DirectionFit(NamedTuple):
    """The location-scale model of one direction, evaluated at each row."""

    mean: Floats
    """In the units of the effect."""
    residuals: Floats
    """(effect - mean) / scale, with the outliers of the effect compressed."""
    log_p: float
    """The log p-value of the independence of the residuals and the cause, with ties dithered."""


class FitComparison(NamedTuple):
    """The inputs of the logistic model, and the fits of x -> y and y -> x."""

    contrasts: Floats
    """For each field of DirectionFeatures, arcsinh of the scaled (backward - forward) value."""
    context: PairContext
    identifiability: float
    """-log p of the unidentifiable cases: independence, or linear models that fit both ways."""
    forward: DirectionFit
    backward: DirectionFit

    def swap_variables(self) -> Self:
        """Return the comparison with x and y exchanged."""
        return self._replace(
            contrasts=-self.contrasts, forward=self.backward, backward=self.forward
        )


class _NormalizedColumn(NamedTuple):
    """Robust z-scores with compressed outliers, and the parameters of the inverse transform."""

    values: Floats
    center: float
    scale: float

    @classmethod
    def from_values(cls, values: Floats) -> Self:
        min_index, max_index = values.argmin(), values.argmax()
        if values[min_index] == values[max_index]:
            raise InputError("The direction score is undefined for a constant column.")
        scores = compute_robust_scores(values)
        scale = (values[max_index] - values[min_index]) / (scores[max_index] - scores[min_index])
        clipped = scores.clip(-_CONFIG.outlier_threshold, _CONFIG.outlier_threshold)
        return cls(clipped + np.arcsinh(scores - clipped), float(np.median(values)), float(scale))

    def apply_sign(self, sign: int) -> Self:
        return self._replace(values=self.values * sign, scale=self.scale * sign)

    def restore_units(self, scores: Floats) -> Floats:
        clipped = scores.clip(-_CONFIG.outlier_threshold, _CONFIG.outlier_threshold)
        values: Floats = self.center + self.scale * (clipped + np.sinh(scores - clipped))
        return values


class _ColumnSample:
    """The fitted rows of a column, standardized, with and without dithering of the ties.

    A cause enters the regression with its ties. An effect is dithered, since the residuals of a
    discrete variable depend on the regressor whatever the direction.
    """

    def __init__(self, column: _NormalizedColumn, rows: Ints, rng: np.random.Generator) -> None:
        dithered = dither_ties(column.values, rows, rng)
        self.column, self.center, self.scale = column, dithered.mean(), dithered.std()
        self.all_values = (column.values - self.center) / self.scale
        self.values = self.all_values[rows]
        self.dithered = (dithered - self.center) / self.scale
        self.normal_scores = compute_normal_scores(self.dithered)
        self.embedding = embed_smooth(self.dithered)


class _DirectionSummary(NamedTuple):
    fit: DirectionFit
    features: DirectionFeatures
    additive_loss: float
    linear_log_p: float
    """The log p-value of the independence of the linear residuals and the cause."""


def compare_fits(x: Floats, y: Floats) -> FitComparison:
    """Fit both directions in a canonical form, which is invariant to signs and argument order."""
    a, b = _NormalizedColumn.from_values(x), _NormalizedColumn.from_values(y)
    key, signs = _select_canonical_signs(a.values, b.values)
    swapped_key, swapped_signs = _select_canonical_signs(b.values, a.values)
    if swapped_key > key:
        comparison = _compare_canonical_fits(b, a, swapped_signs).swap_variables()
    else:
        comparison = _compare_canonical_fits(a, b, signs)
    if abs(key - swapped_key) < _SYMMETRY_TOLERANCE:  # an exchangeable sample has no direction
        return comparison._replace(contrasts=np.zeros_like(comparison.contrasts))
    return comparison


def _select_canonical_signs(a: Floats, b: Floats) -> tuple[float, tuple[int, int]]:
    """Return the maximum of an arbitrary asymmetric statistic over signs, and those signs."""

    def compute_key(sign_a: int, sign_b: int) -> float:
        return float(np.mean(1 / (1 + (sign_a * a - 0.7) ** 2 + 1.3 * (sign_b * b - 0.4) ** 2)))

    return max(
        (compute_key(sign_a, sign_b), (sign_a, sign_b))
        for sign_a, sign_b in itertools.product((1, -1), repeat=2)
    )


def _compare_canonical_fits(
    a: _NormalizedColumn, b: _NormalizedColumn, signs: tuple[int, int]
) -> FitComparison:
    a, b = a.apply_sign(signs[0]), b.apply_sign(signs[1])
    order = np.lexsort((b.values, a.values))
    sample_size = min(len(order), MAX_FITTED_ROW_COUNT)
    rows = order[(2 * np.arange(sample_size) + 1) * len(order) // (2 * sample_size)]
    rng = np.random.default_rng(0)
    a_sample, b_sample = _ColumnSample(a, rows, rng), _ColumnSample(b, rows, rng)
    forward = _fit_direction(a_sample, b_sample, rows)
    backward = _fit_direction(b_sample, a_sample, rows)

    independence_log_p = compute_hsic_log_p(a_sample.embedding, b_sample.embedding)
    identifiability = -max(independence_log_p, min(forward.linear_log_p, backward.linear_log_p))
    a_ranks, b_ranks = (compute_uniform_scores(sample.dithered) for sample in (a_sample, b_sample))
    level_count = min(len(np.unique(sample.values)) for sample in (a_sample, b_sample))
    context = PairContext(
        min_residual_dependence=math.log(2 - max(forward.fit.log_p, backward.fit.log_p)),
        noise_level=min(forward.additive_loss, backward.additive_loss),
        log_row_count=math.log(sample_size),
        rank_correlation=abs(float(np.corrcoef(a_ranks, b_ranks)[0, 1])),
        marginal_entropy=min(forward.features.cause_entropy, backward.features.cause_entropy),
        discreteness=math.log1p(math.log(sample_size / level_count)),
    )
    # The standard error of a loss is proportional to 1 / sqrt(sample_size).
    scales = np.full(len(DirectionFeatures._fields), 2.0)
    scales[:_LOSS_FEATURE_COUNT] = math.sqrt(sample_size)
    contrasts = np.arcsinh(scales * np.subtract(backward.features, forward.features))
    return FitComparison(contrasts, context, identifiability, forward.fit, backward.fit)


def _fit_direction(cause: _ColumnSample, effect: _ColumnSample, rows: Ints) -> _DirectionSummary:
    """Fit cause -> effect on `rows`, and compute its features."""
    x, y, sample_size = cause.values, effect.dithered, len(rows)
    homoscedastic, heteroscedastic = fit_location_scale(x, y)
    mean, scale = heteroscedastic.predict(cause.all_values)
    residuals = (y - mean[rows]) / scale[rows]
    additive_residuals = y - homoscedastic.predict(x)[0]
    linear_residuals = y - cause.dithered * (cause.dithered @ y) / sample_size

    # A test on more rows than were fitted would detect the estimation error of the fit.
    log_p = compute_hsic_log_p(embed_smooth(x), embed_smooth(residuals))
    linear_log_p = compute_hsic_log_p(cause.embedding, embed_smooth(linear_residuals))

    # Each parameter costs half a nat.
    model_cost = np.log(scale[rows]).mean() + heteroscedastic.degrees_of_freedom / (2 * sample_size)
    additive_cost = homoscedastic.degrees_of_freedom / (2 * sample_size)
    additive_loss = math.log(additive_residuals.std() + MIN_SCALE) + additive_cost
    cause_entropy = estimate_entropy(cause.dithered, _CONFIG.resolution)
    features = DirectionFeatures(
        joint_entropy=cause_entropy + estimate_entropy(residuals, _CONFIG.resolution) + model_cost,
        rank_loss=_compute_rank_loss(cause, effect),
        cause_entropy=cause_entropy,
    )
    fit = DirectionFit(
        mean=effect.column.restore_units(effect.center + effect.scale * mean),
        residuals=(effect.all_values - mean) / scale * np.sign(effect.column.scale),
        log_p=log_p,
    )
    return _DirectionSummary(fit, features, additive_loss, linear_log_p)


def _compute_rank_loss(cause: _ColumnSample, effect: _ColumnSample) -> float:
    """Return the loss of a regression that is invariant to monotone maps of both variables."""
    design = legvander(compute_centered_ranks(cause.values), _CONFIG.rank_mean_degree)
    # A discrete cause makes the design rank-deficient.
    covariance = np.linalg.pinv(design.T @ design, 1e-10, hermitian=True)
    residuals = effect.normal_scores - design @ (covariance @ (effect.normal_scores @ design))
    return math.log(residuals.std() + MIN_SCALE)
