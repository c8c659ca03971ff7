"""Nonlinear regression bases. Arrays have shape (features, rows).

The eigenfunctions of a multivariate Gaussian kernel are products of univariate eigenfunctions, so
the leading ones can be built from features that are computed once per column.
"""

import functools
import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.stats.hsic import get_rank_kernel
from sepset.stats.ranks import compute_normal_scores, compute_short_tailed_scores
from sepset.stats.splines import orthonormalize


@dataclass(frozen=True)
class BasisConfig:
    """Feature counts for n rows. All are empirical: more features lower bias, and cost power."""

    spline_factor: float = 2.1
    """A continuous column has `spline_factor * n ** 0.25` splines."""
    max_spline_count: int = 18
    product_factor: float = 1.3
    """A joint basis has `product_factor * n ** 0.5` products."""
    max_product_count: int = 60
    min_rows_per_main_effect: int = 5
    min_rows_per_feature: int = 4
    """Products are added only while the whole basis has this many rows per feature."""


_CONFIG = BasisConfig()
_PARAMETRIC_FEATURE_COUNT = 3  # the value, its square and its normal score


class Expansion(NamedTuple):
    """The features of one column, in order of increasing complexity."""

    main_effects: Floats
    """The parametric features and then splines, or indicators."""
    factors: Floats
    """The factors of products with other columns: kernel eigenfunctions, or indicators."""
    is_categorical: bool

    @property
    def nbytes(self) -> int:
        """The size of the arrays. A categorical column uses one array for both fields."""
        if self.is_categorical:
            return self.main_effects.nbytes
        return self.main_effects.nbytes + self.factors.nbytes


def compute_candidate_scales(values: Floats) -> Floats:
    """Stack standardised `values` and their normal scores, with 0 for each missing value."""
    is_observed = ~np.isnan(values)
    observed = values[is_observed]
    scales = np.zeros((2, len(values)))
    scales[0, is_observed] = observed
    scales[1, is_observed] = compute_normal_scores(observed)
    return scales


def expand_continuous(values: Floats) -> Expansion:
    """Return the features of standardised `values`, with 0 for each missing value."""
    is_observed = ~np.isnan(values)
    observed = values[is_observed]
    scores = compute_normal_scores(observed)
    spline_count = _select_spline_count(len(observed))
    features = np.empty((_PARAMETRIC_FEATURE_COUNT + spline_count, len(observed)))
    features[0], features[1], features[2] = observed, observed * observed, scores
    np.matmul(
        _build_cosine_transform(spline_count),
        _evaluate_b_splines(scores, spline_count),
        out=features[_PARAMETRIC_FEATURE_COUNT:],
    )
    eigenfunctions = get_rank_kernel().compute_features(compute_short_tailed_scores(observed)[None])
    return Expansion(
        _fill_missing_rows(orthonormalize(features), is_observed),
        _fill_missing_rows(orthonormalize(eigenfunctions), is_observed),
        is_categorical=False,
    )


def expand_categorical(codes: Floats, level_count: int) -> Expansion:
    """Return an indicator for each level except the first."""
    indicators = (codes == np.arange(1, level_count)[:, None]).astype(np.float64)
    return Expansion(indicators, indicators, is_categorical=True)


def build_basis(
    columns: Sequence[Expansion], rows: Ints | None, row_count: int, *, joint: bool
) -> Floats:
    """Return an intercept, the main effects of `columns` and, if `joint`, their products.

    `rows` holds the `row_count` indices to evaluate, or is None for all rows. The number of
    features increases with `row_count`.
    """

    def select_rows(features: Floats) -> Floats:
        return features if rows is None else features.take(rows, axis=1)

    max_feature_count = _select_main_effect_count(row_count, len(columns))
    main_effects = [
        select_rows(column.main_effects[: None if column.is_categorical else max_feature_count])
        for column in columns
    ]
    additive_size = 1 + sum(map(len, main_effects))
    product_count = _select_product_count(row_count, additive_size) if joint else 0
    linear_features = [
        features[0]
        for features, column in zip(main_effects, columns, strict=True)
        if not column.is_categorical and len(features)
    ]
    linear_pairs = list(combinations(linear_features, 2))[: product_count // 2]
    factor_counts = tuple(len(column.factors) for column in columns)
    terms = _list_product_terms(factor_counts, product_count - len(linear_pairs))

    basis = np.empty((additive_size + len(linear_pairs) + len(terms), row_count))
    np.concatenate([np.ones((1, row_count)), *main_effects], out=basis[:additive_size])
    for product, (first, second) in zip(basis[additive_size:], linear_pairs, strict=False):
        np.multiply(first, second, out=product)
    if terms:
        factors = [
            features if column.is_categorical else select_rows(column.factors)
            for features, column in zip(main_effects, columns, strict=True)
        ]
        for product, term in zip(basis[-len(terms) :], terms, strict=True):
            first, second, *others = (factors[column][factor] for column, factor in term)
            np.multiply(first, second, out=product)
            for other in others:
                product *= other
    return basis


def _select_spline_count(row_count: int) -> int:
    return min(round(_CONFIG.spline_factor * float(row_count) ** 0.25), _CONFIG.max_spline_count)


def _select_main_effect_count(row_count: int, column_count: int) -> int:
    available_count = _PARAMETRIC_FEATURE_COUNT + _select_spline_count(row_count)
    capacity = row_count // (_CONFIG.min_rows_per_main_effect * max(column_count, 1))
    return max(min(available_count, capacity), 1)


def _select_product_count(row_count: int, additive_size: int) -> int:
    target_count = min(int(_CONFIG.product_factor * row_count**0.5), _CONFIG.max_product_count)
    capacity = row_count // _CONFIG.min_rows_per_feature - additive_size
    return max(min(target_count, capacity), 0)


def _fill_missing_rows(features: Floats, is_observed: Bools) -> Floats:
    """Extend `features` of the observed rows to all rows, with zeros."""
    if features.shape[1] == len(is_observed):
        return features
    filled = np.zeros((len(features), len(is_observed)))
    filled[:, is_observed] = features
    return filled


def _evaluate_b_splines(scores: Floats, interval_count: int) -> Floats:
    """Return the cubic B-splines centered on `interval_count` + 1 equally spaced knots.

    On normal scores the knots extend into the tails, where a regression error that two variables
    have in common causes the most false dependence.
    """
    positions = (scores - scores.min()) / (np.ptp(scores) or 1) * interval_count
    intervals, rows = positions.astype(np.intp), np.arange(len(scores))
    offsets = positions - intervals
    splines = np.zeros((interval_count + 4, len(scores)))
    for t, inner_knot, outer_knot in (1 - offsets, 1, 0), (offsets, 2, 3):
        splines[intervals + outer_knot, rows] = t * t * t
        splines[intervals + inner_knot, rows] = 1 + 3 * t * (1 + t * (1 - t))
    return splines[1:-2]


def _build_cosine_transform(size: int) -> Floats:
    """Return the DCT-II matrix that orders splines by frequency, so that any prefix is a basis."""
    frequencies, positions = np.arange(1, size + 1), np.arange(0.5, size + 1)
    return np.cos(np.outer(frequencies, positions) * np.pi / (size + 1))


@functools.lru_cache(4096)
def _list_product_terms(
    factor_counts: tuple[int, ...], max_term_count: int
) -> list[list[tuple[int, int]]]:
    """Return the products of lowest total degree, as lists of (column index, factor index)."""
    terms: list[list[tuple[int, int]]] = []
    heap = [(0, 0, (0,) * len(factor_counts), 0)]
    while heap and len(terms) < max_term_count:
        total_degree, _, degrees, last_column = heapq.heappop(heap)
        term = [(column, degree - 1) for column, degree in enumerate(degrees) if degree]
        if len(term) > 1:
            terms.append(term)
        for column in range(last_column, len(factor_counts)):
            if degrees[column] < factor_counts[column]:
                successor = (*degrees[:column], degrees[column] + 1, *degrees[column + 1 :])
                heapq.heappush(heap, (total_degree + 1, max(successor), successor, column))
    return terms
