"""Adjustment sets by the generalized adjustment criterion (Perković et al., 2018).

A set is valid if the graph is amenable, the set contains no forbidden node, and it blocks every
proper non-causal path. In an amenable graph, any member of the class decides the last two
conditions.

With selection variables S, a set Z is valid if the union of Z and S is. It then identifies the
effect in the selected population.
"""

from dataclasses import dataclass

from sepset.graph.amenability import SELECTION_EDGE_KINDS, find_nonamenable_edge
from sepset.graph.edges import TO_CHILD, TO_PARENT, Edge
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.paths import Path, find_open_path
from sepset.graph.separators import find_separator
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_name_set, format_names
from sepset.runtime.messages import Message, render_message


class _NodeSetMessage(Message):
    nodes: frozenset[str]

    @property
    def formatted_nodes(self) -> str:
        return format_name_set(self.nodes)


class ValidAdjustmentSet(_NodeSetMessage):
    template = "{formatted_nodes} blocks every non-causal path."


class ForbiddenNodesInSet(_NodeSetMessage):
    template = "{formatted_nodes} lies on or below a causal path."


class SelectionOnForbiddenNodes(_NodeSetMessage):
    template = (
        "the sample is selected on {formatted_nodes}, which can lie on or below a causal path. "
        "Adjustment does not remove that selection bias."
    )


class LatentNodesInSet(_NodeSetMessage):
    template = "{formatted_nodes} is latent."


class OpenNoncausalPath(Message):
    template = "the non-causal path {path} is open."
    path: Path


class OpenNoncausalPathInMember(OpenNoncausalPath):
    template = "the non-causal path {path} is open in a member of the equivalence class."


class CanonicalSetInvalid(Message):
    template = "even given all observed non-forbidden ancestors, {violation}"
    violation: Message


class UnorientedFirstEdge(Message):
    template = "the edge {edge} may or may not start a causal path to the outcome."
    edge: Edge


class InvisibleFirstEdge(Message):
    template = "the edge {edge} starts a causal path to the outcome, and may be confounded."
    edge: Edge


class SelectionBiasEdge(Message):
    template = "the edge {edge} indicates selection bias, which adjustment does not remove."
    edge: Edge


@dataclass(frozen=True)
class Verdict:
    """A Boolean result with its explanation. Its truth value is `holds`."""

    holds: bool
    explanation: Message

    @property
    def reason(self) -> str:
        """The text of `explanation`."""
        return render_message(self.explanation)

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        return f"{'Yes' if self.holds else 'No'}: {self.reason}"


class AdjustmentProblem:
    """Covariate adjustment for the total effect of the treatments `x` on the outcomes `y`."""

    def __init__(self, graph: MixedGraph, x: list[int], y: list[int]) -> None:
        self.graph = graph
        self.x = x
        self.y = y
        if latent_endpoints := graph.latent_indices.intersection([*x, *y]):
            names = format_names(graph.get_names(latent_endpoints))
            raise InputError(f"The cause and the outcome must be observed, but {names} is latent.")
        self._analyze_causal_paths()
        self.excluded_nodes = self.forbidden_nodes.union(graph.latent_indices, y)
        """The nodes that no adjustment set can contain."""
        self.forbidden_selected_nodes = self.forbidden_nodes.intersection(graph.selected_indices)
        """The selection variables that rule out adjustment."""

    def _analyze_causal_paths(self) -> None:
        graph, x, y = self.graph, self.x, self.y
        reachability = graph.representative.reachability
        self.nonamenable_edge = find_nonamenable_edge(graph, x, y)
        """An edge that rules out adjustment, or None."""
        descendants = reachability.find_reachable(x, TO_CHILD).difference(x)
        self.causal_path_nodes = descendants & reachability.find_reachable(y, TO_PARENT, excluded=x)
        """The nodes on proper causal paths from `x` to `y`, except `x`."""
        ancestry = graph.possible_ancestry if graph.kind == "pag" else reachability
        self.forbidden_nodes = ancestry.find_reachable(self.causal_path_nodes, TO_CHILD).union(x)
        """`x` and the possible descendants of `causal_path_nodes`."""
        self.back_door_graph = self._build_back_door_graph()

    def find_set(
        self, included: list[int] | None = None, *, smallest: bool = False
    ) -> set[int] | None:
        """Return a minimal (or `smallest`) valid set that contains `included`, or None."""
        if self.nonamenable_edge or self.forbidden_selected_nodes:
            return None
        selected = self.graph.selected_indices
        nodes = self._find_separator([*(included or ()), *selected], smallest=smallest)
        return None if nodes is None else nodes.difference(selected)

    def _find_separator(self, included: list[int], *, smallest: bool) -> set[int] | None:
        query = self.x, self.y, included
        reachability = self.back_door_graph.reachability
        return find_separator(reachability, query, self.excluded_nodes, smallest=smallest)

    def check_set(self, nodes: list[int]) -> Verdict:
        """Return whether `nodes` is a valid adjustment set."""
        graph = self.graph
        if self.nonamenable_edge or self.forbidden_selected_nodes:
            return self.check_existence()
        if forbidden_nodes := self.forbidden_nodes.intersection(nodes):
            return Verdict(False, ForbiddenNodesInSet(graph.get_names(forbidden_nodes)))
        if latent_nodes := graph.latent_indices.intersection(nodes):
            return Verdict(False, LatentNodesInSet(graph.get_names(latent_nodes)))
        given = list(dict.fromkeys([*nodes, *graph.selected_indices]))
        if (violation := self._describe_open_path(given)) is not None:
            return Verdict(False, violation)
        return Verdict(True, ValidAdjustmentSet(graph.get_names(nodes) - graph.selected))

    def check_existence(self) -> Verdict:
        """Return whether a valid adjustment set exists."""
        if edge := self.nonamenable_edge:
            if edge.kind == "->":
                return Verdict(False, InvisibleFirstEdge(edge))
            if edge.kind in SELECTION_EDGE_KINDS and self.graph.kind in ("mag", "pag"):
                return Verdict(False, SelectionBiasEdge(edge))
            return Verdict(False, UnorientedFirstEdge(edge))
        if selected := self.forbidden_selected_nodes:
            return Verdict(False, SelectionOnForbiddenNodes(self.graph.get_names(selected)))
        if (minimal_set := self.find_set()) is not None:
            return self.check_set(sorted(minimal_set))
        endpoints = [*self.x, *self.y, *self.graph.selected_indices]
        ancestors = self.back_door_graph.reachability.find_reachable(endpoints, TO_PARENT)
        canonical_set = sorted(ancestors - self.excluded_nodes)
        return Verdict(False, CanonicalSetInvalid(self.check_set(canonical_set).explanation))

    def _describe_open_path(self, nodes: list[int]) -> Message | None:
        """Describe a proper non-causal path that `nodes` does not block, or return None."""
        path = find_open_path(self.back_door_graph, (self.x, self.y, nodes))
        if path is None:
            return None
        if self.graph.representative is self.graph:
            return OpenNoncausalPath(path)
        return OpenNoncausalPathInMember(path)

    def _build_back_door_graph(self) -> MixedGraph:
        """Return the representative graph without the first edge of each proper causal path."""
        graph, treatments = self.graph.representative, set(self.x)
        edges = [
            edge
            for edge, (source, target, kind) in zip(graph.edges, graph.indexed_edges, strict=True)
            if not (kind == "->" and source in treatments and target in self.causal_path_nodes)
        ]
        return MixedGraph.from_validated(graph.nodes, edges, graph.kind)
