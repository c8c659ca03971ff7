"""Changes of the mean along the rows, by binary segmentation."""

import math

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.stats.tails import compute_chi_square_log_p

MIN_SEGMENT_SIZE = 10
SPLIT_LEVEL = 0.001
"""The probability that a segment without a shift is split, by Bonferroni over the positions."""
_RIDGE = 1e-3


def find_segments(scores: Floats) -> Ints:
    """Return the segment number of each row, given standardized `scores` without missing values.

    The noise covariance comes from the differences of adjacent rows, which a shift hardly affects.
    """
    column_count, row_count = scores.shape
    differences = np.diff(scores)
    covariance = differences @ differences.T / (2 * row_count) + _RIDGE * np.eye(column_count)
    sums = np.linalg.solve(np.linalg.cholesky(covariance), scores).cumsum(axis=1)
    sums = np.pad(sums, [(0, 0), (1, 0)])
    is_start, pending = np.zeros(row_count, np.bool_), [(0, row_count)]
    for start, stop in pending:
        sizes = np.arange(MIN_SEGMENT_SIZE, stop - start - MIN_SEGMENT_SIZE + 1)
        if not len(sizes):
            continue
        fractions = sizes / (stop - start)
        bridge = sums[:, start + sizes] - sums[:, [start]]
        bridge -= fractions * (sums[:, [stop]] - sums[:, [start]])
        statistics = (bridge**2).sum(axis=0) / (sizes * (1 - fractions))
        log_p = compute_chi_square_log_p(float(statistics.max()), column_count)
        if log_p < math.log(SPLIT_LEVEL / len(sizes)):
            split = start + int(sizes[statistics.argmax()])
            is_start[split] = True
            pending += [(start, split), (split, stop)]
    return is_start.cumsum()
