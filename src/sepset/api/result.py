"""The public result class: a search result that can be saved and displayed."""

from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property
from typing import Any, Self

from sepset.api.graph import Graph
from sepset.graph.edges import Edge
from sepset.io.files import PathLike
from sepset.results.evidence import Evidence
from sepset.results.restriction import restrict_result
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError
from sepset.runtime.frames import FrameExport, FrameRows
from sepset.runtime.validation import Names


class Result(SearchResult, FrameExport):
    """A causal graph, with the evidence for each edge. Every search returns one."""

    graph: Graph

    @classmethod
    def from_record(cls, record: SearchResult) -> Self:
        """Convert the internal `record` and its graph to the public classes."""
        values: dict[str, Any] = {each.name: getattr(record, each.name) for each in fields(record)}
        values["graph"] = Graph.from_graph(record.graph)
        return cls(**values)

    @cached_property
    def summary_graph(self) -> Graph:
        """The graph with one node per variable and an edge for any lag. It may have cycles."""
        return Graph.from_graph(super().summary_graph)

    def save(self, path: PathLike) -> None:
        """Write the result. A failed write leaves an existing file unchanged.

        Args:
            path: Its extension selects the content: the full result (.json), a report (.html), the
                edges with their statistics (.csv), an image, or the graph in another format.
        """
        from sepset.io.results.files import write_result

        write_result(self, path)

    def accepted(self) -> Iterator[Graph]:
        """Yield every DAG that `anm` accepted, by increasing edge count.

        Raises:
            InputError: Unless the method is `anm` on up to 5 columns, and it accepted some DAG.
        """
        dags = self.evidence_provider.iter_accepted_dags()
        if dags is None:
            raise InputError("Only `anm` lists DAGs, for up to 5 columns, and where some DAG fits.")
        return map(Graph.from_graph, dags)

    def subgraph(self, nodes: Names) -> Self:
        """Return the result on `graph.subgraph(nodes)`, with the same evidence for each pair."""
        names = self.graph.subgraph(nodes).nodes
        return restrict_result(self, names, len(self.graph.nodes)).set_default_backend(self)

    def neighborhood(self, nodes: Names, *, radius: int = 1) -> Self:
        """Return the result on `graph.neighborhood(nodes, radius=radius)`."""
        return self.subgraph(self.graph.neighborhood(nodes, radius=radius).nodes)

    def to_networkx(self) -> Any:
        """Return `graph.to_networkx()`, with the probabilities and strength of each edge."""
        from sepset.io.graphs.networkx_graphs import encode_networkx

        return encode_networkx(self.graph, [each.get_statistics() for each in self.evidence()])

    def describe_methods(self) -> str:
        """Return a paragraph for a paper: the algorithm, settings, assumptions and references."""
        from sepset.results.methods_paragraph import format_methods
        from sepset.search.ensemble.algorithm import DEFAULT_MIN_PROBABILITY

        return format_methods(self, DEFAULT_MIN_PROBABILITY)

    def describe_steps(self) -> str:
        """Return the steps of `pc` or `sgs`: each removed edge with its test, then each arrow.

        Raises:
            InputError: For another method, or for more than 50 variables.
        """
        from sepset.results.steps import format_steps

        return format_steps(self)

    def build_frame_rows(self) -> FrameRows:
        """Return one row per edge, with its statistics."""
        statistic_names = Evidence(a="", b="", edge=None, adjacency="").get_statistics()
        types: dict[str, type] = dict.fromkeys([*Edge._fields, "ground"], str)
        types |= {name: float for name in statistic_names if name not in types}
        return FrameRows(types, self.to_dict()["edges"])

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the saved form, which has the evidence but no row of the data."""
        from sepset.io.results.encoder import encode_result

        return _unpickle_result, (encode_result(self),)

    def _repr_svg_(self) -> str | None:
        from sepset.io.render.graphviz import render_inline_svg

        return render_inline_svg(self)


def read_result(path: PathLike) -> Result:
    """Open a result that this or any earlier version of sepset saved.

    Args:
        path: A JSON file from `Result.save`.

    Returns:
        The result. It answers `why` without the data.

    Example:
        >>> import pathlib, tempfile
        >>> from sepset import pc, simulate
        >>> path = pathlib.Path(tempfile.mkdtemp()) / "result.json"
        >>> pc(simulate("a -> b -> c", seed=1).data).save(path)
        >>> read_result(path).why("a", "c").separating_set
        ('b',)
    """
    from sepset.io.results.files import read_result_file

    return Result.from_record(read_result_file(path))


def _unpickle_result(text: str) -> Result:
    from sepset.io.results.decoder import decode_result

    return Result.from_record(decode_result(text))
