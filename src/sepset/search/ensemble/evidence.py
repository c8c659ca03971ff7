"""The evidence of the default search: probabilities, strengths, score gains and reasons."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sepset.data.dataset import Dataset
from sepset.graph.edges import Edge
from sepset.results.evidence import Evidence, EvidenceProvider
from sepset.runtime.messages import Message
from sepset.search.ensemble.members import Member
from sepset.search.ensemble.predictors import DirectionPredictors
from sepset.search.ensemble.strength import estimate_strength
from sepset.search.ensemble.thresholding import ThresholdedGraph, are_premises_drawn
from sepset.search.orientation.reasons import KnowledgeReason
from sepset.search.score_based.evidence import ScoreEvidenceProvider


class ArrowWithheld(Message):
    template = "Neither direction is probable enough for an arrow."


class DerivedColumnUnknown(Message):
    template = (
        "Both columns are in an exact relation, and the data do not show which of its columns was "
        "computed from the others. Pass that column in `exclude`."
    )


class OrientedInSubsamples(Message):
    template = "That pattern is from the subsamples. The drawn graph does not contain all of it."


class MemberOutvoted(Message):
    template = "That is one score on all rows. The votes of all scores and subsamples decide."


class DirectionTerms(Message):
    template = (
        "In log-odds for {source} -> {target}: {models:+z.1f} from the models that hold, "
        "{votes:+z.1f} from the votes of the other scores, {neighbors:+z.1f} from the other edges "
        "of both columns, {independence:+z.1f} from marginal independences, and "
        "{distribution:+z.1f} from the distribution of the pair."
    )
    source: str
    target: str
    models: float
    votes: float
    neighbors: float
    independence: float
    distribution: float


@dataclass(frozen=True)
class EnsembleEvidenceProvider(EvidenceProvider):
    """Adds the probabilities to the evidence of the member with the highest weight for a pair."""

    result: ThresholdedGraph
    dataset: Dataset
    low_overlap_pairs: Collection[frozenset[int]]

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        probabilities, x, y = self.result.probabilities, self._indices[a], self._indices[b]
        pair = min(x, y), max(x, y)
        member = probabilities.get_main_member(*pair)
        evidence = self._providers[id(member)].explain_pair(a, b, edge)
        if edge is None and frozenset(pair) in self.low_overlap_pairs:
            return evidence
        adjacency_probability, forward = probabilities.get_pair_probabilities(*pair)
        adjacency, gain = evidence.adjacency, evidence.score_difference or 0.0
        if adjacency_probability < 1 and (gain > 0) != bool(edge) and self._is_allowed(pair):
            adjacency += f" {MemberOutvoted()}"
        return replace(
            evidence,
            adjacency=adjacency,
            direction=self._explain_direction(edge, evidence.direction) if edge else "",
            adjacency_probability=adjacency_probability,
            forward_probability=forward if x < y else 1 - forward,
            strength=self._estimate_strength(member, x, y) if edge else None,
        )

    def _is_allowed(self, pair: tuple[int, int]) -> bool:
        return bool(self.result.probabilities.constraints.allows_adjacency(np.array([pair]))[0])

    def _explain_direction(self, edge: Edge, member_text: str) -> str:
        orientation = self.result.orientation
        arrow = self._indices[edge.source], self._indices[edge.target]
        is_ambiguous = (min(arrow), max(arrow)) in self.result.probabilities.ambiguous_pairs
        if is_ambiguous and edge.kind == "--":
            return str(DerivedColumnUnknown())
        is_withheld = (min(arrow), max(arrow)) in self.result.withheld_pairs
        reason, sentences = orientation.reasons.get(arrow), [member_text]
        if is_withheld and arrow not in orientation.frozen:
            sentences = [str(ArrowWithheld())]
        elif reason and not are_premises_drawn(orientation.graph, *arrow, reason):
            sentences.append(str(OrientedInSubsamples()))
        has_votes = is_withheld or (reason and not isinstance(reason, KnowledgeReason))
        if has_votes and self.result.probabilities.ensemble.fallbacks:
            sentences.append(str(self._describe_direction_terms(edge, *arrow)))
        return " ".join(sentences)

    def _describe_direction_terms(self, edge: Edge, source: int, target: int) -> DirectionTerms:
        probabilities = self.result.probabilities
        index = probabilities.pair_indices[min(source, target), max(source, target)]
        signed_terms = probabilities.direction_terms[:, index] * (1 if source < target else -1)
        model_term, *fallback_terms = signed_terms.tolist()
        terms = DirectionPredictors(*fallback_terms)
        return DirectionTerms(
            edge.source,
            edge.target,
            models=model_term,
            votes=float(terms.subsample_margin + terms.optimum_margin),
            neighbors=float(terms.neighbor_margin),
            independence=float(terms.marginal_independence),
            distribution=float(terms.pair_score),
        )

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.dataset.names)}

    @cached_property
    def _providers(self) -> dict[int, ScoreEvidenceProvider]:
        """By the identity of the member."""
        probabilities = self.result.probabilities
        return {
            id(member): ScoreEvidenceProvider(
                self.result.get_member_fit(member),
                member.score_name,
                probabilities.constraints,
                self.low_overlap_pairs,
            )
            for member in probabilities.ensemble.members
        }

    def _estimate_strength(self, member: Member, x: int, y: int) -> float | None:
        """Regress on the parents in the graph. The member's DAG orients the undirected edges."""
        graph, keys = self.result.orientation.graph, member.dag.keys

        def is_parent(node: int, child: int) -> bool:
            is_undirected = node in graph.undirected[child]
            return bool(keys[node] < keys[child]) if is_undirected else node in graph.parents[child]

        source, target = (x, y) if is_parent(x, y) else (y, x)
        covariates = [
            node for node in sorted(graph.adjacent[target] - {source}) if is_parent(node, target)
        ]
        use_ranks = member.score_name != "linear"
        return estimate_strength(self.dataset, source, target, covariates, use_ranks=use_ranks)
