"""Conversion between latent nodes and bidirected edges."""

import itertools
from typing import TypeVar

from sepset.graph.edges import TO_CHILD, TO_SPOUSE, Edge, make_edge
from sepset.graph.mixed_graph import MixedGraph

GraphT = TypeVar("GraphT", bound=MixedGraph)


def add_latent_parents(graph: GraphT) -> GraphT:
    """Return the canonical DAG of `graph`, in which a latent confounder replaces each `<->`."""
    names = (f"L{index}" for index in itertools.count(1))
    unused_names = (name for name in names if name not in graph.node_indices)
    confounders = {next(unused_names): edge[:2] for edge in graph.edges if edge.kind == "<->"}
    edges = [edge for edge in graph.edges if edge.kind != "<->"]
    for confounder, children in confounders.items():
        edges += [make_edge(confounder, child) for child in children]
    return type(graph)(
        edges, nodes=graph.nodes, latent=[*graph.latent, *confounders], selected=graph.selected
    )


def compute_latent_projection(graph: MixedGraph) -> MixedGraph:
    """Replace the paths through latent nodes with `->` and `<->` edges (Verma and Pearl, 1990).

    The latent nodes remain as isolated nodes, so node indices are unchanged.
    """
    if not graph.latent_indices:
        return graph
    reachability, latent_nodes, names = graph.reachability, graph.latent_indices, graph.nodes
    observed_nodes = set(range(len(names))) - latent_nodes
    # An observed node projects onto itself, a latent node onto its nearest observed descendants.
    projections = {node: {node} for node in observed_nodes}
    for node in latent_nodes:
        latent_descendants = reachability.find_reachable([node], TO_CHILD, excluded=observed_nodes)
        projections[node] = reachability.get_neighbors(latent_descendants, TO_CHILD) - latent_nodes

    def project_neighbors(node: int, step_type: int) -> set[int]:
        neighbors = reachability.get_neighbors([node], step_type)
        return {target for neighbor in neighbors for target in projections[neighbor]}

    edges: set[Edge] = set()
    for node, projection in projections.items():
        if node in latent_nodes:
            pairs = itertools.combinations(projection, 2)
            edges.update(make_edge(names[a], names[b], "<->") for a, b in pairs)
        else:
            children = project_neighbors(node, TO_CHILD)
            edges.update(make_edge(names[node], names[child]) for child in children)
        spouses = project_neighbors(node, TO_SPOUSE)
        edges.update(
            make_edge(names[a], names[b], "<->") for a in projection for b in spouses - {a}
        )
    return MixedGraph(sorted(edges), nodes=names, latent=graph.latent, selected=graph.selected)
