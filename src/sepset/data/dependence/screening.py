"""A fast test for the columns whose values depend on their position in the table."""

import math

import numpy as np

from sepset.data.dependence.config import DEPENDENCE_CONFIG
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel
from sepset.stats.ranks import compute_uniform_scores

_MAX_BATCH_COUNT = 96
_MAX_BATCH_SIZE = 16
_MAX_Z_SCORE = 3.0  # clipping keeps an outlier from hiding the dependence of the other rows


def find_ordered_variables(table: Table) -> Ints:
    """Return the variables that are not i.i.d. along the rows, most significant first.

    The tests use evenly spaced batches of adjacent rows. The autocorrelation at lag 1 detects fast
    variation, and the F ratio of the batch means detects slow variation.
    """
    batch_size = min(_MAX_BATCH_SIZE, table.row_count // 4)
    profile, z_scores = table.profile, np.empty(len(table.positions))
    _test_batches(
        table.source.values,
        profile.center,
        profile.scale,
        table.positions,
        min(_MAX_BATCH_COUNT, table.row_count // batch_size),
        np.empty(batch_size),
        z_scores,
    )
    variables = (z_scores > DEPENDENCE_CONFIG.screening_z).nonzero()[0]
    return variables[(-z_scores[variables]).argsort(kind="stable")]


def compute_rank_scores(table: Table, variables: Ints, rows: slice | Ints) -> Floats:
    """Return the standardized ranks of `variables` in `rows`. Missing values are NaN."""
    scores = np.array([table.get_column(variable)[rows] for variable in variables])
    for column in scores:
        is_observed = ~np.isnan(column)
        if is_observed.any():
            ranks = compute_uniform_scores(column[is_observed]) - 0.5
            column[is_observed] = ranks / (ranks.std() or 1.0)
    return scores


@kernel
def _test_batches(
    values: Floats,
    center: Floats,
    scale: Floats,
    positions: Ints,
    batch_count: int,
    batch: Floats,
    z_scores: Floats,
) -> None:
    """Set `z_scores` to the larger statistic of each column. Missing values count as its mean."""
    batch_size, row_count = len(batch), len(batch) * batch_count
    stride = (values.shape[1] - batch_size) // (batch_count - 1)
    for j in range(len(positions)):
        mean, inverse_scale = center[positions[j]], 1 / scale[positions[j]]
        total = squares = batch_squares = products = 0.0
        for index in range(batch_count):
            rows, batch_sum = values[positions[j], index * stride :], 0.0
            for i in range(batch_size):
                value = (rows[i] - mean) * inverse_scale if rows[i] == rows[i] else 0.0
                value = value if value < _MAX_Z_SCORE else _MAX_Z_SCORE
                batch[i] = value = value if value > -_MAX_Z_SCORE else -_MAX_Z_SCORE
                batch_sum += value
                squares += value * value
            for i in range(batch_size - 1):
                products += batch[i] * batch[i + 1]
            total += batch_sum
            batch_squares += batch_sum * batch_sum / batch_size
        squared_mean, pair_count = (total / row_count) ** 2, row_count - batch_count
        variance = max(squares / row_count - squared_mean, 1e-12)
        autocorrelation = (products / pair_count - squared_mean) / variance
        ratio = (batch_squares - row_count * squared_mean) / (batch_count - 1) / variance
        # The cube root of a chi-square is nearly normal (Wilson and Hilferty, 1931).
        ratio_z = (abs(ratio) ** (1 / 3) - 1) * math.sqrt(4.5 * (batch_count - 1))
        z_scores[j] = max(abs(autocorrelation) * math.sqrt(pair_count), ratio_z)
