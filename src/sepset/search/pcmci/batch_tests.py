"""Runs many tests, each with its own conditioning set."""

import math

import numpy as np

from sepset.independence.base import Evaluator, compute_dependence, compute_log_p, push_variable
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import int64, kernel
from sepset.search.constraint.conditioning_sets import NO_NODE
from sepset.search.constraint.context import ConstraintSearchContext


def run_tests(context: ConstraintSearchContext, pairs: Ints, sets: Ints, label: str) -> Floats:
    """Return the log p-value of each row (x, y) of `pairs`, or NaN if its test has no power.

    Each row of `sets` may contain NO_NODE, repeats, x and y. It is rewritten in place as its other
    members, padded with NO_NODE. Members beyond the depth that the test allows are dropped.
    """
    test, pairs = context.test, np.ascontiguousarray(pairs, np.int32)
    max_set_size = min(sets.shape[1], test.max_depth)
    _compact_sets(pairs, sets, max_set_size)

    def test_batch(batch: slice) -> Floats:
        log_p = np.empty(batch.stop - batch.start)
        test.adapt_kernel(_test_pairs)(
            test.create_evaluator(max_set_size, max_set_size),
            pairs[batch],
            sets[batch],
            np.arange(max_set_size + 1, dtype=np.int32),
            log_p,
            context.executor.cancellation_flag,
        )
        return log_p

    executor = context.executor
    return np.concatenate(test.map_batches(test_batch, len(pairs), len(pairs), label, executor))


@kernel
def _compact_sets(pairs: Ints, sets: Ints, max_set_size: int) -> None:
    for row in range(len(pairs)):
        set_size = 0
        for column in range(sets.shape[1]):
            node, sets[row, column] = sets[row, column], NO_NODE
            is_new = node != NO_NODE and node != pairs[row, 0] and node != pairs[row, 1]
            for earlier in range(set_size):
                is_new &= sets[row, earlier] != node
            if is_new and set_size < max_set_size:
                sets[row, set_size] = node
                set_size += 1


@kernel
def _test_pairs(
    evaluator: Evaluator, pairs: Ints, sets: Ints, selection: Ints, log_p: Floats, stop: Bools
) -> None:
    for row in range(len(pairs)):
        if stop[0]:
            break
        x, y, set_size = int64(pairs[row, 0]), int64(pairs[row, 1]), int64(0)
        for node in sets[row]:
            set_size += node != NO_NODE
        given = sets[row, :set_size]
        for depth in range(set_size - 1):
            push_variable(evaluator, x, y, given, selection, depth)
        dependence = compute_dependence(evaluator, x, y, given, selection, set_size)
        is_informative = dependence == dependence
        log_p[row] = compute_log_p(evaluator, dependence, set_size) if is_informative else math.nan
