import numpy as np
import pytest
from scipy import stats

from sepset.stats.tails import compute_mixture_log_p


@pytest.mark.parametrize("degrees_of_freedom", [1, 4, 50])
def test_mixture_with_equal_weights_matches_chi_square(degrees_of_freedom):
    distribution = stats.chi2(degrees_of_freedom)
    weights = np.full(degrees_of_freedom, 3.0)
    for p_value in 0.99, 0.5, distribution.sf(distribution.mean()), 1e-3, 1e-12:
        log_p = compute_mixture_log_p(3 * distribution.isf(p_value), weights)
        assert log_p == pytest.approx(np.log(p_value), abs=0.15)
