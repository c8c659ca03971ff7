"""GraphML, through networkx."""

import warnings
from xml.etree import ElementTree

from sepset.graph.causal_graph import CausalGraph
from sepset.io.graphs.attributes import build_attributed_graph, select_node_names
from sepset.io.graphs.capabilities import check_names
from sepset.io.graphs.networkx_graphs import EdgeStatistics, encode_networkx, make_library_error
from sepset.runtime.errors import InputError

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_MARK_KEYS = ("directed", "arrowtail", "arrowhead")


def format_graphml(graph: CausalGraph, statistics: EdgeStatistics = ()) -> str:
    """Return `graph` as GraphML. The ID and the attribute `name` of a node are its name."""
    import networkx as nx

    check_names(graph, "graphml", r"[\x00-\x1f\x85\u2028\u2029\ufffe\uffff]")
    network = encode_networkx(graph, statistics)
    nx.set_node_attributes(network, {node: node for node in network}, "name")  # as in igraph
    return "".join(f"{line}\n" for line in nx.generate_graphml(network))


def parse_graphml(text: str) -> CausalGraph:
    """Parse GraphML. If the node IDs are generated, `name` or `label` has the node's name."""
    import networkx as nx

    try:
        root = ElementTree.fromstring(text.lstrip())
        _check_single_graph(root)
        _move_marks_to_data(root)
        with warnings.catch_warnings(action="ignore"):  # about ports and keys without a type
            document = ElementTree.tostring(root, "unicode")
            network = nx.parse_graphml(document, edge_key_type=str, force_multigraph=True)
    except ElementTree.ParseError as error:
        line_number = error.position[0] + text[: -len(text.lstrip())].count("\n")
        raise InputError(f"Line {line_number}: {str(error).partition(':')[0]}.") from None
    except InputError:
        raise
    except (nx.NetworkXError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise make_library_error(f"Invalid GraphML: {error}") from None
    except RecursionError:
        raise InputError("The GraphML exceeds the limit on nesting depth.") from None
    node_defaults, edge_defaults = (
        defaults if isinstance(defaults := network.graph.get(key), dict) else {}
        for key in ("node_default", "edge_default")
    )
    nodes = {node: node_defaults | attributes for node, attributes in network.nodes.items()}
    return build_attributed_graph(
        nodes,
        [(a, b, edge_defaults | attributes) for a, b, attributes in network.edges(data=True)],
        select_node_names(nodes, ["name", "label"]),
        is_directed=True,
        declared_kind=network.graph.get("kind"),
    )


def _check_single_graph(root: ElementTree.Element) -> None:
    """Raise InputError for the content that networkx would drop or invent."""
    if root.tag.rpartition("}")[2] != "graphml":
        raise InputError("This is XML, but not GraphML.")
    if (graph_count := len(root.findall(".//{*}graph"))) != 1:
        raise InputError(
            f"The file must contain one graph, without nested graphs or groups, not {graph_count}."
        )
    node_ids = {node.get("id") for node in root.iterfind(".//{*}node")}
    if None in node_ids:
        raise InputError("A node has no id.")
    for edge in root.iterfind(".//{*}edge"):
        for node_id in edge.get("source"), edge.get("target"):
            if node_id not in node_ids:
                raise InputError(f"An edge refers to the undeclared node {node_id!r}.")


def _move_marks_to_data(root: ElementTree.Element) -> None:
    """Store the marks of each edge as data, since networkx rejects mixed graphs and ignores yEd."""
    for element in root.iter():
        if not element.tag.startswith("{"):
            element.tag = f"{{{_NAMESPACE}}}{element.tag}"
    for name in _MARK_KEYS:
        key = {"id": f"sepset.{name}", "for": "edge", "attr.name": name, "attr.type": "string"}
        ElementTree.SubElement(root, f"{{{_NAMESPACE}}}key", key)
    for graph in root.iterfind("{*}graph"):
        edge_default = graph.get("edgedefault", "").lower()
        if edge_default not in ("directed", "undirected"):
            raise InputError("The graph requires edgedefault='directed' or 'undirected'.")
        graph.set("edgedefault", "directed")
        for edge in graph.iterfind("{*}edge"):
            edge.attrib.pop("id", None)  # an edge with a repeated id would replace the first
            marks = {"directed": edge.attrib.pop("directed", str(edge_default == "directed"))}
            if (arrows := edge.find(".//{*}Arrows")) is not None:
                marks["arrowtail"] = arrows.get("source", "none")
                marks["arrowhead"] = arrows.get("target", "none")
            for name, value in marks.items():
                data = ElementTree.Element(f"{{{_NAMESPACE}}}data", key=f"sepset.{name}")
                data.text = value
                edge.insert(0, data)
