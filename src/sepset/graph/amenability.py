"""Amenability (Perković et al., 2018), the first condition of the adjustment criterion.

A graph is amenable for (x, y) if every proper possibly directed path from x to y starts with a
visible directed edge. DAGs and ADMGs are always amenable.
"""

from sepset.graph import meek
from sepset.graph.edges import ANY_STEP, TO_CHILD, TO_NEIGHBOR, TO_PARENT, TO_SPOUSE, Edge, get_mark
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.pdag import Pdag

SELECTION_EDGE_KINDS = ("--", "o-")
"""The edge kinds that indicate selection bias in a MAG or PAG."""


def find_nonamenable_edge(graph: MixedGraph, x: list[int], y: list[int]) -> Edge | None:
    """Return an edge that violates amenability for (`x`, `y`) or indicates selection bias."""
    if graph.kind in ("cpdag", "pdag"):
        return _find_undirected_first_edge(graph, x, y)
    if graph.kind in ("mag", "pag"):
        return _find_selection_edge(graph, x) or _find_invisible_first_edge(graph, x, y)
    return None


def _find_undirected_first_edge(graph: MixedGraph, x: list[int], y: list[int]) -> Edge | None:
    """Return an undirected edge at `x` that starts a causal path to `y` in some represented DAG."""
    closed_graph = graph.to_pdag()
    meek.apply_rules(closed_graph)
    reachability = graph.with_edges(closed_graph, "pdag").reachability
    possible_ancestors = reachability.find_reachable(y, TO_PARENT | TO_NEIGHBOR, excluded=x)
    possible_ancestors = possible_ancestors.difference(x)
    for treatment in x:
        for neighbor in sorted(closed_graph.undirected[treatment] & possible_ancestors):
            if graph.kind == "cpdag" or _has_possibly_directed_path(
                graph, meek.orient_and_propagate(closed_graph, treatment, neighbor), neighbor, x, y
            ):
                return graph.get_edges_by_index(treatment, neighbor)[0]
    return None


def _has_possibly_directed_path(
    graph: MixedGraph, closed_graph: Pdag, start: int, x: list[int], y: list[int]
) -> bool:
    """Return whether an extension of `closed_graph` has a directed path from `start` to `y`.

    The path must not enter `x`. A shortest such path is unshielded, so orienting its first edge
    orients all its edges.
    """

    def has_directed_path(pdag: Pdag) -> bool:
        reachability = graph.with_edges(pdag, "pdag").reachability
        return not reachability.find_reachable([start], TO_CHILD, excluded=x).isdisjoint(y)

    return has_directed_path(closed_graph) or any(
        has_directed_path(meek.orient_and_propagate(closed_graph, start, neighbor))
        for neighbor in closed_graph.undirected[start].difference(x)
    )


def _find_selection_edge(graph: MixedGraph, x: list[int]) -> Edge | None:
    """Return an edge that indicates selection bias in a connected component of `x`."""
    component = graph.reachability.find_reachable(x, ANY_STEP)
    for edge, (source, _, kind) in zip(graph.edges, graph.indexed_edges, strict=True):
        if kind in SELECTION_EDGE_KINDS and source in component:
            return edge
    return None


def _find_invisible_first_edge(graph: MixedGraph, x: list[int], y: list[int]) -> Edge | None:
    """Return an edge that starts a possibly directed path from `x` to `y` and is not visible."""
    ancestry = graph.possible_ancestry
    possible_ancestors = ancestry.find_reachable(y, TO_PARENT, excluded=x).difference(x)
    for treatment in x:
        for neighbor in sorted(ancestry.get_neighbors([treatment], TO_CHILD) & possible_ancestors):
            edge = graph.get_edges_by_index(treatment, neighbor)[0]
            if edge.kind != "->" or not _is_visible(graph, treatment, neighbor):
                return edge
    return None


def _is_visible(graph: MixedGraph, source: int, target: int) -> bool:
    """Return whether the edge `source -> target` is visible, and therefore unconfounded.

    It is visible if a node nonadjacent to `target` has an edge into `source`, or a collider path
    into `source` on which every non-endpoint node is a parent of `target`.
    """
    reachability = graph.reachability
    non_parents = set(range(len(graph.nodes))) - reachability.get_neighbors([target], TO_PARENT)
    return any(
        not graph.get_edges_by_index(neighbor, target)
        and get_mark(edge, graph.nodes[node]) == "arrow"
        for node in reachability.find_reachable([source], TO_SPOUSE, excluded=non_parents)
        for neighbor in reachability.get_neighbors([node], ANY_STEP) - {target}
        for edge in graph.get_edges_by_index(neighbor, node)
    )
