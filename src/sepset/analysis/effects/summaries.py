"""Statistics that accompany an adjusted estimate: ratios, and sensitivity to confounding."""

import math
from collections.abc import Callable

import numpy as np

from sepset.analysis.effects.adjustment import Adjustment
from sepset.analysis.effects.variance import Estimate, compute_critical_value
from sepset.results.effect import Ratio

_RISK_TOLERANCE = 1e-9  # a risk this close to 0 or 1 is that value, up to rounding


def compute_robustness_value(cohen_f: float) -> float:
    """Return the partial R² of a confounder, with cause and outcome, that reduces an effect to 0.

    For a regression coefficient, `cohen_f` is its classical t statistic over the square root of
    the residual degrees of freedom (Cinelli and Hazlett, 2020).
    """
    return 2 / (1 + math.hypot(1, 2 / cohen_f)) if cohen_f else 0.0


def compute_cohen_f(adjustment: Adjustment, effect: Estimate) -> float:
    """Return the partial Cohen's f of the treatment with the outcome.

    The omitted variable bias of a linear estimate is bounded by the norms of its row weights and of
    the residuals, so this definition also covers a doubly robust estimate.
    """
    sample = adjustment.sample
    residuals = adjustment.model.fit.compute_residuals(sample.outcome)
    squared_scale = (adjustment.row_weights**2 / sample.weights).sum()
    squared_scale *= residuals**2 @ sample.weights
    return abs(effect.value) / math.sqrt(squared_scale) if squared_scale else math.inf


def estimate_ratios(
    adjustment: Adjustment, effect: Estimate, confidence: float
) -> tuple[Ratio | None, Ratio | None]:
    """Return the marginal risk ratio and odds ratio of the higher value of a binary outcome.

    The intervals are by the delta method on the log scale. A ratio is None if an estimated risk is
    outside the range in which its logarithm is finite.
    """
    sample = adjustment.sample
    is_event = (sample.outcome == sample.outcome.max()).astype(float)
    reference, treated = (adjustment.estimate_mean(is_event, index) for index in (0, 1))
    critical_value = compute_critical_value(effect.degrees_of_freedom, confidence)

    def estimate_ratio(link: Callable[[float], float], slope: Callable[[float], float]) -> Ratio:
        influence = slope(treated.value) * treated.influence
        influence -= slope(reference.value) * reference.influence
        half_width = critical_value * sample.dependence.compute_standard_error(influence)
        log_ratio = link(treated.value) - link(reference.value)
        with np.errstate(over="ignore"):
            value, lower, upper = np.exp(
                log_ratio + np.array([0, -half_width, half_width])
            ).tolist()
        return Ratio(value, (lower, upper))

    if min(reference.value, treated.value) < _RISK_TOLERANCE:
        return None, None
    risk_ratio = estimate_ratio(math.log, lambda risk: 1 / risk)
    if max(reference.value, treated.value) > 1 - _RISK_TOLERANCE:
        return risk_ratio, None
    odds_ratio = estimate_ratio(
        lambda risk: math.log(risk / (1 - risk)), lambda risk: 1 / (risk * (1 - risk))
    )
    return risk_ratio, odds_ratio
