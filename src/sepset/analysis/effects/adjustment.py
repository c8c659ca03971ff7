"""Back-door adjustment: a partially linear slope, a spline contrast or a doubly robust one."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.analysis.effects import overlap
from sepset.analysis.effects.covariates import detect_integer_codes
from sepset.analysis.effects.estimand import Estimand
from sepset.analysis.effects.features import (
    Features,
    build_features,
    get_feature_budget,
    select_spline_size,
)
from sepset.analysis.effects.least_squares import NotEstimableError
from sepset.analysis.effects.outcome_model import OutcomeModel, select_modifiers
from sepset.analysis.effects.propensity import estimate_propensities
from sepset.analysis.effects.sample import Sample
from sepset.analysis.effects.variance import Estimate
from sepset.runtime.arrays import Bools, Floats
from sepset.runtime.messages import Message
from sepset.stats.splines import build_spline_basis, orthonormalize


@dataclass(frozen=True)
class AdjustmentConfig:
    """Empirical sizes, whose effect `benchmarks/suites/effects.py` measures."""

    interacting_term_count: int = 3
    """The leading basis functions of a continuous treatment that interact with covariates."""
    arm_rows_per_modifier: int = 15
    min_arm_size: int = 2
    """An arm with one observation has no estimate of its variance."""
    propensity_bound_factor: float = 5
    """Propensities are bounded below by factor / (sqrt(n) log n), as by Gruber et al. (2022)."""


CONFIG = AdjustmentConfig()


class PositivityViolated(Message):
    template = (
        "Positivity fails: the two arms do not overlap where {regions}. Excluded those "
        "{excluded_count:,} of {row_count:,} rows. The estimand is the average treatment effect "
        "where both arms exist, not that of the whole population."
    )
    regions: str
    excluded_count: int
    row_count: int


class Adjustment(NamedTuple):
    """A fitted design. Its estimate is linear in the outcome, which it does not depend on."""

    sample: Sample
    model: OutcomeModel
    arm_terms: Floats
    """The treatment terms at the reference and at the treatment value, as two columns."""
    arm_weights: Floats | None
    """For each arm, the inverse propensity weights of its residuals."""
    row_weights: Floats
    diagnostics: list[Message]

    def estimate_effect(self, outcome: Floats) -> Estimate:
        """Return the effect of the treatment on `outcome`."""
        return self.model.estimate_effect(outcome, np.diff(self.arm_terms), self.row_weights)

    def estimate_mean(self, outcome: Floats, arm_index: int) -> Estimate:
        """Return the mean of `outcome` under the reference (0) or the treatment value (1)."""
        weights = None if self.arm_weights is None else self.arm_weights[arm_index]
        return self.model.estimate_mean(outcome, self.arm_terms[:, [arm_index]], weights)


def fit_adjustment(sample: Sample, estimand: Estimand) -> Adjustment:
    """Fit the design for `estimand`. The sample of the result has only the rows that overlap."""
    if estimand.contrast is not None and estimand.is_cause_categorical:
        return _fit_doubly_robust(sample, estimand.contrast)
    sample, diagnostics = detect_integer_codes(sample)
    features, treatment = build_features(sample), sample.treatment
    if estimand.contrast is None:
        model = OutcomeModel(sample, features, (treatment / treatment.std())[None])
        arm_terms = np.array([[0, 1 / treatment.std()]])
    else:
        observation_count = sample.dependence.count_observations(treatment)
        # A basis cannot be evaluated at new points, so the two values are appended as rows.
        values = np.concatenate([treatment, estimand.contrast])
        splines = build_spline_basis(values, select_spline_size(observation_count))
        # Natural splines are linear in the tails, and would oscillate around a convex function.
        basis = orthonormalize(np.concatenate([splines[:1], splines[:1] ** 2, splines[1:]]))
        interacting_count = min(CONFIG.interacting_term_count, len(basis))
        # The interactions get about half of the feature budget.
        modifier_count = get_feature_budget(observation_count) // (2 * interacting_count)
        modifiers = select_modifiers(features.modifiers, modifier_count)
        model = OutcomeModel(sample, features, basis[:, :-2], interacting_count, modifiers)
        arm_terms = basis[:, -2:]
    row_weights = model.compute_row_weights(np.diff(arm_terms))
    return Adjustment(sample, model, arm_terms, None, row_weights, diagnostics)


def _fit_doubly_robust(sample: Sample, arms: tuple[float, float]) -> Adjustment:
    """Fit augmented inverse probability weighting (Robins, Rotnitzky and Zhao, 1994)."""
    _check_arm_sizes(sample, arms, "")
    input_row_count, regions = sample.row_count, list[str]()

    def exclude_regions(sample: Sample, masks: dict[str, Bools]) -> Sample:
        if masks:
            regions.extend(masks)
            sample = sample.select_rows(~np.any(list(masks.values()), axis=0))
            _check_arm_sizes(sample, arms, "positivity fails, and where both arms exist ")
        return sample

    sample = exclude_regions(sample, overlap.find_unsupported_tails(sample, arms))
    sample, diagnostics = detect_integer_codes(sample)
    sample = exclude_regions(sample, overlap.find_unsupported_levels(sample, arms))
    features = build_features(sample)
    propensities = estimate_propensities(sample, features, arms)
    if masks := overlap.find_extreme_propensities(sample, arms, propensities):
        sample = exclude_regions(sample, masks)
        features = build_features(sample)
        propensities = estimate_propensities(sample, features, arms)
    if regions:
        excluded_count = input_row_count - sample.row_count
        diagnostics.append(
            PositivityViolated(" or ".join(regions), excluded_count, input_row_count)
        )

    # The treatment arm is the first term. The reference arm needs its own interactions, and so its
    # own term, only if other levels exist.
    other_levels = np.setdiff1d(sample.treatment, arms)
    levels = np.r_[arms[1], arms[0], other_levels][:-1, None]
    terms = (sample.treatment == levels).astype(float)
    arm_terms = (np.array(arms) == levels).astype(float)
    arm_weights = _compute_arm_weights(sample, arms, propensities)
    residual_weights = arm_weights[1] - arm_weights[0]

    def fit_model(modifiers: list[Floats]) -> Adjustment:
        model = OutcomeModel(sample, features, terms, min(len(terms), 2), modifiers)
        row_weights = model.compute_row_weights(np.diff(arm_terms), residual_weights)
        return Adjustment(sample, model, arm_terms, arm_weights, row_weights, diagnostics)

    try:
        return fit_model(_select_arm_modifiers(sample, arms, features))
    except NotEstimableError:  # the modifiers are collinear within an arm
        return fit_model([])


def _count_arm_observations(sample: Sample, arms: tuple[float, float]) -> int:
    """Return the number of independent observations in the smaller arm."""
    return min(
        round(float(sample.information_weights[sample.treatment == arm].sum())) for arm in arms
    )


def _check_arm_sizes(sample: Sample, arms: tuple[float, float], context: str) -> None:
    count = _count_arm_observations(sample, arms) if sample.row_count else 0
    if count < CONFIG.min_arm_size:
        reason = f"{context}one arm has fewer than {CONFIG.min_arm_size} "
        if sample.row_count and sample.dependence.is_unit_level(sample.treatment):
            raise NotEstimableError(
                f"{reason}units (got {count}). If the rows are independent, pass unit=False"
            )
        raise NotEstimableError(f"{reason}rows (got {count})")


def _select_arm_modifiers(
    sample: Sample, arms: tuple[float, float], features: Features
) -> list[Floats]:
    """Return the modifiers that the arms support. Rare levels share the average effect."""
    in_arms = [sample.treatment == arm for arm in arms]

    def is_supported(feature: Floats) -> bool:
        is_indicator = ((feature == feature.min()) | (feature == feature.max())).all()
        return not is_indicator or all(
            sample.information_weights[in_arm & (feature == value)].sum() >= CONFIG.min_arm_size
            for in_arm in in_arms
            for value in (feature.min(), feature.max())
        )

    blocks = [block[list(map(is_supported, block))] for block in features.modifiers if len(block)]
    max_count = min(
        _count_arm_observations(sample, arms) // CONFIG.arm_rows_per_modifier,
        get_feature_budget(sample.row_count) // 2,
    )
    return select_modifiers(blocks, max_count)


def _compute_arm_weights(sample: Sample, arms: tuple[float, float], propensities: Floats) -> Floats:
    """Return the bounded inverse propensity weights of each arm, which sum to 1."""
    count = sample.information_weights.sum()
    bound = CONFIG.propensity_bound_factor / (math.sqrt(count) * math.log(count))
    bounds = bound * overlap.compute_propensity_scales(sample, arms)
    weights = sample.weights * (sample.treatment == np.array(arms)[:, None])
    weights /= np.maximum(propensities, bounds)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
