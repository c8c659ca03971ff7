"""Log tail probabilities, compared with SciPy."""

import numpy as np
import pytest
from scipy import special, stats

from sepset.stats.tails import compute_chi_square_log_p, compute_normal_log_p


@pytest.mark.parametrize("z", [0, 0.5, 5, 29.9, 30.1, 400])
def test_normal_log_p_matches_scipy(z):
    assert compute_normal_log_p(z) == pytest.approx(np.log(2) + special.log_ndtr(-z), abs=1e-9)


@pytest.mark.parametrize("degrees_of_freedom", [1, 2, 7, 100, 50_000])
@pytest.mark.parametrize("p_value", [0.999, 0.5, 0.01, 1e-200])
def test_chi_square_log_p_matches_scipy(degrees_of_freedom, p_value):
    statistic = stats.chi2.isf(p_value, degrees_of_freedom)
    log_p = compute_chi_square_log_p(statistic, degrees_of_freedom)
    assert log_p == pytest.approx(np.log(p_value), rel=1e-7)
