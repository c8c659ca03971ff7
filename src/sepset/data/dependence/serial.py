"""Serial dependence: its effect on a null correlation, and the filter that removes it."""

from typing import NamedTuple

import numpy as np

from sepset.data.dependence.config import DEPENDENCE_CONFIG
from sepset.data.dependence.layout import RowLayout
from sepset.runtime.arrays import Floats

FILTER_WINDOWS = (1, 2, 8, 32)
"""The filter regresses on the means of this many previous rows, which spans an autoregression of
order 2 and approximates longer memory (Corsi, 2009)."""
MIN_ROWS_PER_REGRESSOR = 10
_MIN_PAIR_COUNT = 20
_RIDGE = 1e-3  # of a column's variance: a smaller residual is rounding or an exact function of keys


class SerialInflation(NamedTuple):
    """Bartlett's factor on the variance of the correlation of two unrelated series.

    A spurious correlation needs autocorrelation at both ends, so each is that of the worst pair.
    """

    overall: float
    """Over uncorrelated linear combinations of the columns."""
    residual: float
    """Over the residuals of each column given the others."""


def estimate_serial_inflation(scores: Floats, layout: RowLayout) -> SerialInflation:
    """Estimate the inflation among two or more standardized `scores`.

    The autocorrelations come from the variogram within blocks and given the keys, to which sorting
    and shifts do not contribute.
    """
    row_count = scores.shape[1]
    mean_block_size = row_count // (layout.blocks[-1] + 1)
    max_lag = min(DEPENDENCE_CONFIG.max_lag, mean_block_size // 2, row_count // 8)
    if max_lag < 2:
        return SerialInflation(1.0, 1.0)
    variograms = np.array([_compute_variogram(scores, layout, 1 + lag) for lag in range(max_lag)])
    sill = variograms[max_lag * 3 // 4 :].mean(axis=0)
    covariance = sill + _RIDGE * np.eye(len(scores))
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    eigenvectors = np.linalg.eigh(whitening @ (sill - variograms[0]) @ whitening.T)[1]
    min_autocorrelation = DEPENDENCE_CONFIG.screening_z / row_count**0.5

    def compute_inflation(weights: Floats) -> float:
        autocorrelations = np.vecdot(weights @ (sill - variograms), weights)
        autocorrelations /= np.vecdot(weights @ covariance, weights)
        autocorrelations *= abs(autocorrelations[0]) > min_autocorrelation
        return float(1 + 2 * np.triu(autocorrelations.T @ autocorrelations, 1).max())

    return SerialInflation(
        compute_inflation(eigenvectors.T @ whitening), compute_inflation(whitening.T @ whitening)
    )


def _compute_variogram(scores: Floats, layout: RowLayout, lag: int) -> Floats:
    """Return half of the covariance of the differences at `lag`, given those of the keys."""
    is_same_block = layout.blocks[lag:] == layout.blocks[:-lag]
    differences, key_differences = (
        (values[:, lag:] - values[:, :-lag])[:, is_same_block]
        for values in (scores, layout.key_scores)
    )
    observed_counts = np.maximum((~np.isnan(differences)).sum(axis=1), _MIN_PAIR_COUNT)
    residuals = remove_projection(np.nan_to_num(differences), key_differences)
    residuals /= np.sqrt(2 * observed_counts)[:, None]
    return residuals @ residuals.T


def remove_projection(values: Floats, regressors: Floats) -> Floats:
    """Return the least-squares residuals of each row of `values`. NaN stays NaN."""
    if not len(regressors):
        return values
    inverse_gram = np.linalg.pinv(regressors @ regressors.T, rcond=1e-12, hermitian=True)
    is_complete = ~np.isnan(values).any(axis=1)
    residuals = values - (np.nan_to_num(values) @ regressors.T @ inverse_gram) @ regressors
    for index in np.flatnonzero(~is_complete):
        is_observed = ~np.isnan(values[index])
        residuals[index, is_observed] = remove_projection(
            values[index, is_observed][None], regressors[:, is_observed]
        )[0]
    return residuals


def compute_innovations(values: Floats, predictors: Floats) -> Floats:
    """Return the part of the standardized `values` that the previous rows do not predict.

    Every column is regressed on the past of all `predictors`, so a linear model among the columns
    holds for the residuals too (Swanson and Granger, 1997). With too few rows for that, each column
    is regressed on its own past.
    """
    capacity = values.shape[1] // MIN_ROWS_PER_REGRESSOR
    if capacity >= 2 * len(predictors):
        windows = FILTER_WINDOWS[: capacity // len(predictors)]
        return remove_projection(values, _compute_past_means(predictors, windows))
    windows = FILTER_WINDOWS[:capacity]
    return np.concatenate(
        [
            remove_projection(column, _compute_past_means(column, windows))
            for column in values[:, None]
        ]
    )


def _compute_past_means(values: Floats, windows: tuple[int, ...]) -> Floats:
    """Return a constant, and the mean of each column over each window before each row.

    A missing value is replaced by the previous one, and the first row stands for earlier rows.
    """
    row_indices = np.arange(values.shape[1])
    last_observed = np.maximum.accumulate(np.where(np.isnan(values), 0, row_indices), axis=1)
    filled = np.nan_to_num(np.take_along_axis(values, last_observed, axis=1))
    padding = max(windows) + 1
    sums = np.pad(filled, [(0, 0), (padding, 0)], mode="edge").cumsum(axis=1)[:, :-1]
    means = [
        (sums[:, padding - 1 :] - sums[:, padding - 1 - window : -window]) / window
        for window in windows
    ]
    return np.concatenate([np.ones((1, len(row_indices))), *means])


def select_thinning_stride(scores: Floats, max_stride: int) -> int:
    """Return the smallest stride at which every pair of `scores` has the target inflation."""
    row_count = scores.shape[1]
    spectra = abs(np.fft.rfft(np.nan_to_num(scores), 2 * row_count)) ** 2
    autocorrelations = np.fft.irfft(spectra)[:, :row_count]
    autocorrelations /= np.maximum(autocorrelations[:, :1], 1e-12)
    # Beyond the first lag near zero, the estimates are noise.
    autocorrelations *= np.minimum.accumulate(abs(autocorrelations) > row_count**-0.5, axis=1)
    for stride in range(1, max_stride):
        retained = autocorrelations[:, stride::stride]
        inflations: Floats = 1 + 2 * np.triu(retained @ retained.T, 1)
        if inflations.max() <= DEPENDENCE_CONFIG.target_inflation:
            return stride
    return max_stride
