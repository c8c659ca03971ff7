"""The Nyström approximation of a Gaussian kernel, which makes kernel methods linear in the rows.

A pivoted Cholesky factorisation selects landmarks until the approximation is within a tolerance.
The features of a point are its kernel values at the landmarks, whitened by the Cholesky factor.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel

MAX_FLOAT64_ROW_COUNT = 200_000  # above this, memory allocation costs more than the arithmetic
BLOCK_ROW_COUNT = 4096  # the features of one block fit in the CPU cache

_MIN_EXPONENT = -60  # prevents subnormal numbers, which are slow
_PIVOT_TIE_TOLERANCE = 1e-6  # relative; selects the first of tied pivots, regardless of rounding
_ORIGIN_OFFSET = 0.01  # breaks the ties between points that are symmetric about the origin


class Landmarks(NamedTuple):
    """A low-rank Gaussian kernel. Arrays of points have shape (dimensions, rows)."""

    points: Floats
    bandwidth: float
    whitening: Floats

    def evaluate_kernel(self, points: Floats) -> Floats:
        """Return the kernel between each landmark and each of `points`."""
        landmarks, points = self.points / self.bandwidth, points / self.bandwidth
        exponents: Floats = landmarks.T * points if len(landmarks) == 1 else landmarks.T @ points
        exponents -= 0.5 * (landmarks * landmarks).sum(axis=0)[:, None]
        exponents -= 0.5 * (points * points).sum(axis=0)
        np.maximum(exponents, _MIN_EXPONENT, out=exponents)
        return np.exp(exponents, out=exponents)

    def compute_features(self, points: Floats, *, allow_float32: bool = False) -> Floats:
        """Return features of `points` whose inner products approximate the kernel.

        With `allow_float32`, the result is float32 above MAX_FLOAT64_ROW_COUNT points.
        """
        row_count = points.shape[1]
        dtype = "float32" if allow_float32 and row_count > MAX_FLOAT64_ROW_COUNT else "float64"
        features = np.empty((len(self.whitening), row_count), dtype)
        for rows in iter_row_blocks(row_count):
            features[:, rows] = self.whitening @ self.evaluate_kernel(points[:, rows])
        return features


def iter_row_blocks(row_count: int) -> Iterator[slice]:
    """Yield consecutive slices of BLOCK_ROW_COUNT rows."""
    return (slice(start, start + BLOCK_ROW_COUNT) for start in range(0, row_count, BLOCK_ROW_COUNT))


def select_representatives(points: Floats, max_count: int) -> Floats:
    """Select up to `max_count` of `points`, independently of their order.

    A tenth are those of largest norm, and the others are equally spaced in the rank of the norm.
    """
    order = ((points + _ORIGIN_OFFSET) ** 2).sum(axis=0).argsort()
    if len(order) > max_count:
        extreme_count = max_count // 10
        ranks = np.linspace(0, len(order) - extreme_count - 1, max_count - extreme_count)
        order = np.concatenate([order[ranks.astype(np.intp)], order[-extreme_count:]])
    return np.ascontiguousarray(points[:, order])


def select_landmarks(
    candidates: Floats, bandwidth: float, max_count: int, tolerance: float
) -> Landmarks:
    """Select up to `max_count` landmarks, until the error on `candidates` is below `tolerance`."""
    candidate_count = candidates.shape[1]
    factor = np.empty((min(max_count, candidate_count), candidate_count))
    pivots = np.empty(max_count, np.int64)
    rank = _factorize_kernel(
        candidates / bandwidth, tolerance, np.ones(candidate_count), factor, pivots
    )
    selected = pivots[:rank]
    return Landmarks(candidates[:, selected], bandwidth, np.linalg.inv(factor[:rank, selected].T))


@kernel
def _factorize_kernel(
    points: Floats, tolerance: float, residual_diagonal: Floats, factor: Floats, pivots: Ints
) -> int:
    """Write the pivoted Cholesky factorisation to `factor` and `pivots`, and return its rank."""
    point_count = len(residual_diagonal)
    pivot = 0
    for rank in range(len(factor)):
        row, scale = factor[rank], 1 / math.sqrt(residual_diagonal[pivot])
        pivots[rank] = pivot
        for point in range(point_count):
            squared_distance = 0.0
            for axis in range(len(points)):
                squared_distance += (points[axis, point] - points[axis, pivot]) ** 2
            exponent = -0.5 * squared_distance
            row[point] = math.exp(exponent) if exponent > _MIN_EXPONENT else 0.0
        for previous in range(rank):
            loading = factor[previous, pivot]
            for point in range(point_count):
                row[point] -= loading * factor[previous, point]
        pivot = 0
        for point in range(point_count):
            row[point] *= scale
            residual_diagonal[point] -= row[point] * row[point]
            if residual_diagonal[point] > residual_diagonal[pivot] * (1 + _PIVOT_TIE_TOLERANCE):
                pivot = point
        if residual_diagonal[pivot] < tolerance:
            return rank + 1
    return len(factor)
