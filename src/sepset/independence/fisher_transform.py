"""The p-value of a partial correlation, by Fisher's z transformation."""

import math

from sepset.runtime.jit import subroutine
from sepset.stats.tails import compute_normal_log_p

_MAX_CORRELATION = 1 - 1e-16  # the largest double below 1, where atanh is finite


@subroutine
def compute_fisher_log_p(squared_correlation: float, degrees_of_freedom: int) -> float:
    """Return the two-sided log p-value of the hypothesis that the correlation is 0."""
    correlation = _MAX_CORRELATION if squared_correlation >= 1 else math.sqrt(squared_correlation)
    return compute_normal_log_p(math.sqrt(degrees_of_freedom) * math.atanh(correlation))
