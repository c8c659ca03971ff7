"""A mutable PAG. Every mark starts as a circle and is oriented at most once."""

from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from sepset.graph.edges import Edge, Mark, make_edge_from_marks
from sepset.graph.meek import Triple


class MarkReason(NamedTuple):
    """The rule that oriented a mark ("knowledge", "collider", "R1" to "R10") and its nodes."""

    rule: str
    nodes: tuple[int, ...] = ()


class PagBuilder:
    """Orients the marks of a skeleton, and keeps the graph ancestral.

    An orientation that violates ancestrality is recorded in `rejected_marks` and not applied.
    This cannot occur with an independence oracle.
    """

    def __init__(self, node_count: int, adjacent_pairs: Iterable[Sequence[int]]) -> None:
        self.marks: list[dict[int, Mark]] = [{} for _ in range(node_count)]
        """`marks[node][neighbor]` is the mark at `node` on its edge with `neighbor`."""
        for a, b in sorted(map(sorted, adjacent_pairs)):
            self.marks[a][b] = self.marks[b][a] = "circle"
        self.ambiguous_triples: Container[Triple] = ()
        """The unoriented unshielded triples whose collider status is ambiguous."""
        self.reasons: dict[tuple[int, int], MarkReason] = {}
        """The reason for each oriented mark, by (node, neighbor)."""
        self.rejected_marks: dict[tuple[int, int], MarkReason] = {}
        """The reason for the first rejected orientation of a mark, by (node, neighbor)."""
        self.withheld_tails: set[tuple[int, int]] = set()
        """The (node, neighbor) of each tail that `withhold_tail` has replaced by a circle."""
        self._ancestor_bitsets = [1 << node for node in range(node_count)]

    def get_arrowhead_sources(self, node: int) -> list[int]:
        """Return the neighbors whose edges have an arrowhead at `node`."""
        return [neighbor for neighbor, mark in self.marks[node].items() if mark == "arrow"]

    def is_directed(self, source: int, target: int) -> bool:
        """Return whether the graph has the edge `source -> target`."""
        return self.marks[source].get(target) == "tail" and self.marks[target][source] == "arrow"

    def is_unshielded_noncollider(self, a: int, b: int, c: int) -> bool:
        """Return whether the path a, b, c is unshielded and unambiguous.

        Such a triple is a non-collider unless it already has two arrowheads at `b`.
        """
        return a != c and c not in self.marks[a] and (a, b, c) not in self.ambiguous_triples

    def set_mark(self, node: int, neighbor: int, mark: Mark, reason: MarkReason) -> bool:
        """Set `marks[node][neighbor]` to `mark` if it is a circle. Return whether it changed."""
        if self.marks[node][neighbor] != "circle":
            return False
        opposite_mark = self.marks[neighbor][node]
        if mark == "arrow":
            is_allowed = (
                not self._ancestor_bitsets[neighbor] >> node & 1
                and not self._has_undirected_edge(node)
                and (opposite_mark != "tail" or self._try_add_ancestor(neighbor, node))
            )
        elif opposite_mark == "arrow":
            is_allowed = self._try_add_ancestor(node, neighbor)
        else:
            is_allowed = opposite_mark == "circle" or not (
                self.get_arrowhead_sources(node) or self.get_arrowhead_sources(neighbor)
            )
        if is_allowed:
            self.marks[node][neighbor] = mark
            self.reasons[node, neighbor] = reason
        else:
            self.rejected_marks.setdefault((node, neighbor), reason)
        return is_allowed

    def orient_edge(self, source: int, target: int, reason: MarkReason) -> bool:
        """Orient the circles of an edge as `source -> target`. Return whether a mark changed."""
        changed = self.set_mark(target, source, "arrow", reason)
        if self.marks[target][source] == "arrow":
            changed |= self.set_mark(source, target, "tail", reason)
        return changed

    def withhold_tail(self, node: int, neighbor: int) -> MarkReason:
        """Replace a tail by a circle, after the last orientation. Return the tail's reason."""
        self.marks[node][neighbor] = "circle"
        self.withheld_tails.add((node, neighbor))
        return self.reasons.pop((node, neighbor))

    def to_edges(self, names: Sequence[str]) -> list[Edge]:
        """Return the edges, with `names` instead of node indices."""
        return [
            make_edge_from_marks(names[node], names[neighbor], mark, self.marks[neighbor][node])
            for node, node_marks in enumerate(self.marks)
            for neighbor, mark in node_marks.items()
            if node < neighbor
        ]

    def _has_undirected_edge(self, node: int) -> bool:
        return any(
            mark == "tail" and self.marks[neighbor][node] == "tail"
            for neighbor, mark in self.marks[node].items()
        )

    def _try_add_ancestor(self, source: int, target: int) -> bool:
        """Update the ancestor bitsets for `source -> target`, and return whether that is valid.

        It is invalid if a descendant of `target` is an ancestor of `source`, or has an edge with
        an arrowhead at one.
        """
        ancestor_bitset = self._ancestor_bitsets[source]
        descendants, queue = {target}, [target]
        for node in queue:
            if ancestor_bitset >> node & 1:
                return False
            for neighbor, mark in self.marks[node].items():
                if self.marks[neighbor][node] != "arrow":
                    continue
                if ancestor_bitset >> neighbor & 1:
                    return False
                if mark == "tail" and neighbor not in descendants:
                    descendants.add(neighbor)
                    queue.append(neighbor)
        for node in descendants:
            self._ancestor_bitsets[node] |= ancestor_bitset
        return True
