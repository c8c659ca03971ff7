"""Graph and knowledge files as other programs and people write them."""

import gzip
import itertools
import random
import re

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pygraphviz
import pytest

from sepset import Graph, InputError, Knowledge, read_graph, read_knowledge
from sepset.graph.edges import MARKS

YED_EDGE = '<edge source="n0" target="{}"><data key="e"><y:ArcEdge>{}</y:ArcEdge></data></edge>'
YED_NODE = (
    '<node id="{}"><data key="n"><y:ShapeNode><y:NodeLabel>{}</y:NodeLabel></y:ShapeNode></data>'
    "</node>"
)
DIALECTS = {
    "symbols under a standard header": (
        "from,edge,to\nsun,---,heat\nsweat,<--,heat\n",
        "sun -- heat -> sweat",
    ),
    "symbols under an unknown header": (
        "a,b,c\nsun,---,heat\nsweat,<--,heat",
        "sun -- heat -> sweat",
    ),
    "symbols under a mismatched header": ("source,target,type\na,<->,b\nb,o->,c", "a <-> b o-> c"),
    "symbols without a header": ("cause,-->,effect\nx,<-o,effect", "cause -> effect o-> x"),
    "symbols after the names": ("id;v;w;arrow;p\n1;a;b;<--;0,5\n2;b;c;---;1", "a <- b -- c"),
    "gephi": ("Source,Target,Type,Weight\na,b,Undirected,1\nb,c,Directed,2", "a -- b -> c"),
    "directed flag": ("source,target,directed\na,b,FALSE\nb,c,TRUE", "a -- b -> c"),
    "signs are not marks": ("source,target,sign\na,b,-\nb,c,+", "a -> b -> c"),
    "zero strength": ("from,to,strength\na,b,0.9\nb,c,0\nc,d,False\nb,a,0.0", "a -> b; c; d"),
    "missing target": ("from,to\na,b\nc,NA\nNA,d", "a -> b; c; d"),
    "NA with a symbol": ("source,kind,target\nK,->,NA\n", "K -> NA"),
    "bnlearn arcs": ('"","from","to"\n"1","a","b"\n"2","b","a"\n"3","b","c"', "a -- b -> c"),
    "bnlearn strengths": ("from,to,strength,direction\na,b,1,1\nb,a,1,0", "a -> b"),
    "write.table arcs": ('"from" "to"\n"1" "heavy rain" "b"\n', '"heavy rain" -> b'),
    "lags": ("source,target,lag\na,b,1\nb,a,0", '"a[t-1]" -> b -> a'),
    "excel separator line": ("sep=;\nsource;target\na, b;c\n", '"a, b" -> c'),
    "tetrad names with spaces": (
        "Graph Nodes:\nrain;river level;[s]\n\nGraph Edges:\n1. rain --> river level dd nl",
        'rain -> "river level"; s [selected]',
    ),
    "tetrad quoted names": (
        'Graph Nodes:\n"a b";"c"\n\nGraph Edges:\n1. "a b" o-> "c" [no edge]:0.1;[a --> c]:0.9',
        '"a b" o-> c',
    ),
    "tetrad edges only": ("1. rain --> river level\n", 'rain -> "river level"'),
    "single quotes": ("dag { 'heavy rain' -> Crohn's }", '"heavy rain" -> "Crohn\'s"'),
    "typographic syntax": ("dag { \u201ca b\u201d → c; d \u2013> c }", '"a b" -> c <- d'),
    "circle under a dag header": ("dag { a o-> b }", "a o-> b"),
    "model string": ("[A][B|A]", "A -> B"),
    "printed model string": ('[1] "[A][B|A][C|A:B]"', "A -> {B C}; B -> C"),
    "gml with string ids": (
        'graph[directed 1 node[id "a"] node[id "b"] Edge[source "a" target "b"]]',
        "a -> b",
    ),
    "igraph gml": (
        'Creator "igraph version 0.11"\nVersion 1\ngraph\n[\n directed 1\n node\n [\n id 0\n '
        'name "a"\n ]\n node [ id 1 name "b" ]\n edge [ source 0 target 1 ]\n]',
        "a -> b",
    ),
    "igraph dot": (
        '/* igraph */\ndigraph {\n0 [\nname="a b"\n];\n1 [name=c];\n0 -> 1;}',
        '"a b" -> c',
    ),
    "dot concatenation": ('digraph { "x" + "y" -> "% fat" }', 'xy -> "% fat"'),
    "dot node defaults": ("digraph { a; node [observed=no]; u -> a }", "u -> a; u [latent]"),
    "dot charset": ("digraph { charset=latin1; é -> b }", "é -> b"),
    "tetrad dot": ("digraph g { a -> b [arrowtail=odot, arrowhead=normal] }", "a o-> b"),
    "mixed graphml": (
        '<graphml><graph edgedefault="undirected"><node id="a"/><node id="b"/><node id="c"/>'
        '<edge source="a" target="b"/><edge source="c" target="b" directed="true"/></graph>'
        "</graphml>",
        "a -- b <- c",
    ),
    "yed graphml": (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns" '
        'xmlns:y="http://www.yworks.com/xml/graphml">'
        '<key id="n" for="node" yfiles.type="nodegraphics"/>'
        '<key id="e" for="edge" yfiles.type="edgegraphics"/><graph edgedefault="directed">'
        + "".join(YED_NODE.format(f"n{index}", name) for index, name in enumerate("abc"))
        + YED_EDGE.format("n1", '<y:Arrows source="none" target="none"/>')
        + YED_EDGE.format("n2", '<y:Arrows source="standard" target="none"/>')
        + "</graph></graphml>",
        "b -- a <- c",
    ),
    "bif": (
        'network "n" { property note = "{"; }\nvariable "a b" { type discrete[2] {x, y}; }\n'
        'variable c {} /* probability (c) {} */ probability ("a b") {} probability (c | "a b") {}',
        '"a b" -> c',
    ),
}
INVALID_FILES = {
    "diagraph { a -> b }": "Did you mean 'digraph'",
    "diagraph\n{ a -> b }": "Did you mean 'digraph'",
    "digraph { a -> b } c -> d }": "after the closing brace",
    "digraph { a -> 2b }": "badly delimited number",
    "age\nincome\nheight\n": "no known graph format",
    "a;b\n1;2\n3;4\n": "no known graph format",
    "<html><body><p>a</p></body></html>": "expected a name",
    '<?xml version="1.0"?><svg/>': "not GraphML",
    "graph TD\nA --> B": "expected an edge",
    "dag { y ~ x }": "expected a name or an edge",
    "dag { u -> x [latent] }": "follows an edge",
    "dag { s [selcted] }": "Did you mean 'selected'",
    "source,target,type\na,b,-->\nb,c,==>": "Line 3: Unknown edge kind",
    "source,target,verified\na,b,True\nb,c,False": "Line 3: The column 'verified'",
    "source target\nheavy rain flood": "beyond the last column",
    "network n {}\nvariable a {}\nvariable b {}\nprobability (a) {}": "parents of 'b'",
    "[A][B][C|A,B]": "by colons",
}
SAVING_STYLES = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "title": lambda text: f"Our model, second draft\n\n{text}".encode(),
    "upper case": lambda text: re.sub(
        r"\b(source|target|kind|from|to|dag|digraph|graph(?= \[)|Graph \w+:|forbid\w+|latent)(?!=)",
        lambda match: match[0].upper(),
        text,
    ).encode(),
}
FORMATS = ["csv", "json", "dagitty", "dot", "gml", "graphml", "tetrad", "bnlearn", "gcastle"]
NAMES = ["p44/42", "fixed acidity", "年龄", 'a"b', "<b>", "=1+1", "Δp", "% fat", "n0", "1", "NA"]


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="graph"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_content


def generate_graph(seed):
    rng = random.Random(seed)
    pairs = rng.sample(list(itertools.combinations(NAMES, 2)), 6)
    edges = [(*rng.sample(pair, 2), rng.choice(list(MARKS))) for pair in pairs]
    latent, selected = rng.sample(NAMES, 2)
    return Graph.from_edges(edges, nodes=NAMES, latent=latent, selected=selected)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialect_parses_from_file_and_from_string(write_file, dialect):
    text, expected = DIALECTS[dialect]
    is_edge_list = list(DIALECTS).index(dialect) <= list(DIALECTS).index("excel separator line")
    assert read_graph(write_file(text)) == Graph.parse(expected)
    if is_edge_list:
        assert read_graph(write_file(text, "graph.csv")) == Graph.parse(expected)
    assert Graph.parse(text) == Graph.parse(expected)


@pytest.mark.parametrize("text", INVALID_FILES)
def test_unrecognized_content_raises_with_cause(write_file, text, capfd):
    with pytest.raises(InputError, match=INVALID_FILES[text]):
        read_graph(write_file(text))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("format", FORMATS)
def test_graph_file_survives_saving_styles(write_file, format):
    graph = Graph.parse("año -> Größe -> c; año -> c; z")
    text = graph.to_text(format).replace("\r\n", "\n")
    contents = {
        style: save(text)
        for style, save in SAVING_STYLES.items()
        if style != "upper case" or format not in ("json", "graphml")
    }
    if format in ("csv", "gcastle"):
        contents |= {separator: text.replace(",", separator) for separator in ";\t|"}
    for style, content in contents.items():
        explicit_format = "gcastle" if format == "gcastle" else None
        assert read_graph(write_file(content), format=explicit_format) == graph, style


@pytest.mark.parametrize("format", FORMATS)
def test_saved_greek_name_is_not_garbled(write_file, format):
    graph = Graph.from_edges([("Δp", "b")])
    assert read_graph(write_file(graph.to_text(format)), format=format) == graph


def test_read_graph_takes_encoding(write_file):
    path = write_file("возраст -> b".encode("cp1251"))
    assert read_graph(path, encoding="cp1251").nodes == ("возраст", "b")


@pytest.mark.parametrize("seed", range(10))
def test_generated_graph_round_trips_through_other_libraries(write_file, seed):
    """Each library reads the file and writes it again in its own style."""
    graph = generate_graph(seed)
    rewritten_texts = [
        "\n".join(nx.generate_graphml(nx.parse_graphml(graph.to_text("graphml")))),
        "\n".join(nx.generate_gml(nx.parse_gml(graph.to_text("gml")))),
        pd.read_csv(write_file(graph.to_text("csv")), keep_default_na=False).to_csv(),
        *map(graph.to_text, ["dot", "dagitty", "json"]),
    ]
    for text in rewritten_texts:
        assert read_graph(write_file(text)) == graph
    dot_text = graph.to_text("dot").replace("% fat", "fat")  # Graphviz reserves the prefix %
    assert Graph.parse(pygraphviz.AGraph(string=dot_text).string()) == Graph.parse(dot_text)


def test_bif_structure_of_public_networks(data_directory):
    for name, node_count, edge_count in ("asia", 8, 8), ("alarm", 37, 46), ("munin", 1041, 1397):
        graph = read_graph(data_directory / "networks" / f"{name}.bif.gz")
        assert (len(graph.nodes), len(graph.edges), graph.kind) == (node_count, edge_count, "dag")


@pytest.mark.parametrize("dtype", [int, bool, float])
def test_labeled_matrix_is_aligned_by_label(write_file, dtype):
    expected = Graph.parse("a -> b -> c")
    weights = expected.to_matrix("gcastle") * (-0.7 if dtype is float else 1)
    frame = pd.DataFrame(weights, list("abc"), list("abc")).astype(dtype).loc[list("cab")]
    for matrix in frame, pl.from_pandas(frame.reset_index()):
        assert Graph.from_matrix(matrix, "gcastle") == expected
    write_table_text = frame.to_csv(sep=" ", index_label=False, quoting=2)
    for text in frame.to_csv(), frame.to_csv(sep=";", decimal=","), write_table_text:
        assert read_graph(write_file(text), format="gcastle") == expected


@pytest.mark.parametrize("text", ["0 1\n0 0", "0,1\n0,0", "X1,X2\n0,1\n0,0", "Title\n0;1\n0;0"])
def test_matrix_without_row_labels_is_read(write_file, text):
    assert read_graph(write_file(text), format="gcastle") == Graph.parse("X1 -> X2")


def test_matrix_with_unmatched_labels_raises():
    with pytest.raises(InputError, match="only one side has 'b' and 'c'"):
        Graph.from_matrix(pd.DataFrame(np.zeros((2, 2)), list("ac"), list("ab")), "gcastle")


@pytest.mark.parametrize("library", [pd, pl])
def test_data_frame_of_edges_is_read_by_rows(library):
    frame = library.DataFrame({"to": ["b", "a", "c"], "from": ["a", "b", "b"]})
    assert Graph.from_edges(frame) == Graph.parse("a -- b -> c")
    assert Knowledge(forbidden=frame).forbidden == (("a", "b"), ("b", "a"), ("b", "c"))


@pytest.mark.parametrize("style", SAVING_STYLES)
@pytest.mark.parametrize(
    "text",
    [
        'forbidden = [\n  ["año", "b"],\n  "b -> año",\n]\n',
        "/knowledge\nforbiddirect\naño b\nb año\n",
        "from,to\naño,b\nb,año\n",
    ],
    ids=["toml", "tetrad", "csv"],
)
def test_knowledge_file_survives_saving_styles(write_file, text, style):
    knowledge = read_knowledge(write_file(SAVING_STYLES[style](text), "blacklist.txt"))
    assert knowledge == Knowledge(forbidden=[("año", "b"), ("b", "año")])


def test_edge_list_requires_its_constraint_type(write_file):
    path = write_file("from,to\na,b\n", "edges.csv")
    with pytest.raises(InputError, match="forbidden or required"):
        read_knowledge(path)
    assert read_knowledge(path, edges="required") == Knowledge(required=[("a", "b")])
    path = write_file("from,to,type\na,b,Required\nc,a,forbidden\n")
    assert read_knowledge(path) == Knowledge(required=[("a", "b")], forbidden=[("c", "a")])
