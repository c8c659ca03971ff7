"""The prior odds against an edge, as a penalty in deviance."""

import math
from dataclasses import dataclass, field

import numpy as np

from sepset.data.table import Table
from sepset.graph.lagged import format_lagged_name
from sepset.runtime.arrays import Ints
from sepset.scores.base import (
    MIN_PAIRS_PER_EDGE,
    compute_adaptive_edge_penalty,
    compute_edge_penalty,
)
from sepset.stats.multiplicity import compute_multiplicity_penalty

NO_VARIABLE = -1
EFFECT_SIZE_OFFSET = 2.0
"""Deviance. The BIC presumes standardized effects near 1, and -log(s**2) corrects it for effects
of size s. Given its own past, a series has cross effects of about 0.35."""


@dataclass(frozen=True)
class EdgePrior:
    """The prior for independent rows, under which all pairs of variables are alike."""

    variable_count: int
    own_lags: Ints | None = None
    """Per node, the parent whose edge has no penalty, or NO_VARIABLE."""
    searched_fraction: float = field(default=1.0, kw_only=True)
    """Of `variable_count`. Columns that a screening left out still count toward multiplicity."""

    def compute_initial_penalty(self) -> float:
        """Return the penalty before any edge is known."""
        return compute_edge_penalty(self.variable_count)

    def compute_adapted_penalty(self, edge_count: int) -> float:
        """Return the penalty for a graph of about `edge_count` edges."""
        total_edge_count = round(edge_count / self.searched_fraction)
        return compute_adaptive_edge_penalty(self.variable_count, total_edge_count)


@dataclass(frozen=True)
class WindowEdgePrior(EdgePrior):
    """The prior for `variable_count` series, whose windows have `pair_count` searched pairs.

    The adapted penalty is twice the log odds against an edge, which minimizes the expected number
    of wrong edges.
    """

    pair_count: int = 1
    leaked_gain: float = 0.0
    """Added to the penalty."""

    def compute_initial_penalty(self) -> float:
        return compute_edge_penalty(math.isqrt(2 * self.pair_count) + 1) + self.leaked_gain

    def compute_adapted_penalty(self, edge_count: int) -> float:
        if self.own_lags is not None:
            edge_count = max(edge_count - self.variable_count, 0)
        pairs_per_edge = max(self.pair_count / (edge_count + 1), MIN_PAIRS_PER_EDGE)
        penalty = compute_multiplicity_penalty(
            pairs_per_edge, exponent=1, offset=-EFFECT_SIZE_OFFSET
        )
        return min(penalty + self.leaked_gain, self.compute_initial_penalty())


def build_edge_prior(table: Table) -> EdgePrior:
    """Return the prior for the variables of `table`."""
    if table.window is None:
        variable_count = len(table.names) + table.source.screened_out_count
        return EdgePrior(variable_count, searched_fraction=len(table.names) / variable_count)
    series_count = int((table.lags == 0).sum())
    pair_count = math.comb(series_count, 2) + series_count * (len(table.names) - series_count)
    indices = {name: index for index, name in enumerate(table.names)}
    own_lags = [indices.get(format_lagged_name(name, 1), NO_VARIABLE) for name in table.names]
    return WindowEdgePrior(
        series_count,
        np.array(own_lags, np.int32) if table.window.is_autocorrelated else None,
        pair_count,
        table.window.leaked_gain,
    )
