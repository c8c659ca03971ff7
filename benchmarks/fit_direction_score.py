"""Fit the constants of the direction score on simulated pairs, and validate them on held-out pairs.

Run `python -m benchmarks.fit_direction_score`, and copy the printed constants into
src/sepset/search/pairwise/direction_score.py.
"""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit
from threadpoolctl import threadpool_limits

from benchmarks.report import format_table
from benchmarks.simulated_pairs import FAMILIES, simulate_pair
from sepset.runtime.arrays import Floats
from sepset.search.pairwise.direction_score import build_predictors
from sepset.search.pairwise.features import (
    MAX_FITTED_ROW_COUNT,
    DirectionFeatures,
    FitComparison,
    PairContext,
    compare_fits,
)

CANDIDATE_MIDPOINTS = (3.0, 4.0, 6.0)
"""In nats. The minimum, about -log 0.05, keeps the score of a linear Gaussian pair near 0."""
CANDIDATE_RIDGE_PENALTIES = (3.0, 10.0, 30.0, 100.0)
NEWTON_ITERATIONS = 10


class SimulatedPairs(NamedTuple):
    """The features of pairs with x -> y. The model is antisymmetric, so one class suffices."""

    families: NDArray[np.str_]
    comparisons: list[FitComparison]

    def build_design_matrix(self, means: Floats, scales: Floats, midpoint: float) -> Floats:
        """Return one row of flattened predictors per pair."""
        return np.array(
            [build_predictors(pair, means, scales, midpoint).ravel() for pair in self.comparisons]
        )


class FittedModel(NamedTuple):
    """The constants of the direction score, and the ridge penalty that gave them."""

    context_means: Floats
    context_scales: Floats
    midpoint: float
    ridge_penalty: float
    weights: Floats


def simulate_pairs(pairs_per_family: int, seed: int) -> SimulatedPairs:
    """Simulate pairs of each family, with log-normal row counts, and compute their features."""
    rng, families = np.random.default_rng(seed), list(FAMILIES) * pairs_per_family
    row_counts = np.exp(rng.normal(np.log(600), 1.1, len(families)))
    row_counts = row_counts.clip(20, MAX_FITTED_ROW_COUNT).astype(int)
    comparisons = [
        # The fitted values are discarded to bound memory.
        compare_fits(*simulate_pair(family, row_count, rng))._replace(forward=None, backward=None)
        for family, row_count in zip(families, row_counts, strict=True)
    ]
    return SimulatedPairs(np.array(families), comparisons)


def fit_logistic_regression(design: Floats, ridge_penalty: float) -> Floats:
    """Return the weights for all-positive labels, by Newton's method."""
    weights = np.zeros(design.shape[1])
    for _ in range(NEWTON_ITERATIONS):
        errors = expit(-design @ weights)
        hessian = (design.T * errors * (1 - errors)) @ design + ridge_penalty * np.eye(len(weights))
        weights += np.linalg.solve(hessian, errors @ design - ridge_penalty * weights)
    return weights


def score_held_out_families(
    design: Floats, families: NDArray[np.str_], ridge_penalty: float
) -> Floats:
    """Score each family with weights that are fitted on all other families."""
    scores = np.empty(len(design))
    for family in np.unique(families):
        is_held_out = families == family
        weights = fit_logistic_regression(design[~is_held_out], ridge_penalty)
        scores[is_held_out] = design[is_held_out] @ weights
    return scores


def fit_model(pairs: SimulatedPairs) -> tuple[FittedModel, Floats]:
    """Return the fitted model, and the scores of leave-one-family-out cross-validation.

    Real pairs come from no simulated family, so the hyperparameters minimize the log loss on
    held-out families, not on held-out pairs.
    """
    contexts = np.array([pair.context for pair in pairs.comparisons])
    means, scales = contexts.mean(axis=0).round(2), (2 * contexts.std(axis=0)).round(2)
    designs = {
        midpoint: pairs.build_design_matrix(means, scales, midpoint)
        for midpoint in CANDIDATE_MIDPOINTS
    }
    scores = {
        (midpoint, penalty): score_held_out_families(designs[midpoint], pairs.families, penalty)
        for midpoint, penalty in itertools.product(CANDIDATE_MIDPOINTS, CANDIDATE_RIDGE_PENALTIES)
    }
    midpoint, penalty = min(scores, key=lambda key: np.logaddexp(0, -scores[key]).mean())
    weights = fit_logistic_regression(designs[midpoint], penalty).round(2)
    return FittedModel(means, scales, midpoint, penalty, weights), scores[midpoint, penalty]


def format_constants(model: FittedModel) -> str:
    """Return the constants of `model` as Python source."""
    weight_rows = model.weights.reshape(len(DirectionFeatures._fields), -1).tolist()
    weights = dict(zip(DirectionFeatures._fields, map(tuple, weight_rows), strict=True))
    return (
        f"CONTEXT_MEANS = {PairContext(*model.context_means.tolist())}\n"
        f"CONTEXT_SCALES = {PairContext(*model.context_scales.tolist())}\n"
        f"WEIGHTS = {weights}\n"
        f"SHRINKAGE_MIDPOINT = {model.midpoint}"
    )


def format_calibration_table(groups: NDArray[np.str_], scores: Floats) -> str:
    """Return a table of the mean confidence and the accuracy of each group of pairs."""
    table_rows = []
    for group in np.unique(groups):
        group_scores = scores[groups == group]
        table_rows.append(
            {
                "Group": group,
                "Pairs": len(group_scores),
                "Mean confidence": f"{expit(np.abs(group_scores)).mean():.1%}",
                "Accuracy": f"{np.mean(group_scores > 0):.1%}",
            }
        )
    return format_table(table_rows)


def assign_confidence_bins(scores: Floats) -> NDArray[np.str_]:
    """Return the label of the confidence bin of each score."""
    labels = np.array(["50 to 55%", "55 to 80%", "80 to 95%", "95% or more"])
    return labels[np.digitize(expit(np.abs(scores)), [0.55, 0.8, 0.95])]


def main() -> None:
    with threadpool_limits(1):
        pairs = simulate_pairs(250, seed=0)
        model, scores = fit_model(pairs)
    print(format_constants(model))
    print(f"\nHeld-out families, with ridge penalty {model.ridge_penalty:g}:")
    for groups in pairs.families, assign_confidence_bins(scores):
        print(f"\n{format_calibration_table(groups, scores)}")


if __name__ == "__main__":
    main()
