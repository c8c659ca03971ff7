"""Columns that were computed from several others: sums, products and full sets of dummies."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import compress

import numpy as np

from sepset.data.exclusions import DerivedColumn, MergedDummyColumn
from sepset.data.profile import MAX_LEVEL_COUNT
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import DUMMY_NAME_SEPARATORS, ColumnSelection
from sepset.data.table import Table
from sepset.data.validation.collinearity import find_independent_columns
from sepset.data.validation.derived_choice import Relation, choose_derived_variable
from sepset.data.validation.products import find_product_candidates, find_product_relation
from sepset.data.validation.rounding import MAX_ROUNDING_VARIANCE_FRACTION, find_exact_relation
from sepset.runtime.messages import Message

_NEGLIGIBLE_INTERCEPT = 0.01  # in standard deviations of the derived column


def find_linear_relations(table: Table, candidates: list[list[int]]) -> list[Relation]:
    """Return the exact linear relations of three or more variables among `candidates`."""
    unique_candidates = {frozenset(variables): variables for variables in candidates}
    relations = (
        _find_simplest_relation(table, variables)
        for variables in unique_candidates.values()
        if len(variables) > 2
    )
    return list({frozenset(terms): terms for terms in relations if len(terms) > 2}.values())


def merge_dummy_columns(
    table: Table, relations: list[Relation], referenced_names: Collection[str]
) -> RawColumns | None:
    """Return the source of `table` with one column per full set of dummies. None if it has none.

    A set is not merged if another option refers to one of its columns.
    """
    dummy_sets = [
        sorted(table.positions[list(relation)].tolist())
        for relation in relations
        if _is_dummy_set(table, relation)
        and not any(table.names[variable] in referenced_names for variable in relation)
    ]
    if not dummy_sets:
        return None
    source = table.source
    columns = replace(
        source,
        names=list(source.names),
        values=source.values.copy(),
        labels=dict(source.labels),
        set_aside=dict(source.set_aside),
    )
    for positions in dummy_sets:
        names = [source.names[position] for position in positions]
        if not columns.set_aside.keys().isdisjoint(names):
            continue
        merged_name, labels = _name_merged_column(names, {*source.names, *columns.names})
        values = source.values[positions]
        is_active = values == np.fmax.reduce(values, axis=1)[:, None]
        columns.values[positions[0]] = np.where(
            is_active.any(axis=0), is_active.argmax(axis=0), np.nan
        )
        columns.names[positions[0]] = merged_name
        columns.labels[merged_name] = labels
        columns.set_aside |= dict.fromkeys(names, MergedDummyColumn(merged_name))
        if columns.stream:
            columns.stream = columns.stream.invalidate_moments(positions[:1])
    return columns


def exclude_linear_combinations(
    table: Table, relations: list[Relation], selection: ColumnSelection
) -> Table:
    """Exclude one variable of each of `relations` that has no excluded variable yet."""
    reasons: dict[int, Message] = {}
    for relation in sorted(relations, key=partial(_rank_variable_set, table)):
        # Contingency tables adjust their degrees of freedom for a deterministic category.
        is_harmless = table.is_categorical.all() and not _is_dummy_set(table, relation)
        if not is_harmless and reasons.keys().isdisjoint(relation):
            derived, inputs, is_tied = choose_derived_variable(
                table, relation, selection, is_product=False
            )
            formula = _format_sum(table, relation, derived, inputs)
            reasons[derived] = DerivedColumn(
                formula, tuple(table.names[index] for index in inputs), is_tied
            )
    return table.exclude_columns(reasons)


def exclude_products(table: Table, selection: ColumnSelection) -> Table:
    """Exclude one variable of each exact product relation, until none remains."""
    if table.is_categorical.all():
        return table
    reasons: dict[int, Message] = {}
    for variables in sorted(find_product_candidates(table), key=partial(_rank_variable_set, table)):
        if reasons.keys().isdisjoint(variables) and (
            relation := find_product_relation(table, variables)
        ):
            derived, inputs, is_tied = choose_derived_variable(
                table, relation, selection, is_product=True
            )
            formula = _format_product(table, relation, derived, inputs)
            reasons[derived] = DerivedColumn(
                formula, tuple(table.names[index] for index in inputs), is_tied
            )
    return exclude_products(table.exclude_columns(reasons), selection) if reasons else table


def _rank_variable_set(table: Table, variables: Collection[int]) -> tuple[int, list[int]]:
    """Return a sort key that prefers small sets, and then columns that are early in the input."""
    return len(variables), sorted(table.positions[list(variables)].tolist())


def _find_simplest_relation(table: Table, variables: list[int]) -> Relation:
    """Try the linearly independent predictors of the first of `variables`, and then all."""
    if not (relation := find_exact_relation(table, variables)) or len(relation) <= 3:
        return relation
    target, *predictors = relation
    predictors.sort(key=lambda variable: table.positions[variable])
    correlation = np.asarray(np.corrcoef(table.get_complete_values(predictors)))
    is_independent = find_independent_columns(correlation, MAX_ROUNDING_VARIANCE_FRACTION)
    if is_independent.all():
        return relation
    simplest = find_exact_relation(table, [target, *compress(predictors, is_independent)])
    return simplest if len(simplest) > 2 else relation


def _is_dummy_set(table: Table, relation: Relation) -> bool:
    """Return whether exactly one of the binary variables of `relation` is active in each row."""
    if len(relation) > MAX_LEVEL_COUNT or (table.level_counts[list(relation)] != 2).any():
        return False
    values = table.get_complete_values(list(relation))
    return bool(((values == values.max(axis=1, keepdims=True)).sum(axis=0) == 1).all())


def _name_merged_column(
    names: list[str], used_names: Collection[str]
) -> tuple[str, tuple[str, ...]]:
    """Return the name and the labels: "color" and ("red", "blue") for color_red and color_blue."""
    prefixes = (
        names[0][: index + 1]
        for index, character in enumerate(names[0])
        if character in DUMMY_NAME_SEPARATORS
    )
    common_prefixes = [
        prefix for prefix in prefixes if all(name.startswith(prefix) for name in names)
    ]
    prefix = max(common_prefixes, key=len, default="")
    stem = prefix.rstrip(DUMMY_NAME_SEPARATORS)
    if stem and stem not in used_names and prefix not in names:
        return stem, tuple(name.removeprefix(prefix) for name in names)
    merged_name = "|".join(names)
    while merged_name in used_names:
        merged_name += "|"
    return merged_name, tuple(names)


def _format_sum(table: Table, relation: Relation, derived: int, inputs: list[int]) -> str:
    slopes = [-relation[variable] / relation[derived] for variable in inputs]
    values = table.get_complete_values([derived, *inputs])
    intercept = float(values[0].mean() - slopes @ values[1:].mean(axis=1))
    terms = [
        f"{slope:+.3g} * {table.names[variable]}"
        for variable, slope in zip(inputs, slopes, strict=True)
    ]
    if abs(intercept) > _NEGLIGIBLE_INTERCEPT * values[0].std():
        terms.append(f"{intercept:+.3g}")
    expression = " ".join(f"{term[0]} {term[1:].removeprefix('1 * ')}" for term in terms)
    return f"{table.names[derived]} = {expression.removeprefix('+ ')}"


def _format_product(table: Table, relation: Relation, derived: int, inputs: list[int]) -> str:
    exponents = np.array([-relation[variable] / relation[derived] for variable in inputs])
    values = table.get_complete_values([derived, *inputs])
    values = values[:, (values != 0).all(axis=0)]
    logarithms = np.log(np.abs(values))
    magnitude = np.exp(np.median(logarithms[0] - exponents @ logarithms[1:]))
    signs = np.sign(values[0]) * np.sign(values[1:][exponents % 2 == 1]).prod(axis=0)
    constant = float(f"{np.copysign(magnitude, signs.mean()):.3g}")
    expression = f"{constant:g}"
    for index in np.argsort(exponents < 0, kind="stable").tolist():
        exponent = exponents[index]
        power = "" if abs(exponent) == 1 else f"**{abs(exponent):.3g}"
        expression += f" {'*' if exponent > 0 else '/'} {table.names[inputs[index]]}{power}"
    return f"{table.names[derived]} = {expression.removeprefix('1 * ')}"
