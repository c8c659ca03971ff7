"""Error rates and extreme p-values of the parametric tests, on binary data."""

import numpy as np
import pytest

from sepset import independence_test


def estimate_rejection_rate(rng, test, effect_size):
    p_values = []
    for _ in range(400):
        z = rng.integers(2, size=400)
        x = rng.random(400) < 0.3 + 0.3 * z
        y = rng.random(400) < 0.2 + 0.3 * z + effect_size * x
        outcome = independence_test(np.column_stack([x, y, z]), "X1", "X2", "X3", test=test)
        p_values.append(outcome.p_value)
    return np.mean(np.less(p_values, 0.05))


@pytest.mark.parametrize("test", ["fisher_z", "chi_square", "g_test"])
def test_rejection_rate_is_nominal_under_null_and_high_under_alternative(test):
    rng = np.random.default_rng(3)
    assert 0.02 < estimate_rejection_rate(rng, test, effect_size=0) < 0.08
    assert estimate_rejection_rate(rng, test, effect_size=0.2) > 0.9


@pytest.mark.parametrize("test", ["fisher_z", "chi_square"])
def test_log_p_stays_finite_and_ordered_when_p_value_underflows(test):
    rng = np.random.default_rng(4)
    x = rng.integers(2, size=20_000)
    data = np.column_stack([x, x ^ (rng.random(20_000) < 0.01), x ^ (rng.random(20_000) < 0.05)])
    stronger = independence_test(data, "X1", "X2", test=test)
    weaker = independence_test(data, "X1", "X3", test=test)
    assert -np.inf < stronger.log_p < weaker.log_p < -1000
