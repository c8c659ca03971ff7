"""Corrections for multiple testing, on log p-values."""

import math
from typing import Literal, TypeAlias

import numpy as np

from sepset.runtime.arrays import Floats

Correction: TypeAlias = Literal["holm", "fdr"]
CORRECTIONS = ("holm", "fdr")


def adjust_log_p_values(log_p: Floats, correction: Correction) -> Floats:
    """Return `log_p` adjusted by Holm's method ("holm") or by Benjamini-Hochberg ("fdr")."""
    order, test_count = log_p.argsort(), len(log_p)
    ranks = np.arange(1, test_count + 1)
    adjusted = np.empty(test_count)
    if correction == "holm":
        adjusted[order] = np.maximum.accumulate(log_p[order] + np.log(ranks[::-1]))
    else:
        scaled = log_p[order] + np.log(test_count / ranks)
        adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 0.0)


def compute_multiplicity_penalty(
    candidate_count: float, *, exponent: float, offset: float
) -> float:
    """Return the deviance that the best of many null candidates must exceed.

    A chi-square statistic exceeds t with probability of order exp(-t / 2). By the union bound, the
    best of `candidate_count ** exponent` null candidates exceeds the returned threshold with
    probability of order exp(-offset / 2), for any `candidate_count`.
    """
    return offset + 2 * exponent * math.log(candidate_count)
