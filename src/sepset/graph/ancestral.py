"""The MAG of a graph with latent and selection variables, and the PAG of a MAG."""

from collections.abc import Sequence
from itertools import combinations

from sepset.graph import zhang
from sepset.graph.edges import TO_PARENT, Edge, Mark, get_mark, make_edge_from_marks
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.pag_builder import MarkReason, PagBuilder
from sepset.graph.projection import compute_latent_projection
from sepset.graph.separators import find_separator, iter_moral_cliques


def compute_mag_edges(graph: MixedGraph, selection_nodes: list[int]) -> list[Edge]:
    """Return the MAG edges of `graph` given `selection_nodes` (Richardson and Spirtes, 2002).

    Two observed nodes are adjacent if no observed set separates them. An endpoint has a tail if
    it is an ancestor of the other endpoint or of a selection node.
    """
    reachability, names = compute_latent_projection(graph).reachability, graph.nodes
    observed_nodes = set(range(len(names))).difference(graph.latent_indices, selection_nodes)
    # Two nodes with no common clique in the moral graph are separated by all other nodes.
    cliques = iter_moral_cliques(reachability, observed_nodes.union(selection_nodes))
    candidate_pairs = {
        pair for clique in cliques for pair in combinations(sorted(clique & observed_nodes), 2)
    }

    def compute_mark(node: int, neighbor: int) -> Mark:
        ancestors = reachability.find_reachable([neighbor, *selection_nodes], TO_PARENT)
        return "tail" if node in ancestors else "arrow"

    return [
        make_edge_from_marks(names[a], names[b], compute_mark(a, b), compute_mark(b, a))
        for a, b in sorted(candidate_pairs)
        if find_separator(reachability, ([a], [b], selection_nodes), graph.latent_indices) is None
    ]


def compute_pag_edges(mag: MixedGraph) -> list[Edge]:
    """Return the PAG edges of `mag`. A mark that varies among equivalent MAGs becomes a circle."""
    pag = PagBuilder(len(mag.nodes), [edge[:2] for edge in mag.indexed_edges])

    def is_collider(path: Sequence[int]) -> bool:
        a, middle, b = path[-3:]
        return all(
            get_mark(mag.get_edges_by_index(middle, neighbor)[0], mag.nodes[middle]) == "arrow"
            for neighbor in (a, b)
        )

    for middle, neighbors in enumerate(pag.marks):
        for a, b in combinations(neighbors, 2):
            if b not in pag.marks[a] and is_collider([a, middle, b]):
                pag.set_mark(middle, a, "arrow", MarkReason("collider"))
                pag.set_mark(middle, b, "arrow", MarkReason("collider"))
    zhang.apply_rules(pag, is_collider, selection_bias=True)
    return pag.to_edges(mag.nodes)
