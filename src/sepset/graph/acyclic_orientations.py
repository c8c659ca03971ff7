"""The DAGs that a graph of kind "partial" represents: its acyclic orientations.

Unlike a consistent extension, an acyclic orientation can add v-structures, so Meek's rules do not
apply. The only implied orientations are those that prevent a cycle.
"""

from collections.abc import Iterator

from sepset.graph.equivalence import find_extension, find_undirected_edge
from sepset.graph.pdag import Pdag
from sepset.graph.topological import sort_topologically


def orient_forced_edges(graph: Pdag) -> None:
    """Replace `a -- b` with `a -> b` wherever `graph` has a directed path from a to b.

    This adds no ancestral relation, so one pass suffices. Afterwards, both orientations of each
    undirected edge extend to a DAG.
    """
    descendant_masks = [1 << node for node in range(graph.node_count)]
    for node in reversed(sort_topologically(graph.children)):
        for child in graph.children[node]:
            descendant_masks[node] |= descendant_masks[child]
        for neighbor in list(graph.undirected[node]):
            if descendant_masks[node] >> neighbor & 1:
                graph.orient(node, neighbor)


def find_ambiguous_triple(closed_graph: Pdag) -> tuple[int, int, int] | None:
    """Return an unshielded triple that is a collider in some acyclic orientations, but not in all.

    `closed_graph` must be closed under `orient_forced_edges`. The result is None if and only if
    all its acyclic orientations are Markov equivalent.
    """
    for middle, neighbors in enumerate(closed_graph.undirected):
        possible_parents = neighbors | closed_graph.parents[middle]
        for neighbor in sorted(neighbors):
            if nonadjacent := possible_parents - closed_graph.adjacent[neighbor] - {neighbor}:
                return neighbor, middle, min(nonadjacent)
    return None


def find_acyclic_orientation(closed_graph: Pdag) -> Pdag:
    """Return an acyclic orientation of `closed_graph`: a consistent extension, if it has one."""
    if (extension := find_extension(closed_graph)) is not None:
        return extension
    dag = closed_graph.copy()
    for node in sort_topologically(closed_graph.children):
        for neighbor in list(dag.undirected[node]):
            dag.orient(node, neighbor)
    return dag


def iter_acyclic_orientations(graph: Pdag) -> Iterator[Pdag]:
    """Yield every acyclic orientation of `graph`, which is modified. Every branch yields one."""
    stack = [graph]
    while stack:
        graph = stack.pop()
        orient_forced_edges(graph)
        if undirected_edge := find_undirected_edge(graph):
            a, b = undirected_edge
            reversed_branch = graph.copy()
            reversed_branch.orient(b, a)
            graph.orient(a, b)
            stack += [reversed_branch, graph]
        else:
            yield graph
