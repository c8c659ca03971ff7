"""Opens a saved result of any format version. A damaged file raises here, not in a later call."""

import math
from collections.abc import Iterator
from itertools import product

import msgspec

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge, make_edge
from sepset.io.graphs import graph_json
from sepset.io.json_documents import RESULT_FORMAT, parse_document
from sepset.io.results import schema
from sepset.io.results.encoder import MAX_SEPARATING_SETS, MAX_VARIABLES_FOR_ALL_PAIRS
from sepset.io.results.migrations import migrate_document
from sepset.knowledge.prior import Knowledge
from sepset.results.assumptions import Assumption
from sepset.results.data_summaries import ColumnStatistics, DataSummaries, PairSummary
from sepset.results.edge_counts import EdgeCounts
from sepset.results.evidence import Conflict, Evidence, EvidenceProvider
from sepset.results.outcome import Outcome
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message, Text


class EvidenceNotSaved(Message):
    template = (
        f"The search found no edge. Beyond {MAX_VARIABLES_FOR_ALL_PAIRS} variables, a saved result "
        f"has evidence for nonadjacent pairs only for the first {MAX_SEPARATING_SETS:,} separating "
        "sets."
    )


def decode_result(text: str) -> SearchResult:
    """Parse, migrate and validate `text`. Raise InputError if it is not a valid saved result."""
    raw_document = parse_document(text)
    if raw_document.get("format") != RESULT_FORMAT:
        raise InputError("This is not a saved result. Write one with `discover -o result.json`.")
    try:
        document = msgspec.convert(migrate_document(raw_document), schema.ResultDocument)
    except (msgspec.ValidationError, KeyError, TypeError) as error:
        raise InputError(f"The saved result is damaged: {error}.") from None
    return _build_result(document, graph_json.decode_graph(raw_document))


def _build_result(document: schema.ResultDocument, graph: CausalGraph) -> SearchResult:
    edge_counts = None
    if document.replicate_count:
        counts = {make_edge(a, b, kind): count for a, b, kind, count in document.edge_counts}
        edge_counts = EdgeCounts(document.replicate_count, counts)
    return SearchResult(
        graph=graph,
        method=document.method,
        rows=document.rows,
        max_lag=document.max_lag,
        test=document.test,
        alpha=document.alpha,
        score=document.score,
        assumptions=frozenset(map(Assumption, document.assumptions)),
        has_extra_orientations=document.has_extra_orientations,
        conflicts=tuple(Conflict(*record.pair, Text(record.text)) for record in document.conflicts),
        set_aside=document.set_aside,
        knowledge=_decode_knowledge(document.knowledge) if document.knowledge else None,
        options=document.options,
        edge_counts=edge_counts,
        diagnostics=tuple(map(Text, document.notes)),
        evidence_provider=_SavedEvidence(document, graph),
        data_summaries=_SavedSummaries(document),
    )


def _decode_knowledge(record: schema.KnowledgeRecord) -> Knowledge:
    return Knowledge(
        tiers=record.tiers,
        closed_tiers=record.closed_tiers,
        roots=record.roots,
        forbidden=record.forbidden,
        required=record.required,
    )


class _SavedEvidence(EvidenceProvider):
    def __init__(self, document: schema.ResultDocument, graph: CausalGraph) -> None:
        self._graph, self._accepted_dags = graph, document.accepted_dags
        self._records = {frozenset((record.a, record.b)): record for record in document.evidence}
        graph.get_indices({name for pair in self._records for name in pair})

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        if (record := self._records.get(frozenset((a, b)))) is None:
            return Evidence(a=a, b=b, edge=edge, adjacency=str(EvidenceNotSaved()))
        return Evidence(
            a=a,
            b=b,
            edge=edge,
            adjacency=record.adjacency,
            ground=record.ground,
            direction=record.direction,
            coefficient=record.coefficient,
            score_difference=record.score_difference,
            adjacency_probability=record.adjacency_probability,
            forward_probability=record.forward_probability,
            strength=record.strength,
            test=_decode_outcome(record.test),
            residual_test=_decode_outcome(record.residual_test),
        )

    def iter_separated_pairs(self) -> Iterator[tuple[str, str]]:
        pairs = ((record.a, record.b) for record in self._records.values())
        return (pair for pair in pairs if not self._graph.edges_between(*pair))

    def iter_accepted_dags(self) -> Iterator[CausalGraph] | None:
        return None if self._accepted_dags is None else map(self._decode_dag, self._accepted_dags)

    def _decode_dag(self, mask: int) -> CausalGraph:
        pairs = product(self._graph.nodes, repeat=2)
        edges = [pair for bit, pair in enumerate(pairs) if mask >> bit & 1]
        return CausalGraph(edges, nodes=self._graph.nodes, kind="dag")


def _decode_outcome(record: schema.OutcomeRecord | None) -> Outcome | None:
    if record is None:
        return None
    return Outcome(
        x=record.x,
        y=record.y,
        given=tuple(record.given),
        test=record.test,
        log_p=-math.inf if record.log_p is None else min(record.log_p, 0.0),
        rows=record.rows,
        informative=record.informative,
    )


class _SavedSummaries(DataSummaries):
    def __init__(self, document: schema.ResultDocument) -> None:
        self._columns = document.columns
        self._pairs = {(record.x, record.y): record for record in document.pair_summaries}

    def summarize_columns(self) -> list[ColumnStatistics]:
        return [
            ColumnStatistics(
                name=record.name,
                type=record.type,
                missing_count=record.missing_count,
                level_count=record.level_count,
                mean=record.mean,
                standard_deviation=record.standard_deviation,
                omission_reason=record.omission_reason,
            )
            for record in self._columns
        ]

    def summarize_pair(self, x: str, y: str) -> PairSummary | None:
        if (record := self._pairs.get((x, y))) is None:
            return None
        return PairSummary(
            x=x,
            y=y,
            group_labels=record.group_labels,
            group_sizes=record.group_sizes,
            quartiles=record.quartiles,
            levels=record.levels,
            level_fractions=record.level_fractions,
        )
