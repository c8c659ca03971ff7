"""Orients the v-structures of PC and SGS, and resolves conflicts between them by strength."""

from collections.abc import Sequence

from sepset.runtime.messages import Message
from sepset.search.constraint.triples import COLLIDER_CONFIG, UnshieldedTriples
from sepset.search.orientation.reasons import ColliderReason, KnowledgeReason
from sepset.search.orientation.state import Orientation


class VStructure(Message):
    template = "{x} -> {middle} <- {y}"
    x: str
    y: str
    middle: str


class VStructuresTied(Message):
    template = "The v-structures {first} and {second} conflict, and have equal strength."
    first: VStructure
    second: VStructure


class VStructureOverridden(Message):
    template = "The v-structure {rejected} conflicts with the stronger v-structure {accepted}."
    rejected: VStructure
    accepted: VStructure


class VStructureForbidden(Message):
    template = "The tests indicate the v-structure {rejected}, but the knowledge forbids it."
    rejected: VStructure


class VStructureClosesCycle(Message):
    template = "The v-structure {rejected} would close a cycle with stronger orientations."
    rejected: VStructure


class OpposedVStructures(Message):
    template = "v-structures orient the edge in both directions"


def make_v_structure(names: Sequence[str], x: int, y: int, middle: int) -> VStructure:
    """Return the named v-structure x -> middle <- y, with its parents in index order."""
    return VStructure(names[min(x, y)], names[max(x, y)], names[middle])


def orient_v_structures(orientation: Orientation, triples: UnshieldedTriples) -> None:
    """Orient the colliders by decreasing strength. Record a conflict for each rejected one."""
    names, nodes = orientation.names, triples.nodes.tolist()
    for row, opposed_row, (a, b) in triples.opposed_colliders:
        difference = triples.strength[row] - triples.strength[opposed_row]
        if abs(difference) <= COLLIDER_CONFIG.tie_tolerance:
            first = make_v_structure(names, *nodes[row])
            second = make_v_structure(names, *nodes[opposed_row])
            orientation.freeze_edge(a, b, VStructuresTied(first, second))
    parents = orientation.graph.parents
    for row in triples.ranked_colliders:
        x, y, middle = nodes[row]
        if x not in parents[middle] or y not in parents[middle]:
            _orient_v_structure(orientation, x, y, middle)


def find_confounded_pairs(triples: UnshieldedTriples) -> list[tuple[int, int]]:
    """Return the edges that two strong colliders orient in opposite directions."""
    strength = triples.strength
    return [
        pair
        for row, opposed_row, pair in triples.opposed_colliders
        if min(strength[row], strength[opposed_row]) > COLLIDER_CONFIG.min_confounding_strength
    ]


def _orient_v_structure(orientation: Orientation, x: int, y: int, middle: int) -> None:
    """Orient x -> middle <- y, except for frozen edges. Orient neither if one closes a cycle."""
    parents = [parent for parent in (x, y) if (parent, middle) not in orientation.frozen]
    for parent in parents:
        if orientation.has_directed_path(middle, parent):
            rejected = make_v_structure(orientation.names, x, y, middle)
            message = _explain_rejection(orientation, rejected, parent, middle)
            orientation.record_conflict(parent, middle, message)
            return
    for parent in parents:
        if parent in orientation.graph.undirected[middle]:
            other_parent = y if parent == x else x
            orientation.orient_edge(parent, middle, ColliderReason(other_parent))


def _explain_rejection(
    orientation: Orientation, rejected: VStructure, parent: int, middle: int
) -> Message:
    match orientation.reasons.get((middle, parent)):
        case KnowledgeReason():
            return VStructureForbidden(rejected)
        case ColliderReason(other_parent):
            accepted = make_v_structure(orientation.names, middle, other_parent, parent)
            return VStructureOverridden(rejected, accepted)
        case _:
            return VStructureClosesCycle(rejected)
