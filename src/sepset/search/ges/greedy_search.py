"""The greedy ascent over equivalence classes.

An operator changes one edge in some DAG of the class, and is identified by the parent sets that
this DAG must have. That covers Insert and Delete of Chickering (2002), and the turning step of
Hauser and Bühlmann (2012). Deletions have priority over reversals, and those over insertions
(Nazaret and Blei, 2024).
"""

import heapq
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from sepset.runtime.executor import Executor
from sepset.search.ges.equivalence_class import EquivalenceClass, ParentSet
from sepset.search.ges.gains import GainCache


@dataclass(frozen=True)
class GesConfig:
    """Empirical limits that bound the work."""

    max_parent_sets: int = 64
    """Per node. From this count, no larger cliques of undirected neighbors are enumerated. That
    covers all subsets of a clique of 6 neighbors."""
    max_reversal_parent_sets: int = 16
    """Per edge. Reversals are not needed for consistency, and would take cubic time at a hub."""
    max_operator_repeats: int = 3
    """Ends the cycles that a score allows if it differs between equivalent DAGs."""


GES_CONFIG = GesConfig()


class OperatorKind(IntEnum):
    """In order of priority."""

    DELETE = 0
    REVERSE = 1
    INSERT = 2


class Operator(NamedTuple):
    """Deletes or inserts `source` -> `target`, or obtains it by a reversal."""

    kind: OperatorKind
    gain: float
    source: int
    target: int
    target_parents: ParentSet
    """Before the change."""
    source_parents: ParentSet = frozenset()
    """Before the change. Only a reversal has them."""


class GreedySearch:
    """Applies operators to `graph` in place, from a priority queue with lazy validation."""

    def __init__(self, graph: EquivalenceClass, cache: GainCache, executor: Executor) -> None:
        self._graph, self._get_fit = graph, cache.get_fit
        self._cancellation_flag = executor.cancellation_flag
        self._nodes = range(len(graph.parents))
        self._parent_sets: list[list[ParentSet]] = [[] for _ in self._nodes]
        self._versions = [0] * len(self._nodes)
        """A queue entry is obsolete if its node has since been queued again."""
        self._queue: list[tuple[int, float, int, int, int, Operator, Iterator[Operator]]] = []
        self._serial_numbers = count()
        self._application_counts: Counter[Operator] = Counter()

    def run(self) -> None:
        """Continue until no valid operator has a positive gain."""
        has_changed = True
        while has_changed:  # a distant change can make a discarded operator valid
            has_changed = False
            self._enqueue_nodes(self._nodes)
            while self._queue and not self._cancellation_flag[0]:
                *_, node, version, operator, remaining = heapq.heappop(self._queue)
                if version != self._versions[node]:
                    continue
                if changed_nodes := self._try_operator(operator):
                    has_changed = True
                    self._enqueue_nodes(sorted(changed_nodes))
                else:
                    self._enqueue_next(node, remaining)

    def _is_valid(self, operator: Operator) -> bool:
        """Return whether `operator` fits the current CPDAG, and can close no directed cycle."""
        graph, (kind, _, source, target, target_parents, source_parents) = self._graph, operator
        if not graph.is_possible_parent_set(target, target_parents):
            return False
        if kind is OperatorKind.INSERT:
            if graph.has_semi_directed_path(target, {source}, target_parents):
                return False
        elif kind is OperatorKind.REVERSE and (
            not graph.is_possible_parent_set(source, source_parents)
            or graph.has_semi_directed_path(target, source_parents, target_parents | {source})
        ):
            return False
        return self._application_counts[operator] < GES_CONFIG.max_operator_repeats

    def _try_operator(self, operator: Operator) -> set[int]:
        """Apply `operator` if it is valid. Return the nodes whose operators have changed."""
        graph, (kind, _, source, target, target_parents, source_parents) = self._graph, operator
        if not self._is_valid(operator):
            return set()
        before, after = {target: target_parents}, {target: target_parents ^ {source}}
        if kind is OperatorKind.REVERSE:
            before[source], after[source] = source_parents, source_parents - {target}
        if not graph.select_member(before):
            return set()
        self._application_counts[operator] += 1
        common_neighbors = graph.undirected[source] & graph.undirected[target]
        return graph.replace_parents(after) | common_neighbors

    def _enqueue_nodes(self, nodes: Sequence[int]) -> None:
        for node in nodes:
            self._versions[node] += 1
            self._parent_sets[node] = _list_parent_sets(self._graph, node)
        for node in nodes:
            operators = [*self._iter_deletions(node), *self._iter_reversals(node)]
            operators.sort(key=lambda operator: (operator.kind, -operator.gain))
            self._enqueue_next(node, iter(operators))
            for parents in self._parent_sets[node]:
                self._enqueue_next(node, self._iter_insertions(node, parents))

    def _enqueue_next(self, node: int, operators: Iterator[Operator]) -> None:
        """Queue the first of the sorted `operators`, together with the rest."""
        if operator := next(operators, None):
            priority = operator.kind, -operator.gain, next(self._serial_numbers)
            heapq.heappush(
                self._queue, (*priority, node, self._versions[node], operator, operators)
            )

    def _iter_insertions(self, node: int, parents: ParentSet) -> Iterator[Operator]:
        """Yield the insertions with a positive gain, by decreasing gain."""
        gains = self._get_fit(node, parents).gains
        sources = (gains > 0).nonzero()[0]
        for source in sources[(-gains[sources]).argsort(kind="stable")].tolist():
            if not self._graph.is_adjacent(source, node):
                yield Operator(OperatorKind.INSERT, gains.item(source), source, node, parents)

    def _iter_deletions(self, node: int) -> Iterator[Operator]:
        for parents in self._parent_sets[node]:
            gains = self._get_fit(node, parents).gains
            for source in sorted(parents):
                if (gain := gains.item(source)) > 0:
                    yield Operator(OperatorKind.DELETE, gain, source, node, parents)

    def _iter_reversals(self, node: int) -> Iterator[Operator]:
        """Yield the reversals with a positive gain of the edges at `node`, in both directions."""
        graph, get_fit = self._graph, self._get_fit
        for neighbor in sorted(graph.parents[node] | graph.children[node]):
            for source, target in (node, neighbor), (neighbor, node):
                if source in graph.compelled_parents[target]:
                    continue
                # `source` has the fewest parents that it can have with target -> source.
                fewest_parents = self._parent_sets[source][0] | {target}
                for parents in self._parent_sets[target][: GES_CONFIG.max_reversal_parent_sets]:
                    if source in parents:
                        continue
                    source_parents = fewest_parents
                    if source in graph.undirected[target]:
                        source_parents |= parents & graph.undirected[source]
                        if source_parents - {target} == parents:
                            continue  # a covered edge, whose reversal stays in the class
                    gain = get_fit(target, parents).gains.item(source)
                    gain += get_fit(source, source_parents).gains.item(target)
                    if gain > 0:
                        kind = OperatorKind.REVERSE
                        yield Operator(kind, gain, source, target, parents, source_parents)


def _list_parent_sets(graph: EquivalenceClass, node: int) -> list[ParentSet]:
    """Return the compelled parents with each clique of undirected neighbors, by increasing size."""
    allows_edge = graph.allows_edge
    neighbors = [other for other in sorted(graph.undirected[node]) if allows_edge(other, node)]
    forced = {other for other in neighbors if not allows_edge(node, other)}
    optional = [
        other for other in neighbors if other not in forced and forced <= graph.undirected[other]
    ]
    level = [(graph.compelled_parents[node] | forced, optional)]
    parent_sets = [level[0][0]]
    while level and len(parent_sets) < GES_CONFIG.max_parent_sets:
        level = [
            (parents | {a}, [b for b in candidates[index + 1 :] if b in graph.undirected[a]])
            for parents, candidates in level
            for index, a in enumerate(candidates)
        ]
        parent_sets += [parents for parents, _ in level]
    if graph.parents[node] not in parent_sets:
        parent_sets.append(graph.parents[node])
    return parent_sets
