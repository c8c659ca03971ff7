"""Queries on graphs of kind "partial", compared with the same queries on each of their DAGs."""

from itertools import combinations, product

import numpy as np
import pytest

import sepset
from sepset import Graph, InputError
from sepset.analysis.effects.identification import identify_effect
from tests import truth


def parse_partial(text):
    return Graph.parse(text, kind="partial")


def sample_partial_graph(rng, node_count, edge_probability, latent=()):
    """Return a random DAG in which each edge is made undirected with probability 0.5."""
    names = [f"v{index}" for index in range(node_count)]
    edges = [
        (a, b, "--" if rng.random() < 0.5 else "->")
        for a, b in combinations(rng.permutation(names).tolist(), 2)
        if rng.random() < edge_probability
    ]
    return Graph.from_edges(edges, nodes=names, latent=latent, kind="partial")


def list_dags_by_brute_force(graph):
    edge_options = [[(a, b)] if kind == "->" else [(a, b), (b, a)] for a, b, kind in graph.edges]
    orientations = (
        Graph.from_edges(edges, nodes=graph.nodes, latent=graph.latent)
        for edges in product(*edge_options)
    )
    return [orientation for orientation in orientations if not orientation.cycle]


@pytest.fixture(scope="module")
def graphs_with_dags():
    rng = np.random.default_rng(0)
    graphs = [sample_partial_graph(rng, 5, 0.5) for _ in range(80)]
    graphs += [sample_partial_graph(rng, 6, 0.4, latent="v5") for _ in range(30)]
    return [(graph, list_dags_by_brute_force(graph)) for graph in graphs]


def list_observed_subsets(graph, excluded):
    return list(truth.iter_subsets(sorted(set(graph.nodes) - graph.latent - set(excluded))))


def test_kind_is_never_inferred():
    assert Graph.parse("a -- b -- c -- d -- a").kind == "pdag"


@pytest.mark.parametrize("text", ["a -> b -> a", "a <-> b"])
def test_kind_rejects_cycles_and_bidirected_edges(text):
    with pytest.raises(InputError, match="not of kind 'partial'"):
        parse_partial(text)


def test_dags_enumerates_each_acyclic_orientation_once(graphs_with_dags):
    for graph, dags in graphs_with_dags:
        enumerated_dags = list(graph.dags())
        assert len(enumerated_dags) == len(dags)
        assert set(enumerated_dags) == set(dags)
        assert graph.dag() in dags


def test_cpdag_raises_unless_all_dags_are_equivalent(graphs_with_dags):
    for graph, dags in graphs_with_dags:
        cpdags = {dag.cpdag() for dag in dags}
        if len(cpdags) == 1:
            assert {graph.cpdag()} == cpdags
        else:
            with pytest.raises(InputError, match="single Markov equivalence class"):
                graph.cpdag()


@pytest.mark.parametrize(
    "operation",
    [
        Graph.mag,
        Graph.pag,
        Graph.parse("a -> b -> c").markov_equivalent,
        lambda graph: sepset.pc(sepset.simulate(graph, seed=0).data, test=graph),
    ],
)
def test_class_operation_raises_on_ambiguous_triple(operation):
    with pytest.raises(InputError, match="a -> b <- c"):
        operation(parse_partial("a -- b -- c"))


def test_separation_is_sound_and_nearly_complete(graphs_with_dags):
    claimed_count = true_count = 0
    for graph, dags in graphs_with_dags:
        queries = [
            (*pair, given)
            for pair in combinations(graph.nodes, 2)
            for given in list_observed_subsets(graph, pair)
        ]
        expected = np.all([dag.d_separated_many(queries) for dag in dags], axis=0)
        claimed = np.array(graph.d_separated_many(queries))
        assert expected[claimed].all()
        claimed_count += claimed.sum()
        true_count += expected.sum()
    assert claimed_count >= 0.98 * true_count


def test_explanation_agrees_with_d_separated(graphs_with_dags):
    for graph, _ in graphs_with_dags:
        for given in list_observed_subsets(graph, ["v0", "v1"]):
            separation = graph.explain("v0", "v1", given)
            assert separation.separated == graph.d_separated("v0", "v1", given)
            for path in separation.paths:
                assert bool(path.blockers) == separation.separated
                assert set(path.edges) <= set(graph.edges)


def test_explanation_names_assumed_orientations():
    separation = parse_partial("a -> b -- c").explain("a", "c", given="b")
    assert separation.verdict == "a and c may be d-connected given {b}."
    assert separation.paths[0].reasons == {"b": "collider, and given (if c -> b)"}


def test_blocked_path_without_definite_blocker_lists_possible_blockers():
    (path,) = parse_partial("x -> a -- b <- y").explain("x", "y").paths
    assert path.blockers == ("a", "b")


def test_separators_and_markov_blanket_hold_in_every_dag(graphs_with_dags):
    for graph, dags in graphs_with_dags:
        statements = list(graph.independencies())
        if (separator := graph.separator("v0", "v1", kind="smallest")) is not None:
            statements.append(("v0", "v1", separator))
        blanket = graph.markov_blanket("v0")
        for dag in dags:
            assert all(dag.d_separated_many(statements))
            assert dag.markov_blanket("v0") <= blanket


@pytest.mark.parametrize("causes", [["v0"], ["v0", "v2"]])
def test_approved_adjustment_sets_are_valid_in_every_dag(graphs_with_dags, causes):
    for graph, dags in graphs_with_dags:
        approved_sets = [
            set(nodes)
            for nodes in list_observed_subsets(graph, [*causes, "v1"])
            if graph.is_adjustment_set(causes, "v1", nodes)
        ]
        for dag, nodes in product(dags, approved_sets):
            assert dag.is_adjustment_set(causes, "v1", nodes)
        assert bool(graph.adjustable(causes, "v1")) == bool(approved_sets)
        for kind in "optimal", "minimal", "smallest":
            nodes = graph.adjustment_set(causes, "v1", kind=kind)
            assert nodes in (approved_sets or [None])


def test_set_labelled_optimal_is_optimal_in_every_dag(graphs_with_dags):
    for graph, dags in graphs_with_dags:
        for cause, outcome in product(["v0", "v1"], ["v2", "v3", "v4"]):
            nodes = graph.adjustment_set(cause, outcome)
            if nodes is not None and nodes.kind == "optimal":
                assert all(dag.adjustment_set(cause, outcome) == nodes for dag in dags)


def test_optimal_set_includes_parent_forced_by_acyclicity():
    nodes = parse_partial("x -> y; w -> u -> y; w -- y; a -- w -- b").adjustment_set("x", "y")
    assert nodes == {"u", "w"}
    assert nodes.kind == "optimal"


def test_each_dag_has_one_case_that_identifies_its_effect(graphs_with_dags):
    for graph, dags in graphs_with_dags:
        cases = identify_effect(graph, "v0", "v1").cases
        for dag in dags:
            (case,) = [case for case in cases if set(case.assumed_edges) <= set(dag.edges)]
            if case.has_zero_effect:
                assert "v1" not in dag.descendants("v0")
            elif case.adjustment_set is not None:
                assert dag.is_adjustment_set("v0", "v1", case.adjustment_set)
            else:
                assert graph.latent


def test_effect_includes_orientation_with_new_v_structure():
    simulation = sepset.simulate("a -> x <- z; x -> y <- z", rows=20_000, seed=1)
    effect = sepset.effect(simulation.data, parse_partial("a -> x -- z; x -> y <- z"), "x", "y")
    assert len(effect.possible) == 2
    assert pytest.approx(simulation.weights["x", "y"], abs=0.03) in effect.possible


def test_effect_enumerates_eight_possible_confounders():
    names = " ".join(f"z{index}" for index in range(8))
    graph = parse_partial(f"x -- {{{names}}} -> y")
    assert len(identify_effect(graph, "x", "y").cases) == 2**8


def test_effect_has_one_case_in_which_outcome_is_parent_of_cause():
    cases = identify_effect(parse_partial("x -- {a b} -> y; x -- y"), "x", "y").cases
    assert sum(case.has_zero_effect for case in cases) == 1


def test_check_does_not_test_ambiguous_triple():
    data = sepset.simulate("a -> b <- c; b -> d", rows=2000, seed=1).data
    assert sepset.check(data, Graph.parse("a -- b -- c; b -> d")).rejected
    result = sepset.check(data, parse_partial("a -- b -- c; b -> d"))
    assert len(result.tests) == 2
    assert not result.rejected


@pytest.mark.parametrize("against", ["auto", "class"])
def test_compare_takes_partial_graph_as_given_and_truth_as_cpdag(against):
    comparison = sepset.compare(parse_partial("a -- b -> c"), "a -> b -> c", against=against)
    assert comparison.against == "class"
    assert comparison.shd == 1
