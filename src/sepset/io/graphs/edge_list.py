"""Edge lists in CSV, with the columns source, kind and target.

A row with no target declares an isolated node, which its kind can declare `latent` or
`selected`. The column `graph` declares the graph kind if it cannot be inferred from the edges.
"""

import csv
import io
from collections.abc import Sequence

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edge_tables import EdgeRow, read_edge_rows
from sepset.graph.edges import Edge, make_edge
from sepset.io.csv_escaping import escape_cell, unescape_cell
from sepset.io.delimited_rows import iter_row_candidates
from sepset.io.graphs.attributes import build_graph
from sepset.io.graphs.networkx_graphs import EdgeStatistics
from sepset.runtime.errors import InputError


def format_edge_list(graph: CausalGraph, edge_attributes: EdgeStatistics = ()) -> str:
    """Return `graph` as CSV, with the edges before the isolated and unobserved nodes.

    `edge_attributes` has one dict per edge. Each key with a value other than None becomes a column.
    """
    columns = ["source", "kind", "target"]
    rows = [
        {"source": escape_cell(source), "kind": kind, "target": escape_cell(target)}
        for source, target, kind in graph.edges
    ]
    rows += [
        {"source": escape_cell(node), "kind": graph.get_role(node) or ""}
        for node in graph.isolated_or_unobserved_nodes
    ]
    if edge_attributes:
        columns += [
            key
            for key in edge_attributes[0]
            if any(attributes[key] is not None for attributes in edge_attributes)
        ]
        for row, attributes in zip(rows, edge_attributes, strict=False):
            row.update(attributes)
    if graph_kind := graph.explicit_kind:
        columns.append("graph")
        for row in rows:
            row["graph"] = graph_kind
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return buffer.getvalue()


def parse_edge_list(text: str) -> CausalGraph:
    """Parse a delimited edge list."""
    return build_edge_list_graph(parse_edge_rows(text))


def parse_edge_rows(text: str) -> list[EdgeRow]:
    """Return the rows of a delimited edge list."""
    for rows in iter_row_candidates(text):
        if (edge_rows := read_edge_rows(rows, unescape_cell)) is not None:
            return edge_rows
    raise InputError(
        "Line 1: an edge list requires the columns source and target, or rows such as a,->,b. For "
        "an adjacency matrix, pass its convention as the format."
    )


def build_edge_list_graph(rows: Sequence[EdgeRow]) -> CausalGraph:
    """Return the graph of `rows`. As in bnlearn, opposite edges without marks are undirected."""
    unmarked_pairs = {(row.source, row.target) for row in rows if row.is_edge and not row.mark}
    nodes: dict[str, dict[str, bool]] = {}
    edges: list[Edge] = []
    for line_number, source, target, is_edge, mark, _ in rows:
        for name in filter(None, (source, target)):
            attributes = nodes.setdefault(name, {})
            if mark in ("latent", "selected"):
                attributes[mark] = True
        if not is_edge:
            continue
        try:
            default_symbol = "--" if (target, source) in unmarked_pairs else "->"
            edges.append(make_edge(source, target, mark or default_symbol))
        except InputError as error:
            raise InputError(f"Line {line_number}: {error}") from None
    return build_graph(nodes, edges, [row.cells.get("graph") for row in rows[:1]])
