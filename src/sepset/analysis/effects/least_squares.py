"""Weighted least squares, for estimates that are linear in the response.

The fit is unpenalized, because shrinkage would leave residual confounding. A design has one row per
feature and one column per observation.
"""

import numpy as np

from sepset.analysis.effects.variance import RowDependence
from sepset.runtime.arrays import Floats, Ints

RANK_TOLERANCE = 1e-10
"""An eigenvalue of the Gram matrix below this fraction of the largest counts as 0."""
ESTIMABILITY_TOLERANCE = 1e-3
"""The largest fraction of a contrast vector's norm that may lie in the null space."""
MIN_DEGREES_OF_FREEDOM = 3


class NotEstimableError(ValueError):
    """The sample does not determine the effect. The argument is the reason, as a clause."""


class LeastSquares:
    """A minimum-norm fit on `design` and an intercept, or one intercept for each of `groups`."""

    def __init__(self, design: Floats, weights: Floats, groups: Ints | None = None) -> None:
        self._weights, self._root_weights = weights, np.sqrt(weights)
        self._has_groups = groups is not None
        self._groups = np.zeros(len(weights), np.intp) if groups is None else groups
        self._group_weights = np.bincount(self._groups, weights)
        centered = np.empty(design.shape)
        for index, feature in enumerate(design):
            centered[index] = self._center(feature) * self._root_weights
        eigenvalues, eigenvectors = np.linalg.eigh(centered @ centered.T)
        is_nonzero = eigenvalues > RANK_TOLERANCE * eigenvalues.max(initial=weights.sum())
        self.rank = int(is_nonzero.sum()) + len(self._group_weights)
        self._null_space = eigenvectors[:, ~is_nonzero]
        self._whitening = eigenvectors[:, is_nonzero].T / np.sqrt(eigenvalues[is_nonzero])[:, None]
        # The last row is the intercept, unless the groups absorb it.
        self._full_basis = np.empty((len(self._whitening) + (groups is None), len(weights)))
        self._full_basis[-1:] = self._root_weights / np.sqrt(weights.sum())
        self._basis = self._full_basis[: len(self._whitening)]
        np.matmul(self._whitening, centered, out=self._basis)

    def compute_coefficients(self, response: Floats) -> Floats:
        """Return the coefficient of each row of the design."""
        scaled_response = self._center(response) * self._root_weights
        return np.asarray((self._basis @ scaled_response) @ self._whitening)

    def compute_residuals(self, response: Floats) -> Floats:
        """Return `response` minus its fitted values."""
        scaled = self._center(response) * self._root_weights
        return np.asarray((scaled - (self._basis @ scaled) @ self._basis) / self._root_weights)

    def compute_leverages(self) -> Floats:
        """Return the leverage of each row, without that of the intercepts."""
        return np.asarray(np.einsum("ij,ij->j", self._basis, self._basis))

    def compute_row_weights(self, contrast: Floats) -> Floats:
        """Return the weights whose product with a response is `contrast @ coefficients`.

        Raises:
            NotEstimableError: If `contrast` is outside the row space, or the fit is saturated.
        """
        row_count = len(self._weights)
        null_space_norm = np.linalg.norm(contrast @ self._null_space)
        if (
            null_space_norm > ESTIMABILITY_TOLERANCE * np.linalg.norm(contrast)
            or row_count - self.rank < MIN_DEGREES_OF_FREEDOM
        ):
            raise NotEstimableError(
                "it is collinear with the adjustment set, or the design has too few rows "
                f"(rank {self.rank}, {row_count} rows)"
            )
        return np.asarray((self._whitening @ contrast) @ self._basis * self._root_weights)

    def compute_influence(
        self, row_weights: Floats, residuals: Floats, dependence: RowDependence
    ) -> tuple[Floats, float]:
        """Return the influence values of `row_weights @ response`, and its degrees of freedom."""
        absorbed_leverages: Floats | float = 0.0
        if self._has_groups:
            absorbed_leverages = self._weights / self._group_weights[self._groups]
        corrected, degrees_of_freedom = dependence.correct_for_leverage(
            row_weights / self._root_weights, self._full_basis, absorbed_leverages
        )
        return corrected * residuals * self._root_weights, degrees_of_freedom

    def _center(self, values: Floats) -> Floats:
        if not self._has_groups:
            return np.asarray(values - values @ self._weights / self._group_weights[0])
        means = np.bincount(self._groups, values * self._weights) / self._group_weights
        return np.asarray(values - means[self._groups])
