import numpy as np
import pytest

from benchmarks.discrete_tests import measure_network_check_rates
from benchmarks.networks import read_network
from benchmarks.suites.answers import CHECK_SCENARIOS, measure_check_rates
from sepset import Graph, InputError, check, discover, independence_test, pc, simulate
from sepset.analysis.check import LearnedGraphChecked
from sepset.data.transforms import OutlierRowsRemoved
from tests import truth


@pytest.fixture(scope="module")
def chain_data():
    return simulate("a -> b -> c", seed=2).data


@pytest.mark.parametrize("scenario", CHECK_SCENARIOS)
def test_check_controls_false_rejections_and_detects_missing_edge(scenario):
    rates = measure_check_rates(scenario, range(50))
    assert rates.false_rejection_rate <= 0.12
    assert rates.power >= 0.9
    assert rates.suggestion_recall >= 0.9


def test_effect_size_equals_absolute_partial_correlation():
    data = simulate("a -> b -> c; a -> c", seed=1).data
    (violation,) = check(data, "a -> b -> c", test="fisher_z").violations
    expected = abs(truth.compute_partial_correlation(data.to_numpy(), 0, 2, [1]))
    assert violation.effect_size == pytest.approx(expected)


def test_check_tests_only_pairs_separable_by_observed_nodes():
    simulation = simulate("a -> b <- u -> c <- d; u [latent]", seed=2)
    result = check(simulation.data, simulation.graph)
    tested_pairs = {frozenset((outcome.x, outcome.y)) for outcome in result.tests}
    assert tested_pairs == {frozenset("ac"), frozenset("ad"), frozenset("bd")}
    assert not result.rejected


def test_check_reports_no_testable_pairs(chain_data):
    result = check(chain_data, "a -> b -> c; a -> c")
    assert result.tests == ()
    assert "Nothing to check" in str(result)


def test_check_warns_on_training_data(chain_data):
    result = check(chain_data, discover(chain_data))
    assert LearnedGraphChecked() in result.diagnostics
    assert "optimistic" in str(result)


def test_check_skips_constant_column(chain_data):
    result = check(chain_data.with_columns(constant=1), "a -> b -> c; constant")
    assert [{outcome.x, outcome.y} for outcome in result.tests] == [{"a", "c"}]


@pytest.mark.parametrize("mechanism", ["linear", "nonlinear", "discrete"])
def test_check_tests_duplicate_column(mechanism):
    data = simulate("a -> b -> c", mechanism=mechanism, seed=2).data
    data = data.with_columns(copy=data["b"])
    accepted = check(data, "a -> b -> copy -> c")
    assert not accepted.rejected
    assert not any("Set aside" in note for note in accepted.notes)
    assert {*check(data, "a -> b -> c; copy").suggestions[0][:2]} == {"b", "copy"}


def test_check_tests_column_and_duplicate_given_all_other_columns(chain_data):
    data = chain_data.select("a", "b", copy=chain_data["b"])
    assert check(data, "b <- a -> copy").rejected


def test_check_search_and_single_test_remove_outlier_rows_alike(chain_data):
    data = chain_data.with_columns(chain_data["b"].clone().scatter(5, 12345.6))
    result, search_result = check(data, "a -> b -> c", test="fisher_z"), pc(data, test="fisher_z")
    assert not result.rejected
    assert result.tests[0].rows == search_result.rows == len(data) - 1
    assert independence_test(data, "a", "c", "b").rows == len(data) - 1
    assert any(isinstance(note, OutlierRowsRemoved) for note in result.diagnostics)
    assert search_result.graph == Graph.parse("a -- b -- c")


@pytest.mark.parametrize("name", ["alarm", "insurance", "child"])
def test_check_accepts_true_network_and_finds_removed_edge(name, data_directory):
    network = read_network(data_directory / "networks" / f"{name}.bif.gz")
    rates = measure_network_check_rates(network, 1000, range(5))
    assert rates.false_rejection_rate <= 0.2
    assert rates.power == 1


def test_check_accepts_oracle_without_data():
    assert check(None, "a -> b -> c", test=Graph.parse("a -> b <- c")).rejected


def test_check_raises_on_unknown_column(chain_data):
    with pytest.raises(InputError, match="Unknown column 'z'"):
        check(np.array(chain_data), "z -> X1")
