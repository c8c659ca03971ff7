"""The second adjacency search of FCI.

With latent confounders, a nonadjacent pair may have no separating set among its neighbors.
"""

import functools
import math
from collections.abc import Collection, Container, Sequence
from dataclasses import replace

import numpy as np

from sepset.graph.meek import Triple
from sepset.independence.work_budget import WORK_BUDGET
from sepset.search.constraint.conditioning_sets import ConditioningCandidates
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.skeleton import Skeleton, list_candidates, remove_separated_edges
from sepset.search.constraint.triples import UnshieldedTriples


def prune_by_possible_dsep(
    context: ConstraintSearchContext,
    skeleton: Skeleton,
    triples: UnshieldedTriples,
    *,
    selection_bias: bool,
) -> tuple[Skeleton, int]:
    """Test each edge given subsets of Possible-D-SEP. Return as `prune_by_edge_candidates` does.

    The set of either endpoint suffices, so use the smaller, and skip the edge if one contains only
    neighbors. Without `selection_bias`, a minimal separating set consists of ancestors of the
    endpoints, so each member is marginally dependent on an endpoint.
    """
    adjacent = skeleton.to_pdag().adjacent
    possible_colliders = triples.find_possible_colliders()
    dependent_pairs = skeleton.marginally_dependent.pairs
    dependents = ConditioningCandidates.from_pairs(
        len(adjacent), dependent_pairs, np.arange(len(dependent_pairs))
    )

    @functools.cache
    def get_dependents(node: int) -> set[int]:
        return set(dependents.get_list(node).tolist())

    @functools.cache
    def get_possible_dsep(node: int) -> set[int]:
        return _find_possible_dsep(node, adjacent, possible_colliders)

    edge_candidates: list[Collection[int]] = []
    for x, y in skeleton.adjacent.pairs.tolist():
        x_set, y_set = get_possible_dsep(x) - {y}, get_possible_dsep(y) - {x}
        if not selection_bias:
            x_set = (x_set & get_dependents(x)) | (x_set & get_dependents(y))
            y_set = (y_set & get_dependents(x)) | (y_set & get_dependents(y))
        if x_set <= adjacent[x] or y_set <= adjacent[y]:
            edge_candidates.append(())
        else:
            edge_candidates.append(min(x_set, y_set, key=len))
    return prune_by_edge_candidates(context, skeleton, edge_candidates)


def prune_by_edge_candidates(
    context: ConstraintSearchContext, skeleton: Skeleton, edge_candidates: Sequence[Collection[int]]
) -> tuple[Skeleton, int]:
    """Test each edge given the subsets of its entry in `edge_candidates`, by increasing size.

    Return the new skeleton, and the number of its edges for which the work budget skipped subsets.
    """
    if functions := skeleton.functions:
        edge_candidates = [
            set(nodes).difference(functions.get(x, ()), functions.get(y, ()))
            for nodes, (x, y) in zip(edge_candidates, skeleton.adjacent.pairs.tolist(), strict=True)
        ]
    max_set_count = WORK_BUDGET.max_possible_dsep_sets if context.has_work_budget else math.inf
    lengths = np.array([len(nodes) for nodes in edge_candidates], np.int64)
    max_depths = np.array(
        [_compute_max_depth(len(nodes), max_set_count) for nodes in edge_candidates], np.int64
    )
    members = np.array([node for nodes in edge_candidates for node in sorted(nodes)], np.int32)
    # One list per edge, and a final empty list for the edges that have reached their depth.
    offsets = np.concatenate([[0], lengths.cumsum(), [len(members)]])
    candidates, empty_list_index = ConditioningCandidates(offsets, members), len(edge_candidates)

    adjacent, separated = skeleton.adjacent, list(skeleton.separated)
    for set_size in range(1, min(max_depths.max(initial=0), context.max_depth) + 1):
        _, edge_indices = skeleton.adjacent.match_pairs(adjacent.pairs)
        indices = np.where(max_depths[edge_indices] >= set_size, edge_indices, empty_list_index)
        list_indices = np.column_stack([indices, indices]).astype(np.int32)
        adjacent, newly_separated = remove_separated_edges(
            context, adjacent, candidates, set_size, list_indices
        )
        separated.append(newly_separated)

    _, edge_indices = skeleton.adjacent.match_pairs(adjacent.pairs)
    is_truncated = max_depths < np.minimum(lengths, context.max_depth)
    pruned = replace(
        skeleton,
        adjacent=adjacent,
        separated=separated,
        candidates=list_candidates(context, adjacent),
    )
    return pruned, int(is_truncated[edge_indices].sum())


def _find_possible_dsep(
    source: int, adjacent: Sequence[Collection[int]], possible_colliders: Container[Triple]
) -> set[int]:
    """Return the ends of the paths from `source` whose triples are all colliders or triangles."""
    queue = [(source, neighbor) for neighbor in adjacent[source]]
    visited = set(queue)
    for a, b in queue:
        for c in adjacent[b]:
            if c == a or c == source or (b, c) in visited:  # noqa: SIM109 (a tuple is slower)
                continue
            if c in adjacent[a] or (a, b, c) in possible_colliders:
                visited.add((b, c))
                queue.append((b, c))
    return {node for _, node in queue}


@functools.cache
def _compute_max_depth(candidate_count: int, max_set_count: float) -> int:
    """Return the largest set size up to which there are at most `max_set_count` subsets."""
    set_count = 0
    for set_size in range(1, candidate_count + 1):
        set_count += math.comb(candidate_count, set_size)
        if set_count > max_set_count:
            return max(set_size - 1, 1)
    return candidate_count
