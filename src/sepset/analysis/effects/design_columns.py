"""The columns that describe how the rows were sampled: the unit and the sampling weights."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from sepset.analysis.effects.plan import Plan
from sepset.analysis.effects.variance import RowDependence
from sepset.data.dataset import MAX_NUMERIC_CATEGORIES, VariableType
from sepset.data.dependence.correction import find_serial_blocks
from sepset.data.dependence.groups import UNIT_NAME
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection, MissingValues
from sepset.data.table import Table
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message

UnitOption: TypeAlias = str | Literal[False] | None
"""The `unit` option: a column, False for independent rows, or None to detect a repeated id."""

MIN_UNIT_COUNT = 3
"""An interval has about two degrees of freedom fewer than there are units."""
MIN_DETECTED_UNIT_COUNT = 5
"""Empirical: an id with fewer values is a category, unless the cause was assigned by it."""

_CLUSTER_NAME = re.compile(
    r"(cluster|school|class(room)?|teacher|site|cent(er|re)|clinic|hospital|practice|ward|village"
    r"|community|district|county|city|state|country|firm|store|team|family|group|farm|plot|cage"
    r"|litter|batch)([\W_]?(name|no|nr|number|code))?",
    re.IGNORECASE,
)
"""Such a column is an ordinary variable, unless it has many values that determine the cause."""


class DesignColumn(Message):
    """The exclusion reason of a column that is read, but is not a variable."""

    template = "part of the sampling design"


class UnitsDeclared(Message):
    template = "The interval allows for dependence within the {unit_count:,} units of {name!r}."
    name: str
    unit_count: int


class UnitsDetected(UnitsDeclared):
    template = (
        "{name!r} is a repeated id, so the interval allows for dependence within its "
        "{unit_count:,} units. Pass `unit` to select another column, or unit=False for none."
    )


class SerialBlocksUsed(Message):
    template = (
        "Adjacent rows are dependent, as in a time series, so the interval allows for dependence "
        "within {block_count:,} blocks of rows. For effects over time, search with max_lag. Pass "
        "unit=False to treat the rows as independent."
    )
    block_count: int


class RowsWeighted(Message):
    template = "Weighted the rows by {name!r}. The effective sample size is {effective_count:,}."
    name: str
    effective_count: int


class SamplingDesign(NamedTuple):
    """The weight and the unit of each row."""

    weights: Floats
    dependence: RowDependence
    unit_name: str | None
    diagnostics: list[Message]


class EffectSelection(ColumnSelection):
    """Selects the columns of `plan`, the design columns, and each column that may be a unit."""

    def __init__(
        self,
        plan: Plan,
        types: Mapping[str, str] | None,
        missing_values: MissingValues | None,
        encoding: str | None,
        *,
        unit: UnitOption,
        weights: str | None,
    ) -> None:
        for option, name in ("unit", None if unit is False else unit), ("weights", weights):
            if not isinstance(name, str | None):
                raise InputError(f"{option} must be a column name, not {type(name).__name__}.")
            if name in (plan.cause, plan.outcome):
                raise InputError(f"{option}={name!r} must not be the cause or the outcome.")
        names = [*plan.required_names, *plan.optional_names]
        super().__init__(
            names,
            types=types,
            missing_values=missing_values,
            encoding=encoding,
            keeps_derived_columns=True,
        )
        self._plan, self._unit, self._weights = plan, unit, weights
        self._variable_names = set(names)
        self._unit_candidates = [unit] if unit else []

    def filter_names(self, header: Sequence[str]) -> list[str]:
        self._expand_merged_names(header)
        absent_names = set(self._plan.optional_names).difference(header)
        if self._unit is None:
            endpoints = self._plan.cause, self._plan.outcome, self._weights
            self._unit_candidates = [
                name
                for name in header
                if (UNIT_NAME.fullmatch(name) or _CLUSTER_NAME.fullmatch(name))
                and name not in endpoints
            ]
        present_names = [name for name in self.columns or () if name not in absent_names]
        self.columns = list(dict.fromkeys([*present_names, *self._design_names]))
        for name in absent_names:
            self.types.pop(name, None)
        for name in set(self._unit_candidates) - self._variable_names:
            self.types[name] = VariableType.CATEGORICAL  # an id may mix numbers and text
        return super().filter_names(header)

    def set_aside_design_columns(self, columns: RawColumns) -> RawColumns:
        """Exclude the design columns from validation. Row selections still apply to them."""
        names = set(self._design_names) - self._variable_names
        return replace(columns, set_aside=columns.set_aside | dict.fromkeys(names, DesignColumn()))

    def read_design(self, table: Table, treatment: Floats) -> SamplingDesign:
        """Return the sampling design of the rows of `table`."""
        columns = table.source
        weights: Floats = np.ones(len(treatment))
        diagnostics: list[Message] = []
        if self._weights:
            weights = _read_weights(columns, self._weights)
            effective_count = round(np.nansum(weights) ** 2 / np.nansum(weights**2))
            diagnostics.append(RowsWeighted(self._weights, effective_count))
        ids_by_name = {
            name: columns.values[columns.names.index(name)]
            for name in sorted(self._unit_candidates)
        }
        unit_counts = {
            name: len(np.unique(ids[~np.isnan(ids)]))
            for name, ids in ids_by_name.items()
            if self._unit or _is_repeated_id(name, ids, treatment)
        }
        if not unit_counts:
            blocks = find_serial_blocks(table) if self._unit is None else None
            if blocks is not None:
                diagnostics.append(SerialBlocksUsed(int(blocks[-1]) + 1))
            return SamplingDesign(weights, RowDependence(blocks), None, diagnostics)
        # Of nested ids, clustering by the coarsest also allows for dependence within the others.
        name, unit_count = min(unit_counts.items(), key=lambda item: item[1])
        if unit_count < MIN_UNIT_COUNT:
            raise InputError(
                f"unit={name!r} requires at least {MIN_UNIT_COUNT} units, got {unit_count}."
            )
        diagnostics.append((UnitsDeclared if self._unit else UnitsDetected)(name, unit_count))
        return SamplingDesign(weights, _build_dependence(ids_by_name[name]), name, diagnostics)

    @property
    def _design_names(self) -> list[str]:
        return [*self._unit_candidates, *filter(None, [self._weights])]


def is_assigned_by_unit(dependence: RowDependence, treatment: Floats) -> bool:
    """Return whether the observed values of `treatment` are constant within each unit."""
    rows = np.flatnonzero(~np.isnan(treatment))
    return dependence.select_rows(rows).is_unit_level(treatment[rows])


def _build_dependence(ids: Floats) -> RowDependence:
    """Number the units densely. A row with a missing id is a unit of its own."""
    return RowDependence(np.unique(ids, return_inverse=True, equal_nan=False)[1])


def _is_repeated_id(name: str, ids: Floats, treatment: Floats) -> bool:
    observed_ids = ids[~np.isnan(ids + treatment)]
    unit_count = len(np.unique(observed_ids))
    if unit_count == len(observed_ids):
        return False
    is_assigned = is_assigned_by_unit(_build_dependence(ids), treatment)
    if not UNIT_NAME.fullmatch(name):
        return is_assigned and unit_count > MAX_NUMERIC_CATEGORIES
    return unit_count >= (MIN_UNIT_COUNT if is_assigned else MIN_DETECTED_UNIT_COUNT)


def _read_weights(columns: RawColumns, name: str) -> Floats:
    """Return the weights, scaled to a maximum of 1. A row with a missing weight is not used."""
    if labels := columns.labels.get(name):
        raise InputError(f"weights={name!r} must be numeric, but contains {labels[-1]!r}.")
    weights = columns.values[columns.names.index(name)]
    if (invalid_rows := np.flatnonzero((weights < 0) | np.isinf(weights))).size:
        raise InputError(
            f"weights={name!r} must be finite and non-negative, but contains "
            f"{weights[invalid_rows[0]]:g} in {columns.locate_row(invalid_rows[0])}."
        )
    if not (weights > 0).any():
        raise InputError(f"weights={name!r} has no positive value.")
    return np.asarray(weights / np.nanmax(weights))
