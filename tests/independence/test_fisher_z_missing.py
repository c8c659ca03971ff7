"""Fisher's z with test-wise deletion, compared with least squares on the complete rows."""

import numpy as np
import pytest
from scipy import stats

from sepset import compare, independence_test, pc, simulate
from sepset.search.diagnostics import UntestablePairs
from tests import truth


@pytest.mark.parametrize("set_size", range(9))
@pytest.mark.parametrize(("noise_scale", "tolerance"), [(1, 1e-3), (1e-3, 1e-6)])
def test_uses_rows_that_are_complete_in_tested_columns(set_size, noise_scale, tolerance):
    rng = np.random.default_rng(set_size)
    data = rng.normal(size=(700, 1)) + noise_scale * rng.normal(size=(700, 10))
    data[rng.random(data.shape) < 0.1] = np.nan
    tested_columns = data[:, : 2 + set_size]
    complete_rows = tested_columns[~np.isnan(tested_columns).any(axis=1)]
    correlation = truth.compute_partial_correlation(complete_rows, 0, 1, range(2, 2 + set_size))
    z = np.sqrt(len(complete_rows) - set_size - 3) * np.arctanh(abs(correlation))
    given = [f"X{index + 3}" for index in range(set_size)]
    outcome = independence_test(data, "X1", "X2", given, test="fisher_z")
    assert outcome.rows == len(complete_rows)
    assert outcome.log_p == pytest.approx(np.log(2) + stats.norm.logsf(z), rel=tolerance)


@pytest.mark.parametrize("test", ["auto", "fisher_z", "mixed", "kernel"])
def test_pair_with_two_complete_rows_is_untestable(test):
    data = np.random.default_rng(0).normal(size=(200, 3))
    data[101:, 0] = data[:99, 1] = np.nan
    outcome = independence_test(data, "X1", "X2", test=test)
    assert outcome.rows == 2
    assert not outcome.informative
    assert outcome.p_value == 1
    assert str(UntestablePairs(("X1 and X2",))) in pc(data, test=test).notes


def test_testwise_deletion_has_under_half_the_errors_of_listwise_deletion():
    simulation = simulate(variables=30, rows=2000, degree=3, seed=0)
    data = simulation.data.to_pandas().mask(np.random.default_rng(0).random((2000, 30)) < 0.1)
    testwise_shd = compare(pc(data).graph, simulation.graph).shd
    listwise_shd = compare(pc(data.dropna()).graph, simulation.graph).shd
    assert 2 * testwise_shd < listwise_shd
