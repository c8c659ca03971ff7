import numpy as np
import pytest
from scipy import stats

from sepset.stats.splines import build_spline_basis

TIED_VALUES = np.random.default_rng(5).poisson(1.0, 500).clip(max=3).astype(float)
DISTINCT_VALUES = TIED_VALUES + np.linspace(0, 5, 500)


@pytest.mark.parametrize("values", [TIED_VALUES, DISTINCT_VALUES], ids=["tied", "distinct"])
def test_basis_is_orthonormal_and_starts_with_linear_term(values):
    basis = build_spline_basis(values, 7)
    assert np.allclose(basis @ basis.T / len(values), np.eye(len(basis)), atol=1e-5)
    assert np.allclose(basis[0], stats.zscore(values))


def test_basis_of_distinct_values_has_requested_size():
    assert len(build_spline_basis(DISTINCT_VALUES, 7)) == 7
