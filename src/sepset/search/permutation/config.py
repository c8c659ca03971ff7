"""The effort of the permutation search."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LocalSearchConfig:
    """Empirical values that trade time against the chance of a local optimum.

    `python -m benchmarks accuracy` measures both. Work is counted in candidate evaluations, so no
    result depends on the clock or on the thread count.
    """

    chain_count: int = 2
    max_cost_increase: float = 30.0
    """Deviance per term that a move may lose on its way: about the penalty of one false edge."""
    max_variables_for_all_pairs: int = 64
    """In a wider table, each node considers only screened candidates."""
    max_variables_for_random_start: int = 25
    """Up to this width, random initial orders are cheap and reach more optima."""
    screened_parent_count: int = 12
    """The candidates that a node can gain in one screening round."""
    screening_penalty_fraction: float = 0.25
    """A candidate may worsen the cost by this fraction of the edge penalty."""
    max_screening_rounds: int = 5
    variables_per_new_pair: int = 50
    """Screening has converged when it adds at most one pair per this many variables."""
    max_failed_perturbations: int = 3
    """Per family of nodes."""
    base_perturbation_budget: int = 600_000
    """Work units."""
    refit_budget: int = 150_000
    """Replaces the base budget for a subsample, whose search starts from the best DAG."""
    max_variables_for_refit_perturbation: int = 1000
    """In a wider graph, that budget reaches too few families to matter."""
    relative_perturbation_budget: float = 1.25
    """Work units per unit of the initial descent, which they include."""
    multimodal_budget_factor: int = 20
    """Multiplies the budget for a score with many local optima."""
    multimodal_failure_factor: int = 2
    """Multiplies `max_failed_perturbations` for such a score."""
    max_stale_sweeps: int = 100
    """Bounds the cycling among positions of equal cost."""


LOCAL_SEARCH_CONFIG = LocalSearchConfig()
