"""The test that `test="auto"` selects, and its limits."""

import pickle

import numpy as np
import pytest

from benchmarks.simulated_tests import SCENARIOS, simulate_scenario
from sepset import Graph, independence_test, pc, simulate
from sepset.independence import messages, selection
from sepset.independence.marginal_screen import MarginalScreen
from sepset.independence.work_budget import WorkBudget


def run_auto_test(data):
    """Test the first two columns given all other columns."""
    given = [f"X{column + 1}" for column in range(2, data.shape[1])]
    return independence_test(data, "X1", "X2", given)


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_auto_controls_false_positive_rate_and_has_power(scenario):
    rng = np.random.default_rng(0)
    null_p_values = [
        run_auto_test(simulate_scenario(scenario, rng, 300, confounding=2)).p_value
        for _ in range(120)
    ]
    assert np.mean(np.less(null_p_values, 0.05)) <= 0.11  # three standard errors above the level
    assert run_auto_test(simulate_scenario(scenario, rng, 3000, dependence=0.8)).p_value < 1e-4


@pytest.mark.parametrize(
    ("options", "expected_test", "expected_reason"),
    [
        ({}, "fisher_z", messages.GaussianMoments()),
        ({"noise": "uniform"}, "fisher_z", messages.LinearModelFits()),
        ({"rows": 30}, "fisher_z", messages.TooFewRows(row_count=30, variable_count=14)),
        ({"mechanism": "discrete"}, "chi_square", messages.AllCategorical()),
        ({"mechanism": "mixed"}, "kernel", messages.MixedTypes()),
        ({"mechanism": "nonlinear"}, "kernel", messages.LinearModelRejected()),
    ],
)
def test_auto_reports_selected_test_and_reason(options, expected_test, expected_reason):
    result = pc(simulate(**{"variables": 14, "rows": 1000, "seed": 0} | options).data)
    expected_prefix = str(messages.TestChosen(expected_test, expected_reason))
    assert result.test == expected_test
    assert any(note.startswith(expected_prefix) for note in result.notes)


def test_auto_recovers_nonlinear_graph_and_result_is_picklable():
    data = simulate_scenario("Z1·Z2", np.random.default_rng(10), 1000)
    data[:, :2] += data[:, 2:].sum(axis=1, keepdims=True)
    result = pickle.loads(pickle.dumps(pc(data, alpha=0.01)))
    assert result.graph.edges == Graph.parse("X3 -> X1; X3 -> X2; X4 -> X1; X4 -> X2").edges
    assert result.why("X1", "X2").test.test == "kernel"
    assert str(messages.LinearModelRejected()) in run_auto_test(data).note


def test_row_sample_is_invariant_to_row_order_and_thread_count(monkeypatch):
    monkeypatch.setattr(selection, "WORK_BUDGET", WorkBudget(units_per_search=1e7))
    rng = np.random.default_rng(11)
    data = simulate_scenario("mixed", rng, 30_000)
    result, permuted_result = pc(data, threads=1), pc(rng.permutation(data), threads=2)
    assert any(str(messages.RowsSampled(result.rows, 30_000)) in note for note in result.notes)
    assert result.graph == permuted_result.graph
    assert str(result.why("X1", "X2")) == str(permuted_result.why("X1", "X2"))


def test_auto_stays_nonparametric_above_300_columns():
    rng = np.random.default_rng(12)
    data = rng.normal(size=(800, 310))
    data[:, :10] += data[:, 10:15].repeat(2, axis=1) ** 2  # five forks that Fisher's z gets wrong
    result = pc(data, alpha=1e-4)
    pairs = {frozenset(edge[:2]) for edge in result.graph.edges}
    expected = {frozenset((f"X{child + 1}", f"X{child // 2 + 11}")) for child in range(10)}
    assert result.test == "kernel"
    assert expected <= pairs
    assert not pairs & {frozenset((f"X{child}", f"X{child + 1}")) for child in range(1, 10, 2)}
    assert len(pairs - expected) <= 12  # 4.8 are expected at this alpha
    assert result.why("X20", "X21").test.p_value > 1e-4


def test_auto_falls_back_to_fisher_z_far_beyond_work_budget(monkeypatch):
    monkeypatch.setattr(selection, "WORK_BUDGET", WorkBudget(units_per_search=1e4))
    result = pc(simulate(variables=14, mechanism="nonlinear", seed=0).data)
    reason = messages.TableTooLarge(messages.LinearModelRejected())
    assert str(messages.TestChosen("fisher_z", reason)) in result.notes


def test_marginal_screen_is_calibrated_with_heavy_tails_categories_and_missing_values():
    rng = np.random.default_rng(13)
    values = np.vstack([rng.standard_cauchy((100, 400)), rng.integers(3, size=(100, 400))])
    values[rng.random(values.shape) < 0.1] = np.nan
    screen = MarginalScreen(values, [0] * 100 + [3] * 100)
    p_values = np.exp(np.concatenate([screen.compute_log_p_values(x)[:x] for x in range(200)]))
    assert 0.03 < np.mean(p_values < 0.05) < 0.06
    assert np.mean(p_values < 0.001) < 0.002
