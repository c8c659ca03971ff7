"""Conflicts between prior knowledge and the best DAG without that knowledge."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from sepset.graph.pdag import Pdag
from sepset.knowledge.constraints import Constraints
from sepset.knowledge.prior import Knowledge
from sepset.results.evidence import Conflict
from sepset.runtime.executor import Executor
from sepset.runtime.messages import Message
from sepset.scores.base import LocalScore
from sepset.search.orientation.state import orient_equivalence_class
from sepset.search.permutation.local_search import find_best_dag
from sepset.search.permutation.scored_dag import ScoredDag
from sepset.search.problem import Problem
from sepset.search.refinement.weak_colliders import reorient_weak_colliders

DagSearch: TypeAlias = Callable[[LocalScore, Constraints, int, Executor], ScoredDag]
"""Optimizes a score under constraints, given a seed."""

MAX_VARIABLE_COUNT = 300  # the check doubles the search time, so wider tables skip it
MIN_COST_DIFFERENCE = 4.0  # deviance: a Bayes factor of exp(2) against the knowledge


class _PairConflict(Message):
    a: str
    b: str


class ForbiddenArrowFavored(_PairConflict):
    template = "The data favor {a} -> {b}, which the knowledge forbids."


class ForbiddenAdjacencyFavored(_PairConflict):
    template = "The data favor {a} -- {b}, which the knowledge forbids."


class EdgeInducedByKnowledge(_PairConflict):
    template = "Without the knowledge, the data need no edge {a} - {b}."


class RequiredEdgeUnsupported(_PairConflict):
    template = "The knowledge requires {a} -> {b}, which the data do not show."


def find_knowledge_conflicts(
    dag: ScoredDag, problem: Problem, find_dag: DagSearch = find_best_dag
) -> list[Conflict]:
    """Repeat `find_dag` without knowledge, and report where its graph contradicts the knowledge."""
    constraints, names = problem.constraints, problem.dataset.names
    if not problem.knowledge.names or len(names) > MAX_VARIABLE_COUNT:
        return []
    unconstrained = replace(problem, knowledge=Knowledge())
    best_dag = find_dag(dag.score, unconstrained.constraints, problem.seed, problem.executor)
    best_dag = reorient_weak_colliders(best_dag, unconstrained)
    graph = orient_equivalence_class(best_dag.to_pdag(), names, unconstrained.constraints).graph
    required_pairs = constraints.required_pairs.tolist()
    messages: list[_PairConflict] = []
    if dag.cost - best_dag.cost > MIN_COST_DIFFERENCE:
        messages = _find_forbidden_edges(graph, constraints, names) or [
            EdgeInducedByKnowledge(names[a], names[b])
            for a, b, _ in sorted(dag.to_pdag().iter_edges())
            if b not in graph.adjacent[a] and [a, b] not in required_pairs
        ]
    messages += [
        RequiredEdgeUnsupported(names[a], names[b])
        for a, b in required_pairs
        if b not in graph.adjacent[a]
    ]
    return [Conflict(message.a, message.b, message) for message in messages]


def _find_forbidden_edges(
    graph: Pdag, constraints: Constraints, names: list[str]
) -> list[_PairConflict]:
    edges = sorted(graph.iter_edges())
    pairs = np.array([edge[:2] for edge in edges], np.int64).reshape(-1, 2)
    permissions = zip(
        edges, constraints.allows_edges(*pairs.T), constraints.allows_adjacency(pairs), strict=True
    )
    messages: list[_PairConflict] = []
    for (a, b, kind), allows_arrow, allows_adjacency in permissions:
        if kind == "->" and not allows_arrow:
            messages.append(ForbiddenArrowFavored(names[a], names[b]))
        elif not allows_adjacency:
            messages.append(ForbiddenAdjacencyFavored(names[a], names[b]))
    return messages
