"""A DAG with its score, and the changes that refinements made to it."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from sepset.graph.pdag import Pdag
from sepset.runtime.arrays import Floats, Ints
from sepset.scores.base import INFEASIBLE_COST, LocalScore


class ChangeKind(Enum):
    """What a refinement did to an edge."""

    REVERSED_AT_WEAK_COLLIDER = auto()
    REMOVED_AS_OUTLIER_DRIVEN = auto()
    ADDED_AS_INTERACTION = auto()


class EdgeChange(NamedTuple):
    """A change to the edge `parent` -> `child`."""

    kind: ChangeKind
    parent: int
    child: int
    gain: float | None = None
    """For an added edge, its gain in deviance under the model that found it."""


@dataclass(frozen=True)
class ScoredDag:
    """The output of a score-based search."""

    score: LocalScore
    keys: Floats
    """Sorting the nodes by these gives a causal order."""
    models: list[list[int]]
    """The terms of each node."""
    cost: float
    candidate_pairs: Ints
    """The unordered pairs that the search considered."""
    changes: tuple[EdgeChange, ...] = ()

    def get_parents(self, node: int) -> set[int]:
        """Return the variables of the terms of `node`."""
        return set(self.score.term_variables[self.models[node]].tolist())

    def get_terms_without(self, node: int, parent: int) -> list[int]:
        """Return the terms of `node` that do not belong to `parent`."""
        return [term for term in self.models[node] if self.score.term_variables[term] != parent]

    def compute_edge_gain(self, parent: int, node: int) -> float:
        """Return the cost of `node` without `parent` minus its cost with `parent`."""
        model, reduced_model = self.models[node], self.get_terms_without(node, parent)
        full_models = [model]
        if reduced_model == model:
            full_models = [[*model, term] for term in self.score.get_terms(parent)]
        reduced_cost, *full_costs = self.score.compute_costs(node, [reduced_model, *full_models])
        return max(reduced_cost - min(full_costs), -INFEASIBLE_COST)

    def to_pdag(self) -> Pdag:
        """Return the graph, including the interaction edges that the score cannot represent."""
        nodes = range(len(self.models))
        edges = [(parent, node) for node in nodes for parent in self.get_parents(node)]
        edges += [
            (change.parent, change.child)
            for change in self.changes
            if change.kind is ChangeKind.ADDED_AS_INTERACTION
        ]
        return Pdag(len(nodes), [(parent, node, "->") for parent, node in edges])
