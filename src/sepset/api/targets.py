"""The option `target`: a search on the columns around one variable, reduced to its blanket."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice

from sepset.data.covariance import Covariance
from sepset.data.dataset import MIN_ROW_COUNT, Dataset
from sepset.data.dependence.groups import UNIT_NAME
from sepset.data.raw_columns import Data, RawColumns, check_column_count
from sepset.data.selection import ColumnSelection, check_column_names
from sepset.data.validation.missing_codes import mask_missing_codes
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import format_edge_symbol
from sepset.graph.subgraphs import find_possible_blanket
from sepset.io.tables.covariance_format import check_not_covariance
from sepset.io.tables.loader import read_columns
from sepset.knowledge.prior import Knowledge
from sepset.results.restriction import ResultT, restrict_result
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import Message
from sepset.search.local.features import build_covariance_features, build_rank_features
from sepset.search.local.screening import CONFIG, select_region
from sepset.search.pipeline import KnowledgeNotApplicable

_MIN_REGION_SIZE = 4
_ROW_STRUCTURE_OPTIONS = ("max_lag", "time", "unit", "environment")
"""With one of these, the correlations of the raw rows do not identify the blanket."""


class TargetSummarized(Message):
    template = "The Markov blanket of {target!r}: {description}."
    target: str
    description: str


class ColumnsScreened(Message):
    template = "Screened {column_count:count column}, and searched {searched_count:,} of them."
    column_count: int
    searched_count: int


class TargetSearch:
    """Reduces the input of a search and then its result. Without a target, it changes neither."""

    def __init__(self, options: Mapping[str, object], selection: ColumnSelection) -> None:
        target = options.get("target")
        if not isinstance(target, str | int | None) or isinstance(target, bool):
            raise InputError(f"target must be the name of one column, not {target!r}.")
        self.target = None if target is None else str(target)
        self._has_row_structure = any(options.get(name) for name in _ROW_STRUCTURE_OPTIONS)
        self._selection = selection
        self._skipped_names: set[str] = set()
        self._unrelated_names: set[str] = set()
        """The columns that are searched although the screening rejected them."""
        if self.target is not None:
            selection.referenced_names.add(self.target)
            selection.explicit_names.add(self.target)

    def screen_columns(
        self, data: Data, knowledge: Knowledge | None, executor: Executor
    ) -> tuple[Data, ColumnSelection]:
        """Return `data` without the columns far from the target, and the selection to load it."""
        selection = self._selection
        is_loaded = isinstance(data, Dataset) and not isinstance(data, Covariance)
        if self.target is None or self._has_row_structure or is_loaded:
            return data, selection
        columns = read_columns(data, selection, executor)
        if isinstance(columns, Covariance):
            columns, selection = columns.apply_selection(selection), ColumnSelection()
        names = list(columns.names)
        check_column_names([self.target], dict.fromkeys(names), {})
        if len(names) <= CONFIG.max_column_count or not _supports_screening(columns):
            return columns, selection
        required = knowledge.required if knowledge else ()
        seeds = {self.target}.union(*(pair for pair in required if self.target in pair))
        if isinstance(columns, Covariance):
            features = build_covariance_features(columns)
        else:
            check_column_count(len(names))
            check_not_covariance(columns, selection)
            columns = mask_missing_codes(columns, selection)
            nominal_names = {*columns.labels, *columns.declared_categorical, *selection.categorical}
            features = build_rank_features(columns, nominal_names - columns.declared_ordinal)
        region = select_region(features, [names.index(name) for name in seeds if name in names])
        return self._select_columns(columns, region), selection

    def reduce_result(self, result: ResultT) -> ResultT:
        """Restrict `result` to the target and its Markov blanket."""
        graph, target = result.graph, self.target
        if target is None:
            return result
        check_column_names([target], graph.node_indices, result.set_aside)
        blanket = find_possible_blanket(graph, target) - self._unrelated_names
        diagnostics = [
            diagnostic
            for diagnostic in result.diagnostics
            if not isinstance(diagnostic, KnowledgeNotApplicable)
            or not self._skipped_names.issuperset(diagnostic.names)
        ]
        variable_count = len(graph.nodes) + len(self._skipped_names)
        if self._skipped_names:
            diagnostics.insert(0, ColumnsScreened(variable_count, len(graph.nodes)))
        diagnostics.append(TargetSummarized(target, _describe_blanket(graph, target, blanket)))
        result = replace(result, diagnostics=tuple(diagnostics))
        return restrict_result(result, {target, *blanket}, variable_count)

    def _select_columns(self, columns: RawColumns | Covariance, screened_region: set[int]) -> Data:
        names = list(columns.names)
        # Identifiers reveal repeated units, and a search requires two usable columns.
        region = screened_region | {
            index for index, name in enumerate(names) if UNIT_NAME.fullmatch(name)
        }
        spare_positions = (index for index in range(len(names)) if index not in region)
        region |= set(islice(spare_positions, max(_MIN_REGION_SIZE - len(region), 0)))
        self._unrelated_names = {names[position] for position in region - screened_region}
        positions = sorted(region)
        kept_names = [names[position] for position in positions]
        self._skipped_names = set(names).difference(kept_names)
        if isinstance(columns, Covariance):
            return columns.apply_selection(ColumnSelection(kept_names))
        return replace(
            columns,
            names=kept_names,
            screened_out_count=len(self._skipped_names),
            values=columns.values[positions],
            labels={name: columns.labels[name] for name in kept_names if name in columns.labels},
            set_aside={
                name: columns.set_aside[name] for name in kept_names if name in columns.set_aside
            },
        )


def _supports_screening(columns: RawColumns | Covariance) -> bool:
    """A streamed table is narrow enough to search whole, and a tiny one is rejected later."""
    if isinstance(columns, Covariance):
        return True
    return columns.stream is None and columns.values.shape[1] >= MIN_ROW_COUNT


def _describe_blanket(graph: CausalGraph, target: str, blanket: set[str]) -> str:
    roles_by_symbol = {"<-": "causes", "->": "effects"}
    names_by_role: dict[str, list[str]] = {
        role: [] for role in ("causes", "effects", "other neighbors", "spouses")
    }
    for node in filter(blanket.__contains__, graph.nodes):
        symbols = [format_edge_symbol(edge, target) for edge in graph.edges_between(target, node)]
        role = roles_by_symbol.get(symbols[0], "other neighbors") if symbols else "spouses"
        names_by_role[role].append(node)
    parts = [f"{role} {format_names(names)}" for role, names in names_by_role.items() if names]
    return "; ".join(parts) or "empty"
