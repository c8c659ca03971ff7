"""Selects the sparsest model among the causal orders that the noise does not distinguish.

With Gaussian noise the order of DirectLiNGAM is arbitrary, and a wrong order adds false edges. The
permutation search minimizes the BIC over orders, subject to the directions that the noise
identifies.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from sepset.knowledge.prior import Knowledge
from sepset.mechanisms.additive_noise import MIN_ODDS
from sepset.results.evidence import Conflict
from sepset.runtime.arrays import Bools
from sepset.scores.base import MAX_TERMS
from sepset.scores.gaussian import GaussianScore
from sepset.search.functional.lingam.orientation import (
    DirectionVerdict,
    OrientedModel,
    orient_model,
)
from sepset.search.functional.lingam.pruning import fit_linear_model
from sepset.search.permutation.local_search import find_best_dag
from sepset.search.problem import Problem
from sepset.search.score_based.knowledge_conflicts import find_knowledge_conflicts

_MAX_ROUND_COUNT = 3  # bounds the time; each round runs one permutation search


def minimize_edges(oriented: OrientedModel, problem: Problem, alpha: float) -> OrientedModel:
    """Reorder the variables while an edge is undirected and the penalized deviance decreases."""
    table, constraints = problem.table, problem.constraints
    if _exceeds_search_capacity(problem):
        return oriented
    previous_edges = None
    for _ in range(_MAX_ROUND_COUNT):
        excluded_edges = _find_edges_excluded_by_noise(oriented)
        if oriented.graph.kind == "dag" or excluded_edges == previous_edges:
            break
        order = _find_sparsest_order(problem, excluded_edges, oriented.model.order)
        model = fit_linear_model(oriented.model.test, order, alpha, constraints)
        if set(model.edges) == set(oriented.model.edges):
            break
        candidate = orient_model(table, model, constraints, problem.executor)
        if _compute_cost(candidate, alpha) >= _compute_cost(oriented, alpha):
            break
        oriented, previous_edges = candidate, excluded_edges
    return oriented


def find_sparsity_conflicts(oriented: OrientedModel, problem: Problem) -> list[Conflict]:
    """Return the conflicts that Gaussian noise hides: knowledge that forces additional edges."""
    table, constraints = problem.table, problem.constraints
    has_gaussian_noise = oriented.normality_log_p.max() >= math.log(oriented.normality_alpha)
    if not (constraints and has_gaussian_noise) or _exceeds_search_capacity(problem):
        return []
    score = GaussianScore(table.correlation, table.row_count)
    dag = find_best_dag(score, constraints, problem.seed, problem.executor)
    return find_knowledge_conflicts(dag, problem)


def _exceeds_search_capacity(problem: Problem) -> bool:
    return bool(np.bincount(problem.constraints.required_pairs[:, 1]).max(initial=0) > MAX_TERMS)


def _find_edges_excluded_by_noise(oriented: OrientedModel) -> set[tuple[int, int]]:
    """Return the (cause, effect) pairs whose reverse is at least MIN_ODDS times as likely."""
    return {
        (child, parent) if direction.log_ratio > 0 else (parent, child)
        for (parent, child), direction in oriented.directions.items()
        if direction.verdict is not DirectionVerdict.KNOWLEDGE
        and abs(direction.log_ratio) >= math.log(MIN_ODDS)
    }


def _find_sparsest_order(
    problem: Problem, excluded_edges: set[tuple[int, int]], current_order: Sequence[int]
) -> list[int]:
    """Return a topological order of the DAG with the lowest BIC that has no excluded edge."""
    table, names = problem.table, problem.table.names
    forbidden = [(names[cause], names[effect]) for cause, effect in sorted(excluded_edges)]
    constraints = (problem.knowledge | Knowledge(forbidden=forbidden)).to_constraints(names)
    score = GaussianScore(table.correlation, table.row_count)
    dag = find_best_dag(score, constraints, problem.seed, problem.executor)
    is_parent = np.zeros((len(names), len(names)), bool)
    for child in range(len(names)):
        is_parent[list(dag.get_parents(child)), child] = True
    return _sort_nodes(current_order, is_parent, constraints.build_precedence_matrix())


def _sort_nodes(order: Sequence[int], is_parent: Bools, precedence: Bools) -> list[int]:
    """Sort `order` topologically and stably. `precedence` overrides `is_parent` in a conflict."""
    remaining, sorted_nodes = list(order), []
    # One unmet precedence constraint outweighs any number of unsorted parents.
    weights = is_parent + len(order) * precedence
    in_degrees = weights.sum(axis=0)
    while remaining:
        node = remaining.pop(int(in_degrees[remaining].argmin()))
        in_degrees -= weights[node]
        sorted_nodes.append(node)
    return sorted_nodes


def _compute_cost(oriented: OrientedModel, alpha: float) -> float:
    """Return the deviance up to a constant, plus the critical value of `alpha` for each edge.

    The entropy of a residual is that of a Gaussian minus its negentropy, and `normality_log_p` is
    minus the row count times the negentropy.
    """
    model, test = oriented.model, oriented.model.test
    residual_variances = [
        1 - test.correlation[child, list(slopes)] @ np.array(list(slopes.values()))
        for child, slopes in enumerate(model.coefficients)
    ]
    deviance = test.row_count * np.log(residual_variances).sum()
    deviance += 2 * oriented.normality_log_p.sum()
    edge_count = len(model.edges)
    return float(deviance + edge_count * NormalDist().inv_cdf(alpha / 2) ** 2)
