"""The Hilbert-Schmidt independence criterion (HSIC), on ranks and with low-rank kernels."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.stats.lowrank import Landmarks, select_landmarks, select_representatives
from sepset.stats.ranks import compute_normal_scores, compute_short_tailed_scores
from sepset.stats.tails import compute_mixture_log_p


@dataclass(frozen=True)
class RankKernelConfig:
    """A Gaussian kernel on the rank scores of one variable. All values are empirical."""

    compute_scores: Callable[[Floats], Floats]
    bandwidth: float
    """In standard deviations of the scores. A smaller value detects more local dependence."""
    feature_count: int
    """The number of leading eigenfunctions, which trades accuracy against time."""
    grid_size: int
    """The number of quantiles on which the eigenfunctions are computed."""
    max_landmark_count: int = 40
    tolerance: float = 1e-5


SMOOTH_KERNEL = RankKernelConfig(
    compute_short_tailed_scores, bandwidth=0.9, feature_count=6, grid_size=200
)
NARROW_KERNEL = RankKernelConfig(
    compute_normal_scores, bandwidth=0.35, feature_count=14, grid_size=1000
)

# The low-rank approximation of the joint kernel on several variables.
_JOINT_CANDIDATE_COUNT = 400
_MAX_JOINT_LANDMARK_COUNT = 40
_JOINT_TOLERANCE = 1e-2

_MIN_TRACE = 1e-9  # a smaller trace indicates a constant variable


class Embedding(NamedTuple):
    """The kernel features of one argument of the test, reusable across tests."""

    features: Floats
    """Centerd, of shape (features, rows)."""
    eigenvalues: Floats
    """The leading eigenvalues of the centered kernel matrix."""
    diagonal_sum_of_squares: float

    @classmethod
    def from_features(cls, features: Floats) -> "Embedding":
        """Center `features` in place, and compute the statistics of the null distribution."""
        features -= features.mean(axis=1, keepdims=True)
        diagonal = np.einsum("ij,ij->j", features, features)
        eigenvalues = np.linalg.eigvalsh((features @ features.T).astype(np.float64))
        return cls(features, eigenvalues, float(diagonal @ diagonal))


def embed_smooth(values: Floats) -> Embedding:
    """Embed one variable, or several jointly if `values` has shape (variables, rows)."""
    scores = np.array([SMOOTH_KERNEL.compute_scores(column) for column in np.atleast_2d(values)])
    marginal_kernel = get_rank_kernel()
    blocks = [marginal_kernel.compute_features(row[None], allow_float32=True) for row in scores]
    if len(scores) == 1:
        return Embedding.from_features(blocks[0])
    # The marginal kernels have more power against additive dependence; this detects interactions.
    joint_kernel = select_landmarks(
        select_representatives(scores, _JOINT_CANDIDATE_COUNT),
        SMOOTH_KERNEL.bandwidth * math.sqrt(len(scores)),
        _MAX_JOINT_LANDMARK_COUNT,
        _JOINT_TOLERANCE,
    )
    blocks.append(joint_kernel.compute_features(scores, allow_float32=True))
    return Embedding.from_features(np.concatenate(blocks))


def embed_narrow(values: Floats) -> Embedding:
    """Embed one variable with a narrow kernel, to detect changes in the shape of a distribution."""
    scores = NARROW_KERNEL.compute_scores(values)[None]
    features = get_rank_kernel(NARROW_KERNEL).compute_features(scores, allow_float32=True)
    return Embedding.from_features(features)


def compute_hsic_log_p(a: Embedding, b: Embedding) -> float:
    """Return the log p-value of the hypothesis that `a` and `b` are independent.

    Under the null hypothesis, the statistic converges to a chi-square mixture, weighted
    by the products of the eigenvalues. It is rescaled to that mixture by its exact mean and
    variance over all row permutations, which controls the level in small samples.
    """
    n = a.features.shape[1]
    trace_a, frobenius_term_a, diagonal_term_a = _compute_permutation_moments(a)
    trace_b, frobenius_term_b, diagonal_term_b = _compute_permutation_moments(b)
    if min(trace_a, trace_b) < _MIN_TRACE:
        return 0.0
    mean = trace_a * trace_b / (n - 1)
    variance = 2 * frobenius_term_a * frobenius_term_b / ((n - 1) ** 2 * (n + 1) * (n - 2))
    variance += diagonal_term_a * diagonal_term_b / ((n + 1) * n * (n - 1) * (n - 2) * (n - 3))
    cross_products = a.features @ b.features.T
    z = (float((cross_products * cross_products).sum()) - mean) / math.sqrt(variance)
    weights = np.outer(a.eigenvalues, b.eigenvalues).ravel()
    return compute_mixture_log_p(weights.sum() + z * math.sqrt(2 * weights @ weights), weights)


def compute_pair_hsic_log_p(x: Floats, y: Floats) -> float:
    """Return the log p-value of the independence of `x` and `y`, with the smooth kernel."""
    return compute_hsic_log_p(embed_smooth(x), embed_smooth(y))


@functools.cache
def get_rank_kernel(config: RankKernelConfig = SMOOTH_KERNEL) -> Landmarks:
    """Return the kernel of `config`, truncated to its leading eigenfunctions."""
    grid = config.compute_scores(np.arange(float(config.grid_size)))[None]
    kernel = select_landmarks(grid, config.bandwidth, config.max_landmark_count, config.tolerance)
    features = kernel.compute_features(grid)
    features -= features.mean(axis=1, keepdims=True)
    eigenvectors = np.linalg.eigh(features @ features.T)[1][:, ::-1][:, : config.feature_count]
    return kernel._replace(whitening=eigenvectors.T @ kernel.whitening)


def _compute_permutation_moments(embedding: Embedding) -> tuple[float, float, float]:
    """Return the trace of the kernel matrix, and its two factors of the permutation variance."""
    n, eigenvalues = embedding.features.shape[1], embedding.eigenvalues
    trace, squared_norm = float(eigenvalues.sum()), float(eigenvalues @ eigenvalues)
    frobenius_term = (n - 1) * squared_norm - trace**2
    diagonal_term = n * (n + 1) * embedding.diagonal_sum_of_squares
    diagonal_term -= (n - 1) * (trace**2 + 2 * squared_norm)
    return trace, frobenius_term, diagonal_term
