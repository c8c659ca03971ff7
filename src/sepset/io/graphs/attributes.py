"""The node and edge attributes that have a causal meaning in DOT, GML, GraphML and networkx."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import (
    Edge,
    Mark,
    make_edge,
    make_edge_from_marks,
    parse_edge_symbol,
    parse_edge_type,
)
from sepset.graph.indexed_graph import NodeRole
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

Attributes: TypeAlias = Mapping[str, Any]

ROLE_ATTRIBUTES: dict[NodeRole | None, dict[str, str]] = {
    "latent": {"observed": "no"},  # as in DoWhy
    "selected": {"selected": "yes"},
    None: {},
}
"""The attributes with which the writers declare each role."""

_ROLES_BY_FLAG: dict[str, NodeRole] = {
    "selected": "selected",
    "selection": "selected",
    "latent": "latent",
    "unobserved": "latent",
    "hidden": "latent",
}
NODE_ATTRIBUTE_NAMES = ("name", "label", "observed", *_ROLES_BY_FLAG)
EDGE_ATTRIBUTE_NAMES = ("kind", "type", "directed", "dir", "arrowtail", "arrowhead", "style")

_MARKS_BY_ARROW_SHAPE: dict[str, Mark] = {
    "none": "tail",
    "odot": "circle",
    "transparent_circle": "circle",  # yEd
}
_FALSE_VALUES = ("no", "false", "0", "0.0")
_UNSET_VALUES = ("", "none", "nan", "na")
_GENERATED_ID_PATTERN = re.compile(r"(n\d+::)*n?\d+")


def build_graph(
    nodes: Mapping[str, Attributes], edges: Iterable[Edge], declared_kinds: Iterable[object]
) -> CausalGraph:
    """Return the graph of `edges`, with the roles that the attributes of `nodes` declare."""
    roles = {node: _get_role(attributes) for node, attributes in nodes.items() if attributes}
    graph = CausalGraph(
        edges,
        nodes=nodes,
        latent=[node for node, role in roles.items() if role == "latent"],
        selected=[node for node, role in roles.items() if role == "selected"],
    )
    return graph.with_first_valid_kind(declared_kinds)


def build_attributed_graph(
    nodes: Mapping[Hashable, Attributes],
    edges: Iterable[tuple[Hashable, Hashable, Attributes]],
    names: Mapping[Hashable, str],
    *,
    is_directed: bool,
    declared_kind: object,
) -> CausalGraph:
    """Return the graph in which `names` replaces the node IDs, and attributes define the marks."""
    if duplicates := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"More than one node is named {format_names(duplicates)}.")
    visible_edges = [
        _build_edge(names[source], names[target], _lowercase(attributes), is_directed)
        for source, target, attributes in edges
        if "invis" not in str(attributes.get("style"))
    ]
    named_nodes = {names[node]: attributes for node, attributes in nodes.items()}
    return build_graph(named_nodes, visible_edges, [declared_kind])


def select_node_names(
    nodes: Mapping[Hashable, Attributes], keys: Iterable[str], *, has_opaque_ids: bool = False
) -> dict[Hashable, str]:
    """Return the name of each node ID.

    If the IDs are generated, such as 0 or n0, it is the first attribute in `keys` that is set.
    """
    names = {node: str(node) for node in nodes}
    if has_opaque_ids or all(map(_GENERATED_ID_PATTERN.fullmatch, names.values())):
        for node, attributes in nodes.items():
            values = (attributes.get(key) for key in keys)
            names[node] = str(next((value for value in values if value not in (None, "")), node))
    return names


def _get_role(attributes: Attributes) -> NodeRole | None:
    values = _lowercase(attributes)
    if "suid" in values:  # Cytoscape saves the state of its editor under these names
        values = {key: values[key] for key in values.keys() - {"selected", "hidden"}}
    for flag, role in _ROLES_BY_FLAG.items():
        if values.get(flag, "") not in (*_FALSE_VALUES, *_UNSET_VALUES):
            return role
    return "latent" if values.get("observed") in _FALSE_VALUES else None


def _build_edge(source: str, target: str, attributes: dict[str, str], is_directed: bool) -> Edge:
    if kind := attributes.get("kind"):
        return make_edge(source, target, parse_edge_symbol(kind) or parse_edge_type(kind) or kind)
    edge_type = attributes.get("type") or attributes.get("edge_type", "")
    if symbol := parse_edge_type(edge_type) or (edge_type != "-" and parse_edge_symbol(edge_type)):
        return make_edge(source, target, symbol)
    if directed := attributes.get("directed"):
        is_directed = directed not in _FALSE_VALUES
    tail_shape, head_shape = attributes.get("arrowtail", ""), attributes.get("arrowhead", "")
    default_direction = "forward" if is_directed else "none"
    if tail_shape and head_shape:  # Tetrad and yEd state both marks without `dir`
        default_direction = "both"
    direction = attributes.get("dir") or default_direction
    if direction not in ("forward", "back", "both", "none"):
        raise InputError(f"The edge from {source!r} to {target!r} has unknown dir={direction!r}.")
    source_mark: Mark = "tail"
    target_mark: Mark = "tail"
    if direction in ("back", "both"):
        source_mark = _MARKS_BY_ARROW_SHAPE.get(tail_shape, "arrow")
    if direction in ("forward", "both"):
        target_mark = _MARKS_BY_ARROW_SHAPE.get(head_shape, "arrow")
    return make_edge_from_marks(source, target, source_mark, target_mark)


def _lowercase(attributes: Attributes) -> dict[str, str]:
    return {
        str(key).lower(): str(value).strip().lower()
        for key, value in attributes.items()
        if value is not None
    }
