"""Prior knowledge by variable index, with queries that are vectorized over pairs."""

from collections.abc import Iterable

import numpy as np

from sepset.graph.topological import sort_topologically
from sepset.runtime.arrays import Bools, Ints

NO_TIER = -1


class Constraints:
    """The allowed and the required directed edges. By default every edge is allowed.

    An instance is falsy if it imposes no constraint.

    Args:
        variable_count: The number of variables.
        tiers: The temporal tier of each variable, or `NO_TIER`.
        closed_tiers: The tiers that contain no edge.
        roots: The variables that have no parents.
        forbidden: The forbidden edges, as (cause, effect).
        required: The required edges, as (cause, effect).
    """

    def __init__(
        self,
        variable_count: int,
        *,
        tiers: Ints | None = None,
        closed_tiers: Iterable[int] = (),
        roots: Iterable[int] = (),
        forbidden: Iterable[tuple[int, int]] = (),
        required: Iterable[tuple[int, int]] = (),
    ) -> None:
        self.variable_count = variable_count
        self.is_context: Bools = np.zeros(variable_count, np.bool_)
        """The variables that precede all others, and whose mutual relations are not searched."""
        self.series: Ints = np.empty(0, np.int64)
        """Per variable, a number that it shares with its lagged copies. Empty if there are none."""
        self.required_pairs: Ints = np.array(sorted(required), np.int64).reshape(-1, 2)
        self._tiers = np.full(variable_count, NO_TIER) if tiers is None else tiers
        self._closed_tiers = list(closed_tiers)
        self._roots = list(roots)
        forbidden_pairs = np.array(list(forbidden), np.int64).reshape(-1, 2)
        self._forbidden_keys = self._encode_edges(*forbidden_pairs.T)
        self._required_keys = self._encode_edges(*self.required_pairs.T)
        self._has_constraints = tiers is not None or bool(
            self._roots or len(forbidden_pairs) or len(self.required_pairs)
        )

    def __bool__(self) -> bool:
        return self._has_constraints

    def allows_edges(self, causes: Ints, effects: Ints) -> Bools:
        """Return a mask of the edges `causes[i] -> effects[i]` that are allowed."""
        is_allowed: Bools = causes != effects
        if self._has_constraints:
            cause_tiers, effect_tiers = self._tiers[causes], self._tiers[effects]
            is_allowed &= (cause_tiers <= effect_tiers) | (effect_tiers == NO_TIER)
            is_allowed &= (cause_tiers != effect_tiers) | ~np.isin(effect_tiers, self._closed_tiers)
            is_allowed &= ~np.isin(effects, self._roots)
            is_allowed &= ~np.isin(self._encode_edges(causes, effects), self._forbidden_keys)
            is_allowed &= ~self.requires_edges(effects, causes)
        return is_allowed

    def requires_edges(self, causes: Ints, effects: Ints) -> Bools:
        """Return a mask of the edges `causes[i] -> effects[i]` that are required."""
        return np.isin(self._encode_edges(causes, effects), self._required_keys)

    def allows_adjacency(self, pairs: Ints) -> Bools:
        """Return a mask of the rows (a, b) of `pairs` that may be adjacent."""
        a, b = pairs.T
        return self.allows_edges(a, b) | self.allows_edges(b, a)

    def is_searched(self, pairs: Ints) -> Bools:
        """Return a mask of the rows (a, b) of `pairs` that are not both context."""
        return ~(self.is_context[pairs[:, 0]] & self.is_context[pairs[:, 1]])

    def requires_adjacency(self, pairs: Ints) -> Bools:
        """Return a mask of the rows (a, b) of `pairs` that must be adjacent."""
        a, b = pairs.T
        return self.requires_edges(a, b) | self.requires_edges(b, a)

    def build_precedence_matrix(self) -> Bools:
        """Return a matrix whose entry (a, b) is True if a must precede b in a causal order."""
        tiers = self._tiers
        is_root = np.isin(np.arange(self.variable_count), self._roots)
        must_precede: Bools = (tiers[:, None] < tiers) & (tiers[:, None] != NO_TIER) & ~is_root
        must_precede |= is_root[:, None] & ~is_root
        must_precede[*self.required_pairs.T] = True
        return must_precede

    def sample_order(self, rng: np.random.Generator) -> Ints:
        """Return a random topological order of the required edges, with ties broken by tier."""
        permutation = rng.permutation(self.variable_count)
        tier_order = permutation[self._tiers[permutation].argsort(kind="stable")]
        positions = tier_order.argsort()
        children: list[list[int]] = [[] for _ in tier_order]
        for cause, effect in positions[self.required_pairs].tolist():
            children[cause].append(effect)
        return tier_order[sort_topologically(children)]

    def _encode_edges(self, causes: Ints, effects: Ints) -> Ints:
        """Return the flat index of each edge in the adjacency matrix."""
        return causes.astype(np.int64) * self.variable_count + effects
