"""Enumerates the DAGs that pass their additive noise tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations, product, takewhile
from typing import TypeAlias

import numpy as np

from sepset.graph.topological import find_descendants
from sepset.knowledge.constraints import Constraints
from sepset.mechanisms.additive_noise import compute_deviance_margin
from sepset.search.functional.anm.model_tests import ModelTests, Nodes, list_subsets

Dag: TypeAlias = tuple[Nodes, ...]
"""The parents of each node."""

RIVAL_LEVEL_FRACTION = 0.05
"""Of alpha. A rival DAG is ruled out only below this level: a marginal rejection is not enough."""


@dataclass(frozen=True)
class DagEnumeration:
    """The DAGs that `constraints` allows, ranked by edge count and then by cost."""

    tests: ModelTests
    alpha: float
    constraints: Constraints

    def iter_accepted(self) -> Iterator[Dag]:
        """Yield the DAGs that pass at level `alpha`, in rank order."""
        return (dag for dag in self._candidates if self._passes_tests(dag, self.alpha))

    @cached_property
    def best_dag(self) -> Dag | None:
        """The accepted DAG with the best rank."""
        return next(self.iter_accepted(), None)

    def iter_rivals(self, dag: Dag) -> Iterator[Dag]:
        """Yield the DAGs that are as simple as `dag`, nearly as likely, and not ruled out."""
        edge_count, cost = self._compute_rank(dag)
        max_rank = edge_count, cost + compute_deviance_margin(edge_count)
        for rival in takewhile(
            lambda other: self._compute_rank(other) <= max_rank, self._candidates
        ):
            if self._passes_tests(rival, self.alpha * RIVAL_LEVEL_FRACTION):
                yield rival

    @cached_property
    def _candidates(self) -> list[Dag]:
        """The DAGs that are not ruled out in at least one of their causal orders."""
        nodes = np.arange(self.constraints.variable_count)
        allowed, required = (
            [set(nodes[row].tolist()) for row in relation(nodes, nodes[:, None])]
            for relation in (self.constraints.allows_edges, self.constraints.requires_edges)
        )
        log_level, dags = math.log(self.alpha * RIVAL_LEVEL_FRACTION), set[Dag]()
        for order in permutations(nodes.tolist()):
            choices = []
            for node in sorted(order):
                predecessors = tuple(sorted(order[: order.index(node)]))
                choices.append(
                    [
                        parents
                        for parents in list_subsets(predecessors)
                        if self.tests.log_p[node, parents, predecessors] > log_level
                        and required[node] <= set(parents) <= allowed[node]
                    ]
                )
            dags.update(product(*choices))
        return sorted(dags, key=lambda dag: (self._compute_rank(dag), dag))

    def _compute_rank(self, dag: Dag) -> tuple[int, float]:
        cost = sum(self.tests.costs[node, parents] for node, parents in enumerate(dag))
        return sum(map(len, dag)), round(cost, 3)

    def _passes_tests(self, dag: Dag, alpha: float) -> bool:
        return all(
            self.tests.log_p[node, parents, find_nondescendants(dag, node)] > math.log(alpha)
            for node, parents in enumerate(dag)
        )


def find_nondescendants(dag: Dag, node: int) -> Nodes:
    """Return the nodes that the noise of `node` must be independent of."""
    descendants = find_descendants(dag, node)
    return tuple(other for other in range(len(dag)) if other not in descendants)


def list_arrows(dag: Dag) -> list[tuple[int, int]]:
    """Return the (parent, child) pairs of `dag`."""
    return [(parent, child) for child, parents in enumerate(dag) for parent in parents]
