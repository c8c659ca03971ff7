"""The state from which a chain of the permutation search starts."""

from collections.abc import Sequence

import numpy as np

from sepset.graph.topological import find_descendants, sort_topologically
from sepset.knowledge.constraints import Constraints
from sepset.runtime.arrays import Ints
from sepset.runtime.errors import InputError
from sepset.scores.base import MAX_TERMS, LocalScore
from sepset.search.permutation.config import LOCAL_SEARCH_CONFIG
from sepset.search.permutation.kernels import OrderState


def create_state(models: Sequence[Sequence[int]]) -> OrderState:
    """Return `models` with equal keys, under which every node is an eligible parent."""
    node_count = len(models)
    rows = np.zeros((node_count, MAX_TERMS + 2), np.int32)
    for row, terms in zip(rows, models, strict=True):
        row[: len(terms) + 1] = len(terms), *terms
    costs, is_stale = np.zeros(node_count), np.zeros(node_count, np.bool_)
    return OrderState(np.zeros(node_count), rows, costs, is_stale)


def list_required_terms(score: LocalScore, constraints: Constraints) -> list[list[int]]:
    """Return the model of each node that has only its required parents."""
    models: list[list[int]] = [[] for _ in range(score.variable_count)]
    for parent, node in constraints.required_pairs.tolist():
        models[node].append(score.get_terms(parent)[0])
    if max(map(len, models)) > MAX_TERMS:
        raise InputError(
            f"A score-based search allows at most {MAX_TERMS} required parents per column."
        )
    return models


def draw_initial_state(
    score: LocalScore,
    constraints: Constraints,
    rng: np.random.Generator,
    *,
    is_random: bool = False,
) -> tuple[OrderState, Ints]:
    """Return initial models and their order: the score's suggestion, unless it `is_random`."""
    config, models = LOCAL_SEARCH_CONFIG, list_required_terms(score, constraints)
    is_medium_width = config.max_variables_for_random_start < len(models)
    is_medium_width &= len(models) <= config.max_variables_for_all_pairs
    order = None
    if is_medium_width and not (constraints or is_random):
        order = score.suggest_order(rng)
    if order is None:
        order = constraints.sample_order(rng)
    if len(score.interacting_triples):
        order = _insert_interactions(score, constraints, models, order)
    return create_state(models), order


def _insert_interactions(
    score: LocalScore, constraints: Constraints, models: list[list[int]], order: Ints
) -> Ints:
    """Add each interacting triple to `models` as its best v-structure, and return a valid order.

    Neither parent gains anything alone, so a search that adds one parent at a time misses both.
    """
    proposals = []
    for triple in score.interacting_triples.tolist():
        for node in triple:
            parents = [other for other in triple if other != node]
            terms = [score.get_terms(parent)[0] for parent in parents]
            empty_cost, cost = score.compute_costs(node, [[], terms])
            if (
                cost < empty_cost
                and constraints.allows_edges(np.array(parents), np.full(2, node)).all()
            ):
                proposals.append((round(cost - empty_cost, 3), node, parents, terms))
    parent_lists = [score.term_variables[terms].tolist() for terms in models]
    for _, node, parents, terms in sorted(proposals):
        if not models[node] and find_descendants(parent_lists, node).isdisjoint(parents):
            models[node], parent_lists[node] = terms, parents
    # Sorting the reversed graph by reversed position keeps the other nodes in `order`.
    nodes = order[::-1]
    positions = nodes.argsort()
    reversed_order = sort_topologically([positions[parent_lists[node]].tolist() for node in nodes])
    return np.asarray(nodes[reversed_order][::-1])
