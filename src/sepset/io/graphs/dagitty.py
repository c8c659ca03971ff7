"""The writer for dagitty syntax. `parser.parse_graph` is the reader."""

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.syntax import format_node_statement, quote_name
from sepset.io.graphs.capabilities import check_names

_HEADERS_BY_KIND = {
    "cpdag": "pdag",
    "pdag": "pdag",
    "partial": "pdag",
    "mixed": "pdag",
    "mag": "mag",
    "pag": "pag",
}
_EDGE_SYMBOLS = {"o->": "@->", "o-o": "@-@", "o-": "@--"}


def format_dagitty(graph: CausalGraph) -> str:
    """Return `graph` in dagitty syntax, with the nodes before the edges."""
    check_names(graph, "dagitty", r'[\x00-\x1f\x7f]|\\("|\Z)')
    header = _HEADERS_BY_KIND.get(graph.kind, "dag")
    nodes = [format_node_statement(node, graph.get_role(node)) for node in graph.nodes]
    edges = [
        f"{quote_name(source)} {_EDGE_SYMBOLS.get(kind, kind)} {quote_name(target)}"
        for source, target, kind in graph.edges
    ]
    # dagitty has no header for a partial graph, and ignores graph attributes other than `bb`.
    attributes = ['kind="partial"'] if graph.kind == "partial" else []
    return "\n".join([header + " {", *attributes, *nodes, *edges, "}\n"])
