import numpy as np
import pytest

from sepset.stats.location_scale import STUDENT_T_DEGREES_OF_FREEDOM, fit_location_scale

GRID = np.linspace(-1.5, 1.5, 30)


def test_fit_recovers_mean_and_scale():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    y = np.sin(2 * x) + 0.2 * np.exp(x / 2) * rng.standard_t(STUDENT_T_DEGREES_OF_FREEDOM, len(x))
    homoscedastic, heteroscedastic = fit_location_scale(x, y)
    mean, scale = heteroscedastic.predict(GRID)
    assert mean == pytest.approx(np.sin(2 * GRID), abs=0.08)
    assert scale == pytest.approx(0.2 * np.exp(GRID / 2), rel=0.12)
    assert np.ptp(homoscedastic.predict(GRID)[1]) == 0


def test_linear_fit_is_robust_to_outliers():
    rng = np.random.default_rng(1)
    x = rng.normal(size=1000)
    y = x + rng.normal(0, 0.2, len(x))
    y[:20] += 8
    for fit in fit_location_scale(x, y):
        assert fit.predict(GRID)[0] == pytest.approx(GRID, abs=0.05)
        assert fit.degrees_of_freedom < 7
