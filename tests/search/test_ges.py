"""GES, compared with an exhaustive search and with the true equivalence class."""

from functools import cache

import numpy as np
import pytest

from sepset import Covariance, Graph, Knowledge, compare, ges, simulate
from sepset.search.ges.equivalence_class import EquivalenceClass
from tests import truth
from tests.knowledge_oracle import allows_arrow, draw_true_knowledge

LARGE_ROW_COUNT = 10**8


def make_population_covariance(rng, dag):
    matrix, _, node_indices = truth.make_linear_model(rng, dag)
    return Covariance(matrix, LARGE_ROW_COUNT, list(node_indices)), matrix, node_indices


def find_best_class_exhaustively(matrix, node_indices):
    """Return the CPDAG of the DAG with the lowest BIC."""

    @cache
    def compute_bic(node, parents):
        indices = [node_indices[name] for name in (node, *parents)]
        precision = np.linalg.inv(matrix[np.ix_(indices, indices)])[0, 0]
        return -LARGE_ROW_COUNT * np.log(precision) + len(parents) * np.log(LARGE_ROW_COUNT)

    best_dag = min(
        truth.list_all_dags(len(matrix)),
        key=lambda dag: sum(compute_bic(node, tuple(dag.parents(node))) for node in dag.nodes),
    )
    return truth.compute_cpdag(best_dag)


def test_local_updates_keep_the_compelled_edges_of_the_class():
    rng, node_count = np.random.default_rng(0), 6
    graph = EquivalenceClass([frozenset()] * node_count, lambda source, target: True)
    for _ in range(150):
        parent, child = sorted(rng.choice(node_count, 2, replace=False).tolist())
        graph.replace_parents({child: graph.parents[child] ^ {parent}})
        edges = [(str(a), str(b)) for b, parents in enumerate(graph.parents) for a in parents]
        expected = truth.compute_cpdag(Graph.from_edges(edges))
        for kind, neighbor_sets in ("->", graph.compelled_parents), ("--", graph.undirected):
            actual = {(str(a), str(b)) for b, nodes in enumerate(neighbor_sets) for a in nodes}
            pairs = {edge[:2] for edge in expected.edges if edge.kind == kind}
            assert actual == (pairs if kind == "->" else pairs | {(b, a) for a, b in pairs})


def test_large_sample_graph_is_the_optimum_of_an_exhaustive_search():
    rng, dags = np.random.default_rng(1), truth.list_all_dags(4)
    for index in rng.choice(len(dags), 20):
        covariance, matrix, node_indices = make_population_covariance(rng, dags[index])
        assert ges(covariance).graph == find_best_class_exhaustively(matrix, node_indices)


def test_large_sample_graph_is_the_consensus_of_the_dags_that_the_knowledge_allows():
    rng = np.random.default_rng(2)
    for index in range(60):
        dag = truth.make_random_dag(rng, 7, 0.35)
        knowledge = draw_true_knowledge(dag, rng) if index % 2 else Knowledge()
        consistent_dags = [
            arrows
            for arrows in truth.find_equivalent_dags(dag)
            if all(allows_arrow(knowledge, *pair) for pair in arrows)
        ]
        result = ges(make_population_covariance(rng, dag)[0], knowledge=knowledge)
        assert result.graph == truth.merge_dags(consistent_dags, dag.nodes)
        assert not result.conflicts


@pytest.mark.parametrize(
    ("mechanism", "expected_score"), [("nonlinear", "spline"), ("discrete", "categorical")]
)
def test_selected_score_recovers_the_adjacencies(mechanism, expected_score):
    simulation = simulate(variables=8, degree=2, rows=2000, mechanism=mechanism, seed=0)
    result = ges(simulation.data)
    assert (result.method, result.score) == ("ges", expected_score)
    assert compare(result, simulation).adjacency_f1 > 0.85


def test_lagged_edges_are_found():
    simulation = simulate(variables=5, max_lag=2, rows=2000, seed=2)
    comparison = compare(ges(simulation.data, max_lag=2, score="linear"), simulation)
    assert comparison.adjacency_f1 > 0.9
    assert not comparison.reversed
