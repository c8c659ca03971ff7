"""Gaussian process regression with low-rank kernels, selected by marginal likelihood."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.stats.lowrank import (
    BLOCK_ROW_COUNT,
    Landmarks,
    iter_row_blocks,
    select_landmarks,
    select_representatives,
)
from sepset.stats.ranks import compress_tails, compute_robust_scores


@dataclass(frozen=True)
class KernelConfig:
    """The candidate kernels. All values are empirical, and the counts trade accuracy for time."""

    univariate_bandwidths: tuple[float, ...] = (3.2, 1.6, 0.8, 0.4, 0.2)
    """In robust standard deviations, as are the other bandwidths."""
    additive_bandwidths: tuple[float, ...] = (1.6, 0.8, 0.4)
    joint_bandwidths: tuple[float, ...] = (1.6, 0.8)
    """The additive bandwidths that are also tried with a joint kernel."""
    marginal_candidate_count: int = 200
    joint_candidate_count: int = 400
    max_landmark_count: int = 60
    additive_landmark_budget: int = 120
    """Divided among the inputs, with at least `min_landmarks_per_input` each."""
    min_landmarks_per_input: int = 8
    univariate_tolerance: float = 1e-6
    multivariate_tolerance: float = 1e-4
    nonlinearity_penalty: float = 4.0
    """In deviance: a nonlinear kernel must be e² times as likely as the linear kernel."""


@dataclass(frozen=True)
class ReweightingConfig:
    """Iterative reweighting for heavy-tailed noise. Deviations are absolute, from the median."""

    max_iterations: int = 6
    kernel_selection_iterations: tuple[int, ...] = (0, 2)
    """The iterations that select the kernel again. The others reuse it, to save time."""
    max_decile_ratio: float = 2.9
    """Light tails have a lower ratio of the 90% to the 50% deviation. A Gaussian has 2.44."""
    max_extreme_ratio: float = 9.0
    """Light tails have a lower ratio of the largest to the 50% deviation: 6.1 Gaussian sigmas."""
    weight_offset: float = 3.0
    """A row has weight 1 / (weight_offset + z²), for z in median deviations. Empirical."""
    likelihood_discount: float = 0.6
    """An empirical factor on the weighted log-likelihood, since the weights are fitted too."""


KERNEL_CONFIG = KernelConfig()
_REWEIGHTING_CONFIG = ReweightingConfig()
NOISE_TO_SIGNAL_RATIOS = np.logspace(-7, 5, 37)  # the grid of variance ratios
_MAX_LINEAR_FEATURE = 1e3  # a larger value would cause cancellation in the Gram matrix


class GaussianProcessFit(NamedTuple):
    """The regression of one response."""

    residuals: Floats
    cost: float
    """Minus twice the log marginal likelihood, up to a constant."""


class _KernelTerm(NamedTuple):
    """A Gaussian kernel on a range of the inputs."""

    inputs: slice
    landmarks: Landmarks


class GaussianProcess:
    """Regression on `inputs` of shape (variables, rows), reusable across responses.

    Every candidate kernel has a linear term. If `nonlinear`, the other candidates add a Gaussian
    kernel for each input, with or without a joint kernel for interactions.
    """

    def __init__(self, inputs: Floats, *, nonlinear: bool = True) -> None:
        scores = np.array([compute_robust_scores(column) for column in np.atleast_2d(inputs)])
        kernels: list[list[_KernelTerm]] = [[]]
        if nonlinear:
            kernels += _iter_nonlinear_kernels(compress_tails(scores))
        self._models = [_KernelModel(_FeatureMap(scores, terms)) for terms in kernels]

    def fit(self, response: Floats) -> GaussianProcessFit:
        """Fit `response` with Gaussian noise."""
        return _fit_best_model(self._models, response)[1]

    def compute_residuals(self, response: Floats) -> Floats:
        """Return the residuals of `response`, with Student's t weights if they are heavy-tailed.

        The density of such noise has a narrow mode, so an independence test would detect even a
        small error in the fitted function.
        """
        config = _REWEIGHTING_CONFIG
        model, fit = _fit_best_model(self._models, response)
        for iteration in range(config.max_iterations):
            deviations = abs(fit.residuals - np.median(fit.residuals))
            median, upper_decile, maximum = np.quantile(deviations, [0.5, 0.9, 1])
            is_degenerate = upper_decile == 0 or median < 1e-6 * upper_decile
            is_light_tailed = (
                upper_decile < config.max_decile_ratio * median
                and maximum < config.max_extreme_ratio * median
            )
            if is_degenerate or (iteration == 0 and is_light_tailed):
                break
            weights = 1 / (config.weight_offset + (deviations / median) ** 2)
            weights /= weights.mean()
            candidates = (
                self._models if iteration in config.kernel_selection_iterations else [model]
            )
            weighted_models = [_KernelModel(other.feature_map, weights) for other in candidates]
            model, fit = _fit_best_model(weighted_models, response)
        return remove_rounding_noise(fit.residuals)


def remove_rounding_noise(residuals: Floats) -> Floats:
    """Round `residuals` to 1e-7 of their mean magnitude, so that equal rows have tied ranks."""
    step = float(abs(residuals).mean()) * 1e-7
    return np.round(residuals / step) * step if step else residuals


def _iter_nonlinear_kernels(points: Floats) -> Iterator[list[_KernelTerm]]:
    """Yield the terms of each candidate kernel on `points`, of shape (variables, rows)."""
    config, input_count = KERNEL_CONFIG, len(points)
    marginal_candidates = [
        select_representatives(column[None], config.marginal_candidate_count) for column in points
    ]

    def build_additive_terms(
        bandwidth: float, max_count: int, tolerance: float
    ) -> list[_KernelTerm]:
        return [
            _KernelTerm(
                slice(index, index + 1),
                select_landmarks(candidates, bandwidth, max_count, tolerance),
            )
            for index, candidates in enumerate(marginal_candidates)
        ]

    if input_count == 1:
        for bandwidth in config.univariate_bandwidths:
            yield build_additive_terms(
                bandwidth, config.max_landmark_count, config.univariate_tolerance
            )
        return
    joint_candidates = select_representatives(points, config.joint_candidate_count)
    max_count = max(config.additive_landmark_budget // input_count, config.min_landmarks_per_input)
    for bandwidth in config.additive_bandwidths:
        additive_terms = build_additive_terms(bandwidth, max_count, config.multivariate_tolerance)
        yield additive_terms
        if bandwidth in config.joint_bandwidths:
            joint_landmarks = select_landmarks(
                joint_candidates,
                bandwidth * math.sqrt(input_count),
                config.max_landmark_count,
                config.multivariate_tolerance,
            )
            yield [*additive_terms, _KernelTerm(slice(None), joint_landmarks)]


class _FeatureMap:
    """The unwhitened features of one candidate kernel, and their block-diagonal whitening."""

    def __init__(self, scores: Floats, terms: list[_KernelTerm]) -> None:
        self._scores, self.terms = scores, terms
        is_single_block = scores.shape[1] <= BLOCK_ROW_COUNT
        self._cached_block = self._compute_block(slice(None)) if is_single_block else None
        self.whitening = np.eye(len(scores) + sum(len(term.landmarks.whitening) for term in terms))
        start = len(scores)
        for term in terms:
            stop = start + len(term.landmarks.whitening)
            self.whitening[start:stop, start:stop] = term.landmarks.whitening
            start = stop

    def __iter__(self) -> Iterator[tuple[slice, Floats]]:
        """Yield each block of rows with its features."""
        for rows in iter_row_blocks(self._scores.shape[1]):
            yield (
                rows,
                self._compute_block(rows) if self._cached_block is None else self._cached_block,
            )

    def _compute_block(self, rows: slice) -> Floats:
        scores = self._scores[:, rows]
        points = compress_tails(scores)
        linear_features = scores.clip(-_MAX_LINEAR_FEATURE, _MAX_LINEAR_FEATURE)
        kernel_values = [term.landmarks.evaluate_kernel(points[term.inputs]) for term in self.terms]
        return np.concatenate([linear_features, *kernel_values])


class _KernelModel:
    """One diagonalised kernel. Each noise level then costs only a sum over its eigenvalues."""

    def __init__(self, feature_map: _FeatureMap, weights: Floats | None = None) -> None:
        self.feature_map, self._weights = feature_map, weights
        whitening, row_count = feature_map.whitening, 0
        products, sums = np.zeros_like(whitening), np.zeros(len(whitening))
        for rows, block in feature_map:
            weighted = block if weights is None else block * weights[rows]
            products += weighted @ block.T
            sums += weighted.sum(axis=1)
            row_count += block.shape[1]
        centered_gram = whitening @ (products - np.outer(sums, sums / row_count)) @ whitening.T
        eigenvalues, eigenvectors = np.linalg.eigh(centered_gram)
        self._rotation = eigenvectors.T @ whitening
        ratios = NOISE_TO_SIGNAL_RATIOS[:, None]
        self._regularized_eigenvalues = np.maximum(eigenvalues, 0) + ratios
        self._penalties = np.log(self._regularized_eigenvalues / ratios).sum(axis=1)
        if feature_map.terms:
            self._penalties += KERNEL_CONFIG.nonlinearity_penalty

    def fit_coefficients(self, response: Floats) -> tuple[float, Floats]:
        """Return the cost and the feature coefficients at the best noise level."""
        centered = response - np.average(response, weights=self._weights)
        weighted = centered if self._weights is None else centered * self._weights
        loadings = self._rotation @ sum(block @ weighted[rows] for rows, block in self.feature_map)
        total_squares = float(weighted @ centered) or 1.0
        explained_squares = (loadings**2 / self._regularized_eigenvalues).sum(axis=1)
        residual_squares = np.maximum(total_squares - explained_squares, 1e-12 * total_squares)
        discount = 1.0 if self._weights is None else _REWEIGHTING_CONFIG.likelihood_discount
        costs = discount * (len(centered) - 1) * np.log(residual_squares) + self._penalties
        best_index = costs.argmin()
        coefficients = (loadings / self._regularized_eigenvalues[best_index]) @ self._rotation
        return float(costs[best_index]), coefficients

    def compute_residuals(self, response: Floats, coefficients: Floats) -> Floats:
        """Return the centered residuals of `response` under `coefficients`."""
        fitted = np.concatenate([coefficients @ block for _, block in self.feature_map])
        residuals = response - fitted
        return np.asarray(residuals - np.average(residuals, weights=self._weights))


def _fit_best_model(
    models: list[_KernelModel], response: Floats
) -> tuple[_KernelModel, GaussianProcessFit]:
    """Return the model with the minimum cost for `response`, and its fit."""
    fits = {model: model.fit_coefficients(response) for model in models}
    best_model = min(fits, key=lambda model: fits[model][0])
    cost, coefficients = fits[best_model]
    return best_model, GaussianProcessFit(
        best_model.compute_residuals(response, coefficients), cost
    )
