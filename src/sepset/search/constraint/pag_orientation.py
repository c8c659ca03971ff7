"""The orientation phase of FCI and RFCI: the knowledge, the v-structures, then Zhang's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise

import numpy as np

from sepset.graph import zhang
from sepset.graph.pag_builder import MarkReason, PagBuilder
from sepset.search.constraint.conditioning_sets import WITHOUT_MIDDLE, strip_padding
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.constraint.pag_knowledge import PagKnowledge
from sepset.search.constraint.skeleton import Skeleton
from sepset.search.constraint.triples import COLLIDER_CONFIG, UnshieldedTriples


class ColliderMarkReason(MarkReason):
    """The mark is an arrowhead of the v-structure whose `nodes` are (x, y, middle)."""


@dataclass
class DiscriminatingPathResolver:
    """Decides Zhang's rule R4 by the separating set of the endpoints of the path."""

    context: ConstraintSearchContext
    skeleton: Skeleton
    verify_edges: bool
    """Whether to run the additional tests of RFCI on the edges of the path."""
    separable_edges: dict[tuple[int, int], list[int]] = field(default_factory=dict)
    """The edges that failed those tests, each with a separating set."""

    def __call__(self, path: Sequence[int]) -> bool | None:
        """Return whether `path[-2]` is a collider, or None if the tests do not determine it."""
        given = self.skeleton.get_best_set(path[0], path[-1])
        if not _is_separated(self.context, path[0], path[-1], given):
            return None  # the pair is untestable or not searched
        if self.verify_edges:
            for x, y in pairwise(path):
                candidates = [node for node in given if node not in (x, y)]
                if separating_set := _find_minimum_separating_set(self.context, x, y, candidates):
                    self.separable_edges[min(x, y), max(x, y)] = separating_set
                    return None
        return path[-2] not in given


def find_separable_collider_edges(
    context: ConstraintSearchContext, triples: UnshieldedTriples
) -> dict[tuple[int, int], list[int]]:
    """Return the edges of colliders that the separating set of the endpoints also separates."""
    separable_edges = {}
    for row in np.flatnonzero(triples.collider_margin > 0).tolist():
        x, y, middle = triples.nodes[row].tolist()
        given = strip_padding(triples.best.sets[row, WITHOUT_MIDDLE])
        if not given:
            continue
        for endpoint in x, y:
            if _is_separated(context, endpoint, middle, given):
                separable_edges[min(endpoint, middle), max(endpoint, middle)] = given
    return separable_edges


def orient_pag(
    context: ConstraintSearchContext,
    skeleton: Skeleton,
    triples: UnshieldedTriples,
    resolver: DiscriminatingPathResolver,
    *,
    selection_bias: bool,
) -> PagBuilder:
    """Return the marks of the PAG on `skeleton`."""
    pairs, constraints = skeleton.adjacent.pairs, context.constraints
    builder = PagBuilder(len(context.test.names), pairs.tolist())
    knowledge = PagKnowledge(builder, pairs, constraints, selection_bias=selection_bias)
    knowledge.orient_required_edges()
    while knowledge.add_arrowheads():
        pass

    triples = triples.require_margin(COLLIDER_CONFIG.min_pag_margin)
    for x, y, middle in triples.nodes[triples.ranked_colliders].tolist():
        for parent in x, y:
            builder.set_mark(
                middle, parent, "arrow", ColliderMarkReason("a v-structure", (x, y, middle))
            )
    builder.ambiguous_triples = triples.find_possible_colliders()
    knowledge.add_arrowheads()
    zhang.apply_rules(builder, resolver, selection_bias=selection_bias)
    while knowledge.add_arrowheads():
        zhang.apply_rules(builder, resolver, selection_bias=selection_bias)
    knowledge.withhold_forbidden_tails()
    return builder


def _is_separated(context: ConstraintSearchContext, x: int, y: int, given: Sequence[int]) -> bool:
    outcome = context.test.run(x, y, given)
    return outcome.informative and outcome.p_value > context.alpha


def _find_minimum_separating_set(
    context: ConstraintSearchContext, x: int, y: int, candidates: Sequence[int]
) -> list[int] | None:
    """Return a smallest nonempty subset of `candidates` that separates `x` and `y`, or None."""
    for set_size in range(1, len(candidates) + 1):
        for given in combinations(candidates, set_size):
            if _is_separated(context, x, y, given):
                return list(given)
    return None
