"""Iterated local search for the causal order with the lowest cost.

It builds on BOSS (Andrews et al., 2023) and FLOP (Wienöbst et al., 2025).
"""

import numpy as np

from sepset.knowledge.constraints import Constraints
from sepset.runtime.arrays import Ints
from sepset.runtime.executor import Executor
from sepset.scores.base import LocalScore
from sepset.search.permutation.candidates import (
    build_parent_candidates,
    find_common_neighbor_pairs,
    find_other_lag_pairs,
    get_parent_sets,
    screen_parent_candidates,
)
from sepset.search.permutation.chain import LocalSearchChain
from sepset.search.permutation.config import LOCAL_SEARCH_CONFIG
from sepset.search.permutation.initialization import (
    create_state,
    draw_initial_state,
    list_required_terms,
)
from sepset.search.permutation.kernels import OrderState
from sepset.search.permutation.scored_dag import ScoredDag


def find_best_dag(
    score: LocalScore, constraints: Constraints, seed: int, executor: Executor
) -> ScoredDag:
    """Run a fixed number of seeded chains, alternating with candidate screening on wide tables."""
    config, variable_count = LOCAL_SEARCH_CONFIG, score.variable_count
    use_all_pairs = variable_count <= config.max_variables_for_all_pairs
    pairs = np.sort(constraints.required_pairs)
    if use_all_pairs:
        pairs = np.argwhere(np.tri(variable_count, k=-1).T)
    pairs = np.unique(
        np.concatenate(
            [pairs, *(score.interacting_triples[:, ends] for ends in ([0, 1], [0, 2], [1, 2]))]
        ),
        axis=0,
    )
    pairs = pairs[constraints.is_searched(pairs)]
    best_state = create_state(list_required_terms(score, constraints))
    generators = np.random.default_rng(seed).spawn(config.chain_count)
    states = [best_state] * config.chain_count

    def run_chain(index: int) -> OrderState:
        # Screening refers to the best state. Without it, each chain continues from its own.
        rng, state = generators[index], states[index] if use_all_pairs else best_state
        order: Ints = state.keys.argsort()
        if not round_index:
            state, order = draw_initial_state(score, constraints, rng)
        candidates = build_parent_candidates(score, pairs, constraints)
        chain = LocalSearchChain(score, candidates, state, order, rng, executor.cancellation_flag)
        if not (use_all_pairs and round_index):  # a new penalty alone needs no new descent
            chain.descend()
        if is_last_round:
            chain.escape_local_optima(descent_work)
        work[index] = chain.work
        return chain.state

    work = [0] * config.chain_count
    for round_index in range(config.max_screening_rounds):
        is_last_round = round_index == (1 if use_all_pairs else config.max_screening_rounds - 1)
        descent_work = max(work) if use_all_pairs else 0
        if round_index:
            score = score.adapt_to_density(sum(map(len, get_parent_sets(score, best_state))))
        if not use_all_pairs:
            new_pairs = screen_parent_candidates(score, best_state, pairs, constraints, executor)
            neighbor_pairs = find_common_neighbor_pairs(score, best_state, constraints.is_context)
            lag_pairs = find_other_lag_pairs(score, best_state, constraints)
            pairs = np.unique(np.concatenate([pairs, new_pairs, neighbor_pairs, lag_pairs]), axis=0)
            pairs = pairs[constraints.is_searched(pairs)]
            has_converged = len(new_pairs) <= variable_count // config.variables_per_new_pair
            is_last_round |= round_index > 0 and has_converged
        states = executor.map(run_chain, range(config.chain_count), "Searching orders")
        # Rounding makes ties between equivalent DAGs independent of floating-point error.
        reference_cost = states[0].costs.sum()
        best_state = min(states, key=lambda state: round(state.costs.sum() - reference_cost, 3))
        if is_last_round:
            break
    return _to_scored_dag(score, best_state, pairs)


def refit_dag(
    dag: ScoredDag,
    score: LocalScore,
    constraints: Constraints,
    rng: np.random.Generator,
    executor: Executor,
    *,
    restart: bool = False,
) -> ScoredDag:
    """Descend under `score` on the candidate pairs of `dag`, starting from `dag`.

    With `restart`, descend from a random order instead, and stop at the first local optimum.
    """
    starts: list[tuple[OrderState, Ints]] = (
        [] if restart else [(create_state(dag.models), dag.keys.argsort())]
    )
    # No local move changes which node of a pure interaction is the collider.
    if restart or len(score.interacting_triples):
        starts.insert(0, draw_initial_state(score, constraints, rng, is_random=restart))
    candidates, states = build_parent_candidates(score, dag.candidate_pairs, constraints), []
    for state, order in starts:
        chain = LocalSearchChain(score, candidates, state, order, rng, executor.cancellation_flag)
        chain.descend()
        if not restart and len(order) <= LOCAL_SEARCH_CONFIG.max_variables_for_refit_perturbation:
            chain.escape_local_optima(is_refit=True)
        states.append(chain.state)
    best_state = min(states, key=lambda state: round(state.costs.sum() - states[0].costs.sum(), 3))
    return _to_scored_dag(score, best_state, dag.candidate_pairs)


def _to_scored_dag(score: LocalScore, state: OrderState, pairs: Ints) -> ScoredDag:
    rows = state.models[:, : state.models[:, 0].max() + 1].tolist()
    models = [row[1 : row[0] + 1] for row in rows]
    return ScoredDag(score, state.keys, models, float(state.costs.sum()), pairs)
