"""Diagnostics and per-column statistics that describe a dataset."""

from typing import NamedTuple

import numpy as np

from sepset.data.dataset import Dataset, VariableType
from sepset.data.missingness import find_predictable_missingness
from sepset.data.table import Table
from sepset.runtime.arrays import Bools
from sepset.runtime.formatting import format_count, format_names
from sepset.runtime.messages import Message, render_message


class ColumnSummary(NamedTuple):
    """The statistics of one column."""

    name: str
    type: str
    """The value of a VariableType, or "set aside"."""
    missing_count: int
    """The number of missing values."""
    levels: tuple[str, ...] = ()
    """The labels of a discrete column."""
    mean: float | None = None
    standard_deviation: float | None = None
    """The standard deviation of any other column."""
    reason: str | None = None
    """The rendered exclusion reason of an excluded column."""


class TypeCounts(Message):
    """The number of columns of each type, as in "2 continuous and 1 ordinal column ('mood')"."""

    template = "{enumeration}"
    names_by_type: tuple[tuple[str, tuple[str, ...]], ...]

    @property
    def enumeration(self) -> str:
        phrases = []
        for type_name, names in self.names_by_type:
            is_last = type_name == self.names_by_type[-1][0]
            phrase = f"{len(names):,} {type_name}"
            if is_last:
                phrase = format_count(len(names), f"{type_name} column")
            if len(self.names_by_type) > 1 and type_name != VariableType.CONTINUOUS:
                phrase += f" ({format_names(names, max_count=5)})"
            phrases.append(phrase)
        *leading_phrases, last_phrase = phrases
        return f"{', '.join(leading_phrases)} and {last_phrase}" if leading_phrases else last_phrase


class MissingValueCount(Message):
    template = ", {missing_count:count missing value}"
    missing_count: int


class SampleMissingValueCount(MissingValueCount):
    template = ", {missing_count:count missing value} in the sample"


class TableRead(Message):
    template = "Read {row_count:,} rows: {column_counts}{missing_values}."
    row_count: int
    column_counts: Message
    missing_values: MissingValueCount | None


class RowsSampled(Message):
    template = (
        "Streamed the rows, and kept a fixed random sample of {sample_size:,}. Every step uses "
        "that sample, unless a note says that it used all rows."
    )
    sample_size: int


class StreamedMomentsUnavailable(Message):
    template = (
        "Streamed the rows, and kept a fixed random sample of {sample_size:,}. Every step uses "
        "that sample: the moments of all rows are unavailable, because of missing values, "
        "categories absent from the sample, or extreme scales in {column_names:names}."
    )
    sample_size: int
    column_names: tuple[str, ...]


class ColumnsExcluded(Message):
    template = "Set aside {column_names:names 30}: {reason}."
    column_names: tuple[str, ...]
    reason: Message


class McarAssumed(Message):
    template = "The methods assume that values are missing completely at random (MCAR)."


class McarRejected(Message):
    template = (
        "The methods assume that values are missing completely at random (MCAR). However, other "
        "columns predict the missing values in {column_names:names}, so their edges are unreliable."
    )
    column_names: tuple[str, ...]


class AllRowsUsed(Message):
    template = "The {consumer} used all {row_count:,} rows."
    consumer: str
    row_count: int


class SampleUsed(Message):
    template = "The {consumer} used the sample."
    consumer: str


def describe_dataset(dataset: Dataset) -> list[Message]:
    """Return the diagnostics of reading and validating `dataset`. Only a Table has any."""
    if not isinstance(dataset, Table):
        return []
    if dataset.correction:
        return [*describe_dataset(dataset.uncorrected), *dataset.correction.diagnostics]
    diagnostics: list[Message] = [_describe_shape(dataset)]
    if dataset.source.stream:
        diagnostics.append(_describe_sample(dataset))
    diagnostics += dataset.source.diagnostics
    diagnostics += describe_exclusions(dataset)
    if dataset.has_missing_values:
        diagnostics.append(_describe_missingness(dataset))
    return diagnostics


def describe_exclusions(dataset: Dataset) -> list[Message]:
    """Return one diagnostic for each distinct exclusion reason."""
    names_by_reason: dict[Message, list[str]] = {}
    for name, reason in dataset.set_aside.items():
        names_by_reason.setdefault(reason, []).append(name)
    return [ColumnsExcluded(tuple(names), reason) for reason, names in names_by_reason.items()]


def describe_row_usage(dataset: Dataset, consumer: str, row_count: int | None) -> list[Message]:
    """For a streamed table, report whether `consumer` ("test" or "score") used all rows."""
    if not isinstance(dataset, Table) or dataset.source.stream is None:
        return []
    total_row_count = dataset.source.stream.moments.row_count
    if row_count == total_row_count:
        return [AllRowsUsed(consumer, total_row_count)]
    return [SampleUsed(consumer)]


def summarize_columns(table: Table) -> list[ColumnSummary]:
    """Return the statistics of each variable and each excluded column, in input order."""
    profile = table.profile
    is_discrete = dict(zip(table.names, table.is_discrete.tolist(), strict=True))
    types = dict(zip(table.names, table.types, strict=True))
    summaries = []
    for position, name in enumerate(table.source.names):
        missing_count = table.row_count - int(profile.observed_counts[position])
        if name in table.set_aside:
            reason = render_message(table.set_aside[name])
            summaries.append(ColumnSummary(name, "set aside", missing_count, reason=reason))
        elif is_discrete.get(name):
            labels = table.source.labels.get(name) or tuple(
                f"{value:.15g}" for value in np.sort(profile.get_level_values(position))
            )
            summaries.append(ColumnSummary(name, types[name].value, missing_count, labels))
        elif name in types:
            mean, scale = float(profile.center[position]), float(profile.scale[position])
            summaries.append(
                ColumnSummary(
                    name, types[name].value, missing_count, mean=mean, standard_deviation=scale
                )
            )
    return summaries


def _describe_shape(table: Table) -> TableRead:
    stream = table.source.stream
    row_count = stream.moments.row_count if stream else table.row_count
    return TableRead(row_count, _count_columns_by_type(table), _count_missing_values(table))


def _count_columns_by_type(table: Table) -> Message:
    names_by_type: dict[VariableType, list[str]] = {key: [] for key in VariableType}
    for position, variable_type in sorted(zip(table.positions.tolist(), table.types, strict=True)):
        names_by_type[variable_type].append(table.source.names[position])
    return TypeCounts(
        tuple((key.value, tuple(names)) for key, names in names_by_type.items() if names)
    )


def _count_missing_values(table: Table) -> MissingValueCount | None:
    if not table.has_missing_values:
        return None
    observed_count = int(table.profile.observed_counts[table.positions].sum())
    missing_count = len(table.names) * table.row_count - observed_count
    if table.source.stream:
        return SampleMissingValueCount(missing_count)
    return MissingValueCount(missing_count)


def _describe_sample(table: Table) -> Message:
    if table.streamed_moments:
        return RowsSampled(table.row_count)
    assert table.source.stream
    moments = table.source.stream.moments
    is_finite = np.array(
        [moments.select_columns(position[None]).is_finite for position in table.positions]
    )
    return StreamedMomentsUnavailable(table.row_count, _get_names_in_input_order(table, ~is_finite))


def _describe_missingness(table: Table) -> Message:
    is_predictable = find_predictable_missingness(table.standardize_rows(slice(0, table.row_count)))
    column_names = _get_names_in_input_order(table, is_predictable)
    return McarRejected(column_names) if column_names else McarAssumed()


def _get_names_in_input_order(table: Table, variable_mask: Bools) -> tuple[str, ...]:
    positions = sorted(table.positions[variable_mask].tolist())
    return tuple(table.source.names[position] for position in positions)
