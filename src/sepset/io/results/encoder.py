"""Converts a result to the saved format."""

import json
import math
from itertools import combinations, islice
from typing import Any

import msgspec

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.lagged import parse_lagged_name
from sepset.io.json_documents import CURRENT_VERSIONS, RESULT_FORMAT
from sepset.io.results import schema
from sepset.knowledge.prior import Knowledge
from sepset.results.data_summaries import ColumnStatistics, PairSummary
from sepset.results.evidence import Evidence
from sepset.results.outcome import Outcome
from sepset.results.search_result import SearchResult

MAX_VARIABLES_FOR_ALL_PAIRS = 200
"""In a wider result, a nonadjacent pair keeps its evidence only if it has a separating set."""
MAX_SEPARATING_SETS = 100_000


def encode_result(result: SearchResult) -> str:
    """Return `result` as JSON with one record per line, which suits diff and grep."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def format_value(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict | tuple):
            return "[\n  " + ",\n  ".join(map(encode, value)) + "\n ]"
        return encode(value)

    document = msgspec.to_builtins(_build_document(result))
    members = (f' "{key}": {format_value(value)}' for key, value in document.items())
    return "{\n" + ",\n".join(members) + "\n}\n"


def _build_document(result: SearchResult) -> schema.ResultDocument:
    graph, counts, summaries = result.graph, result.edge_counts, result.data_summaries
    accepted_dags = result.evidence_provider.iter_accepted_dags()
    return schema.ResultDocument(
        format=RESULT_FORMAT,
        version=CURRENT_VERSIONS[RESULT_FORMAT],
        method=result.method,
        rows=result.rows,
        max_lag=result.max_lag,
        test=result.test,
        alpha=None if result.alpha is None else float(result.alpha),
        score=result.score,
        assumptions=sorted(assumption.value for assumption in result.assumptions),
        has_extra_orientations=result.has_extra_orientations,
        kind=graph.kind,
        nodes=list(graph.nodes),
        latent=[node for node in graph.nodes if node in graph.latent],
        edges=[schema.EdgeRecord(*edge) for edge in graph.edges],
        options=dict(result.options),
        knowledge=_encode_knowledge(result.knowledge) if result.knowledge else None,
        notes=list(result.notes),
        set_aside=dict(result.set_aside),
        conflicts=[schema.ConflictRecord(each.pair, each.text) for each in result.conflicts],
        replicate_count=counts.replicate_count if counts else None,
        edge_counts=[(*edge, n) for edge, n in sorted(counts.counts.items())] if counts else [],
        columns=list(map(_encode_column, summaries.summarize_columns())) if summaries else [],
        pair_summaries=[_encode_pair_summary(each) for each in result.summarize_edges() if each],
        evidence=[
            _encode_evidence(result.get_search_evidence(*pair))
            for pair in _list_saved_pairs(result)
        ],
        accepted_dags=None if accepted_dags is None else list(map(_encode_dag, accepted_dags)),
    )


def _list_saved_pairs(result: SearchResult) -> list[tuple[str, str]]:
    graph = result.graph
    if len(graph.nodes) <= MAX_VARIABLES_FOR_ALL_PAIRS:
        pairs = combinations(graph.nodes, 2)  # the present nodes come first
        return [(a, b) for a, b in pairs if not (result.max_lag and parse_lagged_name(a)[1])]
    separated_pairs = islice(result.evidence_provider.iter_separated_pairs(), MAX_SEPARATING_SETS)
    return [*(edge[:2] for edge in graph.edges), *separated_pairs]


def _encode_dag(dag: CausalGraph) -> int:
    return sum(1 << source * len(dag.nodes) + target for source, target, _ in dag.indexed_edges)


def _encode_knowledge(knowledge: Knowledge) -> schema.KnowledgeRecord:
    return schema.KnowledgeRecord(
        tiers=list(map(list, knowledge.tiers)),
        closed_tiers=list(map(int, knowledge.closed_tiers)),
        roots=list(knowledge.roots),
        forbidden=list(knowledge.forbidden),
        required=list(knowledge.required),
    )


def _encode_column(column: ColumnStatistics) -> schema.ColumnRecord:
    return schema.ColumnRecord(
        name=column.name,
        type=column.type,
        missing_count=column.missing_count,
        level_count=column.level_count,
        mean=column.mean,
        standard_deviation=column.standard_deviation,
        omission_reason=column.omission_reason,
    )


def _encode_pair_summary(summary: PairSummary) -> schema.PairSummaryRecord:
    return schema.PairSummaryRecord(
        x=summary.x,
        y=summary.y,
        group_labels=summary.group_labels,
        group_sizes=summary.group_sizes,
        quartiles=summary.quartiles,
        levels=summary.levels,
        level_fractions=summary.level_fractions,
    )


def _encode_evidence(evidence: Evidence) -> schema.EvidenceRecord:
    return schema.EvidenceRecord(
        a=evidence.a,
        b=evidence.b,
        adjacency=evidence.adjacency,
        ground=evidence.ground,
        direction=evidence.direction,
        coefficient=_encode_float(evidence.coefficient),
        score_difference=_encode_float(evidence.score_difference),
        adjacency_probability=evidence.adjacency_probability,
        forward_probability=evidence.forward_probability,
        strength=evidence.strength,
        test=_encode_outcome(evidence.test),
        residual_test=_encode_outcome(evidence.residual_test),
    )


def _encode_outcome(outcome: Outcome | None) -> schema.OutcomeRecord | None:
    if outcome is None:
        return None
    return schema.OutcomeRecord(
        x=outcome.x,
        y=outcome.y,
        given=list(outcome.given),
        test=outcome.test,
        log_p=None if math.isinf(outcome.log_p) else float(outcome.log_p),
        rows=outcome.rows,
        informative=outcome.informative,
    )


def _encode_float(value: float | None) -> float | None:
    """Convert a NumPy scalar, which msgspec does not serialize."""
    return None if value is None else float(value)
