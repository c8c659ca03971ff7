"""Inference of which numeric columns with few levels are ordinal, from their associations.

The association of a column that has L levels with a partner column has L - 1 degrees of freedom.
One is the linear trend over the ordered levels. If the order is meaningful, the trend carries
almost all of the association. If the numbers are arbitrary codes, it is one direction among L - 1.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import MAX_NUMERIC_CATEGORIES, VariableType
from sepset.data.level_scores import compute_level_scores
from sepset.data.profile import MISSING_CODE
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import kernel
from sepset.stats.ranks import compute_normal_scores


@dataclass(frozen=True)
class OrdinalityConfig:
    """`python -m benchmarks.ordinality` prints the statistics that these thresholds separate."""

    nonlinear_variance_ratio: float = 0.01
    """If ordinal, the variance of each other component over the chi-square of the trend."""
    min_pooled_log_bayes_factor: float = math.log(100)
    """A table of categorical columns requires this evidence, conventionally decisive, to lose its
    multinomial score. Arbitrary codes of 3 levels are monotone with probability 1/3."""
    max_nonlinear_fraction: float = 0.04
    """Such a table also keeps its types if `compute_nonlinear_fraction` is above this: between the
    values of discretized Gaussian models and those of published discrete networks."""
    max_row_count: int = 10_000
    max_partner_count: int = 500
    """These two limits make the cost linear in the number of candidates."""


CONFIG = OrdinalityConfig()

_SIGNAL_VARIANCES = np.geomspace(1, 1e5, 11)[:, None]  # the support of a log-uniform prior
_ORDINAL_FRACTIONS = np.linspace(0.025, 0.975, 20)[:, None]  # the support of a uniform prior
_MIN_SCALE = 1e-9
_BLOCK_ROW_COUNT = 128  # the features of a block stay in the CPU cache
_VECTOR_WIDTH = 32  # padding the features to a multiple avoids a scalar remainder loop
_TIE_TOLERANCE = 1e-9  # without evidence the probability is 0.5, and the column stays categorical


class OrderEvidence(NamedTuple):
    """The evidence that the order of one column's levels carries its associations."""

    log_bayes_factor: float
    """Of ordinal against nominal."""
    nonlinear_excess: float
    total_excess: float
    """Chi-square statistics minus their degrees of freedom, summed over the associated partners."""


class _PartnerFeatures(NamedTuple):
    """Standardized features, which are 0 for a missing value. The discrete partners come first."""

    owners: Ints
    """The variable of each feature."""
    lookup_tables: Floats
    """The value of each discrete feature for each code."""
    continuous_values: Floats


def infer_ordinal_types(table: Table, config: OrdinalityConfig = CONFIG) -> Table:
    """Change the type of each numeric column that was inferred categorical, if it is ordinal."""
    candidates = find_ordinal_candidates(table)
    if not candidates:
        return table
    evidence = compute_order_evidence(table, candidates, config)
    is_all_categorical = table.is_categorical.all()
    if is_all_categorical and compute_nonlinear_fraction(evidence) > config.max_nonlinear_fraction:
        return table

    # Each column is ordinal with an unknown probability that all columns of the table share.
    ordinal_weights = _ORDINAL_FRACTIONS * np.exp([column.log_bayes_factor for column in evidence])
    likelihoods = ordinal_weights + 1 - _ORDINAL_FRACTIONS
    log_likelihoods = np.log(likelihoods).sum(axis=1)
    log_normalizer = np.logaddexp.reduce(log_likelihoods)
    pooled_log_bayes_factor = log_normalizer - math.log(len(_ORDINAL_FRACTIONS))
    if is_all_categorical and pooled_log_bayes_factor < config.min_pooled_log_bayes_factor:
        return table
    probabilities = np.exp(log_likelihoods - log_normalizer) @ (ordinal_weights / likelihoods)
    ordinal_variables = np.array(candidates)[probabilities > 0.5 + _TIE_TOLERANCE].tolist()
    return table.with_types(dict.fromkeys(ordinal_variables, VariableType.ORDINAL))


def compute_nonlinear_fraction(evidence: list[OrderEvidence]) -> float:
    """Return the fraction of the association that is not in the trend, for the median column."""
    fractions = [
        column.nonlinear_excess / column.total_excess for column in evidence if column.total_excess
    ]
    return float(np.median(fractions)) if fractions else 0.0


def find_ordinal_candidates(table: Table) -> list[int]:
    """Return the variables that are categorical only because they have few distinct numbers."""
    source = table.source
    text_names = source.labels.keys() - source.labeled_codes
    nominal_names = {*text_names, *source.declared_categorical, *table.declared_names}
    has_few_levels = (table.level_counts > 2) & (table.level_counts <= MAX_NUMERIC_CATEGORIES)
    return [
        variable
        for variable in np.flatnonzero(table.is_categorical & has_few_levels).tolist()
        if table.names[variable] not in nominal_names
    ]


def compute_order_evidence(
    table: Table, candidates: list[int], config: OrdinalityConfig = CONFIG
) -> list[OrderEvidence]:
    """Compare the trend of each candidate with its other components, against all partners."""
    rows: Ints | slice = slice(None)
    codes = table.codes
    if table.row_count > config.max_row_count:
        rows = np.sort(_sample_rows(table, config))
        codes = codes.take(rows, axis=1)
    frequencies = _count_codes(codes)
    partners = np.arange(len(table.names))[
        :: math.ceil(len(table.names) / config.max_partner_count)
    ]
    features = _build_partner_features(table, partners, rows, frequencies)
    feature_owners = features.owners
    variables, max_level_count = np.array(candidates), table.level_counts[candidates].max()
    width = math.ceil(len(feature_owners) / _VECTOR_WIDTH) * _VECTOR_WIDTH
    sums = np.zeros((len(variables), max_level_count, width), np.float32)
    _sum_by_level(codes, variables, features, np.zeros((_BLOCK_ROW_COUNT, width), np.float32), sums)

    frequencies = frequencies[variables, :max_level_count]
    level_values = np.zeros(frequencies.shape)
    for values, position in zip(level_values, table.positions[variables].tolist(), strict=True):
        sorted_values = np.sort(table.profile.get_level_values(position))
        values[: len(sorted_values)] = sorted_values - sorted_values[0]
    trends, totals = _decompose_associations(
        sums[..., : len(feature_owners)].astype(float), frequencies, level_values
    )
    is_partner = feature_owners != variables[:, None]
    return _weigh_evidence(trends, totals, is_partner, (frequencies > 0).sum(axis=1), config)


def _sample_rows(table: Table, config: OrdinalityConfig) -> Ints:
    """Return a systematic sample that is invariant to the row order and to the sign of a column."""
    row_scores = np.zeros(table.row_count)
    frequencies = _count_codes(table.codes)
    for variable, position in enumerate(table.positions.tolist()):
        if table.is_categorical[variable]:  # a level is identified by its frequency
            level_scores = np.sin(frequencies[variable] * (variable + 1.0))
            row_scores += level_scores.take(table.codes[variable])
        else:
            deviations = np.abs(table.get_column(variable) - table.profile.center[position])
            row_scores += np.nan_to_num(deviations / table.profile.scale[position])
    order = row_scores.argsort()
    return order[np.linspace(0, table.row_count - 1, config.max_row_count).astype(np.int64)]


def _build_partner_features(
    table: Table, partners: Ints, rows: Ints | slice, frequencies: Ints
) -> _PartnerFeatures:
    is_discrete, row_count = table.is_discrete[partners], int(frequencies[0].sum())
    discrete, continuous = partners[is_discrete], partners[~is_discrete]
    blocks = [_score_levels(table, variable, frequencies[variable]) for variable in discrete]
    owners = discrete.repeat(np.array([len(block) for block in blocks], np.intp))
    lookup_tables = np.concatenate([*blocks, np.empty((0, MISSING_CODE + 1))])
    scales = np.sqrt((lookup_tables**2 * frequencies[owners]).sum(axis=1) / row_count)
    lookup_tables /= np.maximum(scales, _MIN_SCALE)[:, None]
    continuous_values = np.zeros((len(continuous), row_count), np.float32)
    for feature, variable in zip(continuous_values, continuous.tolist(), strict=True):
        values = table.get_column(variable)[rows]
        is_observed = ~np.isnan(values)
        if is_observed.any():
            scores = compute_normal_scores(values[is_observed])
            feature[is_observed] = scores - scores.mean()
            feature /= max(feature.std(), _MIN_SCALE)
    return _PartnerFeatures(
        np.concatenate([owners, continuous]), lookup_tables.astype(np.float32), continuous_values
    )


def _score_levels(table: Table, variable: int, code_counts: Ints) -> Floats:
    """Return centered scores, or indicators if `variable` has no order, for each possible code."""
    name, level_count = table.names[variable], int(table.level_counts[variable])
    frequencies = code_counts[:level_count]
    is_nominal = name in table.source.labels or name in table.declared_names
    if level_count > 2 and is_nominal and table.is_categorical[variable]:
        frequent_levels = np.argsort(-frequencies, kind="stable")[:MAX_NUMERIC_CATEGORIES]
        level_features: Floats = np.eye(level_count)[frequent_levels]
        level_features -= (level_features @ frequencies)[:, None] / max(frequencies.sum(), 1)
    else:
        level_features = compute_level_scores(frequencies)[None]
    lookup_table = np.zeros((len(level_features), MISSING_CODE + 1))
    lookup_table[:, :level_count] = level_features
    return lookup_table


def _decompose_associations(
    sums: Floats, frequencies: Ints, level_values: Floats
) -> tuple[Floats, Floats]:
    """Return the chi-square of each candidate and feature, for the trend and for all levels.

    `sums` has the shape (candidates, levels, features). The trend is the larger of two: in the
    values, and in the scores of a latent normal variable.
    """
    proportions = frequencies / np.maximum(frequencies.sum(axis=1, keepdims=True), 1)
    sums -= proportions[..., None] * sums.sum(axis=1, keepdims=True)
    totals = (sums**2 / np.maximum(frequencies, 1)[..., None]).sum(axis=1)
    spacings = level_values / level_values.max(axis=1, keepdims=True)
    scores = np.stack([spacings, np.array(list(map(compute_level_scores, frequencies)))], axis=1)
    scores -= scores @ proportions[..., None]
    variances = np.maximum(scores**2 @ frequencies[..., None], np.finfo(float).tiny)
    return ((scores @ sums) ** 2 / variances).max(axis=1), totals


def _weigh_evidence(
    trends: Floats, totals: Floats, is_partner: Bools, level_counts: Ints, config: OrdinalityConfig
) -> list[OrderEvidence]:
    """Average each candidate's log Bayes factors over its associated partners, and sum excesses.

    The partners are correlated with each other, so their Bayes factors cannot be multiplied.
    """
    degrees = np.maximum(level_counts - 1, 0)
    # Laurent and Massart's bound on the chi-square tail, at a level of 0.05 over all partners.
    exponents = np.log(np.maximum(is_partner.sum(axis=1), 1) / 0.05)
    thresholds = degrees + 2 * np.sqrt(degrees * exponents) + 2 * exponents
    is_associated = is_partner & (totals > thresholds[:, None]) & (level_counts[:, None] > 2)
    candidate_indices = is_associated.nonzero()[0]
    trends, totals = trends[is_associated], totals[is_associated]
    remainders, degrees = totals - trends, degrees[candidate_indices]
    trend_deviances = np.log1p(_SIGNAL_VARIANCES) + trends / (1 + _SIGNAL_VARIANCES)

    def compute_log_likelihoods(other_variances: Floats) -> Floats:
        deviances = trend_deviances + (degrees - 1) * np.log1p(other_variances)
        deviances += remainders / (1 + other_variances)
        minimums = deviances.min(axis=0)
        return np.asarray(np.log(np.exp((minimums - deviances) / 2).sum(axis=0)) - minimums / 2)

    log_bayes_factors = compute_log_likelihoods(config.nonlinear_variance_ratio * trends)
    log_bayes_factors -= compute_log_likelihoods(_SIGNAL_VARIANCES)
    terms = log_bayes_factors * totals, totals, remainders - (degrees - 1), totals - degrees
    sums = (np.bincount(candidate_indices, term, len(level_counts)).tolist() for term in terms)
    # Arbitrary codes are monotone with probability 2 / L!, which bounds the Bayes factor.
    return [
        OrderEvidence(min(weighted_sum / weight, math.lgamma(count + 1) - math.log(2)), *excesses)
        if weight
        else OrderEvidence(0.0, 0.0, 0.0)
        for count, weighted_sum, weight, *excesses in zip(level_counts.tolist(), *sums, strict=True)
    ]


def _count_codes(codes: Ints) -> Ints:
    frequencies = np.zeros((len(codes), MISSING_CODE + 1), np.int64)
    _add_code_counts(codes, frequencies)
    return frequencies


@kernel
def _add_code_counts(codes: Ints, frequencies: Ints) -> None:
    for variable in range(len(codes)):
        counts = frequencies[variable]
        for code in codes[variable]:
            counts[code] += 1


@kernel
def _sum_by_level(
    codes: Ints, variables: Ints, features: _PartnerFeatures, block: Floats, sums: Floats
) -> None:
    """Add the features of each row to `sums[i, code]`, for the code of each `variables[i]`.

    `block` is scratch space for the features of consecutive rows.
    """
    owners, lookup_tables, continuous_values = features
    for start in range(0, codes.shape[1], len(block)):
        row_count = min(len(block), codes.shape[1] - start)
        for index in range(len(lookup_tables)):
            lookup_table, block_codes = lookup_tables[index], codes[owners[index], start:]
            for row in range(row_count):
                block[row, index] = lookup_table[block_codes[row]]
        for index in range(len(continuous_values)):
            for row in range(row_count):
                block[row, len(lookup_tables) + index] = continuous_values[index, start + row]
        for index in range(len(variables)):
            block_codes = codes[variables[index], start:]
            for row in range(row_count):
                if block_codes[row] != MISSING_CODE:
                    level_sums, row_features = sums[index, block_codes[row]], block[row]
                    for feature in range(len(row_features)):
                        level_sums[feature] += row_features[feature]
