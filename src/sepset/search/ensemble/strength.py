"""The signed, standardized strength of an edge."""

import math
from collections.abc import Sequence

import numpy as np

from sepset.data.covariance import Covariance
from sepset.data.dataset import MIN_ROW_COUNT, Dataset
from sepset.data.table import Table, require_table
from sepset.runtime.arrays import Floats
from sepset.stats.ranks import compute_centered_ranks, compute_normal_scores
from sepset.stats.tails import compute_chi_square_log_p

MAX_REVERSAL_FRACTION = 0.2
"""Of the total variation of the fitted effect, up to which it counts as monotone. Empirical."""
NONLINEARITY_LEVEL = 0.001
"""The significance level at which added terms reject a linear effect."""

_DEGREE = 4
_GRID = np.linspace(-0.9, 0.9, 19)  # centered ranks


def estimate_strength(
    dataset: Dataset, source: int, target: int, covariates: Sequence[int], *, use_ranks: bool
) -> float | None:
    """Return the standardized coefficient of `source` in the regression of `target`.

    With `use_ranks`, it is that of the normal scores. It is None if either variable is nominal, or
    if the sign of the effect changes with `source` or with the covariates.
    """
    if isinstance(dataset, Covariance):
        predictors = [source, *covariates]
        gram = dataset.correlation[np.ix_(predictors, predictors)]
        return float(np.linalg.lstsq(gram, dataset.correlation[predictors, target])[0][0])
    table = require_table(dataset)
    variables = [target, source, *covariates]
    columns = table.get_complete_values(variables)
    if _is_nominal(table, source) or _is_nominal(table, target):
        return None
    if columns.shape[1] < MIN_ROW_COUNT + len(covariates) or not np.ptp(columns[:2], axis=1).all():
        return None
    response, *blocks = (
        _encode_column(table, variable, column, use_ranks)
        for variable, column in zip(variables, columns, strict=True)
    )
    design = np.concatenate(blocks)
    coefficients, linear_sum = _fit_least_squares(design, response[0])
    source_ranks = compute_centered_ranks(columns[1])
    powers = np.vander(source_ranks, _DEGREE + 1).T
    polynomial, curved_sum = _fit_least_squares(np.r_[powers, design[1:]], response[0])
    steps = np.diff(np.polyval(polynomial[: _DEGREE + 1], _GRID))
    if _changes_sign(steps) and _rejects_linearity(linear_sum, curved_sum, _DEGREE - 1, design):
        return None
    # Row 0 is constant, so that its product with the source is the main effect.
    modifiers = np.r_[np.ones_like(design[:1]), design[1:]]
    weights, interaction_sum = _fit_least_squares(
        np.r_[modifiers * design[0], modifiers], response[0]
    )
    if _changes_sign(weights[: len(modifiers)] @ modifiers) and _rejects_linearity(
        linear_sum, interaction_sum, len(modifiers) - 1, design
    ):
        return None
    return float(coefficients[0])


def _changes_sign(slopes: Floats) -> bool:
    """Return whether the minority sign has over MAX_REVERSAL_FRACTION of the absolute `slopes`."""
    reversal = min(slopes[slopes > 0].sum(), -slopes[slopes < 0].sum())
    return bool(reversal > MAX_REVERSAL_FRACTION * abs(slopes).sum())


def _rejects_linearity(
    linear_sum: float, extended_sum: float, added_term_count: int, design: Floats
) -> bool:
    """Test the residual sum of squares of the linear `design` against that of an extended model."""
    residual_count = design.shape[1] - len(design) - added_term_count - 1
    statistic = residual_count * max(linear_sum - extended_sum, 0) / max(extended_sum, 1e-12)
    return statistic > 0 and (
        compute_chi_square_log_p(statistic, added_term_count) < math.log(NONLINEARITY_LEVEL)
    )


def _is_nominal(table: Table, variable: int) -> bool:
    """Return whether `variable` has three or more unordered levels. Two levels define a sign."""
    return bool(table.is_categorical[variable] and table.level_counts[variable] > 2)


def _encode_column(table: Table, variable: int, values: Floats, use_ranks: bool) -> Floats:
    """Return the centered features of one variable, with unit variance unless they are constant."""
    if _is_nominal(table, variable):
        features = (values == np.unique(values)[:, None]).astype(float)
    else:
        scale = table.profile.scale[table.positions[variable]]
        features = (compute_normal_scores(values) if use_ranks else values / scale)[None]
    features = features - features.mean(axis=1, keepdims=True)
    return np.asarray(features / np.maximum(features.std(axis=1, keepdims=True), 1e-12))


def _fit_least_squares(design: Floats, response: Floats) -> tuple[Floats, float]:
    """Return the coefficients and the residual sum of squares."""
    coefficients = np.linalg.lstsq(design @ design.T, design @ response, rcond=1e-12)[0]
    return coefficients, float(((response - coefficients @ design) ** 2).sum())
