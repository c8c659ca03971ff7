"""Structural accuracy of an estimated graph with respect to the true graph."""

from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple, TypeAlias

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import MARKS, Edge
from sepset.graph.lagged import build_summary_graph, find_max_lag
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

_ReferenceKind: TypeAlias = Literal["class", "dag", "graph"]
_EdgesByPair: TypeAlias = dict[frozenset[str], list[Edge]]

_REFERENCE_KINDS: dict[str, _ReferenceKind] = {"cpdag": "class", "pag": "class", "dag": "dag"}
_REFERENCE_LABELS = {"class": "equivalence class", "dag": "DAG", "graph": "graph"}


@dataclass(frozen=True, repr=False)
class Comparison:
    """The differences between an estimated graph and the true graph.

    Each pair that is adjacent in either graph is in exactly one of `right`, `missing`, `extra`,
    `reversed`, `undirected` and `other`. The arrow metrics count arrowheads, so `<->` counts twice.
    A precision or recall whose denominator is 0 is defined as 1.
    """

    against: _ReferenceKind
    """The reference: the true equivalence class, the true DAG, or a graph of another kind."""
    shd: int
    """The structural Hamming distance: the number of pairs whose edges differ."""
    adjacency_precision: float
    adjacency_recall: float
    adjacency_f1: float
    arrow_precision: float
    arrow_recall: float
    arrow_f1: float
    right: int
    """The number of pairs with the same edge in both graphs."""
    undirected: int
    """The number of adjacent pairs that have an arrowhead only in the true graph."""
    other: int
    """The number of adjacent pairs with any other difference in their edge marks."""
    missing: tuple[Edge, ...]
    """The true edges whose endpoints are nonadjacent in the estimated graph."""
    extra: tuple[Edge, ...]
    """The estimated edges whose endpoints are nonadjacent in the true graph."""
    reversed: tuple[Edge, ...]
    """The estimated edges whose orientation is opposite to the true one."""

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable values."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in ("missing", "extra", "reversed"):
            values[name] = [edge._asdict() for edge in values[name]]
        return values

    def __repr__(self) -> str:
        return "\n".join(
            [
                f"SHD {self.shd:,} against the true {_REFERENCE_LABELS[self.against]}",
                "",
                "             precision  recall     F1",
                f"adjacencies  {self.adjacency_precision:9.3f}  {self.adjacency_recall:6.3f}"
                f"  {self.adjacency_f1:5.3f}",
                f"arrows       {self.arrow_precision:9.3f}  {self.arrow_recall:6.3f}"
                f"  {self.arrow_f1:5.3f}",
                "",
                f"right        {self.right:,}",
                f"missing      {_format_edges(self.missing)}",
                f"extra        {_format_edges(self.extra)}",
                f"reversed     {_format_edges(self.reversed)}",
                f"undirected   {self.undirected:,}",
                f"other marks  {self.other:,}",
            ]
        )


class _Metrics(NamedTuple):
    precision: float
    recall: float
    f1: float


def compare_graphs(
    estimated: CausalGraph, truth: CausalGraph, against: Literal["auto", "class", "dag"]
) -> Comparison:
    """Compare `estimated` with `truth`. See `sepset.compare` for the values of `against`."""
    if estimated.node_indices.keys().isdisjoint(truth.nodes):
        raise InputError(
            f"The graphs have no node in common: `found` has "
            f"{format_names(estimated.nodes, 4) or 'none'}, and `truth` has "
            f"{format_names(truth.nodes, 4) or 'none'}."
        )
    estimated, truth = _convert_to_comparable_kinds(estimated, truth, against)
    latent = truth.latent | truth.selected | estimated.latent.difference(truth.nodes)
    return _compare_edges(
        _group_edges_by_pair(estimated, latent),
        _group_edges_by_pair(truth, latent),
        _REFERENCE_KINDS.get(truth.kind, "graph"),
    )


def _convert_to_comparable_kinds(
    estimated: CausalGraph, truth: CausalGraph, against: str
) -> tuple[CausalGraph, CausalGraph]:
    is_window = [find_max_lag(graph.nodes) > 0 for graph in (estimated, truth)]
    if any(is_window) and not all(is_window):
        return build_summary_graph(estimated), build_summary_graph(truth)
    if against == "dag" or all(is_window):
        return estimated, truth
    if estimated.kind == "pag" and truth.kind not in ("pag", "partial", "cyclic", "mixed"):
        return estimated, truth.pag()
    if against == "class":
        return _compute_equivalence_class(estimated), _compute_equivalence_class(truth)
    if estimated.kind in ("cpdag", "pdag", "partial") and truth.kind == "dag":
        return estimated, truth.cpdag()
    if estimated.kind == "dag" and truth.kind == "cpdag":
        return estimated.cpdag(), truth
    return estimated, truth


def _compute_equivalence_class(graph: CausalGraph) -> CausalGraph:
    """Return the CPDAG of `graph`, or `graph` itself if it is partial or represents no DAG."""
    if graph.kind == "partial":
        return graph
    try:
        return graph.cpdag()
    except InputError:
        return graph


def _group_edges_by_pair(graph: CausalGraph, latent: frozenset[str]) -> _EdgesByPair:
    """Group the edges by their endpoints, omitting those with an endpoint in `latent`."""
    edges_by_pair: _EdgesByPair = {}
    for edge in sorted(graph.edges):
        pair = frozenset((edge.source, edge.target))
        if latent.isdisjoint(pair):
            edges_by_pair.setdefault(pair, []).append(edge)
    return edges_by_pair


def _compare_edges(
    estimated: _EdgesByPair, truth: _EdgesByPair, reference_kind: _ReferenceKind
) -> Comparison:
    common_pairs = [pair for pair in estimated if pair in truth]
    identical_count = undirected_count = other_count = correct_arrowhead_count = 0
    reversed_edges: list[Edge] = []
    for pair in common_pairs:
        estimated_heads = _find_arrowheads(estimated[pair])
        true_heads = _find_arrowheads(truth[pair])
        correct_arrowhead_count += len(estimated_heads & true_heads)
        if estimated[pair] == truth[pair]:
            identical_count += 1
        elif true_heads and not estimated_heads:
            undirected_count += 1
        elif true_heads and estimated_heads.isdisjoint(true_heads):
            reversed_edges += estimated[pair]
        else:
            other_count += 1
    adjacency_metrics = _compute_metrics(len(common_pairs), len(estimated), len(truth))
    arrow_metrics = _compute_metrics(
        correct_arrowhead_count, _count_arrowheads(estimated), _count_arrowheads(truth)
    )
    return Comparison(
        against=reference_kind,
        shd=len(estimated.keys() | truth.keys()) - identical_count,
        adjacency_precision=adjacency_metrics.precision,
        adjacency_recall=adjacency_metrics.recall,
        adjacency_f1=adjacency_metrics.f1,
        arrow_precision=arrow_metrics.precision,
        arrow_recall=arrow_metrics.recall,
        arrow_f1=arrow_metrics.f1,
        right=identical_count,
        undirected=undirected_count,
        other=other_count,
        missing=_find_unmatched_edges(truth, estimated),
        extra=_find_unmatched_edges(estimated, truth),
        reversed=tuple(reversed_edges),
    )


def _find_arrowheads(edges: list[Edge]) -> set[str]:
    """Return the endpoints at which any of `edges` has an arrowhead."""
    return {edge[end] for edge in edges for end in (0, 1) if MARKS[edge.kind][end] == "arrow"}


def _count_arrowheads(edges_by_pair: _EdgesByPair) -> int:
    return sum(len(_find_arrowheads(edges)) for edges in edges_by_pair.values())


def _find_unmatched_edges(first: _EdgesByPair, second: _EdgesByPair) -> tuple[Edge, ...]:
    """Return the edges of `first` whose endpoints are nonadjacent in `second`."""
    return tuple(edge for pair, edges in first.items() if pair not in second for edge in edges)


def _compute_metrics(correct_count: int, estimated_count: int, true_count: int) -> _Metrics:
    total_count = estimated_count + true_count
    return _Metrics(
        precision=correct_count / estimated_count if estimated_count else 1.0,
        recall=correct_count / true_count if true_count else 1.0,
        f1=2 * correct_count / total_count if total_count else 1.0,
    )


def _format_edges(edges: tuple[Edge, ...], max_count: int = 5) -> str:
    """Format the number of `edges`, followed by the first `max_count` of them."""
    if not edges:
        return "0"
    labels = [str(edge) for edge in edges[:max_count]]
    if len(edges) > max_count:
        labels.append("...")
    return f"{len(edges):,}: {'; '.join(labels)}"
