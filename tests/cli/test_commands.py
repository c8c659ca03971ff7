import json
import re
import shlex
from pathlib import Path

import pytest

from sepset import Graph, InputError, read_graph

COLLIDER_GRAPH = "a -> c <- b; c -> d"


@pytest.fixture
def graph_file(run_command):
    run_command("convert", "z -> x -> y; z -> y; y -> w", "graph.dot")
    return "graph.dot"


@pytest.fixture
def non_gaussian_file(run_command):
    run_command("simulate", "a -> b", "--noise", "uniform", "--seed", "0", "-o", "data.csv")
    return "data.csv"


@pytest.fixture
def collider_file(run_command):
    run_command("simulate", COLLIDER_GRAPH, "--seed", "2", "-o", "data.csv")
    return "data.csv"


@pytest.fixture
def result_file(run_command, collider_file):
    run_command("discover", collider_file, "--method", "pc", "-o", "pc.json", "-o", "pc.html")
    return "pc.json"


def test_discover_recovers_simulated_graph(run_command):
    run_command("simulate", COLLIDER_GRAPH, "--seed", "1", "-o", "data.csv", "--truth", "true.csv")
    discovery = run_command("discover", "data.csv", "--method", "pc", "-o", "estimated.csv")
    assert "c -> d" in discovery.stdout
    assert "alpha" in discovery.stderr
    assert read_graph("estimated.csv") == Graph.parse(COLLIDER_GRAPH)
    comparison = run_command("compare", "estimated.csv", "true.csv", "--json")
    assert json.loads(comparison.stdout)["shd"] == 0


def test_discover_applies_columns_and_exclude(run_command):
    run_command("simulate", "a -> b -> c -> d", "--seed", "1", "-o", "data.csv")
    output = run_command("discover", "data.csv", "--columns", "a,b,c", "--exclude", "b", "--json")
    assert json.loads(output.stdout)["nodes"] == ["a", "c"]


def test_discover_raises_when_output_path_is_input_path(run_command):
    run_command("simulate", "-o", "data.csv")
    with pytest.raises(InputError, match="also an input"):
        run_command("discover", "data.csv", "-o", "./data.csv")


@pytest.mark.parametrize("method", ["anm", "lingam"])
def test_discover_orients_non_gaussian_pair(run_command, non_gaussian_file, method):
    assert "a -> b" in run_command("discover", non_gaussian_file, "--method", method).stdout


@pytest.mark.parametrize(
    "flags", [["--tier", "d", "--tier", "e"], ["--forbid", "e -> d"], ["--require", "d -> e"]]
)
def test_discover_merges_knowledge_file_and_flags(run_command, tmp_path, flags):
    true_graph = "a -> b -> c; d -> e"
    run_command("simulate", true_graph, "--seed", "1", "-o", "data.csv")
    (tmp_path / "knowledge.toml").write_text('roots = ["a"]')
    run_command("discover", "data.csv", "--knowledge", "knowledge.toml", *flags, "-o", "graph.csv")
    assert read_graph("graph.csv") == Graph.parse(true_graph)


def test_convert_prints_requested_format(run_command, graph_file):
    assert "1. z --> x" in run_command("convert", graph_file, "--to", "tetrad").stdout


def test_dsep_explains_blocked_path(run_command, graph_file):
    output = run_command("dsep", graph_file, "x,z", "w", "--given", "y")
    assert "y: no collider, and given" in output.stdout


def test_dsep_prints_json_and_writes_image(run_command, graph_file, tmp_path):
    output = run_command("dsep", graph_file, "x", "w", "--json", "-o", "paths.svg")
    assert json.loads(output.stdout)["paths"][0]["nodes"] == ["x", "y", "w"]
    assert (tmp_path / "paths.svg").exists()


def test_adjust_prints_optimal_set(run_command, graph_file):
    assert "{z} (optimal)" in run_command("adjust", graph_file, "x", "y").stdout


def test_adjust_rejects_descendant_of_outcome(run_command, graph_file):
    assert run_command("adjust", graph_file, "x", "y", "--given", "w").stdout.startswith("No")


def test_direction_prints_verdict_and_writes_plot(run_command, non_gaussian_file, tmp_path):
    output = run_command("direction", non_gaussian_file, "b", "a", "-o", "fits.png")
    assert output.stdout.startswith("a -> b")
    assert (tmp_path / "fits.png").exists()


def test_direction_defaults_to_only_pair(run_command, non_gaussian_file):
    output = run_command("direction", non_gaussian_file, "--json")
    assert json.loads(output.stdout)["verdict"] == "forward"


def test_why_reads_separating_set_from_saved_result(run_command, result_file):
    output = run_command("why", result_file, "a", "d", "--json")
    assert json.loads(output.stdout)["separating_set"] == ["c"]


def test_check_exits_with_0_when_graph_is_not_rejected(run_command, collider_file, result_file):
    assert run_command("check", collider_file, result_file).exit_code == 0


def test_check_exits_with_1_when_graph_is_rejected(run_command, collider_file):
    output = run_command("check", collider_file, "a -> c <- b; d", "--json")
    assert output.exit_code == 1
    assert json.loads(output.stdout)["rejected"] is True


def test_effect_parses_contrast_with_negative_value(run_command, collider_file, result_file):
    output = run_command("effect", collider_file, result_file, "a", "d", "--contrast", "-1,1")
    assert "from -1 to 1" in output.stdout


def test_effect_on_ancestor_is_zero(run_command, collider_file, result_file):
    output = run_command("effect", collider_file, result_file, "d", "a", "--json")
    assert json.loads(output.stdout)["estimate"] == 0


def test_discover_prints_questions_with_flags_that_answer_them(run_command):
    run_command("simulate", '"a b" -> c', "--seed", "0", "-o", "data.csv")
    question = run_command("discover", "data.csv").stderr.splitlines()[-1]
    assert question.startswith("Question: Is a b fixed before c?")
    flags = shlex.split(re.search(r"If yes, add (.*)\. If c ", question)[1])
    assert question.endswith(
        """If c is fixed before a b, add --forbid '"a b" -> c'. Otherwise skip this question."""
    )
    run_command("discover", "data.csv", *flags, "--min-probability", "0.9", "-o", "edges.csv")
    assert read_graph("edges.csv") == Graph.parse('"a b" -> c')
    assert "forward_probability" in Path("edges.csv").read_text()
