"""Combines the votes of the members into one probability per edge and per arrow."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from sepset.data.dataset import Dataset
from sepset.data.exclusions import DerivedColumn
from sepset.knowledge.constraints import Constraints
from sepset.runtime.arrays import Floats, Ints
from sepset.search.ensemble.calibration import CALIBRATION, PairEvidence, create_model_evidence
from sepset.search.ensemble.members import Ensemble, Member
from sepset.search.ensemble.predictors import FallbackPredictors
from sepset.search.ensemble.votes import Pair, compute_margins
from sepset.search.orientation.reasons import OrientationReason
from sepset.search.problem import Problem


@dataclass(frozen=True)
class EdgeProbabilities:
    """The probabilities of each pair (a, b), a < b, that is adjacent in some subsample."""

    ensemble: Ensemble
    constraints: Constraints
    pairs: Ints
    """The sorted pairs, which index every array of this class."""
    weights: Floats
    """Of shape (members, pairs)."""
    frequencies: Floats
    """The weighted frequencies of an edge, of a -> b and of b -> a, as three rows."""
    evidence: PairEvidence
    ambiguous_pairs: frozenset[Pair]
    """The pairs in an exact relation whose derived column is unknown, and may be either member."""

    @cached_property
    def pair_indices(self) -> dict[Pair, int]:
        """The inverse of `pairs`."""
        return {(a, b): index for index, (a, b) in enumerate(self.pairs.tolist())}

    @cached_property
    def adjacency(self) -> Floats:
        """The probability of an edge. It is 1 for a required edge."""
        probabilities = CALIBRATION.compute_adjacency_probabilities(self.evidence)
        return np.where(self.constraints.requires_adjacency(self.pairs), 1.0, probabilities)

    @cached_property
    def forward(self) -> Floats:
        """The probability of a -> b given an edge. It is 0 or 1 where the knowledge decides.

        It favors an arrow only if some subsample has that arrow.
        """
        has_forward, has_backward = self.frequencies[1:] > 0
        probabilities = CALIBRATION.compute_forward_probabilities(self.evidence)
        probabilities = probabilities.clip(
            np.where(has_backward, 0, 0.5), np.where(has_forward, 1, 0.5)
        )
        for pair in self.ambiguous_pairs & self.pair_indices.keys():
            probabilities[self.pair_indices[pair]] = 0.5
        return self._apply_knowledge(self.pairs, probabilities)

    @cached_property
    def direction_terms(self) -> Floats:
        """The log-odds of a -> b from the models, and then from each direction predictor."""
        return CALIBRATION.compute_direction_terms(self.evidence)

    @cached_property
    def directed_fraction(self) -> Floats:
        """The weighted fraction of the votes for an edge that have either arrow."""
        adjacent, forward, backward = self.frequencies
        return np.asarray((forward + backward) / np.maximum(adjacent, 1e-12))

    def get_pair_probabilities(self, a: int, b: int) -> tuple[float, float]:
        """Return the adjacency and forward probabilities of any pair with `a` < `b`."""
        if (index := self.pair_indices.get((a, b))) is None:
            return 0.0, float(self._apply_knowledge(np.array([[a, b]]), np.array([0.5]))[0])
        return float(self.adjacency[index]), float(self.forward[index])

    def _apply_knowledge(self, pairs: Ints, forward_probabilities: Floats) -> Floats:
        allows_forward = self.constraints.allows_edges(*pairs.T)
        is_decided = allows_forward != self.constraints.allows_edges(*pairs.T[::-1])
        return np.where(is_decided, allows_forward, forward_probabilities)

    def get_main_member(self, a: int, b: int) -> Member:
        """Return the member with the highest weight for any pair. Fallbacks count as one."""
        weights = _compute_weights(self.ensemble, np.array([[a, b]]))[:, 0]
        weights[len(self.ensemble.models) :] *= len(self.ensemble.fallbacks)
        return self.ensemble.members[int(weights.argmax())]

    def rank_reasons(self, source: int, target: int) -> list[OrientationReason]:
        """Return the reasons for source -> target in the subsamples, most frequent first."""
        weights = self.weights[:, self.pair_indices[min(source, target), max(source, target)]]
        totals: dict[OrientationReason, float] = {}
        for member, weight in zip(self.ensemble.members, weights.tolist(), strict=True):
            for reason, count in Counter(member.votes.reasons.get((source, target), ())).items():
                totals[reason] = totals.get(reason, 0.0) + weight * count
        return sorted(totals, key=totals.__getitem__, reverse=True)


def combine_votes(ensemble: Ensemble, problem: Problem) -> EdgeProbabilities:
    """Weight the votes of the members, and collect the evidence on each pair."""
    adjacent_pairs = {pair for member in ensemble.members for pair in member.votes.adjacencies}
    pairs = np.array(sorted(adjacent_pairs), np.int64).reshape(-1, 2)
    weights = _compute_weights(ensemble, pairs)
    member_frequencies = [member.votes.get_frequencies(pairs) for member in ensemble.members]
    weighted_frequencies = weights[:, None] * np.array(member_frequencies)

    model_count = len(ensemble.models)
    model_weight = weights[:model_count].sum(axis=0)
    model_frequencies = weighted_frequencies[:model_count].sum(axis=0)
    model_frequencies /= np.maximum(model_weight, 1e-12)
    margins = compute_margins(model_frequencies)
    if ensemble.fallbacks:
        predictors = FallbackPredictors(ensemble.fallbacks, pairs, problem, ensemble.row_order)
        evidence = PairEvidence(
            model_weight=model_weight,
            model_frequency=model_frequencies[0],
            model_margin=margins,
            adjacency_predictors=np.array(predictors.compute_adjacency_predictors()),
            direction_predictors=np.array(predictors.compute_direction_predictors()),
        )
    else:
        # Too few nodes fail for the fallbacks to run, so a low weight scales the margin down.
        margins *= np.minimum(2 * model_weight, 1)
        evidence = create_model_evidence(model_frequencies[0], margins)
    frequencies = weighted_frequencies.sum(axis=0)
    ambiguous_pairs = frozenset(_iter_ambiguous_pairs(problem.dataset))
    return EdgeProbabilities(
        ensemble, problem.constraints, pairs, weights, frequencies, evidence, ambiguous_pairs
    )


def _iter_ambiguous_pairs(dataset: Dataset) -> Iterator[Pair]:
    for reason in dataset.set_aside.values():
        if isinstance(reason, DerivedColumn) and reason.is_ambiguous:
            inputs = [i for i, name in enumerate(dataset.names) if name in reason.input_names]
            yield from combinations(inputs, 2)


def _compute_weights(ensemble: Ensemble, pairs: Ints) -> Floats:
    """Return the weights, of shape (members, pairs). A model must hold at both nodes."""

    def iter_weights() -> Iterator[Floats]:
        remainder = np.ones(len(pairs))
        for _, node_weights in ensemble.models:
            weight = remainder * node_weights[pairs].min(axis=1).clip(min=1e-9)
            remainder = remainder - weight
            yield weight
        for _ in ensemble.fallbacks:
            yield remainder / len(ensemble.fallbacks)

    return np.array(list(iter_weights()))
