"""Adjustment sets, compared with population regressions in random linear Gaussian models."""

import numpy as np
import pytest

from sepset import Graph
from sepset.graph.adjustment import ForbiddenNodesInSet, OpenNoncausalPath, UnorientedFirstEdge
from sepset.graph.optimal_adjustment import NoOptimalSet
from tests import truth

MEDIATION_GRAPH = Graph.parse("X -> M -> Y; Z -> X; Z -> M")


def compute_regression(model, causes, outcome, covariates):
    """Return the coefficients of `causes`, and the asymptotic variance of the first."""
    covariance, _, indices = model
    predictors = [indices[node] for node in (*causes, *covariates)]
    response = indices[outcome]
    precision = np.linalg.inv(covariance[np.ix_(predictors, predictors)])
    cross_covariance = covariance[predictors, response]
    coefficients = precision @ cross_covariance
    residual_variance = covariance[response, response] - coefficients @ cross_covariance
    return coefficients[: len(causes)], residual_variance * precision[0, 0]


def compute_asymptotic_variance(model, causes, outcome, covariates):
    return compute_regression(model, causes, outcome, covariates)[1]


def is_unbiased(model, causes, outcome, covariates):
    """Return whether the regression coefficients of `causes` equal their total effects."""
    _, weights, indices = model
    cause_indices = [indices[node] for node in causes]
    intervened_weights = weights.copy()
    intervened_weights[:, cause_indices] = 0
    total_effects = np.linalg.inv(np.eye(len(weights)) - intervened_weights)
    expected = total_effects[cause_indices, indices[outcome]]
    coefficients, _ = compute_regression(model, causes, outcome, covariates)
    return np.allclose(coefficients, expected, rtol=1e-8, atol=1e-9)


def check_adjustment_queries(graph, models, causes, outcome):
    """Assert that every adjustment query agrees with `models`, and return the valid sets."""
    candidates = set(graph.nodes) - {*causes, outcome} - graph.latent
    subsets = [set(subset) for subset in truth.iter_subsets(candidates)]
    valid_sets = [
        subset
        for subset in subsets
        if all(is_unbiased(model, causes, outcome, subset) for model in models)
    ]
    accepted_sets = [
        subset for subset in subsets if graph.is_adjustment_set(causes, outcome, subset)
    ]
    assert accepted_sets == valid_sets
    assert bool(graph.adjustable(causes, outcome)) == bool(valid_sets)
    sets_by_kind = {
        kind: graph.adjustment_set(causes, outcome, kind=kind)
        for kind in ("optimal", "minimal", "smallest")
    }
    if valid_sets:
        assert all(nodes in valid_sets for nodes in sets_by_kind.values())
        assert not any(nodes < sets_by_kind["minimal"] for nodes in valid_sets)
        assert len(sets_by_kind["smallest"]) == min(map(len, valid_sets))
    else:
        assert all(nodes is None for nodes in sets_by_kind.values())
    return valid_sets


def find_uniformly_optimal_sets(rng, graph, outcome, valid_sets, model_count):
    """Return the sets with minimum variance for v0 in each of `model_count` random models."""
    optimal_sets = list(valid_sets)
    for _ in range(model_count):
        model = truth.make_linear_model(rng, graph)
        variances = {
            frozenset(nodes): compute_asymptotic_variance(model, ["v0"], outcome, nodes)
            for nodes in valid_sets
        }
        threshold = min(variances.values()) * (1 + 1e-8)
        optimal_sets = [nodes for nodes in optimal_sets if variances[frozenset(nodes)] < threshold]
        if not optimal_sets:
            break
    return optimal_sets


@pytest.mark.parametrize("cause_count", [1, 2])
def test_adjustment_matches_regression_with_latent_confounders(cause_count):
    rng = np.random.default_rng(cause_count)
    for _ in range(300):
        admg = truth.make_random_admg(rng, 7, 0.35, 0.08)
        graph = Graph.from_edges(admg.edges, nodes=admg.nodes, latent="v6")
        causes = graph.nodes[1 : 1 + cause_count]
        check_adjustment_queries(graph, [truth.make_linear_model(rng, graph)], causes, "v0")


@pytest.mark.parametrize("cause_count", [1, 2])
def test_pdag_adjustment_matches_regression_in_every_extension(cause_count):
    rng = np.random.default_rng(cause_count)
    for _ in range(400):
        dag = truth.make_random_dag(rng, 6, 0.45)
        required_arcs = {edge[:2] for edge in dag.edges if rng.random() < 0.2}
        dags = [arcs for arcs in truth.find_equivalent_dags(dag) if required_arcs <= arcs]
        models = [
            truth.make_linear_model(rng, Graph(sorted(arcs), nodes=dag.nodes)) for arcs in dags
        ]
        pdag = truth.merge_dags(dags, dag.nodes)
        causes = dag.nodes[1 : 1 + cause_count]
        valid_sets = check_adjustment_queries(pdag, models, causes, "v0")
        adjustment_set = pdag.adjustment_set(causes, "v0")
        if valid_sets and adjustment_set.kind == "optimal":
            for model in models:
                variance = compute_asymptotic_variance(model, causes, "v0", adjustment_set)
                min_variance = min(
                    compute_asymptotic_variance(model, causes, "v0", nodes) for nodes in valid_sets
                )
                assert variance == pytest.approx(min_variance)


def test_set_is_optimal_iff_it_minimizes_variance_for_all_parameters():
    rng = np.random.default_rng(3)
    observed_kinds = set()
    for _ in range(250):
        graph = truth.make_random_admg(rng, 6, 0.25, 0.2)
        outcome = min(graph.descendants("v0"), default=None)
        if outcome is None or (adjustment_set := graph.adjustment_set("v0", outcome)) is None:
            continue
        model = truth.make_linear_model(rng, graph)
        valid_sets = check_adjustment_queries(graph, [model], ["v0"], outcome)
        if adjustment_set.kind == "optimal":
            optimal_sets = find_uniformly_optimal_sets(rng, graph, outcome, valid_sets, 30)
            assert adjustment_set in optimal_sets, graph
        else:
            assert not find_uniformly_optimal_sets(rng, graph, outcome, valid_sets, 3000), graph
        observed_kinds.add(adjustment_set.kind)
    assert observed_kinds == {"optimal", "valid"}


def test_mag_adjustment_requires_visible_first_edge():
    assert Graph.parse("x -> y", kind="mag").adjustment_set("x", "y") is None
    assert Graph.parse("z -> x -> y", kind="mag").adjustment_set("x", "y") == set()


def test_adjustment_set_excludes_mediator():
    assert MEDIATION_GRAPH.adjustment_set("X", "Y") == {"Z"}


def test_verdict_reports_forbidden_mediator():
    verdict = MEDIATION_GRAPH.is_adjustment_set("X", "Y", ["Z", "M"])
    assert verdict.explanation == ForbiddenNodesInSet(frozenset({"M"}))


def test_verdict_reports_open_back_door_path():
    explanation = MEDIATION_GRAPH.is_adjustment_set("X", "Y", []).explanation
    assert isinstance(explanation, OpenNoncausalPath)
    assert str(explanation.path) == "X <- Z -> M -> Y"


def test_adjustable_reports_latent_confounding():
    assert "X <-> Y" in Graph.parse("X -> Y; X <-> Y").adjustable("X", "Y").reason


def test_adjustable_reports_undirected_first_edge():
    graph = Graph.parse("X -- Y")
    assert graph.adjustable("X", "Y").explanation == UnorientedFirstEdge(graph.edges[0])


def test_adjustment_set_reports_that_no_set_is_optimal():
    adjustment_set = Graph.parse("X -> Y; Z1 -> X; Z1 -> Z2; Z2 <-> Y").adjustment_set("X", "Y")
    assert adjustment_set.diagnostic == NoOptimalSet()
    assert adjustment_set.note.startswith("No set is optimal")
