"""A dataset that consists of a covariance matrix and its sample size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT, Dataset, Variable, VariableType
from sepset.data.raw_columns import check_unique_names, make_default_names
from sepset.data.selection import ColumnSelection
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_count, to_name_list

ENTRY_TOLERANCE = 1e-6
"""The absolute error accepted in a correlation: one unit in the sixth printed decimal."""
MIN_EIGENVALUE = 1e-12
"""A smaller eigenvalue of a correlation matrix is treated as floating-point error."""


class Covariance(Dataset):
    """A covariance or correlation matrix, as the input of a linear Gaussian method.

    The searches that use the Fisher z test or the linear score accept it as `data`, and so does
    `check`.

    Args:
        matrix: A square matrix or its lower triangle, as an array, a data frame or a sequence of
            rows.
        n: The number of observations from which `matrix` was computed. At least 10.
        names: One unique name per variable. Defaults to the column names of a data frame, and
            otherwise to X1, X2, ...

    Attributes:
        header: The variable names, in input order.
        names: The variable names, in canonical order.
        correlation: The correlation matrix, in canonical order.
        row_count: The sample size `n`.

    Raises:
        InputError: If `matrix` is not finite, symmetric and positive definite, if `names` does
            not match its dimension, or if `n` is too small. With at least `n` variables, a
            positive semidefinite matrix is accepted.

    Example:
        >>> covariance = Covariance([[4.0], [1.2, 1.0]], 164, ["ability", "quality"])
        >>> covariance.header
        ['ability', 'quality']
        >>> float(covariance.correlation[0, 1])
        0.6
    """

    def __init__(self, matrix: Any, n: int, names: Sequence[str] | None = None) -> None:
        check_count("The sample size n", n, minimum=MIN_ROW_COUNT)
        covariance = _to_square_matrix(matrix)
        if names is None:
            names = getattr(matrix, "columns", make_default_names(len(covariance)))
        self._header = to_name_list(names)
        if len(self.header) != len(covariance):
            raise InputError(f"The matrix has {len(covariance)} rows but {len(self.header)} names.")
        check_unique_names(self.header)
        correlation = _to_correlation_matrix(covariance, self.header, n)
        canonical_order = np.argsort((correlation**2).sum(axis=0), kind="stable")
        self.row_count = int(n)
        self._variables = tuple(
            Variable(self.header[index], VariableType.CONTINUOUS) for index in canonical_order
        )
        self.correlation: Floats = np.ascontiguousarray(
            correlation[np.ix_(canonical_order, canonical_order)]
        )
        self.set_aside = {}

    @property
    def variables(self) -> tuple[Variable, ...]:
        return self._variables

    @property
    def header(self) -> list[str]:
        return self._header

    def apply_selection(self, selection: ColumnSelection) -> "Covariance":
        """Return the submatrix of the variables that `selection` includes."""
        if selection.categorical:
            raise InputError("A covariance matrix cannot describe a categorical column.")
        selected_names = selection.filter_names(self.header)
        if selected_names == self.header:
            return self
        indices = [self.names.index(name) for name in selected_names]
        submatrix = self.correlation[np.ix_(indices, indices)]
        return Covariance(submatrix, self.row_count, selected_names)

    def __repr__(self) -> str:
        return f"<Covariance of {len(self.names):,} variables, n={self.row_count:,}>"


def _to_square_matrix(matrix: Any) -> Floats:
    """Convert `matrix` to a square array, and mirror it if it is lower triangular."""
    try:
        if hasattr(matrix, "to_numpy"):
            matrix = matrix.to_numpy()
        rows = [np.array(row, float) for row in matrix]
        row_lengths = [len(row) for row in rows]
    except (TypeError, ValueError) as error:
        raise InputError(f"A covariance matrix must consist of rows of numbers: {error}.") from None
    dimension = len(rows)
    is_square = row_lengths == [dimension] * dimension
    is_triangular = row_lengths == list(range(1, dimension + 1))
    if dimension < 2 or not (is_square or is_triangular):
        raise InputError("A covariance matrix must be square or a lower triangle, at least 2 by 2.")
    padded = np.array([np.pad(row, (0, dimension - len(row))) for row in rows])
    return padded if np.triu(padded, 1).any() else padded + np.tril(padded, -1).T


def _to_correlation_matrix(covariance: Floats, names: Sequence[str], row_count: int) -> Floats:
    """Validate `covariance` and scale it to a unit diagonal."""
    for name, row, variance in zip(names, covariance, covariance.diagonal(), strict=True):
        if not np.isfinite(row).all() or variance <= 0:
            raise InputError(f"The row of {name!r} requires finite values and a positive variance.")
    scale = np.sqrt(covariance.diagonal())
    correlation: Floats = covariance / scale / scale[:, None]
    if not np.allclose(correlation, correlation.T, atol=ENTRY_TOLERANCE):
        raise InputError("The covariance matrix is not symmetric.")
    # The rank of a sample covariance matrix is at most row_count - 1.
    min_eigenvalue = MIN_EIGENVALUE if len(names) < row_count else -ENTRY_TOLERANCE
    if np.linalg.eigvalsh(correlation)[0] < min_eigenvalue:
        raise InputError(
            "The covariance matrix is not positive definite. Check it for a mistyped entry, or "
            "for a variable that is a linear combination of the others."
        )
    return (correlation + correlation.T) / 2
