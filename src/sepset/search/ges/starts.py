"""The initial graphs of GES, and the selection of the best local optimum."""

import functools
from collections.abc import Sequence

import numpy as np

from sepset.graph.equivalence import compute_cpdag, find_extension
from sepset.graph.pdag import Pdag
from sepset.graph.topological import find_descendants, sort_topologically
from sepset.knowledge.constraints import Constraints
from sepset.runtime.executor import Executor
from sepset.scores.base import LocalScore
from sepset.search.ges.equivalence_class import EquivalenceClass, ParentSet
from sepset.search.ges.gains import GAIN_DECIMALS, GainCache
from sepset.search.ges.greedy_search import GreedySearch
from sepset.search.permutation.initialization import list_required_terms
from sepset.search.permutation.scored_dag import ScoredDag


def find_greedy_dag(
    score: LocalScore, constraints: Constraints, seed: int, executor: Executor
) -> ScoredDag:
    """Return a DAG of the class at which GES ends. The search is deterministic: `seed` is unused.

    It starts from the required edges, and continues once with a penalty adapted to the density.
    GES may need a forbidden edge temporarily, so even true knowledge can cause a local optimum.
    With knowledge, the result of an unconstrained search is therefore a second start.
    """
    required_parents = [
        frozenset(score.term_variables[terms].tolist())
        for terms in list_required_terms(score, constraints)
    ]
    dag = _search_from(required_parents, score, constraints, executor)
    if (adapted_score := score.adapt_to_density(len(dag.candidate_pairs))) is not score:
        score = adapted_score
        parent_sets = [frozenset(dag.get_parents(node)) for node in range(len(dag.models))]
        dag = _search_from(parent_sets, score, constraints, executor)
    if not constraints or constraints.is_context.any():
        return dag
    no_constraints = Constraints(score.variable_count)
    unconstrained = _search_from([frozenset()] * len(dag.models), score, no_constraints, executor)
    parent_sets = _impose_constraints(unconstrained.to_pdag(), required_parents, constraints)
    alternative = _search_from(parent_sets, score, constraints, executor)
    return alternative if round(dag.cost - alternative.cost, GAIN_DECIMALS) > 0 else dag


def _search_from(
    parent_sets: Sequence[ParentSet],
    score: LocalScore,
    constraints: Constraints,
    executor: Executor,
) -> ScoredDag:
    """Return the local optimum that GES reaches from the DAG with `parent_sets`."""

    @functools.cache
    def allows_edge(source: int, target: int) -> bool:
        return bool(constraints.allows_edges(np.array([source]), np.array([target]))[0])

    graph = EquivalenceClass(parent_sets, allows_edge if constraints else lambda a, b: True)
    cache = GainCache(score, constraints)
    GreedySearch(graph, cache, executor).run()
    fits = [cache.get_fit(node, parents) for node, parents in enumerate(graph.parents)]
    pairs = [sorted((a, b)) for b, parents in enumerate(graph.parents) for a in parents]
    return ScoredDag(
        score,
        keys=np.argsort(sort_topologically(graph.children)).astype(float),
        models=[fit.terms for fit in fits],
        cost=sum(fit.cost for fit in fits),
        candidate_pairs=np.array(pairs, np.int64).reshape(-1, 2),
    )


def _impose_constraints(
    dag: Pdag, required_parents: Sequence[ParentSet], constraints: Constraints
) -> list[ParentSet]:
    """Return the parent sets of an equivalent DAG that satisfies `constraints`, if there is one.

    Otherwise add the required edges, and drop the edges that are forbidden or close a cycle.
    """
    cpdag = compute_cpdag(dag)
    for a, b, kind in sorted(cpdag.iter_edges()):
        is_allowed = constraints.allows_edges(np.array([a, b]), np.array([b, a]))
        if kind == "--" and is_allowed.sum() == 1:
            cpdag.orient(*((a, b) if is_allowed[0] else (b, a)))
    member = find_extension(cpdag) or dag
    parent_sets = list(required_parents)
    for node, parents in enumerate(member.parents):
        candidates = np.array(sorted(parents), np.int64)
        is_allowed = constraints.allows_edges(candidates, np.full(len(parents), node))
        new_parents = set(candidates[is_allowed].tolist())
        if new_parents and len(constraints.required_pairs):  # without those, no cycle can arise
            new_parents -= find_descendants(parent_sets, node)
        parent_sets[node] |= new_parents
    return parent_sets
