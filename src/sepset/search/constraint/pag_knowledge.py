"""The marks of a PAG that prior knowledge implies.

Knowledge constrains the direct edges of the underlying DAG, whereas a mark states ancestry. A
forbidden edge a -> b therefore implies an arrowhead at a only if no other directed path can lead
from a to b, and it never implies that a and b are nonadjacent.
"""

from collections import defaultdict

import numpy as np

from sepset.graph.pag_builder import MarkReason, PagBuilder
from sepset.knowledge.constraints import Constraints
from sepset.runtime.arrays import Ints


class KnowledgeMarkReason(MarkReason):
    """The prior knowledge determines the mark."""


_REASON = KnowledgeMarkReason("the knowledge")


class PagKnowledge:
    """Applies `constraints` to `builder`, whose adjacencies are `pairs`."""

    def __init__(
        self, builder: PagBuilder, pairs: Ints, constraints: Constraints, *, selection_bias: bool
    ) -> None:
        self._builder, self._constraints = builder, constraints
        self._selection_bias = selection_bias
        arcs = np.concatenate([pairs, pairs[:, ::-1]])
        is_allowed = constraints.allows_edges(*arcs.T)
        self._allowed_children: defaultdict[int, list[int]] = defaultdict(list)
        for source, target in arcs[is_allowed].tolist():
            self._allowed_children[source].append(target)
        forbidden_arcs = arcs[~is_allowed]
        self._forbidden_arcs: list[list[int]] = forbidden_arcs.tolist()
        self._reverses_order: list[bool] = []
        if self._forbidden_arcs:
            sources, targets = forbidden_arcs.T
            self._reverses_order = constraints.build_precedence_matrix()[targets, sources].tolist()

    def orient_required_edges(self) -> None:
        """Set the tail of each required edge, and its arrowhead unless selection may prevent it."""
        for source, target in self._constraints.required_pairs.tolist():
            if self._selection_bias:
                self._builder.set_mark(source, target, "tail", _REASON)
            else:
                self._builder.orient_edge(source, target, _REASON)

    def add_arrowheads(self) -> bool:
        """Set an arrowhead at each node that cannot be an ancestor of its neighbor.

        Return whether a mark changed. New marks can exclude further paths, so the caller repeats.
        """
        descendants: dict[int, set[int]] = {}
        changed = False
        for (source, target), reverses_order in zip(
            self._forbidden_arcs, self._reverses_order, strict=True
        ):
            if self._builder.marks[source][target] != "circle":
                continue
            if self._may_cause_selection(source, target):
                continue
            if not reverses_order and source not in descendants:
                descendants[source] = self._find_possible_descendants(source)
            if reverses_order or target not in descendants[source]:
                changed |= self._builder.set_mark(source, target, "arrow", _REASON)
        return changed

    def withhold_forbidden_tails(self) -> None:
        """Replace each edge a -> b that the knowledge forbids by a o-> b.

        The tail is correct if a is an indirect cause of b, but it would read as the forbidden edge.
        If no directed path is possible, the tail is also recorded as rejected, which is a conflict.
        """
        builder = self._builder
        for source, target in self._forbidden_arcs:
            if builder.is_directed(source, target):
                reason = builder.withhold_tail(source, target)
                if not self._selection_bias and target not in self._find_possible_descendants(
                    source
                ):
                    builder.rejected_marks[source, target] = reason

    def _may_cause_selection(self, node: int, neighbor: int) -> bool:
        """An arrowhead also denies ancestry of a selection variable, which knowledge cannot do.

        Any existing arrowhead at `node` does. So does the time order of a lagged edge, by the
        assumption that a series is not selected on its future values.
        """
        return (
            self._selection_bias
            and not self._constraints.is_context[neighbor]
            and not self._builder.get_arrowhead_sources(node)
        )

    def _find_possible_descendants(self, source: int) -> set[int]:
        """Return the ends of the paths of allowed edges from `source` that no arrowhead opposes."""
        is_context = self._constraints.is_context
        # The edges among context nodes are not searched, so any of them may exist.
        queue: list[int] = is_context.nonzero()[0].tolist() if is_context[source] else [source]
        visited = set(queue)
        for node in queue:
            for child in self._allowed_children[node]:
                if child not in visited and self._builder.marks[node][child] != "arrow":
                    visited.add(child)
                    queue.append(child)
        return visited
