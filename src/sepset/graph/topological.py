"""Topological sorting and cycle detection on adjacency lists."""

from collections.abc import Collection, Sequence


def sort_topologically(children: Sequence[Collection[int]]) -> list[int]:
    """Return a topological order (Kahn's algorithm), omitting cycles and their descendants."""
    in_degrees = [0] * len(children)
    for node_children in children:
        for child in node_children:
            in_degrees[child] += 1
    order = [node for node, in_degree in enumerate(in_degrees) if not in_degree]
    for node in order:
        for child in children[node]:
            in_degrees[child] -= 1
            if not in_degrees[child]:
                order.append(child)
    return order


def find_cycle(children: Sequence[Collection[int]]) -> list[int]:
    """Return one directed cycle with its first node repeated at the end, or an empty list."""
    order = sort_topologically(children)
    if len(order) == len(children):
        return []
    # Each unsorted node has an unsorted parent, so following parents must revisit a node.
    unsorted_nodes = sorted(set(range(len(children))).difference(order))
    parent_by_child = {child: node for node in unsorted_nodes for child in children[node]}
    visit_indices: dict[int, int] = {}
    node = unsorted_nodes[0]
    while node not in visit_indices:
        visit_indices[node] = len(visit_indices)
        node = parent_by_child[node]
    return [node, *reversed(list(visit_indices)[visit_indices[node] :])]


def find_descendants(parents: Sequence[Collection[int]], node: int) -> set[int]:
    """Return `node` and its descendants. Builds no index, so it suits small mutable graphs."""
    descendants = {node}
    while True:
        children = {
            child
            for child, child_parents in enumerate(parents)
            if not descendants.isdisjoint(child_parents)
        }
        if children <= descendants:
            return descendants
        descendants |= children - descendants
