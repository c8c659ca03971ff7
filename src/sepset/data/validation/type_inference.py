"""Inference of each column's variable type, or of the reason to exclude it."""

import re
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import MAX_NUMERIC_CATEGORIES, VariableType
from sepset.data.exclusions import (
    ConstantColumn,
    EmptyColumn,
    FreeTextColumn,
    IdentifierColumn,
    TemporalColumn,
)
from sepset.data.profile import MAX_LEVEL_COUNT, ColumnProfile
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message

MIN_ROWS_PER_CATEGORY = 5
"""The minimum mean frequency of the levels of a numeric categorical column: the conventional
minimum expected count of a contingency table cell. Text columns require half of it."""

_CONSTANT_RELATIVE_SCALE = 4e-16  # standard deviation / |mean|; about two float64 epsilons
_MIN_NUMERIC_DATE = 10_000  # above any year, below recent serial dates, YYYYMMDD and Unix times
_MIN_INDEX_SCALE_PER_ROW = 0.28  # 1, 2, ..., n has a standard deviation of n / sqrt(12) = 0.289 n
_MIN_ROWS_PER_INDEX_STEP = 45
"""Distinct integers are an index if row_count / median step exceeds this. Empirical: random draws
at that density are expected to contain about 15 or more ties."""

_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|id[\W_].*)|.*[a-z](ID|Id)")
_ROW_INDEX_NAME = re.compile(
    r"column 1|unnamed: 0|(__)?index(_level_0__)?|row|no\.?|nr|#|subject", re.IGNORECASE
)
_DATE_NAME = re.compile(r"(.*[\W_])?(date|datetime|timestamp)([\W_].*)?", re.IGNORECASE)
_TIME_SCALE_NAME = re.compile(
    r"(.*[\W_])?(year|yr|jahr|año|ano|anno|année|annee|jaar|年"
    r"|age|quarter|month|week|day)s?([\W_].*)?",
    re.IGNORECASE,
)
_CALENDAR_YEARS = range(1800, 2101)
_TIMESTAMP_NAMES = frozenset({"timestamp", "datetime", "date"})


class _ColumnStatistics(NamedTuple):
    mean: float
    scale: float
    observed_count: int
    level_count: int
    first_value: float


def infer_types(
    columns: RawColumns, profile: ColumnProfile, selection: ColumnSelection
) -> tuple[dict[str, VariableType], dict[str, Message]]:
    """Return the type of each usable column, and the exclusion reason of each other column."""
    types: dict[str, VariableType] = {}
    exclusions = dict(columns.set_aside)
    index_names = []
    all_statistics = map(
        _ColumnStatistics,
        profile.center.tolist(),
        profile.scale.tolist(),
        profile.observed_counts.tolist(),
        profile.level_counts.tolist(),
        profile.distinct_values[:, 0].tolist(),
    )
    for position, (name, statistics) in enumerate(zip(columns.names, all_statistics, strict=True)):
        if name in exclusions:
            continue
        mean, scale, observed_count, level_count, first_value = statistics
        is_explicit = name in selection.explicit_names
        variable_type = VariableType.CONTINUOUS
        if not observed_count:
            exclusions[name] = EmptyColumn()
        elif level_count == 1 or scale <= _CONSTANT_RELATIVE_SCALE * abs(mean):
            exclusions[name] = ConstantColumn()
        elif name in selection.types:
            variable_type = selection.types[name]
            _check_declared_type(columns, position, variable_type, level_count)
            if level_count == 2 and variable_type is not VariableType.CONTINUOUS:
                variable_type = VariableType.CATEGORICAL
        elif name in columns.declared_ordinal and level_count != 2:
            variable_type = VariableType.ORDINAL
        elif name in columns.labels or (level_count and name in columns.declared_categorical):
            variable_type = VariableType.CATEGORICAL
            if not level_count or (_has_sparse_labels(statistics) and not is_explicit):
                exclusions[name] = FreeTextColumn()
        elif 0 < level_count <= MAX_NUMERIC_CATEGORIES and level_count < observed_count:
            if level_count == 2 or level_count * MIN_ROWS_PER_CATEGORY <= observed_count:
                variable_type = VariableType.CATEGORICAL
        elif (first_value.is_integer() or name.lower() in _TIMESTAMP_NAMES) and not is_explicit:
            values = columns.values[position]
            if mean > _MIN_NUMERIC_DATE and _DATE_NAME.fullmatch(name):
                exclusions[name] = TemporalColumn()
            elif _IDENTIFIER_NAME.fullmatch(name) and not (values % 1 > 0).any():
                exclusions[name] = IdentifierColumn()
            elif level_count in (0, observed_count) and _is_row_index(name, values, scale):
                index_names.append(name)
        if variable_type is VariableType.CONTINUOUS and name not in selection.types:
            has_many_levels = not 0 < level_count <= MAX_NUMERIC_CATEGORIES
            if (
                has_many_levels
                and first_value.is_integer()
                and _are_counts(columns.values[position])
            ):
                variable_type = VariableType.COUNT
        types[name] = variable_type
    # If most columns resemble a row index, the table is rank-transformed.
    if len(index_names) == 1 or 2 * len(index_names) <= len(columns.names):
        exclusions |= dict.fromkeys(index_names, IdentifierColumn())
    return {name: types[name] for name in types if name not in exclusions}, exclusions


def are_integers(values: Floats) -> bool:
    """Return whether all `values` are integers."""
    return all(map(float.is_integer, values.tolist()))


def _are_counts(values: Floats) -> bool:
    """Return whether all observed `values` are non-negative integers."""
    return not ((values < 0) | (np.floor(values) < values)).any()


def _has_sparse_labels(statistics: _ColumnStatistics) -> bool:
    level_count = statistics.level_count
    return level_count > 2 and level_count * MIN_ROWS_PER_CATEGORY > 2 * statistics.observed_count


def _is_row_index(name: str, values: Floats, scale: float) -> bool:
    """Return whether `values` are distinct integers, too dense to be distinct by chance."""
    row_count = len(values)
    if scale < _MIN_INDEX_SCALE_PER_ROW * row_count:
        return False
    are_years = values.min() >= _CALENDAR_YEARS.start and values.max() < _CALENDAR_YEARS.stop
    if _TIME_SCALE_NAME.fullmatch(name) or (are_years and not _ROW_INDEX_NAME.fullmatch(name)):
        return False  # time can be a confounder
    steps = np.diff(np.sort(values))
    if not (steps >= 1).all() or (steps % 1).any():
        return False
    median_step = np.median(steps)
    is_consecutive = median_step == steps.max() == 1
    is_dense = row_count > _MIN_ROWS_PER_INDEX_STEP * median_step
    return bool(is_consecutive or is_dense or _ROW_INDEX_NAME.fullmatch(name))


def _check_declared_type(
    columns: RawColumns, position: int, variable_type: VariableType, level_count: int
) -> None:
    name = columns.names[position]
    if variable_type is VariableType.CATEGORICAL and not level_count:
        raise InputError(
            f"Column {name!r} has more than {MAX_LEVEL_COUNT} distinct values, the maximum for a "
            "categorical column. Merge categories, or exclude the column."
        )
    if variable_type is VariableType.CATEGORICAL:
        return
    if name in columns.labels and level_count != 2:
        label = columns.labels[name][-1]
        if variable_type is not VariableType.ORDINAL:
            raise InputError(
                f"Column {name!r} cannot be {variable_type}: it contains text, such as {label!r}."
            )
        if name not in columns.declared_ordinal | columns.labeled_codes:
            raise InputError(
                f"Column {name!r} cannot be ordinal: its labels, such as {label!r}, have no "
                "declared order. Pass it as pandas.Categorical(values, categories=[...], "
                "ordered=True) or polars.Enum([...]), or replace the labels with numbers."
            )
    if variable_type is VariableType.COUNT and not _are_counts(columns.values[position]):
        raise InputError(
            f"Column {name!r} cannot be a count: it has negative or fractional values. Declare it "
            "ordinal or continuous, or list its missing value codes in `missing_values`."
        )
