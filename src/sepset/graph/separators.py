"""Minimal and minimum separating sets, Markov blankets and implied independencies."""

from collections.abc import Collection, Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING, Literal, NamedTuple, Self, TypeAlias

from sepset.graph.edges import TO_NEIGHBOR, TO_PARENT, TO_SPOUSE
from sepset.graph.indexed_graph import Query
from sepset.graph.mixed_graph import MixedGraph
from sepset.runtime.formatting import format_name_set
from sepset.runtime.messages import Message, render_message

if TYPE_CHECKING:
    from sepset.graph.reachability import ReachabilityIndex

SetKind: TypeAlias = Literal["minimal", "smallest", "optimal", "valid"]


class NodeSet(frozenset[str]):
    """A separating set or an adjustment set."""

    kind: SetKind
    """The property that the set is guaranteed to have."""
    diagnostic: Message | None
    """The reason why `kind` differs from the requested kind, if it does."""

    def __new__(
        cls, nodes: Iterable[str], kind: SetKind = "valid", diagnostic: Message | None = None
    ) -> Self:
        node_set = super().__new__(cls, nodes)
        node_set.kind = kind
        node_set.diagnostic = diagnostic
        return node_set

    @property
    def note(self) -> str:
        """The text of `diagnostic`, or an empty string."""
        return "" if self.diagnostic is None else render_message(self.diagnostic)

    def __repr__(self) -> str:
        summary = f"{format_name_set(self)} ({self.kind})"
        return summary if self.diagnostic is None else f"{summary}. {self.note}"


class Independence(NamedTuple):
    """The statement that `x` and `y` are conditionally independent given `given`."""

    x: str
    y: str
    given: tuple[str, ...]

    def __str__(self) -> str:
        statement = f"{self.x} _||_ {self.y}"
        return f"{statement} | {', '.join(self.given)}" if self.given else statement


def find_separator(
    reachability: "ReachabilityIndex",
    query: Query,
    excluded: Collection[int],
    *,
    smallest: bool = False,
) -> set[int] | None:
    """Return a minimal separator, or with `smallest` one of minimum size, or None if none exists.

    `query` is (x, y, included). The separator contains `included` and is disjoint from `excluded`.
    If any such set separates x and y, the non-excluded anterior nodes of `query` do (van der
    Zander, Liśkiewicz and Textor, 2019).
    """
    x, y, included = query
    anterior = reachability.find_reachable([*x, *y, *included], TO_PARENT | TO_NEIGHBOR)
    candidates = anterior.difference(excluded, x, y, included)
    x_connected = reachability.find_d_connected(x, anterior, anterior, candidates.union(included))
    if not x_connected.isdisjoint(y):
        return None
    if smallest:
        return _find_minimum_vertex_cut(reachability, query, anterior, candidates).union(included)
    candidates &= x_connected
    y_connected = reachability.find_d_connected(y, anterior, anterior, candidates.union(included))
    return (candidates & y_connected).union(included)


def find_markov_blanket(graph: MixedGraph, nodes: list[int]) -> set[int]:
    """Return the observed nodes that are d-connected to `nodes` given all other observed nodes."""
    all_nodes = range(len(graph.nodes))
    candidates = set(all_nodes).difference(nodes, graph.latent_indices)
    reachability = graph.separation_graph.reachability
    open_colliders = reachability.find_reachable(candidates, TO_PARENT)
    connected = reachability.find_d_connected(nodes, all_nodes, open_colliders, candidates)
    return (candidates & connected).difference(graph.selected_indices)


def iter_independencies(graph: MixedGraph) -> Iterator[Independence]:
    """Yield an independence with a minimal separator for each separable pair of observed nodes."""
    reachability = graph.separation_graph.reachability
    selected = graph.selected_indices
    for x, y in combinations(graph.get_indices(graph.observed_nodes), 2):
        if graph.get_edges_by_index(x, y):
            continue
        separator = find_separator(reachability, ([x], [y], selected), graph.latent_indices)
        if separator is not None:
            given = tuple(sorted(graph.get_names(separator) - graph.selected))
            yield Independence(graph.nodes[x], graph.nodes[y], given)


def iter_moral_cliques(reachability: "ReachabilityIndex", subgraph: set[int]) -> Iterator[set[int]]:
    """Yield cliques that cover the moral graph of `subgraph`.

    They are each `--` edge, and each district (connected component of `<->`) with its parents.
    """
    visited: set[int] = set()
    for node in subgraph:
        for neighbor in reachability.get_neighbors([node], TO_NEIGHBOR):
            if node < neighbor:
                yield {node, neighbor}
        if node not in visited:
            district, frontier = set(), {node}
            while frontier:
                district |= frontier
                frontier = (reachability.get_neighbors(frontier, TO_SPOUSE) & subgraph) - district
            visited |= district
            yield district | reachability.get_neighbors(district, TO_PARENT)


def _find_minimum_vertex_cut(
    reachability: "ReachabilityIndex", query: Query, subgraph: set[int], candidates: set[int]
) -> set[int]:
    """Return a minimum subset of `candidates` that separates x from y in the moral `subgraph`.

    In the flow network, each node is an arc from vertex `v` to `v + 1`, with capacity 1 for a
    candidate. Each clique is one extra vertex, so the network is linear in the graph size.
    """
    from scipy.sparse import csgraph, csr_array

    x, y, included = query
    source, sink = 0, 1
    in_vertices = {
        node: 2 * index + 2 for index, node in enumerate(sorted(subgraph.difference(included)))
    }
    infinite_capacity = len(subgraph) + 1
    vertex_count = 2 * len(in_vertices) + 2
    arcs = [
        (vertex, vertex + 1, 1 if node in candidates else infinite_capacity)
        for node, vertex in in_vertices.items()
    ]
    arcs += [(source, in_vertices[node], infinite_capacity) for node in set(x)]
    arcs += [(in_vertices[node] + 1, sink, infinite_capacity) for node in set(y)]
    for clique in iter_moral_cliques(reachability, subgraph):
        clique_vertex = vertex_count
        vertex_count += 1
        for node in clique.difference(included):
            arcs.append((in_vertices[node] + 1, clique_vertex, infinite_capacity))
            arcs.append((clique_vertex, in_vertices[node], infinite_capacity))
    tails, heads, capacities = zip(*arcs, strict=True)
    network = csr_array(
        (capacities, (tails, heads)), shape=(vertex_count, vertex_count), dtype="int32"
    )
    residual_network = network - csgraph.maximum_flow(network, source, sink).flow
    source_side = set(
        csgraph.breadth_first_order(
            residual_network > 0, source, return_predecessors=False
        ).tolist()
    )
    return {
        node
        for node in candidates
        if in_vertices[node] in source_side and in_vertices[node] + 1 not in source_side
    }
