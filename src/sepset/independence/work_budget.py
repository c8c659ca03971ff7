"""Limits on the work of a constraint-based search.

Work is counted in units. One unit is one Fisher z test on a correlation matrix, and each test
declares its relative cost. No limit reads a clock, so results do not depend on the machine.
"""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class WorkBudget:
    """All values are empirical. Larger values allow more tests, and take longer."""

    units_per_search: float = 2.5e9
    """The estimated total that `test="auto"` may plan for a nonparametric test."""
    units_per_stage: float = 5e8
    """The total for one conditioning set size, divided equally among the pairs or triples."""
    min_units_per_query: float = 2e4
    """The lower bound for one pair or triple, however many the stage has."""
    min_sets_per_query: int = 256
    """Conditioning sets of one size. It covers any size for 10 neighbors: C(10, 5) = 252."""
    max_possible_dsep_sets: int = 4096
    """Subsets of Possible-D-SEP per edge. It covers all subsets of 12 variables."""


WORK_BUDGET = WorkBudget()
