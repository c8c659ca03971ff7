"""Screening for pure interactions: triples that are dependent, although no pair of them is."""

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.stats.multiplicity import compute_multiplicity_penalty

MAX_PAIRWISE_STATISTIC = 30.0
"""Chi-square. A stronger pair exceeds the penalty of an edge, so a greedy search finds it."""
MAX_MULTIPLICATIONS = 2e10
"""About a second. Beyond it, nothing is screened."""
_FAMILY_OFFSET = 6.0  # deviance: a familywise level of exp(-3) over all triples


def find_interacting_triples(columns: Floats) -> Ints:
    """Return the triples of standardized `columns` with a significant mean product, as rows."""
    variable_count, row_count = columns.shape
    triples: list[Ints] = [np.empty((0, 3), np.int64)]
    if variable_count < 3 or variable_count**3 * row_count > MAX_MULTIPLICATIONS:
        return triples[0]
    values = np.nan_to_num(columns).astype(np.float32)
    is_weak = (values @ values.T) ** 2 < MAX_PAIRWISE_STATISTIC * row_count
    threshold = compute_multiplicity_penalty(variable_count, exponent=3, offset=_FAMILY_OFFSET)
    for first in range(variable_count):
        others = first + 1 + np.flatnonzero(is_weak[first, first + 1 :])
        products = values[others] * values[first]
        # The self-normalized statistic keeps its level under heavy tails.
        variances = products**2 @ (values[others] ** 2).T
        is_significant = (products @ values[others].T) ** 2 > threshold * variances
        pairs = others[np.argwhere(np.triu(is_significant & is_weak[np.ix_(others, others)], 1))]
        triples.append(np.insert(pairs, 0, first, axis=1))
    return np.concatenate(triples)
