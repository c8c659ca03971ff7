"""Window graphs, whose nodes are variables at a lag, such as "x" and "x[t-1]"."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import (
    Edge,
    EdgeKind,
    Mark,
    get_mark,
    make_edge,
    make_edge_from_marks,
    sort_edges,
)

_LAGGED_NAME = re.compile(r"(?s)(.+)\[t-([1-9]\d{0,8})\]")


class LaggedEdge(NamedTuple):
    """An edge from `source` at time t - `lag` to `target` at time t."""

    source: str
    target: str
    lag: int
    kind: EdgeKind

    def __str__(self) -> str:
        return f"{format_lagged_name(self.source, self.lag)} {self.kind} {self.target}"


def format_lagged_name(name: str, lag: int) -> str:
    """Return the node of the variable `name` at time t - `lag`."""
    return f"{name}[t-{lag}]" if lag else name


@functools.lru_cache(maxsize=1 << 15)
def parse_lagged_name(node: str) -> tuple[str, int]:
    """Return the variable and the lag of `node`."""
    match = _LAGGED_NAME.fullmatch(node)
    return (match[1], int(match[2])) if match else (node, 0)


def find_max_lag(nodes: Iterable[str]) -> int:
    """Return the largest lag among `nodes`, which is 0 unless they are those of a window graph."""
    return max((parse_lagged_name(node)[1] for node in nodes), default=0)


def list_series_names(nodes: Iterable[str]) -> list[str]:
    """Return the distinct variables of `nodes`, in order."""
    return list(dict.fromkeys(parse_lagged_name(node)[0] for node in nodes))


def list_window_nodes(names: Sequence[str], max_lag: int) -> list[str]:
    """Return the nodes of the variables `names`, by increasing lag."""
    return [format_lagged_name(name, lag) for lag in range(max_lag + 1) for name in names]


def to_lagged_edge(edge: Edge) -> LaggedEdge:
    """Convert an edge of a window graph. The earlier node becomes the source."""
    (source, source_lag), (target, target_lag) = map(parse_lagged_name, edge[:2])
    if source_lag >= target_lag:
        return LaggedEdge(source, target, source_lag - target_lag, edge.kind)
    return LaggedEdge(target, source, target_lag - source_lag, edge.kind)


def group_by_summary_edge(lagged_edges: Iterable[LaggedEdge]) -> dict[Edge, list[LaggedEdge]]:
    """Map each edge of the summary graph to the lagged edges that it stands for.

    Edges of a variable with its own past are left out.
    """
    edges_by_pair: dict[frozenset[str], list[LaggedEdge]] = {}
    for edge in lagged_edges:
        if edge.source != edge.target:
            edges_by_pair.setdefault(frozenset(edge[:2]), []).append(edge)
    groups: dict[Edge, list[LaggedEdge]] = {}
    for edges in edges_by_pair.values():
        groups |= _summarize_pair(edges)
    return groups


def _summarize_pair(edges: list[LaggedEdge]) -> dict[Edge, list[LaggedEdge]]:
    """An undirected edge joins the arrows of its pair. Circles merge into one PAG edge."""
    a, b = edges[0][:2]
    causes = {edge.source for edge in edges if edge.kind == "->"}
    plain_edges = [make_edge(edge.source, edge.target, edge.kind) for edge in edges]
    if len(causes) == 2:
        return {
            make_edge(x, y): [edge for edge in edges if edge[:2] == (x, y) or edge.kind == "--"]
            for x, y in ((a, b), (b, a))
        }
    if causes and all(edge.kind in ("->", "--") for edge in edges):
        return {next(edge for edge in plain_edges if edge.kind == "->"): edges}

    def merge_marks(node: str) -> Mark:
        marks = {get_mark(edge, node) for edge in plain_edges}
        return "tail" if "tail" in marks else "circle" if "circle" in marks else "arrow"

    return {make_edge_from_marks(a, b, merge_marks(a), merge_marks(b)): edges}


def build_summary_graph(window_graph: CausalGraph) -> CausalGraph:
    """Return the graph with one node per variable. Feedback across time makes it cyclic."""
    names = list_series_names(window_graph.nodes)
    groups = group_by_summary_edge(map(to_lagged_edge, window_graph.edges))
    latent = [name for name in names if name in window_graph.latent]
    graph = CausalGraph(sort_edges(groups, names), nodes=names, latent=latent)
    vars(graph)["edge_lags"] = {
        edge: tuple(sorted({each.lag for each in group})) for edge, group in groups.items()
    }
    return graph


def unroll_window_graph(graph: CausalGraph, max_lag: int) -> CausalGraph:
    """Return the graph on the lags up to `max_lag`, with each edge repeated at every time."""
    nodes = list_window_nodes(list_series_names(graph.nodes), max_lag)
    edges = [
        make_edge(format_lagged_name(a, lag + shift), format_lagged_name(b, shift), kind)
        for a, b, lag, kind in map(to_lagged_edge, graph.edges)
        for shift in range(max_lag - lag + 1)
    ]
    is_directed = all(edge.kind == "->" for edge in edges)
    return CausalGraph(
        sort_edges(edges, nodes), nodes=nodes, kind="dag" if is_directed else "partial"
    )
