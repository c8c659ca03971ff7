"""The part of a search result that concerns some of its nodes."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

from sepset.graph.edges import Edge
from sepset.graph.subgraphs import build_subgraph
from sepset.results.data_summaries import ColumnStatistics, DataSummaries, PairSummary
from sepset.results.evidence import Evidence, EvidenceProvider
from sepset.results.search_result import SearchResult
from sepset.runtime.messages import Message

ResultT = TypeVar("ResultT", bound=SearchResult)


class GraphRestricted(Message):
    template = (
        "The graph has {node_count:,} of {variable_count:count variable}. Paths through the others "
        "are not shown, so do not read d-separations or adjustment sets from it."
    )
    node_count: int
    variable_count: int


def restrict_result(result: ResultT, names: Collection[str], variable_count: int) -> ResultT:
    """Return `result` on the subgraph of `names`, out of `variable_count` variables in all."""
    nodes = frozenset(names)
    if len(nodes) == variable_count:
        return result
    counts, summaries = result.edge_counts, result.data_summaries
    if counts:
        kept_counts = {edge: n for edge, n in counts.counts.items() if nodes.issuperset(edge[:2])}
        counts = replace(counts, counts=kept_counts)
    removed_nodes = frozenset(result.graph.nodes) - nodes
    return replace(
        result,
        graph=build_subgraph(result.graph, nodes),
        conflicts=tuple(each for each in result.conflicts if nodes.issuperset(each.pair)),
        edge_counts=counts,
        diagnostics=(*result.diagnostics, GraphRestricted(len(nodes), variable_count)),
        evidence_provider=_RestrictedEvidence(result.evidence_provider, nodes),
        data_summaries=summaries and _RestrictedSummaries(summaries, removed_nodes),
    )


@dataclass(frozen=True)
class _RestrictedEvidence(EvidenceProvider):
    provider: EvidenceProvider
    nodes: frozenset[str]

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        return self.provider.explain_pair(a, b, edge)

    def iter_separated_pairs(self) -> Iterator[tuple[str, str]]:
        return filter(self.nodes.issuperset, self.provider.iter_separated_pairs())


@dataclass(frozen=True)
class _RestrictedSummaries(DataSummaries):
    summaries: DataSummaries
    removed_nodes: frozenset[str]

    def summarize_columns(self) -> list[ColumnStatistics]:
        columns = self.summaries.summarize_columns()
        return [column for column in columns if column.name not in self.removed_nodes]

    def summarize_pair(self, x: str, y: str) -> PairSummary | None:
        return self.summaries.summarize_pair(x, y)
