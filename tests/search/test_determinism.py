"""Constraint-based searches on discrete variables that are functions of others."""

import numpy as np
import pytest

from benchmarks.discrete_tests import build_determined_hub_network, sample_named_columns
from benchmarks.networks import build_graph
from sepset import Graph, Knowledge, fci, pc
from sepset.search.constraint.evidence import PairSeparatedByDeterminism
from sepset.stats.determinism import is_function_of


def get_adjacencies(graph):
    return {frozenset(edge[:2]) for edge in graph.edges}


def sample_hub(child_count):
    network = build_determined_hub_network(np.random.default_rng(0), child_count)
    return sample_named_columns(network, 4000, seed=0), build_graph(network)


@pytest.mark.parametrize(
    ("search", "test", "child_count"),
    [(pc, "chi_square", 6), (fci, "g_test", 3), (pc, "kernel", 2)],
)
def test_search_recovers_skeleton_of_determined_hub(search, test, child_count):
    data, graph = sample_hub(child_count)
    result = search(data, test=test, alpha=0.001, types=dict.fromkeys(data, "categorical"))
    assert get_adjacencies(result.graph) == get_adjacencies(graph)
    evidence = result.why("function0", "function1")
    assert evidence.adjacency == str(PairSeparatedByDeterminism(("hub",)))


def test_chain_of_functions_stays_connected():
    rng = np.random.default_rng(1)
    town = rng.integers(8, size=2000)
    data = {"town": town, "county": town // 2, "state": town // 4}
    expected = Graph.parse("town -- county -- state")
    assert pc(data, test="chi_square").graph.edges == expected.edges


def test_required_edge_between_functions_is_retained():
    data, _ = sample_hub(2)
    knowledge = Knowledge(required=[("function0", "function1")])
    result = pc(data, test="chi_square", knowledge=knowledge)
    assert frozenset(["function0", "function1"]) in get_adjacencies(result.graph)


def test_column_that_is_constant_in_sparse_strata_is_not_determined():
    strata = np.arange(100, dtype=np.uint8)
    level_counts = np.array([2, 100])
    assert not is_function_of(np.array([strata % 2, strata]), level_counts, 0, [1])
    assert is_function_of(np.tile([strata % 2, strata], 2), level_counts, 0, [1])
