"""Incremental orientation of a skeleton, with cycle checks and a reason for each arrow."""

from collections.abc import Container, Sequence

import numpy as np

from sepset.graph import meek
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import sort_edges
from sepset.graph.equivalence import is_cpdag
from sepset.graph.mixed_graph import to_named_edges
from sepset.graph.pdag import Pdag
from sepset.knowledge.constraints import Constraints
from sepset.results.evidence import Conflict
from sepset.runtime.messages import Message
from sepset.search.diagnostics import OrientedByKnowledge
from sepset.search.orientation.messages import (
    ClosesCycle,
    KnowledgeClosesCycle,
    MeekRulesDisagree,
    OrientedByCollider,
    OrientedByMeekRule,
    OrientedByNoise,
    make_meek_premise,
)
from sepset.search.orientation.reasons import (
    ColliderReason,
    KnowledgeReason,
    MeekReason,
    NoiseReason,
    OrientationReason,
)


class Orientation:
    """A partially directed graph under construction."""

    def __init__(self, graph: Pdag, names: Sequence[str]) -> None:
        self.graph, self.names = graph, names
        self.reasons: dict[tuple[int, int], OrientationReason] = {}
        self.conflicts: list[Conflict] = []
        self.frozen: set[tuple[int, int]] = set()
        """Both directions of each edge that has a conflict. No rule may orient it."""
        # Bit a of entry b is set if a is b or an ancestor of b.
        self._ancestor_bitsets = [1 << node for node in range(graph.node_count)]

    @property
    def has_extra_orientations(self) -> bool:
        """Whether some arrow depends on more than conditional independence."""
        return any(
            isinstance(each, KnowledgeReason | NoiseReason) for each in self.reasons.values()
        )

    def has_directed_path(self, source: int, target: int) -> bool:
        """Return whether a directed path leads from `source` to `target`."""
        return bool(self._ancestor_bitsets[target] >> source & 1)

    def orient_edge(self, source: int, target: int, reason: OrientationReason) -> None:
        """Replace source -- target with source -> target."""
        self._record_arrow(source, target, reason)
        self.graph.orient(source, target)

    def record_conflict(self, a: int, b: int, message: Message) -> None:
        """Record a conflict on the edge between `a` and `b`."""
        self.conflicts.append(Conflict(self.names[a], self.names[b], message))

    def freeze_edge(self, a: int, b: int, message: Message) -> None:
        """Record a conflict, and keep the edge between `a` and `b` undirected."""
        self.frozen |= {(a, b), (b, a)}
        self.record_conflict(a, b, message)

    def apply_knowledge(self, constraints: Constraints) -> None:
        """Orient each edge that `constraints` allows in only one direction, required first."""
        if not constraints:
            return
        arcs = [(a, b) for a, others in enumerate(self.graph.undirected) for b in sorted(others)]
        sources, targets = np.array(arcs, np.int64).reshape(-1, 2).T
        forced = np.flatnonzero(~constraints.allows_edges(targets, sources))
        is_required = constraints.requires_edges(sources, targets)[forced]
        for index in forced[np.argsort(~is_required, kind="stable")]:
            source, target = arcs[index]
            if self.has_directed_path(target, source):
                message = KnowledgeClosesCycle(self.names[source], self.names[target])
                self.freeze_edge(source, target, message)
            else:
                self.orient_edge(source, target, KnowledgeReason())

    def apply_meek_rules(self, ambiguous_triples: Container[meek.Triple] = ()) -> None:
        """Apply Meek's rules to closure. An edge on which they disagree stays undirected."""

        def try_orientation(source: int, target: int, match: meek.RuleMatch) -> bool:
            if (source, target) in self.frozen:
                return False
            opposite = meek.find_applicable_rule(self.graph, target, source, ambiguous_triples)
            if opposite is None and not self.has_directed_path(target, source):
                self._record_arrow(source, target, MeekReason(*match))
                return True
            message = MeekRulesDisagree(
                source=self.names[source],
                target=self.names[target],
                premise=self._make_premise(source, target, *match),
                objection=self._make_premise(target, source, *opposite)
                if opposite
                else ClosesCycle(),
            )
            self.freeze_edge(source, target, message)
            return False

        meek.apply_rules(
            self.graph, ambiguous_triples=ambiguous_triples, should_orient=try_orientation
        )

    def explain_arrow(self, source: int, target: int) -> Message:
        """Return the reason for source -> target, with variable names."""
        names = self.names
        match self.reasons[source, target]:
            case KnowledgeReason():
                return OrientedByKnowledge()
            case ColliderReason(other_parent):
                return OrientedByCollider(names[source], names[target], names[other_parent])
            case MeekReason(rule, nodes):
                return OrientedByMeekRule(rule, self._make_premise(source, target, rule, nodes))
            case NoiseReason():
                return OrientedByNoise()

    def to_graph(self, header: Sequence[str]) -> CausalGraph:
        """Return the named graph in `header` order, with the most specific valid kind."""
        edges = sort_edges(to_named_edges(self.graph, self.names), header)
        if is_cpdag(self.graph):
            return CausalGraph.from_validated(header, edges, "cpdag")
        is_dag = self.has_extra_orientations and not any(self.graph.undirected)
        return CausalGraph.from_validated(header, edges, "dag" if is_dag else "pdag")

    def _make_premise(self, source: int, target: int, rule: int, nodes: Sequence[int]) -> Message:
        return make_meek_premise(rule, [self.names[node] for node in (source, target, *nodes)])

    def _record_arrow(self, source: int, target: int, reason: OrientationReason) -> None:
        self.reasons[source, target] = reason
        bitsets, new_ancestors = self._ancestor_bitsets, self._ancestor_bitsets[source]
        descendants = [target]
        for node in descendants:
            if not bitsets[node] >> source & 1:
                bitsets[node] |= new_ancestors
                descendants.extend(self.graph.children[node])


def orient_equivalence_class(
    dag: Pdag, names: Sequence[str], constraints: Constraints
) -> Orientation:
    """Keep the arrows of `dag` that are in every equivalent DAG that `constraints` allows."""
    edges = sorted(dag.iter_edges())
    orientation = Orientation(Pdag(dag.node_count, [(a, b, "--") for a, b, _ in edges]), names)
    orientation.apply_knowledge(constraints)
    for source, target, _ in edges:
        if target in orientation.graph.undirected[source] and dag.is_in_v_structure(source, target):
            other_parent = min(dag.parents[target] - dag.adjacent[source] - {source})
            orientation.orient_edge(source, target, ColliderReason(other_parent))
    orientation.apply_meek_rules()
    return orientation
