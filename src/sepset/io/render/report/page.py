"""Renders the report template."""

import base64
import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from itertools import combinations

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from sepset.graph.causal_graph import CausalGraph
from sepset.io.render.graphviz import MAX_EDGES, MAX_NODES, build_scene, render_scene
from sepset.io.render.report.command import format_command
from sepset.io.render.report.sections import list_assumptions, list_edge_meanings
from sepset.results.data_summaries import ColumnStatistics
from sepset.results.search_result import SearchResult
from sepset.results.text import format_evidence_cells
from sepset.runtime.errors import InputError
from sepset.runtime.version import __version__

MAX_NODES_FOR_SEPARATION_TABLE = 12
"""The page embeds the answer to every d-separation query: 8 kB for 12 nodes."""


def render_report(result: SearchResult) -> str:
    """Return the report as HTML."""
    graph, summaries, edge_evidence = result.graph, result.data_summaries, result.evidence()
    cells = list(map(format_evidence_cells, edge_evidence))
    svg = ""
    if len(graph.nodes) <= MAX_NODES and len(graph.edges) <= MAX_EDGES:
        svg = render_scene(build_scene(result), "svg").decode()
    edges = [
        {
            "endpoints": graph.get_indices(edge[:2]),
            "lines": [line.strip() for line in [str(edge), *evidence.format_sentences()]],
            "summary": asdict(summary) if summary else None,
        }
        for edge, evidence, summary in zip(
            graph.edges, edge_evidence, result.summarize_edges(), strict=True
        )
    ]
    environment = Environment(
        loader=PackageLoader("sepset.io.render.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
    )
    return environment.get_template("page.html").render(
        result=result,
        heading=result.format_heading(),
        svg=svg[max(svg.find("<svg"), 0) :],
        legend=list_edge_meanings(graph),
        headings=[key for key in (cells[0] if cells else ()) if any(row[key] for row in cells)],
        cells=cells,
        assumptions=list_assumptions(result, {evidence.ground for evidence in edge_evidence}),
        columns=list(map(_format_column_cells, summaries.summarize_columns())) if summaries else [],
        command=format_command(result),
        version=__version__,
        data={
            "nodes": graph.nodes,
            "edges": edges,
            "separations": _encode_separations(graph),
            "hasAmbiguousTriple": graph.ambiguous_triple is not None,
        },
    )


def _format_column_cells(column: ColumnStatistics) -> list[str]:
    description = column.omission_reason or f"{column.level_count} categories"
    if column.mean is not None and column.standard_deviation is not None:
        description = f"mean {column.mean:.4g}, standard deviation {column.standard_deviation:.3g}"
    return [column.name, column.type, f"{column.missing_count:,}", description]


def _encode_separations(graph: CausalGraph) -> str | None:
    """Return base64 bits: one per pair and per bit mask over the other nodes, in that order."""

    def iter_queries() -> Iterator[tuple[str, str, list[str]]]:
        for x, y in combinations(graph.nodes, 2):
            others = [node for node in graph.nodes if node not in (x, y)]
            for mask in range(1 << len(others)):
                yield x, y, [node for bit, node in enumerate(others) if mask >> bit & 1]

    if len(graph.nodes) <= MAX_NODES_FOR_SEPARATION_TABLE:
        with contextlib.suppress(InputError):  # the graph has no consistent extension
            bits = np.packbits(graph.d_separated_many(iter_queries()), bitorder="little")
            return base64.b64encode(bits.tobytes()).decode()
    return None
