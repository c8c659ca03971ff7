"""The features on which columns are screened, with their correlations computed on demand."""

from collections.abc import Callable, Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from sepset.data.covariance import Covariance
from sepset.data.dataset import MAX_NUMERIC_CATEGORIES
from sepset.data.raw_columns import RawColumns
from sepset.data.validation.type_inference import MIN_ROWS_PER_CATEGORY
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.stats.ranks import compute_normal_scores, compute_uniform_scores

MAX_ROW_COUNT = 20_000
"""Taller tables are screened on a systematic sample. It detects a correlation of about 0.035."""
MAX_INDICATOR_COUNT = 10
"""Of a nominal column, only this many of the most frequent levels are screened."""

_BLOCK_CELLS = 1 << 20
_MIN_NORM = 1e-3  # a feature with a smaller norm is constant up to rounding error


class Features(NamedTuple):
    """Standardized features, each a function of one column."""

    owners: Ints
    """The position of each feature's column."""
    is_quadratic: Bools
    row_count: int
    correlate: Callable[[int], Floats]
    """Returns the correlations of one feature with all features."""


def build_covariance_features(covariance: Covariance) -> Features:
    """Return one feature for each variable, with positions in the order of `covariance.names`."""
    count = len(covariance.names)
    correlate = covariance.correlation.__getitem__
    return Features(np.arange(count), np.zeros(count, bool), covariance.row_count, correlate)


def build_rank_features(columns: RawColumns, nominal_names: Collection[str]) -> Features:
    """Return a monotone and a U-shaped function of each column's ranks, or its level indicators.

    A missing value gets the mean of the feature, which only lowers the correlations.
    """
    values = columns.values[:, :: -(-columns.values.shape[1] // MAX_ROW_COUNT)]
    row_count = values.shape[1]
    is_nominal = np.array([name in nominal_names for name in columns.names])
    is_usable = np.array([name not in columns.set_aside for name in columns.names])
    blocks, owners, is_quadratic = [], [], []

    # Without ties and missing values, a feature is a permutation of one sorted pattern.
    sorted_features = _expand_column(np.arange(row_count, dtype=float), is_nominal=False)[0]
    irregular_positions = np.flatnonzero(is_usable & is_nominal).tolist()
    positions = np.flatnonzero(is_usable & ~is_nominal)
    for block in np.array_split(positions, 1 + positions.size * row_count // _BLOCK_CELLS):
        block_values = values[block]
        order = block_values.argsort(axis=1)
        is_regular = (np.diff(np.take_along_axis(block_values, order, axis=1)) > 0).all(axis=1)
        irregular_positions += block[~is_regular].tolist()
        order = order[is_regular]
        for degree, pattern in enumerate(sorted_features, start=1):
            blocks.append(np.empty(order.shape, np.float32))
            np.put_along_axis(blocks[-1], order, pattern[None], axis=1)
            owners += block[is_regular].tolist()
            is_quadratic += [degree == 2] * len(order)
    for position in irregular_positions:
        features, has_indicators = _expand_column(values[position], is_nominal=is_nominal[position])
        blocks.append(features)
        owners += [position] * len(features)
        is_quadratic += [index > 0 and not has_indicators for index in range(len(features))]
    matrix = np.concatenate(blocks)
    correlate = cache(lambda feature: matrix @ matrix[feature])
    return Features(np.array(owners, int), np.array(is_quadratic, bool), row_count, correlate)


def _expand_column(values: Floats, *, is_nominal: bool) -> tuple[Floats, bool]:
    """Return the features of one column with mean 0 and norm 1, and whether they are indicators."""
    is_observed = np.isfinite(values)
    observed = values[is_observed]
    if not observed.size:
        return np.empty((0, len(values)), np.float32), False
    levels, counts = np.unique(observed, return_counts=True)
    has_indicators = is_nominal or len(levels) <= MAX_NUMERIC_CATEGORIES
    expansions = [] if is_nominal else [compute_normal_scores(observed)]
    if not has_indicators:
        expansions.append((compute_uniform_scores(observed) - 0.5) ** 2)
    elif is_nominal or len(levels) > 2:  # numbers with few levels can be arbitrary codes
        frequent = np.argsort(-counts, kind="stable")[:MAX_INDICATOR_COUNT]
        frequent = frequent[counts[frequent] >= MIN_ROWS_PER_CATEGORY]
        expansions += [observed == level for level in levels[frequent]]
    features = np.zeros((len(expansions), len(values)))
    for feature, expansion in zip(features, expansions, strict=True):
        feature[is_observed] = expansion - expansion.mean()
    norms = np.linalg.norm(features, axis=1, keepdims=True)
    is_varying = norms[:, 0] > _MIN_NORM
    return (features[is_varying] / norms[is_varying]).astype(np.float32), has_indicators
