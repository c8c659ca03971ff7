"""The input of every search step."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sepset.data.dataset import Dataset
from sepset.data.table import Table, require_table
from sepset.knowledge.constraints import Constraints
from sepset.knowledge.prior import Knowledge
from sepset.knowledge.window import WindowConstraints
from sepset.runtime.executor import Executor


@dataclass(frozen=True, eq=False)
class Problem:
    """A validated dataset, the prior knowledge, the seed and the executor."""

    dataset: Dataset
    knowledge: Knowledge
    seed: int
    executor: Executor
    trial_fits: list[tuple[object, Any]] = field(default_factory=list, init=False)
    """Pairs (configured search, oriented structure) that `configure` computed on this problem."""

    @cached_property
    def constraints(self) -> Constraints:
        """The knowledge, by variable index."""
        if self.dataset.lags.any():
            return WindowConstraints(self.knowledge, self.dataset.names)
        return self.knowledge.to_constraints(self.dataset.names)

    @property
    def table(self) -> Table:
        """The dataset as a Table. Raises InputError if it has no rows."""
        return require_table(self.dataset)
