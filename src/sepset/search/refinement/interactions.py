"""Adds parents that an additive model misses because they have no main effect, as in x1 * x2."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sepset.graph.topological import find_descendants
from sepset.mechanisms.additive_noise import ParentRegression
from sepset.runtime.arrays import Floats
from sepset.scores.base import compute_edge_penalty
from sepset.scores.regression import RegressionScore
from sepset.search.permutation.scored_dag import ChangeKind, EdgeChange, ScoredDag
from sepset.search.problem import Problem
from sepset.stats.hsic import compute_hsic_log_p, embed_smooth
from sepset.stats.multiplicity import compute_multiplicity_penalty


@dataclass(frozen=True)
class InteractionConfig:
    """The screening of candidate parents. A false positive costs only time."""

    max_candidate_count: int = 4
    """Per node, from the HSIC screening. It bounds the dimension of the Gaussian process."""
    family_level: float = 0.2
    """Of the HSIC screening, over all ordered pairs."""
    product_offset: float = 6.0
    """Deviance: a familywise level of exp(-3) over all triples of a node and two parents."""
    min_row_count: int = 30


INTERACTION_CONFIG = InteractionConfig()


def add_interacting_parents(dag: ScoredDag, problem: Problem) -> ScoredDag:
    """Add the nondescendants that a node's residuals depend on, if a Gaussian process gains."""
    score, config = dag.score, INTERACTION_CONFIG
    if not isinstance(score, RegressionScore):
        return dag
    columns, nodes = problem.table.standardized, np.arange(score.variable_count)
    parent_sets, imputed = (
        [dag.get_parents(node) for node in nodes.tolist()],
        np.nan_to_num(columns),
    )
    embeddings = [embed_smooth(column) for column in imputed]
    log_level = math.log(config.family_level / len(nodes) ** 2)

    def propose_parents(node: int) -> dict[int, float]:
        parents = parent_sets[node]
        residuals = np.nan_to_num(score.compute_residuals(node, dag.models[node]))
        allowed = nodes[problem.constraints.allows_edges(nodes, np.full_like(nodes, node))].tolist()
        eligible = sorted(set(allowed) - find_descendants(parent_sets, node))
        residual_embedding = embed_smooth(residuals)
        tests = sorted(
            (compute_hsic_log_p(embeddings[other], residual_embedding), other)
            for other in eligible
            if other not in parents
        )
        candidates = {j for log_p, j in tests[: config.max_candidate_count] if log_p < log_level}
        candidates |= {eligible[i] for i in _find_product_pair(imputed[eligible], residuals)}
        return _eliminate_backward(columns, node, parents, candidates - parents)

    proposals = problem.executor.map(propose_parents, nodes.tolist(), "Screening interactions")
    changes = list(dag.changes)
    for node in sorted(nodes.tolist(), key=lambda node: -sum(proposals[node].values())):
        if find_descendants(parent_sets, node).isdisjoint(proposals[node]):
            parent_sets[node] |= proposals[node].keys()
            changes += [
                EdgeChange(ChangeKind.ADDED_AS_INTERACTION, parent, node, gain)
                for parent, gain in proposals[node].items()
            ]
    return replace(dag, changes=tuple(changes))


def _eliminate_backward(
    columns: Floats, node: int, parents: set[int], candidates: set[int]
) -> dict[int, float]:
    """Return the `candidates` that survive backward elimination, each with its gain."""
    is_complete = ~np.isnan(columns[[node, *parents, *candidates]]).any(axis=0)
    edge_penalty = compute_edge_penalty(len(columns))

    def compute_cost(added: set[int]) -> float:
        regression = ParentRegression(columns[sorted(parents | added)][:, is_complete])
        return regression.compute_deviance(columns[node, is_complete]) + edge_penalty * len(added)

    while candidates and is_complete.sum() >= INTERACTION_CONFIG.min_row_count:
        full_cost = compute_cost(candidates)
        gains = {j: compute_cost(candidates - {j}) - full_cost for j in sorted(candidates)}
        if min(gains.values()) > 0:
            return gains if full_cost < compute_cost(set()) else {}
        candidates.remove(min(gains, key=gains.__getitem__))
    return {}


def _find_product_pair(columns: Floats, residuals: Floats) -> list[int]:
    """Return the two columns whose product correlates significantly with `residuals`, or []."""
    if len(columns) < 2:
        return []
    squares = columns * columns
    covariances = (columns * residuals) @ columns.T
    statistics = np.triu(covariances**2 / ((squares * residuals**2) @ squares.T + 1e-300), 1)
    pair = divmod(int(statistics.argmax()), len(columns))
    threshold = compute_multiplicity_penalty(
        len(columns), exponent=3, offset=INTERACTION_CONFIG.product_offset
    )
    return list(pair) if statistics[pair] > threshold else []
