"""The default direction score: a logistic model whose weights depend on the context of the pair.

The log-odds are linear in the contrasts, so exchanging the variables negates them. The weight of
each contrast is linear in the context: for example, the likelihood loses weight if both models
are rejected. `python -m benchmarks.fit_direction_score` fits every constant of this module, on
simulated pairs only.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.search.pairwise.features import (
    DirectionFeatures,
    DirectionFit,
    FitComparison,
    PairContext,
    compare_fits,
)

CONTEXT_MEANS = PairContext(
    min_residual_dependence=0.96,
    noise_level=-0.72,
    log_row_count=6.38,
    rank_correlation=0.6,
    marginal_entropy=1.14,
    discreteness=0.62,
)
CONTEXT_SCALES = PairContext(
    min_residual_dependence=0.81,
    noise_level=1.42,
    log_row_count=2.11,
    rank_correlation=0.57,
    marginal_entropy=0.56,
    discreteness=1.44,
)
"""Two standard deviations of each context variable over the simulated pairs."""
WEIGHTS = {
    "joint_entropy": (1.4, -0.51, -0.6, -0.2, -0.24, 0.33, -0.6),
    "rank_loss": (0.28, -0.21, 0.18, -0.07, -0.57, -0.23, -0.32),
    "cause_entropy": (-0.98, -0.18, -0.54, -0.06, -0.24, 0.01, 0.42),
}
"""The log-odds per unit of each contrast: an intercept, then a slope per field of PairContext."""
SHRINKAGE_MIDPOINT = 3.0
"""The identifiability, in nats, at which the score is halved."""


class DirectionScore(NamedTuple):
    """The score, and the fits of x -> y and y -> x."""

    score: float
    """The log-odds of x -> y, given that one variable causes the other."""
    forward: DirectionFit
    backward: DirectionFit


def compute_direction_score(x: Floats, y: Floats) -> DirectionScore:
    """Score x -> y against y -> x, for finite `x` and `y` with at least 10 rows."""
    comparison = compare_fits(x, y)
    predictors = build_predictors(comparison, CONTEXT_MEANS, CONTEXT_SCALES, SHRINKAGE_MIDPOINT)
    weights = np.array([WEIGHTS[name] for name in DirectionFeatures._fields])
    score = float((weights * predictors).sum())
    return DirectionScore(score, comparison.forward, comparison.backward)


def build_predictors(
    comparison: FitComparison,
    context_means: Sequence[float],
    context_scales: Sequence[float],
    shrinkage_midpoint: float,
) -> Floats:
    """Return the products of each contrast with 1 and with each context variable, as in WEIGHTS.

    They are shrunk to 0 for independent and for linear Gaussian pairs. Each context variable is
    bounded to (-1, 1), which limits extrapolation beyond the simulations.
    """
    context = np.tanh(np.subtract(comparison.context, context_means) / context_scales)
    cubed_identifiability = comparison.identifiability**3
    shrinkage = cubed_identifiability / (cubed_identifiability + shrinkage_midpoint**3)
    return np.outer(shrinkage * comparison.contrasts, [1.0, *context])
