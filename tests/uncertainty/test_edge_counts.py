import numpy as np
import pytest

from sepset import discover, pc, simulate
from sepset.api.discovery import METHODS
from sepset.uncertainty.edge_counts import SubsamplesFailed
from tests.assertions import list_diagnostics


@pytest.mark.parametrize("method", METHODS)
def test_v_structure_has_high_forward_support(method):
    data = simulate("a -> c <- b; d", noise="uniform", rows=600, seed=0).data
    result = discover(data, method=method, bootstrap=10)
    support, mirrored_support = result.why("a", "c").support, result.why("c", "a").support
    assert support.forward >= 0.8
    assert mirrored_support == (support.adjacent, support.backward, support.forward)
    assert "support" in result.describe()


def test_subsampling_keeps_kernel_test_false_positive_rate_below_3_percent():
    data = np.random.default_rng(0).normal(size=(200, 8))
    edge_counts = pc(data, test="kernel", alpha=0.01, bootstrap=20).edge_counts
    assert sum(edge_counts.counts.values()) / 20 < 0.03 * 28


def test_failure_of_all_subsamples_keeps_the_result():
    data = np.random.default_rng(0).uniform(size=(30, 20))
    result = discover(data, method="lingam", bootstrap=5)
    assert result.graph == discover(data, method="lingam").graph
    assert result.why("X1", "X2").support is None
    assert list_diagnostics(result, SubsamplesFailed)[0].failure_count == 5


def test_support_counts_only_the_subsamples_that_succeed():
    data = simulate("X1 -> X2", noise="uniform", rows=200, seed=0).data.to_numpy().copy()
    data[16:, 0] = np.nan  # a subsample has about 10 complete rows, which is the minimum
    result = discover(data, method="lingam", bootstrap=20)
    failure_count = list_diagnostics(result, SubsamplesFailed)[0].failure_count
    assert 0 < failure_count < 20
    assert result.edge_counts.replicate_count == 20 - failure_count
