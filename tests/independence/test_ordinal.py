import numpy as np
import pytest
from scipy.stats import chi2

import sepset

THRESHOLDS = (-1.5, -0.5, 0.5, 1.5)
TYPES = dict.fromkeys("xyz", "ordinal")


def sample_fork(seed, row_count=2000, *, is_cause_exact=False, direct_effect=0.0):
    """Sample five-point x, y and z, where z or its latent variable causes x and y."""
    cause, x_noise, y_noise = np.random.default_rng(seed).normal(size=(3, row_count))
    z = np.digitize(cause, THRESHOLDS)
    if is_cause_exact:
        cause = z - 2.0
    x = 0.7 * (cause + x_noise)
    y = 0.7 * (cause + y_noise) + direct_effect * x
    return {"x": np.digitize(x, THRESHOLDS), "y": np.digitize(y, THRESHOLDS), "z": z}


def compute_rejection_rate(tables, test):
    outcomes = (
        sepset.independence_test(table, "x", "y", "z", test=test, types=TYPES) for table in tables
    )
    return np.mean([outcome.p_value < 0.05 for outcome in outcomes])


def test_auto_selects_ordinal_test():
    assert sepset.independence_test(sample_fork(0), "x", "y", "z").test == "ordinal"


@pytest.mark.parametrize("is_cause_exact", [False, True])
@pytest.mark.parametrize("test", ["auto", "kernel"])
def test_level_holds_given_coarse_ordinal(test, is_cause_exact):
    tables = (sample_fork(seed, is_cause_exact=is_cause_exact) for seed in range(100))
    assert compute_rejection_rate(tables, test) <= 0.08


def test_power_exceeds_chi_square():
    tables = [sample_fork(seed, 400, direct_effect=-0.2) for seed in range(50)]
    assert (
        compute_rejection_rate(tables, "auto") > compute_rejection_rate(tables, "chi_square") + 0.3
    )


def test_statistic_equals_mantel_statistic_of_complete_rows():
    rng = np.random.default_rng(0)
    x = rng.permutation(np.arange(300) % 3)  # equal frequencies give equally spaced scores
    y = rng.integers(0, 2, 300)
    strata = rng.integers(0, 8, (3, 300)).astype(float)  # more cells than rows
    strata[0, :20] = np.nan
    product_sum = variance = 0.0
    for key in np.unique(strata[:, 20:], axis=1).T:
        is_member = (key == strata.T).all(axis=1)
        if is_member.sum() > 1:
            covariance = np.cov(x[is_member], y[is_member])
            product_sum += covariance[0, 1] * (is_member.sum() - 1)
            variance += covariance[0, 0] * covariance[1, 1] * (is_member.sum() - 1)
    data = {"x": x, "y": y} | dict(zip("abc", strata, strict=True))
    types = {"x": "ordinal"} | dict.fromkeys("abc", "categorical")
    outcome = sepset.independence_test(data, "x", "y", list("abc"), types=types)
    assert outcome.rows == 280
    assert outcome.p_value == pytest.approx(chi2.sf(product_sum**2 / variance, 1))


def test_nominal_pair_gets_chi_square_test():
    data, types = sample_fork(0, 300), {"x": "ordinal", "y": "categorical"}
    outcome = sepset.independence_test(data, "x", "y", types=types)
    assert outcome.test == "ordinal"
    assert outcome.log_p == sepset.independence_test(data, "x", "y", test="chi_square").log_p


def test_search_on_mixed_table_separates_ordinal_effects():
    data = sample_fork(0)
    data["w"] = data["x"] + np.random.default_rng(1).normal(size=2000)
    result = sepset.pc(data)
    assert result.test == "kernel"
    assert {"".join(sorted(edge[:2])) for edge in result.graph.edges} == {"xz", "yz", "wx"}
