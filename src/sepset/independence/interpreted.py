"""The base class of tests that run in the Python interpreter."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

from sepset.independence.base import IndependenceTest
from sepset.runtime.arrays import Ints


class InterpretedTest(IndependenceTest):
    """A memoized test that is its own evaluator. Its statistic is the negative log p-value."""

    is_compiled = False
    work_units = 1e5  # empirical

    def __init__(self, names: Sequence[str], row_count: int | None) -> None:
        self.names, self.row_count = names, row_count
        self._log_p_cache: dict[tuple[int, ...], float] = {}

    @abstractmethod
    def evaluate_query(self, x: int, y: int, given: Sequence[int]) -> float:
        """Return the log p-value, or NaN if the test has no power."""

    def create_evaluator(self, max_set_size: int, max_candidate_count: int) -> Self:
        return self

    def push_variable(self, x: int, y: int, candidates: Ints, selection: Ints, depth: int) -> None:
        pass

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        given = sorted(candidates[selection[:set_size]].tolist())
        query = (int(min(x, y)), int(max(x, y)), *given)
        if query not in self._log_p_cache:
            self._log_p_cache[query] = self.evaluate_query(query[0], query[1], given)
        return -self._log_p_cache[query]

    def compute_log_p(self, dependence: float, set_size: int) -> float:
        return -dependence
