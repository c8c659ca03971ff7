import numpy as np
import pytest

from benchmarks.distortions import DISTORTIONS
from benchmarks.real_tables import iter_ordered_tables
from benchmarks.suites.arrows import count_errors
from sepset import Graph, InputError, Knowledge, compare, discover, effect, pc, simulate


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_distorted_base_graph_is_recovered(distortion):
    counts = count_errors(distortion, range(100, 104))  # 60 edges
    assert counts["False"] <= 4
    assert counts["Missed"] <= 8
    assert counts["Arrows"] >= 20
    assert counts["Reversed"] <= 0.08 * counts["Arrows"]


def test_rounding_orients_no_edge():
    tables = [simulate("a -> b -> c", rows=2000, seed=seed).data.to_numpy() for seed in range(10)]
    graphs = [discover(np.round(6 * table)).graph for table in tables]
    assert graphs.count(Graph.parse("X1 -- X2 -- X3")) >= 9


def test_seven_point_chain_with_weak_correlations_is_recovered():
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(8, 400))
    for index in range(1, 8):
        latent[index] = 0.3 * latent[index - 1] + 0.91**0.5 * latent[index]
    graph = discover(np.digitize(latent.T, np.linspace(-1.5, 1.5, 6))).graph
    assert {frozenset(edge[:2]) for edge in graph.edges} == {
        frozenset((f"X{index}", f"X{index + 1}")) for index in range(1, 8)
    }


@pytest.mark.parametrize("has_binary_parents", [False, True])
def test_parents_without_main_effects_are_found(has_binary_parents):
    x, z, noise, other = np.random.default_rng(0).normal(size=(4, 1000))
    if has_binary_parents:
        x, z = np.sign(x), np.sign(z)
    result = discover({"x": x, "z": z, "y": x * z + 0.5 * noise, "other": other})
    assert result.graph == Graph.parse("x -> y <- z; other")


def test_binary_xor_gets_edges_only_within_its_triple():
    a, b, noise, other = np.random.default_rng(0).random((4, 1000)) < [[0.5], [0.5], [0.1], [0.5]]
    graph = discover({"a": a, "b": b, "c": a ^ b ^ noise, "other": other}).graph
    assert {name for edge in graph.edges for name in edge[:2]} == {"a", "b", "c"}


def test_noise_arrows_stay_only_where_the_model_holds():
    simulation = simulate("a -> b; c -> d; e -> f; g -> h; i -> j", noise="uniform", seed=0)
    cause, noise = np.random.default_rng(0).uniform(1, 3, (2, 1000))
    result = discover(simulation.data.with_columns(x=cause, y=cause**3 * noise))
    arrows = {edge for edge in result.graph.edges if edge.kind == "->"}
    assert arrows <= set(simulation.graph.edges)
    assert len(arrows) >= 4
    assert result.why("x", "y").edge.kind == "--"


def test_rare_levels_in_one_row_give_no_edge():
    rng = np.random.default_rng(0)
    first, second = rng.choice(["a", "b", "c"], (2, 1500))
    first[0] = second[0] = "d"
    evidence = discover({"u": first, "v": second, "w": rng.normal(size=1500)}).why("u", "v")
    assert evidence.edge is None
    assert evidence.score_difference < 0


def test_wide_table_with_missing_values_gets_few_false_edges():
    simulation = simulate(variables=620, degree=3, rows=1000, seed=1)
    values = simulation.data.to_numpy().copy()
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    comparison = compare(discover(values), simulation)
    assert len(comparison.extra) + len(comparison.missing) <= 0.02 * len(simulation.graph.edges)


def test_forward_probabilities_of_a_pair_sum_to_one():
    result = discover(simulate("a -> c <- b; d -> e", seed=0).data)
    assert result.why("a", "c").forward_probability > 0.9
    assert result.why("c", "a").forward_probability == 1 - result.why("a", "c").forward_probability
    assert result.why("d", "e").forward_probability == 0.5
    assert result.why("a", "e").adjacency_probability < 0.1


def test_knowledge_is_certain():
    data = simulate("a -> b; c", seed=0).data
    result = discover(data, knowledge=Knowledge(roots="b", required=[("c", "a")]))
    assert result.why("b", "a").forward_probability == 1
    assert result.why("c", "a").adjacency_probability == 1


@pytest.mark.parametrize("min_probability", [0.6, 0.8, 0.95])
def test_arrows_are_drawn_from_min_probability_on(min_probability):
    data = simulate(variables=15, degree=4, rows=200, seed=2).data
    for evidence in discover(data, min_probability=min_probability).evidence():
        probability = max(evidence.forward_probability, 1 - evidence.forward_probability)
        is_expected = probability >= min_probability and not evidence.conflicts
        assert (evidence.edge.kind == "->") == is_expected


@pytest.mark.parametrize("min_probability", [0.5, 1.1, "high"])
def test_invalid_min_probability_raises(min_probability):
    with pytest.raises(InputError, match="min_probability"):
        discover(simulate(seed=0).data, min_probability=min_probability)


def test_withheld_v_structure_is_not_read_as_a_chain():
    simulation = simulate("a -> c <- b", rows=3000, seed=0)
    result = discover(simulation.data, min_probability=1)
    assert result.graph == Graph.parse("a -- c -- b")
    assert result.graph.kind == "partial"
    assert not result.graph.d_separated("a", "b", given="c")
    estimates = effect(simulation.data, result, "a", "c").possible
    assert min(abs(np.array(estimates) - simulation.weights["a", "c"])) < 0.05


def test_strength_is_the_standardized_coefficient():
    simulation = simulate("a -> c <- b; c -> d", rows=5000, seed=1)
    result = discover(simulation.data)
    for pair, weight in simulation.weights.items():
        assert result.why(*pair).strength == pytest.approx(weight, abs=0.04)


def test_strength_of_binary_column_is_invariant_to_its_encoding():
    rng = np.random.default_rng(0)
    flag = rng.integers(2, size=500)
    y = flag + rng.normal(size=500)
    for values in flag, flag.astype(bool), np.where(flag, "yes", "no"):
        strength = discover({"flag": values, "y": y}).why("flag", "y").strength
        assert strength == pytest.approx(np.corrcoef(flag, y)[0, 1], abs=0.02)


@pytest.mark.parametrize(("mean", "has_strength"), [(0, False), (2, True)])
def test_strength_is_none_if_an_interaction_reverses_the_effect(mean, has_strength):
    x, z, noise = np.random.default_rng(0).normal(size=(3, 2000))
    result = discover({"x": x, "z": z, "y": (x + mean) * (z + mean) + noise / 2})
    assert [each.strength is not None for each in result.evidence()] == [has_strength] * 2


def test_strength_is_none_for_nominal_and_non_monotone_relations():
    rng = np.random.default_rng(0)
    x, noise, other_noise = rng.normal(size=(3, 1000))
    codes = rng.integers(3, size=1000)
    group = np.array(["p", "q", "r"])[codes]
    result = discover({"x": x, "y": x * x + noise, "group": group, "z": codes + other_noise})
    assert [evidence.strength for evidence in result.evidence()] == [None, None]


def test_other_searches_have_probabilities_only_under_the_bootstrap():
    data = simulate("a -> c <- b", seed=0).data
    assert pc(data).why("a", "c").forward_probability is None
    assert pc(data, bootstrap=5).why("a", "c").forward_probability == 1


def test_auto_mpg_has_no_arrow_into_year_or_origin(data_directory):
    table = next(table for table in iter_ordered_tables() if table.name == "auto-mpg")
    graph = discover(table.frame).graph
    assert not graph.parents(["modelyear", "origin"])


def test_real_data_probabilities_are_invariant_to_sign(data_directory):
    frame = next(table.frame for table in iter_ordered_tables() if table.name == "auto-mpg")
    result, negated_result = discover(frame), discover(frame.with_columns(-frame["mpg"]))
    for evidence in result.evidence():
        negated_evidence = negated_result.why(evidence.a, evidence.b)
        assert negated_evidence.forward_probability == pytest.approx(evidence.forward_probability)


def test_mostly_missing_collider_does_not_link_its_parents():
    edge_count = 0
    for seed in range(10, 20):
        values = simulate("a -> c <- b", rows=1000, seed=seed).data.select("a", "b", "c").to_numpy()
        values = values.copy()
        values[np.random.default_rng(seed).random(1000) < 0.9, 2] = np.nan
        edge_count += discover(values).why("X1", "X2").edge is not None
    assert edge_count <= 2
