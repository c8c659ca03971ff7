"""Each test fails if its refinement is disabled."""

import numpy as np
import pytest

from sepset import Graph, anm, order_search, simulate


def test_star_graph_gets_no_chance_v_structure():
    star = Graph.parse("hub -> {" + " ".join(f"leaf{index}" for index in range(40)) + "}")
    tables = [simulate(star, rows=200, seed=seed).data for seed in range(30)]
    graphs = [order_search(table, score="linear").graph for table in tables]
    assert sum(bool(graph.parents("hub")) for graph in graphs) <= 1


def test_rare_categories_and_heavy_tails_give_no_chance_edges():
    rng, tables = np.random.default_rng(3), []
    for _ in range(20):
        tables.append(np.column_stack([rng.random((500, 10)) < 0.01, rng.normal(size=500)]))
        tables.append(rng.lognormal(0, 1.5, (500, 10)))
    assert sum(bool(order_search(table).graph.edges) for table in tables) <= 4


def test_evidence_names_the_refinement_that_removed_an_edge():
    values = np.random.default_rng(0).normal(size=(300, 2))
    values[:2] = [[11, 11], [-11, -11]]
    evidence = order_search(values, score="linear").why("X1", "X2")
    assert evidence.edge is None
    assert evidence.score_difference > 0
    assert "a few rows" in evidence.adjacency


@pytest.mark.parametrize("independent_count", [0, 6])
def test_anm_finds_parents_without_main_effects(independent_count):
    x1, x2, noise, *others = np.random.default_rng(1).normal(size=(3 + independent_count, 500))
    columns = {"x1": x1, "x2": x2, "y": x1 * x2 + noise}
    result = anm(columns | dict(zip("abcdef", others, strict=False)))
    assert set(map(str, result.graph.edges)) == {"x1 -> y", "x2 -> y"}
    assert result.why("x1", "y").residual_test.p_value > 0.01
