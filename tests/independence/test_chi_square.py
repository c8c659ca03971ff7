"""The chi-square test and the G test, compared with SciPy and with permutation."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from benchmarks.discrete_tests import (
    DISCRETE_SCENARIOS,
    compute_discrete_p_values,
    simulate_discrete_columns,
)
from sepset import independence_test, pc


def get_column_names(columns):
    return [f"X{column + 1}" for column in columns]


def compute_reference_p_value(data, given, test):
    frame = pd.DataFrame(data[:, [0, 1, *given]]).dropna()
    strata = [stratum for _, stratum in frame.groupby(list(frame)[2:])] if given else [frame]
    divergence = "log-likelihood" if test == "g_test" else "pearson"
    tables = [stats.contingency.crosstab(stratum[0], stratum[1]).count for stratum in strata]
    results = [
        stats.chi2_contingency(table, correction=False, lambda_=divergence) for table in tables
    ]
    statistic = sum(result.statistic for result in results)
    return stats.chi2.sf(statistic, df=sum(result.dof for result in results))


def compute_permutation_p_value(data, given, permutation_count=1000):
    """Permute y within the strata. Given the margins, G increases with sum(count * log(count))."""
    rows = data[:, [0, 1, *given]]
    rows = rows[~np.isnan(rows).any(axis=1)].astype(int)
    strata = np.unique(rows[:, 2:], axis=0, return_inverse=True)[1]
    order = strata.argsort()
    (x, y), strata, level_count = rows[order, :2].T, strata[order], rows.max() + 1

    def compute_statistic(y):
        counts = np.bincount((strata * level_count + x) * level_count + y)
        return special.xlogy(counts[counts > 1], counts[counts > 1]).sum()

    rng = np.random.default_rng(0)
    permutations = (strata + rng.random((permutation_count, len(y)))).argsort(axis=1)
    statistics = np.array([compute_statistic(permuted) for permuted in y[permutations]])
    return np.mean(statistics[:, None] > compute_statistic(y) + np.array([-1e-9, 1e-9]))  # mid-p


def sample_table(set_size, level_count, missing_fraction, copied_row_count):
    rng = np.random.default_rng(set_size)
    data = rng.integers(level_count, size=(1501, 7)).astype(float)
    data[:copied_row_count, 1] = data[:copied_row_count, 0]
    data[rng.random(data.shape) < missing_fraction] = np.nan
    return data, list(range(2, 2 + set_size))


@pytest.mark.parametrize("test", ["chi_square", "g_test"])
@pytest.mark.parametrize(("set_size", "level_count"), [(0, 3), (1, 2), (1, 3), (2, 2), (0, 5)])
@pytest.mark.parametrize("missing_fraction", [0, 0.05])
def test_p_value_of_dense_table_matches_scipy(test, set_size, level_count, missing_fraction):
    data, given = sample_table(set_size, level_count, missing_fraction, copied_row_count=100)
    outcome = independence_test(data, "X1", "X2", get_column_names(given), test=test)
    assert outcome.p_value == pytest.approx(compute_reference_p_value(data, given, test), rel=1e-8)
    assert outcome.rows == (~np.isnan(data[:, : 2 + set_size])).all(axis=1).sum()


@pytest.mark.parametrize(("set_size", "level_count"), [(3, 3), (0, 25), (2, 12), (5, 4)])
@pytest.mark.parametrize("missing_fraction", [0, 0.05])
def test_p_value_of_sparse_table_matches_permutation(set_size, level_count, missing_fraction):
    # Small tables are counted with bitsets, and large tables by sorting the rows.
    data, given = sample_table(set_size, level_count, missing_fraction, copied_row_count=40)
    outcome = independence_test(data, "X1", "X2", get_column_names(given), test="g_test")
    assert outcome.p_value == pytest.approx(compute_permutation_p_value(data, given), abs=0.06)


@pytest.mark.parametrize("test", ["chi_square", "g_test"])
@pytest.mark.parametrize("scenario", DISCRETE_SCENARIOS)
def test_level_holds_and_dependence_is_detected(test, scenario):
    rng = np.random.default_rng(0)
    tables = [simulate_discrete_columns(DISCRETE_SCENARIOS[scenario], rng) for _ in range(2)]
    p_values = np.concatenate([compute_discrete_p_values(data, test) for data in tables])
    assert np.mean(p_values < 0.05) < 0.07  # both bounds are about four standard errors
    assert np.mean(p_values < 0.001) < 0.004
    dependent = simulate_discrete_columns(DISCRETE_SCENARIOS[scenario], rng, dependence=0.7)
    assert np.median(compute_discrete_p_values(dependent, test, is_paired=True)) < 0.001


def test_pc_on_independent_rare_flags_stays_within_alpha():
    tables = np.random.default_rng(1).random((5, 1000, 60)) < 0.01
    edge_counts = [len(pc(data, alpha=0.001).graph.edges) for data in tables]
    assert np.mean(edge_counts) <= 0.001 * 60 * 59 / 2


def test_search_skips_large_sparse_sets_unless_max_depth_is_given():
    rng = np.random.default_rng(2)
    parents = rng.integers(3, size=(3, 800))
    children = (parents.sum(axis=0) + rng.integers(-1, 2, size=(2, 800))).clip(1, 5)
    data = np.column_stack([*children, *parents])  # 675 cells given the three parents
    assert pc(data, test="g_test").why("X1", "X2").edge is not None
    assert len(pc(data, test="g_test", max_depth=3).why("X1", "X2").separating_set) == 3


def test_variable_that_is_constant_in_every_stratum_is_uninformative():
    rng = np.random.default_rng(5)
    z = rng.integers(4, size=200)
    data = np.column_stack([z % 2, rng.integers(2, size=200), z])
    outcome = independence_test(data, "X1", "X2", "X3")
    assert outcome.p_value == 1
    assert not outcome.informative


def test_empty_strata_add_no_degrees_of_freedom():
    rng = np.random.default_rng(6)
    group = rng.integers(3, size=300)
    data = np.column_stack([*rng.integers(2, size=(2, 300)), group == 1, group == 2])
    outcome = independence_test(data, "X1", "X2", ["X3", "X4"])
    assert outcome.p_value == pytest.approx(compute_reference_p_value(data, [2, 3], "chi_square"))


def test_billion_possible_strata_of_two_rows_have_no_power():
    data = np.random.default_rng(7).integers(20, size=(3000, 9))
    data[1500:, 2:] = data[:1500, 2:]
    outcome = independence_test(data, "X1", "X2", get_column_names(range(2, 9)), test="chi_square")
    assert not outcome.informative  # swapping two rows never changes the statistic


def test_p_value_matches_permutation_with_a_billion_possible_strata():
    data = np.random.default_rng(7).integers(20, size=(1500, 9)).astype(float)
    data[:, :2] %= 3
    data[:, 2:] = np.tile(data[:300, 2:], (5, 1))
    given = list(range(2, 9))
    outcome = independence_test(data, "X1", "X2", get_column_names(given), test="chi_square")
    assert outcome.p_value == pytest.approx(compute_permutation_p_value(data, given), abs=0.06)
