import numpy as np
import pytest

from sepset import Covariance, Graph, compare, discover, order_search, simulate
from sepset.search.diagnostics import LatentConfounderSuspected, UntestablePairs
from tests.assertions import list_diagnostics


@pytest.mark.parametrize(
    ("options", "against", "max_error_rate"),
    [
        ({"variables": 50, "degree": 4}, "class", 0.03),
        ({"variables": 300, "degree": 3}, "class", 0.03),
        ({"variables": 30, "degree": 4, "noise": "uniform"}, "dag", 0.03),
        ({"variables": 20, "degree": 3, "mechanism": "nonlinear"}, "dag", 0.05),
    ],
)
def test_discover_error_rate_is_low_where_its_models_hold(options, against, max_error_rate):
    simulations = [simulate(seed=seed, **options) for seed in range(3)]
    distance = sum(compare(discover(each.data), each, against=against).shd for each in simulations)
    assert distance <= max_error_rate * sum(len(each.graph.edges) for each in simulations)


def test_gaussian_noise_rarely_orients_an_edge():
    tables = [simulate(variables=10, rows=500, seed=seed).data for seed in range(100)]
    assert np.mean([discover(table).has_extra_orientations for table in tables]) <= 0.05


@pytest.mark.parametrize(("variable_count", "table_count"), [(10, 100), (1000, 3)])
def test_independent_columns_rarely_get_an_edge(variable_count, table_count):
    tables = np.random.default_rng(0).normal(size=(table_count, 500, variable_count))
    assert sum(bool(discover(table).graph.edges) for table in tables) <= table_count / 10


def test_multiplicative_noise_orients_no_edge():
    x, noise = np.random.default_rng(1).uniform(1, 3, (2, 2000))
    evidence = discover({"x": x, "y": x**3 * noise}).why("x", "y")
    assert evidence.edge.kind == "--"
    assert evidence.forward_probability == 0.5


@pytest.fixture(scope="module")
def uniform_data():
    return simulate("a -> c <- b; c -> d; e -> f", noise="uniform", seed=0).data


def test_each_arrow_reports_its_ground(uniform_data):
    result = discover(uniform_data)
    grounds = [result.why(*pair).ground for pair in ("ac", "cd", "ef")]
    assert grounds == ["collider", "rule", "noise"]
    assert result.why("a", "d").score_difference < 0 < result.why("a", "c").score_difference


def test_order_search_orients_no_edge_by_noise(uniform_data):
    result = order_search(uniform_data)
    assert result.score == "linear"
    assert result.graph == Graph.parse("a -> c <- b; c -> d; e -- f")


def test_covariance_matrix_gives_the_graph_of_the_linear_score(uniform_data):
    matrix = np.cov(uniform_data.to_numpy().T)
    covariance = Covariance(matrix, uniform_data.height, uniform_data.columns)
    assert discover(covariance).graph == order_search(uniform_data, score="linear").graph


@pytest.mark.parametrize("mechanism", ["linear", "nonlinear"])
def test_table_without_complete_rows_is_recovered(mechanism):
    simulation = simulate(variables=20, degree=2, rows=2000, mechanism=mechanism, seed=1)
    values, rng = simulation.data.to_numpy().copy(), np.random.default_rng(0)
    values[rng.random(values.shape) < 0.05] = np.nan
    values[np.arange(2000), rng.integers(20, size=2000)] = np.nan
    assert compare(discover(values), simulation).shd <= 2


@pytest.mark.parametrize("method", ["auto", "order_search", "lingam", "anm"])
def test_single_outlier_does_not_remove_edge(method):
    values = simulate("X1 -> X2", noise="uniform", seed=0).data.to_numpy().copy()
    expected_graph = discover(values, method=method).graph
    values[7, 1] = 8888
    result = discover(values, method=method)
    assert result.graph == expected_graph
    assert len(expected_graph.edges) == 1
    assert result.rows == len(values) - 1


def test_single_missing_value_keeps_the_multinomial_score():
    a, b, noise = np.random.default_rng(4).random((3, 2000)) < [[0.4], [0.3], [0.1]]
    table = np.column_stack([a, b, a ^ b ^ noise]).astype(float)
    table[0, 0] = np.nan
    assert discover(table).graph == Graph.parse("X1 -> X3 <- X2")


@pytest.mark.parametrize("method", ["auto", "pc"])
def test_pair_with_few_complete_rows_is_reported_as_untestable(method):
    table = np.random.default_rng(5).normal(size=(500, 3))
    table[251:, 0] = table[:249, 1] = np.nan
    result = discover(table, method=method)
    assert result.why("X1", "X2").separating_set is None
    assert list_diagnostics(result, UntestablePairs) == [UntestablePairs(("X1 and X2",))]


@pytest.mark.parametrize(("graph", "expected_count"), [("; u [latent]", 1), ("", 0)])
def test_cancelling_edge_is_reported_as_latent_confounding(graph, expected_count):
    data = simulate("a -> b <- u -> c <- d" + graph, rows=20_000, seed=2).data
    assert len(list_diagnostics(discover(data), LatentConfounderSuspected)) == expected_count


def test_real_data_result_is_invariant_to_sign_and_scale(data_directory):
    path = data_directory / "real/auto-mpg/auto-mpg.data.mixed.max.3.categories.txt"
    table = np.loadtxt(path, skiprows=1)
    assert discover(-0.37 * table).graph == discover(table).graph
