"""The interface of a registry entry: it validates a dataset, and binds a test to it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from sepset.data.dataset import Dataset
from sepset.data.table import Table, require_table
from sepset.independence.base import IndependenceTest
from sepset.results.assumptions import Assumption
from sepset.runtime.errors import InputError


@dataclass(frozen=True)
class TestLimits:
    """Limits that `test="auto"` sets to keep a nonparametric test within the work budget."""

    max_depth: int | None = None
    max_row_count: int | None = None
    screens_pairs: bool = False
    """Whether `MarginalScreen` runs the marginal tests."""


NO_LIMITS = TestLimits()


class TestFactory(ABC):
    """Creates one kind of test. Instances must be picklable, and hold no data."""

    name: str
    assumptions: frozenset[Assumption] = frozenset()

    def check_support(self, dataset: Dataset) -> None:
        """Raise InputError if the test does not apply to `dataset`."""
        if not isinstance(dataset, Table):
            raise InputError(
                f"test={self.name!r} requires the rows of the table. A covariance matrix allows "
                "only the test 'fisher_z'."
            )

    def count_rows(self, dataset: Dataset, limits: TestLimits) -> int | None:
        """Return `create(dataset, limits).rows` without creating the test."""
        return require_table(dataset).row_count

    @abstractmethod
    def create(self, dataset: Dataset, limits: TestLimits) -> IndependenceTest:
        """Bind the test to a supported `dataset`."""
