"""Groups of rows with their own levels: the units of a panel, or the segments between shifts."""

import re

import numpy as np

from sepset.data.dataset import MAX_NUMERIC_CATEGORIES
from sepset.data.exclusions import FreeTextColumn, IdentifierColumn
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints

UNIT_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(subject|subj|patient|participant|respondent|person|individual"
    r"|user|household|animal|unit)[\W_]?(id|no|nr|number|code)?)|.*[a-z](ID|Id)"
)
MIN_MEAN_UNIT_SIZE = 2


def find_unit_columns(table: Table) -> dict[str, Ints]:
    """Return the unit number of each row, for each id column whose values repeat."""
    names = [
        name
        for name, reason in table.set_aside.items()
        if isinstance(reason, IdentifierColumn | FreeTextColumn)
    ]
    names += filter(UNIT_NAME.fullmatch, set(table.names) - table.declared_names)
    units_by_name: dict[str, Ints] = {}
    for name in sorted(names):
        values = table.source.values[table.source.names.index(name)]
        levels, units = np.unique(values, return_inverse=True, equal_nan=False)
        if MAX_NUMERIC_CATEGORIES < len(levels) <= len(values) / MIN_MEAN_UNIT_SIZE:
            units_by_name[name] = units
    return units_by_name


def compute_group_means(values: Floats, groups: Ints) -> Floats:
    """Return the mean of the observed `values` per column and group, or 0 if there are none."""
    return np.array(
        [
            np.bincount(groups, np.nan_to_num(column))
            / np.maximum(np.bincount(groups, ~np.isnan(column)), 1)
            for column in values
        ]
    ).reshape(len(values), int(groups.max()) + 1)


def estimate_intraclass_correlations(scores: Floats, groups: Ints) -> Floats:
    """Return the fraction of each standardized column's variance that lies between the groups."""
    deviations = scores - compute_group_means(scores, groups)[:, groups]
    degrees_of_freedom = [
        len(observed) - len(np.unique(observed))
        for observed in (groups[~np.isnan(column)] for column in scores)
    ]
    within = np.nansum(deviations**2, axis=1) / np.maximum(degrees_of_freedom, 1)
    is_estimable = (np.array(degrees_of_freedom) > 0) & np.nan_to_num(scores).any(axis=1)
    return np.where(is_estimable, 1 - within, 0).clip(min=0)


def compute_design_effect(correlations: Floats, groups: Ints) -> float:
    """Return Moulton's factor on the variance of a null correlation, for the worst pair."""
    if len(correlations) < 2:
        return 1.0
    sizes = np.bincount(groups)
    return float(1 + (sizes @ sizes / len(groups) - 1) * np.sort(correlations)[-2:].prod())


def shrink_group_means(values: Floats, groups: Ints, correlation: float) -> Floats:
    """Subtract the fraction of each group's mean that decorrelates a random-intercept model.

    `values` is centered, and has the intraclass `correlation`. All columns get the same fraction,
    so a linear model among them still holds.
    """
    sizes = np.bincount(groups)
    fractions = 1 - np.sqrt((1 - correlation) / (1 - correlation + sizes * correlation))
    return np.asarray(values - (fractions * compute_group_means(values, groups))[:, groups])


def compute_orthogonal_deviations(values: Floats, groups: Ints) -> Floats:
    """Return deviations from the group means that are uncorrelated, except in each first row.

    Centering m rows leaves m - 1 degrees of freedom. A Householder reflection moves them to the
    rows after the first. `groups` is nondecreasing.
    """
    deviations = values - compute_group_means(values, groups)[:, groups]
    first_deviations = np.nan_to_num(deviations[:, groups.searchsorted(groups)])
    return np.asarray(deviations - first_deviations / (1 + np.sqrt(np.bincount(groups)))[groups])
