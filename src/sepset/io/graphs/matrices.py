"""Adjacency matrices. Libraries use conflicting encodings, so the convention is always explicit."""

import csv
import io
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import MARKS, EdgeKind, Mark
from sepset.io.csv_escaping import escape_cell
from sepset.io.graphs.capabilities import check_structure
from sepset.io.labeled_matrices import parse_matrix, read_matrix
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_choice

MAX_NODES = 25_000
"""Bounds the dense int8 matrix to 625 MB."""

EdgeCodes: TypeAlias = dict[EdgeKind, tuple[int, int]]
"""The entries ([source, target], [target, source]) for each edge kind."""


def _build_edge_codes(mark_codes: dict[Mark, int], *, mark_at_row_node: bool) -> EdgeCodes:
    """Return the codes of a convention in which each entry encodes one endpoint mark."""
    edge_codes: EdgeCodes = {}
    for kind, (source_mark, target_mark) in MARKS.items():
        codes = mark_codes[source_mark], mark_codes[target_mark]
        edge_codes[kind] = codes if mark_at_row_node else codes[::-1]
    return edge_codes


CONVENTIONS: dict[str, EdgeCodes] = {
    "causal-learn": _build_edge_codes({"tail": -1, "arrow": 1, "circle": 2}, mark_at_row_node=True),
    "pcalg-cpdag": {"->": (0, 1), "--": (1, 1)},
    "pcalg-pag": _build_edge_codes({"tail": 3, "arrow": 2, "circle": 1}, mark_at_row_node=False),
    "lingam": {"->": (0, 1)},
    "gcastle": {"->": (1, 0), "--": (1, 1)},
    "gadjid": {"->": (1, 0), "--": (2, 2)},
}
_WEIGHTED_CONVENTIONS = ("lingam", "gcastle", "pcalg-cpdag")
_KINDS_BY_CONVENTION = {"pcalg-cpdag": ["cpdag"], "pcalg-pag": ["pag"]}


def encode_matrix(graph: CausalGraph, convention: str) -> Ints:
    """Return the adjacency matrix of `graph`. For "lingam", every weight is 1."""
    check_choice("convention", convention, CONVENTIONS)
    edge_codes = CONVENTIONS[convention]
    check_structure(graph, convention, edge_codes)
    node_count = len(graph.nodes)
    if node_count > MAX_NODES:
        raise InputError(
            f"An adjacency matrix supports at most {MAX_NODES:,} nodes, got {node_count:,}. "
            "Use an edge list."
        )
    matrix = np.zeros((node_count, node_count), np.int8)
    for source, target, kind in graph.indexed_edges:
        matrix[source, target], matrix[target, source] = edge_codes[kind]
    return matrix


def decode_matrix(matrix: Any, convention: str, nodes: Iterable[str] | None) -> CausalGraph:
    """Decode `matrix`. The names are `nodes`, or the labels of a data frame, or X1, X2, ..."""
    check_choice("convention", convention, CONVENTIONS)
    entries, labels = read_matrix(matrix)
    names = labels if nodes is None else list(map(str, nodes))
    if labels and sorted(names or ()) == sorted(labels):
        names = labels
    return _decode_entries(entries, convention, names)


def _decode_entries(entries: Floats, convention: str, names: list[str] | None) -> CausalGraph:
    node_count = len(entries)
    if names is None:
        names = [f"X{index + 1}" for index in range(node_count)]
    if not node_count == len(names) == len(set(names)):
        raise InputError(f"The matrix requires {node_count} distinct names, one for each row.")
    if convention in _WEIGHTED_CONVENTIONS:
        # Two different nonzero weights are kept, and rejected below: they are not one edge.
        is_weight = np.isfinite(entries) & ((entries.T == 0) | (entries == entries.T))
        entries = np.where(is_weight, entries != 0, entries)
    elif convention == "gadjid":  # gadjid accepts an undirected edge with a 2 in only one entry.
        entries = np.where((entries.T == 2) & (entries == 0), 2, entries)
    kinds_by_codes: dict[tuple[float, float], EdgeKind]
    kinds_by_codes = {codes: kind for kind, codes in CONVENTIONS[convention].items()}
    edges = []
    for a, b in np.argwhere(np.triu((entries != 0) | (entries.T != 0))).tolist():
        forward, backward = entries.item(a, b), entries.item(b, a)
        if (forward, backward) in kinds_by_codes:
            edges.append((names[a], names[b], kinds_by_codes[forward, backward]))
        elif (backward, forward) in kinds_by_codes:
            edges.append((names[b], names[a], kinds_by_codes[backward, forward]))
        else:
            raise InputError(
                f"The entries {forward:g} and {backward:g} for {names[a]!r} and {names[b]!r} "
                f"encode no edge in the convention {convention!r}."
            )
    graph = CausalGraph(edges, nodes=names)
    return graph.with_first_valid_kind(_KINDS_BY_CONVENTION.get(convention, []))


def format_matrix_csv(graph: CausalGraph, convention: str) -> str:
    """Return the adjacency matrix as CSV, with the names as row and column labels."""
    labels = list(map(escape_cell, graph.nodes))
    rows = encode_matrix(graph, convention).tolist()
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(["", *labels])
    writer.writerows([label, *row] for label, row in zip(labels, rows, strict=True))
    return buffer.getvalue()


def parse_matrix_csv(text: str, convention: str) -> CausalGraph:
    """Parse a delimited or space-separated matrix with optional column and row labels."""
    entries, labels = parse_matrix(text)
    return _decode_entries(entries, convention, labels)
