"""Fisher's z, compared with the partial correlation from least squares."""

import numpy as np
import pytest
from scipy import stats

from sepset import Covariance, independence_test
from tests import truth


@pytest.mark.parametrize("set_size", range(7))
def test_p_value_matches_least_squares_for_rows_and_for_covariance(set_size):
    rng = np.random.default_rng(set_size)
    data = rng.normal(size=(80, 8)) @ (np.eye(8) + 0.3 * rng.normal(size=(8, 8)))
    given = range(2, 2 + set_size)
    z = np.sqrt(80 - set_size - 3) * np.arctanh(
        truth.compute_partial_correlation(data, 0, 1, given)
    )
    given_names = [f"X{column + 1}" for column in given]
    for dataset in data, Covariance(np.cov(data.T), 80):
        outcome = independence_test(dataset, "X1", "X2", given_names, test="fisher_z")
        assert outcome.p_value == pytest.approx(2 * stats.norm.sf(abs(z)), rel=1e-9)
