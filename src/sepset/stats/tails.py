"""Logarithms of tail probabilities, which stay finite where the probabilities underflow."""

import math

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.runtime.jit import subroutine

_MIN_ASYMPTOTIC_Z = 30  # erfc underflows near z = 38
_MAX_CONTINUED_FRACTION_TERMS = 100_000
_MAX_NEWTON_ITERATIONS = 100


@subroutine
def compute_normal_log_p(z: float) -> float:
    """Return log P(|Z| > z) for a standard normal Z."""
    if z < _MIN_ASYMPTOTIC_Z:
        return math.log(math.erfc(z / math.sqrt(2)))
    inverse_square = 1 / (z * z)
    series = 1 - inverse_square * (1 - 3 * inverse_square * (1 - 5 * inverse_square))
    return -z * z / 2 + math.log(series / z * math.sqrt(2 / math.pi))


@subroutine
def compute_chi_square_log_p(statistic: float, degrees_of_freedom: float) -> float:
    """Return log P(X > statistic) for a chi-square X, by the incomplete gamma function Q(a, x)."""
    a, x = degrees_of_freedom / 2, statistic / 2
    if x <= 0:
        return 0.0
    log_prefactor = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:  # the power series of the lower tail
        term = series = 1 / a
        while term > 1e-16 * series:
            a += 1
            term *= x / a
            series += term
        return math.log1p(-series * math.exp(log_prefactor))
    # The continued fraction of the upper tail, by Lentz's method and in its notation.
    b = x + 1 - a
    c, d = 1e300, 1 / b
    fraction = d
    for index in range(1, _MAX_CONTINUED_FRACTION_TERMS):
        numerator = index * (a - index)
        b += 2
        c, d = b + numerator / c, 1 / (b + numerator * d)
        fraction *= c * d
        if abs(c * d - 1) < 1e-15:
            break
    return log_prefactor + math.log(fraction)


def compute_mixture_log_p(statistic: float, weights: Floats) -> float:
    """Return log P(weights @ X > statistic) for independent chi-square(1) variables X.

    The saddlepoint approximation has a small relative error far into the tail, where a gamma
    distribution with the same mean and variance rejects several times too often.
    """
    max_weight = float(weights.max())
    weights, statistic = np.maximum(weights / max_weight, 0.0), statistic / max_weight
    if statistic < 1e-9:
        return 0.0
    # Solve for 1 - 2s, where s is the saddlepoint. Newton's method is monotone from this start.
    pole_distance = 1 / statistic
    for _ in range(_MAX_NEWTON_ITERATIONS):
        tilted_weights = weights / (1 - weights + pole_distance * weights)
        mean, half_variance = float(tilted_weights.sum()), float(tilted_weights @ tilted_weights)
        if mean - statistic < 1e-10 * statistic:
            break
        pole_distance += (mean / statistic - 1) * mean / half_variance
    twice_saddlepoint = 1 - pole_distance
    if abs(twice_saddlepoint) < 1e-3:  # the r* formula is 0 / 0 at the mean, so use its limit
        z = (statistic - weights.sum()) / math.sqrt(2 * half_variance)
        z += 8 * float((tilted_weights**3).sum()) / (6 * (2 * half_variance) ** 1.5)
        return _compute_one_sided_log_p(z)
    log_determinant = float(np.log(1 - weights + pole_distance * weights).sum())
    deviance = twice_saddlepoint * statistic + log_determinant
    signed_root = math.copysign(math.sqrt(deviance), twice_saddlepoint)
    return compute_saddlepoint_log_p(signed_root, twice_saddlepoint * math.sqrt(half_variance / 2))


@subroutine
def compute_saddlepoint_log_p(signed_root: float, wald_statistic: float) -> float:
    """Return the logarithm of an upper tail probability, by Barndorff-Nielsen's r* formula."""
    correction = math.log(wald_statistic / signed_root) / signed_root
    return _compute_one_sided_log_p(signed_root + correction)


@subroutine
def _compute_one_sided_log_p(z: float) -> float:
    log_p = compute_normal_log_p(abs(z)) - math.log(2)
    return log_p if z > 0 else math.log1p(-math.exp(log_p))
