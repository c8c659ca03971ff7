"""A test of the assumption that values are missing completely at random (MCAR)."""

import math

import numpy as np

from sepset.runtime.arrays import Bools, Floats

FAMILYWISE_ALPHA = 0.05
"""The conventional significance level, over all pairs of variables."""

_BATCH_SIZE = 256  # variables per matrix product; bounds the memory use


def find_predictable_missingness(standardized: Floats) -> Bools:
    """Return the mask of the variables whose missingness is associated with another variable.

    The statistic is the sum of one variable's z-scores over the rows in which another is missing.
    Its tail probability is bounded by Bernstein's inequality, because the normal approximation
    fails for rare categories and for few missing values. The Bonferroni correction covers all
    pairs. `standardized` must contain a missing value, and is overwritten.
    """
    variable_count, row_count = standardized.shape
    is_missing = np.isnan(standardized)
    standardized[is_missing] = 0.0
    missing_counts = is_missing.sum(axis=1)
    incomplete_variables = np.flatnonzero(missing_counts)
    max_magnitudes = np.maximum(standardized.max(axis=1), -standardized.min(axis=1))
    critical_exponent = math.log(2 * len(incomplete_variables) * variable_count / FAMILYWISE_ALPHA)
    is_predictable = np.zeros(variable_count, np.bool_)
    for start in range(0, len(incomplete_variables), _BATCH_SIZE):
        batch = incomplete_variables[start : start + _BATCH_SIZE]
        sums = np.abs(is_missing[batch].astype(float) @ standardized.T)
        term_counts = np.minimum(missing_counts[batch], row_count - missing_counts[batch])
        variances = term_counts[:, None] * (1 - missing_counts / row_count)
        thresholds = 2 * critical_exponent * (variances + max_magnitudes * sums / 3)
        is_predictable[batch] = (sums**2 > thresholds).any(axis=1)
    return is_predictable
