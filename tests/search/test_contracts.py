"""Properties that every registered search, score and independence test must have."""

import pickle
from itertools import permutations

import numpy as np
import pytest

from sepset import Graph, Knowledge, discover, read_graph, read_result, simulate
from sepset.api.discovery import METHODS
from sepset.independence.registry import TESTS
from sepset.io.results.encoder import encode_result
from sepset.scores.registry import SCORES
from tests.assertions import assert_equal_results
from tests.knowledge_oracle import allows_arrow, draw_true_knowledge

CATEGORICAL_ONLY = {"categorical", "chi_square", "g_test", "ordinal"}
# pcmci_plus has no meaning for independent rows. tests/series/test_searches.py has its contracts.
CONFIGURATIONS = [
    *({"method": method} for method in METHODS if method != "pcmci_plus"),
    *({"method": "order_search", "score": score} for score in SCORES),
    *({"method": "pc", "test": test} for test in TESTS),
]


@pytest.fixture(params=CONFIGURATIONS, ids=lambda options: "-".join(options.values()))
def options(request):
    return request.param


def simulate_data(options, graph=None, **simulation_options):
    """Simulate a table that the search with `options` supports."""
    if CATEGORICAL_ONLY.isdisjoint(options.values()):
        return simulate(graph, noise="uniform", **simulation_options).data
    return simulate(graph, mechanism="discrete", **simulation_options).data


def assert_invariant_to_arrangement(data, **options):
    rearranged = data.select(reversed(data.columns)).sample(fraction=1, shuffle=True, seed=0)
    rearranged = rearranged.with_columns(
        rearranged[name] * 10.0 ** (3 - index % 7) + 5
        for index, name in enumerate(rearranged.columns)
        if rearranged[name].n_unique() > 9
    )
    graph = discover(rearranged.rename(lambda name: name[::-1]), threads=3, **options).graph
    edges = [(a[::-1], b[::-1], kind) for a, b, kind in graph.edges]
    expected_graph = discover(data, threads=1, **options).graph
    assert Graph.from_edges(edges, nodes=data.columns) == expected_graph


def test_graph_is_invariant_to_names_order_units_and_threads(options):
    data = simulate_data(options, variables=8, degree=3, rows=400, seed=5)
    assert_invariant_to_arrangement(data, **options)


@pytest.mark.parametrize("mechanism", ["linear", "nonlinear", "discrete", "mixed"])
def test_default_search_is_invariant_on_dense_graphs(mechanism):
    data = simulate(variables=25, degree=4, rows=400, mechanism=mechanism, seed=5).data
    assert_invariant_to_arrangement(data)


def test_false_knowledge_is_never_violated(options):
    rng = np.random.default_rng(1)
    for seed in range(12 if len(options) == 1 else 4):
        variable_count = 4 + 3 * (seed % 2)
        data = simulate_data(options, variables=variable_count, degree=2.5, rows=300, seed=seed)
        unrelated_dag = simulate(variables=variable_count, degree=3, rows=2, seed=seed + 99).graph
        knowledge = draw_true_knowledge(unrelated_dag, rng)
        graph = discover(data, knowledge=knowledge, **options).graph
        assert not graph.cycle
        assert all((*pair, "->") in graph.edges for pair in knowledge.required)
        for a, b, kind in graph.edges:
            assert kind not in ("->", "--") or allows_arrow(knowledge, a, b)
            assert kind != "--" or allows_arrow(knowledge, b, a)


def test_forbidden_true_edge_is_a_conflict_without_a_separating_set(options):
    if options["method"] in ("fci", "rfci"):
        pytest.skip("A latent confounder explains the dependence. See test_fci_knowledge.py.")
    data = simulate_data(options, "a -> b -> c; d", rows=3000, seed=2)
    knowledge = Knowledge(forbidden=[("a", "b"), ("b", "a")])
    evidence = discover(data, knowledge=knowledge, **options).why("a", "b")
    assert evidence.edge is None
    assert evidence.separating_set is None
    assert evidence.conflicts


@pytest.mark.parametrize("variable_count", [4, 7])
def test_result_round_trips_through_json_and_csv(tmp_path, options, variable_count):
    data = simulate_data(options, variables=variable_count, rows=300, seed=1).with_columns(k=1)
    knowledge = Knowledge(roots="X1", required=[("X1", "X2")])
    result = discover(data, knowledge=knowledge, bootstrap=2, **options)
    json_path, csv_path = tmp_path / "result.json", tmp_path / "result.csv"
    result.save(json_path)
    result.save(csv_path)
    assert_equal_results(reopened := read_result(json_path), result)
    assert encode_result(reopened) == json_path.read_text()
    assert read_graph(json_path) == read_graph(csv_path) == result.graph


def test_why_agrees_with_the_graph_for_every_pair(options):
    result = discover(simulate_data(options, variables=7, rows=500, seed=3), **options)
    assert result.graph.edges
    for a, b in permutations(result.graph.nodes, 2):
        evidence, edges = result.why(a, b), result.graph.edges_between(a, b)
        assert evidence.edge == (edges[0] if edges else None)
        assert evidence.adjacency
        assert bool(evidence.direction) == bool(edges)
        if edges and edges[0].kind in ("->", "--"):
            assert (evidence.ground is not None) == (edges[0].kind == "->")
        if edges:
            assert evidence.separating_set is None


def test_bootstrap_is_invariant_to_row_order_and_threads(options):
    data = simulate_data(options, "a -> c <- b; d", rows=600, seed=0)
    result = discover(data, bootstrap=10, threads=1, **options)
    reversed_result = discover(data.reverse(), bootstrap=10, threads=3, **options)
    assert result.edge_counts == reversed_result.edge_counts
    assert result.why("a", "d").support.adjacent <= 0.3


def test_pickle_keeps_the_evidence_and_drops_the_rows(options):
    data = simulate_data(options, "a -> b -> c", rows=20_000, seed=0)
    result = discover(data, **options)
    pickled = pickle.dumps(result)
    assert len(pickled) < data.height // 2
    assert_equal_results(pickle.loads(pickled), result)
