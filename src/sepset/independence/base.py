"""The interface between a search and a conditional independence test.

A search enumerates conditioning sets depth first. It passes a set as `selection`, an array of
indices into the array `candidates`, and pushes every member but the last as it selects it. A test
can therefore share work between sets with a common prefix.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from sepset.results.outcome import Outcome
from sepset.runtime.arrays import Ints
from sepset.runtime.executor import Executor
from sepset.runtime.jit import dispatched_method, kernel, to_python_function

BatchResult = TypeVar("BatchResult")

# Empirical scheduling parameters. They decide where a batch runs, and never affect its result.
_SECONDS_PER_WORK_UNIT = 1e-8
_MIN_REMOTE_UNITS_PER_TEST = 1e4
_MIN_REMOTE_UNITS_PER_JOB = 1e6


class Evaluator(Protocol):
    """A test with the scratch space of one thread. A compiled one is a named tuple of arrays."""

    def push_variable(self, x: int, y: int, candidates: Ints, selection: Ints, depth: int) -> None:
        """Append `selection[depth]` to the conditioning set `selection[:depth]`."""

    def compute_dependence(
        self, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
    ) -> float:
        """Return a statistic given `selection[:set_size]`, or NaN if the test has no power.

        The statistics of different set sizes are comparable.
        """

    def compute_log_p(self, dependence: float, set_size: int) -> float:
        """Convert the statistic to a log p-value, which is decreasing in `dependence`."""


@dispatched_method
def push_variable(
    evaluator: Evaluator, x: int, y: int, candidates: Ints, selection: Ints, depth: int
) -> None:
    """Call `Evaluator.push_variable` from a kernel."""
    evaluator.push_variable(x, y, candidates, selection, depth)


@dispatched_method
def compute_dependence(
    evaluator: Evaluator, x: int, y: int, candidates: Ints, selection: Ints, set_size: int
) -> float:
    """Call `Evaluator.compute_dependence` from a kernel."""
    return evaluator.compute_dependence(x, y, candidates, selection, set_size)


@dispatched_method
def compute_log_p(evaluator: Evaluator, dependence: float, set_size: int) -> float:
    """Call `Evaluator.compute_log_p` from a kernel."""
    return evaluator.compute_log_p(dependence, set_size)


class IndependenceTest(ABC):
    """A conditional independence test that is bound to a dataset."""

    name: str
    names: Sequence[str]
    row_count: int | None
    """The number of available rows. None for an oracle."""
    work_units: float
    """The estimated cost of one marginal test, in the units of `WorkBudget`."""
    is_compiled = True
    is_thread_safe = True

    @abstractmethod
    def create_evaluator(self, max_set_size: int, max_candidate_count: int) -> Evaluator:
        """Allocate an evaluator for one thread."""

    def compute_critical_value(self, alpha: float, set_size: int) -> float:
        """Return the critical value of the dependence statistic at level `alpha`."""
        return -math.log(alpha)

    @property
    def max_depth(self) -> int:
        """The size of the largest testable conditioning set."""
        return max(len(self.names) - 2, 0)

    def estimate_work_units(self, set_size: int) -> float:
        """Return the cost of one test given `set_size` variables."""
        return self.work_units

    def skip_low_power_sets(self) -> None:  # noqa: B027 (most tests have no such sets)
        """From now on, report no power for sets that are too large for the number of rows."""

    def is_determined(self, variable: int, given: Sequence[int]) -> bool:
        """Return whether the data show that `variable` is a function of `given`."""
        return False

    def count_usable_rows(self, columns: Sequence[int]) -> int | None:
        """Return the number of rows that a test on `columns` uses."""
        return self.row_count

    def map_batches(
        self,
        task: Callable[[slice], BatchResult],
        item_count: int,
        max_test_count: float,
        label: str,
        executor: Executor,
    ) -> list[BatchResult]:
        """Apply `task` to slices of range(item_count). Only expensive tests go to a cluster."""
        total_units = max_test_count * self.work_units
        remote = (
            self.work_units >= _MIN_REMOTE_UNITS_PER_TEST
            and total_units > _MIN_REMOTE_UNITS_PER_JOB
        )
        seconds = total_units * _SECONDS_PER_WORK_UNIT
        return executor.map_range(
            task, item_count, seconds, label, inline=not self.is_thread_safe, remote=remote
        )

    def adapt_kernel(self, function: Any) -> Any:
        """Return the compiled or the interpreted form of `function`, to match the evaluator."""
        return function if self.is_compiled else to_python_function(function)

    def run(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        """Test whether the variables `x` and `y` are independent given `given`.

        `x` may equal `y`, for a column and its duplicate.
        """
        set_size = len(given)
        log_p = math.nan
        if set_size <= self.max_depth + (x == y):
            evaluator = self.create_evaluator(set_size, set_size)
            candidates, selection = np.array(given, np.int32), np.arange(set_size, dtype=np.int32)
            log_p = self.adapt_kernel(_run_test)(evaluator, x, y, candidates, selection)
        is_informative = not math.isnan(log_p)
        return Outcome(
            x=self.names[x],
            y=self.names[y],
            given=tuple(sorted(self.names[column] for column in given)),
            test=self.name,
            log_p=float(log_p) if is_informative else 0.0,
            rows=self.count_usable_rows([x, y, *given]),
            informative=is_informative,
        )


@kernel
def _run_test(evaluator: Evaluator, x: int, y: int, candidates: Ints, selection: Ints) -> float:
    set_size = len(selection)
    for depth in range(set_size - 1):
        push_variable(evaluator, x, y, candidates, selection, depth)
    dependence = compute_dependence(evaluator, x, y, candidates, selection, set_size)
    return compute_log_p(evaluator, dependence, set_size)
