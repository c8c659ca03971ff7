"""Fits every node on every parent set, and tests the residuals."""

import math
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from sepset.mechanisms.additive_noise import (
    ParentRegression,
    Regressor,
    compute_noise_gain,
    has_point_mass,
)
from sepset.runtime.arrays import Floats
from sepset.runtime.executor import Executor

Nodes: TypeAlias = tuple[int, ...]

MAX_RESIDUAL_RATIO = 20
"""The largest absolute residual over the median one, up to which a Gaussian likelihood is used.
That is 13 standard deviations of Gaussian noise."""
BAYES_FACTOR_SAFETY = 4
"""Multiplies an inverse Bayes factor that serves as a p-value. Empirical: the hyperparameters are
fitted rather than integrated out, which overstates the factor."""


class ModelTests(NamedTuple):
    """The tests and the costs of all local models."""

    log_p: dict[tuple[int, Nodes, Nodes], float]
    """By (node, parents, predecessors): the test of the residuals against the predecessors."""
    costs: dict[tuple[int, Nodes], float]
    """By (node, parents): minus twice the log marginal likelihood."""
    point_mass_nodes: frozenset[int]
    row_count: int


def run_model_tests(columns: Floats, regressor: Regressor, executor: Executor) -> ModelTests:
    """Test the residuals of each node and parent set against each superset of the parents.

    HSIC has little power against a weak omitted parent. So a model is also rejected if one with
    more parents is much more likely: the inverse of that Bayes factor bounds a p-value.
    """
    nodes = tuple(range(len(columns)))
    node_sets = list_subsets(nodes)[:-1]
    embeddings = {node_set: ParentRegression(columns[list(node_set)]) for node_set in node_sets}
    point_mass_nodes = frozenset(node for node in nodes if has_point_mass(columns[node]))
    tests = ModelTests({}, {}, point_mass_nodes, columns.shape[1])
    gaussian_costs: dict[tuple[int, Nodes], float] = {}

    def test_parent_set(parents: Nodes) -> None:
        regression = ParentRegression(columns[list(parents)], regressor)
        for node in set(nodes).difference(parents):
            residuals = regression.compute_residuals(columns[node])
            cost = regression.compute_deviance(columns[node])
            tests.costs[node, parents] = cost - compute_noise_gain(residuals, len(node_sets))
            deviations = abs(residuals - np.median(residuals))
            if deviations.max() <= MAX_RESIDUAL_RATIO * np.median(deviations):
                gaussian_costs[node, parents] = cost
            residual_embedding = ParentRegression(residuals[None])
            for predecessors in node_sets:
                if node not in predecessors and set(parents) <= set(predecessors):
                    log_p = embeddings[predecessors].test_independence(residual_embedding)
                    tests.log_p[node, parents, predecessors] = log_p

    executor.map(test_parent_set, node_sets, "Testing models", inline=regressor is not None)
    for (node, parents, predecessors), log_p in tests.log_p.items():
        supersets = [other for other in list_subsets(predecessors) if set(other) > set(parents)]
        for superset in supersets:
            if (node, parents) in gaussian_costs and (node, superset) in gaussian_costs:
                gain = min(
                    costs[node, parents] - costs[node, superset]
                    for costs in (gaussian_costs, tests.costs)
                )
                log_p = min(log_p, math.log(BAYES_FACTOR_SAFETY * len(supersets)) - gain / 2)
        tests.log_p[node, parents, predecessors] = log_p
    return tests


def list_subsets(nodes: Nodes) -> list[Nodes]:
    """Return all subsets of `nodes`, by increasing size."""
    return [subset for size in range(len(nodes) + 1) for subset in combinations(nodes, size)]
