"""Data frames, networkx attributes, subgraphs, figures and the descriptions of a result."""

import re
import xml.etree.ElementTree as ET
from itertools import pairwise
from pathlib import Path

import networkx as nx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sepset
from sepset import Graph, InputError, Knowledge
from sepset.io.render import graphviz

MODEL = '{age sex} -> pressure -> stroke -> death; age -> stroke; p -> q; "<b> & \\N"'
DATA = sepset.simulate(MODEL, seed=2).data
TIERS = [["age", "sex", "p"], ["pressure", "stroke"], ["death"]]


@pytest.fixture(scope="module")
def result():
    return sepset.discover(DATA, knowledge=Knowledge(tiers=TIERS), threads=1)


@pytest.mark.parametrize(
    ("backend", "frame_class"),
    [(None, pl.DataFrame), ("pandas", pd.DataFrame), ("pyarrow", pa.Table)],
)
def test_frame_has_the_evidence_of_each_edge(result, backend, frame_class):
    frame = result.to_frame(backend=backend)
    assert isinstance(frame, frame_class)
    rows = pl.DataFrame(frame).select("source", "target", "kind", "strength").rows()
    assert rows == [(*each.edge, each.strength) for each in result.evidence()]


def test_pandas_input_gives_pandas_frames():
    data = DATA[:200, :3].to_pandas()
    result = sepset.pc(data)
    for each in result, result.subgraph(data.columns[:2]), sepset.pairwise_directions(data):
        assert isinstance(each.to_frame(), pd.DataFrame)


def test_frames_of_violations_and_effects():
    data = DATA.to_pandas()
    check = sepset.check(data, "age -> pressure -> stroke")
    violation = check.to_frame().iloc[0]
    assert ({violation.x, violation.y}, list(violation.given)) == ({"age", "stroke"}, ["pressure"])
    assert violation.p_value == check.violations[0].test.p_value
    effect = sepset.effect(data, "p -- q", "p", "q")
    frame = effect.to_frame()
    assert tuple(sorted(frame.estimate)) == effect.possible
    assert list(zip(frame.lower, frame.upper, strict=True)) == [
        each.interval for each in effect.cases
    ]
    assert sorted(map(list, frame.assumed)) == [["p -> q"], ["q -> p"]]


def test_frame_without_edges_has_typed_columns(result):
    assert result.subgraph("age").to_frame().schema == result.to_frame().schema


def test_networkx_and_graphml_have_the_statistics(result, tmp_path):
    result.save(tmp_path / "result.graphml")
    assert sepset.read_graph(tmp_path / "result.graphml") == result.graph
    for network in result.to_networkx(), nx.read_graphml(tmp_path / "result.graphml"):
        assert network.has_edge("q", "p")
        for source, target, attributes in network.edges(data=True):
            evidence = result.why(source, target)
            for name in "adjacency_probability", "forward_probability", "strength":
                assert attributes[name] == pytest.approx(getattr(evidence, name))


def test_subgraph_matches_networkx_and_keeps_roles():
    graph = Graph.parse("u -> a -- b -- c -> d -> s; u [latent]; s [selected]", kind="partial")
    network = graph.to_networkx().to_undirected()
    for radius in range(4):
        neighborhood = graph.neighborhood("b", radius=radius)
        expected = nx.ego_graph(network, "b", radius)
        assert nx.utils.edges_equal(
            neighborhood.to_networkx().to_undirected().edges, expected.edges
        )
        assert (set(neighborhood.nodes), neighborhood.kind) == (set(expected), "partial")
    assert neighborhood == graph
    with pytest.raises(InputError, match="Unknown node 'z'"):
        graph.subgraph(["a", "z"])


def test_part_of_a_result_is_saved_with_its_evidence(tmp_path):
    whole = sepset.pc(DATA, bootstrap=5)
    part = whole.neighborhood("stroke")
    for extension in "json", "html", "svg":
        part.save(tmp_path / f"part.{extension}")
    restored = sepset.read_result(tmp_path / "part.json")
    assert restored.graph == whole.graph.neighborhood("stroke")
    assert str(restored.why("age", "death")) == str(whole.why("age", "death"))


def test_figure_has_tiers_in_order_then_isolated_nodes_then_the_legend(result):
    texts = ET.fromstring(result._repr_svg_()).iterfind(".//{*}text")
    heights = {text.text.strip(): float(text.get("y")) for text in texts}
    rows = [["age", "sex", "p"], ["pressure"], ["stroke"], ["death"], ["<b> & \\N"]]
    rows += [["direct effect"], ["probability of the direction"]]
    row_heights = [{round(heights[text]) for text in row} for row in rows]
    assert all(len(row) == 1 for row in row_heights)
    assert [min(row) for row in row_heights] == sorted(set().union(*row_heights))
    assert f"{result.why('age', 'pressure').strength:+.2f}, 100%" in heights


@pytest.mark.parametrize("seed", range(5))
def test_tiers_of_a_generated_graph_are_ranked_in_order(seed):
    dag = sepset.simulate(variables=40, degree=2, rows=10, seed=seed).graph
    order = list(nx.topological_sort(dag.to_networkx()))
    tiers = [order[:10], order[15:25], order[30:]]
    scene = graphviz.Scene(dag, tiers=list(map(dag.get_indices, tiers)))
    texts = ET.fromstring(graphviz.render_scene(scene, "svg")).iterfind(".//{*}text")
    heights = {text.text: float(text.get("y")) for text in texts}
    for earlier, later in pairwise(tiers):
        assert max(map(heights.get, earlier)) < min(map(heights.get, later))


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        ({"min_probability": 0.7, "seed": 3}, ["at least 0.7", "seed=3", "causal sufficiency"]),
        ({"method": "pc", "alpha": 0.003}, ["PC-stable", "Fisher's z", "level 0.003"]),
        ({"method": "fci", "knowledge": Knowledge(roots="age")}, ["FCI", "no causes of 'age'"]),
        ({"method": "lingam"}, ["DirectLiNGAM", "non-Gaussian noise"]),
    ],
)
def test_methods_paragraph_states_settings_and_references(tmp_path, options, phrases):
    result = sepset.discover(DATA, threads=1, **options)
    paragraph, _, references = result.describe_methods().partition("\n\nReferences\n")
    assert [phrase for phrase in phrases if phrase not in paragraph] == []
    assert ("causal sufficiency" in paragraph) == (result.method != "fci")
    assert len(re.findall(r"\(\d{4}\)", paragraph)) == len(references.splitlines())
    result.save(tmp_path / "result.json")
    assert (
        sepset.read_result(tmp_path / "result.json").describe_methods() == result.describe_methods()
    )


def test_steps_of_pc_follow_the_algorithm(result):
    steps = sepset.pc(None, test=Graph.parse("a -> c <- b; c -> d")).describe_steps()
    assert re.findall(r"(?m)^ +(?:Remove )?(\w -[->] \w)", steps) == [
        *("a -- b", "a -- d", "b -- d"),
        *("a -> c", "b -> c", "c -> d"),
    ]
    assert re.findall(r"(\d) edges", steps) == ["6", "5", "3"]
    with pytest.raises(InputError, match="Only 'pc' and 'sgs'"):
        result.describe_steps()


def test_documented_dowhy_code_estimates_the_effect():
    pytest.importorskip("dowhy")
    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text()
    simulation = sepset.simulate(MODEL.partition("; p")[0], rows=5000, seed=2)
    namespace = {"data": simulation.data, "result": sepset.discover(simulation.data)}
    exec(re.search(r"(?s)from dowhy.*?(?=```)", page)[0], namespace)
    expected = simulation.weights["pressure", "stroke"] * simulation.weights["stroke", "death"]
    assert namespace["estimate"].value == pytest.approx(expected, abs=0.04)
