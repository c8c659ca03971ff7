"""The base class of scores that are written in plain Python."""

import math
from abc import abstractmethod
from typing import Self

import numpy as np

from sepset.runtime.arrays import Ints
from sepset.runtime.jit import Function, to_python_function
from sepset.scores.base import LocalScore


class InterpretedScore(LocalScore):
    """A score with one term per variable, which evaluates each parent set once."""

    seconds_per_cost = 1e-4

    def __init__(self, variable_count: int, row_count: int) -> None:
        self.term_variables, self.row_count = np.arange(variable_count, dtype=np.int32), row_count
        self._costs: dict[tuple[int, tuple[int, ...]], float] = {}

    @abstractmethod
    def compute_local_cost(self, node: int, parents: tuple[int, ...]) -> float:
        """Return minus twice the log likelihood of `node` given `parents`, plus the penalty."""

    def create_scorer(self, *, memoize: bool = False) -> Self:
        return self

    def adapt_kernel(self, function: Function) -> Function:
        return to_python_function(function)

    def compute_cost(self, node: int, terms: Ints) -> float:
        """Implement `Scorer.compute_cost`."""
        parents = tuple(sorted(set(terms.tolist())))
        if len(parents) < len(terms):
            return math.inf
        key = int(node), parents
        if key not in self._costs:
            self._costs[key] = self.compute_local_cost(*key)
        return self._costs[key]
