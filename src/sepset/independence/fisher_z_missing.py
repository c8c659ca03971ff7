"""Fisher's z with test-wise deletion: each test uses the rows that are complete in its columns."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from sepset.data.table import Table
from sepset.independence.base import IndependenceTest
from sepset.independence.fisher_transform import compute_fisher_log_p
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import int64, subroutine

_CACHE_LINE_BYTES = 64
_ROWS_PER_VECTOR_ITERATION = 64  # padding to a multiple avoids a scalar remainder loop

# The empirical cost model, in work units.
_UNITS_PER_TEST = 20
_UNITS_PER_ROW = 0.03

# Empirical pivot tolerances, as fractions of a column's sum of squares. A larger value recomputes
# more tests in double precision. The single-precision tolerance grows with the row count, because
# the rounding error grows while the sampling error shrinks.
_SINGLE_TOLERANCE_PER_ROW = 6e-7
_SINGLE_TOLERANCE_MIN_ROW_COUNT = 2000
_DOUBLE_TOLERANCE = 1e-12


class TestwiseDeletionFisherZ(IndependenceTest):
    """Tests use different rows, so each one accumulates its own Gram matrix."""

    name = "fisher_z"

    def __init__(self, table: Table) -> None:
        row_count = table.row_count
        self.names, self.row_count = table.names, row_count
        self.work_units = _UNITS_PER_TEST + _UNITS_PER_ROW * row_count
        padding = -row_count % _ROWS_PER_VECTOR_ITERATION
        shape = len(table.names), row_count + padding
        self._is_observed = _allocate_aligned(shape, np.uint8)
        self._single_values = _allocate_aligned(shape, np.float32)
        self._double_values = _allocate_aligned(shape, np.float64)
        self._double_values[:, :row_count] = table.standardize_rows(slice(0, row_count), 0.0)
        self._single_values[:] = self._double_values
        self._is_observed[:, :row_count] = ~np.isnan(table.source.values)[table.positions]

    def create_evaluator(self, max_set_size: int, max_candidate_count: int) -> "_Evaluator":
        return _Evaluator(
            is_observed=self._is_observed,
            single_values=self._single_values,
            double_values=self._double_values,
            columns=np.empty(max_set_size + 4, np.int64),
            row_mask=_allocate_aligned(self._is_observed.shape[1:], np.uint8),
            gram=np.empty((max_set_size + 5, max_set_size + 5)),
        )

    def count_usable_rows(self, columns: Sequence[int]) -> int:
        return int(self._is_observed[list(columns)].all(axis=0).sum())


def _allocate_aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Return zeros that are aligned to a cache line, so that no vector load spans two lines."""
    byte_count = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(byte_count + _CACHE_LINE_BYTES, np.uint8)
    offset = -buffer.ctypes.data % _CACHE_LINE_BYTES
    return buffer[offset : offset + byte_count].view(dtype).reshape(shape)


class _Evaluator(NamedTuple):
    """The dependence statistic is the negative log p-value."""

    is_observed: Ints
    single_values: Floats
    double_values: Floats
    columns: Ints
    """The conditioning set, then x and y, then padding up to a full tile."""
    row_mask: Ints
    gram: Floats
    """The Gram matrix of an intercept and `columns`."""

    def push_variable(self, x: int, y: int, candidates: Ints, selection: Ints, depth: int) -> None:
        pass

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        columns, row_mask = self.columns, self.row_mask
        for index in range(set_size):  # insertion sort, so that rounding ignores the set's order
            column, position = candidates[selection[index]], index
            while position and columns[position - 1] > column:
                columns[position] = columns[position - 1]
                position -= 1
            columns[position] = column
        columns[set_size] = min(x, y)
        for index in range(set_size + 1, set_size + 4):
            columns[index] = max(x, y)

        for row in range(len(row_mask)):
            row_mask[row] = self.is_observed[x, row] & self.is_observed[y, row]
        for index in range(set_size):
            is_observed = self.is_observed[columns[index]]
            for row in range(len(row_mask)):
                row_mask[row] &= is_observed[row]
        mask_sum = np.int32(0)  # 32 bits, for more lanes per vector
        for row in range(len(row_mask)):
            mask_sum = np.int32(mask_sum + row_mask[row])
        row_count = int64(mask_sum)
        if row_count < set_size + 4:
            return math.nan

        tolerance = _SINGLE_TOLERANCE_PER_ROW * max(len(row_mask), _SINGLE_TOLERANCE_MIN_ROW_COUNT)
        _accumulate_gram(self.single_values, self, set_size + 2, row_count)
        r_squared, is_accurate = _compute_partial_r_squared(self.gram, set_size, tolerance)
        if not is_accurate:
            _accumulate_gram(self.double_values, self, set_size + 2, row_count)
            r_squared, _ = _compute_partial_r_squared(self.gram, set_size, _DOUBLE_TOLERANCE)
        if math.isnan(r_squared):
            return math.nan
        return -compute_fisher_log_p(r_squared, row_count - set_size - 3)

    def compute_log_p(self, dependence: float, set_size: int) -> float:
        return -dependence


@subroutine
def _accumulate_gram(
    values: Floats, evaluator: _Evaluator, column_count: int, row_count: int
) -> None:
    """Fill the lower triangle of `evaluator.gram`, in tiles that fit the vector registers.

    The letters a to f are the columns of a tile: `ab` is the sum of a * b, and `sa` the sum of a.
    """
    columns, row_mask, gram = evaluator.columns, evaluator.row_mask, evaluator.gram
    zero = values.dtype.type(0)
    column_a, column_b = values[columns[0]], values[columns[1]]
    column_c, column_d = values[columns[2]], values[columns[3]]
    aa = ab = ac = ad = bb = bc = bd = cc = cd = dd = sa = sb = sc = sd = zero
    for row in range(len(row_mask)):
        a, b, c, d = column_a[row], column_b[row], column_c[row], column_d[row]
        if not row_mask[row]:
            a = b = c = d = zero
        sa, sb, sc, sd = sa + a, sb + b, sc + c, sd + d
        aa, ab, ac, ad, bb = aa + a * a, ab + a * b, ac + a * c, ad + a * d, bb + b * b
        bc, bd, cc, cd, dd = bc + b * c, bd + b * d, cc + c * c, cd + c * d, dd + d * d
    gram[0, 0], gram[1, 0], gram[2, 0], gram[3, 0], gram[4, 0] = row_count, sa, sb, sc, sd
    gram[1, 1], gram[2, 1], gram[3, 1], gram[4, 1], gram[2, 2] = aa, ab, ac, ad, bb
    gram[3, 2], gram[4, 2], gram[3, 3], gram[4, 3], gram[4, 4] = bc, bd, cc, cd, dd

    for k in range(4, column_count, 2):  # the remaining columns, in tiles of 2 by 4
        column_e, column_f = values[columns[k]], values[columns[k + 1]]
        gram_e, gram_f = gram[k + 1], gram[k + 2]
        for j in range(0, k, 4):
            column_a, column_b = values[columns[j]], values[columns[j + 1]]
            column_c, column_d = values[columns[j + 2]], values[columns[j + 3]]
            ea = eb = ec = ed = fa = fb = fc = fd = ee = ef = ff = se = sf = zero
            for row in range(len(row_mask)):
                a, b, c, d = column_a[row], column_b[row], column_c[row], column_d[row]
                e, f = column_e[row], column_f[row]
                if not row_mask[row]:
                    e = f = zero
                ea, eb, ec, ed = ea + e * a, eb + e * b, ec + e * c, ed + e * d
                fa, fb, fc, fd = fa + f * a, fb + f * b, fc + f * c, fd + f * d
                ee, ef, ff, se, sf = ee + e * e, ef + e * f, ff + f * f, se + e, sf + f
            gram_e[j + 1], gram_e[j + 2], gram_e[j + 3], gram_e[j + 4] = ea, eb, ec, ed
            gram_f[j + 1], gram_f[j + 2], gram_f[j + 3], gram_f[j + 4] = fa, fb, fc, fd
            gram_e[0], gram_f[0], gram_e[k + 1], gram_f[k + 1], gram_f[k + 2] = se, sf, ee, ef, ff


@subroutine
def _compute_partial_r_squared(gram: Floats, set_size: int, tolerance: float) -> tuple[float, bool]:
    """Eliminate the intercept and the conditioning set from `gram`, in place.

    Return the squared partial correlation or NaN, and whether every pivot exceeds `tolerance`.
    """
    x, y, is_accurate = set_size + 1, set_size + 2, True
    for j in range(1, y + 1):
        gram[0, j] = tolerance * gram[j, j]  # the unused upper triangle stores the thresholds
    for pivot in range(x):
        if pivot and gram[pivot, pivot] <= gram[0, pivot]:
            is_accurate = False
            continue
        for j in range(pivot + 1, y + 1):
            slope = gram[j, pivot] / gram[pivot, pivot]
            for k in range(pivot + 1, j + 1):
                gram[j, k] -= slope * gram[k, pivot]
    if gram[x, x] <= gram[0, x] or gram[y, y] <= gram[0, y]:
        return math.nan, False
    r_squared = gram[y, x] ** 2 / (gram[x, x] * gram[y, y])
    return r_squared, is_accurate and r_squared < 1 - tolerance
