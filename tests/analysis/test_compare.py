import json

import numpy as np
import pytest

from sepset import Edge, Graph, InputError, Knowledge, compare, pc, simulate


@pytest.fixture
def comparison():
    """A comparison with exactly one pair in each category."""
    estimated = Graph.parse("a -> b; c -> b; c -- d; e <-> f; a -> f")
    return compare(estimated, Graph.parse("a -> b -> c -> d -> e -> f"), against="dag")


def to_adjacency_matrix(graph):
    matrix = np.zeros((len(graph.nodes), len(graph.nodes)), bool)
    for source, target, kind in graph.indexed_edges:
        matrix[source, target] = True
        matrix[target, source] = kind == "--"
    return matrix


def test_each_pair_is_counted_in_one_category(comparison):
    assert comparison.shd == 5
    assert comparison.right == 1
    assert comparison.undirected == 1
    assert comparison.other == 1
    assert comparison.missing == (Edge("d", "e", "->"),)
    assert comparison.extra == (Edge("a", "f", "->"),)
    assert comparison.reversed == (Edge("c", "b", "->"),)


def test_precision_and_recall_count_adjacencies_and_arrowheads(comparison):
    assert comparison.adjacency_precision == 0.8
    assert comparison.adjacency_recall == 0.8
    assert comparison.arrow_precision == 0.4
    assert comparison.arrow_recall == 0.4


def test_to_dict_round_trips_through_json(comparison):
    assert json.loads(json.dumps(comparison.to_dict())) == comparison.to_dict()


def test_text_contains_shd_and_reversed_edge(comparison):
    assert "SHD 5 against the true DAG" in str(comparison)
    assert "c -> b" in str(comparison)


@pytest.mark.parametrize("seed", range(20))
def test_metrics_match_adjacency_matrix_computation(seed):
    true_dag = simulate(variables=9, degree=4, rows=2, seed=seed).graph
    estimated_cpdag = simulate(variables=9, degree=3, rows=2, seed=seed + 100).graph.cpdag()
    result = compare(estimated_cpdag, true_dag)

    estimated = to_adjacency_matrix(estimated_cpdag)
    true = to_adjacency_matrix(true_dag.cpdag())
    differs = estimated != true
    assert result.shd == np.triu(differs | differs.T).sum()
    masks = {
        "adjacency": (estimated | estimated.T, true | true.T),
        "arrow": (estimated & ~estimated.T, true & ~true.T),
    }
    for prefix, (estimated_mask, true_mask) in masks.items():
        correct_count = (estimated_mask & true_mask).sum()
        estimated_count, true_count = estimated_mask.sum(), true_mask.sum()
        expected_precision = correct_count / estimated_count if estimated_count else 1
        expected_recall = correct_count / true_count if true_count else 1
        assert getattr(result, f"{prefix}_precision") == expected_precision
        assert getattr(result, f"{prefix}_recall") == expected_recall
        assert getattr(result, f"{prefix}_f1") == 2 * correct_count / (estimated_count + true_count)


@pytest.mark.parametrize(
    ("estimated", "true", "against", "expected_against", "expected_shd"),
    [
        ("a -- b -- c", "a -> b -> c", "auto", "class", 0),
        ("a -- b -- c", "a -> b -> c", "dag", "dag", 2),
        ("a <- b <- c", "a -> b -> c", "auto", "dag", 2),
        ("a <- b <- c", "a -> b -> c", "class", "class", 0),
        ("a <- b <- c", "a -- b -- c", "auto", "class", 0),
        ("a -- b -> c", "a -> b -> c", "auto", "class", 1),
        ("a -- b -> c", "a -> b -> c", "class", "class", 0),
        ("a -- b -- c", "a -> b <- c", "auto", "class", 2),
        ("a -> b -> c -> a", "a -> b -> c", "class", "class", 3),
        ("a -> b", "a -> b; a <-> b", "auto", "graph", 1),
    ],
)
def test_against_selects_reference_graph(estimated, true, against, expected_against, expected_shd):
    result = compare(Graph.parse(estimated), Graph.parse(true), against=against)
    assert result.against == expected_against
    assert result.shd == expected_shd


def test_fully_directed_cpdag_is_compared_with_true_cpdag():
    estimated = Graph.parse("a -> c; b -> c", kind="cpdag")
    result = compare(estimated, Graph.parse("a -> c; b -> c; d -> e"))
    assert result.missing == (Edge("d", "e", "--"),)


def test_result_with_knowledge_orientations_is_compared_with_true_dag():
    simulation = simulate("a -> b; c -> d", seed=0)
    result = pc(simulation.data, test="fisher_z", knowledge=Knowledge(forbidden=[("b", "a")]))
    assert compare(result, simulation).against == "dag"
    assert compare(result.graph, simulation).against == "class"


def test_latent_nodes_are_removed_after_cpdag_conversion():
    simulation = simulate("a -> b; b <-> c", seed=0)
    result = compare(Graph.parse("a -> b; c -> b", kind="cpdag"), simulation)
    assert result.right == 1
    assert result.missing == ()
    assert result.extra == (Edge("c", "b", "->"),)
    assert compare(simulation, simulation).shd == 0


def test_node_absent_from_one_graph_counts_as_isolated():
    assert compare(Graph.parse("a -> b -> x"), Graph.parse("a -> b -> y")).shd == 2


def test_edgeless_graphs_have_perfect_metrics():
    result = compare(Graph.parse("a; b"), Graph.parse("a; b"))
    assert result.shd == 0
    assert result.adjacency_f1 == 1
    assert result.arrow_f1 == 1


def test_compare_raises_on_disjoint_node_sets():
    with pytest.raises(InputError, match="no node in common"):
        compare(Graph.parse("a -> b"), Graph.parse("x -> y"))


def test_compare_raises_on_invalid_graph_type():
    with pytest.raises(InputError, match="truth must be a Graph"):
        compare(Graph.parse("a -> b"), [("a", "b")])


def test_compare_raises_on_unknown_against_value():
    with pytest.raises(InputError, match="against"):
        compare(Graph.parse("a -> b"), Graph.parse("a -> b"), against="pag")
