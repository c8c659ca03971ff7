"""The regression of an outcome on treatment terms, covariate features and their interactions."""

from collections.abc import Sequence

import numpy as np

from sepset.analysis.effects.features import Features
from sepset.analysis.effects.least_squares import LeastSquares
from sepset.analysis.effects.sample import Sample
from sepset.analysis.effects.variance import Estimate
from sepset.runtime.arrays import Floats


class OutcomeModel:
    """A design, and the estimates of interventions on its `terms`.

    Args:
        sample: The rows, with their weights and their dependence.
        features: The expansion of the covariates.
        terms: The features of the intervened variable, of shape (term_count, row_count).
        interacting_count: The number of leading `terms` that interact with `modifiers`.
        modifiers: The covariate features that may modify the effect.
    """

    def __init__(
        self,
        sample: Sample,
        features: Features,
        terms: Floats,
        interacting_count: int = 0,
        modifiers: Sequence[Floats] = (),
    ) -> None:
        self._sample, self.terms, self._interacting_count = sample, terms, interacting_count
        self._fractions = sample.weights / sample.row_count
        self._modifiers = np.concatenate([terms[:0], *modifiers])
        self._modifiers -= (self._modifiers @ self._fractions)[:, None]
        interactions = terms[:interacting_count, None] * self._modifiers
        design = [terms, interactions.reshape(-1, sample.row_count), features.values]
        self._covariate_feature_count = len(features.values)
        self.fit = LeastSquares(np.concatenate(design), sample.weights, features.absorbed_groups)

    def compute_row_weights(
        self, changes: Floats, residual_weights: Floats | None = None
    ) -> Floats:
        """Return the weight of each outcome in the mean effect of adding `changes` to `terms`.

        `changes` has one column, or one per row. The weighted sum of the residuals with
        `residual_weights` is added to the effect, which makes it doubly robust.
        """
        weighted_changes = changes * self._fractions
        interaction_means = weighted_changes[: self._interacting_count] @ self._modifiers.T
        contrast = np.r_[weighted_changes.sum(axis=1), interaction_means.ravel()]
        row_weights = self.fit.compute_row_weights(
            np.pad(contrast, (0, self._covariate_feature_count))
        )
        if residual_weights is not None:
            weights = self._sample.weights
            row_weights += weights * self.fit.compute_residuals(residual_weights / weights)
        return row_weights

    def estimate_effect(self, outcome: Floats, changes: Floats, row_weights: Floats) -> Estimate:
        """Return the effect of `changes`, given their `compute_row_weights`."""
        centered = outcome - outcome @ self._fractions
        return self._linearize(centered, row_weights, self._predict_effects(centered, changes))

    def estimate_mean(
        self, outcome: Floats, terms: Floats, residual_weights: Floats | None
    ) -> Estimate:
        """Return the mean of `outcome` if every row had the one column `terms`."""
        changes = terms - self.terms
        row_weights = self._fractions + self.compute_row_weights(changes, residual_weights)
        fitted_values = outcome - self.fit.compute_residuals(outcome)
        predictions = fitted_values + self._predict_effects(outcome, changes)
        return self._linearize(outcome, row_weights, predictions)

    def _predict_effects(self, outcome: Floats, changes: Floats) -> Floats:
        coefficients = self.fit.compute_coefficients(outcome)
        term_count, shape = len(self.terms), (self._interacting_count, len(self._modifiers))
        interactions = coefficients[term_count:][: shape[0] * shape[1]].reshape(shape)
        modified_effects = changes[: self._interacting_count] * (interactions @ self._modifiers)
        return np.asarray(coefficients[:term_count] @ changes + modified_effects.sum(axis=0))

    def _linearize(self, outcome: Floats, row_weights: Floats, predictions: Floats) -> Estimate:
        """Combine the noise of the outcome with the sampling variation of the covariates."""
        influence, degrees_of_freedom = self.fit.compute_influence(
            row_weights, self.fit.compute_residuals(outcome), self._sample.dependence
        )
        influence += self._fractions * (predictions - predictions @ self._fractions)
        return Estimate(float(row_weights @ outcome), influence, degrees_of_freedom)


def select_modifiers(blocks: Sequence[Floats], max_count: int) -> list[Floats]:
    """Return the blocks that fit, whole and in order, within `max_count` features."""
    selected = []
    for block in blocks:
        if len(block) <= max_count:
            selected.append(block)
            max_count -= len(block)
    return selected
