"""Every query is conditional on the selection variables of a graph."""

import itertools
import pickle
import random

import networkx as nx
import numpy as np
import pytest

import sepset
from sepset import Graph, InputError

COLLIDER = Graph.parse("dag { x -> y; x -> s <- y; s [selected] }")
M_BIAS = Graph.parse("x -> y; a -> {x s}; b -> {y s}; s [selected]")


def generate_graphs(seed):
    """Return a DAG with the selection variable s, and the same DAG without that mark."""
    rng = random.Random(seed)
    order = rng.sample("sxyabc", 6)
    edges = rng.sample(list(itertools.combinations(order, 2)), 7)
    return Graph.from_edges(edges, nodes=order, selected="s"), Graph.from_edges(edges, nodes=order)


@pytest.mark.parametrize("seed", range(30))
def test_queries_equal_those_that_condition_explicitly(seed):
    graph, plain = generate_graphs(seed)
    subsets = [set(nodes) for size in range(4) for nodes in itertools.combinations("abc", size)]
    network = plain.to_networkx()
    separators = [each for each in subsets if nx.is_d_separator(network, "x", "y", each | {"s"})]
    valid_sets = [each for each in subsets if plain.is_adjustment_set("x", "y", each | {"s"})]
    assert [each for each in subsets if graph.d_separated("x", "y", each)] == separators
    assert [each for each in subsets if graph.explain("x", "y", each)] == separators
    assert [each for each in subsets if graph.is_adjustment_set("x", "y", each)] == valid_sets
    assert graph.separator("x", "y") in (separators or [None])
    assert bool(graph.adjustable("x", "y")) == bool(valid_sets)
    for kind in "optimal", "minimal", "smallest":
        assert graph.adjustment_set("x", "y", kind=kind) in (valid_sets or [None])
    for x, y, given in graph.independencies():
        assert plain.d_separated(x, y, [*given, "s"])
    assert graph.markov_blanket("x") == plain.markov_blanket("x") - {"s"}
    assert graph.pag() == plain.pag(selected="s")
    assert sepset.fci(None, test=graph, selection_bias=True).graph == graph.pag()


def test_selection_on_a_descendant_of_the_outcome_rules_out_adjustment():
    assert COLLIDER.adjustment_set("x", "y") is None
    assert "selected on {s}" in COLLIDER.is_adjustment_set("x", "y", []).reason


def test_partial_graph_conditions_on_selection():
    graph = Graph.parse(f"{M_BIAS}; p -- q -- r", kind="partial")
    assert not graph.is_adjustment_set("x", "y", [])
    assert graph.adjustment_set("x", "y") in ({"a"}, {"b"})


def test_selection_variable_cannot_be_an_endpoint():
    with pytest.raises(InputError, match="'s' is a selection variable"):
        COLLIDER.d_separated("x", "s")


def test_derived_graphs_keep_selection():
    for graph in M_BIAS.cpdag(), M_BIAS.cpdag().dag(), pickle.loads(pickle.dumps(M_BIAS)):
        assert graph.selected == {"s"}


@pytest.mark.parametrize("format", ["dowhy", "bnlearn", "gcastle"])
def test_format_without_selection_raises(format):
    with pytest.raises(InputError, match="'s' as selected"):
        M_BIAS.to_text(format)


def test_check_and_effect_account_for_selection():
    a, b, x, y = np.random.default_rng(0).normal(size=(4, 6000))
    x += a
    y += x + 2 * b
    data = {
        name: values[abs(a + b) < 0.5] for name, values in zip("abxy", (a, b, x, y), strict=True)
    }
    assert sepset.check(data, "x -> y; a -> x; b -> y").rejected
    assert not sepset.check(data, M_BIAS).rejected
    assert sepset.effect(data, M_BIAS, "x", "y").estimate == pytest.approx(1, abs=0.15)
    assert sepset.effect(data, COLLIDER, "x", "y").estimate is None
