"""Adjustment sets that are valid in every acyclic orientation of a graph of kind "partial".

Call an edge x -> v out of a treatment *removable* for a set Z if Z contains no possible descendant
of v. In every DAG, a proper path that starts with such an edge is causal, or is blocked at its
first collider. So Z is valid in every DAG if each edge that may start a causal path is removable,
and Z separates x from y in the union graph without the removable edges.

The criterion is sound. It is incomplete where the union graph has an open path, or a directed path,
that no acyclic orientation has.
"""

from collections.abc import Collection, Iterator

from sepset.graph.adjustment import (
    AdjustmentProblem,
    ForbiddenNodesInSet,
    OpenNoncausalPath,
    Verdict,
)
from sepset.graph.edges import TO_CHILD, TO_PARENT, Edge
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.paths import find_open_path
from sepset.graph.separators import find_separator
from sepset.runtime.messages import Message


class PossiblyOpenNoncausalPath(OpenNoncausalPath):
    template = "the non-causal path {path} may be open, depending on the undirected edges."


class PossiblyForbiddenNodesInSet(ForbiddenNodesInSet):
    template = "{formatted_nodes} may lie on or below a causal path."


def create_adjustment_problem(graph: MixedGraph, x: list[int], y: list[int]) -> AdjustmentProblem:
    """Return the adjustment problem for a graph of any kind."""
    if graph.ambiguous_triple:
        return PartialAdjustmentProblem(graph, x, y)
    if graph.kind == "partial":
        # Its DAGs are Markov equivalent, so the complete criterion for a PDAG applies.
        closed_graph = graph.to_closed_pdag()
        graph = graph.with_edges(closed_graph, "pdag" if any(closed_graph.undirected) else "dag")
    return AdjustmentProblem(graph, x, y)


class PartialAdjustmentProblem(AdjustmentProblem):
    """Adjustment in a partial graph whose DAGs are not all Markov equivalent.

    `causal_path_nodes` and `forbidden_nodes` contain the union of their values over those DAGs.
    """

    def _analyze_causal_paths(self) -> None:
        graph, x = self.graph, self.x
        union_index = graph.separation_graph.reachability
        self._closed_graph = graph.to_closed_pdag()
        self._descendants_by_edge: dict[tuple[int, int], set[int]] = {}
        """For each possible edge out of a treatment, the possible descendants of its target."""
        self._causal_edges: list[tuple[int, int]] = []
        """The edges that may start a proper causal path."""
        self.causal_path_nodes = set()
        self.forbidden_nodes = set(x)
        for treatment in x:
            for child in sorted(union_index.get_neighbors([treatment], TO_CHILD).difference(x)):
                # Given treatment -> child, a directed path from child to these would close a cycle.
                ancestors = graph.reachability.find_reachable([treatment, child], TO_PARENT)
                descendants = union_index.find_reachable([child], TO_CHILD, excluded=ancestors)
                self._descendants_by_edge[treatment, child] = descendants
                excluded = ancestors.union(x) - {child}
                path_nodes = union_index.find_reachable([child], TO_CHILD, excluded)
                if outcomes := path_nodes.intersection(self.y):
                    path_nodes &= union_index.find_reachable(outcomes, TO_PARENT, excluded)
                    self._causal_edges.append((treatment, child))
                    self.causal_path_nodes |= path_nodes
                    self.forbidden_nodes |= descendants
        # Branching first on an edge to an outcome yields one zero-effect case instead of many.
        self._causal_edges.sort(key=lambda edge: edge[1] not in self.y)
        self.nonamenable_edge = next(self._iter_undirected_edges(self._causal_edges), None)
        self.back_door_graph = self._remove_edges(self._causal_edges)

    @property
    def undirected_treatment_edges(self) -> list[Edge]:
        """The edges at a treatment whose orientation differs among the DAGs."""
        return list(self._iter_undirected_edges(self._descendants_by_edge))

    @property
    def definite_causal_parents(self) -> set[int]:
        """The nodes that are a parent of one of `causal_path_nodes` in all DAGs."""
        return set().union(*(self._closed_graph.parents[node] for node in self.causal_path_nodes))

    @property
    def has_invariant_causal_paths(self) -> bool:
        """Whether `causal_path_nodes` and their parents are the same in all DAGs."""
        return not any(self._closed_graph.undirected[node] for node in self.causal_path_nodes)

    def _find_separator(self, included: list[int], *, smallest: bool) -> set[int] | None:
        # A set of non-descendants makes every edge removable, as in Pearl's back-door criterion.
        descendants = set().union(*self._descendants_by_edge.values())
        back_door_set = find_separator(
            self._remove_edges(self._find_removable_edges(included)).reachability,
            (self.x, self.y, included),
            self.excluded_nodes | descendants,
            smallest=smallest,
        )
        if back_door_set is not None and not smallest:
            return back_door_set
        general_set = super()._find_separator(included, smallest=smallest)
        valid_sets = [nodes for nodes in (back_door_set, general_set) if nodes is not None]
        return min(valid_sets, key=len, default=None)

    def check_set(self, nodes: list[int]) -> Verdict:
        """Return whether `nodes` is a valid adjustment set in every DAG."""
        forbidden_names = self.graph.get_names(self.forbidden_nodes.intersection(nodes))
        if forbidden_names and not (self.nonamenable_edge or self.forbidden_selected_nodes):
            return Verdict(False, PossiblyForbiddenNodesInSet(forbidden_names))
        return super().check_set(nodes)

    def _describe_open_path(self, nodes: list[int]) -> Message | None:
        back_door_graph = self._remove_edges(self._find_removable_edges(nodes))
        path = find_open_path(self.graph, (self.x, self.y, nodes), back_door_graph)
        return None if path is None else PossiblyOpenNoncausalPath(path)

    def _find_removable_edges(self, nodes: list[int]) -> list[tuple[int, int]]:
        return [
            edge
            for edge, descendants in self._descendants_by_edge.items()
            if descendants.isdisjoint(nodes)
        ]

    def _iter_undirected_edges(self, pairs: Collection[tuple[int, int]]) -> Iterator[Edge]:
        for source, target in pairs:
            if target in self._closed_graph.undirected[source]:
                yield self.graph.get_edges_by_index(source, target)[0]

    def _remove_edges(self, pairs: Collection[tuple[int, int]]) -> MixedGraph:
        """Return the union graph without the directed edges `pairs`."""
        union_graph, removed_pairs = self.graph.separation_graph, set(pairs)
        edges = [
            edge
            for edge, indexed_edge in zip(union_graph.edges, union_graph.indexed_edges, strict=True)
            if indexed_edge[:2] not in removed_pairs
        ]
        return MixedGraph.from_validated(union_graph.nodes, edges, union_graph.kind)
