"""The levels of the units of a panel (fixed effects), and their removal without Nickell's bias."""

import math

import numpy as np

from sepset.data.dependence.groups import compute_group_means
from sepset.data.series.timeline import Timeline
from sepset.runtime.arrays import Floats
from sepset.stats.tails import compute_chi_square_log_p

FAMILY_LEVEL = 0.001
MIN_ROWS_PER_REGRESSOR = 10
MAX_REGRESSOR_COUNT = 300
ITERATION_COUNT = 30
REMAINING_BIAS = 0.7
"""Divided by the steps per unit, the spurious partial correlation that removing the levels can
still leave. Empirical, from simulated panels of 8 steps."""
_MAX_ROW_COUNT = 50_000  # for the autoregression


def has_unit_levels(columns: list[Floats], timeline: Timeline) -> bool:
    """Return whether the units differ in the mean of some column, given its previous value."""
    rows = timeline.find_window_rows(1)
    for column in columns:
        pairs = np.array([column[rows], column[rows - 1]])
        is_complete = ~np.isnan(pairs).any(axis=0)
        pairs, units = pairs[:, is_complete], timeline.units[rows][is_complete]
        unit_count = len(np.unique(units))
        if unit_count < 2 or len(units) < unit_count + 3:
            continue
        within = _sum_squared_residuals(pairs - compute_group_means(pairs, units)[:, units])
        total = _sum_squared_residuals(pairs - pairs.mean(axis=1, keepdims=True))
        statistic = (len(units) - unit_count - 1) * (total - within) / (within + 1e-300)
        if compute_chi_square_log_p(min(statistic, 1e15), unit_count - 1) < math.log(
            FAMILY_LEVEL / len(columns)
        ):
            return True
    return False


def estimate_level_leakage(timeline: Timeline, window_count: int) -> float:
    """Return the deviance that a spurious edge may gain from the removal of the unit levels."""
    return window_count * (REMAINING_BIAS * timeline.unit_count / len(timeline.units)) ** 2


def _sum_squared_residuals(pairs: Floats) -> float:
    products = pairs @ pairs.T
    return float(products[0, 0] - products[0, 1] ** 2 / (products[1, 1] + 1e-300))


def remove_unit_levels(columns: list[Floats], timeline: Timeline, max_lag: int) -> None:
    """Subtract the level of each unit from `columns`, in place.

    Centering a unit of T steps also removes the mean of its own fluctuations, which biases lagged
    coefficients by about 1 / T (Nickell, 1981). With more than T units that bias is significant, so
    the unit means are then not removed, but shrunk to the covariance that the dynamics imply.
    """
    units, sizes = timeline.units, np.bincount(timeline.units)
    means = np.empty((len(columns), len(sizes)))
    scales = np.empty((len(columns), 1))
    for index, column in enumerate(columns):
        column -= np.nanmean(column)
        means[index] = compute_group_means(column[None], units)[0]
        column -= means[index, units]
        scales[index] = np.nanstd(column) or 1.0
    row_count = len(timeline.find_window_rows(max_lag))
    capacity = min(MAX_REGRESSOR_COUNT, row_count / MIN_ROWS_PER_REGRESSOR)
    if len(sizes) > max(sizes.mean(), len(columns)) and len(columns) * max_lag <= capacity:
        deviations = np.array([column[:_MAX_ROW_COUNT] for column in columns]) / scales
        retained = scales * _shrink_unit_means(deviations, means / scales, timeline, max_lag)
        for column, retained_means in zip(columns, retained, strict=True):
            column += retained_means[units]


def _shrink_unit_means(
    deviations: Floats, means: Floats, timeline: Timeline, max_lag: int
) -> Floats:
    """Iterate between the autoregression of the corrected series and the covariance of its mean."""
    sizes = np.bincount(timeline.units)
    rows = timeline.find_window_rows(max_lag)
    rows = rows[rows < deviations.shape[1]]
    lagged_rows = np.array([timeline.find_lagged_rows(rows, lag) for lag in range(max_lag + 1)])
    windows = np.concatenate(
        [np.where(each < 0, np.nan, deviations[:, each]) for each in lagged_rows]
    )
    is_complete = ~np.isnan(windows).any(axis=0)
    windows, units = windows[:, is_complete], timeline.units[rows][is_complete]
    if windows.shape[1] < 2 * len(windows):
        return np.zeros_like(means)
    weighted_means = means * np.sqrt(sizes / sizes.mean())
    root, inverse_root = _compute_roots(weighted_means @ weighted_means.T / len(sizes))
    shrunk_means = np.zeros_like(means)
    for _ in range(ITERATION_COUNT):
        corrected = windows + np.tile(shrunk_means[:, units], (max_lag + 1, 1))
        gram = corrected @ corrected.T / len(units)
        implied = _compute_mean_covariance(gram, len(means), round(sizes.mean()))
        ratios, directions = np.linalg.eigh(inverse_root @ implied @ inverse_root)
        factors = (directions * np.sqrt(ratios.clip(0, 1))) @ directions.T
        shrunk_means = root @ factors @ inverse_root @ means
    return shrunk_means


def _compute_roots(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the symmetric square root of `covariance`, and its inverse."""
    eigenvalues, eigenvectors = np.linalg.eigh(covariance)
    roots = np.sqrt(eigenvalues.clip(min=1e-9))
    return (eigenvectors * roots) @ eigenvectors.T, (eigenvectors / roots) @ eigenvectors.T


def _compute_mean_covariance(gram: Floats, series_count: int, step_count: int) -> Floats:
    """Return the covariance of a mean over `step_count` steps, from the Gram matrix of windows.

    The autocovariances beyond the window follow from the Yule-Walker recursion.
    """
    present, past = slice(series_count), slice(series_count, None)
    coefficients = np.linalg.lstsq(gram[past, past], gram[past, present], rcond=1e-10)[0].T
    history = gram[:-series_count, present]
    total = step_count * gram[present, present]
    for lag in range(1, step_count):
        autocovariance = coefficients @ history
        history = np.concatenate([autocovariance, history[:-series_count]])
        total = total + (step_count - lag) * (autocovariance + autocovariance.T)
    return total / step_count**2
