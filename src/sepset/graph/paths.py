"""Explanations of d-separation queries in terms of open and blocked paths."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, product
from typing import TYPE_CHECKING, Self

from sepset.graph.edges import (
    ANY_STEP,
    TO_CHILD,
    TO_PARENT,
    Edge,
    format_edge_symbol,
    get_mark,
    get_step_type,
)
from sepset.graph.indexed_graph import Query
from sepset.graph.mixed_graph import MixedGraph
from sepset.runtime.formatting import format_name_set

if TYPE_CHECKING:
    from sepset.graph.reachability import ReachabilityIndex

MAX_PATH_SEARCHES = 5_000
"""Shortest-path searches per enumeration. Empirical: trades run time against completeness."""


class Path(tuple[str, ...]):
    """A path as the tuple of its nodes, with the status of each non-endpoint node."""

    edges: tuple[Edge, ...]
    reasons: dict[str, str]
    """For each non-endpoint node, why it does or does not block the path."""
    blockers: tuple[str, ...]
    """The nodes that block the path."""

    def __new__(
        cls,
        nodes: Sequence[str],
        edges: Sequence[Edge] = (),
        reasons: dict[str, str] | None = None,
        blockers: Sequence[str] = (),
    ) -> Self:
        path = super().__new__(cls, nodes)
        path.edges = tuple(edges)
        path.reasons = reasons or {}
        path.blockers = tuple(blockers)
        return path

    @property
    def nodes(self) -> tuple[str, ...]:
        """The nodes, as a built-in tuple."""
        return tuple(self)

    def __str__(self) -> str:
        tokens = [self[0]]
        for edge, (start, end) in zip(self.edges, pairwise(self), strict=True):
            tokens += [format_edge_symbol(edge, start), end]
        return " ".join(tokens)

    def __repr__(self) -> str:
        return f"<Path {self}>"


@dataclass(frozen=True, repr=False)
class Separation:
    """The result of a d-separation query. Its truth value is `separated`."""

    graph: MixedGraph
    x: tuple[str, ...]
    y: tuple[str, ...]
    given: tuple[str, ...]
    separated: bool
    paths: tuple[Path, ...]
    """The shortest blocked paths if `separated`, and otherwise one open path."""
    complete: bool
    """Whether `paths` contains every path between `x` and `y`."""

    @property
    def verdict(self) -> str:
        """The result as one sentence."""
        x, y = (
            names[0] if len(names) == 1 else format_name_set(names) for names in (self.x, self.y)
        )
        relation = "d-separated" if self.separated else "d-connected"
        given = format_name_set(self.given) if self.given else "nothing"
        if self.graph.ambiguous_triple and not self.separated:
            return f"{x} and {y} may be d-connected given {given}."
        return f"{x} and {y} are {relation} given {given}."

    def __bool__(self) -> bool:
        return self.separated

    def __repr__(self) -> str:
        lines = [self.verdict]
        for path in self.paths:
            lines.append(f"{'Blocked' if path.blockers else 'Open'}: {path}")
            lines += [f"  {node}: {path.reasons[node]}" for node in path.blockers or path.reasons]
        if self.separated and not self.complete:
            lines.append("All other paths are blocked too.")
        elif not self.paths:
            lines.append("No path connects them.")
        return "\n".join(lines)


def find_open_path(
    graph: MixedGraph, query: Query, subgraph: MixedGraph | None = None
) -> Path | None:
    """Return a shortest open path for `query`, or None if its x and y are d-separated.

    `subgraph` restricts the search to a subgraph of `graph.separation_graph`.
    """
    x, y, given = query
    searched_graph = graph.separation_graph if subgraph is None else subgraph
    steps = searched_graph.reachability.find_open_path(x, y, given)
    if steps is None:
        return None
    edges = [
        next(
            edge
            for edge in searched_graph.get_edges_by_index(start, end)
            if get_step_type(edge, graph.nodes[start]) == step_type
        )
        for (start, _), (end, step_type) in pairwise(steps)
    ]
    return _PathAnnotator(graph, given).annotate_path([node for node, _ in steps], edges)


def explain_separation(graph: MixedGraph, query: Query, max_path_count: int) -> Separation:
    """Evaluate `query`, with one open path or at most `max_path_count` blocked paths."""
    x_indices, y_indices, given_indices = query
    x, y, given = (tuple(dict.fromkeys(graph.nodes[node] for node in nodes)) for nodes in query)
    if open_path := find_open_path(graph, query):
        return Separation(graph, x, y, given, separated=False, paths=(open_path,), complete=False)
    annotator = _PathAnnotator(graph, given_indices)
    reachability = graph.separation_graph.reachability
    enumerator = _PathEnumerator(reachability, set(x_indices), set(y_indices))
    all_paths = (path for nodes in enumerator for path in annotator.iter_blocked_paths(nodes))
    paths = tuple(islice(all_paths, max_path_count + 1))
    complete = len(paths) <= max_path_count and enumerator.is_within_budget
    return Separation(
        graph, x, y, given, separated=True, paths=paths[:max_path_count], complete=complete
    )


class _PathAnnotator:
    """Determines which nodes block a path, for a fixed conditioning set."""

    def __init__(self, graph: MixedGraph, given: Collection[int]) -> None:
        self._graph = graph
        self._given = set(given)
        self._reachability = graph.separation_graph.reachability
        self._open_colliders = self._reachability.find_reachable(given, TO_PARENT)

    def iter_blocked_paths(self, nodes: Sequence[int]) -> Iterator[Path]:
        """Yield the paths through `nodes`, all of which are blocked: one per parallel edge."""
        separation_graph = self._graph.separation_graph
        edge_options = [separation_graph.get_edges_by_index(a, b) for a, b in pairwise(nodes)]
        if self._graph.ambiguous_triple:
            yield self._annotate_all_orientations(nodes, edge_options)
        else:
            yield from (self.annotate_path(nodes, edges) for edges in product(*edge_options))

    def annotate_path(self, nodes: Sequence[int], representative_edges: Sequence[Edge]) -> Path:
        """Classify `nodes` by `representative_edges`. The result has the graph's original edges."""
        graph = self._graph
        if graph.separation_graph is graph:
            edges = representative_edges
        else:
            edges = [graph.get_edges_by_index(a, b)[0] for a, b in pairwise(nodes)]
        reasons, blockers = {}, []
        for index, node in enumerate(nodes[1:-1]):
            name = graph.nodes[node]
            is_collider = _is_collider(name, representative_edges[index : index + 2])
            is_open, reasons[name] = self._classify_node(node, is_collider)
            incident_edges = edges[index : index + 2]
            if graph.ambiguous_triple:
                pairs = zip(representative_edges[index : index + 2], incident_edges, strict=True)
                if assumed := [str(oriented) for oriented, edge in pairs if oriented != edge]:
                    reasons[name] += f" (if {' and '.join(assumed)})"
            elif is_collider and not _is_collider(name, incident_edges):
                reasons[name] += " (in one member of the class; all have the same d-separations)"
            if not is_open:
                blockers.append(name)
        return Path([graph.nodes[node] for node in nodes], edges, reasons, blockers)

    def _annotate_all_orientations(
        self, nodes: Sequence[int], edge_options: Sequence[Sequence[Edge]]
    ) -> Path:
        """Annotate a path of a partial graph that is blocked under each choice of `edge_options`.

        The blockers are the nodes that block it under every choice. If there is none, they are the
        nodes that block it under some choice.
        """
        graph = self._graph
        reasons, definite_blockers, possible_blockers = {}, [], []
        for index, node in enumerate(nodes[1:-1]):
            name = graph.nodes[node]
            statuses = {
                self._classify_node(node, _is_collider(name, edges))
                for edges in product(*edge_options[index : index + 2])
            }
            is_open, reasons[name] = min(statuses)  # A blocking status sorts first.
            if is_open:
                continue
            if len(statuses) == 1:
                definite_blockers.append(name)
            else:
                possible_blockers.append(name)
                reasons[name] += (
                    " (in some orientations; another node blocks the path in the others)"
                )
        edges = [graph.get_edges_by_index(a, b)[0] for a, b in pairwise(nodes)]
        names = [graph.nodes[node] for node in nodes]
        return Path(names, edges, reasons, definite_blockers or possible_blockers)

    def _classify_node(self, node: int, is_collider: bool) -> tuple[bool, str]:
        """Return whether the path is open at `node`, and the reason."""
        is_given = node in self._given
        if not is_collider:
            if is_given:
                return False, "no collider, and given"
            return True, "no collider, and not given"
        if is_given:
            return True, "collider, and given"
        if node not in self._open_colliders:
            return False, "collider, and neither it nor a descendant is given"
        path = self._reachability.find_shortest_path([node], self._given, TO_CHILD) or [node]
        graph, relation = self._graph, "descendant"
        if graph.ambiguous_triple and path[-1] not in graph.reachability.find_reachable(
            [node], TO_CHILD
        ):
            relation = "possible descendant"
        return True, f"collider, and its {relation} {graph.nodes[path[-1]]} is given"


def _is_collider(node: str, incident_edges: Sequence[Edge]) -> bool:
    return all(get_mark(edge, node) == "arrow" for edge in incident_edges)


class _PathEnumerator:
    """Enumerates the simple paths between two sets in the skeleton, by length (Yen, 1971)."""

    def __init__(
        self, reachability: "ReachabilityIndex", sources: set[int], targets: set[int]
    ) -> None:
        self._reachability = reachability
        self._sources = sources
        self._targets = targets
        self._heap: list[tuple[int, list[int], int, set[int]]] = []
        self._search_count = 0

    @property
    def is_within_budget(self) -> bool:
        """Whether no search has been skipped because of `MAX_PATH_SEARCHES`."""
        return self._search_count <= MAX_PATH_SEARCHES

    def __iter__(self) -> Iterator[list[int]]:
        self._push_deviation([], 0, set())
        while self._heap:
            _, path, deviation_index, excluded_nodes = heapq.heappop(self._heap)
            yield path
            self._push_deviation(path, deviation_index, {path[deviation_index], *excluded_nodes})
            for index in range(deviation_index + 1, len(path)):
                self._push_deviation(path, index, {path[index]})

    def _push_deviation(self, path: list[int], index: int, excluded_nodes: set[int]) -> None:
        """Push the shortest path with prefix `path[:index]` and no `excluded_nodes` at `index`."""
        prefix = path[:index]
        if prefix:
            candidates = self._reachability.get_neighbors([prefix[-1]], ANY_STEP)
        else:
            candidates = self._sources
        candidates = candidates - excluded_nodes - set(prefix[-2:])
        if not candidates:
            return
        self._search_count += 1
        if not self.is_within_budget:
            return
        unavailable_nodes = {*prefix, *self._sources} if prefix else excluded_nodes
        suffix = self._reachability.find_shortest_path(
            sorted(candidates), self._targets, ANY_STEP, unavailable_nodes
        )
        if suffix:
            heapq.heappush(
                self._heap, (index + len(suffix), prefix + suffix, index, excluded_nodes)
            )
