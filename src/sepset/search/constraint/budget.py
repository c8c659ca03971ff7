"""Applies the work budget to high-degree nodes, whose neighbors have exponentially many subsets."""

import functools
import math
from bisect import bisect_right

import numpy as np

from sepset.independence.work_budget import WORK_BUDGET
from sepset.runtime.arrays import Bools
from sepset.search.constraint.conditioning_sets import ConditioningCandidates
from sepset.search.constraint.context import ConstraintSearchContext


def limit_conditioning_candidates(
    context: ConstraintSearchContext,
    candidates: ConditioningCandidates,
    query_count: int,
    set_size: int,
) -> tuple[ConditioningCandidates, Bools]:
    """Truncate each list that has too many subsets of size `set_size`.

    Return the new lists, and a mask of the nodes for which some subset is skipped.
    """
    lengths = candidates.lengths
    units_per_query = max(
        WORK_BUDGET.units_per_stage / max(query_count, 1), WORK_BUDGET.min_units_per_query
    )
    units_per_test = context.test.estimate_work_units(set_size)
    max_set_count = max(int(units_per_query / units_per_test), WORK_BUDGET.min_sets_per_query)
    max_length = candidates.max_length
    required_set_count = math.comb(max_length, min(set_size, max_length // 2))
    if not context.has_work_budget or required_set_count <= max_set_count:
        return candidates, np.zeros(len(lengths), np.bool_)

    length_limit = _compute_length_limit(set_size, max_set_count)
    if length_limit >= 2 * set_size:
        new_lengths = np.minimum(lengths, length_limit)
    else:
        # The subsets of so short a prefix would mostly overlap. Keep only the lists for which
        # every set size is within the budget.
        exhaustive_limit = next(
            length
            for length in range(1, 2 * set_size + 1)
            if math.comb(length + 1, (length + 1) // 2) > max_set_count
        )
        new_lengths = np.where(lengths <= exhaustive_limit, lengths, 0)
    positions = np.arange(len(candidates.members)) - candidates.offsets[:-1].repeat(lengths)
    truncated = ConditioningCandidates(
        offsets=np.concatenate([[0], new_lengths.cumsum()]),
        members=candidates.members[positions < new_lengths.repeat(lengths)],
    )
    return truncated, (new_lengths < lengths) & (lengths >= set_size)


@functools.cache
def _compute_length_limit(set_size: int, max_set_count: int) -> int:
    """Return the largest n with C(n, set_size) <= max_set_count."""
    lengths = range(max_set_count + set_size + 1)
    return bisect_right(lengths, max_set_count, key=lambda n: math.comb(n, set_size)) - 1
