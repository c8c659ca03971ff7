"""Propensity scores by ridge logistic regression, with penalties of maximum marginal likelihood."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.analysis.effects.features import Features
from sepset.analysis.effects.sample import Sample
from sepset.runtime.arrays import Floats


@dataclass(frozen=True)
class PropensityConfig:
    """A penalty is the prior precision of the coefficient of a standardized feature."""

    main_effect_penalties: tuple[float, ...] = (1000, 30, 1)
    other_penalties: tuple[float, ...] = (1000, 100, 10, 1)
    """Both grids span coefficients from 0.03, which is negligible, to 1 on the logit scale."""
    intercept_penalty: float = 1e-6
    max_iteration_count: int = 30
    tolerance: float = 1e-3
    """The expected gain in log likelihood of a Newton step at which the fit stops."""


CONFIG = PropensityConfig()


class _LogisticFit(NamedTuple):
    log_evidence: float
    """The Laplace approximation of the log marginal likelihood."""
    penalties: Floats
    coefficients: Floats


def estimate_propensities(sample: Sample, features: Features, arms: tuple[float, float]) -> Floats:
    """Return the probability of each of the two treatment levels `arms`, for each row."""
    weights = sample.weights * sample.information_weights
    in_arms = sample.treatment == np.array(arms)[:, None]
    first = _predict_indicator(in_arms[0].astype(float), features, weights)
    if in_arms.any(axis=0).all():
        return np.array([first, 1 - first])
    return np.array([first, _predict_indicator(in_arms[1].astype(float), features, weights)])


def _predict_indicator(indicator: Floats, features: Features, weights: Floats) -> Floats:
    from scipy.special import expit, logit

    is_main_effect = np.array(features.is_main_effect, np.bool_)
    main_count, other_count = int(is_main_effect.sum()), int((~is_main_effect).sum())
    design = np.concatenate(
        [
            np.ones((1, len(indicator))),
            features.values[is_main_effect],
            features.values[~is_main_effect],
        ]
    )
    start = np.pad([logit(np.average(indicator, weights=weights))], (0, main_count))
    fits = []
    for penalty in CONFIG.main_effect_penalties:
        penalties = np.r_[CONFIG.intercept_penalty, np.full(main_count, penalty)]
        fits.append(_fit_logistic(design[: len(start)], indicator, weights, penalties, start))
        start = fits[-1].coefficients
    best = max(fits, key=lambda fit: fit.log_evidence)

    main_penalties, start = best.penalties, np.pad(best.coefficients, (0, other_count))
    for penalty in CONFIG.other_penalties if other_count else ():
        penalties = np.r_[main_penalties, np.full(other_count, penalty)]
        fit = _fit_logistic(design, indicator, weights, penalties, start)
        if fit.log_evidence < best.log_evidence - 1:  # the evidence is unimodal in the penalty
            break
        best, start = max(best, fit, key=lambda fit: fit.log_evidence), fit.coefficients
    return np.asarray(expit(best.coefficients @ design[: len(best.coefficients)]))


def _fit_logistic(
    design: Floats, indicator: Floats, weights: Floats, penalties: Floats, start: Floats
) -> _LogisticFit:
    """Maximize the penalized likelihood by Newton's method with step halving."""
    from scipy.special import expit

    def compute_objective(coefficients: Floats) -> float:
        logits = coefficients @ design
        log_likelihood = weights @ (indicator * logits - np.logaddexp(0, logits))
        return float(log_likelihood - penalties @ coefficients**2 / 2)

    coefficients, objective = start, compute_objective(start)
    for _ in range(CONFIG.max_iteration_count):
        probabilities = expit(coefficients @ design)
        gradient = design @ (weights * (indicator - probabilities)) - penalties * coefficients
        scaled_design = design * np.sqrt(weights * probabilities * (1 - probabilities))
        hessian = scaled_design @ scaled_design.T + np.diag(penalties)
        step = np.linalg.solve(hessian, gradient)
        if step @ gradient / 2 < CONFIG.tolerance:
            break
        while (new_objective := compute_objective(coefficients + step)) < objective:
            step /= 2
        coefficients, objective = coefficients + step, new_objective
    log_occam_factor = (np.log(penalties).sum() - np.linalg.slogdet(hessian)[1]) / 2
    return _LogisticFit(objective + float(log_occam_factor), penalties, coefficients)
