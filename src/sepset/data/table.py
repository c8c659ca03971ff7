"""A validated table of observations: the input of every method that requires rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import MAX_NUMERIC_CATEGORIES, Dataset, Variable, VariableType
from sepset.data.moments import Moments
from sepset.data.profile import MISSING_CODE, ColumnProfile
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import check_column_names
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.jit import kernel
from sepset.runtime.messages import Message
from sepset.stats.gram import compute_gram_matrix


class Window(NamedTuple):
    """Marks a table whose source has `series_count` columns at each lag from 0 to `max_lag`.

    Its rows are in temporal order. The lagged columns are context: nothing in the table causes
    them, and their relations to each other are not modeled.
    """

    max_lag: int
    series_count: int
    is_autocorrelated: bool = True
    """Whether most series depend on their previous value, which is then expected of each."""
    leaked_gain: float = 0.0
    """The deviance that a spurious edge may gain because the model is misspecified."""


class Correction(NamedTuple):
    """The origin of a table whose rows were derived from those of the input."""

    input_table: "Table"
    diagnostics: tuple[Message, ...]


@dataclass(frozen=True, eq=False)
class Table(Dataset):
    """An immutable view of the usable columns of `source`.

    A variable is identified by its index in canonical order, and a source column by its position
    in input order. Data matrices have shape (variable_count, row_count).
    """

    source: RawColumns
    profile: ColumnProfile
    positions: Ints
    """The position of each variable in `source` and in `profile`."""
    types: tuple[VariableType, ...]
    """The type of each variable."""
    set_aside: Mapping[str, Message]
    executor: Executor
    declared_names: frozenset[str] = frozenset()
    """The columns whose type comes from the `types` option."""
    correction: Correction | None = None
    window: Window | None = None

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(
            Variable(name, variable_type, name in self.declared_names)
            for name, variable_type in zip(self.names, self.types, strict=True)
        )

    @cached_property
    def names(self) -> list[str]:
        return [self.source.names[position] for position in self.positions.tolist()]

    @property
    def header(self) -> list[str]:
        return [self.source.names[position] for position in sorted(self.positions.tolist())]

    @property
    def row_count(self) -> int:
        """The number of rows in memory, including those with missing values."""
        return int(self.source.values.shape[1])

    @cached_property
    def lags(self) -> Ints:
        if self.window is None:
            return super().lags
        return self.positions // self.window.series_count

    @cached_property
    def is_categorical(self) -> Bools:
        """The mask of the nominal and binary variables. The others have a meaningful order."""
        return np.array(
            [variable_type is VariableType.CATEGORICAL for variable_type in self.types], np.bool_
        )

    @cached_property
    def is_discrete(self) -> Bools:
        """The mask of the categorical variables, and the ordinals and counts with few levels."""
        is_continuous = np.array(
            [variable_type is VariableType.CONTINUOUS for variable_type in self.types], np.bool_
        )
        has_few_levels = (self.level_counts > 0) & (self.level_counts <= MAX_NUMERIC_CATEGORIES)
        return self.is_categorical | (has_few_levels & ~is_continuous)

    @cached_property
    def level_counts(self) -> Ints:
        """The number of distinct values of each variable, or 0 above MAX_LEVEL_COUNT."""
        return self.profile.level_counts[self.positions]

    @cached_property
    def has_missing_values(self) -> bool:
        """Whether any variable has a missing value."""
        return bool(self.profile.observed_counts[self.positions].min() < self.row_count)

    @property
    def uncorrected(self) -> "Table":
        """The input rows, before any correction for dependence among them."""
        if self.correction is None:
            return self
        return replace(self.correction.input_table, set_aside=self.set_aside)

    def get_index(self, name: str) -> int:
        """Return the index of variable `name`. Raise InputError if it is unknown or excluded."""
        check_column_names([name], self.header, self.set_aside)
        return self.names.index(name)

    def get_column(self, variable: int) -> Floats:
        """Return the values of `variable` in input units, with text labels as codes."""
        values: Floats = self.source.values[self.positions[variable]]
        return values

    def find_complete_rows(self, variables: Iterable[int]) -> Bools:
        """Return the mask of the rows in which all of `variables` are observed."""
        is_complete = np.ones(self.row_count, np.bool_)
        for variable in variables:
            if self.profile.observed_counts[self.positions[variable]] < self.row_count:
                is_complete &= ~np.isnan(self.get_column(variable))
        return is_complete

    def get_complete_values(self, variables: Sequence[int]) -> Floats:
        """Return `variables` in input units, for the rows in which all of them are observed."""
        values: Floats = self.source.values[self.positions[list(variables)]]
        if not self.has_missing_values:
            return values
        return values.compress(self.find_complete_rows(variables), axis=1)

    @cached_property
    def standardized(self) -> Floats:
        """The variables, scaled to mean 0 and variance 1. Missing values are NaN."""
        return self.standardize_rows(slice(0, self.row_count))

    def standardize_rows(self, rows: slice, fill_value: float = np.nan) -> Floats:
        """Return the z-scores of `rows` in a new array, with `fill_value` for missing values."""
        standardized = np.empty((len(self.positions), rows.stop - rows.start))
        _standardize_values(
            self.source.values,
            self.profile.center,
            self.profile.scale,
            self.positions,
            rows.start,
            fill_value,
            standardized,
        )
        return standardized

    @cached_property
    def correlation(self) -> Floats:
        """The correlation matrix of the rows in memory, after mean imputation."""
        shape = len(self.positions), self.row_count
        correlation = compute_gram_matrix(
            lambda rows: self.standardize_rows(rows, fill_value=0.0), shape, self.executor
        )
        if self.has_missing_values:
            scale = np.sqrt(correlation.diagonal())
            correlation /= scale
            correlation /= scale[:, None]
        return correlation

    @cached_property
    def streamed_moments(self) -> Moments | None:
        """The moments of all rows of a streamed table. None if not streamed, or not finite."""
        if self.source.stream is None:
            return None
        moments = self.source.stream.moments.select_columns(self.positions)
        return moments if moments.is_finite else None

    @property
    def moments(self) -> tuple[Floats, int]:
        """The correlation matrix and its sample size, from `streamed_moments` if available."""
        if self.streamed_moments:
            return self.streamed_moments.correlation, self.streamed_moments.row_count
        return self.correlation, self.row_count

    @cached_property
    def codes(self) -> Ints:
        """The dense rank of each value, or MISSING_CODE. All 0 where `level_counts` is 0."""
        codes = np.zeros((len(self.positions), self.row_count), np.uint8)
        for variable in np.flatnonzero(self.level_counts).tolist():
            position = self.positions[variable]
            ranks = np.full(MISSING_CODE + 1, MISSING_CODE, np.uint8)
            order = self.profile.get_level_values(position).argsort()
            ranks[order] = np.arange(len(order))
            _translate_codes(self.profile.codes[position], ranks, codes[variable])
        return codes

    def drop_stream(self) -> "Table":
        """Return a table of only the rows in memory."""
        return replace(self, source=replace(self.source, stream=None))

    def with_types(self, types: Mapping[int, VariableType]) -> "Table":
        """Return a table in which each variable index in `types` has the given type."""
        updated_types = list(self.types)
        for variable, variable_type in types.items():
            updated_types[variable] = variable_type
        table = replace(self, types=tuple(updated_types))
        # These cached properties are expensive, and do not depend on the types.
        for name in vars(self).keys() & {"correlation", "codes"}:
            vars(table)[name] = vars(self)[name]
        return table

    def exclude_columns(self, reasons: Mapping[int, Message]) -> "Table":
        """Return a table in which each variable index in `reasons` is moved to `set_aside`."""
        if not reasons:
            return self
        exclusions = {self.names[variable]: reason for variable, reason in reasons.items()}
        retained = [variable for variable in range(len(self.names)) if variable not in reasons]
        return replace(self.select_columns(retained), set_aside={**self.set_aside, **exclusions})

    def select_columns(self, variables: Sequence[int]) -> "Table":
        """Return a table of `variables`, in the given order."""
        return replace(
            self,
            positions=self.positions[list(variables)],
            types=tuple(self.types[variable] for variable in variables),
        )


def require_table(dataset: Dataset) -> Table:
    """Return `dataset` if it has rows. Otherwise raise InputError."""
    if not isinstance(dataset, Table):
        raise InputError(
            "This method requires the rows of the table; a covariance matrix is not enough."
        )
    return dataset


@kernel
def _translate_codes(codes: Ints, lookup_table: Ints, out: Ints) -> None:
    for i in range(len(codes)):
        out[i] = lookup_table[codes[i]]


@kernel
def _standardize_values(
    values: Floats,
    center: Floats,
    scale: Floats,
    positions: Ints,
    first_row: int,
    fill_value: float,
    out: Floats,
) -> None:
    for j in range(len(positions)):
        position = positions[j]
        column = values[position, first_row:]
        mean, inverse_scale = center[position], 1.0 / scale[position]
        for i in range(out.shape[1]):
            is_observed = column[i] == column[i]
            out[j, i] = (column[i] - mean) * inverse_scale if is_observed else fill_value
