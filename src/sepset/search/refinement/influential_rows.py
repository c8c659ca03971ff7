"""Removes edges whose gain under a Gaussian score comes from a few rows.

Two rare categories, or two heavy tails, can coincide in one row by chance. That row alone then
gains more than any penalty.
"""

from dataclasses import dataclass, replace

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.runtime.arrays import Floats
from sepset.scores.base import compute_edge_penalty
from sepset.scores.regression import RegressionScore
from sepset.search.permutation.scored_dag import ChangeKind, EdgeChange, ScoredDag
from sepset.search.problem import Problem


@dataclass(frozen=True)
class InfluenceConfig:
    """Empirical thresholds that trade chance edges of heavy tails against true rare events."""

    removed_row_count: int = 3
    min_penalty_fraction: float = 0.5
    """The fraction of the edge penalty that an edge must gain without those rows."""
    negligible_row_gain: float = 2.0
    """Deviance. An edge is not refitted if no single row can gain this much."""


INFLUENCE_CONFIG = InfluenceConfig()


def prune_outlier_driven_edges(dag: ScoredDag, problem: Problem) -> ScoredDag:
    """Remove each edge that is not significant without its most influential rows."""
    score = dag.score
    if not isinstance(score, RegressionScore):
        return dag
    config, design = INFLUENCE_CONFIG, score.design
    max_magnitudes = np.maximum(np.fmax.reduce(design, axis=1), -np.fmin.reduce(design, axis=1))
    max_squares, has_missing_values = (max_magnitudes**2).tolist(), np.isnan(design.sum(axis=1))
    min_gain = config.min_penalty_fraction * compute_edge_penalty(score.variable_count)
    models, cost, changes = list(dag.models), dag.cost, list(dag.changes)
    for node, (start, length) in enumerate(score.responses.tolist()):
        responses = list(range(start, start + length))
        for parent in sorted(dag.get_parents(node)):
            other_terms = [term for term in models[node] if score.term_variables[term] != parent]
            covariates = score.get_features(other_terms)
            predictors = sorted(set(score.get_features(models[node])).difference(covariates))
            max_row_gain = (
                max(max_squares[feature] for feature in predictors)
                * max(max_squares[feature] for feature in responses)
                / score.row_count
            )
            is_complete = not has_missing_values[[*predictors, *responses]].any()
            if is_complete and max_row_gain < config.negligible_row_gain:
                continue
            if problem.constraints.requires_edges(np.array([parent]), np.array([node]))[0]:
                continue
            block = design[[*covariates, *predictors, *responses]]
            if _compute_trimmed_gain(block, len(predictors), length) < min_gain:
                old_cost, new_cost = score.compute_costs(node, [models[node], other_terms])
                models[node], cost = other_terms, cost + new_cost - old_cost
                changes.append(EdgeChange(ChangeKind.REMOVED_AS_OUTLIER_DRIVEN, parent, node))
    return replace(dag, models=models, cost=cost, changes=tuple(changes))


def _compute_trimmed_gain(block: Floats, predictor_count: int, response_count: int) -> float:
    """Return the deviance of the predictors without the most influential rows, less its null mean.

    The rows of `block` are the covariates, the predictors and the responses, in that order.
    """
    is_observed = ~np.isnan(block[-predictor_count - response_count :]).any(axis=0)
    if is_observed.sum() < MIN_ROW_COUNT:
        return -np.inf
    block = np.vstack([np.ones(is_observed.sum()), np.nan_to_num(block[:, is_observed])])
    full_design, responses = block[:-response_count], block[-response_count:]
    reduced_design = full_design[:-predictor_count]
    row_gains = _compute_squared_residuals(reduced_design, responses)
    row_gains -= _compute_squared_residuals(full_design, responses)
    removed_count, is_kept = INFLUENCE_CONFIG.removed_row_count, np.ones(len(row_gains), np.bool_)
    is_kept[np.argpartition(row_gains, -removed_count)[-removed_count:]] = False
    reduced_sum, full_sum = (
        _compute_squared_residuals(design[:, is_kept], responses[:, is_kept]).sum() + 1e-9
        for design in (reduced_design, full_design)
    )
    deviance = is_kept.sum() * response_count * np.log(reduced_sum / full_sum)
    return float(deviance - predictor_count * response_count)


def _compute_squared_residuals(design: Floats, responses: Floats) -> Floats:
    coefficients = np.linalg.lstsq(design @ design.T, design @ responses.T)[0]
    return np.asarray(((responses - coefficients.T @ design) ** 2).sum(axis=0))
