"""A graph with a validated kind, and the views that depend on the kind."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from sepset.graph.acyclic_orientations import (
    find_acyclic_orientation,
    find_ambiguous_triple,
    orient_forced_edges,
)
from sepset.graph.edges import Edge, make_edge
from sepset.graph.equivalence import find_extension
from sepset.graph.graph_kinds import (
    ALLOWED_EDGE_KINDS,
    GraphKind,
    check_kind,
    find_kind_violation,
    infer_kind,
)
from sepset.graph.indexed_graph import IndexedGraph
from sepset.graph.pdag import Pdag
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.validation import Names

if TYPE_CHECKING:
    from sepset.graph.reachability import ReachabilityIndex


class MixedGraph(IndexedGraph):
    """An immutable graph that satisfies the invariants of its `kind`. The methods are internal."""

    edge_lags: Mapping[Edge, tuple[int, ...]] = {}
    """In a summary graph, the lags that each edge stands for."""

    def __init__(
        self,
        edges: Iterable[Sequence[str]] = (),
        *,
        nodes: Iterable[str] = (),
        latent: Names = (),
        selected: Names = (),
        kind: GraphKind | None = None,
    ) -> None:
        super().__init__(edges, nodes, latent, selected)
        if kind is not None:
            check_kind(self, kind)
            vars(self)["kind"] = kind

    @classmethod
    def from_validated(
        cls,
        nodes: Iterable[str],
        edges: Iterable[Edge],
        kind: GraphKind,
        latent: frozenset[str] = frozenset(),
        selected: frozenset[str] = frozenset(),
    ) -> Self:
        """Build a graph without validation. `edges` must be canonical and satisfy `kind`."""
        graph = cls.__new__(cls)
        vars(graph).update(
            nodes=tuple(nodes), edges=tuple(edges), latent=latent, selected=selected, kind=kind
        )
        return graph

    @classmethod
    def from_graph(cls, graph: "MixedGraph") -> Self:
        """Convert `graph` to this class without validating it again. Cached views are copied."""
        converted = cls.__new__(cls)
        vars(converted).update(vars(graph))
        vars(converted).pop("representative", None)  # It has the class of `graph`.
        return converted

    def with_first_valid_kind(self, declared_kinds: Iterable[object]) -> Self:
        """Return the graph with the first valid kind in `declared_kinds`, or else unchanged."""
        for declared_kind in declared_kinds:
            for kind in ALLOWED_EDGE_KINDS:
                if kind == declared_kind and find_kind_violation(self, kind) is None:
                    return self.from_validated(
                        self.nodes, self.edges, kind, self.latent, self.selected
                    )
        return self

    def with_edges(self, pdag: Pdag, kind: GraphKind) -> Self:
        """Return a graph with the same nodes and the edges of `pdag`, without validation."""
        return self.from_validated(
            self.nodes, to_named_edges(pdag, self.nodes), kind, self.latent, self.selected
        )

    @cached_property
    def kind(self) -> GraphKind:
        """The graph kind, which defines the semantics of the edges."""
        return infer_kind(self)

    @property
    def explicit_kind(self) -> GraphKind | None:
        """`kind` if a file must declare it, or None if it can be inferred from the edges."""
        return None if self.kind == infer_kind(self) else self.kind

    def require_kind(self, *kinds: GraphKind) -> None:
        """Raise InputError unless `kind` is one of `kinds`."""
        if self.kind == "cyclic":
            raise InputError(
                "This operation requires an acyclic graph, got the cycle "
                f"{' -> '.join(self.cycle)}."
            )
        if self.kind not in kinds:
            raise InputError(
                f"This operation supports graphs of kind {format_names(kinds)}, not {self.kind!r}."
            )

    def to_closed_pdag(self) -> Pdag:
        """Return a mutable copy of a partial graph, with the orientations that prevent a cycle."""
        pdag = self.to_pdag()
        orient_forced_edges(pdag)
        return pdag

    @cached_property
    def ambiguous_triple(self) -> tuple[int, int, int] | None:
        """An unshielded triple that is a collider in only some DAGs of a partial graph, or None."""
        return find_ambiguous_triple(self.to_closed_pdag()) if self.kind == "partial" else None

    @property
    def separation_graph(self) -> "MixedGraph":
        """The graph on which separation queries are evaluated.

        It is `representative`, or the union graph if the represented DAGs differ in their
        separations. A path that is open in one of those DAGs is open in the union graph.
        """
        return self._union_graph if self.ambiguous_triple else self.representative

    @cached_property
    def _union_graph(self) -> "MixedGraph":
        """The directed graph with every edge that occurs in some DAG of a partial graph."""
        edges = []
        for source, target, kind in to_named_edges(self.to_closed_pdag(), self.nodes):
            edges.append(Edge(source, target, "->"))
            if kind == "--":
                edges.append(Edge(target, source, "->"))
        return MixedGraph.from_validated(self.nodes, edges, "cyclic", self.latent, self.selected)

    @cached_property
    def representative(self) -> Self:
        """A member of the class that a CPDAG, PDAG or PAG represents, or else the graph itself.

        It has the same separations as the graph. A partial graph has one only if all its DAGs are
        Markov equivalent.
        """
        self.require_kind("dag", "cpdag", "pdag", "partial", "admg", "mag", "pag")
        if self.ambiguous_triple:
            a, middle, b = (self.nodes[node] for node in self.ambiguous_triple)
            raise InputError(
                "This operation requires a single Markov equivalence class, but the graph is of "
                f"kind 'partial' and only some of its DAGs have the v-structure {a} -> {middle} <- "
                f"{b}. Orient those edges, or select a DAG with dag() or dags()."
            )
        if self.kind == "partial":
            return self.with_edges(find_acyclic_orientation(self.to_closed_pdag()), "dag")
        if self.kind == "pag":
            return self._convert_pag_to_mag()
        if self.kind not in ("cpdag", "pdag"):
            return self
        dag = find_extension(self.to_pdag())
        if dag is None:
            raise InputError(
                "No DAG fits this graph: every orientation of its undirected edges creates a cycle "
                "or a new v-structure. Orient or remove some of them."
            )
        return self.with_edges(dag, "dag")

    @cached_property
    def possible_ancestry(self) -> "ReachabilityIndex":
        """For a MAG or PAG, a traversal index with a -> b for each possibly directed edge."""
        from sepset.graph.reachability import ReachabilityIndex  # Deferred: loads Numba.

        forward = [(a, b) for a, b, kind in self.indexed_edges if kind in ("->", "o->", "o-o")]
        backward = [(b, a) for a, b, kind in self.indexed_edges if kind in ("o-", "o-o")]
        return ReachabilityIndex(len(self.nodes), [(a, b, "->") for a, b in forward + backward])

    def _convert_pag_to_mag(self) -> Self:
        """Orient `o->` and `o-`, and the `o-o` edges without v-structures (Zhang, 2008)."""
        circle_component = Pdag(
            len(self.nodes), [(a, b, "--") for a, b, kind in self.indexed_edges if kind == "o-o"]
        )
        extension = find_extension(circle_component)
        if extension is None:
            raise InputError(
                "No MAG fits this PAG: its o-o edges form a chordless cycle, which cannot be "
                "oriented without a v-structure. Orient or remove one of them."
            )
        oriented_kinds = {"o->": "->", "o-": "<-"}
        edges = [
            make_edge(source, target, oriented_kinds.get(kind, kind))
            for source, target, kind in self.edges
            if kind != "o-o"
        ]
        edges += to_named_edges(extension, self.nodes)
        return self.from_validated(self.nodes, edges, "mag", self.latent, self.selected)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_validated, (self.nodes, self.edges, self.kind, self.latent, self.selected)


def to_named_edges(graph: Pdag, names: Sequence[str]) -> list[Edge]:
    """Return the edges of `graph`, sorted by node index, with `names` instead of indices."""
    return [
        Edge(names[a], names[b], kind) if kind == "->" else make_edge(names[a], names[b], kind)
        for a, b, kind in sorted(graph.iter_edges())
    ]
