"""GML, through networkx."""

import re

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.projection import add_latent_parents
from sepset.io.graphs.attributes import select_node_names
from sepset.io.graphs.capabilities import check_names, check_structure
from sepset.io.graphs.networkx_graphs import (
    decode_networkx,
    encode_networkx,
    make_library_error,
)
from sepset.runtime.errors import InputError

_KEYWORD_PATTERN = re.compile(
    r'(?i)"[^"]*"|\b(graph|node|edge|directed|multigraph|id|label|name|source|target)\b'
)


def format_gml(graph: CausalGraph) -> str:
    """Return `graph` as GML."""
    import networkx as nx

    check_names(graph, "gml", r"^(\(\)|\[\]|_networkx_list_start)$")
    return "".join(f"{line}\n" for line in nx.generate_gml(encode_networkx(graph)))


def format_dowhy_gml(graph: CausalGraph) -> str:
    """Return GML with a latent confounder for each `<->`, because DoWhy supports only DAGs."""
    if graph.kind != "admg":
        check_structure(CausalGraph(graph.edges), "dowhy", ["->"])
        graph.require_kind("dag", "cpdag", "pdag", "partial")
    check_structure(CausalGraph(nodes=graph.selected, selected=graph.selected), "dowhy", [])
    return format_gml(add_latent_parents(graph))


def parse_gml(text: str) -> CausalGraph:
    """Parse GML. The name of a node is its attribute `name`, or its label, or its id."""
    import networkx as nx

    # networkx would ignore `Edge [...]` or `Directed 1` as unknown attributes.
    text = _KEYWORD_PATTERN.sub(lambda match: match[0].lower() if match[1] else match[0], text)
    try:
        network = nx.parse_gml(text, label="id")
    except nx.NetworkXError as error:
        message = re.sub(r"(.*) at \((\d+), \d+\)", r"Line \2: \1.", str(error), flags=re.DOTALL)
        raise make_library_error(message) from None
    except (TypeError, AttributeError, ValueError, IndexError, RecursionError):
        raise InputError("Invalid GML: the entries are not nested as a graph.") from None
    for *_, attributes in network.edges(data=True):
        graphics = attributes.get("graphics")
        if isinstance(graphics, dict) and "yfiles" in text[:100].lower():  # yEd draws the marks
            attributes["arrowtail"] = graphics.get("sourceArrow", "none")
            attributes["arrowhead"] = graphics.get("targetArrow", "none")
    names = select_node_names(network.nodes, ["name", "label"], has_opaque_ids=True)
    return decode_networkx(network, names)
