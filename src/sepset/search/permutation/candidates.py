"""The pairs of nodes that the permutation search may make adjacent."""

from collections import defaultdict
from itertools import combinations, compress

import numpy as np

from sepset.knowledge.constraints import Constraints
from sepset.runtime.arrays import Bools, Ints
from sepset.runtime.executor import Executor
from sepset.scores.base import LocalScore, compute_edge_penalty
from sepset.search.permutation import kernels
from sepset.search.permutation.config import LOCAL_SEARCH_CONFIG
from sepset.search.permutation.kernels import FLAG_BITS, OrderState, ParentCandidates


def build_parent_candidates(
    score: LocalScore, pairs: Ints, constraints: Constraints
) -> ParentCandidates:
    """Convert unordered `pairs` to adjacency lists, with the flags that `constraints` sets."""
    nodes, others = np.concatenate([pairs, pairs[:, ::-1]]).T
    flags = (
        kernels.ALLOWED_PARENT * constraints.allows_edges(others, nodes)
        + kernels.ALLOWED_CHILD * constraints.allows_edges(nodes, others)
        + kernels.REQUIRED_PARENT * constraints.requires_edges(others, nodes)
        + kernels.REQUIRED_CHILD * constraints.requires_edges(nodes, others)
        + kernels.FIXED_ORDER * (constraints.is_context[nodes] | constraints.is_context[others])
    )
    order, boundaries = nodes.argsort(kind="stable"), np.arange(score.variable_count + 1)
    return ParentCandidates(
        offsets=nodes[order].searchsorted(boundaries),
        entries=(others << FLAG_BITS | flags)[order].astype(np.int32),
        term_variables=score.term_variables,
        term_offsets=score.term_variables.searchsorted(boundaries),
        is_context=constraints.is_context,
        series=constraints.series,
    )


def get_parent_sets(score: LocalScore, state: OrderState) -> list[set[int]]:
    """Return the parents of each node."""
    term_counts = state.models[:, 0]
    variables = score.term_variables[state.models[:, 1 : term_counts.max() + 1]].tolist()
    return [set(row[:length]) for row, length in zip(variables, term_counts.tolist(), strict=True)]


def find_common_neighbor_pairs(score: LocalScore, state: OrderState, is_context: Bools) -> Ints:
    """Return the pairs with a common neighbor that is not a hub. A move may make them adjacent."""
    neighbors: list[set[int]] = [set() for _ in state.keys]
    for node, parents in enumerate(get_parent_sets(score, state)):
        neighbors[node] |= parents
        for parent in parents:
            neighbors[parent].add(node)
    max_degree = 2 * LOCAL_SEARCH_CONFIG.screened_parent_count
    pairs = [
        pair
        for nodes in compress(neighbors, ~is_context)
        if len(nodes) <= max_degree
        for pair in combinations(sorted(nodes), 2)
    ]
    return np.array(pairs, np.int64).reshape(-1, 2)


def find_other_lag_pairs(score: LocalScore, state: OrderState, constraints: Constraints) -> Ints:
    """Return the pairs of a node and any lag of one of its parents."""
    copies: defaultdict[int, list[int]] = defaultdict(list)
    series = constraints.series.tolist()
    for node, number in enumerate(series):
        copies[number].append(node)
    pairs = [
        sorted((node, other))
        for node, parents in enumerate(get_parent_sets(score, state) if series else ())
        for parent in parents
        for other in copies[series[parent]]
        if other != node
    ]
    return np.array(pairs, np.int64).reshape(-1, 2)


def screen_parent_candidates(
    score: LocalScore, state: OrderState, pairs: Ints, constraints: Constraints, executor: Executor
) -> Ints:
    """Return the pairs outside `pairs` whose edge would improve the cost, or nearly so."""
    config, variable_count = LOCAL_SEARCH_CONFIG, score.variable_count
    candidates, nodes = (
        build_parent_candidates(score, pairs, constraints),
        np.arange(variable_count),
    )
    min_gain = -config.screening_penalty_fraction * compute_edge_penalty(variable_count)
    top_count = config.screened_parent_count

    def screen_nodes(span: slice) -> Ints:
        gains = np.empty((span.stop - span.start, variable_count))
        scorer, scratch_model = score.create_scorer(memoize=True), state.models[0].copy()
        score.adapt_kernel(kernels.compute_parent_gains)(
            scorer, candidates, state, span.start, gains, scratch_model
        )
        gains[~constraints.allows_edges(nodes, nodes[span, None])] = -np.inf
        offsets = candidates.offsets[span.start : span.stop + 1]
        entry_rows = np.arange(len(gains)).repeat(np.diff(offsets))
        gains[entry_rows, candidates.entries[offsets[0] : offsets[-1]] >> FLAG_BITS] = -np.inf
        top_parents = np.argpartition(gains, -top_count, axis=1)[:, -top_count:]
        rows, columns = (np.take_along_axis(gains, top_parents, axis=1) > min_gain).nonzero()
        return np.column_stack([rows + span.start, top_parents[rows, columns]])

    node_count = int(np.flatnonzero(~constraints.is_context)[-1]) + 1  # context has no parents
    seconds = node_count * len(score.term_variables) * score.seconds_per_cost
    parts = executor.map_range(screen_nodes, node_count, seconds, "Screening parents")
    return np.unique(np.sort(np.concatenate(parts), axis=1), axis=0)
