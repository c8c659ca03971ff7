"""Each returned set must give the true effect in a linear model with latent confounders."""

from itertools import combinations

import numpy as np
import pytest

from sepset import Graph
from sepset.graph.adjustment import AdjustmentProblem
from sepset.graph.latent_identification import find_front_door_set, find_instruments

NODE_COUNT = 6


def sample_linear_model(rng):
    """Return an ADMG, the matrix of its total effects, and its covariance matrix."""
    weights, noise_covariance, edges = np.zeros((NODE_COUNT, NODE_COUNT)), np.eye(NODE_COUNT), []
    for a, b in combinations(range(NODE_COUNT), 2):
        if rng.random() < 0.4:
            weights[a, b] = rng.uniform(0.5, 1)
            edges.append((f"v{a}", f"v{b}", "->"))
        if rng.random() < 0.2:
            noise_covariance[a, b] = noise_covariance[b, a] = rng.uniform(0.1, 0.2)
            edges.append((f"v{a}", f"v{b}", "<->"))
    effects = np.linalg.inv(np.eye(NODE_COUNT) - weights)
    graph = Graph(edges, nodes=[f"v{node}" for node in range(NODE_COUNT)])
    return graph, effects, effects.T @ noise_covariance @ effects


def regress(covariance, response, predictors, covariates):
    columns = [*predictors, *covariates]
    gram = covariance[np.ix_(columns, columns)]
    return np.linalg.solve(gram, covariance[columns, response])[: len(predictors)]


def test_identifying_sets_give_true_effect():
    rng, x, y = np.random.default_rng(0), 2, 5
    front_door_count = instrument_count = 0
    for _ in range(800):
        graph, effects, covariance = sample_linear_model(rng)
        problem = AdjustmentProblem(graph, [x], [y])
        if not problem.causal_path_nodes or problem.find_set() is not None:
            continue
        if sets := find_front_door_set(problem):
            mediators, covariates = sets
            first = [regress(covariance, node, [x], covariates)[0] for node in mediators]
            second = regress(covariance, y, mediators, [x, *covariates])
            assert second @ first == pytest.approx(effects[x, y])
            front_door_count += 1
        if sets := find_instruments(problem):
            reduced, first = (regress(covariance, node, *sets) for node in (y, x))
            assert reduced / first == pytest.approx(effects[x, y])
            instrument_count += 1
    assert front_door_count > 5
    assert instrument_count > 20


@pytest.mark.parametrize(
    ("text", "mediators"),
    [
        ("x -> {a b} -> y; x <-> y", {"a", "b"}),
        ("x -> a -> b -> y; x <-> y; x <-> b", {"a"}),
        ("x -> a -> y; x <-> y; w -> {x a}", {"a"}),
        ("x -> a -> y; x <-> y; x -> y", None),
        ("x -> a -> y; x <-> y; a <-> y", None),
    ],
)
def test_front_door_criterion(text, mediators):
    graph = Graph.parse(text)
    sets = find_front_door_set(AdjustmentProblem(graph, *graph.resolve_query("x", "y")[:2]))
    assert (sets and graph.get_names(sets.nodes)) == mediators
