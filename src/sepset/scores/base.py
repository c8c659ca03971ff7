"""The interface between a decomposable score and the permutation search.

The parents of a node enter its model as *terms*. A linear score has one term per variable. A spline
score has several, of increasing flexibility, so that each edge is penalized only for the basis
functions that it uses.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from sepset.runtime.arrays import Ints
from sepset.runtime.jit import Function, dispatched_method, kernel
from sepset.stats.multiplicity import compute_multiplicity_penalty

MAX_TERMS = 48
"""The capacity of one node's model."""
INFEASIBLE_COST = 1e9
"""The cost of a model with too many parameters. Finite, because knowledge may require the model."""
FOLD_COUNT = 5
HELD_OUT_FRACTION = 1 / FOLD_COUNT
"""Of the rows, in `hold_out_rows`. That moves a statistic by half of its standard error."""
EDGE_PENALTY_EXPONENT = 1.6
"""2 * gamma of the extended BIC (Foygel and Drton, 2010), whose consistent range is gamma <= 1.
With it, about 2% of the tables of independent columns get an edge, at any width."""
DENSITY_EXPONENT = 1.25
"""The prior odds of an edge give 1. The excess keeps the expected number of false edges near 2 per
2,000 true ones on 2,000 variables and 1,000 rows."""
MIN_PAIRS_PER_EDGE = 10
"""A denser graph suggests a misspecified model rather than many true edges, so the penalty stops
falling there, at 5.8."""


class Scorer(Protocol):
    """A score with one thread's scratch space. A compiled scorer is a named tuple of arrays."""

    def compute_cost(self, node: int, terms: Ints) -> float:
        """Return minus twice the log likelihood of `node` given `terms`, plus the penalty."""


@dispatched_method
def compute_cost(scorer: Scorer, node: int, terms: Ints) -> float:
    """Inline `Scorer.compute_cost` into a kernel."""
    return scorer.compute_cost(node, terms)


@kernel
def evaluate_cost(scorer: Scorer, node: int, terms: Ints) -> float:
    """Call `Scorer.compute_cost` without inlining it, which keeps the compile time short."""
    return compute_cost(scorer, node, terms)


class LocalScore(ABC):
    """A decomposable score, bound to a dataset. Lower costs are better."""

    row_count: int
    term_variables: Ints
    """The variable of each term, in nondecreasing order."""
    seconds_per_cost: float
    """An estimate that sets the task size for threads. It does not affect any result."""
    interacting_triples: Ints = np.empty((0, 3), np.int64)
    """Sorted triples in which two variables may affect the third only jointly."""
    has_many_local_optima = False
    """Whether the search needs a larger perturbation budget."""

    @abstractmethod
    def create_scorer(self, *, memoize: bool = False) -> Scorer:
        """Create a scorer for one thread. With `memoize`, it may allocate a cache."""

    def suggest_order(self, rng: np.random.Generator) -> Ints | None:
        """Return an initial causal order that is likely better than a random one, or None."""
        return None

    def adapt_to_density(self, edge_count: int) -> "LocalScore":
        """Return the score with an edge prior that fits a graph of about `edge_count` edges."""
        return self

    def hold_out_rows(self, rows: Ints, rng: np.random.Generator) -> "LocalScore":
        """Return the score without the loaded `rows`, with its deviance scaled to all rows.

        A score that cannot do so returns itself, and then only the restarts of a search vary.
        """
        return self

    def adapt_kernel(self, function: Function) -> Function:
        """Return the form of a kernel that accepts the scorers of this score."""
        return function

    @property
    def variable_count(self) -> int:
        """The number of variables."""
        return int(self.term_variables[-1]) + 1

    def get_terms(self, variable: int) -> range:
        """Return the terms of `variable`."""
        return range(*self.term_variables.searchsorted([variable, variable + 1]))

    def compute_costs(self, node: int, models: Sequence[Sequence[int]]) -> list[float]:
        """Return the cost of `node` under each list of terms in `models`."""
        scorer, evaluate = self.create_scorer(), self.adapt_kernel(evaluate_cost)
        return [evaluate(scorer, node, np.array(terms, np.int32)) for terms in models]


def compute_edge_penalty(variable_count: int) -> float:
    """Return the extended BIC's penalty for selecting one pair of `variable_count` variables."""
    return compute_multiplicity_penalty(variable_count, exponent=EDGE_PENALTY_EXPONENT, offset=0)


def compute_adaptive_edge_penalty(variable_count: int, edge_count: int) -> float:
    """Return the edge penalty under a prior fitted to `edge_count` (Scott and Berger, 2010).

    The tolerated number of false edges is proportional to `edge_count`, so the multiplicity is the
    number of pairs per edge. The penalty never exceeds that of `compute_edge_penalty`.
    """
    pairs_per_edge = max(math.comb(variable_count, 2) / (edge_count + 1), MIN_PAIRS_PER_EDGE)
    penalty = compute_multiplicity_penalty(pairs_per_edge, exponent=DENSITY_EXPONENT, offset=0)
    return min(penalty, compute_edge_penalty(variable_count))
