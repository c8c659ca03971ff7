"""The record that every search returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice
from typing import Any

from sepset.data.selection import check_column_names
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.lagged import (
    LaggedEdge,
    build_summary_graph,
    format_lagged_name,
    list_series_names,
    parse_lagged_name,
    to_lagged_edge,
)
from sepset.knowledge.prior import Knowledge
from sepset.results.assumptions import Assumption
from sepset.results.data_summaries import DataSummaries, PairSummary
from sepset.results.edge_counts import EdgeCounts
from sepset.results.evidence import Conflict, Evidence, EvidenceProvider
from sepset.results.questions import Question, iter_questions
from sepset.results.text import format_evidence_cells
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import append_notes, format_count, format_table
from sepset.runtime.messages import Message, render_messages
from sepset.runtime.validation import check_count

_MAX_PRINTED_EDGES = 60
_MAX_SUMMARIZED_EDGES = 5_000


@dataclass(frozen=True, repr=False, kw_only=True)
class SearchResult:
    """A causal graph with its evidence. `sepset.Result` adds saving and display."""

    graph: CausalGraph
    method: str
    rows: int | None
    """The number of rows that the search used. None for an oracle."""
    max_lag: int = 0
    """The largest lag in the window. It is 0 unless the search had the option `max_lag`."""
    test: str | None = None
    alpha: float | None = None
    """The level of each single test."""
    score: str | None = None
    assumptions: frozenset[Assumption] = frozenset()
    has_extra_orientations: bool = False
    """Whether knowledge or noise orients an edge that is undirected in the equivalence class."""
    conflicts: tuple[Conflict, ...] = ()
    set_aside: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The excluded columns, each with the reason."""
    knowledge: Knowledge | None = None
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The options that differ from their defaults, and the name of the input file."""
    edge_counts: EdgeCounts | None = field(default=None, hash=False)
    diagnostics: tuple[Message, ...] = field(default=(), compare=False)
    evidence_provider: EvidenceProvider = field(compare=False)
    data_summaries: DataSummaries | None = field(default=None, compare=False)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What was read, selected and excluded, and which assumptions appear to fail."""
        return render_messages(self.diagnostics)

    @cached_property
    def lagged_edges(self) -> tuple[LaggedEdge, ...]:
        """The edges of `graph` between variables, each with its lag."""
        if not self.max_lag:
            return tuple(LaggedEdge(a, b, 0, kind) for a, b, kind in self.graph.edges)
        return tuple(map(to_lagged_edge, self.graph.edges))

    @cached_property
    def summary_graph(self) -> CausalGraph:
        """The graph with one node per variable and an edge for any lag. It may have cycles."""
        return build_summary_graph(self.graph) if self.max_lag else self.graph

    def why(self, a: str, b: str, *, lag: int = 0) -> Evidence:
        """Explain the edge between two columns, or its absence.

        Args:
            a: The name of a column. "Forward" in the evidence means a -> b.
            b: The name of another column.
            lag: The number of time steps by which `a` precedes `b`. `why("x", "y", lag=1)` is
                `why("x[t-1]", "y")`.

        Returns:
            The evidence for the pair.

        Example:
            >>> from sepset import pc, simulate
            >>> pc(simulate("a -> b -> c", seed=1).data).why("a", "c").separating_set
            ('b',)
        """
        a, b = self._resolve_nodes(str(a), str(b), lag)
        if (target := self.options.get("target")) and not {a, b} <= self.graph.node_indices.keys():
            name = b if a in self.graph.node_indices else a
            raise InputError(f"{name!r} is not in the Markov blanket of the target {target!r}.")
        check_column_names([a, b], self.graph.node_indices, self.set_aside)
        if a == b:
            raise InputError(f"Name two different columns, not {a!r} twice.")
        evidence = self.get_search_evidence(a, b)
        support = self.edge_counts.compute_support(a, b) if self.edge_counts else None
        adjacency_probability, forward = (
            evidence.adjacency_probability,
            evidence.forward_probability,
        )
        if forward is not None and a != evidence.a:
            forward = 1 - forward
        if forward is None and support:
            adjacency_probability, forward = support.adjacent, support.forward_fraction
        return replace(
            evidence,
            a=a,
            b=b,
            conflicts=tuple(self._conflicts_by_pair.get(frozenset((a, b)), ())),
            adjacency_probability=adjacency_probability,
            forward_probability=forward,
            support=support,
        )

    def _resolve_nodes(self, a: str, b: str, lag: int) -> tuple[str, str]:
        """Apply `lag` to `a`, and shift both nodes in time so that the later one is at lag 0."""
        check_count("lag", lag, minimum=0)
        if not (self.max_lag or lag):
            return a, b
        (a, a_lag), (b, b_lag) = parse_lagged_name(a), parse_lagged_name(b)
        if abs(lag := lag + a_lag - b_lag) > self.max_lag:
            raise InputError(f"The lag is {abs(lag)}, but the search had max_lag={self.max_lag}.")
        return format_lagged_name(a, max(lag, 0)), format_lagged_name(b, max(-lag, 0))

    def get_search_evidence(self, a: str, b: str) -> Evidence:
        """Return the evidence of the provider alone, with the pair in node order."""
        edge = next(iter(self.graph.edges_between(a, b)), None)
        first, second = sorted((a, b), key=self.graph.node_indices.__getitem__)
        return self.evidence_provider.explain_pair(first, second, edge)

    def suggest_knowledge(self, max_count: int | None = 10) -> list[Question]:
        """Return the questions to an expert whose answers would orient the most edges.

        Args:
            max_count: The maximum number of questions, or None for all.

        Returns:
            The questions in greedy order: each assumes the likelier answer to the earlier ones.
            If a is fixed before b, search again with `Knowledge(forbidden=[(b, a)])`, and
            conversely. Skip a question if the order is simultaneous or unknown.

        Example:
            >>> from sepset import discover, simulate
            >>> print(*discover(simulate("a -> b", seed=0).data).suggest_knowledge())
            Is a fixed before b?
        """

        def get_forward_probability(a: str, b: str) -> float:
            probability = self.why(a, b).forward_probability
            return 0.5 if probability is None else probability

        return list(islice(iter_questions(self.graph, cache(get_forward_probability)), max_count))

    def evidence(self, max_count: int | None = None) -> list[Evidence]:
        """Return the evidence for each edge in `graph.edges`, or for the first `max_count`."""
        return [self.why(edge.source, edge.target) for edge in self.graph.edges[:max_count]]

    def summarize_edges(self) -> list[PairSummary | None]:
        """Return the distribution of each edge's target given its source, where available."""
        summaries = self.data_summaries
        return [
            summaries.summarize_pair(edge.source, edge.target)
            if summaries and index < _MAX_SUMMARIZED_EDGES
            else None
            for index, edge in enumerate(self.graph.edges)
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the settings, the edges with their statistics, and the notes, as JSON values."""
        return {
            "method": self.method,
            "test": self.test,
            "score": self.score,
            "alpha": self.alpha,
            "rows": self.rows,
            "kind": self.graph.kind,
            "nodes": list(self.graph.nodes),
            "edges": [
                edge._asdict() | evidence.get_statistics()
                for edge, evidence in zip(self.graph.edges, self.evidence(), strict=True)
            ],
            **self._get_series_fields(),
            "conflicts": [{"pair": each.pair, "text": each.text} for each in self.conflicts],
            "notes": list(self.notes),
        }

    def _get_series_fields(self) -> dict[str, Any]:
        lagged_edges = [edge._asdict() for edge in self.lagged_edges]
        return {"max_lag": self.max_lag, "lagged_edges": lagged_edges} if self.max_lag else {}

    def describe(self, max_count: int | None = None) -> str:
        """Return a heading and a table of the first `max_count` edges, or of all edges."""
        lines = [self.format_heading()]
        if table_rows := list(map(format_evidence_cells, self.evidence(max_count))):
            lines += ["", *format_table(table_rows)]
        if omitted_count := len(self.graph.edges) - len(table_rows):
            lines.append(f"... and {omitted_count:,} more in result.graph.edges")
        return "\n".join(lines)

    def format_heading(self) -> str:
        """Return one line with the size of the graph, the method and its settings."""
        graph = self.graph
        title = "Partial graph" if graph.kind == "partial" else graph.kind.upper()
        size = format_count(len(graph.nodes), "variable")
        if self.max_lag:
            title, series_count = "Window graph", len(list_series_names(graph.nodes))
            size = f"{format_count(series_count, 'variable')} at lags 0 to {self.max_lag}"
        settings = [
            f"{self.score} score" if self.score else None,
            self.test,
            f"alpha {self.alpha:.3g}" if self.alpha else None,
            f"{self.rows:,} rows" if self.rows else None,
        ]
        return (
            f"{title} with {size} and "
            f"{format_count(len(graph.edges), 'edge')}, by {self.method} "
            f"({', '.join(filter(None, settings))})"
        )

    @cached_property
    def _conflicts_by_pair(self) -> dict[frozenset[str], list[Conflict]]:
        conflicts_by_pair: dict[frozenset[str], list[Conflict]] = {}
        for conflict in self.conflicts:
            conflicts_by_pair.setdefault(frozenset(conflict.pair), []).append(conflict)
        return conflicts_by_pair

    def __str__(self) -> str:
        return append_notes(self.describe(_MAX_PRINTED_EDGES), self.notes)

    __repr__ = __str__
