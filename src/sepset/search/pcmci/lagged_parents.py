"""The first phase, PC1: a superset of the lagged parents of each present node."""

from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Ints
from sepset.search.constraint.conditioning_sets import NO_NODE
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.skeleton import PairTestResults
from sepset.search.pcmci.batch_tests import run_tests


class LaggedParents(NamedTuple):
    """The pairs (present node, lagged node), by present node and then by increasing p-value."""

    pairs: Ints
    separated: list[PairTestResults]
    """The pairs that a nonempty set separates."""

    def to_matrix(self, node_count: int) -> Ints:
        """Return the parents of each node as a row, padded with NO_NODE."""
        return _pad_parents(self.pairs, node_count)


def select_lagged_parents(context: ConstraintSearchContext, pairs: Ints) -> LaggedParents:
    """Test each pair given the k strongest other parents of its present node, for growing k."""
    max_log_p, separated = np.full(len(pairs), -np.inf), []
    node_count = int(pairs[:, 0].max()) + 1
    for set_size in range(context.max_depth + 1):
        rows = np.flatnonzero(np.bincount(pairs[:, 0])[pairs[:, 0]] > set_size)
        if not len(rows):
            break
        sets = np.empty((len(rows), 0), np.int32)
        if set_size:
            strongest = _pad_parents(pairs, node_count)[pairs[rows, 0], : set_size + 1]
            is_other = strongest != pairs[rows, 1:]
            is_other[:, -1] = ~is_other[:, :-1].all(axis=1)
            sets = strongest[is_other].reshape(-1, set_size)
        log_p = run_tests(context, pairs[rows], sets, f"Testing lagged pairs at depth {set_size}")
        max_log_p[rows] = np.fmax(max_log_p[rows], log_p if set_size else np.nan_to_num(log_p))
        is_kept = (max_log_p <= context.log_alpha) | context.constraints.requires_adjacency(pairs)
        if set_size:
            results = PairTestResults(pairs[rows], sets, log_p).select_rows(~is_kept[rows])
            separated.append(sort_results(results))
        pairs, max_log_p = pairs[is_kept], max_log_p[is_kept]
        order = np.lexsort((max_log_p, pairs[:, 0]))
        pairs, max_log_p = pairs[order], max_log_p[order]
    return LaggedParents(pairs, separated)


def sort_results(results: PairTestResults) -> PairTestResults:
    """Return `results` in the order of their pairs."""
    return results.select_rows(np.lexsort(results.pairs.T[::-1]))


def _pad_parents(pairs: Ints, node_count: int) -> Ints:
    columns = np.arange(len(pairs)) - pairs[:, 0].searchsorted(pairs[:, 0])
    parents = np.full((node_count, columns.max(initial=0) + 1), NO_NODE, np.int32)
    parents[pairs[:, 0], columns] = pairs[:, 1]
    return parents
