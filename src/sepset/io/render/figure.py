"""The parts of a figure around the drawing of the graph: tiers, isolated nodes and the legend."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle, pairwise, product
from typing import NamedTuple

from sepset.graph.edges import SYMMETRIC_KINDS, Edge, EdgeKind
from sepset.graph.mixed_graph import MixedGraph
from sepset.io.dot_syntax import format_attributes

MUTED_COLOR = "#666666"
MAX_ISOLATED_NODES = 48
"""Further isolated nodes are only counted."""

_TIER_COLORS = ("#dcecf7", "#fdf3c9", "#d9f0e3", "#f5e1ec", "#fbe3cf", "#e6e3f3")
_ISOLATED_ROW_LENGTH = 70  # characters
_MAX_NAME_LENGTH = 60
_GLYPHS: dict[EdgeKind, str] = {
    "->": "──▸",
    "--": "───",
    "<->": "◂╌▸",
    "o->": "○─▸",
    "o-o": "○─○",
    "o-": "○──",
}
_DAG_MEANINGS = {
    "->": "direct effect",
    "--": "direct effect, direction not determined",
    "<->": "unmeasured common cause",
}
_PAG_MEANINGS = {
    "->": "direct or indirect effect",
    "--": "both affect the selection of the sample",
    "<->": "unmeasured common cause",
    "o->": "effect, unmeasured common cause, or both",
    "o-o": "adjacent, neither mark determined",
    "o-": "reverse effect, or selection",
}

LegendRow = tuple[str, str]
"""A symbol and its meaning."""


class TierLayout(NamedTuple):
    """The additions to the DOT source that draw the tiers."""

    statements: list[str]
    arcs: set[tuple[int, int]]
    """Each edge as (upper node, lower node). A symmetric edge must be written in that order."""


def list_edge_legend(graph: MixedGraph) -> list[LegendRow]:
    """Return a row for each edge kind in `graph`."""
    meanings = _PAG_MEANINGS if graph.kind == "pag" else _PAG_MEANINGS | _DAG_MEANINGS
    kinds = {edge.kind for edge in graph.edges}
    return [(glyph, meanings[kind]) for kind, glyph in _GLYPHS.items() if kind in kinds]


def list_style_legend(edge_styles: Mapping[Edge, Mapping[str, object]]) -> list[LegendRow]:
    """Return a row for each statistic that the labels, widths or colors of the edges encode."""
    labels = "".join(str(style.get("label", "")) for style in edge_styles.values())
    rows = [
        (("+0.50", "standardized coefficient"), "." in labels),
        (("90%", "probability of the direction"), "%" in labels),
        (("width", "probability of the edge"), bool(edge_styles)),
        (("orange", "negative coefficient"), "-" in labels),
    ]
    return [row for row, is_used in rows if is_used]


def find_isolated_nodes(graph: MixedGraph) -> list[str]:
    """Return the observed nodes without an edge, unless the graph has no edge at all."""
    endpoints = {name for edge in graph.edges for name in edge[:2]}
    return [node for node in graph.observed_nodes if node not in endpoints] if endpoints else []


def format_footer(
    isolated_nodes: Sequence[str], legend: Sequence[LegendRow], tiers: Sequence[Sequence[int]]
) -> str:
    """Return the DOT statement that puts the isolated nodes and the legends below the drawing."""
    blocks = [_format_isolated_nodes(isolated_nodes)] if isolated_nodes else []
    tier_cells = [
        _format_cell(f"Tier {index + 1}", f'bgcolor="{color}"')
        for index, (nodes, color) in enumerate(zip(tiers, cycle(_TIER_COLORS)))
        if nodes
    ]
    if tier_cells:
        blocks.append(_format_table([tier_cells], 'cellspacing="3" cellpadding="4"'))
    if legend:
        rows = (
            [_format_cell(symbol, 'align="right"'), _format_cell(f"  {meaning}", 'align="left"')]
            for symbol, meaning in legend
        )
        blocks.append(_format_table(list(rows), 'cellspacing="0" cellpadding="2"'))
    table = _format_table([[f"<td>{block}</td>"] for block in blocks], 'cellpadding="5"')
    return f"graph [fontsize=10, label=<{table}>]"


def plan_tier_layout(graph: MixedGraph, tiers: Sequence[Sequence[int]]) -> TierLayout:
    """Color each tier of node indices, and rank it below the previous one.

    A tier is one rank, unless it has inner paths. It is not a cluster, because Graphviz crashes on
    some ranked clusters.
    """
    statements = [
        f"{node}{format_attributes({'fillcolor': color})}"
        for nodes, color in zip(tiers, cycle(_TIER_COLORS))
        for node in nodes
    ]
    tiers = [nodes for nodes in tiers if nodes]
    if not tiers:
        return TierLayout(statements, set())
    import networkx as nx

    network = nx.DiGraph(
        (a, b) for a, b, kind in graph.indexed_edges if kind not in SYMMETRIC_KINDS
    )
    network.add_nodes_from(range(len(graph.nodes)))
    for earlier_nodes, later_nodes in pairwise(tiers):
        network.add_edges_from(product(earlier_nodes, later_nodes))
    if not nx.is_directed_acyclic_graph(network):  # a path leads back through nodes without a tier
        return TierLayout(statements, set())
    positions = {node: index for index, node in enumerate(nx.topological_sort(network))}
    arcs = {(a, b) if positions[a] < positions[b] else (b, a) for a, b, _ in graph.indexed_edges}
    network.add_edges_from(arcs)
    previous_nodes: Sequence[int] = ()
    for nodes in tiers:
        first_rank = [node for node in nodes if nx.ancestors(network, node).isdisjoint(nodes)]
        statements.append(f"{{rank=same; {' '.join(map(str, first_rank))}}}")
        statements += [
            f"{node} -> {first_rank[0]} [style=invis, weight=0]"
            for node in previous_nodes
            if arcs.isdisjoint(product([node], first_rank))
        ]
        previous_nodes = [node for node in nodes if nx.descendants(network, node).isdisjoint(nodes)]
    return TierLayout(statements, arcs)


def _format_isolated_nodes(nodes: Sequence[str]) -> str:
    rows, row_length = [[_format_cell("No edges:")]], 0
    for name in nodes[:MAX_ISOLATED_NODES]:
        text = name[:_MAX_NAME_LENGTH]
        if row_length and row_length + len(text) > _ISOLATED_ROW_LENGTH:
            rows.append([])
            row_length = 0
        rows[-1].append(_format_cell(text, f'border="1" style="rounded" color="{MUTED_COLOR}"'))
        row_length += len(text) + 5  # the padding of a cell
    if len(nodes) > MAX_ISOLATED_NODES:
        rows[-1].append(_format_cell(f"and {len(nodes) - MAX_ISOLATED_NODES:,} more"))
    tables = (_format_table([row], 'cellspacing="3" cellpadding="4"') for row in rows)
    return _format_table([[f"<td>{table}</td>"] for table in tables], 'cellpadding="0"')


def _format_cell(text: str, attributes: str = "") -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    # Graphviz expands escapes such as \N in an HTML-like label too.
    escaped = html.escape(printable.replace("\\", "\\\\")).replace("]", "&#93;")
    return f"<td {attributes}>{escaped}</td>"


def _format_table(rows: Sequence[Sequence[str]], attributes: str) -> str:
    body = "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    return f'<table border="0" {attributes}>{body}</table>'
