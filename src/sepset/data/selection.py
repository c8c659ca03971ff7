"""The options that select columns and declare their types."""

import numbers
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, TypeAlias, cast

from sepset.data.dataset import VariableType
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message
from sepset.runtime.validation import (
    Names,
    check_choice,
    check_encoding,
    make_unknown_name_error,
    to_name_list,
)

Types: TypeAlias = Mapping[str, Literal["continuous", "categorical", "ordinal", "count"]]
"""The `types` option: maps a column name to the value of a VariableType."""
MissingValues: TypeAlias = float | str | Iterable[float | str]
"""The `missing_values` option: the numbers and the labels that encode a missing value."""

DUMMY_NAME_SEPARATORS = "_=:.-[ "
"""The characters that can follow the name of a variable in the names of its dummy columns."""


class ColumnSelection:
    """The validated options `columns`, `exclude`, `types`, `missing_values` and `encoding`."""

    def __init__(
        self,
        columns: Names | None = None,
        exclude: Names = (),
        types: Mapping[str, str] | None = None,
        missing_values: MissingValues | None = None,
        *,
        encoding: str | None = None,
        time: str | None = None,
        unit: str | None = None,
        is_series: bool = False,
        keeps_derived_columns: bool = False,
    ) -> None:
        if not isinstance(types, Mapping | None):
            raise InputError('types must map column names to types, as in {"dose": "continuous"}.')
        self.columns = None if columns is None else to_name_list(columns)
        self.exclude = to_name_list(exclude)
        self.types = {
            str(name): _parse_type(str(name), type_name)
            for name, type_name in (types or {}).items()
        }
        self.missing_values = (
            None if missing_values is None else _parse_missing_values(missing_values)
        )
        """None selects the detection of conventional codes."""
        check_encoding(encoding)
        self.encoding = encoding
        """The encoding of text files. None selects detection."""
        self.time, self.unit = (None if name is None else str(name) for name in (time, unit))
        if self.time is not None and self.time == self.unit:
            raise InputError(f"time and unit must be different columns, not both {self.time!r}.")
        self.is_series = is_series or self.time is not None or self.unit is not None
        """Whether each row has a position in time or in a unit, so that none may be dropped."""
        self.keeps_derived_columns = keeps_derived_columns
        """True for a query about given columns, which cannot be answered without one of them."""
        self.dummy_names: dict[str, list[str]] = {}
        """For each variable in such a query that a search merged, the possible dummy columns."""
        self.referenced_names = set(self.types)
        """The names that other options refer to. Of redundant columns, these are retained."""
        self.explicit_names = {*(self.columns or ()), *self.types}
        """The names in `columns` or `types`. Heuristics do not exclude these columns."""
        self.available_names: Sequence[str] = ()
        """The header to which the selection was last applied."""

    @property
    def categorical(self) -> list[str]:
        """The names that `types` declares categorical."""
        return [
            name
            for name, variable_type in self.types.items()
            if variable_type is VariableType.CATEGORICAL
        ]

    @property
    def missing_numbers(self) -> list[float]:
        """The numbers in `missing_values`."""
        return [value for value in self.missing_values or () if not isinstance(value, str)]

    def filter_names(self, header: Sequence[str]) -> list[str]:
        """Return the selected names in the order of `header`, and record `available_names`."""
        if self.keeps_derived_columns:
            self._expand_merged_names(header)
        index_names = [name for name in (self.time, self.unit) if name is not None]
        check_column_names(
            [*(self.columns or ()), *self.exclude, *self.types, *index_names],
            dict.fromkeys(header),
            {},
        )
        self.available_names = header
        selected = set(header if self.columns is None else self.columns).difference(self.exclude)
        if header and not selected:
            raise InputError("The options columns and exclude leave no column.")
        selected.update(index_names)
        return [name for name in header if name in selected]

    def _expand_merged_names(self, header: Sequence[str]) -> None:
        """Replace each name in `columns` that only a set of dummy columns in `header` can have."""
        columns = self.columns or []
        for name in set(columns).difference(header):
            prefixes = tuple(name + separator for separator in DUMMY_NAME_SEPARATORS)
            parts = name.split("|")
            matches = [
                column for column in header if column.startswith(prefixes) or column in parts
            ]
            if len(matches) > 2:
                self.dummy_names[name] = [column for column in matches if column not in columns]
                columns.remove(name)
        for dummy_names in self.dummy_names.values():
            columns += [name for name in dummy_names if name not in columns]

    def restrict_to_selected(self) -> "ColumnSelection":
        """Return the equivalent selection for a table that has only the selected columns."""
        selected = set(self.filter_names(self.available_names))
        restricted = ColumnSelection(
            types={name: self.types[name] for name in self.types if name in selected},
            missing_values=self.missing_values,
            time=self.time,
            unit=self.unit,
            is_series=self.is_series,
        )
        restricted.explicit_names = self.explicit_names
        return restricted


def check_column_names(
    names: Iterable[str], valid_names: Collection[str], set_aside: Mapping[str, Message | str]
) -> None:
    """Raise InputError for the first of `names` that is in `set_aside` or not in `valid_names`."""
    for name in names:
        if name in set_aside:
            raise InputError(f"Column {name!r} was set aside: {set_aside[name]}.")
        if name not in valid_names:
            raise make_unknown_name_error("column", name, valid_names)


def _parse_missing_values(option: object) -> list[float | str]:
    """Return the values of `option`, with numeric strings parsed and integral floats as int."""
    is_collection = isinstance(option, Iterable) and not isinstance(option, str | bytes | Mapping)
    values: list[float | str] = []
    for value in cast(Iterable[object], option) if is_collection else [option]:
        if isinstance(value, bool) or not isinstance(value, str | numbers.Real):
            raise InputError(
                f"missing_values must be a list of numbers or strings, as in [-99], not {option!r}."
            )
        try:
            number = float(value)
        except ValueError:
            values.append(str(value).strip())
        else:
            values.append(int(number) if number.is_integer() else number)
    return values


def _parse_type(column_name: str, type_name: str) -> VariableType:
    choices = [variable_type.value for variable_type in VariableType]
    check_choice(f"type for column {column_name!r}:", type_name, choices)
    return VariableType(type_name)
