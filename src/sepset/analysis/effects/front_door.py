"""The front-door formula (Pearl, 1995), as two regressions."""

import numpy as np

from sepset.analysis.effects.adjustment import Adjustment
from sepset.analysis.effects.features import build_features, get_feature_budget
from sepset.analysis.effects.least_squares import NotEstimableError
from sepset.analysis.effects.outcome_model import OutcomeModel, select_modifiers
from sepset.analysis.effects.sample import Column
from sepset.analysis.effects.variance import Estimate


def estimate_front_door_effect(first_stage: Adjustment, is_cause_categorical: bool) -> Estimate:
    """Return the effect through the mediators, which are the auxiliary columns of the sample.

    The outcome is regressed on the mediators, the treatment and the covariates. Averaged over the
    last two, this gives the mean outcome under an intervention on the mediators. `first_stage`
    estimates the effect of the treatment on that function of the mediators.
    """
    sample = first_stage.sample
    mediators = build_features(sample.with_covariates(sample.auxiliary_columns))
    if mediators.absorbed_groups is not None or not len(mediators.values):
        raise NotEstimableError("a mediator is constant, or has too many levels")
    terms = mediators.values[np.argsort(np.logical_not(mediators.is_main_effect), kind="stable")]
    treatment = Column("", sample.treatment, is_cause_categorical)
    features = build_features(sample.with_covariates([treatment, *sample.covariates]))
    # Only main effects interact: higher terms would be extrapolated to unobserved combinations.
    interacting_count = sum(mediators.is_main_effect)
    modifier_count = get_feature_budget(sample.row_count) // (2 * max(interacting_count, 1))
    modifiers = select_modifiers(features.main_modifiers, modifier_count)
    model = OutcomeModel(sample, features, terms, interacting_count, modifiers)

    changes = (terms @ first_stage.row_weights)[:, None]
    second = model.estimate_effect(sample.outcome, changes, model.compute_row_weights(changes))
    coefficients = model.fit.compute_coefficients(sample.outcome)[: len(terms)]
    first = first_stage.estimate_effect(coefficients @ terms)
    degrees_of_freedom = min(first.degrees_of_freedom, second.degrees_of_freedom)
    return Estimate(second.value, first.influence + second.influence, degrees_of_freedom)
