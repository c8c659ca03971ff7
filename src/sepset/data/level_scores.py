"""Scores for ordered levels, as intervals of a latent standard normal variable."""

from itertools import accumulate, pairwise
from statistics import NormalDist

import numpy as np

from sepset.runtime.arrays import Floats, Ints

_STANDARD_NORMAL = NormalDist()


def compute_level_scores(frequencies: Ints) -> Floats:
    """Return the mean of the latent variable within each level, or 0 for an empty level.

    The scores have mean 0. Their variance is the fraction of the latent variance that they retain.
    """
    counts = frequencies.tolist()
    total_count = sum(counts)
    densities = [
        _STANDARD_NORMAL.pdf(_STANDARD_NORMAL.inv_cdf(cumulative_count / total_count))
        if 0 < cumulative_count < total_count
        else 0.0
        for cumulative_count in accumulate(counts, initial=0)
    ]
    return np.array(
        [
            (lower - upper) * total_count / max(count, 1)
            for (lower, upper), count in zip(pairwise(densities), counts, strict=True)
        ]
    )
