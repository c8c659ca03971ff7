"""Construction, kind inference and value semantics of Graph."""

import pickle

import pytest
from hypothesis import given, strategies as st

from sepset import Edge, Graph, InputError


@pytest.mark.parametrize(
    ("text", "expected_kind"),
    [
        ("a -> b -> c", "dag"),
        ("a -- b -- c", "cpdag"),
        ("a -> b -- c", "pdag"),
        ("a -- b -- c -- d -- a", "pdag"),
        ("a -> b; a <-> b", "admg"),
        ("a -- b -> c <-> d", "mag"),
        ("a o-> b <-o c", "pag"),
        ("a -> b -- c <-> d", "mixed"),
        ("a -> b -> c -> a", "cyclic"),
    ],
)
def test_kind_is_inferred_from_edges(text, expected_kind):
    assert Graph.parse(text).kind == expected_kind


@pytest.mark.parametrize(
    ("text", "kind", "expected_message"),
    [
        ("a -> b", "cpdag", "equivalence class"),
        ("a -> b -> a", "dag", "cycle"),
        ("a -- b", "dag", "a -- b"),
        ("a -> b -> c; a <-> c", "mag", "ancestor"),
        ("a <-> b <-> c <-> d; b -> d; c -> a", "mag", "no set separates"),
        ("a -> b", "tree", "Unknown kind"),
    ],
)
def test_parse_raises_on_invalid_kind(text, kind, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Graph.parse(text, kind=kind)


def test_parse_normalizes_edge_symbols():
    graph = Graph.parse("b <- a; a->{c d}\n e <-o a; f -o a; a o-o g; h --> a; i --- a; a@->j")
    assert set(map(str, graph.edges)) == {
        "a -> b",
        "a -> c",
        "a -> d",
        "a o-> e",
        "a o- f",
        "a o-o g",
        "h -> a",
        "a -- i",
        "a o-> j",
    }


def test_parse_distinguishes_names_from_edge_symbols():
    graph = Graph.parse("o -> foo; educ-num->out; p44/42 -- o2; zoo->o")
    assert graph.nodes == ("o", "foo", "educ-num", "out", "p44/42", "o2", "zoo")
    assert {edge.kind for edge in graph.edges} == {"->", "--"}


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("a -> b\nb ->", "Line 2: expected a name"),
        ("fixed acidity -> pH", "in quotes"),
        ("a -> b, c", "in braces"),
        ("a -> a", "itself"),
        ("a -> b; a -- b", "contradict"),
        pytest.param("{" * 1000, "nest", id="nesting_limit"),
    ],
)
def test_parse_raises_on_invalid_syntax(text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Graph.parse(text)


@given(st.lists(st.text(min_size=1), min_size=4, max_size=4, unique=True))
def test_arbitrary_names_round_trip_through_str(names):
    a, b, c, d = names
    graph = Graph.from_edges([(a, b), (b, c, "o->")], nodes=[d], latent=[a])
    assert Graph.parse(str(graph)) == graph


def test_symmetric_edge_has_sorted_endpoints():
    assert Graph.parse("b -- a").edges == (Edge("a", "b", "--"),)


def test_equality_and_hash_ignore_order():
    graph, reordered_graph = Graph.parse("b -- a; b -> c"), Graph.parse("c <- b; a -- b")
    assert graph == reordered_graph
    assert hash(graph) == hash(reordered_graph)


def test_graph_round_trips_through_pickle():
    graph = Graph.parse("b -- a; b -> c")
    assert pickle.loads(pickle.dumps(graph)) == graph


def test_graph_is_immutable():
    with pytest.raises(AttributeError):
        Graph.parse("a -> b").nodes = ()


def test_derived_graphs_have_public_class():
    graph = Graph.parse("pdag { a -- b }")
    for derived_graph in graph, graph.dag(), graph.dag().cpdag(), graph.mag(), graph.pag():
        assert type(derived_graph) is Graph


def test_edges_between_accepts_names_in_either_order():
    graph = Graph.parse("a -> b; c")
    assert graph.edges_between("b", "a") == graph.edges
    assert graph.edges_between("a", "c") == ()
