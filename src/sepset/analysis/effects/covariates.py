"""Data-driven decisions on the covariates: which to keep, and which integers are codes.

Both look at the treatment and at the outcome (double selection; Belloni, Chernozhukov and Hansen,
2014). Confounding bias is the product of the two associations, so it is small if neither shows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sepset.analysis.effects.features import (
    CONFIG as FEATURE_CONFIG,
    build_features,
    build_indicators,
    select_spline_size,
)
from sepset.analysis.effects.least_squares import LeastSquares
from sepset.analysis.effects.sample import Column, Sample
from sepset.data.dataset import MAX_NUMERIC_CATEGORIES
from sepset.runtime.arrays import Floats
from sepset.runtime.messages import Message


@dataclass(frozen=True)
class CovariateConfig:
    """Empirical limits that trade residual confounding against the width of the interval."""

    rows_per_covariate: int = 5
    """At this ratio, covariates without an effect widen an interval by 12%."""
    max_covariate_count: int = 500
    min_complete_fraction: float = 0.5
    """Optional covariates are imputed if their missing values would leave less of the rows."""
    lack_of_fit_level: float = 0.05
    """The significance level at which the level means of an integer column replace its spline."""
    sparse_rows_per_level: float = 2.5
    sparse_lack_of_fit_level: float = 0.005
    """Applies below `sparse_rows_per_level`, where indicators use most degrees of freedom."""
    min_rows_per_level: float = 1.5
    """With fewer, most levels have one row, so the column is a measurement and is not tested."""


CONFIG = CovariateConfig()


class IntegerCodesDetected(Message):
    template = "Adjusted for each level of {names:names}: a smooth function does not fit them."
    names: tuple[str, ...]


class CovariatesImputed(Message):
    template = (
        "Imputed the missing values in {names:names}, because few rows are complete. They are not "
        "confounders in the graph."
    )
    names: tuple[str, ...]


class CovariatesSelected(Message):
    template = (
        "The rows are too few to adjust for all {candidate_count:,} possible confounders, so only "
        "those that predict the cause or the outcome were used."
    )
    candidate_count: int


def add_optional_covariates(
    sample: Sample, candidates: Sequence[Column]
) -> tuple[Sample, list[Message]]:
    """Return the complete rows of `sample`, with as many of `candidates` as they support."""
    required_count = len(sample.covariates)
    is_complete = sample.find_complete_rows()
    sample = sample.with_covariates([*sample.covariates, *candidates]).select_rows(is_complete)
    if not candidates or not sample.row_count:
        return sample, []

    diagnostics: list[Message] = []
    is_complete = sample.find_complete_rows()
    if is_complete.mean() >= CONFIG.min_complete_fraction:
        sample = sample.select_rows(is_complete)
    else:
        names = [column.name for column in sample.covariates if np.isnan(column.values).any()]
        diagnostics.append(CovariatesImputed(tuple(sorted(names))))
        sample = sample.with_covariates(list(map(_impute_column, sample.covariates)))

    required = sample.covariates[:required_count]
    optional = [each for each in sample.covariates[required_count:] if np.ptp(each.values) > 0]
    max_count = min(
        sample.row_count // CONFIG.rows_per_covariate,
        CONFIG.max_covariate_count,
        FEATURE_CONFIG.max_design_cell_count // sample.row_count,
    )
    if optional and required_count + sum(map(_count_linear_terms, optional)) > max_count:
        diagnostics.append(CovariatesSelected(len(optional)))
        optional = _select_predictors(sample, optional, (max_count - required_count) // 2)
    return sample.with_covariates([*required, *optional]), diagnostics


def detect_integer_codes(sample: Sample) -> tuple[Sample, list[Message]]:
    """Mark as discrete each integer covariate whose spline fails a lack-of-fit F test."""
    from scipy.special import fdtrc

    candidates = []
    for index, column in enumerate(sample.covariates):
        if not column.is_discrete and not (column.values % 1).any():
            levels, groups = np.unique(column.values, return_inverse=True)
            observation_count = max(
                map(sample.dependence.count_observations, (column.values, sample.treatment))
            )
            rows_per_level = observation_count / len(levels)
            if rows_per_level >= CONFIG.sparse_rows_per_level:
                candidates.append((index, groups, CONFIG.lack_of_fit_level))
            elif rows_per_level >= CONFIG.min_rows_per_level:
                candidates.append((index, groups, CONFIG.sparse_lack_of_fit_level))
    if not candidates:
        return sample, []

    features = build_features(sample, is_additive=True)
    fit = LeastSquares(features.values, np.ones(sample.row_count), features.absorbed_groups)
    treatment, outcome = map(fit.compute_residuals, (sample.treatment, sample.outcome))
    direct_outcome = outcome - treatment * np.linalg.lstsq(treatment[:, None], outcome)[0]
    covariates, names = list(sample.covariates), []
    for index, groups, significance_level in candidates:
        sizes = np.bincount(groups)
        level_freedom = max(len(sizes) - 1 - select_spline_size(sample.row_count), 1)
        residual_freedom = max(sample.row_count - fit.rank - level_freedom, 1)
        for residuals in treatment, direct_outcome:
            between = float((np.bincount(groups, residuals) ** 2 / sizes).sum())
            within = max(float(residuals @ residuals) - between, np.finfo(float).tiny)
            statistic = between / level_freedom / (within / residual_freedom)
            if fdtrc(level_freedom, residual_freedom, statistic) < significance_level:
                covariates[index] = covariates[index]._replace(is_discrete=True)
                if len(sizes) > MAX_NUMERIC_CATEGORIES:
                    names.append(covariates[index].name)
                break
    diagnostics: list[Message] = [IntegerCodesDetected(tuple(sorted(names)))] if names else []
    return sample.with_covariates(covariates), diagnostics


def _impute_column(column: Column) -> Column:
    """Replace the missing values with a level of their own, or with the mean."""
    is_missing = np.isnan(column.values)
    if not is_missing.any():
        return column
    if column.is_discrete or is_missing.all():
        values = np.unique(column.values, return_inverse=True)[1].astype(float)
        labels = [column.format_value(level) for level in np.unique(column.values[~is_missing])]
        return Column(column.name, values, True, False, (*labels, "missing"))
    return column._replace(values=np.where(is_missing, np.nanmean(column.values), column.values))


def _count_linear_terms(column: Column) -> int:
    return len(np.unique(column.values)) - 1 if column.is_discrete else 1


def _select_predictors(sample: Sample, candidates: list[Column], max_count: int) -> list[Column]:
    """Return the union of up to `max_count` predictors of the treatment and of the outcome."""
    blocks = [
        build_indicators(column)
        if column.is_discrete
        else ((column.values - column.values.mean()) / column.values.std())[None]
        for column in candidates
    ]
    owners = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    terms = np.concatenate(blocks)
    selected = [
        index
        for response in (sample.treatment, sample.outcome)
        for index in _run_matching_pursuit(terms, response, max_count)
    ]
    return [candidates[owner] for owner in np.unique(owners[selected])]


def _run_matching_pursuit(terms: Floats, response: Floats, max_count: int) -> list[int]:
    """Select standardized `terms` greedily, while one exceeds the universal threshold."""
    selected: list[int] = []
    residuals = centered = response - response.mean()
    while len(selected) < max_count:
        scores = (terms @ residuals) ** 2
        if scores.max() <= 2 * math.log(len(terms)) * (residuals @ residuals):
            break
        selected.append(int(scores.argmax()))
        design = terms[selected]
        residuals = centered - np.linalg.lstsq(design @ design.T, design @ centered)[0] @ design
    return selected
