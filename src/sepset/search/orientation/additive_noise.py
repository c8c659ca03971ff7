"""Orients the undirected edges of an equivalence class by an additive noise model.

The DAGs of a class have equal linear Gaussian likelihoods. With nonlinear functions or non-Gaussian
noise, the true DAG has the lowest residual entropy (Peters et al., 2014). An edge is oriented only
if all DAGs near the best agree on it, and the residuals of its target pass an independence test.
"""

import functools
import heapq
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.table import Table
from sepset.graph.pdag import Pdag
from sepset.mechanisms.additive_noise import (
    ParentRegression,
    Regressor,
    compute_deviance_margin,
    compute_noise_gain,
    has_point_mass,
    make_residual_outcome,
)
from sepset.results.outcome import Outcome
from sepset.runtime.arrays import Bools
from sepset.runtime.executor import Executor
from sepset.scores.gaussian import VARIANCE_TOLERANCE
from sepset.scores.regression import RegressionScore
from sepset.search.orientation.reasons import NoiseReason
from sepset.search.orientation.state import Orientation

ParentSets: TypeAlias = tuple[frozenset[int], ...]

_MIN_PARALLEL_ROW_COUNT = 20_000  # below it, NumPy calls are too short to release the GIL usefully


@dataclass(frozen=True)
class NoiseOrientationConfig:
    """When the noise may orient an edge."""

    fit_level: float = 0.05
    """Of the residual test. Uncorrected, because a correction would accept more models."""
    max_expanded_dags: int = 300
    """Per chain component. A component with more DAGs near the best stays undirected."""
    min_row_count: int = 50
    """For a usable density estimate of the residuals. Empirical."""
    models_per_edge: int = 3
    """The approximate number of residual densities that are estimated per undirected edge."""


NOISE_ORIENTATION_CONFIG = NoiseOrientationConfig()


@dataclass
class NoiseOrientations:
    """The comparison of the DAGs in an equivalence class."""

    parent_sets: list[frozenset[int]]
    """The best DAG."""
    margins: dict[tuple[int, int], float] = field(default_factory=dict)
    """For each favored arrow, the deviance by which it beats the best DAG with its reverse."""
    residual_tests: dict[int, Outcome] = field(default_factory=dict)
    """For the target of each such arrow, the test of its residuals against its parents."""

    def passes_residual_test(self, node: int) -> bool:
        """Return whether the additive noise model of `node` is not rejected."""
        return self.residual_tests[node].log_p > math.log(NOISE_ORIENTATION_CONFIG.fit_level)


def score_noise_orientations(
    table: Table, score: RegressionScore, dag: Pdag, equivalence_class: Pdag, executor: Executor
) -> NoiseOrientations:
    """Compare the DAGs that orient the undirected edges of `equivalence_class`, from `dag` on."""
    config, undirected = NOISE_ORIENTATION_CONFIG, equivalence_class.undirected
    result = NoiseOrientations([frozenset(parents) for parents in dag.parents])
    undirected_count = sum(map(len, undirected)) // 2
    min_margin = compute_deviance_margin(undirected_count)

    def score_component(component: list[int]) -> None:
        involved = {*component}.union(*(result.parent_sets[node] for node in component))
        rows = table.find_complete_rows(sorted(involved))
        if rows.sum() < config.min_row_count:
            return
        test_count = config.models_per_edge * undirected_count
        compute_cost = functools.partial(_compute_model_cost, score, rows, test_count)
        costs = _explore_class(component, undirected, result.parent_sets, compute_cost, min_margin)
        if costs is None:
            return
        best_dag = min(costs, key=costs.__getitem__)
        for position, (node, parents) in enumerate(zip(component, best_dag, strict=True)):
            result.parent_sets[node] = parents
            for parent in parents & undirected[node]:
                reverse_costs = [c for other, c in costs.items() if parent not in other[position]]
                margin = min(reverse_costs, default=math.inf) - costs[best_dag]
                if margin > min_margin and not has_point_mass(table.get_column(parent)):
                    result.margins[parent, node] = margin
                    if node not in result.residual_tests:
                        result.residual_tests[node] = run_residual_test(table, score, node, parents)

    components = [
        component
        for component in equivalence_class.find_chain_components()
        if not table.is_discrete[component].any()
    ]
    inline = len(components) < 2 or table.row_count < _MIN_PARALLEL_ROW_COUNT
    executor.map(score_component, components, "Scoring noise models", inline=inline)
    return result


def orient_by_noise(orientation: Orientation, noise: NoiseOrientations) -> None:
    """Orient the favored arrows whose model fits, and apply Meek's rules."""
    for source, target in sorted(noise.margins):
        is_open = target in orientation.graph.undirected[source]
        if (
            is_open
            and noise.passes_residual_test(target)
            and not orientation.has_directed_path(target, source)
        ):
            orientation.orient_edge(source, target, NoiseReason())
    orientation.apply_meek_rules()


def run_residual_test(
    table: Table,
    score: RegressionScore,
    node: int,
    parents: frozenset[int],
    regressor: Regressor = None,
) -> Outcome:
    """Test the additive residuals of `node` against `parents`. On rejection, refit jointly."""
    rows, log_p = table.find_complete_rows([node, *parents]), 0.0
    if rows.sum() >= MIN_ROW_COUNT:
        regression = ParentRegression(table.standardized[sorted(parents)][:, rows], regressor)
        residuals = score.compute_residuals(node, score.select_terms(node, parents))[rows]
        log_p = regression.test_residual_shape(residuals)
        if regressor is not None or log_p <= math.log(NOISE_ORIENTATION_CONFIG.fit_level):
            residuals = regression.compute_residuals(table.standardized[node, rows])
            log_p = regression.test_residual_shape(residuals)
    return make_residual_outcome(
        table.names, node, parents, parents, "HSIC", log_p, int(rows.sum())
    )


def _compute_model_cost(
    score: RegressionScore, rows: Bools, test_count: int, node: int, parents: frozenset[int]
) -> float:
    """Return the BIC of `node` given `parents` on `rows`, with a flexible noise density."""
    terms = score.select_terms(node, parents)
    residuals = score.compute_residuals(node, terms)[rows]
    deviance = len(residuals) * math.log(max(residuals.var(), VARIANCE_TOLERANCE))
    penalty = math.log(len(residuals)) * len(score.get_features(terms))
    return deviance + penalty - compute_noise_gain(residuals, test_count)


def _explore_class(
    component: list[int],
    undirected: Sequence[set[int]],
    parent_sets: Sequence[frozenset[int]],
    compute_cost: Callable[[int, frozenset[int]], float],
    margin: float,
) -> dict[ParentSets, float] | None:
    """Return the costs of the DAGs near the best one, or None if there are too many.

    The search is best-first over covered edge reversals, which connect a class (Chickering, 1995).
    """
    compute_cached_cost = functools.cache(compute_cost)

    def compute_dag_cost(dag: ParentSets) -> float:
        return round(sum(map(compute_cached_cost, component, dag)), 4)

    positions = {node: position for position, node in enumerate(component)}
    initial_dag = tuple(parent_sets[node] for node in component)
    min_cost = compute_dag_cost(initial_dag)
    costs, frontier = {initial_dag: min_cost}, [(min_cost, 0, initial_dag)]
    for _ in range(NOISE_ORIENTATION_CONFIG.max_expanded_dags):
        if not frontier or frontier[0][0] > min_cost + 2 * margin:
            return costs
        dag = heapq.heappop(frontier)[2]
        for child, parents in zip(component, dag, strict=True):
            for parent in sorted(parents & undirected[child]):
                common_parents = parents - {parent}
                if common_parents != dag[positions[parent]]:
                    continue
                reversal = list(dag)
                reversal[positions[parent]] = common_parents | {child}
                reversal[positions[child]] = common_parents
                if (neighbor := tuple(reversal)) not in costs:
                    costs[neighbor] = compute_dag_cost(neighbor)
                    min_cost = min(min_cost, costs[neighbor])
                    heapq.heappush(frontier, (costs[neighbor], len(costs), neighbor))
    return None
