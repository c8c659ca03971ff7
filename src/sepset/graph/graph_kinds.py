"""Graph kinds and their invariants."""

from typing import Literal, TypeAlias

from sepset.graph.edges import MARKS, TO_NEIGHBOR, TO_PARENT, TO_SPOUSE
from sepset.graph.equivalence import is_cpdag
from sepset.graph.indexed_graph import IndexedGraph
from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_choice

GraphKind: TypeAlias = Literal[
    "dag", "cpdag", "pdag", "admg", "mag", "pag", "cyclic", "mixed", "partial"
]

ALLOWED_EDGE_KINDS: dict[GraphKind, set[str]] = {
    "dag": {"->"},
    "cpdag": {"->", "--"},
    "pdag": {"->", "--"},
    "admg": {"->", "<->"},
    "mag": {"->", "--", "<->"},
    "pag": set(MARKS),
    "mixed": set(MARKS),
    "cyclic": set(MARKS),
    "partial": {"->", "--"},
}
"""The edge kinds of each graph kind, in the order in which `infer_kind` tests the graph kinds.

"partial" is never inferred, because every graph satisfies "mixed" or "cyclic".
"""


def infer_kind(graph: IndexedGraph) -> GraphKind:
    """Return the first kind whose invariants `graph` satisfies."""
    return next(kind for kind in ALLOWED_EDGE_KINDS if find_kind_violation(graph, kind) is None)


def check_kind(graph: IndexedGraph, kind: GraphKind) -> None:
    """Raise InputError unless `graph` satisfies the invariants of `kind`."""
    check_choice("kind of graph", kind, ALLOWED_EDGE_KINDS)
    if violation := find_kind_violation(graph, kind):
        raise InputError(f"The graph is not of kind {kind!r}: {violation}.")


def find_kind_violation(graph: IndexedGraph, kind: GraphKind) -> str | None:
    """Describe the first invariant of `kind` that `graph` violates, or return None."""
    if kind == "cyclic":
        return None if graph.cycle else "it is acyclic"
    if graph.cycle:
        return f"it has the cycle {' -> '.join(graph.cycle)}"
    allowed_kinds = ALLOWED_EDGE_KINDS[kind]
    for edge in graph.edges:
        if edge.kind not in allowed_kinds:
            return f"it has the edge {edge}"
    if kind == "cpdag" and not is_cpdag(graph.to_pdag()):
        return "its directed edges are not the compelled edges of a Markov equivalence class"
    if kind == "mag":
        return _find_ancestrality_violation(graph) or _find_maximality_violation(graph)
    if kind == "pag":
        return _find_ancestrality_violation(graph)
    return None


def _find_ancestrality_violation(graph: IndexedGraph) -> str | None:
    """Describe an arrowhead at an ancestor or at an endpoint of an undirected edge, if any."""
    arrowhead_nodes = {b for _, b, kind in graph.indexed_edges if kind in ("->", "<->", "o->")}
    arrowhead_nodes |= {a for a, _, kind in graph.indexed_edges if kind == "<->"}

    def is_ancestor(candidate: int, node: int) -> bool:
        return candidate in graph.reachability.find_reachable([node], TO_PARENT)

    for edge, (a, b, kind) in zip(graph.edges, graph.indexed_edges, strict=True):
        if kind == "--" and (a in arrowhead_nodes or b in arrowhead_nodes):
            return f"an arrowhead points at an endpoint of {edge}"
        if (kind in ("<->", "o->") and is_ancestor(b, a)) or (kind == "<->" and is_ancestor(a, b)):
            return f"{edge} has an arrowhead at an ancestor"
    return None


def _find_maximality_violation(graph: IndexedGraph) -> str | None:
    """Describe a nonadjacent pair that no set m-separates, if any.

    Such a pair is connected by a path of `<->` edges. If any set separates a pair, its anterior
    set does.
    """
    reachability = graph.reachability
    spouses = {node for a, b, kind in graph.indexed_edges if kind == "<->" for node in (a, b)}
    for a in sorted(spouses):
        for b in reachability.find_reachable([a], TO_SPOUSE):
            if a < b and not graph.get_edges_by_index(a, b):
                anterior = reachability.find_reachable([a, b], TO_PARENT | TO_NEIGHBOR) - {a, b}
                if not reachability.is_separated([a], [b], anterior):
                    return f"no set separates {graph.nodes[a]} and {graph.nodes[b]}"
    return None
