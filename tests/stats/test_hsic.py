import numpy as np
import pytest
from scipy import stats

from sepset.stats import lowrank
from sepset.stats.hsic import (
    compute_hsic_log_p,
    compute_pair_hsic_log_p,
    embed_narrow,
    embed_smooth,
)


@pytest.mark.parametrize("embed", [embed_smooth, embed_narrow])
def test_false_positive_rate_matches_alpha_down_to_0_001(embed):
    rng = np.random.default_rng(3)
    a, b = embed(rng.standard_cauchy(100)), embed(rng.poisson(3, 100).astype(float))
    permutations = (b._replace(features=b.features[:, rng.permutation(100)]) for _ in range(15_000))
    p_values = np.exp([compute_hsic_log_p(a, permuted) for permuted in permutations])
    for alpha in 0.05, 0.01, 0.001:
        rejection_count = int((p_values < alpha).sum())
        assert stats.binomtest(rejection_count, len(p_values), alpha).pvalue > 0.002


def test_hsic_detects_dependence_with_zero_correlation():
    x, noise = np.random.default_rng(4).normal(size=(2, 20_000))
    assert -np.inf < compute_pair_hsic_log_p(x, x * x + noise) < -700
    assert compute_pair_hsic_log_p(x[:300], (x * noise)[:300]) < -8


def test_float32_log_p_matches_float64(monkeypatch):
    x, noise = np.random.default_rng(0).normal(size=(2, lowrank.MAX_FLOAT64_ROW_COUNT + 1))
    responses = noise, noise + 0.01 * x
    float32_log_p = [compute_pair_hsic_log_p(x, y) for y in responses]
    monkeypatch.setattr(lowrank, "MAX_FLOAT64_ROW_COUNT", len(x))
    float64_log_p = [compute_pair_hsic_log_p(x, y) for y in responses]
    assert float32_log_p == pytest.approx(float64_log_p, abs=0.01)
