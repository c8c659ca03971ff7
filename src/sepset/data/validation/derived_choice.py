"""The choice of the column that was computed from the other members of an exact relation."""

import math
from statistics import NormalDist

import numpy as np

from sepset.data.selection import ColumnSelection
from sepset.data.table import Table
from sepset.data.validation.rounding import ROUNDING_CONFIG, estimate_rounding_steps
from sepset.runtime.arrays import Bools, Floats
from sepset.stats.ranks import compute_uniform_scores

Relation = dict[int, float]
"""The coefficient, or the exponent, of each variable in an expression that is constant."""

_SAMPLE_SIZE = 2000  # rows
_MAX_UNROUNDED_STEP = 1e-11
"""In standard deviations. A column with a smaller step has all digits of a computed float64."""
_INDEPENDENCE_LEVEL = 0.01
"""The familywise level at which the independence of the remaining members is rejected."""


def choose_derived_variable(
    table: Table, relation: Relation, selection: ColumnSelection, *, is_product: bool
) -> tuple[int, list[int], bool]:
    """Return the variable to exclude, the others in input order, and whether there was a tie.

    The relation is symmetric, so the criteria of `get_sort_key` decide, in descending priority.
    The last variable in input order wins a tie.
    """
    variables = sorted(relation, key=lambda variable: table.positions[variable])
    values = table.get_complete_values(variables)
    if is_product:
        values = values[:, (values != 0).all(axis=0)]
    values = values[:, :: max(values.shape[1] // _SAMPLE_SIZE, 1)]
    steps = estimate_rounding_steps(values)
    scales = table.profile.scale[table.positions[variables]]
    is_unrounded = np.median(steps, axis=1) < _MAX_UNROUNDED_STEP * scales
    weights = np.array([relation[variable] for variable in variables])
    residuals = weights @ (np.log(np.abs(values)) if is_product else values)
    max_errors = np.abs(weights[:, None] * steps / (values if is_product else 1)) / 2
    explains_residuals = _match_rounding_errors(residuals, max_errors) & ~is_unrounded
    has_independent_inputs = _test_remaining_independence(values)

    def get_sort_key(index: int) -> tuple[int, ...]:
        name = table.names[variables[index]]
        return (
            name not in selection.referenced_names,
            name not in selection.explicit_names,
            bool(is_unrounded[index] and is_unrounded.sum() == 1),
            bool(explains_residuals[index]),
            bool(is_unrounded[index]),
            bool(has_independent_inputs[index]),
        )

    *_, runner_up, best = sorted(range(len(variables)), key=get_sort_key)
    is_tied = get_sort_key(runner_up) == get_sort_key(best)
    derived = variables.pop(best)
    return derived, variables, is_tied


def _match_rounding_errors(residuals: Floats, max_errors: Floats) -> Bools:
    """Return the mask of the columns whose error alone has the range and variance of `residuals`.

    `max_errors` has the worst-case rounding error of each cell, in the units of `residuals`.
    """
    config = ROUNDING_CONFIG
    deviations, variance = np.abs(residuals - residuals.mean()), residuals.var()
    fit_error = 3 * math.sqrt(variance * len(max_errors) / len(residuals))  # 3 standard errors
    is_covered = deviations <= config.residual_margin * (max_errors + fit_error)
    error_variances = (max_errors**2).mean(axis=1) / 3  # of a uniform distribution
    is_match: Bools = (is_covered.mean(axis=1) > config.min_covered_fraction) & (
        error_variances < config.variance_margin * variance
    )
    return is_match


def _test_remaining_independence(values: Floats) -> Bools:
    """Return the mask of the columns whose removal leaves the others pairwise independent.

    The test correlates the centered ranks and their squares, to detect location and scale effects.
    """
    column_count, row_count = values.shape
    ranks = np.array([compute_uniform_scores(column) for column in values]) - 0.5
    features = np.r_[ranks, ranks**2]
    features -= features.mean(axis=1, keepdims=True)
    features /= np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-9)
    correlations = np.abs(features @ features.T).reshape(2, column_count, 2, column_count)
    test_count = 4 * math.comb(column_count - 1, 2)
    max_z = -NormalDist().inv_cdf(_INDEPENDENCE_LEVEL / test_count / 2)
    is_dependent = correlations.max(axis=(0, 2)) * math.sqrt(row_count) > max_z
    np.fill_diagonal(is_dependent, False)
    is_in_every_pair: Bools = 2 * is_dependent.sum(axis=1) == is_dependent.sum()
    return is_in_every_pair
