"""Graph codecs, format detection and image rendering."""

import re
import xml.etree.ElementTree as ET
from itertools import pairwise

import networkx as nx
import pygraphviz
import pytest
from hypothesis import given, settings, strategies as st

from sepset import Graph, InputError, read_graph
from sepset.io.graphs.registry import CODECS

SPECIAL_NAMES = ["p44/42", "fixed acidity", "年龄", 'a"b', "<b>", "=1+1", "node", "x\\N &lt;", "-1"]
SPECIAL_NAME_CHAIN = Graph.from_edges(pairwise(SPECIAL_NAMES))
NAME_STRATEGY = st.text("ab1o \\\"'\n\t,;:|[]()<>&#=-/é", min_size=1)
GRAPHS = [
    Graph.from_edges([("a", "b"), ("b", "c")], nodes=["z"], latent="a"),
    Graph.parse("a -> c <- b", kind="cpdag"),
    Graph.parse("a -- b -> c"),
    Graph.parse("a -- b -- c -> d", kind="partial"),
    Graph.parse("a -> b", kind="partial"),
    Graph.parse("a -> b; a <-> b"),
    Graph.parse("a -> b <-> c", kind="mag"),
    Graph.parse("a o-> b <-> c -> d; a o-o e o- f -- g"),
    Graph.parse("a -> b -> a"),
]
DOT_SOURCE = """
/* a model */ strict digraph "my model" {
# from a preprocessor
  graph [rankdir=LR]; node [shape=box]  // defaults
  a:n -> {b "c d":s} -> e [label=<<b>x</b>>, weight=-1.5]
  subgraph cluster_0 { label="hidden"; u [observed="no"]; u -> a }
  x; o->e; p, q -> r, s
}"""


@pytest.mark.parametrize("extension", ["csv", "json", "dagitty", "dot", "gml", "graphml", "tetrad"])
def test_graph_round_trips_with_and_without_extension(tmp_path, extension):
    supported_names = [name for name in SPECIAL_NAMES if extension != "tetrad" or " " not in name]
    path, extensionless_path = tmp_path / f"graph.{extension}", tmp_path / "graph"
    for graph in [*GRAPHS, Graph.from_edges(pairwise(supported_names))]:
        graph.save(path)
        extensionless_path.write_bytes(path.read_bytes())
        for restored in read_graph(path), read_graph(extensionless_path):
            assert isinstance(restored, Graph)
            assert restored == graph
            assert restored.kind == graph.kind


@pytest.mark.parametrize("format", [name for name in CODECS if CODECS[name].format_graph])
@settings(max_examples=60)
@given(st.lists(NAME_STRATEGY, min_size=3, max_size=3, unique=True))
def test_names_round_trip_or_writer_raises(format, names):
    graph = Graph.from_edges(pairwise(names))
    try:
        text = graph.to_text(format)
    except InputError as error:
        assert format not in ("csv", "json")
        assert "cannot represent the name" in str(error)  # noqa: PT017
    else:
        assert CODECS[format].parse_text(text) == graph


def test_dowhy_format_replaces_bidirected_edge_with_latent_confounder():
    network = nx.parse_gml(Graph.parse("x -> y; x <-> y").to_text("dowhy"))
    assert set(network.edges) == {("x", "y"), ("L1", "x"), ("L1", "y")}
    assert network.nodes["L1"] == {"observed": "no"}


def test_dowhy_format_raises_on_undirected_edge():
    with pytest.raises(InputError, match="cannot represent the edge x -- y"):
        Graph.parse("x -- y").to_text("dowhy")


def test_csv_escapes_spreadsheet_formulas():
    assert "'=1+1" in SPECIAL_NAME_CHAIN.to_text("csv")


@pytest.mark.parametrize(
    ("convention", "forward", "backward"),
    [
        ("causal-learn", -1, 1),
        ("pcalg-cpdag", 0, 1),
        ("pcalg-pag", 2, 3),
        ("lingam", 0, 1),
        ("gcastle", 1, 0),
        ("gadjid", 1, 0),
    ],
)
def test_matrix_encodes_convention_and_round_trips(convention, forward, backward):
    assert Graph.parse("a -> b").to_matrix(convention).tolist() == [[0, forward], [backward, 0]]
    for graph in GRAPHS:
        try:
            matrix = graph.to_matrix(convention)
        except InputError as error:
            assert "cannot represent" in str(error)  # noqa: PT017
        else:
            assert Graph.from_matrix(matrix, convention, nodes=graph.nodes) == graph


def test_from_matrix_raises_on_entries_outside_convention():
    with pytest.raises(InputError, match="no edge in the convention"):
        Graph.from_matrix([[0, -1], [1, 0]], "gcastle")


def test_lingam_convention_accepts_real_weights():
    assert Graph.from_matrix([[0, 0], [-0.4, 0]], "lingam") == Graph.parse("X1 -> X2")


def test_graph_round_trips_through_networkx():
    for graph in [*GRAPHS, SPECIAL_NAME_CHAIN]:
        restored = Graph.from_networkx(graph.to_networkx())
        assert restored == graph
        assert restored.kind == graph.kind
        assert restored.nodes == graph.nodes


def test_to_networkx_adds_undirected_edge_in_both_directions():
    network = Graph.parse("a -- b -> c").to_networkx()
    assert set(network.edges) == {("a", "b"), ("b", "a"), ("b", "c")}


def test_from_networkx_reads_undirected_graph():
    assert Graph.from_networkx(nx.path_graph(2)) == Graph.parse("0 -- 1")


@pytest.mark.parametrize(
    "text",
    [DOT_SOURCE, SPECIAL_NAME_CHAIN.to_text("dot")],
    ids=["syntax_features", "special_names"],
)
def test_dot_parser_matches_graphviz(text):
    graph, expected = Graph.parse(text), pygraphviz.AGraph(string=text)
    assert set(graph.nodes) == set(map(str, expected.nodes()))
    assert {edge[:2] for edge in graph.edges} == {(str(a), str(b)) for a, b in expected.edges()}


def test_dot_parser_reads_observed_attribute():
    assert Graph.parse(DOT_SOURCE).latent == {"u"}


def test_dot_parser_applies_labels_of_numeric_ids_and_edge_defaults():
    text = 'digraph { edge [dir=back]; 0 [label="a"]; 1 [label="b"]; 0 -> 1 }'
    assert Graph.parse(text) == Graph.parse("b -> a")


def test_read_graph_parses_public_graph_files(data_directory):
    graph_count = 0
    for path in sorted((data_directory / "graphs").glob("*/*")):
        text = path.read_text()
        if text.startswith("/knowledge"):
            with pytest.raises(InputError, match="knowledge file"):
                read_graph(path)
            continue
        graph = read_graph(path)
        edge_symbols = re.findall("->|<-(?!>)", text.partition("Test True")[0])
        assert len(graph.edges) == len(edge_symbols)
        assert (graph.kind == "cyclic") == ("cyclic" in path.name)
        graph_count += 1
    assert graph_count == 25


def test_read_graph_parses_public_adjacency_matrix(data_directory):
    graph = read_graph(
        data_directory / "real/causal-chamber/adjacency_lt_standard.csv", format="gcastle"
    )
    assert "ir_1" in graph.children("red")


@pytest.mark.parametrize(
    ("filename", "text", "line_number"),
    [
        ("g.csv", "source,kind,target\na,->,b\na,=>,c\n", 3),
        ("g.txt", "dag {\na -> b\nb -> ]\n}", 3),
        ("g.dot", "digraph {\na -> ]\n}", 2),
        ("g.txt", "Graph Nodes:\nA;B\n\nGraph Edges:\n1. A --> C", 5),
        ("g.gml", "graph [\nnode [ id 0 ]\nnode ? ]", 3),
        ("g.json", '{"edges":\n[}', 2),
    ],
)
def test_syntax_error_reports_line_number(tmp_path, filename, text, line_number):
    path = tmp_path / filename
    path.write_text(text)
    with pytest.raises(InputError, match=f"Line {line_number}:"):
        read_graph(path)


@pytest.mark.parametrize(
    ("extension", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")]
)
def test_save_renders_image_without_graphviz_executable(
    tmp_path, monkeypatch, extension, signature
):
    monkeypatch.setenv("PATH", "")
    path = tmp_path / f"graph.{extension}"
    SPECIAL_NAME_CHAIN.save(path)
    assert path.read_bytes().startswith(signature)


def test_svg_labels_preserve_special_names():
    labels = ET.fromstring(SPECIAL_NAME_CHAIN._repr_svg_()).iterfind(".//{*}text")
    assert {label.text for label in labels} == set(SPECIAL_NAMES)


def test_separation_image_highlights_open_path(tmp_path):
    separation = Graph.parse("a -> b -> c; b -> d").explain("a", "c")
    separation.save(tmp_path / "separation.svg")
    for svg in separation._repr_svg_(), (tmp_path / "separation.svg").read_text():
        edge_paths = ET.fromstring(svg).iterfind(".//{*}g[@class='edge']/{*}path")
        assert [path.get("stroke-width") for path in edge_paths].count("2") == 2
