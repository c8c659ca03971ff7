import os
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest
from scipy import stats

from sepset import Graph, InputError, simulate

MECHANISMS = ["linear", "nonlinear", "discrete", "mixed"]
SHAPES = ["random", "hubs"]


def fit_least_squares(data, response, predictors):
    """Return the slopes and the residuals of a linear regression with an intercept."""
    design = np.column_stack([np.ones(data.height), *(data[name] for name in predictors)])
    response_values = data[response].to_numpy()
    coefficients = np.linalg.lstsq(design, response_values)[0]
    return coefficients[1:], response_values - design @ coefficients


def compute_chi_square_p_value(data, a, b):
    return stats.chi2_contingency(stats.contingency.crosstab(data[a], data[b]).count).pvalue


def count_children(graph):
    return Counter(edge.source for edge in graph.edges)


@pytest.mark.parametrize("shape", SHAPES)
def test_random_dag_has_requested_mean_degree(shape):
    for node_count in [*range(1, 12), 40]:
        for degree in np.linspace(0, node_count - 1, 7):
            simulation = simulate(variables=node_count, degree=degree, shape=shape, rows=2, seed=0)
            assert len(simulation.graph.edges) == round(node_count * degree / 2)
            assert simulation.graph.kind == "dag"
            assert simulation.data.columns == [f"X{index + 1}" for index in range(node_count)]


@pytest.mark.parametrize("shape", SHAPES)
def test_column_order_is_independent_of_causal_order(shape):
    graph = simulate(variables=1000, rows=20, shape=shape, seed=1).graph
    is_forward_edge = [int(cause[1:]) < int(effect[1:]) for cause, effect, _ in graph.edges]
    assert 0.42 < np.mean(is_forward_edge) < 0.58


@pytest.mark.parametrize("shape", SHAPES)
def test_columns_are_standardized_by_default(shape):
    values = simulate(variables=1000, rows=20, shape=shape, seed=1).data.to_numpy()
    assert values.std(axis=0) == pytest.approx(1)
    assert values.mean(axis=0) == pytest.approx(0)


def test_hub_graph_has_larger_maximum_out_degree():
    def compute_max_out_degree(shape):
        graph = simulate(variables=500, rows=2, degree=4, shape=shape, seed=2).graph
        return max(count_children(graph).values())

    assert compute_max_out_degree("hubs") > 3 * compute_max_out_degree("random")


@pytest.mark.parametrize("standardize", [True, False])
def test_regression_recovers_edge_weights(standardize):
    simulation = simulate(variables=8, degree=3, rows=50_000, standardize=standardize, seed=3)
    assert list(simulation.weights) == [edge[:2] for edge in simulation.graph.edges]
    for node in simulation.graph.nodes:
        parents = sorted(simulation.graph.parents(node))
        weights = [simulation.weights[parent, node] for parent in parents]
        slopes, residuals = fit_least_squares(simulation.data, node, parents)
        assert slopes == pytest.approx(weights, abs=0.03)
        if not standardize:
            assert residuals.var() == pytest.approx(1, abs=0.03)
            assert all(0.3 <= abs(weight) <= 1 for weight in weights)


@pytest.mark.parametrize(
    ("noise", "distribution"),
    [
        ("gaussian", stats.norm()),
        ("uniform", stats.uniform()),
        ("laplace", stats.laplace()),
        ("exponential", stats.expon()),
        ("student_t", stats.t(5)),
    ],
)
def test_noise_follows_standardized_distribution(noise, distribution):
    values = simulate("a", noise=noise, rows=20_000, standardize=False, seed=4).data["a"]
    rescaled_values = values.to_numpy() * distribution.std() + distribution.mean()
    assert stats.kstest(rescaled_values, distribution.cdf).pvalue > 0.001


@pytest.mark.parametrize("seed", range(12))
def test_polynomial_fits_nonlinear_mechanism_better_than_linear_model(seed):
    simulation = simulate("a -> b", mechanism="nonlinear", rows=5000, seed=seed)
    a, b = simulation.data.to_numpy().T
    polynomial_residuals = b - np.polynomial.Polynomial.fit(a, b, 7)(a)
    _, linear_residuals = fit_least_squares(simulation.data, "b", ["a"])
    assert polynomial_residuals.var() < 0.95 * linear_residuals.var()
    assert not simulation.weights


@pytest.mark.parametrize("seed", range(8))
def test_discrete_data_are_markov_and_faithful_to_graph(seed):
    data = simulate("a -> c; b -> c; c -> d", mechanism="discrete", rows=2000, seed=seed).data
    for column in data:
        assert column.dtype.is_integer()
        assert 2 <= column.n_unique() <= 4
    for cause, effect in [("a", "c"), ("b", "c"), ("c", "d")]:
        assert compute_chi_square_p_value(data, cause, effect) < 1e-6
    assert compute_chi_square_p_value(data, "a", "b") > 0.001
    for stratum in data.partition_by("c"):
        assert compute_chi_square_p_value(stratum, "a", "d") > 0.0005


def test_mixed_mechanism_makes_half_of_columns_strings():
    data = simulate(variables=20, mechanism="mixed", seed=5).data
    assert Counter(data.dtypes) == {pl.String: 10, pl.Float64: 10}


def test_latent_nodes_of_random_dag_are_unobserved_common_causes():
    simulation = simulate(variables=20, hidden=3, degree=3, seed=6)
    graph = simulation.graph
    child_counts = count_children(graph)
    assert len(graph.latent) == 3
    assert all(child_counts[node] >= 2 for node in graph.latent)
    assert set(simulation.data.columns) == set(graph.nodes) - graph.latent
    assert simulation.data.width == 20


def test_hidden_selects_common_cause_of_given_graph():
    assert simulate("a <- b -> c -> d", hidden=1, seed=0).graph.latent == {"b"}


def test_bidirected_edge_becomes_latent_common_cause():
    simulation = simulate("a <-> L1; u -> c; u [latent]", rows=20_000, seed=7)
    assert simulation.graph == Graph.parse("L2 -> {a L1}; u -> c; u [latent]; L2 [latent]")
    assert simulation.data.columns == ["a", "L1", "c"]
    expected_correlation = simulation.weights["L2", "a"] * simulation.weights["L2", "L1"]
    correlation = np.corrcoef(simulation.data["a"], simulation.data["L1"])[0, 1]
    assert correlation == pytest.approx(expected_correlation, abs=0.03)


def test_cpdag_is_extended_to_member_dag():
    cpdag = Graph.parse("a -- b -- c; c -> d; e -> d")
    assert simulate(cpdag, seed=0).graph.cpdag() == cpdag


@pytest.mark.parametrize("graph", [None, "a -> b"])
def test_simulation_graph_is_public_graph_class(graph):
    assert type(simulate(graph, seed=0).graph) is Graph


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_reported_seed_reproduces_simulation(mechanism):
    original = pickle.loads(pickle.dumps(simulate(mechanism=mechanism, rows=50)))
    same_seed = simulate(mechanism=mechanism, rows=50, seed=original.seed)
    other_seed = simulate(mechanism=mechanism, rows=50, seed=original.seed + 1)
    assert same_seed.data.equals(original.data)
    assert same_seed.graph == original.graph
    assert not other_seed.data.equals(original.data)


def test_simulation_is_independent_of_python_hash_seed():
    script = "import sepset; print(sepset.simulate('a<->b; b->{c d}; d<->e', seed=0).data.row(0))"

    def run_script(hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", script], env=environment)

    assert run_script("1") == run_script("2")


@pytest.mark.parametrize(
    ("options", "message_pattern"),
    [
        ({"variables": 0}, "variables"),
        ({"variables": 10**9}, "limit"),
        ({"rows": 10**12}, "limit"),
        ({"rows": 1.5}, "rows"),
        ({"degree": -1}, "degree"),
        ({"degree": float("nan")}, "degree"),
        ({"degree": float("inf")}, "at most 9"),
        ({"degree": 10}, "at most 9"),
        ({"variables": 10_000, "degree": 5000}, "limit"),
        ({"variables": 300, "degree": 299, "rows": 5, "seed": 0}, "too dense"),
        ({"shape": "star"}, "shape"),
        ({"mechanism": "cubic"}, "mechanism"),
        ({"noise": "pink"}, "noise"),
        ({"hidden": -1}, "hidden"),
        ({"seed": -1}, "seed"),
        ({"standardize": "no"}, "standardize"),
        ({"graph": 20}, "variables="),
        ({"graph": "a -> b -> c -> a"}, "cycle"),
        ({"graph": "a o-> b"}, "pag"),
        ({"graph": "a -> b", "hidden": 2}, "hidden must be less than"),
    ],
)
def test_simulate_raises_on_invalid_option(options, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        simulate(**options)
