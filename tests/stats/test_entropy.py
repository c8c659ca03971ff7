import numpy as np
import pytest
from scipy import stats

from sepset.stats.entropy import dither_ties, estimate_entropy


@pytest.mark.parametrize(
    "distribution", [stats.norm(3, 2), stats.uniform(0, 5), stats.expon(), stats.t(3)]
)
def test_entropy_estimate_matches_closed_form(distribution):
    sample = distribution.rvs(20_000, random_state=0)
    assert estimate_entropy(sample, 1e-6) == pytest.approx(distribution.entropy(), abs=0.03)


def test_entropy_of_constant_equals_log_resolution():
    assert estimate_entropy(np.zeros(1000), 0.01) == pytest.approx(np.log(0.01), abs=0.05)


def test_dithering_preserves_distinct_values():
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    values = rng.normal(0, 3, len(rows))
    assert np.array_equal(dither_ties(values, rows[::2], rng), values[::2])


def test_dithering_restores_entropy_of_rounded_values():
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    rounded = rng.normal(0, 3, len(rows)).round()
    dithered = dither_ties(rounded, rows, rng)
    assert np.array_equal(dithered.round(), rounded)
    assert estimate_entropy(dithered, 1e-6) == pytest.approx(stats.norm(0, 3).entropy(), abs=0.03)
