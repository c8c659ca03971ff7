"""First and second moments that can be merged across batches without cancellation error."""

from dataclasses import dataclass

import numpy as np

from sepset.runtime.arrays import Floats, Ints

# The squares of standard deviations in this range stay well within the range of float64.
_MIN_SCALE = 1e-140
_MAX_SCALE = 1e140


@dataclass(frozen=True)
class Moments:
    """The means and the scatter matrix of some columns. A missing value makes its entries NaN."""

    row_count: int
    origin: Floats
    """One of the rows. Means are stored relative to it, so that 1e9 ± 0.001 keeps its precision."""
    offset: Floats
    """The means minus `origin`."""
    products: Floats
    """The scatter matrix: the sums of products of the centered columns."""

    @classmethod
    def from_values(cls, values: Floats) -> "Moments":
        """Compute the moments of `values`, of shape (column_count, row_count)."""
        with np.errstate(all="ignore"):
            origin = values[:, 0].copy()
            centered = values - origin[:, None]
            offset = centered.mean(axis=1)
            centered -= offset[:, None]
            return cls(values.shape[1], origin, offset, centered @ centered.T)

    def __add__(self, other: "Moments") -> "Moments":
        """Merge the moments of two disjoint batches with the pairwise update formula."""
        row_count = self.row_count + other.row_count
        with np.errstate(all="ignore"):
            mean_difference = (other.origin - self.origin) + (other.offset - self.offset)
            weight = self.row_count * other.row_count / row_count
            between_scatter = np.outer(mean_difference, mean_difference) * weight
            offset = self.offset + mean_difference * (other.row_count / row_count)
            products = self.products + other.products + between_scatter
            return Moments(row_count, self.origin, offset, products)

    def center(self, values: Floats) -> Floats:
        """Subtract the means from `values`, of shape (column_count, row_count)."""
        return values - self.origin[:, None] - self.offset[:, None]

    def select_columns(self, indices: Ints) -> "Moments":
        """Return the moments of the columns at `indices`."""
        products = self.products[np.ix_(indices, indices)]
        return Moments(self.row_count, self.origin[indices], self.offset[indices], products)

    @property
    def scale(self) -> Floats:
        """The standard deviations."""
        return np.sqrt(self.products.diagonal() / self.row_count)

    @property
    def is_finite(self) -> bool:
        """Whether no column has a missing value, or a variance near underflow or overflow."""
        return bool(((self.scale > _MIN_SCALE) & (self.scale < _MAX_SCALE)).all())

    @property
    def correlation(self) -> Floats:
        """The correlation matrix."""
        correlation: Floats = self.products / self.row_count / np.outer(self.scale, self.scale)
        return correlation
