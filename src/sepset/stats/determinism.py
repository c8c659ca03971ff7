"""Detection of a discrete column that is a function of other discrete columns."""

import math
from collections.abc import Sequence

import numpy as np

from sepset.runtime.arrays import Ints

_MIN_CONFIRMING_ROW_COUNT = 10
"""Rows that repeat an earlier row's stratum, outside the level that has most such rows. By chance,
each of them has the value of its stratum with a probability of at most about 1/2."""


def is_function_of(codes: Ints, level_counts: Ints, column: int, given: Sequence[int]) -> bool:
    """Return whether `column` is constant in each stratum of `given`, and not through sparsity.

    A code at or above the level count of its column is a missing value, and its row is ignored.
    """
    columns = [column, *given]
    shape = level_counts[list(given)].tolist()
    if not 0 < math.prod(shape) <= codes.shape[1]:
        return False
    selected = codes[columns]
    values, *given_codes = selected[:, (selected < level_counts[columns, None]).all(axis=0)]
    strata = np.ravel_multi_index(given_codes, shape)
    stratum_values = np.zeros(math.prod(shape), codes.dtype)
    stratum_values[strata] = values
    if (stratum_values[strata] != values).any():
        return False
    repeat_counts = (np.bincount(strata, minlength=len(stratum_values)) - 1).clip(min=0)
    level_repeat_counts = np.bincount(stratum_values, weights=repeat_counts)
    return bool(repeat_counts.sum() - level_repeat_counts.max() >= _MIN_CONFIRMING_ROW_COUNT)
