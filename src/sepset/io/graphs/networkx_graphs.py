"""Conversion to and from networkx graphs."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, TypeAlias

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import SYMMETRIC_KINDS
from sepset.io.graphs.attributes import ROLE_ATTRIBUTES, build_attributed_graph
from sepset.runtime.errors import InputError

EdgeStatistics: TypeAlias = Sequence[Mapping[str, Any]]
"""Either empty, or the output of `Evidence.get_statistics` for each edge of a graph."""

_MAX_ERROR_LENGTH = 200  # the messages of networkx can quote the whole input


def encode_networkx(graph: CausalGraph, statistics: EdgeStatistics = ()) -> Any:
    """Return a DiGraph, or a MultiDiGraph if a pair has both `->` and `<->`."""
    import networkx as nx

    arcs, reverse_arcs = [], []
    for index, (source, target, kind) in enumerate(graph.edges):
        values = statistics[index].items() if statistics else ()
        attributes = {"kind": kind} | {
            key: value if isinstance(value, str) else float(value)
            for key, value in values
            if value is not None
        }
        arcs.append((source, target, attributes))
        if kind in SYMMETRIC_KINDS:
            reverse_arcs.append((target, source, _reverse_attributes(attributes)))
    arcs += reverse_arcs
    has_parallel_arcs = len({arc[:2] for arc in arcs}) < len(arcs)
    graph_class = nx.MultiDiGraph if has_parallel_arcs else nx.DiGraph
    network = graph_class(kind=graph.kind)
    network.add_nodes_from((node, ROLE_ATTRIBUTES[graph.get_role(node)]) for node in graph.nodes)
    network.add_edges_from(arcs)
    return network


def decode_networkx(network: Any, names: Mapping[Hashable, str] | None = None) -> CausalGraph:
    """Convert a networkx graph of any class. By default, the name of a node is `str(node)`."""
    if not hasattr(network, "is_directed"):
        raise InputError(f"network must be a networkx graph, not {type(network).__name__}.")
    return build_attributed_graph(
        network.nodes,
        network.edges(data=True),
        names or {node: str(node) for node in network},
        is_directed=network.is_directed(),
        declared_kind=network.graph.get("kind"),
    )


def make_library_error(message: str) -> InputError:
    """Return the InputError for a `message` of a networkx reader."""
    return InputError(message[:_MAX_ERROR_LENGTH])


def _reverse_attributes(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of the opposite arc of a symmetric edge."""
    reverse = dict(attributes)
    if "forward_probability" in attributes:
        reverse["forward_probability"] = 1 - attributes["forward_probability"]
    if "support_forward" in attributes:
        reverse["support_forward"] = attributes["support_backward"]
        reverse["support_backward"] = attributes["support_forward"]
    return reverse
