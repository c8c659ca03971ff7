"""Instrumental variables, with an interval that is valid for a weak instrument."""

import math
from typing import NamedTuple

import numpy as np

from sepset.analysis.effects.features import build_features, build_indicators
from sepset.analysis.effects.least_squares import LeastSquares, NotEstimableError
from sepset.analysis.effects.outcome_model import OutcomeModel
from sepset.analysis.effects.sample import Sample
from sepset.analysis.effects.variance import compute_critical_value
from sepset.runtime.arrays import Floats


class InstrumentEstimate(NamedTuple):
    """The effect of a unit increase of the treatment."""

    value: float
    standard_error: float
    interval: tuple[float, float]
    """The interval of Anderson and Rubin (1949). It is unbounded if the instrument is too weak."""
    first_stage_statistic: float
    """The robust F statistic of the instrument in the regression of the treatment."""


def estimate_instrumented_effect(sample: Sample, confidence: float) -> InstrumentEstimate:
    """Divide the effect of the instruments on the outcome by their effect on the treatment.

    The instruments are the auxiliary columns of `sample`. With one instrument, the estimate is that
    of two-stage least squares.
    """
    features = build_features(sample)
    instruments = [
        (column.values / column.values.std())[None]
        if column.is_ordered
        else build_indicators(column)
        for column in sample.auxiliary_columns
        if np.ptp(column.values) > 0
    ]
    if not instruments:
        raise NotEstimableError("the instrument is constant")
    terms = np.concatenate(instruments)
    if len(terms) > 1:
        covariate_fit = LeastSquares(features.values, sample.weights, features.absorbed_groups)
        terms = _combine_instruments(terms, sample, covariate_fit)[None]
    model, change = OutcomeModel(sample, features, terms), np.ones((1, 1))
    row_weights = model.compute_row_weights(change)
    reduced, first = (
        model.estimate_effect(response, change, row_weights)
        for response in (sample.outcome, sample.treatment)
    )
    if first.value == 0:
        raise NotEstimableError("the instrument is uncorrelated with it")

    value = reduced.value / first.value
    # A shift by `value` makes the reduced form 0, which avoids cancellation in the quadratic.
    influences = np.array([reduced.influence - value * first.influence, first.influence])
    (variance, covariance), (_, first_variance) = sample.dependence.compute_covariance(influences)
    squared_quantile = compute_critical_value(reduced.degrees_of_freedom, confidence) ** 2
    curvature = first.value**2 - squared_quantile * first_variance
    interval = -math.inf, math.inf
    if curvature > 0:
        offset = -squared_quantile * covariance / curvature
        half_width = math.sqrt(offset**2 + squared_quantile * variance / curvature)
        interval = float(value + offset - half_width), float(value + offset + half_width)
    statistic = float(first.value**2 / first_variance) if first_variance else math.inf
    return InstrumentEstimate(value, math.sqrt(variance) / abs(first.value), interval, statistic)


def _combine_instruments(terms: Floats, sample: Sample, covariate_fit: LeastSquares) -> Floats:
    """Return the leave-one-out prediction of the treatment from `terms`, given the covariates.

    Leaving out each row removes the bias of many instruments (Angrist, Imbens and Krueger, 1999).
    """
    treatment = covariate_fit.compute_residuals(sample.treatment)
    fit = LeastSquares(np.array(list(map(covariate_fit.compute_residuals, terms))), sample.weights)
    predictions = treatment - fit.compute_residuals(treatment) / (1 - fit.compute_leverages())
    return np.asarray(predictions / treatment.std())
