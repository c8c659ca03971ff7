"""The skeleton and the colliders, by momentary conditional independence (MCI).

Each test conditions on the lagged parents of both nodes, which removes their autocorrelation, and
on a subset of the contemporaneous neighbors of one.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, islice

import numpy as np

from sepset.graph.pdag import Pdag
from sepset.runtime.arrays import Floats, Ints
from sepset.search.constraint.conditioning_sets import NO_NODE, UNTESTED_LOG_P, BestSeparatingSets
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.skeleton import PairTestResults
from sepset.search.constraint.triples import UnshieldedTriples
from sepset.search.pcmci.batch_tests import run_tests
from sepset.search.pcmci.lagged_parents import sort_results

MAX_SETS_PER_PAIR = 4096
"""Per set size, or per triple. It is reached only from 13 contemporaneous neighbors."""


@dataclass(frozen=True)
class MomentaryTest:
    """The MCI test of pairs whose first node is in the present."""

    context: ConstraintSearchContext
    lagged_parents: Ints
    """Per node, padded with NO_NODE. Those of a lagged node are shifted back in time with it."""

    def run_tests(
        self, pairs: Ints, extra_sets: Sequence[Sequence[int]] = ()
    ) -> tuple[Ints, Floats]:
        """Return the whole conditioning set and the log p-value of each pair."""
        extra = np.full((len(pairs), max(map(len, extra_sets), default=0)), NO_NODE, np.int32)
        is_member = np.arange(extra.shape[1]) < np.array(list(map(len, extra_sets)))[:, None]
        extra[: len(extra_sets)][is_member] = list(chain.from_iterable(extra_sets))
        sets = np.hstack([extra, *self.lagged_parents[pairs.T]])
        return sets, run_tests(self.context, pairs, sets, "Testing momentary independence")


def prune_momentary_edges(
    test: MomentaryTest, pairs: Ints
) -> tuple[PairTestResults, list[PairTestResults]]:
    """Return the adjacent pairs among the sorted `pairs`, and the separated ones by set size."""
    context, separated = test.context, []
    sets, log_p = test.run_tests(pairs)
    edges = PairTestResults(pairs, sets, np.nan_to_num(log_p))
    for set_size in range(1, context.max_depth + 2):
        is_required = context.constraints.requires_adjacency(edges.pairs)
        is_separated = (edges.log_p > context.log_alpha) & ~is_required
        separated.append(edges.select_rows(is_separated))
        edges = edges.select_rows(~is_separated)
        neighbors = _list_present_neighbors(context, edges.pairs.tolist())
        queries = [
            (row, nodes)
            for row, (x, y) in enumerate(edges.pairs.tolist())
            if len(neighbors[x]) >= set_size or len(neighbors[y]) >= set_size
            for nodes in _iter_subsets(neighbors, x, y, [set_size])
        ]
        if not queries or set_size > context.max_depth:
            break
        rows, extra_sets = np.array([row for row, _ in queries]), [nodes for _, nodes in queries]
        sets, log_p = test.run_tests(edges.pairs[rows], extra_sets)
        best = _select_best_tests(rows, log_p)
        best = best[log_p[best] > edges.log_p[rows[best]]]
        best_sets = np.pad(edges.sets, [(0, 0), (0, 1)], constant_values=NO_NODE)
        best_sets[rows[best]], edges.log_p[rows[best]] = sets[best], log_p[best]
        edges = edges._replace(sets=best_sets)
    return sort_results(edges), separated


class MajorityTriples(UnshieldedTriples):
    """Triples that a vote classifies. No collider overrides another."""

    @cached_property
    def strength(self) -> Floats:
        return np.zeros(len(self.nodes))


def classify_triples_by_majority(test: MomentaryTest, graph: Pdag) -> MajorityTriples:
    """Classify each unshielded triple with a contemporaneous edge by its separating sets.

    It is a collider if fewer than half of them contain its middle node, and ambiguous if exactly
    half do or if there are none.
    """
    context, is_context = test.context, test.context.constraints.is_context.tolist()
    neighbors = _list_present_neighbors(context, [edge[:2] for edge in graph.iter_edges()])
    triples = [
        (x, y, middle)
        for middle, adjacent in enumerate(graph.adjacent)
        if not is_context[middle]
        for x, y in combinations(sorted(adjacent), 2)
        if not is_context[x] and y not in graph.adjacent[x]
    ]
    max_sizes = [min(len(nodes), context.max_depth) for nodes in neighbors]
    queries = [
        (row, nodes)
        for row, (x, y, _) in enumerate(triples)
        for nodes in _iter_subsets(neighbors, x, y, range(max(max_sizes[x], max_sizes[y]) + 1))
    ]
    nodes = np.array(triples, np.int32).reshape(-1, 3)
    rows = np.array([row for row, _ in queries], int)
    sets, log_p = test.run_tests(nodes[rows, :2], [subset for _, subset in queries])
    has_middle = (sets == nodes[rows, 2:]).any(axis=1)
    votes = np.where(has_middle, -1.0, 1.0) * (log_p > context.log_alpha)
    best = BestSeparatingSets(
        np.full((len(nodes), 2), UNTESTED_LOG_P),
        np.full((len(nodes), 2, sets.shape[1]), NO_NODE, np.int32),
        np.zeros(len(nodes), np.bool_),
    )
    indices = _select_best_tests(2 * rows + has_middle, log_p)
    cells = rows[indices], has_middle[indices].astype(int)
    best.log_p[cells], best.sets[cells] = log_p[indices], sets[indices]
    return MajorityTriples(nodes, best, np.bincount(rows, votes, len(nodes)).astype(float))


def _list_present_neighbors(
    context: ConstraintSearchContext, pairs: Iterable[Sequence[int]]
) -> list[list[int]]:
    """Return the contemporaneous neighbors of each node. A lagged node has none."""
    is_context = context.constraints.is_context.tolist()
    neighbors: list[list[int]] = [[] for _ in is_context]
    for x, y in sorted(map(sorted, pairs)):
        if not is_context[y]:
            neighbors[x].append(y)
            neighbors[y].append(x)
    return neighbors


def _iter_subsets(
    neighbors: Sequence[Sequence[int]], x: int, y: int, set_sizes: Iterable[int]
) -> Iterator[tuple[int, ...]]:
    """Yield the distinct subsets of the other neighbors of `x`, or of `y`."""
    lists = [[node for node in neighbors[a] if node != b] for a, b in ((x, y), (y, x))]
    subsets = chain.from_iterable(
        combinations(nodes, size) for size in set_sizes for nodes in lists
    )
    return iter(dict.fromkeys(islice(subsets, MAX_SETS_PER_PAIR)))


def _select_best_tests(groups: Ints, log_p: Floats) -> Ints:
    """Return the index of the informative test with the highest p-value in each group."""
    order = np.argsort(-log_p, kind="stable")[: np.count_nonzero(~np.isnan(log_p))]
    return order[np.unique(groups[order], return_index=True)[1]]
