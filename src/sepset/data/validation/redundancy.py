"""Detection of columns that are one-to-one functions of another, which violate faithfulness."""

from collections.abc import Collection

import numpy as np

from sepset.data.dataset import MAX_NUMERIC_CATEGORIES, VariableType
from sepset.data.exclusions import RecodedColumn, RescaledColumn
from sepset.data.table import Table
from sepset.data.validation.collinearity import (
    compute_imputation_tolerances,
    find_collinear_candidates,
)
from sepset.data.validation.rounding import MAX_ROUNDING_VARIANCE_FRACTION, find_exact_relation
from sepset.data.validation.type_inference import MIN_ROWS_PER_CATEGORY

_MAX_PAIR_IMPUTATION_TOLERANCE = 0.75
"""The maximum loss of a pair's R² that is attributed to mean imputation. Empirical: a higher value
detects copies with more missing values, and tests more pairs."""


def exclude_duplicate_columns(
    table: Table, explicit_names: Collection[str]
) -> tuple[Table, list[list[int]]]:
    """Retain one column of each group of copies, affine transforms or recodings.

    The order of preference is: in `explicit_names`, fewest missing values, first in input order.

    Returns:
        The table, and the result of `find_collinear_candidates` for it.
    """
    table = table.exclude_columns(_find_recoded_columns(table, explicit_names))
    candidates = find_collinear_candidates(table)
    targets = {variables[0] for variables in candidates}
    if targets and (rescaled := _find_rescaled_columns(table, targets, explicit_names)):
        vars(table).pop("correlation", None)  # free the cached matrix before computing the next
        table = table.exclude_columns(rescaled)
        candidates = find_collinear_candidates(table)
    return table, candidates


def _sort_by_preference(
    table: Table, variables: Collection[int], explicit_names: Collection[str]
) -> list[int]:
    def get_sort_key(variable: int) -> tuple[bool, int, int]:
        position = table.positions[variable]
        is_implicit = table.names[variable] not in explicit_names
        return is_implicit, -table.profile.observed_counts[position], position

    return sorted(variables, key=get_sort_key)


def _find_recoded_columns(
    table: Table, explicit_names: Collection[str]
) -> dict[int, RecodedColumn]:
    has_repeated_levels = (table.level_counts > 0) & (
        table.level_counts * MIN_ROWS_PER_CATEGORY <= table.row_count
    )
    variables_by_codes: dict[bytes, list[int]] = {}
    for variable in np.flatnonzero(has_repeated_levels | table.is_categorical).tolist():
        codes = table.profile.codes[table.positions[variable]].tobytes()
        if (
            table.types[variable] is VariableType.CONTINUOUS
            and table.level_counts[variable] > MAX_NUMERIC_CATEGORIES
        ):
            # Any two measurements of the same units partition the rows alike. Compare their ranks.
            codes = b"ranks" + table.codes[variable].tobytes()
        variables_by_codes.setdefault(codes, []).append(variable)
    reasons: dict[int, RecodedColumn] = {}
    for variables in variables_by_codes.values():
        if len(variables) > 1:
            original, *duplicates = _sort_by_preference(table, variables, explicit_names)
            reasons |= dict.fromkeys(duplicates, RecodedColumn(table.names[original]))
    return reasons


def _find_rescaled_columns(
    table: Table, targets: set[int], explicit_names: Collection[str]
) -> dict[int, RescaledColumn]:
    tolerances = compute_imputation_tolerances(table)
    reasons: dict[int, RescaledColumn] = {}
    for x in _sort_by_preference(table, targets, explicit_names):
        if x in reasons:
            continue
        pair_tolerances = np.minimum(tolerances + tolerances[x], _MAX_PAIR_IMPUTATION_TOLERANCE)
        min_r_squared = 1 - MAX_ROUNDING_VARIANCE_FRACTION - pair_tolerances
        for y in np.flatnonzero(table.correlation[x] ** 2 > min_r_squared).tolist():
            if y != x and y not in reasons and find_exact_relation(table, [x, y]):
                original, duplicate = _sort_by_preference(table, (x, y), explicit_names)
                reasons[duplicate] = RescaledColumn(table.names[original])
                if duplicate == x:
                    break
    return reasons
