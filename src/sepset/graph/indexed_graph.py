"""Named nodes and edges, with the cached index-based views that the algorithms use."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NoReturn, TypeAlias

from sepset.graph.edges import Edge, IndexedEdge, make_edge
from sepset.graph.pdag import Pdag
from sepset.graph.topological import find_cycle
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.validation import Names, make_unknown_name_error, to_name_list

if TYPE_CHECKING:
    from sepset.graph.reachability import ReachabilityIndex

NodeRole: TypeAlias = Literal["latent", "selected"]
Query: TypeAlias = tuple[list[int], list[int], list[int]]
"""The node indices (x, y, given) of a separation query."""


class IndexedGraph:
    """An immutable graph with no causal semantics. A node's index is its position in `nodes`."""

    nodes: tuple[str, ...]
    edges: tuple[Edge, ...]
    latent: frozenset[str]
    """The nodes that are marginalized."""
    selected: frozenset[str]
    """The selection variables: every query is conditional on them. They are not in `latent`."""

    def __init__(
        self, edges: Iterable[Sequence[str]], nodes: Iterable[str], latent: Names, selected: Names
    ) -> None:
        if not isinstance(edges, Iterable):
            raise InputError(f"edges must be a list of pairs, not {edges!r}.")
        unique_edges = tuple(dict.fromkeys(map(_to_edge, edges)))
        _check_parallel_edges(unique_edges)
        endpoints = (name for edge in unique_edges for name in edge[:2])
        names = dict.fromkeys([*to_name_list(nodes), *endpoints])
        if "" in names:
            raise InputError("A node has an empty name.")
        selected = frozenset(to_name_list(selected))
        latent = frozenset(to_name_list(latent)) - selected
        vars(self).update(nodes=tuple(names), edges=unique_edges, latent=latent, selected=selected)
        self.get_indices(latent | selected)  # Raises InputError for an unknown name.

    @cached_property
    def cycle(self) -> tuple[str, ...]:
        """One directed cycle with its first node repeated at the end, or () if there is none."""
        children: list[list[int]] = [[] for _ in self.nodes]
        for source, target, kind in self.indexed_edges:
            if kind == "->":
                children[source].append(target)
        return tuple(self.nodes[node] for node in find_cycle(children))

    @cached_property
    def node_indices(self) -> dict[str, int]:
        """The index of each node, by name."""
        return {name: index for index, name in enumerate(self.nodes)}

    @cached_property
    def indexed_edges(self) -> list[IndexedEdge]:
        """`edges`, with node indices instead of names."""
        node_indices = self.node_indices
        return [
            (node_indices[source], node_indices[target], kind)
            for source, target, kind in self.edges
        ]

    @cached_property
    def latent_indices(self) -> frozenset[int]:
        """The indices of the latent nodes."""
        return frozenset(self.get_indices(self.latent))

    @cached_property
    def selected_indices(self) -> list[int]:
        """The indices of the selection variables, sorted."""
        return sorted(self.get_indices(self.selected))

    @property
    def observed_nodes(self) -> list[str]:
        """The nodes that are neither latent nor selection variables."""
        return [node for node in self.nodes if self.get_role(node) is None]

    def get_role(self, node: str) -> NodeRole | None:
        """Return the role of `node`, or None if it is observed."""
        if node in self.selected:
            return "selected"
        return "latent" if node in self.latent else None

    @cached_property
    def reachability(self) -> "ReachabilityIndex":
        """The traversal index of `edges`."""
        from sepset.graph.reachability import ReachabilityIndex  # Deferred: loads Numba.

        return ReachabilityIndex(len(self.nodes), self.indexed_edges)

    @property
    def isolated_or_unobserved_nodes(self) -> list[str]:
        """The nodes that an edge list must declare separately."""
        endpoints = {name for edge in self.edges for name in edge[:2]}
        return [node for node in self.nodes if node not in endpoints or self.get_role(node)]

    def get_edges_by_index(self, a: int, b: int) -> tuple[Edge, ...]:
        """Return the edges between the nodes with indices `a` and `b`."""
        return self._edges_by_pair.get((min(a, b), max(a, b)), ())

    def get_indices(self, names: Names) -> list[int]:
        """Return the indices of one name or a collection of names."""
        node_indices = self.node_indices
        try:  # Fast path for the common argument types.
            if type(names) is str:
                return [node_indices[names]]
            if type(names) in (list, tuple, set):
                return list(map(node_indices.__getitem__, names))
        except (KeyError, TypeError):
            pass
        try:
            return [node_indices[name] for name in to_name_list(names)]
        except KeyError as error:
            raise make_unknown_name_error("node", error.args[0], self.nodes) from None

    def get_names(self, indices: Iterable[int]) -> frozenset[str]:
        """Return the names of the nodes with these `indices`."""
        return frozenset(self.nodes[index] for index in indices)

    def resolve_query(self, x: Names, y: Names, given: Names = ()) -> Query:
        """Return the indices of `x`, `y` and `given`, which must be disjoint.

        The selection variables are added to `given`.
        """
        x_indices = self.get_indices(x)
        y_indices = self.get_indices(y)
        given_indices = self.get_indices(given)
        if not x_indices or not y_indices:
            raise InputError("A query requires at least one node on each side.")
        if self.selected:
            if endpoints := self.selected & self.get_names([*x_indices, *y_indices]):
                raise InputError(
                    f"{format_names(sorted(endpoints))} is a selection variable, which is constant "
                    "in the sample. It cannot be an endpoint of a query."
                )
            given_indices = list(dict.fromkeys([*given_indices, *self.selected_indices]))
        index_count = len(x_indices) + len(y_indices) + len(given_indices)
        if len({*x_indices, *y_indices, *given_indices}) < index_count:
            x_set, y_set = set(x_indices), set(y_indices)
            if overlap := (x_set & y_set) | (x_set | y_set).intersection(given_indices):
                raise InputError(
                    "The node sets of a query must not overlap, but two of them contain "
                    f"{format_names(sorted(self.get_names(overlap)))}."
                )
        return x_indices, y_indices, given_indices

    def to_pdag(self) -> Pdag:
        """Return a mutable copy. The graph must have only `->` and `--` edges."""
        return Pdag(len(self.nodes), self.indexed_edges)

    @cached_property
    def _edges_by_pair(self) -> dict[tuple[int, int], tuple[Edge, ...]]:
        edges_by_pair: dict[tuple[int, int], tuple[Edge, ...]] = {}
        for edge, (a, b, _) in zip(self.edges, self.indexed_edges, strict=True):
            pair = min(a, b), max(a, b)
            edges_by_pair[pair] = (*edges_by_pair.get(pair, ()), edge)
        return edges_by_pair

    def _get_equality_key(self) -> tuple[frozenset[Any], ...]:
        return frozenset(self.nodes), frozenset(self.edges), self.latent, self.selected

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, IndexedGraph):
            return NotImplemented
        return self._get_equality_key() == other._get_equality_key()

    def __hash__(self) -> int:
        return hash(self._get_equality_key())

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("Graph is immutable. Build a new one with Graph.from_edges.")


def _to_edge(edge: Sequence[str]) -> Edge:
    if isinstance(edge, str) or not hasattr(edge, "__len__") or len(edge) not in (2, 3):
        raise InputError(f"An edge is (source, target) or (source, target, kind), not {edge!r}.")
    return make_edge(*edge)


def _check_parallel_edges(edges: Sequence[Edge]) -> None:
    """Raise InputError if an edge other than `->` or `<->` has a parallel edge."""
    exclusive_edges = {
        frozenset(edge[:2]): edge for edge in edges if edge.kind not in ("->", "<->")
    }
    if not exclusive_edges:
        return
    for edge in edges:
        exclusive_edge = exclusive_edges.get(frozenset(edge[:2]), edge)
        if exclusive_edge != edge:
            raise InputError(f"The edges {edge} and {exclusive_edge} contradict each other.")
