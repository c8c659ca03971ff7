"""The positivity check: which rows could have been in either arm of a categorical treatment.

It reads only the treatment and the covariates, so it does not select on the outcome.
"""

from dataclasses import dataclass

import numpy as np

from sepset.analysis.effects.sample import Column, Sample
from sepset.runtime.arrays import Bools, Floats
from sepset.runtime.formatting import format_names


@dataclass(frozen=True)
class OverlapConfig:
    """When positivity counts as violated.

    The propensities are for an arm with at least half of the rows. For a rarer arm they are scaled
    by twice its frequency, because a rare treatment is not a lack of overlap.
    """

    min_expected_count: float = 12
    """A region without an arm is excluded if it would have had this many members. By chance, the
    tail of a covariate lacks that many with a probability of 2**-12."""
    extreme_propensity: float = 0.02
    max_extreme_fraction: float = 0.05
    """Trimming starts if more of the rows have an extreme propensity. Empirical: at this point,
    the interval of the average treatment effect is about 1.5 times that of least squares."""


CONFIG = OverlapConfig()


def find_unsupported_tails(sample: Sample, arms: tuple[float, float]) -> dict[str, Bools]:
    """Return, by description, the rows beyond a covariate value at which an arm stops abruptly.

    An arm that only thins out is left to the propensity score.
    """
    regions = {}
    for column in sample.covariates:
        if not column.is_ordered or np.ptp(column.values) == 0:
            continue
        for sign, relation in (1, "above"), (-1, "below"):
            values = sign * column.values
            for arm in arms:
                in_arm = sample.treatment == arm
                boundary = values[in_arm].max()
                in_tail = values > boundary
                if not in_tail.any():
                    continue
                # Count the arm in as many rows just inside the boundary, and prorate ties.
                inner_values = values[~in_tail]
                window_size = min(int(in_tail.sum()), len(inner_values))
                in_window = ~in_tail & (
                    values >= np.partition(inner_values, -window_size)[-window_size]
                )
                count = sample.information_weights[in_window & in_arm].sum()
                if count * window_size / in_window.sum() >= CONFIG.min_expected_count:
                    limit = column.format_value(sign * boundary, precision=6)
                    regions[f"{column.name} is {relation} {limit}"] = in_tail
    return regions


def find_unsupported_levels(sample: Sample, arms: tuple[float, float]) -> dict[str, Bools]:
    """Return, by description, the rows in the levels of a covariate that lack an arm."""
    regions = {}
    weights = sample.information_weights
    for column in sample.covariates:
        if not column.is_discrete:
            continue
        is_excluded = np.zeros(sample.row_count, np.bool_)
        for arm in arms:
            in_arm = sample.treatment == arm
            lacks_arm = ~np.isin(column.values, column.values[in_arm])
            if weights[lacks_arm].sum() * in_arm.mean() >= CONFIG.min_expected_count:
                is_excluded |= lacks_arm
        if is_excluded.any():
            regions[_describe_levels(column, is_excluded)] = is_excluded
    return regions


def find_extreme_propensities(
    sample: Sample, arms: tuple[float, float], propensities: Floats
) -> dict[str, Bools]:
    """Return, by description, the rows to trim if many have an extreme propensity.

    The retained rows minimize the variance of their average effect under homoscedasticity (Crump,
    Hotz, Imbens and Mitnik, 2009). For arms of equal size, the threshold is near 0.1.
    """
    relative_propensities = (propensities / compute_propensity_scales(sample, arms)).min(axis=0)
    if np.mean(relative_propensities < CONFIG.extreme_propensity) <= CONFIG.max_extreme_fraction:
        return {}
    row_variances = (1 / np.maximum(propensities, np.finfo(float).eps)).sum(axis=0)
    sorted_variances = np.sort(row_variances)
    mean_variances = sorted_variances.cumsum() / np.arange(1.0, sample.row_count + 1) ** 2
    is_excluded = row_variances > sorted_variances[mean_variances.argmin()]
    # A smooth model blurs a sharp boundary, which the lowest propensity within each arm locates.
    for arm, arm_propensities in zip(arms, propensities, strict=True):
        is_excluded |= arm_propensities < arm_propensities[sample.treatment == arm].min()
    return {"the propensity score of an arm is near 0": is_excluded}


def compute_propensity_scales(sample: Sample, arms: tuple[float, float]) -> Floats:
    """Return a column with the factor on the propensity thresholds of each arm."""
    frequencies = [[np.mean(sample.treatment == arm)] for arm in arms]
    return np.asarray(np.minimum(2 * np.array(frequencies), 1))


def _describe_levels(column: Column, rows: Bools) -> str:
    labels = map(column.format_value, np.unique(column.values[rows]))
    return f"{column.name} is among {format_names(labels, max_count=5)}"
