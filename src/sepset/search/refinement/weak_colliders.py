"""Removes v-structures that the best DAG has by chance.

A large tree, such as that around a hub, has thousands of unshielded triples, and one of them
scores better as a collider by chance. That collider would orient the entire tree, so its gain must
exceed a multiplicity penalty for the number of triples.
"""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sepset.graph.pdag import Pdag
from sepset.graph.topological import sort_topologically
from sepset.search.permutation.scored_dag import ChangeKind, EdgeChange, ScoredDag
from sepset.search.problem import Problem
from sepset.stats.multiplicity import compute_multiplicity_penalty

MAX_UNCORRECTED_TRIPLES = 30
"""Up to this count the penalty is below 6.8, and would remove mostly true colliders. Empirical."""


def reorient_weak_colliders(dag: ScoredDag, problem: Problem) -> ScoredDag:
    """Reverse a chain into a collider if that costs less than the multiplicity penalty."""
    graph = dag.to_pdag()
    pending = sort_topologically(graph.children)
    for node in pending:
        chains = [_trace_chain(graph, node, parent) for parent in sorted(graph.parents[node])]
        if len(chains) < 2 or not all(chains) or len({chain[-1] for chain in chains}) < len(chains):
            continue
        triple_count = _count_dependent_triples(graph, node)
        if triple_count <= MAX_UNCORRECTED_TRIPLES:
            continue
        alternatives = [
            _reverse_chain(dag, chain)
            for chain in chains
            if problem.constraints.allows_edges(np.array(chain[:-1]), np.array(chain[1:])).all()
        ]
        best = min(alternatives, key=lambda alternative: alternative.cost, default=None)
        penalty = compute_multiplicity_penalty(triple_count, exponent=1, offset=0)
        if best and best.cost - dag.cost < penalty:
            graph = best.to_pdag()
            dag = replace(best, keys=np.argsort(sort_topologically(graph.children)).astype(float))
            pending.append(node)
    return dag


def _trace_chain(graph: Pdag, node: int, parent: int) -> list[int]:
    """Return the path from `node` through `parent` to a root, or [] if it meets a collider."""
    path = [node, parent]
    while len(parents := graph.parents[path[-1]]) == 1:
        path += parents
    return [] if parents else path


def _count_dependent_triples(graph: Pdag, collider: int) -> int:
    """Count the triples centered in the subtree that only `collider` orients."""
    subtree = [collider]
    for node in subtree:
        subtree += [child for child in graph.children[node] if len(graph.parents[child]) == 1]
    return sum(math.comb(len(graph.adjacent[node]), 2) for node in subtree)


def _reverse_chain(dag: ScoredDag, chain: list[int]) -> ScoredDag:
    """Return `dag` with the edges of `chain` pointing away from its first node."""
    score, models, changes = dag.score, list(dag.models), list(dag.changes)
    models[chain[0]] = dag.get_terms_without(chain[0], chain[1])
    for parent, child in pairwise(chain):
        choices = [[term] for term in score.get_terms(parent)]
        models[child] = choices[int(np.argmin(score.compute_costs(child, choices)))]
        changes.append(EdgeChange(ChangeKind.REVERSED_AT_WEAK_COLLIDER, child, parent))
    cost_pairs = (score.compute_costs(node, [dag.models[node], models[node]]) for node in chain)
    cost = dag.cost + sum(new_cost - old_cost for old_cost, new_cost in cost_pairs)
    return replace(dag, models=models, cost=cost, changes=tuple(changes))
