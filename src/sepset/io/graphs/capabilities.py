"""Checks that an output format can represent a graph without loss."""

import re
from collections.abc import Collection

from sepset.graph.mixed_graph import MixedGraph
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_REMEDY = "Use format 'csv' or 'json', which represent every graph."


def check_names(graph: MixedGraph, format: str, invalid_pattern: str) -> None:
    """Raise InputError if a node name contains a match of `invalid_pattern`."""
    if invalid_names := [name for name in graph.nodes if re.search(invalid_pattern, name)]:
        raise InputError(
            f"Format {format!r} cannot represent the name {format_names(invalid_names)}. {_REMEDY}"
        )


def check_structure(graph: MixedGraph, format: str, edge_kinds: Collection[str]) -> None:
    """Raise InputError for a kind not in `edge_kinds`, parallel edges, or unobserved nodes."""
    for source, target, kind in graph.indexed_edges:
        pair_edges = graph.get_edges_by_index(source, target)
        if kind not in edge_kinds or len(pair_edges) > 1:
            description = " together with ".join(map(str, pair_edges))
            raise InputError(
                f"Format {format!r} cannot represent the edge {description}. {_REMEDY}"
            )
    for role, nodes in ("latent", graph.latent), ("selected", graph.selected):
        if nodes:
            names = format_names(sorted(nodes))
            raise InputError(f"Format {format!r} cannot represent {names} as {role}. {_REMEDY}")
