"""The public `Graph` class, which adds construction, conversion and rendering to `CausalGraph`.

Codecs and the renderer are imported on first use, to keep `from sepset import Graph` fast.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edge_tables import is_data_frame, read_edge_frame
from sepset.graph.edges import Edge
from sepset.graph.graph_kinds import GraphKind
from sepset.graph.paths import Separation
from sepset.io.files import PathLike
from sepset.runtime.frames import FrameExport, FrameRows
from sepset.runtime.validation import Names, to_name_list


class RenderableSeparation(Separation):
    """The result of `Graph.explain`. It renders as the graph with the paths highlighted."""

    def save(self, path: PathLike) -> None:
        """Write the image to `path`, whose extension must be .svg, .png or .pdf."""
        from sepset.io.render.graphviz import write_image

        write_image(self, path)

    def _repr_svg_(self) -> str | None:
        from sepset.io.render.graphviz import render_inline_svg

        return render_inline_svg(self)


class Graph(CausalGraph, FrameExport):
    """An immutable causal graph: a DAG, CPDAG, PDAG, partial graph, ADMG, MAG or PAG.

    Each node argument of a query accepts one name or a collection of names. Two graphs are equal
    if they have the same nodes, edges, latent nodes and selection variables, in any order.

    Attributes:
        nodes: The node names.
        edges: The edges, each an `Edge` (source, target, kind).
        latent: The unobserved nodes.
        selected: The selection variables, on which every query is conditional.
        kind: The graph kind, such as "dag" or "pag", which defines the semantics of the edges.
        cycle: One directed cycle, or an empty tuple.

    Example:
        >>> graph = Graph.parse("a -> b -> c")
        >>> graph.kind, graph.nodes
        ('dag', ('a', 'b', 'c'))
    """

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[str]],
        *,
        nodes: Iterable[str] = (),
        latent: Names = (),
        selected: Names = (),
        kind: GraphKind | None = None,
    ) -> Self:
        """Build a graph from an edge list.

        Args:
            edges: Pairs (cause, effect), triples (source, target, kind), or a data frame with the
                columns of a CSV edge list.
            nodes: Node names. They define the node order, and can include isolated nodes.
            latent: The unobserved nodes.
            selected: The selection variables, on which every query is conditional.
            kind: The graph kind. By default it is inferred from the edges. "partial", which
                represents every acyclic orientation of the `--` edges, is never inferred.

        Returns:
            The graph.

        Raises:
            InputError: An edge is invalid, or the graph is not of kind `kind`.

        Example:
            >>> Graph.from_edges([("a", "b"), ("b", "c", "--")])
            <Graph pdag, 3 nodes: a -> b; b -- c>
        """
        if is_data_frame(edges):
            from sepset.io.graphs.edge_list import build_edge_list_graph

            table = build_edge_list_graph(read_edge_frame(edges))
            edges, nodes = table.edges, [*to_name_list(nodes), *table.nodes]
            latent = [*to_name_list(latent), *table.latent]
            selected = [*to_name_list(selected), *table.selected]
        return cls(edges, nodes=nodes, latent=latent, selected=selected, kind=kind)

    @classmethod
    def parse(cls, text: str, *, kind: GraphKind | None = None) -> Self:
        """Parse a graph from sepset syntax, or from any text format of `read_graph` but a matrix.

        Args:
            text: The source, such as `a -> b -> {c d}; u [latent]; "blood pressure" <-> a`.
            kind: The graph kind. By default it is read from `text` or inferred from the edges.

        Returns:
            The graph.

        Raises:
            InputError: `text` has a syntax error, or the graph is not of kind `kind`.

        Example:
            >>> Graph.parse("a -> {b c}")
            <Graph dag, 3 nodes: a -> b; a -> c>
        """
        from sepset.io.graphs.registry import parse_graph_text

        return cls._convert(parse_graph_text(text), kind)

    @classmethod
    def _convert(cls, graph: CausalGraph, kind: GraphKind | None) -> Self:
        if kind is None:
            return cls.from_graph(graph)
        return cls(
            graph.edges, nodes=graph.nodes, latent=graph.latent, selected=graph.selected, kind=kind
        )

    @classmethod
    def from_matrix(
        cls, matrix: Any, convention: str, *, nodes: Iterable[str] | None = None
    ) -> Self:
        """Build a graph from an adjacency matrix.

        Args:
            matrix: A square array, nested list or data frame. Row labels can be in any order.
            convention: "causal-learn", "pcalg-cpdag", "pcalg-pag", "lingam", "gcastle" or "gadjid".
            nodes: The node names. The default is the column names of a data frame, or else X1, X2
                and so on.

        Returns:
            The graph.

        Raises:
            InputError: `matrix` is not square, or has entries that `convention` does not define.

        Example:
            >>> Graph.from_matrix([[0, 1], [0, 0]], "gcastle", nodes=["a", "b"])
            <Graph dag, 2 nodes: a -> b>
        """
        from sepset.io.graphs.matrices import decode_matrix

        return cls.from_graph(decode_matrix(matrix, convention, nodes))

    @classmethod
    def from_networkx(cls, network: Any) -> Self:
        """Build a graph from a networkx graph.

        Args:
            network: A networkx graph of any class. The edge attribute `kind` defines the edge
                kind. Without it, two opposite directed edges form a cycle.

        Returns:
            The graph, with `str(node)` as the name of each node.

        Example:
            >>> import networkx as nx
            >>> Graph.from_networkx(nx.DiGraph([("a", "b")]))
            <Graph dag, 2 nodes: a -> b>
        """
        from sepset.io.graphs.networkx_graphs import decode_networkx

        return cls.from_graph(decode_networkx(network))

    def explain(
        self, x: Names, y: Names, given: Names = (), *, limit: int = 10
    ) -> RenderableSeparation:
        """Explain a d-separation query in terms of paths.

        Args:
            x: One name or a collection of names.
            y: One name or a collection of names.
            given: The conditioning set.
            limit: The maximum number of blocked paths to list.

        Returns:
            An object that is true if `x` and `y` are d-separated. Its `paths` are the shortest
            blocked paths, or else one open path. Its `save(path)` writes an image.

        Example:
            >>> Graph.parse("a -> b -> c").explain("a", "c", given="b")
            a and c are d-separated given {b}.
            Blocked: a -> b -> c
              b: no collider, and given

        Reference:
            Yen (1971), "Finding the K shortest loopless paths in a network".
        """
        separation = super().explain(x, y, given, limit=limit)
        return RenderableSeparation(**vars(separation))

    def save(self, path: PathLike, *, format: str | None = None) -> None:
        """Write a graph file or an image atomically.

        Args:
            path: The output file.
            format: A format of `to_text`, or "svg", "png" or "pdf". By default, the extension of
                `path` determines it.

        Raises:
            InputError: `path` is not writable, or the format cannot represent the graph.

        Example:
            >>> import tempfile
            >>> with tempfile.TemporaryDirectory() as directory:
            ...     Graph.parse("a -> b").save(f"{directory}/graph.dot")
        """
        from sepset.io.graphs.registry import write_graph

        write_graph(self, path, format)

    def to_text(self, format: str) -> str:
        """Serialize the graph to a string.

        Args:
            format: "csv", "json", "dagitty", "dot", "gml", "graphml", "dowhy", "tetrad",
                "bnlearn", or a convention of `to_matrix`.

        Returns:
            The text that `save` writes in this format.

        Raises:
            InputError: `format` cannot represent a name, an edge or a latent node of the graph.

        Example:
            >>> Graph.parse("a -> b").to_text("bnlearn").strip()
            '[a][b|a]'
        """
        from sepset.io.graphs.registry import format_graph

        return format_graph(self, format)

    def to_matrix(self, convention: str) -> Any:
        """Convert the graph to an adjacency matrix.

        Args:
            convention: "causal-learn", "pcalg-cpdag", "pcalg-pag", "lingam", "gcastle" or "gadjid".

        Returns:
            A square int8 NumPy array whose rows and columns are in the order of `nodes`.

        Raises:
            InputError: `convention` cannot represent an edge, or the graph has latent nodes.

        Example:
            >>> Graph.parse("a -> b").to_matrix("causal-learn").tolist()
            [[0, -1], [1, 0]]
        """
        from sepset.io.graphs.matrices import encode_matrix

        return encode_matrix(self, convention)

    def to_networkx(self) -> Any:
        """Convert the graph to a networkx graph.

        Returns:
            A DiGraph, or a MultiDiGraph if a pair has both `->` and `<->`. Each edge has the
            attribute `kind`, and a symmetric edge occurs in both directions.

        Example:
            >>> list(Graph.parse("a -- b").to_networkx().edges(data="kind"))
            [('a', 'b', '--'), ('b', 'a', '--')]
        """
        from sepset.io.graphs.networkx_graphs import encode_networkx

        return encode_networkx(self)

    def build_frame_rows(self) -> FrameRows:
        """Return one row per edge."""
        return FrameRows(dict.fromkeys(Edge._fields, str), [edge._asdict() for edge in self.edges])

    def _repr_svg_(self) -> str | None:
        from sepset.io.render.graphviz import render_inline_svg

        return render_inline_svg(self)


def read_graph(path: PathLike, *, format: str | None = None, encoding: str | None = None) -> Graph:
    """Read a graph file.

    Args:
        path: The input file.
        format: A format of `Graph.to_text`. By default it is detected from the content and the
            extension. An adjacency matrix requires its convention as the format.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        The graph.

    Raises:
        InputError: The file is unreadable or invalid. A syntax error reports its line number.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     Graph.parse("a -> b").save(f"{directory}/graph.json")
        ...     read_graph(f"{directory}/graph.json")
        <Graph dag, 2 nodes: a -> b>
    """
    from sepset.io.graphs.registry import read_graph_file

    return Graph.from_graph(read_graph_file(path, format, encoding))
