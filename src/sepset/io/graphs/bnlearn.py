"""bnlearn model strings, such as [A][B|A][C|A:B]."""

import re

from sepset.graph.causal_graph import CausalGraph
from sepset.io.graphs.capabilities import check_names, check_structure
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_FAMILY_PATTERN = re.compile(
    r"\[(?P<node>[^\[\]|:]+)(?:\|(?P<parents>[^\[\]|]+))?\]|(?P<invalid>\S)"
)


def format_model_string(graph: CausalGraph) -> str:
    """Return the model string of `graph`, which must have only directed edges."""
    check_names(graph, "bnlearn", r"[\[\]|:\r]|\A\s|\s\Z")
    check_structure(graph, "bnlearn", ["->"])
    parents_by_node: dict[str, list[str]] = {node: [] for node in graph.nodes}
    for source, target, _ in graph.edges:
        parents_by_node[target].append(source)
    families = (
        f"[{node}|{':'.join(parents)}]" if parents else f"[{node}]"
        for node, parents in parents_by_node.items()
    )
    return "".join(families) + "\n"


def parse_model_string(text: str) -> CausalGraph:
    """Parse a model string, which can be quoted as R prints it."""
    text = re.sub(r'\A(\s*+)(?:\[1\] )?"(.*)"\s*\Z', r"\1\2", text, flags=re.DOTALL)
    nodes, edges = [], []
    for match in _FAMILY_PATTERN.finditer(text):
        if match["invalid"]:
            line_number = 1 + text.count("\n", 0, match.start())
            raise InputError(f"Line {line_number}: expected [node] or [node|parent:parent].")
        node = match["node"].strip()
        nodes.append(node)
        if match["parents"]:
            edges += [(parent.strip(), node) for parent in match["parents"].split(":")]
    if undeclared_names := sorted({parent for parent, _ in edges}.difference(nodes)):
        raise InputError(
            f"The parent {format_names(undeclared_names)} has no [node] entry. Separate the "
            "parents of a node by colons, as in [C|A:B]."
        )
    return CausalGraph(edges, nodes=nodes)
