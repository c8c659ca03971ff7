"""The enumeration of conditioning sets, which all constraint-based searches and tests share."""

import math
from typing import NamedTuple, Self

import numpy as np

from sepset.independence.base import Evaluator, compute_dependence, compute_log_p, push_variable
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import int64, kernel, subroutine
from sepset.search.constraint.context import ConstraintSearchContext

NO_NODE = -1
UNTESTED_LOG_P = -1e300  # the sentinel for a query with no informative test
WITHOUT_MIDDLE, WITH_MIDDLE = 0, 1  # the indices on the second axis of BestSeparatingSets

_MAX_ESTIMATED_SET_COUNT = 10**12  # keeps the scheduling estimate within the range of a float


class ConditioningCandidates(NamedTuple):
    """Lists of variables to condition on, in compressed sparse row format. Usually one per node."""

    offsets: Ints
    members: Ints

    @classmethod
    def from_pairs(cls, node_count: int, pairs: Ints, order: Ints) -> Self:
        """List the neighbors of each node, in the order of `pairs[order]`."""
        offsets, members = np.zeros(node_count + 2, np.int64), np.empty(2 * len(pairs), np.int32)
        _fill_adjacency_lists(pairs, order, offsets, members)
        return cls(offsets[:-1], members)

    @property
    def lengths(self) -> Ints:
        """The length of each list."""
        return self.offsets[1:] - self.offsets[:-1]

    def select_members(self, mask: Bools) -> "ConditioningCandidates":
        """Return the lists with only the entries of `members` that `mask` selects."""
        offsets = np.concatenate([[0], mask.cumsum()])[self.offsets]
        return ConditioningCandidates(offsets, self.members[mask])

    @property
    def max_length(self) -> int:
        """The length of the longest list."""
        lengths = self.lengths
        return int(lengths[lengths.argmax()])  # several times as fast as `max` on a short array

    def get_list(self, index: int) -> Ints:
        """Return the list with this index."""
        return self.members[self.offsets[index] : self.offsets[index + 1]]


class BestSeparatingSets(NamedTuple):
    """The set with the highest p-value for each query.

    The second axis has length 1 for pairs. For triples it is (WITHOUT_MIDDLE, WITH_MIDDLE).
    """

    log_p: Floats
    """Of shape (query_count, 1 or 2)."""
    sets: Ints
    """Of shape (query_count, 1 or 2, max_set_size), padded with NO_NODE."""
    has_uninformative_test: Bools
    """Of shape (query_count,)."""


def strip_padding(padded_set: Ints) -> list[int]:
    """Return the nodes of a set that is padded with NO_NODE."""
    return [node for node in padded_set.tolist() if node != NO_NODE]


def find_best_separating_sets(
    context: ConstraintSearchContext,
    queries: Ints,
    candidates: ConditioningCandidates,
    set_sizes: range,
    label: str,
    *,
    stop_at_separation: bool = False,
    list_indices: Ints | None = None,
) -> BestSeparatingSets:
    """Test each row (x, y) or (x, y, middle) of `queries` given subsets of two candidate lists.

    The lists are those of x and y, unless `list_indices` has two other indices for each query.
    `stop_at_separation` ends a query at its first separating set, and requires a single set size.
    """
    test, executor = context.test, context.executor
    max_set_size, category_count = set_sizes[-1], queries.shape[1] - 1
    max_length = candidates.max_length
    cutoff = (
        test.compute_critical_value(context.alpha, max_set_size)
        if stop_at_separation
        else -math.inf
    )
    query_lists = queries if list_indices is None else list_indices

    def search_batch(batch: slice) -> BestSeparatingSets:
        shape = batch.stop - batch.start, category_count
        log_p, sets = np.full(shape, math.inf), np.full((*shape, max_set_size), NO_NODE, np.int32)
        has_uninformative_test = np.zeros(len(log_p), np.bool_)
        test.adapt_kernel(_search_queries)(
            test.create_evaluator(max_set_size, max_length),
            queries[batch],
            query_lists[batch],
            candidates.offsets,
            candidates.members,
            set_sizes[0],
            cutoff,
            np.empty(max_set_size + 1, np.int32),
            log_p,
            sets,
            has_uninformative_test,
            executor.cancellation_flag,
        )
        return BestSeparatingSets(log_p, sets, has_uninformative_test)

    set_count = sum(math.comb(max_length, set_size) for set_size in set_sizes)
    max_test_count = len(queries) * min(set_count, _MAX_ESTIMATED_SET_COUNT)
    batches = test.map_batches(search_batch, len(queries), max_test_count, label, executor)
    if len(batches) == 1:
        return batches[0]
    return BestSeparatingSets(*map(np.concatenate, zip(*batches, strict=True)))


@kernel
def _fill_adjacency_lists(pairs: Ints, order: Ints, offsets: Ints, members: Ints) -> None:
    """A counting sort. `offsets[node + 1]` is the write cursor, and ends as the list's end."""
    for pair_index in range(len(pairs)):
        offsets[pairs[pair_index, 0] + 2] += 1
        offsets[pairs[pair_index, 1] + 2] += 1
    for index in range(2, len(offsets)):
        offsets[index] += offsets[index - 1]
    for pair_index in order:
        for endpoint in range(2):
            node = pairs[pair_index, endpoint]
            members[offsets[node + 1]] = pairs[pair_index, 1 - endpoint]
            offsets[node + 1] += 1


@kernel
def _search_queries(
    evaluator: Evaluator,
    queries: Ints,
    list_indices: Ints,
    offsets: Ints,
    members: Ints,
    min_set_size: int,
    cutoff: float,
    selection: Ints,
    best_log_p: Floats,
    best_sets: Ints,
    has_uninformative_test: Bools,
    stop: Bools,
) -> None:
    for row in range(len(queries)):
        x, y = int64(queries[row, 0]), int64(queries[row, 1])
        middle = queries[row, 2] if queries.shape[1] > 2 else NO_NODE
        shorter, longer = list_indices[row, 0], list_indices[row, 1]
        if offsets[longer + 1] - offsets[longer] < offsets[shorter + 1] - offsets[shorter]:
            shorter, longer = longer, shorter
        minima, sets = best_log_p[row], best_sets[row]
        for set_size in range(min_set_size, len(selection)):
            for list_index in (shorter, longer):
                candidates = members[offsets[list_index] : offsets[list_index + 1]]
                is_done = _search_subsets(
                    evaluator,
                    x,
                    y,
                    middle,
                    candidates,
                    set_size,
                    cutoff,
                    selection,
                    minima,
                    sets,
                    has_uninformative_test[row:],
                    stop,
                )
                if is_done or shorter == longer:
                    break
        for category in range(len(minima)):  # convert the statistics to log p-values, in place
            set_size = 0
            for node in sets[category]:
                set_size += node != NO_NODE
            if minima[category] < math.inf:
                minima[category] = compute_log_p(evaluator, minima[category], set_size)
            else:
                minima[category] = UNTESTED_LOG_P


@subroutine
def _search_subsets(
    evaluator: Evaluator,
    x: int,
    y: int,
    middle: int,
    candidates: Ints,
    set_size: int,
    cutoff: float,
    selection: Ints,
    min_dependence: Floats,
    best_sets: Ints,
    has_uninformative_test: Bools,
    stop: Bools,
) -> bool:
    """Test the subsets of size `set_size` in lexicographic order of `selection`.

    Return True if no other candidate list needs a search: a set separates, or `set_size` is 0.
    """
    depth, middle_depth = 0, set_size
    selection[0] = -1
    while depth >= 0 and not stop[0]:
        if set_size:
            selection[depth] += 1
            if selection[depth] > len(candidates) - set_size + depth:
                depth -= 1
                continue
            node = candidates[selection[depth]]
            if node == x or node == y:  # noqa: SIM109 (a tuple would slow the inner loop)
                continue
            if middle_depth >= depth:
                middle_depth = depth if node == middle else set_size
        if depth < set_size - 1:
            push_variable(evaluator, x, y, candidates, selection, depth)
            depth += 1
            selection[depth] = selection[depth - 1]
            continue
        dependence = compute_dependence(evaluator, x, y, candidates, selection, set_size)
        category = WITH_MIDDLE if middle_depth < set_size else WITHOUT_MIDDLE
        if dependence < min_dependence[category]:
            min_dependence[category] = dependence
            for index in range(set_size):
                best_sets[category, index] = candidates[selection[index]]
        elif dependence != dependence:
            has_uninformative_test[0] = True
        if dependence < cutoff or not set_size:
            return True
    return False
