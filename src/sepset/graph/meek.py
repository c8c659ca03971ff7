"""Meek's rules (1995): the orientations implied by acyclicity and by a fixed set of v-structures.

A graph is closed if no rule applies to it.
"""

from collections import deque
from collections.abc import Callable, Container, Iterable
from itertools import combinations
from typing import NamedTuple

from sepset.graph.pdag import Pdag

Triple = tuple[int, int, int]


class RuleMatch(NamedTuple):
    """The rule that orients a -- b as a -> b. `nodes` is (c,) or (c, d) in its pattern.

    1. c -> a, with c nonadjacent to b.
    2. a -> c -> b.
    3. a -- c -> b and a -- d -> b, with c nonadjacent to d.
    4. c -> d -> b, with c and d adjacent to a, and c nonadjacent to b.
    """

    rule: int
    nodes: tuple[int, ...]


def find_applicable_rule(
    graph: Pdag, a: int, b: int, ambiguous_triples: Container[Triple] = ()
) -> RuleMatch | None:
    """Return the first rule that orients a -- b as a -> b, or None.

    Rules 1, 3 and 4 require an unshielded non-collider, so they skip `ambiguous_triples`, which
    must contain each of its triples in both directions.
    """
    for c in sorted(graph.parents[a] - graph.adjacent[b]):
        if (c, a, b) not in ambiguous_triples:
            return RuleMatch(1, (c,))
    if not graph.parents[b]:
        return None
    if mediators := graph.children[a] & graph.parents[b]:
        return RuleMatch(2, (min(mediators),))
    for c, d in combinations(sorted(graph.undirected[a] & graph.parents[b]), 2):
        if d not in graph.adjacent[c] and (c, a, d) not in ambiguous_triples:
            return RuleMatch(3, (c, d))
    for d in sorted(graph.adjacent[a] & graph.parents[b]):
        for c in sorted((graph.parents[d] & graph.adjacent[a]) - graph.adjacent[b]):
            if (c, a, b) not in ambiguous_triples:
                return RuleMatch(4, (c, d))
    return None


def apply_rules(
    graph: Pdag,
    *,
    changed_nodes: Iterable[int] | None = None,
    ambiguous_triples: Container[Triple] = (),
    should_orient: Callable[[int, int, RuleMatch], bool] | None = None,
) -> None:
    """Apply the rules to `graph` in place until it is closed.

    Args:
        graph: The graph to orient.
        changed_nodes: The endpoints of the edges oriented since `graph` was last closed. By
            default, all nodes are examined.
        ambiguous_triples: The unshielded triples whose collider status is ambiguous.
        should_orient: Called with (source, target, match) before each orientation. If
            it returns False, the orientation is skipped.
    """
    if changed_nodes is None:
        queue = deque(range(graph.node_count))
    else:
        queue = deque(_find_affected_nodes(graph, changed_nodes))
    queued_nodes = set(queue)
    while queue:
        node = queue.popleft()
        queued_nodes.remove(node)
        for neighbor in sorted(graph.undirected[node]):
            for a, b in (node, neighbor), (neighbor, node):
                match = find_applicable_rule(graph, a, b, ambiguous_triples)
                if match and (should_orient is None or should_orient(a, b, match)):
                    graph.orient(a, b)
                    for affected_node in _find_affected_nodes(graph, (a, b)):
                        if affected_node not in queued_nodes:
                            queue.append(affected_node)
                            queued_nodes.add(affected_node)
                    break


def orient_and_propagate(closed_graph: Pdag, source: int, target: int) -> Pdag:
    """Return a copy of `closed_graph` with `source -> target` and all implied orientations."""
    graph = closed_graph.copy()
    graph.orient(source, target)
    apply_rules(graph, changed_nodes=(source, target))
    return graph


def _find_affected_nodes(graph: Pdag, changed_nodes: Iterable[int]) -> list[int]:
    """Return the nodes where a rule can newly apply: `changed_nodes` and, for rule 4, children."""
    return sorted({node for parent in changed_nodes for node in (parent, *graph.children[parent])})
