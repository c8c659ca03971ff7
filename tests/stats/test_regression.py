import numpy as np
import pytest

from sepset.stats.ranks import compress_tails, compute_robust_scores
from sepset.stats.regression import KERNEL_CONFIG, NOISE_TO_SIGNAL_RATIOS, GaussianProcess
from tests.stats.test_lowrank import compute_exact_kernel


def fit_exact_gaussian_process(x, y):
    """Return the minimum cost over the hyperparameter grid, and its residuals, in cubic time."""
    scores, identity = compute_robust_scores(x), np.eye(len(x))
    centering = identity - 1 / len(x)
    fits = []
    for bandwidth in KERNEL_CONFIG.univariate_bandwidths:
        kernel = compute_exact_kernel(compress_tails(scores)[None], bandwidth)
        kernel += np.outer(scores, scores)
        for ratio in NOISE_TO_SIGNAL_RATIOS:
            covariance = identity + centering @ kernel @ centering / ratio
            residuals = np.linalg.solve(covariance, centering @ y)
            cost = (len(x) - 1) * np.log(residuals @ y) + np.linalg.slogdet(covariance)[1]
            fits.append((cost, residuals))
    return min(fits, key=lambda fit: fit[0])


def test_low_rank_fit_matches_exact_gaussian_process():
    rng = np.random.default_rng(1)
    x = rng.normal(size=150)
    y = np.sin(2 * x) + 0.3 * rng.normal(size=150)
    expected_cost, expected_residuals = fit_exact_gaussian_process(x, y)
    fit = GaussianProcess(x).fit(y)
    assert fit.cost == pytest.approx(expected_cost + KERNEL_CONFIG.nonlinearity_penalty, abs=0.01)
    assert np.allclose(fit.residuals, expected_residuals, atol=1e-3)


def test_residuals_are_robust_to_outliers():
    rng = np.random.default_rng(2)
    x, noise = rng.uniform(-2, 2, 5000), 0.2 * rng.normal(size=5000)
    noise[:5] = 1e6
    residuals = GaussianProcess(x).compute_residuals(np.sin(2 * x) + noise)
    assert np.std((residuals - noise)[5:]) < 0.03
