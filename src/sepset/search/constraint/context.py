"""The state that every stage of a constraint-based search reads."""

import math
from dataclasses import dataclass

from sepset.independence.base import IndependenceTest
from sepset.knowledge.constraints import Constraints
from sepset.runtime.executor import Executor


@dataclass(frozen=True, kw_only=True)
class ConstraintSearchContext:
    """A test that is bound to the dataset of one run, with the resolved options."""

    test: IndependenceTest
    alpha: float
    max_depth: int
    constraints: Constraints
    executor: Executor
    has_work_budget: bool
    """Whether the work budget applies. False for an oracle, and for an explicit `max_depth`."""
    causal_sufficiency: bool
    """If true, the parents of one endpoint separate each nonadjacent pair."""

    @property
    def log_alpha(self) -> float:
        """The log p-value above which a test counts as independence."""
        return math.log(self.alpha)
