"""The optimal adjustment set (O-set), which minimizes the asymptotic variance of the estimate.

Under causal sufficiency, it consists of the non-forbidden parents of the nodes on causal paths
(Henckel, Perković and Maathuis, 2022). With latent confounders it also contains collider paths,
and optimality can depend on the model parameters (Runge, 2021).
"""

from sepset.graph.adjustment import AdjustmentProblem
from sepset.graph.edges import TO_PARENT, TO_SPOUSE
from sepset.graph.partial_adjustment import PartialAdjustmentProblem
from sepset.graph.projection import compute_latent_projection
from sepset.graph.separators import NodeSet
from sepset.runtime.messages import Message


class NoCausalPath(Message):
    template = "The cause has no causal path to the outcome, so its effect is zero."


class NoOptimalSet(Message):
    template = (
        "No set is optimal: the valid set with minimum variance depends on the strengths of the "
        "latent confounders."
    )


class AncestralGraphOptimalityUnknown(Message):
    template = "No optimality criterion is available for a MAG or a PAG."


class SelectionOptimalityUnknown(Message):
    template = (
        "The set identifies the effect in the selected population. No optimality criterion is "
        "available with selection variables."
    )


class JointEffectOptimalityUnknown(Message):
    template = (
        "With latent confounders, no optimality criterion is available for multiple causes or "
        "outcomes."
    )


class PartialGraphOptimalityUnknown(Message):
    template = (
        "The adjustment set is valid in every DAG that it is reported for, but the set with "
        "minimum variance can depend on the undirected edges."
    )


def find_optimal_set(problem: AdjustmentProblem) -> NodeSet | None:
    """Return the optimal set, or else a valid set with a diagnostic, or None if no set is valid."""
    graph = problem.graph
    minimal_set = problem.find_set()
    if minimal_set is None:
        return None
    minimal_names = graph.get_names(minimal_set)
    if not problem.causal_path_nodes:
        return NodeSet(minimal_names, "minimal", NoCausalPath())
    if graph.kind in ("mag", "pag"):
        return NodeSet(minimal_names, "minimal", AncestralGraphOptimalityUnknown())
    if graph.selected:
        return NodeSet(minimal_names, "minimal", SelectionOptimalityUnknown())
    if isinstance(problem, PartialAdjustmentProblem):
        return _find_common_parent_set(problem, minimal_set)

    projection = compute_latent_projection(graph.representative)
    projected = AdjustmentProblem(projection, problem.x, problem.y)
    reachability = projection.reachability
    causal_nodes = projected.causal_path_nodes.union(problem.y)
    parents = reachability.get_neighbors(causal_nodes, TO_PARENT) - projected.excluded_nodes
    spouses = reachability.get_neighbors(causal_nodes, TO_SPOUSE) - projected.excluded_nodes
    if not spouses and projected.check_set(sorted(parents)):
        return NodeSet(graph.get_names(parents), "optimal")
    if len(set(problem.x)) > 1 or len(set(problem.y)) > 1:
        return NodeSet(minimal_names, "minimal", JointEffectOptimalityUnknown())
    return _extend_along_collider_paths(projected, causal_nodes, parents)


def _find_common_parent_set(problem: PartialAdjustmentProblem, minimal_set: set[int]) -> NodeSet:
    """Return a valid set with the non-forbidden parents of the causal path nodes, if one exists.

    It is "optimal" if it is the O-set of every DAG. The fallback is `minimal_set`.
    """
    graph = problem.graph
    causal_nodes = problem.causal_path_nodes
    parents = problem.definite_causal_parents - problem.forbidden_nodes
    nodes = problem.find_set(sorted(parents - problem.excluded_nodes))
    if nodes is None:
        return NodeSet(graph.get_names(minimal_set), "minimal", PartialGraphOptimalityUnknown())
    if nodes == parents and problem.has_invariant_causal_paths and causal_nodes >= set(problem.y):
        return NodeSet(graph.get_names(nodes), "optimal")
    return NodeSet(graph.get_names(nodes), "valid", PartialGraphOptimalityUnknown())


def _extend_along_collider_paths(
    problem: AdjustmentProblem, causal_nodes: set[int], parents: set[int]
) -> NodeSet:
    """Return Runge's O-set. Its kind is "optimal" if it is optimal for all model parameters."""
    graph, excluded_nodes = problem.graph, problem.excluded_nodes
    reachability = graph.reachability
    all_nodes = set(range(len(graph.nodes)))
    ancestors = reachability.find_reachable([*problem.x, *problem.y], TO_PARENT) - excluded_nodes

    # A collider is valid if it is in `ancestors`, or is d-separated from x given `ancestors`.
    open_colliders = reachability.find_reachable(ancestors, TO_PARENT)
    x_connected = reachability.find_d_connected(problem.x, all_nodes, open_colliders, ancestors)
    invalid_colliders = (x_connected - ancestors) | excluded_nodes
    colliders = (
        reachability.find_reachable(causal_nodes, TO_SPOUSE, invalid_colliders) - causal_nodes
    )
    collider_parents = reachability.get_neighbors(colliders, TO_PARENT) - excluded_nodes
    o_set = parents | colliders | collider_parents

    # Each node of the O-set must have an edge into a collider path within `ancestors`, or be
    # d-separated from x given the other nodes.
    ancestral_colliders = reachability.find_reachable(
        causal_nodes, TO_SPOUSE, all_nodes - ancestors
    )
    exempt_nodes = reachability.get_neighbors(ancestral_colliders, TO_PARENT | TO_SPOUSE)
    is_optimal = _is_unique_valid_set(problem, o_set) or (
        all(
            reachability.is_separated([node], problem.x, o_set - {node})
            for node in o_set - exempt_nodes
        )
        and not _has_valid_spouse_extension(problem, causal_nodes, colliders, o_set)
    )
    if is_optimal:
        return NodeSet(graph.get_names(o_set), "optimal")
    return NodeSet(graph.get_names(o_set), "valid", NoOptimalSet())


def _has_valid_spouse_extension(
    problem: AdjustmentProblem, causal_nodes: set[int], colliders: set[int], o_set: set[int]
) -> bool:
    """Return whether a valid set contains a spouse outside `o_set` and its collider path."""
    reachability = problem.graph.reachability
    path_nodes = causal_nodes | colliders
    other_nodes = set(range(len(problem.graph.nodes))) - path_nodes
    spouses = reachability.get_neighbors(path_nodes, TO_SPOUSE) - problem.excluded_nodes - o_set
    for spouse in spouses:
        for start in reachability.get_neighbors([spouse], TO_SPOUSE) & path_nodes:
            path = reachability.find_shortest_path([start], causal_nodes, TO_SPOUSE, other_nodes)
            if problem.find_set([spouse, *(path or [])[:-1]]) is not None:
                return True
    return False


def _is_unique_valid_set(problem: AdjustmentProblem, nodes: set[int]) -> bool:
    """Return whether `nodes` is the only valid adjustment set."""
    other_nodes = set(range(len(problem.graph.nodes))) - problem.excluded_nodes - nodes
    if problem.find_set() != nodes:
        return False
    return all(problem.find_set([node]) is None for node in other_nodes)
