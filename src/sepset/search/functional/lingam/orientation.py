"""Decides which edge directions of a linear model are identified by non-Gaussian noise."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from sepset.data.table import Table
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge, make_edge, sort_edges
from sepset.knowledge.constraints import Constraints
from sepset.mechanisms.additive_noise import MIN_ODDS
from sepset.runtime.arrays import Bools, Floats
from sepset.runtime.executor import Executor
from sepset.search.functional.lingam.pruning import LinearModel
from sepset.stats.negentropy import (
    compute_log_likelihood_ratio,
    compute_negentropy,
    scale_to_unit_variance,
)

NORMALITY_FAMILY_ALPHA = 0.02
"""The family-wise level of the normality tests. Below 0.05, as their null law is approximate."""

_PROGRESS_LABEL = "Testing the noise"
_SECONDS_PER_VALUE = 1e-8


class DirectionVerdict(Enum):
    """Why an edge is oriented or undirected."""

    NOISE = auto()
    """The likelihood ratio of the edge to its reverse is at least MIN_ODDS."""
    KNOWLEDGE = auto()
    """The knowledge forbids the reverse edge."""
    GAUSSIAN_NOISE = auto()
    """Normality is not rejected for the noise of either endpoint."""
    LOW_ODDS = auto()
    """The likelihood ratio of the edge to its reverse is below MIN_ODDS."""
    AMBIGUOUS_ORDER = auto()
    """The edge may be an artefact of the unidentified order of the child and a neighbor."""


class EdgeDirection(NamedTuple):
    """The verdict on one edge, and the log-likelihood ratio of the edge to its reverse."""

    verdict: DirectionVerdict
    log_ratio: float = 0.0

    @property
    def is_oriented(self) -> bool:
        return self.verdict in (DirectionVerdict.NOISE, DirectionVerdict.KNOWLEDGE)


@dataclass(frozen=True)
class OrientedModel:
    """A linear model, the normality test of each residual, and the verdict on each edge."""

    graph: CausalGraph
    model: LinearModel
    normality_log_p: Floats
    normality_alpha: float
    directions: dict[tuple[int, int], EdgeDirection]
    """Keyed by (parent, child)."""


def orient_model(
    table: Table, model: LinearModel, constraints: Constraints, executor: Executor
) -> OrientedModel:
    """Test each residual for normality, and compare each edge with its reverse."""
    residuals, normality_log_p = _test_residual_normality(table, model, executor)
    # The ordering favours non-Gaussian residuals, so Bonferroni counts every candidate residual.
    normality_alpha = NORMALITY_FAMILY_ALPHA / math.comb(len(table.names) + 1, 2)
    is_gaussian = normality_log_p >= math.log(normality_alpha)
    directions = _classify_edges(model, residuals, is_gaussian, executor)
    if constraints:
        for (parent, child), direction in directions.items():
            if not constraints.allows_edges(np.array([child]), np.array([parent]))[0]:
                directions[parent, child] = direction._replace(verdict=DirectionVerdict.KNOWLEDGE)
    graph = _build_graph(table, directions)
    return OrientedModel(graph, model, normality_log_p, normality_alpha, directions)


def _test_residual_normality(
    table: Table, model: LinearModel, executor: Executor
) -> tuple[Floats, Floats]:
    """Return the residuals of each variable, and the log p-value of their normality test."""
    columns = table.standardized
    residuals, log_p = np.empty_like(columns), np.empty(len(columns))

    def test_chunk(chunk: slice) -> None:
        for child in range(len(columns))[chunk]:
            slopes = model.coefficients[child]
            fitted = sum(slope * columns[parent] for parent, slope in slopes.items())
            residuals[child] = columns[child] - fitted
            negentropy = compute_negentropy(scale_to_unit_variance(residuals[child]))
            log_p[child] = -table.row_count * negentropy

    executor.map_range(test_chunk, len(columns), _SECONDS_PER_VALUE * columns.size, _PROGRESS_LABEL)
    return residuals, log_p


def _classify_edges(
    model: LinearModel, residuals: Floats, is_gaussian: Bools, executor: Executor
) -> dict[tuple[int, int], EdgeDirection]:
    """Return the verdict of the noise on each (parent, child) edge."""
    edges, coefficients, row_count = model.edges, model.coefficients, residuals.shape[1]
    gaussian_neighbors: list[list[int]] = [[] for _ in coefficients]
    for parent, child in edges:
        if is_gaussian[parent] and is_gaussian[child]:
            gaussian_neighbors[parent].append(child)
            gaussian_neighbors[child].append(parent)

    def classify_edge(parent: int, child: int) -> EdgeDirection:
        if is_gaussian[parent] and is_gaussian[child]:
            return EdgeDirection(DirectionVerdict.GAUSSIAN_NOISE)
        # If two neighbors are in reverse order, each acquires the parents of the other.
        if any(parent in coefficients[neighbor] for neighbor in gaussian_neighbors[child]):
            return EdgeDirection(DirectionVerdict.AMBIGUOUS_ORDER)
        cause = residuals[parent]
        effect = coefficients[child][parent] * cause + residuals[child]
        log_ratio = row_count * compute_log_likelihood_ratio(
            scale_to_unit_variance(cause), scale_to_unit_variance(effect)
        )
        if log_ratio >= math.log(MIN_ODDS):
            return EdgeDirection(DirectionVerdict.NOISE, log_ratio)
        return EdgeDirection(DirectionVerdict.LOW_ODDS, log_ratio)

    def classify_chunk(chunk: slice) -> dict[tuple[int, int], EdgeDirection]:
        return {(parent, child): classify_edge(parent, child) for parent, child in edges[chunk]}

    seconds = 4 * _SECONDS_PER_VALUE * row_count * len(edges)  # four negentropies per edge
    chunks = executor.map_range(classify_chunk, len(edges), seconds, _PROGRESS_LABEL)
    return {edge: direction for chunk in chunks for edge, direction in chunk.items()}


def _build_graph(table: Table, directions: dict[tuple[int, int], EdgeDirection]) -> CausalGraph:
    """Return a DAG or a PDAG. It is not a CPDAG: an undirected edge may be in a v-structure."""
    names = table.names
    edges = [
        Edge(names[parent], names[child], "->")
        if direction.is_oriented
        else make_edge(names[parent], names[child], "--")
        for (parent, child), direction in directions.items()
    ]
    is_dag = all(direction.is_oriented for direction in directions.values())
    return CausalGraph.from_validated(
        table.header, sort_edges(edges, table.header), "dag" if is_dag else "pdag"
    )
