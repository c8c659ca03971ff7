"""A canonical column order that depends only on the values.

Searches break ties by variable index. In canonical order, the index is invariant to the names,
order and units of the columns, and to the order of the rows.
"""

import numpy as np

from sepset.data.profile import MISSING_CODE, ColumnProfile
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import kernel


def compute_canonical_order(
    values: Floats, profile: ColumnProfile, is_categorical: Bools, column_indices: Ints
) -> Ints:
    """Sort `column_indices` by the association of each column with the outlier score of the rows.

    The sort key depends on the joint distribution, so it also distinguishes columns with equal
    marginal distributions.
    """
    sort_keys = np.empty(len(values))
    _compute_sort_keys(
        values,
        profile.center,
        profile.scale,
        profile.codes,
        is_categorical,
        column_indices,
        np.zeros(values.shape[1]),
        np.empty((2, MISSING_CODE + 1)),
        sort_keys,
    )
    return column_indices[np.argsort(sort_keys[column_indices], kind="stable")]


@kernel
def _compute_sort_keys(
    values: Floats,
    center: Floats,
    scale: Floats,
    codes: Ints,
    is_categorical: Bools,
    column_indices: Ints,
    row_scores: Floats,
    workspace: Floats,
    sort_keys: Floats,
) -> None:
    """Accumulate `row_scores` in the first pass, and `sort_keys` from them in the second.

    A value adds its squared z-score to the score of its row. A category adds one minus its
    relative frequency.
    """
    row_count = values.shape[1]
    level_frequencies, level_scores = workspace[0], workspace[1]
    for pass_index in range(2):
        for j in column_indices:
            sort_key = 0.0
            if is_categorical[j]:
                for code in range(MISSING_CODE + 1):
                    level_frequencies[code], level_scores[code] = 0.0, 0.0
                for i in range(row_count):
                    level_frequencies[codes[j, i]] += 1.0
                    level_scores[codes[j, i]] += row_scores[i]
                for code in range(MISSING_CODE + 1):
                    sort_key += level_scores[code] ** 2 / max(level_frequencies[code], 1.0)
                if pass_index == 0:
                    for i in range(row_count):
                        row_scores[i] += 1.0 - level_frequencies[codes[j, i]] / row_count
            else:
                column, mean, inverse_scale = values[j], center[j], 1.0 / scale[j]
                for i in range(row_count):
                    squared_z = ((column[i] - mean) * inverse_scale) ** 2
                    squared_z = squared_z if squared_z == squared_z else 0.0  # NaN if missing
                    if pass_index == 0:
                        row_scores[i] += squared_z
                    else:
                        sort_key += squared_z * row_scores[i]
            sort_keys[j] = sort_key
