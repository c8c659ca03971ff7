"""The tests "mixed" and "kernel"."""

import numpy as np
import pytest
from cachetools import LRUCache
from scipy import stats

from benchmarks.simulated_tests import simulate_scenario
from sepset import independence_test, pc
from sepset.independence import residual_covariance
from sepset.stats.hsic import compute_pair_hsic_log_p
from sepset.stats.residual_products import BasisRegression, compute_residual_log_p

parametrize_tests = pytest.mark.parametrize("test", ["mixed", "kernel"])


def run_test(data, test, x="X1", y="X2", **options):
    """Test the first two columns given all other columns."""
    given = [f"X{column + 1}" for column in range(2, data.shape[1])]
    return independence_test(data, x, y, given, test=test, **options)


def test_null_distribution_is_calibrated_in_tail_under_heteroscedasticity():
    rng = np.random.default_rng(1)
    z = rng.normal(size=1000)
    regression = BasisRegression(np.vander(z, 6).T)

    def draw_residuals():
        return regression.residualize_continuous(np.exp(z / 2) * rng.normal(size=(1, 1000)), 4)

    x_residuals = [draw_residuals() for _ in range(100)]
    y_residuals = [draw_residuals() for _ in range(100)]
    log_p = np.array([compute_residual_log_p(x, y) for x in x_residuals for y in y_residuals])
    assert 0.03 < np.mean(log_p < np.log(0.05)) < 0.06
    assert np.mean(log_p < np.log(0.001)) < 0.002


def test_binary_pair_matches_generalised_covariance_measure():
    rng = np.random.default_rng(2)
    z = rng.integers(2, size=4000)
    x, y = (rng.random((2, 4000)) < 0.1 + 0.3 * z).astype(float)
    y[:200] = x[:200]

    def subtract_group_means(values):
        return values - np.where(z == 0, values[z == 0].mean(), values[z == 1].mean())

    products = subtract_group_means(x) * subtract_group_means(y)
    expected = 2 * stats.norm.sf(abs(products.sum()) / np.linalg.norm(products))
    outcome = run_test(np.column_stack([x, y, z]), "mixed")
    assert outcome.p_value == pytest.approx(expected, rel=0.01)


def test_marginal_kernel_test_equals_hsic():
    data = np.random.default_rng(3).normal(size=(500, 2))
    assert run_test(data, "kernel").log_p == pytest.approx(compute_pair_hsic_log_p(*data.T))


@parametrize_tests
@pytest.mark.parametrize("scenario", ["nonlinear", "mixed, missing values"])
def test_log_p_is_invariant_to_argument_order_row_order_and_scale(test, scenario):
    rng = np.random.default_rng(4)
    data = simulate_scenario(scenario, rng, 400, dependence=0.2)
    expected = pytest.approx(run_test(data, test).log_p, rel=1e-3)
    assert run_test(data, test, "X2", "X1").log_p == expected
    assert run_test(rng.permutation(data) * [1, 1e8, 1e-8, 1], test).log_p == expected


@pytest.mark.parametrize("test", ["auto", "mixed", "kernel"])
@pytest.mark.parametrize("variable_type", ["categorical", "continuous"])
def test_detects_nonmonotonic_effect_of_integer_codes(test, variable_type):
    rng = np.random.default_rng(5)
    codes = rng.integers(1, 5, 600)
    data = np.column_stack([codes, np.isin(codes, [1, 4]) + rng.normal(size=600)])
    assert run_test(data, test, types={"X1": variable_type}).p_value < 1e-6


@parametrize_tests
def test_detects_dependence_in_variance_only(test):
    z, x_noise, y_noise = np.random.default_rng(6).normal(size=(3, 1000))
    data = np.column_stack([z + x_noise, z + x_noise * y_noise, z])
    assert run_test(data, test).p_value < 1e-6


@parametrize_tests
def test_is_uninformative_when_conditioning_set_determines_x(test):
    rng = np.random.default_rng(7)
    z = rng.integers(4, size=200)
    for x in z % 2, np.array([0.5, 0.1, 0.5, 0.7])[z]:
        outcome = run_test(np.column_stack([x, rng.normal(size=200), z]), test)
        assert outcome.p_value == 1
        assert not outcome.informative


@parametrize_tests
def test_log_p_stays_finite_and_ordered_for_strong_dependence(test):
    z, x, noise = np.random.default_rng(8).normal(size=(3, 20_000))
    stronger = run_test(np.column_stack([x, x + 0.1 * noise, z]), test)
    weaker = run_test(np.column_stack([x, x + noise, z]), test)
    assert -np.inf < stronger.log_p < weaker.log_p < -500


@parametrize_tests
def test_supports_many_categories_and_empty_strata(test):
    rng = np.random.default_rng(9)
    data = rng.integers(20, size=(3000, 11)).astype(float)
    data[:, 9], data[:, 10] = data[:, 9] < 5, data[:, 9] > 14
    types = {f"X{column + 1}": "categorical" for column in range(11)}
    assert run_test(data, test, types=types).p_value > 0.01
    data[:600, 1] = data[:600, 0]
    assert run_test(data, test, types=types).p_value < 1e-6


def test_single_test_evicts_its_cache_entries(monkeypatch):
    cache = LRUCache(100)
    monkeypatch.setattr(residual_covariance, "_RESIDUAL_CACHE", cache)
    data = simulate_scenario("quadratic", np.random.default_rng(10), 300)
    run_test(data, "kernel")
    assert len(cache) == 0
    pc(data, test="kernel")
    assert len(cache) > 0


def test_regression_larger_than_cache_gives_same_log_p(monkeypatch):
    data = simulate_scenario("quadratic", np.random.default_rng(11), 300)
    expected = run_test(data, "kernel").log_p
    cache = LRUCache(1, getsizeof=lambda regression: regression.nbytes)
    monkeypatch.setattr(residual_covariance, "_REGRESSION_CACHE", cache)
    assert run_test(data, "kernel").log_p == expected
