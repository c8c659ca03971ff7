"""Reduces `check` and `effect` on a window graph to the same queries on a table of windows."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sepset.data.raw_columns import Data, RawColumns
from sepset.data.selection import ColumnSelection, check_column_names
from sepset.data.table import Table
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge
from sepset.graph.lagged import (
    find_max_lag,
    format_lagged_name,
    list_series_names,
    list_window_nodes,
    parse_lagged_name,
    unroll_window_graph,
)
from sepset.io.tables.independent_rows import is_rereadable
from sepset.io.tables.loader import read_columns
from sepset.io.tables.series import load_series
from sepset.knowledge.prior import Knowledge
from sepset.results.search_result import SearchResult
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor

BLOCK_COLUMN = "[time block]"
_PAST_NODE = "[earlier times]"


class LaggedEffectQuery(NamedTuple):
    """The arguments of `effect` that differ for a table of windows."""

    columns: RawColumns
    graph: CausalGraph
    result: SearchResult | None
    cause: str
    outcome: str


def is_window_query(data: Data, graph: CausalGraph, source: object, encoding: str | None) -> bool:
    """Return whether `graph` has lagged nodes that are not simply columns of `data`."""
    if isinstance(source, SearchResult):
        return source.max_lag > 0
    if not (lagged_nodes := [node for node in graph.nodes if parse_lagged_name(node)[1]]):
        return False
    if is_rereadable(data):
        with suppress(InputError), Executor() as executor:
            read_columns(data, ColumnSelection(lagged_nodes[:1], encoding=encoding), executor)
            return False
    return True


def load_windows(
    data: Data, graph: CausalGraph, source: object, length: int, executor: Executor, **options: Any
) -> Table:
    """Return the windows of the series of `graph`. If `source` is a Result, reuse its options."""
    if graph.kind in ("pag", "mag", "admg") or graph.latent:
        raise InputError("A window graph must have no hidden common causes for this query.")
    names = list_series_names(graph.nodes)
    if isinstance(source, SearchResult):
        for name in "time", "unit", "types", "missing_values":
            options[name] = source.options.get(name) if options.get(name) is None else options[name]
    index_names = {options.get("time"), options.get("unit")}
    selection = ColumnSelection(is_series=True, keeps_derived_columns=True, **options)
    selection.explicit_names.update(set(names) - index_names)
    series = load_series(data, selection, executor)
    variables = sorted(map(series.table.get_index, names))
    table = replace(series.table.select_columns(variables), set_aside={})
    return replace(series, table=table).build_windows(length).drop_stream()


def confound_lagged_nodes(graph: CausalGraph) -> CausalGraph:
    """Give the lagged nodes a latent common cause, since their relations are not in `graph`."""
    nodes = list_window_nodes(list_series_names(graph.nodes), find_max_lag(graph.nodes))
    edges = [Edge(_PAST_NODE, node, "->") for node in nodes if parse_lagged_name(node)[1]]
    kind = "pdag" if graph.kind == "cpdag" else graph.kind
    return CausalGraph.from_validated(
        (*nodes, _PAST_NODE), (*graph.edges, *edges), kind, frozenset({_PAST_NODE})
    )


def build_lagged_effect_query(
    data: Data,
    graph: CausalGraph,
    result: SearchResult | None,
    cause: str,
    outcome: str,
    lag: int,
    **options: Any,
) -> LaggedEffectQuery:
    """Unroll `graph` far enough to hold the parents of every node from the cause on.

    The estimate is then a local projection (Jordà, 2005). Its errors overlap in time, so adjacent
    windows form the blocks of a cluster-robust interval.
    """
    (cause, cause_lag), (outcome, outcome_lag) = map(parse_lagged_name, (cause, outcome))
    check_column_names([cause, outcome], list_series_names(graph.nodes), {})
    if (lag := lag + cause_lag - outcome_lag) < 0:
        raise InputError("The cause must not be later than the outcome.")
    if not (max_lag := find_max_lag(graph.nodes)):
        raise InputError("lag and time require a window graph, as from a search with max_lag.")
    with Executor() as executor:
        table = load_windows(data, graph, result, lag + max_lag, executor, **options)
    unrolled_graph = unroll_window_graph(graph, lag + max_lag)
    if result:
        names = list_series_names(graph.nodes)
        tiers = [
            [format_lagged_name(name, each) for name in names]
            for each in range(lag + max_lag, -1, -1)
        ]
        result = replace(
            result,
            graph=unrolled_graph,
            max_lag=lag + max_lag,
            knowledge=Knowledge(tiers=tiers),
            options={},
        )
    blocks = np.arange(table.row_count) * _count_blocks(table.row_count, lag) // table.row_count
    columns = replace(
        table.source,
        names=[*table.source.names, BLOCK_COLUMN],
        values=np.vstack([table.source.values, blocks]),
        diagnostics=list(table.correction.diagnostics if table.correction else ()),
    )
    cause = format_lagged_name(cause, lag)
    return LaggedEffectQuery(columns, unrolled_graph, result, cause, outcome)


def _count_blocks(row_count: int, lag: int) -> int:
    """Blocks must be much longer than the overlap of the errors, and an interval needs 5."""
    return max(min(math.isqrt(row_count), row_count // (10 * (lag + 1))), 5)
