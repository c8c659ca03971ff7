"""The rows and columns that one estimate uses."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sepset.analysis.effects.variance import RowDependence
from sepset.data.dataset import VariableType
from sepset.data.exclusions import (
    ConstantColumn,
    ConstantInSelectedRows,
    DuplicateColumn,
    FreeTextColumn,
)
from sepset.data.selection import check_column_names
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats

_REASONS_OF_USABLE_COLUMNS = ConstantColumn, ConstantInSelectedRows, DuplicateColumn, FreeTextColumn
"""A search cannot model such a column, but a regression can adjust for it."""


class Column(NamedTuple):
    """A regressor. Its missing values are NaN."""

    name: str
    values: Floats
    is_discrete: bool = False
    """Whether it is modeled level by level."""
    is_ordered: bool = True
    labels: tuple[str, ...] = ()
    """The label of each code, for a text column."""

    def format_value(self, value: float, precision: int = 15) -> str:
        """Return `value` as the user wrote it."""
        return self.labels[int(value)] if self.labels else f"{value:.{precision}g}"


@dataclass(frozen=True, eq=False)
class Sample:
    """Aligned columns, with the sampling design."""

    treatment: Floats
    outcome: Floats
    sampling_weights: Floats
    dependence: RowDependence
    covariates: tuple[Column, ...] = ()
    auxiliary_columns: tuple[Column, ...] = ()
    """The mediators of the front-door formula, or the instruments."""

    @property
    def row_count(self) -> int:
        return len(self.treatment)

    @cached_property
    def weights(self) -> Floats:
        """The sampling weights, scaled to a mean of 1."""
        return np.asarray(self.sampling_weights / self.sampling_weights.mean())

    @cached_property
    def information_weights(self) -> Floats:
        """The fraction of an independent treatment assignment that each row is."""
        return self.dependence.get_information_weights(self.treatment)

    def find_complete_rows(self) -> Bools:
        """Return the mask of the rows with a positive weight and no missing value."""
        is_complete = (self.sampling_weights > 0) & ~np.isnan(self.treatment + self.outcome)
        for column in (*self.covariates, *self.auxiliary_columns):
            is_complete &= ~np.isnan(column.values)
        return np.asarray(is_complete)

    def select_rows(self, mask: Bools) -> "Sample":
        """Return the sample of the rows in `mask`."""
        if mask.all():
            return self
        rows = np.flatnonzero(mask)

        def select_values(columns: Iterable[Column]) -> tuple[Column, ...]:
            return tuple(column._replace(values=column.values[rows]) for column in columns)

        return Sample(
            self.treatment[rows],
            self.outcome[rows],
            self.sampling_weights[rows],
            self.dependence.select_rows(rows),
            select_values(self.covariates),
            select_values(self.auxiliary_columns),
        )

    def with_covariates(self, covariates: Sequence[Column]) -> "Sample":
        """Return the sample with `covariates` instead of its own."""
        return replace(self, covariates=tuple(covariates))


def get_columns(table: Table, names: Collection[str]) -> list[Column]:
    """Return the columns `names` in canonical order. Raise InputError if one is unusable."""
    columns = [
        _make_column(table, name, table.get_column(index), bool(table.is_discrete[index]))
        for index, name in enumerate(table.names)
        if name in names
    ]
    for name in sorted(set(names).difference(table.names)):
        reason = table.set_aside.get(name)
        if not isinstance(reason, _REASONS_OF_USABLE_COLUMNS):
            check_column_names([name], table.header, table.set_aside)
        if not (isinstance(reason, DuplicateColumn) and reason.original_name in names):
            values = table.source.values[table.source.names.index(name)]
            columns.append(_make_column(table, name, values, is_nominal(table, name)))
    return columns


def is_nominal(table: Table, name: str) -> bool:
    """Return whether the labels, the dtype or `types` state that a column has no order.

    Numbers that are only inferred to be categorical are treated as ordered.
    """
    source = table.source
    has_categories = name in source.labels or name in source.declared_categorical
    if name in table.set_aside:
        return has_categories and name not in source.declared_ordinal
    is_categorical = table.types[table.get_index(name)] is VariableType.CATEGORICAL
    return is_categorical and (has_categories or name in table.declared_names)


def _make_column(table: Table, name: str, values: Floats, is_discrete: bool) -> Column:
    labels = table.source.labels.get(name, ())
    return Column(name, values, is_discrete, not is_nominal(table, name), labels)
