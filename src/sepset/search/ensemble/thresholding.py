"""The graph of the probable edges, with the arrows that reach `min_probability`."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.equivalence import find_extension
from sepset.graph.pdag import Pdag
from sepset.runtime.messages import Message
from sepset.search.ensemble.combination import EdgeProbabilities
from sepset.search.ensemble.members import Member
from sepset.search.ensemble.votes import Pair
from sepset.search.orientation.reasons import ColliderReason, MeekReason, OrientationReason
from sepset.search.orientation.state import Orientation
from sepset.search.problem import Problem
from sepset.search.score_based.oriented_dag import OrientedDag

MIN_ADJACENCY_PROBABILITY = 0.5  # minimizes the expected number of wrong adjacencies
MAX_DIRECTED_FRACTION = 0.2
"""Of the votes, up to which an undirected edge counts as undirected in the equivalence class. It is
the risk that the default `min_probability` accepts for an arrow."""


class ArrowClosesCycle(Message):
    template = (
        "{source} -- {target} stays undirected: {source} -> {target} would close a cycle with more "
        "probable arrows."
    )
    source: str
    target: str


@dataclass(frozen=True)
class ThresholdedGraph:
    """The output of the orient step of the default search."""

    probabilities: EdgeProbabilities
    orientation: Orientation
    withheld_pairs: Collection[Pair]
    """The undirected edges that many subsamples direct, unlike those of an equivalence class."""
    graph: CausalGraph

    def get_member_fit(self, member: Member) -> OrientedDag:
        """Return the DAG of `member`, with the arrows and the reasons of the ensemble."""
        fit = self.probabilities.ensemble.selected_fit
        is_selected_model = any(member is model for model, _ in self.probabilities.ensemble.models)
        noise = fit.noise if is_selected_model and member.dag is fit.dag else None
        return OrientedDag(member.dag, self.orientation, fit.header, noise)


def threshold_probabilities(
    probabilities: EdgeProbabilities, problem: Problem, min_probability: float
) -> ThresholdedGraph:
    """Orient by the knowledge, and then by decreasing probability. No rule adds further arrows."""
    names, pairs = problem.dataset.names, list(probabilities.pair_indices)
    indices = np.flatnonzero(probabilities.adjacency >= MIN_ADJACENCY_PROBABILITY)
    orientation = Orientation(Pdag(len(names), [(*pairs[i], "--") for i in indices]), names)
    orientation.apply_knowledge(problem.constraints)
    forward = probabilities.forward[indices]
    confidences = np.maximum(forward, 1 - forward)
    for position in np.argsort(-confidences.round(9), kind="stable").tolist():
        source, target = pairs[indices[position]][:: 1 if forward[position] > 0.5 else -1]
        is_undirected = target in orientation.graph.undirected[source]
        if confidences[position] < min_probability:
            break
        if not is_undirected or (source, target) in orientation.frozen:
            continue
        if orientation.has_directed_path(target, source):
            orientation.freeze_edge(source, target, ArrowClosesCycle(names[source], names[target]))
        else:
            orientation.orient_edge(source, target, probabilities.rank_reasons(source, target)[0])
    for arrow, reason in orientation.reasons.items():
        if not are_premises_drawn(orientation.graph, *arrow, reason):
            reasons = probabilities.rank_reasons(*arrow)
            drawn = (
                each for each in reasons if are_premises_drawn(orientation.graph, *arrow, each)
            )
            orientation.reasons[arrow] = next(drawn, reason)

    withheld_pairs = {
        pairs[index]
        for index in indices[probabilities.directed_fraction[indices] > MAX_DIRECTED_FRACTION]
        if pairs[index][1] in orientation.graph.undirected[pairs[index][0]]
    }
    graph = orientation.to_graph(problem.dataset.header)
    if _may_hide_v_structure(orientation.graph, withheld_pairs):
        graph = CausalGraph.from_validated(graph.nodes, graph.edges, "partial")
    return ThresholdedGraph(probabilities, orientation, withheld_pairs, graph)


def are_premises_drawn(graph: Pdag, source: int, target: int, reason: OrientationReason) -> bool:
    """Return whether `graph` has the arrows from which `reason` derives source -> target."""
    match reason:
        case ColliderReason(other_parent):
            return other_parent in graph.parents[target] - graph.adjacent[source]
        case MeekReason(1, (c,)):
            return c in graph.parents[source]
        case MeekReason(2, (c,)):
            return c in graph.children[source] & graph.parents[target]
        case MeekReason(3, (c, d)):
            return {c, d} <= graph.parents[target]
        case MeekReason(4, (c, d)):
            return d in graph.children[c] & graph.parents[target]
    return True


def _may_hide_v_structure(graph: Pdag, withheld_pairs: Collection[Pair]) -> bool:
    """Return whether reading `graph` as a PDAG would deny a v-structure that it may have."""
    for a, b in withheld_pairs:
        for source, middle in (a, b), (b, a):
            possible_parents = graph.parents[middle] | graph.undirected[middle]
            if possible_parents - graph.adjacent[source] - {source}:
                return True
    return find_extension(graph) is None
