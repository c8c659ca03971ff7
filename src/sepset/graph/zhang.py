"""The orientation rules R1 to R10 of Zhang (2008), which are sound and complete for PAGs.

Each rule examines the circle at `a` on the edge between `a` and `b`, and returns whether it
changed a mark. In the patterns, * matches any mark.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise
from typing import TypeAlias

from sepset.graph.pag_builder import MarkReason, PagBuilder

ColliderTest: TypeAlias = Callable[[Sequence[int]], bool | None]
"""Returns whether `path[-2]` is a collider on a discriminating path, or None if ambiguous."""
Rule: TypeAlias = Callable[[PagBuilder, int, int, ColliderTest], bool]


def apply_r1(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If c *-> a o-* b, with c nonadjacent to b, orient a -> b."""
    return any(
        pag.is_unshielded_noncollider(c, a, b) and pag.orient_edge(a, b, MarkReason("R1", (c,)))
        for c in pag.get_arrowhead_sources(a)
    )


def apply_r2(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If b -> c *-> a or b *-> c -> a, orient b *-> a."""
    for c in pag.get_arrowhead_sources(a):
        if pag.is_directed(b, c) or (pag.marks[c].get(b) == "arrow" and pag.is_directed(c, a)):
            return pag.set_mark(a, b, "arrow", MarkReason("R2", (c,)))
    return False


def apply_r3(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If c *-> a <-* d and c *-o b o-* d, with c nonadjacent to d, orient b *-> a."""
    candidates = [c for c in pag.get_arrowhead_sources(a) if pag.marks[b].get(c) == "circle"]
    for c, d in combinations(candidates, 2):
        if pag.is_unshielded_noncollider(c, b, d):
            return pag.set_mark(a, b, "arrow", MarkReason("R3", (c, d)))
    return False


def apply_r4(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """On a discriminating path ending in c, a, b, orient c <-> a <-> b or else a -> b."""
    path = _find_discriminating_path(pag, a, b)
    if path is None or (is_collider := collider_test(path)) is None:
        return False
    reason = MarkReason("R4", tuple(path))
    if not is_collider:
        return pag.orient_edge(a, b, reason)
    changed = False
    for node, neighbor in (a, path[-3]), (a, b), (b, a):
        changed |= pag.set_mark(node, neighbor, "arrow", reason)
    return changed


def apply_r5(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If a o-o b is on an uncovered cycle of o-o edges, make each edge of the cycle undirected."""
    if not _is_circle_edge(pag, a, b):
        return False
    for path in _iter_uncovered_paths(pag, [b, a], partial(_is_circle_edge, pag)):
        if path[-1] == b and pag.is_unshielded_noncollider(path[-2], b, a):
            reason = MarkReason("R5", tuple(path))
            changed = False
            for c, d in pairwise(path):
                changed |= pag.set_mark(c, d, "tail", reason)
                changed |= pag.set_mark(d, c, "tail", reason)
            return changed
    return False


def apply_r6(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If c -- a o-* b, orient a -* b."""
    for c, mark in pag.marks[a].items():
        if mark == "tail" and pag.marks[c][a] == "tail":
            return pag.set_mark(a, b, "tail", MarkReason("R6", (c,)))
    return False


def apply_r7(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If c -o a o-* b, with c nonadjacent to b, orient a -* b."""
    for c, mark in pag.marks[a].items():
        if (
            mark == "circle"
            and pag.marks[c][a] == "tail"
            and pag.is_unshielded_noncollider(c, a, b)
        ):
            return pag.set_mark(a, b, "tail", MarkReason("R7", (c,)))
    return False


def apply_r8(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If a o-> b, and a -> c -> b or a -o c -> b, orient a -> b."""
    if pag.marks[b][a] != "arrow":
        return False
    for c in pag.get_arrowhead_sources(b):
        if pag.marks[a].get(c) == "tail" and pag.marks[c][a] != "tail" and pag.is_directed(c, b):
            return pag.set_mark(a, b, "tail", MarkReason("R8", (c,)))
    return False


def apply_r9(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If a o-> b, and an uncovered potentially directed path leads from a to b, orient a -> b."""
    if pag.marks[b][a] != "arrow":
        return False
    for path in _iter_uncovered_paths(pag, [b, a], partial(_is_potentially_directed, pag)):
        if path[-1] == b:
            return pag.set_mark(a, b, "tail", MarkReason("R9", tuple(path[1:])))
    return False


def apply_r10(pag: PagBuilder, a: int, b: int, collider_test: ColliderTest) -> bool:
    """If a o-> b, and two paths lead from a to distinct parents of b, orient a -> b.

    Both paths must be uncovered and potentially directed, and their second nodes nonadjacent.
    """
    parents = {c for c in pag.get_arrowhead_sources(b) if pag.is_directed(c, b)}
    if pag.marks[b][a] != "arrow" or len(parents) < 2:
        return False
    is_valid_step = partial(_is_potentially_directed, pag)
    reachable_parents = {}
    for c in pag.marks[a]:
        if c != b and is_valid_step(a, c):
            paths = _iter_uncovered_paths(pag, [a, c], is_valid_step)
            reachable_parents[c] = parents & {c, *(path[-1] for path in paths)}
    for (c, via_c), (d, via_d) in combinations(reachable_parents.items(), 2):
        if via_c and via_d and len(via_c | via_d) > 1 and pag.is_unshielded_noncollider(c, a, d):
            return pag.set_mark(a, b, "tail", MarkReason("R10", (c, d)))
    return False


ARROW_RULES: tuple[Rule, ...] = (apply_r1, apply_r2, apply_r3, apply_r4)
SELECTION_RULES: tuple[Rule, ...] = (apply_r5, apply_r6, apply_r7)
TAIL_RULES: tuple[Rule, ...] = (apply_r8, apply_r9, apply_r10)


def apply_rules(pag: PagBuilder, collider_test: ColliderTest, *, selection_bias: bool) -> None:
    """Apply the rules to `pag` in place until none applies.

    If `selection_bias` is False, R5 to R7 are skipped, so no edge becomes `--` or `-o`.
    """
    stages = (
        [ARROW_RULES, SELECTION_RULES, TAIL_RULES] if selection_bias else [ARROW_RULES, TAIL_RULES]
    )
    stage_index = 0
    while stage_index < len(stages):
        changed = False
        for a, node_marks in enumerate(pag.marks):
            for b in node_marks:
                for rule in stages[stage_index]:
                    if node_marks[b] == "circle":
                        changed |= rule(pag, a, b, collider_test)
        stage_index = 0 if changed else stage_index + 1


def _is_circle_edge(pag: PagBuilder, a: int, b: int) -> bool:
    return pag.marks[a][b] == pag.marks[b][a] == "circle"


def _is_potentially_directed(pag: PagBuilder, source: int, target: int) -> bool:
    return pag.marks[source][target] != "arrow" and pag.marks[target][source] != "tail"


def _iter_uncovered_paths(
    pag: PagBuilder, first_edge: list[int], is_valid_step: Callable[[int, int], bool]
) -> Iterator[list[int]]:
    """Yield the extensions of `first_edge` whose triples are all unshielded, breadth first.

    Each step is taken at most once. A node can repeat, which is sound because every triple is
    still a non-collider.
    """
    queue, visited_steps = [first_edge], {(first_edge[0], first_edge[1])}
    for path in queue:
        previous_node, node = path[-2:]
        for next_node in pag.marks[node]:
            if (
                (node, next_node) not in visited_steps
                and is_valid_step(node, next_node)
                and pag.is_unshielded_noncollider(previous_node, node, next_node)
            ):
                visited_steps.add((node, next_node))
                extended_path = [*path, next_node]
                yield extended_path
                if next_node not in first_edge:
                    queue.append(extended_path)


def _find_discriminating_path(pag: PagBuilder, a: int, b: int) -> list[int] | None:
    """Return a shortest discriminating path for `a` that ends in `a`, `b`, or None.

    Its first node is nonadjacent to `b`, and each node between that and `a` is a collider and a
    parent of `b`.
    """
    queue = [
        [c, a, b] for c in pag.marks[a] if pag.marks[c][a] == "arrow" and pag.is_directed(c, b)
    ]
    visited = {a, b, *(path[0] for path in queue)}
    for path in queue:
        for c in pag.get_arrowhead_sources(path[0]):
            if c in visited:
                continue
            if b not in pag.marks[c]:
                return [c, *path]
            if pag.marks[c][path[0]] == "arrow" and pag.is_directed(c, b):
                visited.add(c)
                queue.append([c, *path])
    return None
