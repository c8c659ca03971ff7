"""Validation of raw columns into a Table. Every table passes through `build_table`."""

from dataclasses import replace

import numpy as np

from sepset.data.column_order import compute_canonical_order
from sepset.data.dataset import MIN_ROW_COUNT, VariableType
from sepset.data.exclusions import ConstantColumn, ConstantInSample, EmptyColumn, EmptyInSample
from sepset.data.profile import ColumnProfile, profile_columns
from sepset.data.raw_columns import RawColumns, check_column_count, check_finite_values
from sepset.data.selection import ColumnSelection, check_column_names
from sepset.data.summary import describe_exclusions
from sepset.data.table import Table
from sepset.data.validation.collinearity import find_collinear_candidates
from sepset.data.validation.derived_columns import (
    exclude_linear_combinations,
    exclude_products,
    find_linear_relations,
    merge_dummy_columns,
)
from sepset.data.validation.missing_codes import mask_missing_codes, may_have_missing_codes
from sepset.data.validation.ordinality import infer_ordinal_types
from sepset.data.validation.redundancy import exclude_duplicate_columns
from sepset.data.validation.repeated_rows import remove_repeated_rows
from sepset.data.validation.type_inference import infer_types
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.messages import Message

_SAMPLE_REASONS: dict[Message, Message] = {
    ConstantColumn(): ConstantInSample(),
    EmptyColumn(): EmptyInSample(),
}


def build_table(columns: RawColumns, selection: ColumnSelection, executor: Executor) -> Table:
    """Mask missing value codes, remove repeated rows, infer types and exclude unusable columns.

    Raises:
        InputError: If the shape is out of range, a value is infinite, a declared type does not
            fit its column, or under 2 columns remain.
    """
    _check_shape(columns)
    profile = profile_columns(columns.values)
    if may_have_missing_codes(columns, profile, selection):
        columns = mask_missing_codes(columns, selection)
        profile = profile_columns(columns.values)
    table = _build_typed_table(columns, selection, executor, profile)
    if (
        len(table.names) > 1
        and not selection.is_series
        and (distinct := remove_repeated_rows(columns, table.profile, table.positions))
    ):
        table = _build_typed_table(distinct, selection, executor)
    if len(table.names) > 1:
        table = _resolve_relations(table, selection)
    if len(table.names) < 2:
        details = map(str, [*table.source.diagnostics, *describe_exclusions(table)])
        raise InputError(" ".join(["Fewer than 2 columns can be used.", *details]))
    return table


def _resolve_relations(table: Table, selection: ColumnSelection) -> Table:
    """Exclude duplicate and derived columns, merge dummy columns, and infer the ordinal types."""
    table, candidates = exclude_duplicate_columns(table, selection.explicit_names)
    if selection.dummy_names:
        table = _merge_queried_dummies(table, candidates, selection)
    if selection.keeps_derived_columns:
        return infer_ordinal_types(table)
    relations = find_linear_relations(table, candidates)
    if merged := merge_dummy_columns(table, relations, selection.referenced_names):
        return _resolve_relations(_build_typed_table(merged, selection, table.executor), selection)
    was_categorical = table.is_categorical.all()
    table = infer_ordinal_types(table)
    if was_categorical and not table.is_categorical.all():  # only dummies have been screened
        relations = find_linear_relations(table, find_collinear_candidates(table))
    while (reduced := exclude_linear_combinations(table, relations, selection)) is not table:
        vars(table).pop("correlation", None)  # free the cached matrix before computing the next
        table = reduced
        relations = find_linear_relations(table, find_collinear_candidates(table))
    return exclude_products(table, selection)


def _merge_queried_dummies(
    table: Table, candidates: list[list[int]], selection: ColumnSelection
) -> Table:
    """Replace the columns in `selection.dummy_names` with the variables that the query names."""
    dummy_names = set().union(*selection.dummy_names.values())
    relations = find_linear_relations(table, candidates)
    if merged := merge_dummy_columns(table, relations, set(table.names) - dummy_names):
        merged_table = _build_typed_table(merged, selection, table.executor)
        table, _ = exclude_duplicate_columns(merged_table, selection.explicit_names)
    check_column_names(selection.dummy_names, [*table.names, *selection.available_names], {})
    variables = [index for index, name in enumerate(table.names) if name not in dummy_names]
    set_aside = {
        name: reason for name, reason in table.set_aside.items() if name not in dummy_names
    }
    return replace(table.select_columns(variables), set_aside=set_aside)


def _build_typed_table(
    columns: RawColumns,
    selection: ColumnSelection,
    executor: Executor,
    profile: ColumnProfile | None = None,
) -> Table:
    """Infer the type of each column from its values alone, and sort the usable ones canonically."""
    profile = profile or profile_columns(columns.values)
    check_finite_values(columns, np.flatnonzero(~np.isfinite(profile.scale)))
    types, exclusions = infer_types(columns, profile, selection)
    exclusions |= _find_sample_only_exclusions(columns, exclusions)

    is_categorical = np.array(
        [types.get(name) is VariableType.CATEGORICAL for name in columns.names], np.bool_
    )
    usable_positions = np.flatnonzero([name in types for name in columns.names])
    positions = compute_canonical_order(columns.values, profile, is_categorical, usable_positions)
    return Table(
        source=columns,
        profile=profile,
        positions=positions,
        types=tuple(types[columns.names[position]] for position in positions.tolist()),
        set_aside=exclusions,
        executor=executor,
        declared_names=frozenset(selection.types),
    )


def _check_shape(columns: RawColumns) -> None:
    column_count, row_count = columns.values.shape
    if row_count < MIN_ROW_COUNT:
        raise InputError(
            f"Too few rows: the table has {row_count}, and at least {MIN_ROW_COUNT} are required."
        )
    check_column_count(column_count)


def _find_sample_only_exclusions(
    columns: RawColumns, exclusions: dict[str, Message]
) -> dict[str, Message]:
    """Return the reasons for the columns that are constant or empty only in a stream's sample."""
    if columns.stream is None:
        return {}
    has_variance = columns.stream.minimums < columns.stream.maximums
    varying_names = (columns.names[position] for position in np.flatnonzero(has_variance))
    return {
        name: _SAMPLE_REASONS[exclusions[name]]
        for name in varying_names
        if exclusions.get(name) in _SAMPLE_REASONS
    }
