import numpy as np
import pytest
from scipy import stats

from sepset.stats.density import compute_non_gaussianity


def test_99th_percentile_of_gaussian_samples_is_below_22():
    samples = np.random.default_rng(6).normal(size=(300, 500))
    assert np.quantile([compute_non_gaussianity(sample) for sample in samples], 0.99) < 22


@pytest.mark.parametrize("distribution", [stats.uniform(), stats.laplace(), stats.expon()])
def test_non_gaussianity_estimates_kl_divergence(distribution):
    sample = distribution.rvs(20_000, random_state=np.random.default_rng(6))
    expected = stats.norm(scale=distribution.std()).entropy() - distribution.entropy()
    assert compute_non_gaussianity(sample) / (2 * len(sample)) == pytest.approx(expected, rel=0.15)
