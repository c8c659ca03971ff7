"""The variance of an estimate, from its influence values and the dependence among the rows.

Every estimator returns one influence value per row. Only `RowDependence` knows which rows are
correlated, so a new kind of dependence needs no change to an estimator.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats, Ints

_LEVERAGE_TOLERANCE = 1e-8  # a leverage this close to 1 has a residual of 0, up to rounding


class Estimate(NamedTuple):
    """A point estimate whose error is, to first order, the sum of `influence`."""

    value: float
    influence: Floats
    degrees_of_freedom: float


@dataclass(frozen=True, eq=False)
class RowDependence:
    """Rows of one unit may be correlated in any way. Different units are independent."""

    units: Ints | None = None
    """The unit of each row, numbered densely from 0. None if each row is its own unit."""

    def select_rows(self, rows: Ints) -> "RowDependence":
        """Return the dependence among the rows with the indices `rows`."""
        if self.units is None:
            return self
        return RowDependence(np.unique(self.units[rows], return_inverse=True)[1])

    def is_unit_level(self, values: Floats) -> bool:
        """Return whether there are units, and `values` is constant within each."""
        if self.units is None:
            return False
        unit_values = np.empty(self.units.max() + 1)
        unit_values[self.units] = values
        return bool(np.array_equal(unit_values[self.units], values, equal_nan=True))

    def get_information_weights(self, values: Floats) -> Floats:
        """Return the fraction of an independent observation of `values` that each row is."""
        if self.units is None or not self.is_unit_level(values):
            return np.ones(len(values))
        return np.asarray(1 / np.bincount(self.units)[self.units])

    def count_observations(self, values: Floats) -> int:
        """Return the number of units if `values` is constant within each, else of rows."""
        return round(float(self.get_information_weights(values).sum()))

    def compute_covariance(self, influences: Floats) -> Floats:
        """Return the covariance matrix of estimates, each given by a row of `influences`."""
        sums = self._sum_by_unit(influences)
        return np.asarray(sums @ sums.T)

    def compute_standard_error(self, influence: Floats) -> float:
        """Return the standard error of one estimate."""
        return math.sqrt(self.compute_covariance(influence[None])[0, 0])

    def correct_for_leverage(
        self, row_weights: Floats, basis: Floats, absorbed_leverages: Floats | float
    ) -> tuple[Floats, float]:
        """Correct the weights of a linear estimate for the shrinkage of least-squares residuals.

        This is HC2 for independent rows and CR2 for units, which are unbiased under
        homoscedasticity (Bell and McCaffrey, 2002).

        Args:
            row_weights: The estimate is `row_weights @ outcome`.
            basis: An orthonormal basis of the design, of shape (rank, row_count).
            absorbed_leverages: The leverage of each row from a factor that is not in `basis`.

        Returns:
            The weights to multiply the residuals by, and Satterthwaite's degrees of freedom.
        """
        if self.units is None:
            leverages = np.einsum("ij,ij->j", basis, basis) + absorbed_leverages
            corrected: Floats = row_weights * _compute_inflation(leverages)
            return corrected, _compute_degrees_of_freedom(corrected**2, basis * corrected)

        corrected = np.array(row_weights)
        sizes, order = np.bincount(self.units), np.argsort(self.units, kind="stable")
        starts = sizes.cumsum() - sizes
        for size in np.unique(sizes).tolist():
            rows = order[starts[sizes == size, None] + np.arange(size)]
            vectors, singular_values, _ = np.linalg.svd(basis.T[rows], full_matrices=False)
            coordinates = np.einsum("urk,ur->uk", vectors, row_weights[rows])
            coordinates *= _compute_inflation(singular_values**2) - 1
            corrected[rows] += np.einsum("urk,uk->ur", vectors, coordinates)
        squared_norms = self._sum_by_unit(corrected[None] ** 2)[0]
        projections = self._sum_by_unit(basis * corrected)
        return corrected, _compute_degrees_of_freedom(squared_norms, projections)

    def _sum_by_unit(self, matrix: Floats) -> Floats:
        if self.units is None:
            return matrix
        return np.array([np.bincount(self.units, values) for values in matrix], float)


def compute_critical_value(degrees_of_freedom: float, confidence: float) -> float:
    """Return the quantile of Student's t for a two-sided interval."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, (1 + confidence) / 2))


def _compute_inflation(leverages: Floats) -> Floats:
    """Return the pseudoinverse of `sqrt(1 - leverages)`."""
    complements = 1 - leverages
    return np.asarray(np.where(complements > _LEVERAGE_TOLERANCE, complements, np.inf) ** -0.5)


def _compute_degrees_of_freedom(squared_norms: Floats, projections: Floats) -> float:
    """Return tr(M)² / tr(M²) for M = diag(squared_norms) - projections.T @ projections."""
    projected_norms = np.einsum("ij,ij->j", projections, projections)
    trace = (squared_norms - projected_norms).sum()
    square_trace = squared_norms @ (squared_norms - 2 * projected_norms)
    square_trace += np.square(projections @ projections.T).sum()
    return max(float(trace**2 / square_trace), 1.0) if square_trace > 0 else 1.0
