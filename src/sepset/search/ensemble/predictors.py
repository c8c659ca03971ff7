"""What predicts the edges and arrows where no model holds. `calibration.py` has their weights.

Each predictor is an array with one entry per pair (a, b). A direction predictor is positive if it
favors a -> b, and changes its sign when a and b are exchanged.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sepset.data.rows import sample_systematically
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.scores.gaussian import GaussianScore
from sepset.search.ensemble.marginal_independence import compare_arrowhead_evidence
from sepset.search.ensemble.members import Member
from sepset.search.ensemble.partial_effects import estimate_partial_effects
from sepset.search.ensemble.votes import Votes, compute_margins
from sepset.search.orientation.state import orient_equivalence_class
from sepset.search.pairwise.direction_score import compute_direction_score
from sepset.search.problem import Problem
from sepset.search.series.lead_lag import compute_lead_score


@dataclass(frozen=True)
class PredictorConfig:
    """Defines the predictors. The calibration is valid only for these values."""

    min_frequency: float = 0.5
    """A pair with a lower frequency of an edge does not count as adjacent."""
    effect_offset: float = 0.02
    """Added to a partial correlation before the logarithm. Its standard error at 2,500 rows."""
    reference_row_count: int = 1000
    """Up to it, misspecification is rarely significant."""
    min_pair_row_count: int = 50
    max_pair_row_count: int = 1500
    max_scored_pair_count: int = 300
    """A pair score takes about 10 ms, so a graph with more edges has none."""
    pair_score_scale: float = 3.0
    """The log-odds at which a pair score saturates. It ignores the other variables."""


PREDICTOR_CONFIG = PredictorConfig()


class AdjacencyPredictors(NamedTuple):
    """The predictors of an edge."""

    intercept: Floats
    frequency: Floats
    """Of the edge, over all scores and subsamples."""
    log_effect: Floats
    """Of the partial correlation in a flexible regression, times `frequency`. It discounts the
    votes for an edge that only misspecification explains."""
    log_row_count: Floats
    """More rows make more misspecification significant."""


class DirectionPredictors(NamedTuple):
    """The predictors of an arrow, each from -1 to 1."""

    subsample_margin: Floats
    """The margin of the votes of the rank scores."""
    optimum_margin: Floats
    """The margin among the best DAGs of the scores, which random restarts can miss."""
    neighbor_margin: Floats
    """How much more often the other edges of a point away from it than those of b."""
    marginal_independence: Floats
    """If b -> a, a would depend on every neighbor of b. This is the evidence that it does not."""
    pair_score: Floats
    """The score of `direction` or, for series, of which of the two leads the other."""


@dataclass(frozen=True)
class FallbackPredictors:
    """The predictors of `pairs`, from the votes of the fallback scores and from the table."""

    fallbacks: Sequence[Member]
    pairs: Ints
    problem: Problem
    row_order: Ints

    def compute_adjacency_predictors(self) -> AdjacencyPredictors:
        """Return the predictors of an edge."""
        config, frequencies = PREDICTOR_CONFIG, self._frequencies
        is_forward = compute_margins(frequencies).round(9) >= 0
        arrows = np.where(is_forward[:, None], self.pairs, self.pairs[:, ::-1])
        effects = estimate_partial_effects(
            self.problem.table, self.row_order, arrows, self._is_adjacent, self.problem.executor
        )
        row_count, ones = self.fallbacks[0].dag.score.row_count, np.ones(len(self.pairs))
        return AdjacencyPredictors(
            intercept=ones,
            frequency=frequencies[0],
            log_effect=frequencies[0] * np.log(effects + config.effect_offset),
            log_row_count=ones * math.log(max(row_count / config.reference_row_count, 1)),
        )

    def compute_direction_predictors(self) -> DirectionPredictors:
        """Return the predictors of an arrow."""
        return DirectionPredictors(
            subsample_margin=compute_margins(self._rank_frequencies),
            optimum_margin=self._compute_optimum_margins(),
            neighbor_margin=self._compute_neighbor_margins(),
            marginal_independence=self._compute_marginal_independence(),
            pair_score=self._compute_pair_scores(),
        )

    @cached_property
    def _frequencies(self) -> Floats:
        return self._average_frequencies(self.fallbacks)

    @cached_property
    def _is_adjacent(self) -> Bools:
        return np.asarray(self._frequencies[0] >= PREDICTOR_CONFIG.min_frequency)

    @cached_property
    def _rank_members(self) -> Sequence[Member]:
        """The rank scores, or all scores if the table is too wide for them."""
        return [each for each in self.fallbacks if each.score_name == "rank"] or self.fallbacks

    @cached_property
    def _rank_frequencies(self) -> Floats:
        """An edge that only the other scores have counts as undirected."""
        frequencies = self._average_frequencies(self._rank_members)
        frequencies[0] = np.maximum(frequencies[0], self._frequencies[0])
        return frequencies

    def _average_frequencies(self, members: Sequence[Member]) -> Floats:
        frequencies = [member.votes.get_frequencies(self.pairs) for member in members]
        return np.asarray(np.mean(frequencies, axis=0))

    def _compute_optimum_margins(self) -> Floats:
        votes, names = Votes(len(self.fallbacks)), self.problem.dataset.names
        for member in self.fallbacks:
            graph = member.dag.to_pdag()
            votes.add_orientation(orient_equivalence_class(graph, names, self.problem.constraints))
        return compute_margins(votes.get_frequencies(self.pairs))

    def _compute_neighbor_margins(self) -> Floats:
        """An arrow that the knowledge forces is no evidence on the others, and is left out."""
        allows_edges, (a, b) = self.problem.constraints.allows_edges, self.pairs.T
        is_free = allows_edges(a, b) & allows_edges(b, a)
        adjacent, forward, backward = self._rank_frequencies * is_free
        net, size = forward - backward, len(self.problem.dataset.names)
        outflows = np.bincount(a, net, size) - np.bincount(b, net, size)
        degrees = np.bincount(a, adjacent, size) + np.bincount(b, adjacent, size)
        # One undirected pseudo-edge shrinks the mean of a node with few edges.
        margins_of_a = (outflows[a] - net) / (degrees[a] - adjacent + 1)
        margins_of_b = (outflows[b] + net) / (degrees[b] - adjacent + 1)
        return np.asarray((margins_of_a - margins_of_b) / 2)

    def _compute_marginal_independence(self) -> Floats:
        score = self._rank_members[-1].dag.score
        assert isinstance(score, GaussianScore)
        evidence, edges = np.zeros(len(self.pairs)), self.pairs[self._is_adjacent].tolist()
        evidence[self._is_adjacent] = compare_arrowhead_evidence(score, edges, self.pairs.tolist())
        return evidence

    def _compute_pair_scores(self) -> Floats:
        config, table = PREDICTOR_CONFIG, self.problem.table
        scores = np.zeros(len(self.pairs))
        if table.window:  # the levels of autocorrelated series do not fit the pair model
            series, is_present = (
                self.problem.constraints.series,
                ~table.lags[self.pairs].any(axis=1),
            )
            for index in np.flatnonzero(self._is_adjacent & is_present):
                scores[index] = compute_lead_score(table, series, *self.pairs[index].tolist())
            return np.tanh(scores)
        if self._is_adjacent.sum() <= config.max_scored_pair_count:
            is_numeric = ~table.is_categorical[self.pairs].any(axis=1)
            indices = np.flatnonzero(self._is_adjacent & is_numeric)
            scores[indices] = self.problem.executor.map(
                lambda pair: _score_pair(table, self.row_order, pair),
                self.pairs[indices].tolist(),
                "Scoring pairs",
            )
        return np.asarray(np.tanh(scores / config.pair_score_scale))


def _score_pair(table: Table, row_order: Ints, pair: list[int]) -> float:
    config = PREDICTOR_CONFIG
    rows = row_order[table.find_complete_rows(pair)[row_order]]
    if len(rows) < config.min_pair_row_count:
        return 0.0
    rows = sample_systematically(rows, config.max_pair_row_count)
    x, y = (table.get_column(variable)[rows] for variable in pair)
    if min(len(np.unique(x)), len(np.unique(y))) <= 2:
        return 0.0
    return compute_direction_score(x, y).score
