"""Induced subgraphs, and the node sets around a node."""

from collections.abc import Collection
from typing import TypeVar

from sepset.graph.edges import Edge, get_mark
from sepset.graph.mixed_graph import MixedGraph

GraphT = TypeVar("GraphT", bound=MixedGraph)


def build_subgraph(graph: GraphT, names: Collection[str]) -> GraphT:
    """Return the subgraph that `names` induce. It keeps the kind of `graph` if that is valid."""
    subgraph = type(graph)(
        [edge for edge in graph.edges if edge.source in names and edge.target in names],
        nodes=[node for node in graph.nodes if node in names],
        latent=graph.latent.intersection(names),
        selected=graph.selected.intersection(names),
    )
    if graph.kind not in ("pdag", "admg", "mixed"):  # these only lack a more specific kind
        subgraph = subgraph.with_first_valid_kind([graph.kind])
    if lags := graph.edge_lags:
        vars(subgraph)["edge_lags"] = {edge: lags[edge] for edge in subgraph.edges}
    return subgraph


def find_nodes_within(graph: MixedGraph, centers: Collection[str], radius: int) -> set[str]:
    """Return the nodes with a path of at most `radius` edges, of any kind, to one of `centers`."""
    incident_edges = _list_incident_edges(graph)
    nodes, frontier = set(centers), set(centers)
    for _ in range(min(radius, len(graph.nodes))):
        frontier = {other for node in frontier for other, _ in incident_edges[node]} - nodes
        nodes |= frontier
    return nodes


def find_possible_blanket(graph: MixedGraph, target: str) -> set[str]:
    """Return the neighbors of `target`, and the nodes with a possible collider path to it.

    Unlike `find_markov_blanket`, this accepts a learned graph that represents no DAG.
    """
    incident_edges = _list_incident_edges(graph)

    def may_point_at(edge: Edge, node: str) -> bool:
        return get_mark(edge, node) == "arrow" or (edge.kind, graph.kind) == ("--", "partial")

    blanket = {other for other, _ in incident_edges[target]}
    pending = [other for other, edge in incident_edges[target] if may_point_at(edge, other)]
    colliders = {target, *pending}
    while pending:
        collider = pending.pop()
        for other, edge in incident_edges[collider]:
            if may_point_at(edge, collider):
                blanket.add(other)
            if edge.kind == "<->" and other not in colliders:
                colliders.add(other)
                pending.append(other)
    return blanket - {target}


def _list_incident_edges(graph: MixedGraph) -> dict[str, list[tuple[str, Edge]]]:
    """Return the pairs (other endpoint, edge) at each node."""
    incident_edges: dict[str, list[tuple[str, Edge]]] = {node: [] for node in graph.nodes}
    for edge in graph.edges:
        incident_edges[edge.source].append((edge.target, edge))
        incident_edges[edge.target].append((edge.source, edge))
    return incident_edges
