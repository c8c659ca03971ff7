"""The evidence of a score-based search: score differences and orientation reasons."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sepset.graph.edges import Edge
from sepset.knowledge.constraints import Constraints
from sepset.results.evidence import Evidence, EvidenceProvider
from sepset.results.outcome import Outcome
from sepset.runtime.messages import Message, render_messages
from sepset.search.orientation.messages import NotOriented
from sepset.search.orientation.reasons import NoiseReason
from sepset.search.permutation.scored_dag import ChangeKind, EdgeChange
from sepset.search.score_based.oriented_dag import OrientedDag


class _ScoreDifference(Message):
    score: str
    gain: float

    @property
    def magnitude(self) -> float:
        return abs(self.gain)

    @property
    def verb(self) -> str:
        return "improve" if self.gain > 0 else "worsen"


class PresentEdgeGain(_ScoreDifference):
    template = "The edge {verb}s the {score} score by {magnitude:,.1f}, after its penalty."


class AbsentEdgeGain(_ScoreDifference):
    template = "An edge would {verb} the {score} score by {magnitude:,.1f}."


class RequiredByKnowledge(Message):
    template = "The knowledge requires it."


class ForbiddenByKnowledge(Message):
    template = "The knowledge forbids it."


class OutlierDriven(Message):
    template = "It was removed, because the gain comes from a few rows."


class NotReached(Message):
    template = "The search did not select it."


class LowOverlap(Message):
    template = "Not testable: too few rows have both values."


class NoiseFavors(Message):
    template = (
        "The additive noise model favors {source} -> {target} by {margin_text}, and the residuals "
        "of {target} {verdict} the test of independence from its parents."
    )
    source: str
    target: str
    margin: float
    passes_test: bool

    @property
    def margin_text(self) -> str:
        return f"{self.margin:,.1f} in deviance" if math.isfinite(self.margin) else "a wide margin"

    @property
    def verdict(self) -> str:
        return "pass" if self.passes_test else "fail"


@dataclass(frozen=True)
class ScoreEvidenceProvider(EvidenceProvider):
    """Computes the gain of an edge in the causal order of the best DAG."""

    oriented: OrientedDag
    score_name: str
    constraints: Constraints
    low_overlap_pairs: Collection[frozenset[int]]

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        dag, indices = self.oriented.dag, self._indices
        parent, child = sorted((indices[a], indices[b]), key=dag.keys.__getitem__)
        if edge is None:
            return self._explain_absence(a, b, parent, child)
        change = self._changes.get(frozenset((parent, child)))
        if change and change.gain is not None:
            gain = PresentEdgeGain("Gaussian process", change.gain)
        else:
            gain = PresentEdgeGain(self.score_name, dag.compute_edge_gain(parent, child))
        adjacency: list[Message] = [gain]
        if self.constraints.requires_edges(np.array([parent]), np.array([child]))[0]:
            adjacency.append(RequiredByKnowledge())
        source, target = indices[edge.source], indices[edge.target]
        reason = self.oriented.orientation.reasons.get((source, target))
        return Evidence(
            a=a,
            b=b,
            edge=edge,
            adjacency=" ".join(render_messages(adjacency)),
            ground=reason.ground if reason else None,
            direction=str(self._explain_direction(source, target)),
            score_difference=gain.gain,
            residual_test=self._get_residual_test(source, target),
        )

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.oriented.orientation.names)}

    @cached_property
    def _changes(self) -> dict[frozenset[int], EdgeChange]:
        return {frozenset((each.parent, each.child)): each for each in self.oriented.dag.changes}

    def _explain_absence(self, a: str, b: str, parent: int, child: int) -> Evidence:
        pair = frozenset((parent, child))
        if pair in self.low_overlap_pairs:
            return Evidence(a=a, b=b, edge=None, adjacency=str(LowOverlap()))
        gain, change = self.oriented.dag.compute_edge_gain(parent, child), self._changes.get(pair)
        messages: list[Message] = [AbsentEdgeGain(self.score_name, gain)]
        if gain > 0:
            if not self.constraints.allows_edges(np.array([parent]), np.array([child]))[0]:
                messages.append(ForbiddenByKnowledge())
            elif change and change.kind is ChangeKind.REMOVED_AS_OUTLIER_DRIVEN:
                messages.append(OutlierDriven())
            else:
                messages.append(NotReached())
        adjacency = " ".join(render_messages(messages))
        return Evidence(a=a, b=b, edge=None, adjacency=adjacency, score_difference=gain)

    def _get_residual_test(self, a: int, b: int) -> Outcome | None:
        if (noise := self.oriented.noise) is None:
            return None
        return noise.residual_tests.get(b if a in noise.parent_sets[b] else a)

    def _explain_direction(self, a: int, b: int) -> Message:
        orientation, noise = self.oriented.orientation, self.oriented.noise
        reason, names = orientation.reasons.get((a, b)), orientation.names
        if reason and not isinstance(reason, NoiseReason):
            return orientation.explain_arrow(a, b)
        for source, target in (a, b), (b, a):
            if noise and (margin := noise.margins.get((source, target))):
                passes_test = noise.passes_residual_test(target)
                return NoiseFavors(names[source], names[target], margin, passes_test)
        return orientation.explain_arrow(a, b) if reason else NotOriented()
