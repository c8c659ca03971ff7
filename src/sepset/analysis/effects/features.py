"""A feature expansion of the covariates that can absorb nonlinear confounding.

Every matrix here has one row per feature and one column per observation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.analysis.effects.least_squares import NotEstimableError
from sepset.analysis.effects.sample import Column, Sample
from sepset.data.dataset import MAX_NUMERIC_CATEGORIES
from sepset.data.profile import MAX_LEVEL_COUNT
from sepset.runtime.arrays import Floats, Ints
from sepset.stats.lowrank import select_landmarks, select_representatives
from sepset.stats.ranks import compute_short_tailed_scores
from sepset.stats.splines import MAX_BASIS_SIZE, build_spline_basis


@dataclass(frozen=True)
class FeatureConfig:
    """The sizes of the expansion.

    They are empirical. Larger ones reduce confounding bias, and increase variance and time.
    `benchmarks/suites/effects.py` measures the resulting coverage and width of the intervals.
    """

    rows_per_feature: int = 10
    """The feature budget is the row count divided by this, subject to the next two limits."""
    max_feature_count: int = 160
    max_design_cell_count: int = 60_000_000
    """A memory limit: 480 MB of float64."""
    max_indicator_cell_count: int = 250_000_000
    """The same limit for the indicators of one column, which cannot be left out: 2 GB."""
    spline_size_factor: float = 1.6
    spline_size_exponent: float = 0.22
    """A spline basis has `factor * row_count**exponent` functions."""
    modifier_term_count: int = 2
    """The leading basis functions of a continuous covariate that interact with the treatment."""
    max_product_covariate_count: int = 12
    """The number of covariates whose pairwise products are features."""
    landmarks_per_covariate: int = 12
    landmark_candidate_count: int = 400
    landmark_tolerance: float = 1e-4
    """The residual kernel variance at which landmark selection stops."""


CONFIG = FeatureConfig()


class Features(NamedTuple):
    """Centered features of the covariates."""

    values: Floats
    is_main_effect: list[bool]
    """For each feature, whether it is a linear term or an indicator of one of a few levels."""
    main_modifiers: list[Floats]
    """For each covariate, its main effects."""
    modifiers: list[Floats]
    """The blocks of features that may interact with the treatment, `main_modifiers` first."""
    absorbed_groups: Ints | None
    """The levels of a covariate that has too many for indicators, numbered densely from 0."""


def get_feature_budget(row_count: int) -> int:
    """Return the number of features that `row_count` rows support."""
    return min(
        row_count // CONFIG.rows_per_feature,
        CONFIG.max_feature_count,
        CONFIG.max_design_cell_count // row_count,
    )


def select_spline_size(observation_count: int, variable_count: int = 1) -> int:
    """Return the size of the spline basis of one of `variable_count` continuous variables.

    It is 1 or even, because only then is the basis invariant to the sign of the variable.
    """
    spline_size = CONFIG.spline_size_factor * observation_count**CONFIG.spline_size_exponent
    max_size = min(get_feature_budget(observation_count) // (2 * variable_count), MAX_BASIS_SIZE)
    return max(2 * min(round(spline_size / 2), max_size // 2), 1)


def build_features(sample: Sample, *, is_additive: bool = False) -> Features:
    """Expand the covariates of `sample`: splines, indicators and, by default, interactions."""
    columns = [column for column in sample.covariates if np.ptp(column.values) > 0]
    columns, absorbed_groups = _absorb_largest_factor(columns, sample.row_count)
    budget = get_feature_budget(sample.row_count)
    # A covariate that is constant within units has only one observation per unit.
    observation_counts = [sample.dependence.count_observations(each.values) for each in columns]
    continuous_counts = [
        count
        for each, count in zip(columns, observation_counts, strict=True)
        if not each.is_discrete
    ]

    bases, is_main_effect = [], []
    linear_modifiers: list[Floats] = []
    other_modifiers: list[Floats] = []
    row_level_bases, row_level_columns = [], []
    for column, observation_count in zip(columns, observation_counts, strict=True):
        if column.is_discrete:
            basis = build_indicators(column)
            is_main_effect += [len(basis) <= MAX_NUMERIC_CATEGORIES] * len(basis)
        else:
            peer_count = continuous_counts.count(observation_count)
            spline_size = select_spline_size(observation_count, peer_count)
            basis = build_spline_basis(column.values, spline_size)
            is_main_effect += [True] + [False] * (len(basis) - 1)
        bases.append(basis)
        if column.is_discrete:
            (linear_modifiers if is_main_effect[-1] else other_modifiers).append(basis)
        else:
            linear_modifiers.append(basis[:1])
            other_modifiers.append(basis[1 : CONFIG.modifier_term_count])
        if observation_count == sample.row_count:
            row_level_bases.append(basis)
            row_level_columns.append(column)

    budget -= len(is_main_effect)
    if len(row_level_bases) > 1 and budget > 0 and not is_additive:
        bases += _build_joint_features(row_level_bases, row_level_columns, budget)
    values = np.concatenate([np.empty((0, sample.row_count)), *bases])
    is_main_effect += [False] * (len(values) - len(is_main_effect))
    modifiers = [*linear_modifiers, *sorted(other_modifiers, key=len)]
    return Features(values, is_main_effect, linear_modifiers, modifiers, absorbed_groups)


def build_indicators(column: Column) -> Floats:
    """Return the standardized indicator of each level by decreasing frequency, or one if binary."""
    levels, frequencies = np.unique(column.values, return_counts=True)
    if len(levels) * len(column.values) > CONFIG.max_indicator_cell_count:
        raise NotEstimableError(
            f"the {len(levels):,} levels of {column.name!r} in {len(column.values):,} rows exceed "
            f"the limit of {CONFIG.max_indicator_cell_count:,} indicator cells"
        )
    order = np.argsort(-frequencies, kind="stable")[: len(levels) if len(levels) > 2 else 1]
    fractions = frequencies[order, None] / len(column.values)
    indicators = (column.values == levels[order, None]) - fractions
    indicators /= np.sqrt(fractions * (1 - fractions))
    return np.asarray(indicators)


def _absorb_largest_factor(
    columns: list[Column], row_count: int
) -> tuple[list[Column], Ints | None]:
    """Remove the discrete column with the most levels if its indicators would be too large."""
    level_counts = [len(np.unique(each.values)) if each.is_discrete else 0 for each in columns]
    max_level_count = min(
        MAX_LEVEL_COUNT, max(CONFIG.max_design_cell_count // row_count, MAX_NUMERIC_CATEGORIES)
    )
    if max(level_counts, default=0) <= max_level_count:
        return columns, None
    index = int(np.argmax(level_counts))
    groups = np.unique(columns[index].values, return_inverse=True)[1]
    return columns[:index] + columns[index + 1 :], groups


def _build_joint_features(
    bases: list[Floats], columns: Sequence[Column], feature_budget: int
) -> list[Floats]:
    """Return blocks of covariate interactions: pairwise products, then low-rank kernel features."""
    blocks = []
    linear_terms = np.array([basis[0] for basis in bases[: CONFIG.max_product_covariate_count]])
    if math.comb(len(linear_terms), 2) <= feature_budget:
        blocks += [linear_terms[:index] * term for index, term in enumerate(linear_terms)]
        feature_budget -= math.comb(len(linear_terms), 2)
    landmark_count = min(feature_budget, CONFIG.landmarks_per_covariate * len(bases))
    if landmark_count > 0:
        points = np.concatenate(
            [
                basis / math.sqrt(len(basis))
                if column.is_discrete
                else compute_short_tailed_scores(column.values)[None]
                for basis, column in zip(bases, columns, strict=True)
            ]
        )
        candidates = select_representatives(points, CONFIG.landmark_candidate_count)
        bandwidth = math.sqrt(len(bases))
        landmarks = select_landmarks(
            candidates, bandwidth, landmark_count, CONFIG.landmark_tolerance
        )
        blocks.append(landmarks.compute_features(points))
    return blocks
