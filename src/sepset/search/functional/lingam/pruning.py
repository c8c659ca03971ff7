"""Stepwise selection of each variable's parents among its predecessors in a causal order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.independence.fisher_z import FisherZ
from sepset.knowledge.constraints import Constraints
from sepset.results.outcome import Outcome
from sepset.runtime.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class LinearModel:
    """A sparse linear structural equation model on standardised variables."""

    test: FisherZ
    order: Sequence[int]
    coefficients: Sequence[dict[int, float]]
    """The least-squares coefficient of each edge, as `coefficients[child][parent]`."""
    suppressed_edges: frozenset[tuple[int, int]]
    """The (predecessor, child) pairs that are significant, but that the knowledge forbids."""

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs."""
        return [
            (parent, child) for child, parents in enumerate(self.coefficients) for parent in parents
        ]

    def test_predecessor(self, predecessor: int, child: int) -> Outcome:
        """Test the independence of `predecessor` and `child` given the other parents of `child`."""
        other_parents = [parent for parent in self.coefficients[child] if parent != predecessor]
        return self.test.run(predecessor, child, other_parents)


class _Selection(NamedTuple):
    """The outcome of stepwise selection for one variable, as positions in the causal order."""

    parents: Ints
    slopes: Floats
    suppressed_parents: Ints


def fit_linear_model(
    test: FisherZ, order: Sequence[int], alpha: float, constraints: Constraints
) -> LinearModel:
    """Select each variable's parents among its predecessors in `order`, and fit them.

    Given the other parents, `test` rejects independence at `alpha` for each parent that is not
    required, and for no other allowed predecessor.
    """
    correlation = test.correlation[np.ix_(order, order)]
    thresholds = np.array(
        [
            test.compute_critical_value(alpha, set_size) / (test.row_count - set_size - 3)
            for set_size in range(len(order) - 1)
        ]
    )
    # Row i holds the squared partial correlations of variable i with each predecessor, given all
    # the others. Forward selection from an empty set would miss parents whose effects cancel.
    inverse_factor_squared = np.linalg.inv(np.linalg.cholesky(correlation)) ** 2
    full_model_r2 = inverse_factor_squared / inverse_factor_squared.cumsum(axis=0).clip(min=1e-300)
    coefficients: list[dict[int, float]] = [{} for _ in order]
    suppressed_edges: set[tuple[int, int]] = set()
    for position, child in enumerate(order[1:], start=1):
        predecessors, children = np.array(order[:position]), np.full(position, child)
        is_allowed = constraints.allows_edges(predecessors, children)
        is_required = constraints.requires_edges(predecessors, children)
        is_significant = full_model_r2[position, :position] > thresholds[position - 1]
        parents, slopes, suppressed_parents = _select_stepwise(
            correlation[: position + 1, : position + 1],
            np.flatnonzero((is_significant & is_allowed) | is_required),
            thresholds,
            is_allowed,
            is_required,
        )
        coefficients[child] = dict(
            zip(predecessors[parents].tolist(), slopes.tolist(), strict=True)
        )
        suppressed_edges.update((order[parent], child) for parent in suppressed_parents)
    return LinearModel(test, order, coefficients, frozenset(suppressed_edges))


def _select_stepwise(
    correlation: Floats, parents: Ints, thresholds: Floats, is_allowed: Bools, is_required: Bools
) -> _Selection:
    """Select the parents of the last variable, starting from `parents`.

    `thresholds[k]` is the critical squared partial correlation given k variables.
    """
    visited = set()
    while True:
        precision = np.linalg.inv(correlation[np.ix_(parents, parents)])
        all_slopes = precision @ correlation[parents]
        slopes = all_slopes[:, -1]
        is_cycle = parents.tobytes() in visited  # only by rounding error at a threshold
        visited.add(parents.tobytes())

        residual_variances = 1 - (all_slopes * correlation[parents]).sum(axis=0)
        explained_variances = slopes**2 / precision.diagonal()
        parent_r2 = explained_variances / (explained_variances + residual_variances[-1])
        parent_r2[is_required[parents]] = np.inf
        if not is_cycle and len(parents) and parent_r2.min() <= thresholds[len(parents) - 1]:
            parents = np.delete(parents, parent_r2.argmin())
            continue

        if len(parents) == len(is_allowed):
            return _Selection(parents, slopes, np.empty(0, np.intp))
        residual_variances[parents] = np.inf
        residual_covariances = correlation[-1, :-1] - slopes @ correlation[parents, :-1]
        candidate_r2 = residual_covariances**2 / (residual_variances[:-1] * residual_variances[-1])
        is_significant = candidate_r2 > thresholds[len(parents)]
        if is_cycle or not (is_significant & is_allowed).any():
            return _Selection(parents, slopes, np.flatnonzero(is_significant & ~is_allowed))
        parents = np.sort(np.append(parents, np.where(is_allowed, candidate_r2, 0.0).argmax()))
