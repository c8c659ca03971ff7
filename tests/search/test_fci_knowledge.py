"""Prior knowledge in FCI and RFCI, compared with the ancestral relations of the true DAG."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from sepset import Graph, Knowledge, fci, rfci, simulate
from tests import truth
from tests.search.test_fci import (
    generate_latent_dag,
    iter_marks,
    list_observed_nodes,
    run_fci_with_selection,
)

INSTRUMENT_DAG = Graph.parse("u [latent]; z -> x -> y; u -> x; u -> y")

pytestmark = pytest.mark.parametrize("search", [fci, rfci])


def draw_true_knowledge(dag, nodes, rng):
    """Return knowledge of every kind. A direct edge is a directed path through latent nodes."""
    digraph = truth.build_digraph(dag)
    direct_edges = {
        (a, b)
        for a, b in permutations(nodes, 2)
        if nx.has_path(digraph.subgraph({a, b, *dag.latent}), a, b)
    }
    tier_rate, root_rate, forbidden_rate, required_rate = rng.choice([0, 0.3, 0.7, 1], 4)
    order = [node for node in nx.topological_sort(digraph) if node in nodes]
    order = [node for node in order if rng.random() < tier_rate]
    tiers = [tier.tolist() for tier in np.array_split(order, rng.integers(1, 4))]
    effects = {effect for _, effect in direct_edges}
    return Knowledge(
        tiers=tiers,
        closed_tiers=[
            number
            for number, tier in enumerate(tiers, start=1)
            if direct_edges.isdisjoint(combinations(tier, 2))
        ],
        roots=[node for node in nodes if node not in effects and rng.random() < root_rate],
        forbidden=[
            pair
            for pair in permutations(nodes, 2)
            if pair not in direct_edges and rng.random() < forbidden_rate
        ],
        required=[pair for pair in sorted(direct_edges) if rng.random() < required_rate / 2],
    )


def count_correct_marks(pag, dag, selected=()):
    """Assert that no mark is false, and return the number of arrowheads and tails."""
    digraph, mark_count = truth.build_digraph(dag), 0
    for node, neighbor, mark in iter_marks(pag):
        is_ancestor = any(nx.has_path(digraph, node, other) for other in (neighbor, *selected))
        assert mark in ("circle", "tail" if is_ancestor else "arrow")
        mark_count += mark != "circle"
    return mark_count


def test_true_knowledge_yields_no_false_mark(search):
    rng, mark_count, baseline_mark_count = np.random.default_rng(0), 0, 0
    for _ in range(120):
        dag = generate_latent_dag(rng, rng.integers(3, 8), rng.integers(1, 4), 0.4)
        knowledge = draw_true_knowledge(dag, list_observed_nodes(dag, ()), rng)
        result, true_pag = search(None, test=dag, knowledge=knowledge), dag.pag()
        assert truth.get_skeleton(result.graph) >= truth.get_skeleton(true_pag)
        assert not any((*pair, "->") in result.graph.edges for pair in knowledge.forbidden)
        assert all((*pair, "->") in result.graph.edges for pair in knowledge.required)
        assert not result.conflicts
        mark_count += count_correct_marks(result.graph, dag)
        baseline_mark_count += count_correct_marks(true_pag, dag)
    assert mark_count > 1.5 * baseline_mark_count


def test_true_knowledge_yields_no_false_mark_under_selection(search):
    rng = np.random.default_rng(1)
    for _ in range(30):
        dag = generate_latent_dag(rng, 6, 1, 0.4)
        selected = [max(list_observed_nodes(dag, ()), key=lambda node: len(dag.parents(node)))]
        knowledge = draw_true_knowledge(dag, list_observed_nodes(dag, selected), rng)
        pag = run_fci_with_selection(dag, selected, search, knowledge=knowledge)
        count_correct_marks(pag, dag, selected)


def test_forbidden_edge_from_indirect_cause_keeps_its_circle(search):
    knowledge = Knowledge(required=[("z", "x"), ("x", "y")], forbidden=[("z", "y")])
    result = search(None, test=INSTRUMENT_DAG, knowledge=knowledge)
    assert result.graph == Graph.parse("z -> x -> y; z o-> y")
    assert "any effect is indirect" in result.why("z", "y").direction


def test_forbidden_edge_gives_arrowhead_only_without_another_path(search):
    knowledge = Knowledge(forbidden=[("z", "y")])
    assert search(None, test=INSTRUMENT_DAG, knowledge=knowledge).graph == INSTRUMENT_DAG.pag()
    graph = search(None, test=Graph.parse("y -> z"), knowledge=knowledge).graph
    assert graph == Graph.parse("y o-> z")


@pytest.mark.parametrize(
    "knowledge",
    [
        Knowledge(roots=["a", "b"]),
        Knowledge(tiers=[["a", "b"]], closed_tiers=[1]),
        Knowledge(forbidden=[("a", "b"), ("b", "a")]),
    ],
)
def test_confounded_pair_without_direct_edge_is_bidirected(search, knowledge):
    result = search(simulate("a <- u -> b; u [latent]", seed=0).data, knowledge=knowledge)
    assert result.graph == Graph.parse("a <-> b")
    assert result.why("a", "b").ground == "knowledge"
    assert any("'a and b'" in note and "latent confounder" in note for note in result.notes)


def test_forbidden_edge_that_the_data_imply_is_a_conflict(search):
    dag = Graph.parse("a -> c <- b; c -> d")
    result = search(None, test=dag, knowledge=Knowledge(forbidden=[("c", "d")]))
    assert ("c", "d", "->") not in result.graph.edges
    assert result.conflicts
