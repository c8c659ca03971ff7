"""The cost of a node's parent set, and the gain from adding or removing each variable."""

import functools
import math
from typing import NamedTuple

import numpy as np

from sepset.knowledge.constraints import Constraints
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel
from sepset.scores.base import MAX_TERMS, LocalScore, Scorer, evaluate_cost
from sepset.search.ges.equivalence_class import ParentSet

GAIN_DECIMALS = 3
"""Rounding makes ties between equivalent DAGs independent of floating-point error."""
_MAX_CACHED_GAINS = 1 << 24  # 128 MiB
_TERM_SELECTION_PASSES = 2  # in the first, a parent competes only with the simplest later terms


class LocalFit(NamedTuple):
    """The model of one node with one parent set."""

    terms: list[int]
    cost: float
    gains: Floats
    """Per variable, the decrease of `cost` from removing it if it is a parent, or else from adding
    it. It is -inf where the knowledge forbids that change."""


class GainCache:
    """Computes each `LocalFit` of `score` once, as far as memory allows."""

    def __init__(self, score: LocalScore, constraints: Constraints) -> None:
        self._scorer = score.create_scorer(memoize=True)
        self._compute_gains = score.adapt_kernel(_compute_gains)
        self._constraints = constraints
        self._nodes = np.arange(score.variable_count, dtype=np.int32)
        self._term_offsets = score.term_variables.searchsorted(np.arange(len(self._nodes) + 1))
        self._terms = np.empty(MAX_TERMS, np.int32)
        self.get_fit = functools.lru_cache(_MAX_CACHED_GAINS // len(self._nodes))(self._fit_model)
        self._get_candidates = functools.cache(self._list_candidates)

    def _list_candidates(self, node: int) -> Ints:
        """Return the variables whose edge into `node` is neither forbidden nor required."""
        if not self._constraints:
            return self._nodes
        targets = np.full(len(self._nodes), node)
        is_allowed = self._constraints.allows_edges(self._nodes, targets)
        return self._nodes[is_allowed & ~self._constraints.requires_edges(self._nodes, targets)]

    def _fit_model(self, node: int, parents: ParentSet) -> LocalFit:
        gains = np.full(len(self._nodes), -math.inf)
        if len(parents) > MAX_TERMS:
            return LocalFit([], math.inf, gains)
        cost = self._compute_gains(
            self._scorer,
            node,
            np.array(sorted(parents), np.int32),
            self._get_candidates(node),
            self._term_offsets,
            self._terms,
            gains,
        )
        return LocalFit(self._terms[: len(parents)].tolist(), cost, gains.round(GAIN_DECIMALS))


@kernel
def _compute_gains(
    scorer: Scorer,
    node: int,
    parents: Ints,
    candidates: Ints,
    term_offsets: Ints,
    terms: Ints,
    gains: Floats,
) -> float:
    """Write the best term of each parent to `terms`, and the `gains` of `candidates`.

    Return the cost of that model.
    """
    parent_count = len(parents)
    for position in range(parent_count):
        terms[position] = term_offsets[parents[position]]
    cost = evaluate_cost(scorer, node, terms[:parent_count])
    for _ in range(_TERM_SELECTION_PASSES):
        for position in range(parent_count):
            best_term, parent = terms[position], parents[position]
            for term in range(term_offsets[parent], term_offsets[parent + 1]):
                if term != best_term:
                    terms[position] = term
                    trial_cost = evaluate_cost(scorer, node, terms[:parent_count])
                    if trial_cost < cost:
                        cost, best_term = trial_cost, term
            terms[position] = best_term

    position, last = 0, parent_count - 1
    for candidate in candidates:  # both `candidates` and `parents` are sorted
        while position < parent_count and parents[position] < candidate:
            position += 1
        if position < parent_count and parents[position] == candidate:
            terms[position], terms[last] = terms[last], terms[position]
            gains[candidate] = cost - evaluate_cost(scorer, node, terms[:last])
            terms[position], terms[last] = terms[last], terms[position]
        elif candidate != node and parent_count < MAX_TERMS:
            for term in range(term_offsets[candidate], term_offsets[candidate + 1]):
                terms[parent_count] = term
                gain = cost - evaluate_cost(scorer, node, terms[: parent_count + 1])
                gains[candidate] = max(gains[candidate], gain)
    return cost
