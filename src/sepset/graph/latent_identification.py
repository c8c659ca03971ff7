"""Identification of an effect that no adjustment set identifies, in a DAG or an ADMG.

Both criteria are conditional on covariates. They are sound, and do not cover every effect that the
do-calculus identifies.
"""

from collections.abc import Collection
from typing import NamedTuple

from sepset.graph.adjustment import AdjustmentProblem
from sepset.graph.edges import TO_CHILD, TO_PARENT
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.separators import find_separator


class IdentifyingSets(NamedTuple):
    """The nodes that satisfy a criterion."""

    nodes: set[int]
    """The mediators or the instruments."""
    covariates: set[int]


def find_front_door_set(problem: AdjustmentProblem) -> IdentifyingSets | None:
    """Return minimal mediators that satisfy the front-door criterion (Pearl, 1995), or None.

    The covariates are none, or else all observed ancestors of the outcome that are not descendants
    of the treatment.
    """
    graph, x, y = problem.graph, problem.x, problem.y
    reachability = graph.reachability
    ancestors = reachability.find_reachable(y, TO_PARENT) - graph.latent_indices
    treatment_back_doors = _remove_outgoing_edges(graph, x).reachability

    def find_unconfounded(mediators: set[int], covariates: set[int]) -> set[int]:
        back_doors = _remove_outgoing_edges(graph, mediators).reachability
        return {node for node in mediators if back_doors.is_separated([node], y, [*x, *covariates])}

    def intercepts_paths(mediators: set[int]) -> bool:
        return reachability.find_reachable(x, TO_CHILD, excluded=mediators).isdisjoint(y)

    for covariates in set(), ancestors - reachability.find_reachable(x, TO_CHILD):
        mediators = {
            node
            for node in problem.causal_path_nodes.difference(y, graph.latent_indices)
            if treatment_back_doors.is_separated(x, [node], covariates)
        }
        # Removing a mediator restores its edges, which can only open paths of the others.
        while (unconfounded := find_unconfounded(mediators, covariates)) != mediators:
            mediators = unconfounded
        if intercepts_paths(mediators):
            for node in sorted(mediators, key=graph.nodes.__getitem__):
                others = mediators - {node}
                if intercepts_paths(others) and find_unconfounded(others, covariates) == others:
                    mediators = others
            return IdentifyingSets(mediators, covariates)
    return None


def find_instruments(problem: AdjustmentProblem) -> IdentifyingSets | None:
    """Return conditional instruments that share the fewest covariates, or None.

    Given the covariates, an instrument is d-connected to the treatment, and is d-separated from the
    outcome without the causal paths (van der Zander, Textor and Liśkiewicz, 2015).
    """
    graph, x, y = problem.graph, problem.x, problem.y
    back_doors = problem.back_door_graph.reachability
    excluded = problem.excluded_nodes | graph.reachability.find_reachable(x, TO_CHILD)

    def is_relevant(node: int, given: Collection[int]) -> bool:
        return not graph.reachability.is_separated([node], x, given)

    covariates_by_instrument = {}
    for node in sorted(set(range(len(graph.nodes))) - excluded, key=graph.nodes.__getitem__):
        covariates = find_separator(back_doors, (y, [node], []), excluded)
        if covariates is not None and is_relevant(node, covariates):
            covariates_by_instrument[node] = covariates
    if not covariates_by_instrument:
        return None
    covariates = min(covariates_by_instrument.values(), key=len)
    instruments = {
        node
        for node in covariates_by_instrument.keys() - covariates
        if back_doors.is_separated([node], y, covariates)
    }
    for node in sorted(instruments, key=graph.nodes.__getitem__):
        if not is_relevant(node, covariates | instruments - {node}):
            instruments.remove(node)
    return IdentifyingSets(instruments, covariates)


def _remove_outgoing_edges(graph: MixedGraph, nodes: Collection[int]) -> MixedGraph:
    edges = [
        edge
        for edge, (source, _, kind) in zip(graph.edges, graph.indexed_edges, strict=True)
        if not (kind == "->" and source in nodes)
    ]
    return MixedGraph.from_validated(graph.nodes, edges, graph.kind)
