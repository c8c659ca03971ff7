"""The evidence of DirectLiNGAM for each pair, and its conflicts with the knowledge."""

import math
from dataclasses import dataclass
from functools import cached_property

from sepset.graph.edges import Edge
from sepset.mechanisms.additive_noise import MIN_ODDS
from sepset.results.evidence import Conflict, Evidence, EvidenceProvider, Ground
from sepset.results.outcome import Outcome
from sepset.runtime.arrays import Floats
from sepset.runtime.messages import Message
from sepset.search.diagnostics import OrientedByKnowledge
from sepset.search.functional.lingam.orientation import DirectionVerdict, OrientedModel

_GROUNDS: dict[DirectionVerdict, Ground] = {
    DirectionVerdict.NOISE: "noise",
    DirectionVerdict.KNOWLEDGE: "knowledge",
}


class ParentNotSelected(Message):
    template = "{predecessor} precedes {child} in the causal order, and is not a parent: {outcome}."
    predecessor: str
    child: str
    outcome: Outcome


class SignificantEdgeForbidden(Message):
    template = (
        "The knowledge forbids {predecessor} -> {child}, but the two are dependent given the "
        "parents of {child}. {outcome}."
    )
    predecessor: str
    child: str
    outcome: Outcome


class EdgeForbidden(Message):
    template = (
        "{predecessor} precedes {child} in the causal order, and the knowledge forbids "
        "{predecessor} -> {child}."
    )
    predecessor: str
    child: str


class ParentSelected(Message):
    template = "{parent} is a parent of {child}: {outcome}."
    parent: str
    child: str
    outcome: Outcome


class CoefficientEstimated(ParentSelected):
    template = (
        ParentSelected.template + " A unit increase in {parent} changes {child} by {slope:.3g}."
    )
    slope: float


class OrientedByNonGaussianNoise(Message):
    template = (
        "The noise is non-Gaussian, and favours {parent} -> {child} over its reverse by a "
        "log-likelihood ratio of {log_ratio:,.1f}."
    )
    parent: str
    child: str
    log_ratio: float


class NoiseIsGaussian(Message):
    template = "The noise of both variables is too close to Gaussian to identify the direction."


class OddsBelowThreshold(Message):
    template = (
        "The noise does not identify the direction: the log-likelihood ratio of {parent} -> "
        "{child} to its reverse is {log_ratio:,.1f}, and an arrow requires odds of {min_odds} to 1."
    )
    parent: str
    child: str
    log_ratio: float
    min_odds: float = MIN_ODDS


class OrderIsAmbiguous(Message):
    template = (
        "The noise is too close to Gaussian to order {child} and a neighbor that is also adjacent "
        "to {parent}. In the reverse order, this edge may be absent."
    )
    parent: str
    child: str


class DirectionTested(Message):
    template = (
        "{reason} Normality tests of the noise, at level {alpha:.2g}: p = {parent_log_p:p_value} "
        "for {parent}, p = {child_log_p:p_value} for {child}."
    )
    reason: Message
    alpha: float
    parent: str
    parent_log_p: float
    child: str
    child_log_p: float


class RequiredEdgeNotSignificant(Message):
    template = "The knowledge requires an edge that the data do not show. {outcome}."
    outcome: Outcome


class NoiseFavorsForbiddenDirection(Message):
    template = "The noise favours {cause} -> {effect}, which the knowledge forbids."
    cause: str
    effect: str


@dataclass(frozen=True)
class LingamEvidenceProvider(EvidenceProvider):
    """Computes evidence from the fitted model. It holds no rows."""

    oriented: OrientedModel
    standard_deviations: Floats

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        model = self.oriented.model
        names = model.test.names
        parent, child = sorted((self._indices[a], self._indices[b]), key=model.order.index)
        outcome = model.test_predecessor(parent, child)
        adjacency: Message
        if (parent, child) in model.suppressed_edges:
            # The test rejects independence, so its conditioning set is not a separating set.
            adjacency = EdgeForbidden(names[parent], names[child])
            return Evidence(a=a, b=b, edge=None, adjacency=str(adjacency))
        if edge is None:
            adjacency = ParentNotSelected(names[parent], names[child], outcome)
            return Evidence(a=a, b=b, edge=None, adjacency=str(adjacency), test=outcome)

        direction = self.oriented.directions[parent, child]
        if direction.is_oriented:
            slope = self._compute_unstandardized_slope(parent, child)
            adjacency = CoefficientEstimated(names[parent], names[child], outcome, slope)
        else:
            slope = None
            adjacency = ParentSelected(names[parent], names[child], outcome)
        return Evidence(
            a=a,
            b=b,
            edge=edge,
            adjacency=str(adjacency),
            test=outcome,
            ground=_GROUNDS.get(direction.verdict),
            direction=str(self._explain_direction(parent, child)),
            coefficient=slope,
        )

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.oriented.model.test.names)}

    def _compute_unstandardized_slope(self, parent: int, child: int) -> float:
        slope = self.oriented.model.coefficients[child][parent]
        return float(slope * self.standard_deviations[child] / self.standard_deviations[parent])

    def _explain_direction(self, parent: int, child: int) -> Message:
        names, log_p = self.oriented.model.test.names, self.oriented.normality_log_p
        verdict, log_ratio = self.oriented.directions[parent, child]
        reason: Message
        match verdict:
            case DirectionVerdict.NOISE:
                reason = OrientedByNonGaussianNoise(names[parent], names[child], log_ratio)
            case DirectionVerdict.KNOWLEDGE:
                reason = OrientedByKnowledge()
            case DirectionVerdict.GAUSSIAN_NOISE:
                reason = NoiseIsGaussian()
            case DirectionVerdict.LOW_ODDS:
                reason = OddsBelowThreshold(names[parent], names[child], log_ratio)
            case DirectionVerdict.AMBIGUOUS_ORDER:
                reason = OrderIsAmbiguous(names[parent], names[child])
        alpha = self.oriented.normality_alpha
        return DirectionTested(
            reason, alpha, names[parent], log_p[parent], names[child], log_p[child]
        )


def find_knowledge_conflicts(oriented: OrientedModel, alpha: float) -> list[Conflict]:
    """Return a conflict for each pair on which the data contradict the knowledge."""
    model = oriented.model
    names = model.test.names
    conflicts = []
    message: Message
    for (parent, child), (verdict, log_ratio) in oriented.directions.items():
        if verdict is not DirectionVerdict.KNOWLEDGE:
            continue
        outcome = model.test_predecessor(parent, child)
        if outcome.p_value > alpha:
            message = RequiredEdgeNotSignificant(outcome)
        elif log_ratio < -math.log(MIN_ODDS):
            message = NoiseFavorsForbiddenDirection(names[child], names[parent])
        else:
            continue
        conflicts.append(Conflict(names[parent], names[child], message))
    for parent, child in sorted(model.suppressed_edges):
        outcome = model.test_predecessor(parent, child)
        message = SignificantEdgeForbidden(names[parent], names[child], outcome)
        conflicts.append(Conflict(names[parent], names[child], message))
    return conflicts
