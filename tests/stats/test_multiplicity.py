import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from sepset.stats.multiplicity import adjust_log_p_values


@pytest.mark.parametrize(("correction", "reference_method"), [("holm", "holm"), ("fdr", "fdr_bh")])
def test_adjusted_p_values_match_statsmodels(correction, reference_method):
    p_values = np.random.default_rng(7).random(50) ** 4
    expected = multipletests(p_values, method=reference_method)[1]
    assert np.allclose(np.exp(adjust_log_p_values(np.log(p_values), correction)), expected)
