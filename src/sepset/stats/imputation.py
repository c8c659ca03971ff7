"""Stochastic imputation by chained equations, for tables that are too wide for EM.

Mean imputation acts as measurement error: conditioning on an imputed variable leaves dependence
behind, which becomes false edges. Drawing from a regression on the likely Markov blanket preserves
the partial correlations instead.
"""

from dataclasses import dataclass

import numpy as np

from sepset.runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class ImputationConfig:
    """The size of each regression. The values are empirical, and trade bias against overfitting."""

    neighbor_count: int = 12
    """The most correlated variables."""
    second_neighbor_count: int = 4
    """Of that many neighbors, that many of their own. They include the co-parents."""
    rows_per_predictor: int = 10
    sweep_count: int = 5
    """The bias of the initial mean imputation shrinks in each sweep."""


IMPUTATION_CONFIG = ImputationConfig()


def impute_by_chained_equations(values: Floats, correlation: Floats, row_order: Ints) -> Floats:
    """Return a copy of the standardized `values`, of shape (variables, rows), without NaNs.

    `correlation` selects the predictors. The noise is drawn in `row_order`.
    """
    config, rng = IMPUTATION_CONFIG, np.random.default_rng(0)
    is_missing, completed = np.isnan(values), np.nan_to_num(values)
    neighbors = np.array([_find_neighbors(row, index) for index, row in enumerate(correlation)])
    second_count = config.second_neighbor_count
    for _ in range(config.sweep_count):
        for variable in np.flatnonzero(is_missing.any(axis=1)).tolist():
            is_observed, nearest = ~is_missing[variable], neighbors[variable]
            ranked = [
                *nearest[:second_count],
                *neighbors[nearest[:second_count], :second_count].flat,
            ]
            predictors = [
                other for other in dict.fromkeys([*ranked, *nearest]) if other != variable
            ]
            design = completed[predictors[: is_observed.sum() // config.rows_per_predictor]]
            observed_design, response = design[:, is_observed], completed[variable, is_observed]
            gram = observed_design @ observed_design.T + 1e-6 * np.eye(len(design))
            coefficients = np.linalg.solve(gram, observed_design @ response)
            residuals = response - coefficients @ observed_design
            noise_scale = np.sqrt(residuals @ residuals / (len(response) - len(design)))
            rows = row_order[is_missing[variable, row_order]]
            completed[variable, rows] = rng.normal(coefficients @ design[:, rows], noise_scale)
    completed -= completed.mean(axis=1, keepdims=True)
    completed /= completed.std(axis=1, keepdims=True)
    return completed


def _find_neighbors(correlations: Floats, variable: int) -> Ints:
    """Return the other variables with the largest absolute `correlations`, largest first."""
    keys, count = -abs(correlations), IMPUTATION_CONFIG.neighbor_count
    keys[variable] = np.inf
    nearest = np.argpartition(keys, count)[:count]
    return np.asarray(nearest[keys[nearest].argsort()])
