"""The compiled steps of the permutation search.

Each node has a sort key, and may select its parents among its candidates with lower keys. A move
reinserts one node at the position among its candidates that minimizes the total cost, by adjacent
transpositions. A transposition changes the eligible parents of only two nodes, whose models are
updated by a warm-started grow-shrink.
"""

import math
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import int64, kernel, subroutine
from sepset.scores.base import MAX_TERMS, Scorer, compute_cost, evaluate_cost

COST_TOLERANCE = 1e-5  # deviance; above the rounding error of a cost on 10^8 rows
ANY_NODE = -1

# A candidate entry is `node << FLAG_BITS | flags`. The flags relate it to the owner of the list.
FLAG_BITS = 5
ALLOWED_PARENT, REQUIRED_PARENT, ALLOWED_CHILD, REQUIRED_CHILD = 1, 2, 4, 8
FIXED_ORDER = 16  # one of the two nodes is context, which precedes all other nodes


class ParentCandidates(NamedTuple):
    """The candidate pairs as symmetric adjacency lists in CSR form, and the terms of each node."""

    offsets: Ints
    entries: Ints
    """A sweep sorts each list in place by key."""
    term_variables: Ints
    term_offsets: Ints
    is_context: Bools
    series: Ints
    """Per node, a number that it shares with its lagged copies. Empty if there are none."""


class OrderState(NamedTuple):
    """A causal order, and the best model of each node under it."""

    keys: Floats
    models: Ints
    """One row per node: the number of terms, followed by the terms."""
    costs: Floats
    is_stale: Bools
    """The nodes whose neighborhood changed since their last move."""

    def copy(self, extra_row_count: int = 0) -> "OrderState":
        """Return a copy with `extra_row_count` more rows in each array."""
        return OrderState._make(np.concatenate([array, array[:extra_row_count]]) for array in self)


@kernel
def refit_model(
    scorer: Scorer,
    candidates: ParentCandidates,
    keys: Floats,
    node: int,
    model: Ints,
    cost: float,
    swapped_node: int,
) -> float:
    """Update `model`, which has `cost`, after a transposition of `node` and `swapped_node`.

    With ANY_NODE, update it after an arbitrary change of `keys`. Return the new cost.
    """
    entries = candidates.entries[candidates.offsets[node] : candidates.offsets[node + 1]]
    sole_candidate, has_shrunk = swapped_node, False
    if swapped_node == ANY_NODE or keys[swapped_node] > keys[node]:
        kept_count = 0
        for position in range(1, model[0] + 1):
            if candidates.term_variables[model[position]] != swapped_node:
                kept_count += 1
                model[kept_count] = model[position]
        if swapped_node != ANY_NODE and kept_count == model[0]:
            return cost
        model[0], sole_candidate = kept_count, ANY_NODE
        cost = evaluate_cost(scorer, node, model[1 : kept_count + 1])

    while True:
        initial_cost, try_all = cost, sole_candidate == ANY_NODE
        for index in range(len(entries) if try_all else 1):
            parent = entries[index] >> FLAG_BITS if try_all else sole_candidate
            term_count, best_term = model[0], -1
            if term_count == MAX_TERMS or (try_all and not entries[index] & ALLOWED_PARENT):
                continue
            if keys[parent] < keys[node]:
                offsets = candidates.term_offsets
                for term in range(offsets[parent], offsets[parent + 1]):
                    model[term_count + 1] = term
                    trial_cost = compute_cost(scorer, node, model[1 : term_count + 2])
                    if trial_cost < cost - COST_TOLERANCE:
                        cost, best_term = trial_cost, term
            if best_term >= 0:
                model[0], model[term_count + 1] = term_count + 1, best_term
            elif len(candidates.series) and keys[parent] < keys[node]:
                cost = _exchange_lag(scorer, candidates, entries, node, model, cost, int64(parent))
        if cost == initial_cost and (not try_all or has_shrunk):
            return cost

        # Swapping each term to the end in turn preserves the order of the others.
        for position in range(model[0], 0, -1):
            term_count = model[0]
            model[position], model[term_count] = model[term_count], model[position]
            trial_cost = evaluate_cost(scorer, node, model[1:term_count])
            if trial_cost < cost - COST_TOLERANCE and not _is_last_term_required(
                candidates, entries, model
            ):
                model[0], cost = term_count - 1, trial_cost
        if cost == initial_cost:
            return cost
        sole_candidate, has_shrunk = ANY_NODE, True


@kernel
def _exchange_lag(
    scorer: Scorer,
    candidates: ParentCandidates,
    entries: Ints,
    node: int,
    model: Ints,
    cost: float,
    parent: int,
) -> float:
    """Replace another lag of `parent` in `model` by `parent`, if that lowers `cost`. Return it.

    The lags of an autocorrelated series stand in for each other, so no addition finds this move.
    """
    term_count, offsets = model[0], candidates.term_offsets
    for position in range(1, term_count + 1):
        other = candidates.term_variables[model[position]]
        if other == parent or candidates.series[other] != candidates.series[parent]:
            continue
        model[position], model[term_count] = model[term_count], model[position]
        best_term = model[term_count]
        if not _is_last_term_required(candidates, entries, model):
            for term in range(offsets[parent], offsets[parent + 1]):
                model[term_count] = term
                trial_cost = evaluate_cost(scorer, node, model[1 : term_count + 1])
                if trial_cost < cost - COST_TOLERANCE:
                    cost, best_term = trial_cost, term
        model[term_count] = model[position]
        model[position] = best_term
    return cost


@kernel
def refit_all_models(
    scorer: Scorer, candidates: ParentCandidates, state: OrderState, stop: Bools
) -> None:
    """Update each model and its cost after an arbitrary change of the keys or of the score."""
    for node in range(len(state.keys)):
        if stop[0]:
            break
        model = state.models[node]
        state.costs[node] = refit_model(
            scorer, candidates, state.keys, node, model, 0.0, int64(ANY_NODE)
        )


@subroutine
def _is_last_term_required(candidates: ParentCandidates, entries: Ints, model: Ints) -> bool:
    """Return whether the last term of `model` is the only term of a required parent."""
    parent, is_required = candidates.term_variables[model[model[0]]], False
    for entry in entries:
        is_required |= entry >> FLAG_BITS == parent and (entry & REQUIRED_PARENT) != 0
    for term in model[1 : model[0]]:
        is_required &= candidates.term_variables[term] != parent
    return is_required


@kernel
def sweep_nodes(
    scorer: Scorer,
    candidates: ParentCandidates,
    state: OrderState,
    scratch: OrderState,
    nodes: Ints,
    uniforms: Floats,
    perturb: bool,
    max_cost_increase: float,
    stop: Bools,
) -> int:
    """Reinsert each of `nodes` at its best position or, with `perturb`, at a random nearby one.

    The scan in one direction stops when the total cost has risen by `max_cost_increase` times
    (3 + the node's term count). `uniforms` has one value per node, which breaks ties. `scratch`
    receives the models after the move, and needs one extra row. Return the work units spent.
    """
    keys, models, costs = state.keys, state.models, state.costs
    work = 0
    for index in range(len(nodes)):
        if stop[0]:
            break
        node, priority = int64(nodes[index]), uniforms[index]
        entries = candidates.entries[candidates.offsets[node] : candidates.offsets[node + 1]]
        initial_position = _sort_entries(entries, keys, keys[node])
        model = scratch.models[-1]
        best_change, best_key, best_cost = 0.0, keys[node], costs[node]
        best_position, best_priority = initial_position, 0.0 if perturb else priority
        for step in (-1, 1):
            _copy_model(models[node], model)
            cost, change, position = costs[node], 0.0, initial_position
            max_change = max_cost_increase * (3 + models[node, 0])
            while 0 <= position + step <= len(entries) and change < max_change:
                entry = entries[position if step > 0 else position - 1]
                other, position = int64(entry >> FLAG_BITS), position + step
                low = keys[entries[position - 1] >> FLAG_BITS] if position else keys[other] - 2
                high = keys[entries[position] >> FLAG_BITS] if position < len(entries) else low + 2
                keys[node] = low + (high - low) * (0.3 + 0.4 * uniforms[index])
                is_fixed = entry & (REQUIRED_PARENT | REQUIRED_CHILD | FIXED_ORDER)
                if is_fixed or not low < keys[node] < high:
                    break
                other_model, other_cost, previous_cost = scratch.models[other], costs[other], cost
                _copy_model(models[other], other_model)
                if entry & ALLOWED_CHILD:
                    other_cost = refit_model(
                        scorer, candidates, keys, other, other_model, other_cost, node
                    )
                if entry & ALLOWED_PARENT:
                    cost = refit_model(scorer, candidates, keys, node, model, cost, other)
                scratch.costs[other] = other_cost
                change += other_cost - costs[other] + cost - previous_cost
                if other_cost == costs[other] and cost == previous_cost:
                    continue
                work += len(entries) * (2 + model[0] + other_model[0])
                priority = priority * 9301.7 % 1.0  # a multiplicative congruential generator
                is_better = not perturb and change < best_change - COST_TOLERANCE
                is_tie = perturb or change < best_change + COST_TOLERANCE
                if is_better or (is_tie and priority > best_priority):
                    best_change, best_key, best_cost = change, keys[node], cost
                    best_position, best_priority = position, priority
                    _copy_model(model, scratch.models[node])

        keys[node], state.is_stale[node] = best_key, False
        if best_position != initial_position:
            scratch.costs[node] = best_cost
            end = max(initial_position, best_position)
            for position in range(min(initial_position, best_position), end + 1):
                other = entries[position] >> FLAG_BITS if position < end else node
                if scratch.costs[other] != costs[other] and abs(best_change) > COST_TOLERANCE:
                    state.is_stale[other] = True
                    for changed_model in (models[other], scratch.models[other]):
                        for term in changed_model[1 : changed_model[0] + 1]:
                            state.is_stale[candidates.term_variables[term]] = True
                _copy_model(scratch.models[other], models[other])
                costs[other] = scratch.costs[other]
    return work


@subroutine
def _sort_entries(entries: Ints, keys: Floats, pivot_key: float) -> int:
    """Insertion-sort the nearly sorted `entries` by key. Return how many precede `pivot_key`."""
    earlier_count = 0
    for position in range(len(entries)):
        entry, slot = entries[position], position
        while slot and keys[entries[slot - 1] >> FLAG_BITS] > keys[entry >> FLAG_BITS]:
            entries[slot], slot = entries[slot - 1], slot - 1
        entries[slot] = entry
        earlier_count += keys[entry >> FLAG_BITS] < pivot_key
    return earlier_count


@subroutine
def _copy_model(source: Ints, destination: Ints) -> None:
    for position in range(source[0] + 1):
        destination[position] = source[position]


@kernel
def compute_parent_gains(
    scorer: Scorer,
    candidates: ParentCandidates,
    state: OrderState,
    first_node: int,
    gains: Floats,
    model: Ints,
) -> None:
    """Set `gains[i, j]` to the cost decrease of node `first_node + i` from adding the parent j.

    The gain is -inf if j is later in the order. `model` is scratch space.
    """
    for node in range(first_node, first_node + len(gains)):
        _copy_model(state.models[node], model)
        term_count, node_gains = model[0], gains[node - first_node]
        cost = evaluate_cost(scorer, node, model[1 : term_count + 1])
        for term in range(len(candidates.term_variables)):
            parent = candidates.term_variables[term]
            if term == candidates.term_offsets[parent]:
                node_gains[parent] = -math.inf
            if term_count < MAX_TERMS and parent != node and state.keys[parent] <= state.keys[node]:
                model[term_count + 1] = term
                gain = cost - evaluate_cost(scorer, node, model[1 : term_count + 2])
                node_gains[parent] = max(node_gains[parent], gain)
