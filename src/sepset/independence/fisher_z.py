"""Fisher's z test of zero partial correlation."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sepset.data.covariance import Covariance
from sepset.data.dataset import Dataset
from sepset.data.table import require_table
from sepset.independence.base import IndependenceTest
from sepset.independence.factory import TestFactory, TestLimits
from sepset.independence.fisher_transform import compute_fisher_log_p
from sepset.independence.fisher_z_missing import TestwiseDeletionFisherZ
from sepset.independence.selection import find_text_columns
from sepset.results.assumptions import Assumption
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.jit import subroutine

# A residual variance of a standardized variable up to this value is rounding error. The value is
# empirical: about 450 times the machine epsilon.
VARIANCE_TOLERANCE = 1e-13


class FisherZFactory(TestFactory):
    """Accepts a covariance matrix, or a table of numeric and binary columns."""

    name = "fisher_z"
    assumptions = frozenset({Assumption.LINEARITY})

    def check_support(self, dataset: Dataset) -> None:
        if isinstance(dataset, Covariance):
            return
        if text_names := find_text_columns(require_table(dataset)):
            raise InputError(
                f"test='fisher_z' requires numeric columns, but these contain text: "
                f"{format_names(text_names)}."
            )

    def count_rows(self, dataset: Dataset, limits: TestLimits) -> int:
        if isinstance(dataset, Covariance):
            return dataset.row_count
        table = require_table(dataset)
        if table.has_missing_values or not table.streamed_moments:
            return table.row_count
        return table.streamed_moments.row_count

    def create(self, dataset: Dataset, limits: TestLimits) -> IndependenceTest:
        if isinstance(dataset, Covariance):
            return FisherZ(dataset.names, dataset.correlation, dataset.row_count)
        table = require_table(dataset)
        if table.has_missing_values:
            return TestwiseDeletionFisherZ(table)
        correlation, row_count = table.moments
        return FisherZ(table.names, correlation, row_count)


class FisherZ(IndependenceTest):
    """The test on a correlation matrix. It assumes linear relations."""

    name = "fisher_z"
    work_units = 1.0
    row_count: int

    def __init__(self, names: Sequence[str], correlation: Floats, row_count: int) -> None:
        self.names, self.correlation, self.row_count = names, correlation, row_count

    def create_evaluator(self, max_set_size: int, max_candidate_count: int) -> "_Evaluator":
        moments = np.empty((max_set_size + 1, _FIELD_COUNT, max_candidate_count + 3))
        return _Evaluator(self.correlation, self.row_count, moments)

    def compute_critical_value(self, alpha: float, set_size: int) -> float:
        degrees_of_freedom = self.row_count - set_size - 3
        critical_z = NormalDist().inv_cdf(alpha / 2) / math.sqrt(degrees_of_freedom)
        return degrees_of_freedom * math.tanh(critical_z) ** 2

    @property
    def max_depth(self) -> int:
        return min(super().max_depth, self.row_count - 4)


# The rows of `_Evaluator.moments[depth]`: second moments conditional on the first `depth` selected
# variables. Four rows have one entry per candidate: its variance, its covariances with x and y, and
# its loading on the next selected variable. `_PAIR` holds var(x), var(y) and cov(x, y).
_FIELD_COUNT = 5
_VARIANCE, _COVARIANCE_X, _COVARIANCE_Y, _LOADING, _PAIR = range(_FIELD_COUNT)


class _Evaluator(NamedTuple):
    """Each push appends a column to a Cholesky factor, so the last variable takes constant time.

    The dependence statistic is the squared partial correlation times the degrees of freedom.
    """

    correlation: Floats
    row_count: int
    moments: Floats

    def push_variable(self, x: int, y: int, candidates: Ints, selection: Ints, depth: int) -> None:
        moments, pivot = self.moments, selection[depth]
        xx, yy, xy = _get_pair_moments(self, x, y, depth)
        zz, zx, zy = _get_candidate_moments(self, x, y, candidates, pivot, depth)
        inverse_scale = 1 / math.sqrt(zz) if zz > VARIANCE_TOLERANCE else 0.0
        loading_x, loading_y = zx * inverse_scale, zy * inverse_scale
        moments[depth + 1, _PAIR, 0] = xx - loading_x * loading_x
        moments[depth + 1, _PAIR, 1] = yy - loading_y * loading_y
        moments[depth + 1, _PAIR, 2] = xy - loading_x * loading_y
        for index in range(pivot + 1, len(candidates)):
            loading = self.correlation[candidates[pivot], candidates[index]]
            for previous in range(depth):
                loading -= moments[previous, _LOADING, pivot] * moments[previous, _LOADING, index]
            loading *= inverse_scale
            zz, zx, zy = _get_candidate_moments(self, x, y, candidates, index, depth)
            moments[depth, _LOADING, index] = loading
            moments[depth + 1, _VARIANCE, index] = zz - loading * loading
            moments[depth + 1, _COVARIANCE_X, index] = zx - loading * loading_x
            moments[depth + 1, _COVARIANCE_Y, index] = zy - loading * loading_y

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        if set_size == 0:
            return float((self.row_count - 3) * self.correlation[x, y] ** 2)
        depth = set_size - 1
        xx, yy, xy = _get_pair_moments(self, x, y, depth)
        zz, zx, zy = _get_candidate_moments(self, x, y, candidates, selection[depth], depth)
        if zz > VARIANCE_TOLERANCE:
            xx -= zx * zx / zz
            yy -= zy * zy / zz
            xy -= zx * zy / zz
        if xx > VARIANCE_TOLERANCE and yy > VARIANCE_TOLERANCE:
            return (self.row_count - set_size - 3) * xy * xy / (xx * yy)
        return math.nan

    def compute_log_p(self, dependence: float, set_size: int) -> float:
        degrees_of_freedom = self.row_count - set_size - 3
        return compute_fisher_log_p(dependence / degrees_of_freedom, degrees_of_freedom)


@subroutine
def _get_pair_moments(
    evaluator: _Evaluator, x: int, y: int, depth: int
) -> tuple[float, float, float]:
    """Return the conditional var(x), var(y) and cov(x, y)."""
    if depth == 0:
        return 1.0, 1.0, evaluator.correlation[x, y]
    moments = evaluator.moments
    return moments[depth, _PAIR, 0], moments[depth, _PAIR, 1], moments[depth, _PAIR, 2]


@subroutine
def _get_candidate_moments(
    evaluator: _Evaluator, x: int, y: int, candidates: Ints, index: int, depth: int
) -> tuple[float, float, float]:
    """Return the conditional var(z), cov(z, x) and cov(z, y) for z = `candidates[index]`."""
    if depth == 0:
        z = candidates[index]
        return 1.0, evaluator.correlation[x, z], evaluator.correlation[y, z]
    moments = evaluator.moments
    return (
        moments[depth, _VARIANCE, index],
        moments[depth, _COVARIANCE_X, index],
        moments[depth, _COVARIANCE_Y, index],
    )
