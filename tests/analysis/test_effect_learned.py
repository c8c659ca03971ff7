"""`effect` on the result of a search."""

from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.effect_scenarios import SCENARIOS
from benchmarks.suites.effects import measure_intervals
from sepset import Graph, Knowledge, Result, check, discover, effect, simulate
from sepset.analysis.effects.covariates import CovariatesImputed, CovariatesSelected
from sepset.analysis.effects.learned_graph import ArrowsAssumed, PathNotFound
from sepset.cli.analysis import load_graph_or_result
from sepset.results.evidence import Evidence, EvidenceProvider


def build_problem(name, row_count=400):
    return SCENARIOS[name].build_problem(np.random.default_rng(0), row_count)


@dataclass
class ConstantEvidence(EvidenceProvider):
    arrow_probability: float | None

    def explain_pair(self, a, b, edge):
        return Evidence(
            a=edge.source,
            b=edge.target,
            edge=edge,
            adjacency="",
            forward_probability=self.arrow_probability,
        )


def make_result(graph_text, arrow_probability=None, **knowledge):
    """Return the result of a search that found `graph_text`."""
    return Result(
        graph=Graph.parse(graph_text),
        method="discover",
        rows=None,
        knowledge=Knowledge(**knowledge),
        evidence_provider=ConstantEvidence(arrow_probability),
    )


@pytest.mark.parametrize("name", ["weak_effect", "weak_confounders", "weak_mediation"])
def test_interval_after_discover_covers_true_effect(name):
    coverage, relative_width = measure_intervals(f"learned_{name}", 400, range(12))
    assert coverage >= 10 / 12
    assert relative_width < 1.3


def test_path_that_was_not_found_is_estimated():
    problem = build_problem("learned_weak_effect")
    learned = make_result("z -> y; x", tiers=[["z", "x"], ["y"]])
    result = effect(problem.data, learned, "x", "y")
    assert result.estimate == pytest.approx(effect(problem.data, "{z x} -> y", "x", "y").estimate)
    assert PathNotFound("x", "y") in result.diagnostics
    assert effect(problem.data, learned.graph, "x", "y").interval == (0, 0)


@pytest.mark.parametrize(
    "knowledge",
    [{"tiers": [["y"], ["x"]]}, {"roots": ["y"]}, {"tiers": [["x", "y"]], "closed_tiers": [1]}],
)
def test_effect_that_knowledge_excludes_is_zero(knowledge):
    data = build_problem("learned_weak_effect").data
    assert effect(data, make_result("x; y; z", **knowledge), "x", "y").interval == (0, 0)


def test_interval_covers_confounding_by_unordered_variables():
    data = build_problem("learned_weak_confounders", 5000).data
    result = effect(data, make_result("x -> y; " + "; ".join(data)), "x", "y")
    assert result.adjustment == frozenset()
    assert result.interval[0] < 0.5 < result.estimate - 4 * result.standard_error
    assert "if there is weak confounding by 'z0'" in str(result)


def test_interval_covers_confounding_by_undirected_neighbors():
    data = build_problem("learned_weak_confounders", 5000).data
    learned = make_result("x -> y; x -- z0 -- z1 -- z2 -- z3 -- z4 -- z5 -- z6 -- z7")
    lower, upper = effect(data, learned, "x", "y").interval
    assert lower < 0.5 < upper


@pytest.mark.parametrize("tiers", [[], [["x", "m"], ["y"]], [["x"], ["m", "y"]]])
def test_interval_covers_mediation_through_missed_edge(tiers):
    data = build_problem("learned_weak_mediation", 5000).data
    lower, upper = effect(data, make_result("x -> y <- m", tiers=tiers), "x", "y").interval
    assert lower < 0.62 < upper


def test_interval_covers_reversal_of_improbable_arrow():
    data = simulate("x -> y <- z", seed=0).data
    learned = discover(data)
    probable = effect(data, learned, "x", "y")
    assert ArrowsAssumed(("x -> y",)) in probable.diagnostics
    assert probable.interval[0] * probable.interval[1] > 0

    improbable = make_result("x -> y", arrow_probability=0.85)
    assert 0 in effect(data, improbable, "x", "y").interval
    assert effect(data, improbable, "y", "x").interval != (0, 0)


def test_interval_covers_every_case():
    data = simulate("z -> x -> y; z -> y", seed=1).data
    result = effect(data, discover(data), "x", "y")
    assert result.estimate is None
    assert result.interval[0] <= result.possible[0] < result.possible[-1] <= result.interval[1]


def test_cluster_by_which_cause_was_assigned_is_the_unit():
    data = build_problem("school_trial").data
    expected = effect(data, "x -> y", "x", "y").interval
    data["school"] = [f"school {code}" for code in data.pop("school_id")]
    learned = make_result("school -> {x y}", tiers=[["school"], ["x"], ["y"]])
    assert effect(data, learned, "x", "y").interval == pytest.approx(expected)


def test_wide_table_selects_confounders():
    rng = np.random.default_rng(0)
    covariates = rng.normal(size=(150, 120))
    x, noise = covariates[0] + rng.normal(size=(2, 120))
    columns = {f"z{index}": values for index, values in enumerate(covariates)}
    learned = make_result("x -> y; " + "; ".join(columns), tiers=[list(columns), ["x"], ["y"]])
    result = effect(columns | {"x": x, "y": x + noise}, learned, "x", "y")
    assert CovariatesSelected(150) in result.diagnostics
    assert "z0" in result.adjustment
    assert result.interval[0] < 1 < result.interval[1]


def test_missing_values_in_possible_confounders_keep_rows():
    problem = build_problem("learned_weak_confounders")
    for index in range(8):
        problem.data[f"z{index}"][index::8] = np.nan
    learned = make_result("x -> y; " + "; ".join(problem.data), tiers=problem.graph.tiers)
    result = effect(problem.data, learned, "x", "y")
    assert result.cases[0].rows == 400
    assert any(isinstance(note, CovariatesImputed) for note in result.diagnostics)


def test_possible_confounder_may_be_absent_from_data():
    data = build_problem("learned_weak_effect").data
    learned = make_result("x -> y; w", tiers=[["w"], ["x"], ["y"]])
    assert effect(data, learned, "x", "y").adjustment == frozenset()


def test_saved_result_supplies_knowledge_and_options(tmp_path):
    data = build_problem("learned_weak_effect").data
    data["x"] = np.digitize(data["x"], [-0.5, 0.5])
    data["y"][0] = 3
    options = {"types": {"x": "categorical"}, "missing_values": [3]}
    learned = discover(data, knowledge=Knowledge(tiers=[["z"], ["x"], ["y"]]), **options)
    learned.save(tmp_path / "result.json")
    result = effect(data, load_graph_or_result(str(tmp_path / "result.json")), "x", "y")
    assert result.contrasts["2"].cases[0].rows == 399
    assert result.contrasts["2"].adjustment == {"z"}


@pytest.mark.parametrize("graph_text", ["y -> x; z", "y -> z -> x"])
@pytest.mark.parametrize("arrow_probability", [0.95, None])
def test_learned_arrows_alone_do_not_imply_zero_effect(graph_text, arrow_probability):
    simulation = simulate("x -> z -> y", seed=0)
    expected = simulation.weights["x", "z"] * simulation.weights["z", "y"]
    result = effect(simulation.data, make_result(graph_text, arrow_probability), "x", "y")
    assert result.estimate == 0
    assert result.interval[0] < expected < result.interval[1]


def test_check_uses_missing_values_of_search():
    data = simulate("a -> b -> c", seed=0).data.to_pandas()
    data.loc[:200, ["a", "c"]] = 3
    learned = discover(data, missing_values=[3])
    assert check(data, learned.graph).rejected
    assert not check(data, learned).rejected
