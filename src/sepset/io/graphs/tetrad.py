"""Tetrad's text format for graphs."""

import re
from collections.abc import Collection

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge, make_edge, parse_edge_symbol
from sepset.io.graphs.attributes import build_graph
from sepset.io.graphs.capabilities import check_names
from sepset.runtime.errors import InputError

_EDGE_SYMBOLS = {"->": "-->", "--": "---", "o-": "o--"}
_NODE_TEMPLATES = {"latent": "({})", "selected": "[{}]", None: "{}"}
_ROLES_BY_BRACKETS = {"()": "latent", "[]": "selected"}
_EDGE_PATTERN = re.compile(r"(?:\d+\.\s+)?(\S.*?)\s([-<o]-[->o])\s+(.+)")
_EDGE_PROPERTIES = ("dd", "nl", "pd", "pl")
_FREQUENCIES_PATTERN = re.compile(r"\s(?:\[|\(prob)")
_EDGE_FRAGMENT_PATTERN = re.compile(r"^\d|-[->]|<-")
_SECTION_PATTERN = re.compile(r"(Graph \w+(?: \w+)?|\w+ triples[^:]*):(.*)", re.IGNORECASE)


def format_tetrad(graph: CausalGraph) -> str:
    """Return `graph` in Tetrad's format, with (latent) and [selected] nodes."""
    check_names(graph, "tetrad", r"""[\s;,]|^(\(.*\)|\[.*\]|".*"|'.*')$""")
    nodes = ";".join(_NODE_TEMPLATES[graph.get_role(node)].format(node) for node in graph.nodes)
    lines = ["Graph Nodes:", nodes, "", "Graph Edges:"]
    for edge_number, (source, target, kind) in enumerate(graph.edges, start=1):
        lines.append(f"{edge_number}. {source} {_EDGE_SYMBOLS.get(kind, kind)} {target}")
    if graph_kind := graph.explicit_kind:
        lines += ["", "Graph Attributes:", f"Kind: {graph_kind}"]
    return "\n".join(lines) + "\n"


def parse_tetrad(text: str) -> CausalGraph:
    """Parse the nodes, edges and kind. Other sections and trailing free text are ignored."""
    nodes: dict[str, dict[str, bool]] = {}
    edges: list[Edge] = []
    declared_kinds: list[str] = []
    section = "graph edges"
    lines = [line.strip() for line in text.split("\n")]
    for line_index, line in enumerate(lines):
        if heading := _SECTION_PATTERN.fullmatch(line):
            section, line = heading[1].lower(), heading[2].strip()
        if section == "graph nodes" and not _EDGE_PATTERN.fullmatch(line):
            nodes |= _parse_nodes(line)
        elif section in ("graph nodes", "graph edges") and line:
            if match := _EDGE_PATTERN.fullmatch(line):
                edges.append(_parse_edge(match, nodes, line_index + 1))
            elif edges and not lines[line_index - 1] and not _EDGE_FRAGMENT_PATTERN.search(line):
                break  # Free text follows the edges after a blank line.
            else:
                raise InputError(f"Line {line_index + 1}: expected an edge such as '1. A --> B'.")
        elif section == "graph attributes" and line.lower().startswith("kind:"):
            declared_kinds = line.lower().split()[1:]
    return build_graph(nodes, edges, declared_kinds)


def _parse_nodes(line: str) -> dict[str, dict[str, bool]]:
    """Parse a node list. Spaces separate the names only if it has no other separator."""
    separators = ";" if ";" in line else "," if "," in line else r"\s"
    field_pattern = rf' *+"[^"]*"(?![^{separators}])|[^{separators}]+'
    nodes = {}
    for field in re.findall(field_pattern, line):
        name = field.strip()
        role = _ROLES_BY_BRACKETS.get(name[:1] + name[-1:])
        if name := _unquote(name[1:-1] if role else name):
            nodes[name] = {role: True} if role else {}
    return nodes


def _parse_edge(match: re.Match[str], nodes: Collection[str], line_number: int) -> Edge:
    """Return the edge of a match of `_EDGE_PATTERN`. Without a node list, every name is valid."""
    source, symbol, target = match[1].strip(), match[2], match[3]
    if _unquote(target) not in nodes:  # edge properties and bootstrap frequencies can follow it
        words = _FREQUENCIES_PATTERN.split(target, maxsplit=1)[0].rstrip().split(" ")
        while len(words) > 1 and words[-1] in ("", *_EDGE_PROPERTIES):
            words.pop()
        target = " ".join(words)
    source, target = _unquote(source), _unquote(target)
    for name in source, target:
        if nodes and name not in nodes:
            raise InputError(f"Line {line_number}: undeclared node {name!r}.")
    return make_edge(source, target, parse_edge_symbol(symbol) or symbol)


def _unquote(name: str) -> str:
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'" else name
