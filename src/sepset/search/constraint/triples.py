"""Classifies each unshielded triple x - middle - y as a collider, a noncollider or ambiguous."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sepset.graph.meek import Triple
from sepset.results.evidence import Conflict
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel
from sepset.runtime.messages import Message
from sepset.search.constraint.budget import limit_conditioning_candidates
from sepset.search.constraint.conditioning_sets import (
    NO_NODE,
    BestSeparatingSets,
    ConditioningCandidates,
    find_best_separating_sets,
)
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.skeleton import PairTestResults, Skeleton


@dataclass(frozen=True, kw_only=True)
class ColliderConfig:
    """Empirical thresholds. The unit is the natural logarithm of a p-value, or of a ratio."""

    tie_tolerance: float = 1e-9
    """A smaller difference is rounding error."""
    log_p_floor: float = -10.0
    """Smaller p-values all count as dependence, so effect size does not dominate the ranking."""
    min_confounding_strength: float = 5.0
    """Two opposed colliders above it suggest a latent confounder. Lower gives more false alarms."""
    min_pag_margin: float = 2.5
    """FCI treats a smaller margin as ambiguous. Higher gives more circles and fewer wrong marks."""


COLLIDER_CONFIG = ColliderConfig()

# Empirical: a triple has no early exit, so the work budget counts it as this many pairs.
_QUERIES_PER_TRIPLE = 4


class AmbiguousTriple(Message):
    template = (
        "{x} - {middle} - {y} is ambiguous: the tests support both a collider and a noncollider "
        "at {middle}."
    )
    x: str
    y: str
    middle: str


class NoncolliderOverridden(Message):
    template = (
        "Other orientations or the knowledge imply the v-structure {x} -> {middle} <- {y}, "
        "although its tests indicate a noncollider."
    )
    x: str
    y: str
    middle: str


@dataclass(frozen=True)
class UnshieldedTriples:
    """The unshielded triples, each with its best sets without and with the middle node."""

    nodes: Ints
    """Rows (x, y, middle) with x < y, sorted by (middle, x, y)."""
    best: BestSeparatingSets
    collider_margin: Floats
    """Positive for a collider, negative for a noncollider, and 0 for an ambiguous triple. NaN if x
    and y are nonadjacent only because of the knowledge."""

    @cached_property
    def strength(self) -> Floats:
        """The log ratio of the best p-values without and with the middle node."""
        log_p_without, log_p_with = self.best.log_p.T
        return np.asarray(log_p_without - np.maximum(log_p_with, COLLIDER_CONFIG.log_p_floor))

    def find_index(self, x: int, y: int, middle: int) -> int:
        """Return the row of the triple x - middle - y, by binary search."""
        key = [middle, min(x, y), max(x, y)]
        return bisect_left(self.nodes, key, key=lambda row: [row[2], row[0], row[1]])

    def require_margin(self, min_margin: float) -> "UnshieldedTriples":
        """Return a copy in which each triple with a margin below `min_margin` is ambiguous."""
        is_ambiguous = abs(self.collider_margin) < min_margin
        return replace(self, collider_margin=np.where(is_ambiguous, 0.0, self.collider_margin))

    @cached_property
    def opposed_colliders(self) -> list[tuple[int, int, tuple[int, int]]]:
        """The rows of the strongest colliders with a -> b and with b -> a, and (a, b)."""
        rows = self.ranked_colliders[::-1]
        strongest_rows = {
            (parent, middle): row
            for row, (x, y, middle) in zip(rows, self.nodes[rows].tolist(), strict=True)
            for parent in (x, y)
        }
        return [
            (row, strongest_rows[b, a], (a, b))
            for (a, b), row in strongest_rows.items()
            if a < b and (b, a) in strongest_rows
        ]

    @cached_property
    def ranked_colliders(self) -> list[int]:
        """The rows of the colliders, by decreasing strength."""
        order = np.argsort(-self.strength, kind="stable")
        return list(order[self.collider_margin[order] > 0].tolist())

    def find_possible_colliders(self) -> set[Triple]:
        """Return (x, middle, y) and (y, middle, x) for all triples but definite noncolliders."""
        rows = self.nodes[~(self.collider_margin < 0)].tolist()
        return {triple for x, y, middle in rows for triple in ((x, middle, y), (y, middle, x))}


def classify_unshielded_triples(
    context: ConstraintSearchContext, skeleton: Skeleton, *, conservative: bool = False
) -> UnshieldedTriples:
    """Classify the triples of `skeleton` by the set with the highest p-value (PC-Max).

    With `conservative`, a triple is ambiguous unless all of its separating sets agree.
    """
    nodes = _list_unshielded_triples(skeleton.adjacent.pairs, len(context.test.names))
    max_set_size, candidates = context.max_depth, skeleton.candidates
    if not conservative:
        max_set_size = min(max(skeleton.max_separating_set_size, 1), max_set_size)
        candidates = _limit_triple_candidates(context, candidates, len(nodes), max_set_size)
    best = find_best_separating_sets(
        context, nodes, candidates, range(max_set_size + 1), "Testing colliders"
    )
    _merge_skeleton_sets(skeleton, nodes, best)

    log_p_without, log_p_with = best.log_p.T
    if conservative:
        separates_without, separates_with = context.log_alpha < best.log_p.T
        margin = separates_without.astype(float) - separates_with
    else:
        margin = log_p_without - log_p_with
        margin = np.where(abs(margin) > COLLIDER_CONFIG.tie_tolerance, margin, 0.0)
    forbidden_rows, _ = skeleton.forbidden.match_pairs(nodes)
    margin[forbidden_rows] = np.nan
    if context.constraints:
        margin[~context.constraints.is_searched(nodes)] = np.nan
    return UnshieldedTriples(nodes, best, margin)


def find_triple_conflicts(
    triples: UnshieldedTriples, names: Sequence[str], has_arrowhead: Callable[[int, int], bool]
) -> list[Conflict]:
    """Return the ambiguous triples, and the noncolliders that the graph has as v-structures.

    `has_arrowhead(a, b)` returns whether the edge between a and b has an arrowhead at b.
    """
    conflicts = []
    margins = triples.collider_margin.tolist()
    for (x, y, middle), margin in zip(triples.nodes.tolist(), margins, strict=True):
        message: Message
        if margin == 0:
            message = AmbiguousTriple(names[x], names[y], names[middle])
        elif margin < 0 and has_arrowhead(x, middle) and has_arrowhead(y, middle):
            message = NoncolliderOverridden(names[x], names[y], names[middle])
        else:
            continue
        conflicts.append(Conflict(names[x], names[middle], message))
    return conflicts


def _list_unshielded_triples(pairs: Ints, node_count: int) -> Ints:
    # The pairs are sorted, so each list of neighbors is too.
    neighbors = ConditioningCandidates.from_pairs(node_count, pairs, np.arange(len(pairs)))
    lengths = neighbors.lengths
    nodes = np.empty((lengths @ (lengths - 1) // 2, 3), np.int32)
    return nodes[: _fill_triples(*neighbors, np.full(node_count, NO_NODE), nodes)]


@kernel
def _fill_triples(offsets: Ints, members: Ints, last_neighbors: Ints, nodes: Ints) -> int:
    """Write the rows (x, y, middle), and return their number. `last_neighbors` is scratch space."""
    triple_count = 0
    for middle in range(len(offsets) - 1):
        for x_index in range(offsets[middle], offsets[middle + 1]):
            x = members[x_index]
            for index in range(offsets[x], offsets[x + 1]):
                last_neighbors[members[index]] = x
            for y in members[x_index + 1 : offsets[middle + 1]]:
                if last_neighbors[y] != x:
                    triple = nodes[triple_count]
                    triple[0], triple[1], triple[2] = x, y, middle
                    triple_count += 1
    return triple_count


def _limit_triple_candidates(
    context: ConstraintSearchContext,
    candidates: ConditioningCandidates,
    triple_count: int,
    max_set_size: int,
) -> ConditioningCandidates:
    """Apply the work budget for the largest set size at which it empties no list."""
    query_count = _QUERIES_PER_TRIPLE * triple_count
    for set_size in range(max_set_size, 0, -1):
        limited, _ = limit_conditioning_candidates(context, candidates, query_count, set_size)
        if limited is candidates or np.array_equal(limited.lengths > 0, candidates.lengths > 0):
            return limited
    return candidates


def _merge_skeleton_sets(skeleton: Skeleton, nodes: Ints, best: BestSeparatingSets) -> None:
    """Update `best` with the skeleton's separating sets, which need not consist of neighbors."""
    separated = PairTestResults.concatenate(skeleton.separated, best.sets.shape[2])
    rows, pair_indices = separated.match_pairs(nodes)
    _, sets, log_p = separated.select_rows(pair_indices)
    categories = (sets == nodes[rows, 2:]).any(axis=1).astype(np.intp)
    is_better = log_p > best.log_p[rows, categories] + COLLIDER_CONFIG.tie_tolerance
    if is_better.any():
        rows, categories = rows[is_better], categories[is_better]
        best.log_p[rows, categories] = log_p[is_better]
        best.sets[rows, categories] = sets[is_better]
