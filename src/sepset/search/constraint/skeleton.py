"""The adjacency search: from the complete graph, remove each edge that has a separating set."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.graph.pdag import Pdag
from sepset.independence.base import Evaluator, compute_dependence, compute_log_p
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import int64, kernel
from sepset.search.constraint.budget import limit_conditioning_candidates
from sepset.search.constraint.conditioning_sets import (
    NO_NODE,
    ConditioningCandidates,
    find_best_separating_sets,
    strip_padding,
)
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.determinism import (
    find_determining_sets,
    find_functions,
    omit_functions,
)


class PairTestResults(NamedTuple):
    """Sorted pairs (x, y) with x < y, each with a conditioning set and its log p-value."""

    pairs: Ints
    sets: Ints
    log_p: Floats

    @classmethod
    def concatenate(cls, stages: Sequence["PairTestResults"], set_size: int) -> "PairTestResults":
        """Merge disjoint `stages`, with their sets padded to `set_size`."""
        stages = [stage for stage in stages if len(stage.pairs)]
        pairs = np.concatenate([np.empty((0, 2), np.int32), *(stage.pairs for stage in stages)])
        log_p = np.concatenate([np.empty(0), *(stage.log_p for stage in stages)])
        sets, stop = np.full((len(pairs), set_size), NO_NODE, np.int32), 0
        for stage in stages:
            start, stop = stop, stop + len(stage.pairs)
            sets[start:stop, : stage.sets.shape[1]] = stage.sets
        return cls(pairs, sets, log_p).select_rows(_encode_pairs(pairs).argsort(kind="stable"))

    def select_rows(self, selector: Ints | Bools) -> "PairTestResults":
        """Return the rows that an index array or a mask selects."""
        rows = selector.nonzero()[0] if selector.dtype == np.bool_ else selector
        return PairTestResults(self.pairs.take(rows, 0), self.sets.take(rows, 0), self.log_p[rows])

    def match_pairs(self, queries: Ints) -> tuple[Ints, Ints]:
        """Return the indices into `queries` and into `self.pairs` of the pairs in both."""
        if not len(self.pairs):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        keys, query_keys = _encode_pairs(self.pairs), _encode_pairs(queries)
        pair_indices = keys.searchsorted(query_keys).clip(max=len(keys) - 1)
        query_indices = (keys[pair_indices] == query_keys).nonzero()[0]
        return query_indices, pair_indices[query_indices]

    def find_set(self, x: int, y: int) -> list[int] | None:
        """Return the conditioning set of one pair, or None if the pair is absent."""
        pair = sorted([x, y])
        index = bisect_left(self.pairs, pair, key=np.ndarray.tolist)
        if index < len(self.pairs) and self.pairs[index].tolist() == pair:
            return strip_padding(self.sets[index])
        return None


@dataclass(frozen=True, kw_only=True)
class Skeleton:
    """The adjacent pairs and the separating sets.

    Marginally independent pairs are not stored: they are the majority, and their set is empty.
    """

    adjacent: PairTestResults
    """Each pair has the set with the highest p-value."""
    separated: list[PairTestResults]
    """The conditionally independent pairs, with one entry per stage and set size."""
    forbidden: PairTestResults
    """The pairs that have no separating set, but whose edge the knowledge forbids. Empty without
    causal sufficiency, because a latent confounder makes such a pair adjacent."""
    marginally_dependent: PairTestResults
    untestable_pairs: Ints
    """The pairs whose marginal test is uninformative. They are nonadjacent."""
    candidates: ConditioningCandidates
    is_truncated: Bools
    """The nodes for which the work budget skipped some subsets of the neighbors."""
    functions: dict[int, set[int]]
    """For each node that separates a pair deterministically, the neighbors that it determines."""

    @property
    def edge_count(self) -> int:
        """The number of adjacent pairs."""
        return len(self.adjacent.pairs)

    @property
    def max_separating_set_size(self) -> int:
        """The size of the largest separating set."""
        return max((stage.sets.shape[1] for stage in self.separated if len(stage.pairs)), default=0)

    def to_pdag(self) -> Pdag:
        """Return the undirected graph."""
        pairs = self.adjacent.pairs.tolist()
        return Pdag(len(self.candidates.lengths), [(x, y, "--") for x, y in pairs])

    def get_best_set(self, x: int, y: int) -> list[int]:
        """Return the separating set of `x` and `y`, or else the set with the highest p-value."""
        for results in [self.adjacent, *self.separated, self.forbidden]:
            if (given := results.find_set(x, y)) is not None:
                return given
        return []


def find_skeleton(context: ConstraintSearchContext, *, exhaustive: bool = False) -> Skeleton:
    """Test subsets of the neighbors (PC-stable), or if `exhaustive` of all nodes (SGS), by size.

    The candidates are fixed during each set size, so the result is independent of the test order.
    Required and forbidden pairs are tested too, so that conflicts with the data can be reported.
    """
    constraints, node_count = context.constraints, len(context.test.names)
    marginal_results = _test_marginal_dependence(context)
    if constraints:
        marginal_results = marginal_results.select_rows(
            constraints.is_searched(marginal_results.pairs)
        )
    is_informative = marginal_results.log_p <= 0
    adjacent = marginal_results.select_rows(is_informative)
    if len(constraints.required_pairs):
        adjacent = _add_required_pairs(context, adjacent)
    marginally_dependent = adjacent

    separated: list[PairTestResults] = []
    is_truncated = np.zeros(node_count, np.bool_)
    functions: dict[int, set[int]] = {}
    for set_size in range(1, context.max_depth + 2):
        if exhaustive:
            candidates = limited = list_candidates(context, _list_all_pairs(node_count))
        else:
            candidates = omit_functions(list_candidates(context, adjacent), functions)
            limited, truncation_mask = limit_conditioning_candidates(
                context, candidates, len(adjacent.pairs), set_size
            )
            is_truncated |= truncation_mask
        max_set_size = limited.max_length
        if not constraints:
            max_set_size -= 1  # each list contains the other endpoint
        if set_size > min(context.max_depth, max_set_size):
            break
        adjacent, newly_separated = remove_separated_edges(context, adjacent, limited, set_size)
        separated.append(newly_separated)
        if set_size == 1 and len(nodes := newly_separated.sets[newly_separated.log_p == 0]):
            functions = find_functions(context, adjacent.pairs, nodes)

    is_allowed = np.ones(len(adjacent.pairs), np.bool_)
    if constraints and context.causal_sufficiency:
        is_allowed = constraints.allows_adjacency(adjacent.pairs)
    return Skeleton(
        adjacent=adjacent.select_rows(is_allowed),
        separated=separated,
        forbidden=adjacent.select_rows(~is_allowed),
        marginally_dependent=marginally_dependent,
        untestable_pairs=marginal_results.pairs[~is_informative],
        candidates=candidates,
        is_truncated=is_truncated,
        functions=functions,
    )


def remove_separated_edges(
    context: ConstraintSearchContext,
    edges: PairTestResults,
    candidates: ConditioningCandidates,
    set_size: int,
    list_indices: Ints | None = None,
) -> tuple[PairTestResults, PairTestResults]:
    """Test `edges` given sets of size `set_size`. Return the remaining and the separated pairs."""
    best = find_best_separating_sets(
        context,
        edges.pairs,
        candidates,
        range(set_size, set_size + 1),
        f"Testing {len(edges.pairs):,} edges at depth {set_size}",
        stop_at_separation=True,
        list_indices=list_indices,
    )
    results = PairTestResults(edges.pairs, best.sets[:, 0], best.log_p[:, 0])
    is_separated = results.log_p > context.log_alpha
    if context.constraints:
        is_separated &= ~context.constraints.requires_adjacency(edges.pairs)
    if np.count_nonzero(best.has_uninformative_test):
        rows = np.flatnonzero(~is_separated)
        untested_rows = np.flatnonzero(best.has_uninformative_test[rows]).tolist()
        for index, given in find_determining_sets(
            context, edges.pairs[rows], untested_rows, set_size
        ).items():
            row = rows[index]
            is_separated[row], results.sets[row], results.log_p[row] = True, given, 0.0

    rows = (~is_separated).nonzero()[0]
    previous, current = edges.select_rows(rows), results.select_rows(rows)
    is_improved = (current.log_p > previous.log_p)[:, None]
    previous_size = previous.sets.shape[1]
    sets = np.empty((len(rows), max(set_size, previous_size)), np.int32)
    sets.fill(NO_NODE)
    np.copyto(sets[:, :set_size], current.sets, where=is_improved)
    np.copyto(sets[:, :previous_size], previous.sets, where=~is_improved)
    remaining = PairTestResults(current.pairs, sets, np.maximum(current.log_p, previous.log_p))
    return remaining, results.select_rows(is_separated)


def list_neighbors(node_count: int, edges: PairTestResults) -> ConditioningCandidates:
    """List the neighbors of each node, by increasing p-value."""
    return ConditioningCandidates.from_pairs(node_count, edges.pairs, edges.log_p.argsort())


def list_candidates(
    context: ConstraintSearchContext, edges: PairTestResults
) -> ConditioningCandidates:
    """List the neighbors of each node. Under causal sufficiency, keep only possible parents."""
    node_count = len(context.test.names)
    neighbors = list_neighbors(node_count, edges)
    if not (context.constraints and context.causal_sufficiency):
        return neighbors
    targets = np.arange(node_count).repeat(neighbors.lengths)
    return neighbors.select_members(context.constraints.allows_edges(neighbors.members, targets))


def _encode_pairs(pairs: Ints) -> Ints:
    return pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1]


def _list_all_pairs(node_count: int) -> PairTestResults:
    """Return the complete graph. Its `log_p` is only a sort key that keeps the index order."""
    pairs = np.argwhere(np.triu(np.ones((node_count, node_count)), 1)).astype(np.int32, order="C")
    return PairTestResults(pairs, pairs[:, :0], np.arange(len(pairs), dtype=float))


def _add_required_pairs(
    context: ConstraintSearchContext, edges: PairTestResults
) -> PairTestResults:
    required_pairs = np.sort(context.constraints.required_pairs).astype(np.int32)
    required_log_p = [context.test.run(x, y, []).log_p for x, y in required_pairs.tolist()]
    pairs = np.concatenate([edges.pairs, required_pairs])
    merged = PairTestResults(pairs, pairs[:, :0], np.concatenate([edges.log_p, required_log_p]))
    _, unique_indices = np.unique(_encode_pairs(pairs), return_index=True)
    return merged.select_rows(unique_indices)


def _test_marginal_dependence(context: ConstraintSearchContext) -> PairTestResults:
    """Return the marginally dependent pairs, and the untestable pairs with a `log_p` of NaN."""
    test = context.test
    node_count, cutoff = len(test.names), test.compute_critical_value(context.alpha, 0)

    def test_batch(batch: slice) -> tuple[Ints, Floats]:
        capacity = (batch.stop - batch.start) * (node_count - batch.start)
        pairs, log_p = np.empty((capacity, 2), np.int32), np.empty(capacity)
        evaluator, empty_set = test.create_evaluator(0, 0), np.empty(0, np.int32)
        pair_count = test.adapt_kernel(_collect_dependent_pairs)(
            evaluator, batch.start, batch.stop, node_count, cutoff, empty_set, pairs, log_p
        )
        return pairs[:pair_count].copy(), log_p[:pair_count].copy()

    batches = test.map_batches(
        test_batch, node_count, node_count**2 / 2, "Testing pairs", context.executor
    )
    pairs, log_p = map(np.concatenate, zip(*batches, strict=True))
    return PairTestResults(pairs, np.empty((len(pairs), 0), np.int32), log_p)


@kernel
def _collect_dependent_pairs(
    evaluator: Evaluator,
    start: int,
    stop: int,
    node_count: int,
    cutoff: float,
    empty_set: Ints,
    pairs: Ints,
    log_p: Floats,
) -> int:
    pair_count = 0
    for x in range(start, stop):
        for y in range(x + 1, node_count):
            dependence = compute_dependence(evaluator, x, y, empty_set, empty_set, int64(0))
            if not dependence < cutoff:  # true for NaN too
                pairs[pair_count, 0], pairs[pair_count, 1] = x, y
                log_p[pair_count] = compute_log_p(evaluator, dependence, int64(0))
                pair_count += 1
    return pair_count
