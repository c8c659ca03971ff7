"""Transforms that a search or an analysis applies to a table before it fits any model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sepset.data.rows import select_rows
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.messages import Message

Transform: TypeAlias = Callable[[Table], tuple[Table, list[Message]]]


@dataclass(frozen=True)
class OutlierConfig:
    """The definition of an outlier, and the limits on its removal."""

    max_variance_fraction: float = 0.75
    """An outlier contributes more than this fraction of its column's sum of squares. Empirical.
    Above 0.5, a column has at most one outlier per pass; a lower value removes more of the
    genuine extremes of heavy-tailed variables."""
    min_observed_count: int = 100
    """Columns with fewer observed values are not checked. An outlier among n values has a z-score
    above sqrt(max_variance_fraction * n), so this limit implies a z-score above 8.6."""
    max_pass_count: int = 5
    """Removing one outlier can unmask the next. Empirical: more passes truncate heavy tails."""
    min_rows_per_outlier: int = 50
    """If a pass finds more than one outlier per 50 rows (2%), it removes none. Empirical: that
    many indicate heavy-tailed or sparse variables rather than data entry errors."""
    min_isolation_factor: float = 5
    """Values are isolated if they are this many times as far from the median as any other, or twice
    that below `min_observed_count`. Empirical: under 2% of log-normal columns have one."""
    max_isolated_count: int = 5
    """More than this many in a column, or than 1 per `min_rows_per_outlier`, may be real events."""
    min_isolated_variance_fraction: float = 0.05
    min_isolated_z_score: float = 4
    """Only a column whose extreme value exceeds both is searched for isolated values."""


OUTLIER_CONFIG = OutlierConfig()


class CompleteRowsSelected(Message):
    template = "Used the {row_count:,} rows that have no missing value."
    row_count: int


class OutlierRowsRemoved(Message):
    template = (
        "Removed {row_count:count outlier row}: one value contributes more than "
        "{variance_fraction:.0%} of the variance of {column_names:names}. If that value is a code "
        "for a missing value, empty the cell."
    )
    row_count: int
    column_names: tuple[str, ...]
    variance_fraction: float


class IsolatedRowsRemoved(Message):
    template = (
        "Removed {row_count:count outlier row} with a value far outside the range of all others in "
        "{column_names:names}. If that value is a code for a missing value, empty the cell."
    )
    row_count: int
    column_names: tuple[str, ...]


class StreamHasOutlier(Message):
    template = (
        "Used only the sample, because one outlier contributes more than {variance_fraction:.0%} "
        "of its column's variance over all rows. If it is a code for a missing value, remove its "
        "row."
    )
    variance_fraction: float


def select_complete_rows(table: Table) -> tuple[Table, list[Message]]:
    """Remove each row that has a missing value (listwise deletion)."""
    if not table.has_missing_values:
        return table, []
    table = select_rows(table, table.find_complete_rows(range(len(table.names))))
    return table, [CompleteRowsSelected(table.row_count)]


def remove_outlier_rows(
    table: Table, config: OutlierConfig = OUTLIER_CONFIG
) -> tuple[Table, list[Message]]:
    """Remove each row with a value that dominates, or is isolated in, a continuous variable.

    Such a value, often a missing value code such as 9999, determines every least-squares fit. A
    row cannot be removed from streamed moments, so a streamed table with an outlier is reduced to
    its sample.
    """
    diagnostics: list[Message] = []
    if table.streamed_moments:
        if not _stream_has_outlier(table, config):
            return table, []
        table = table.drop_stream()
        diagnostics.append(StreamHasOutlier(config.max_variance_fraction))
    min_fraction = min(config.max_variance_fraction, config.min_isolated_variance_fraction)
    if _compute_extreme_variance_fractions(table).max() <= min_fraction:
        return table, diagnostics
    for remove_rows in _remove_dominant_rows, _remove_isolated_rows:
        table, removal_diagnostics = remove_rows(table, config)
        diagnostics += removal_diagnostics
    return table, diagnostics


def _remove_dominant_rows(table: Table, config: OutlierConfig) -> tuple[Table, list[Message]]:
    diagnostics: list[Message] = []
    input_row_count = table.row_count
    if input_row_count < config.min_observed_count:
        return table, diagnostics

    column_names: set[str] = set()
    for _ in range(config.max_pass_count):
        variables = _find_variables_with_outlier(table, config).tolist()
        if not 0 < len(variables) <= input_row_count // config.min_rows_per_outlier:
            break
        is_retained = np.ones(table.row_count, np.bool_)
        is_retained[[_find_extreme_row(table, variable) for variable in variables]] = False
        filtered = select_rows(table, is_retained)
        if len(filtered.names) < len(table.names):  # the removal made a column constant
            break
        column_names.update(table.names[variable] for variable in variables)
        table = filtered
    if column_names:
        removed_count = input_row_count - table.row_count
        diagnostics.append(
            OutlierRowsRemoved(
                removed_count, tuple(sorted(column_names)), config.max_variance_fraction
            )
        )
    return table, diagnostics


def _remove_isolated_rows(table: Table, config: OutlierConfig) -> tuple[Table, list[Message]]:
    """Remove the outliers that mask each other, or that are in too few rows to dominate."""
    max_row_count = max(table.row_count // config.min_rows_per_outlier, 1)
    max_count = min(max_row_count, config.max_isolated_count)
    factor = config.min_isolation_factor * (1 + (table.row_count < config.min_observed_count))
    min_fraction = max(
        config.min_isolated_variance_fraction, config.min_isolated_z_score**2 / table.row_count
    )
    is_candidate = (_compute_extreme_variance_fractions(table) > min_fraction) & ~table.is_discrete
    is_removed, column_names = np.zeros(table.row_count, np.bool_), []
    for variable in np.flatnonzero(is_candidate).tolist():
        values = table.get_column(variable)
        distances = np.nan_to_num(np.abs(values - np.nanmedian(values)))
        largest = np.sort(distances)[-max_count - 1 :]
        is_gap = (largest[1:] > factor * largest[:-1]) & (largest[:-1] > 0)
        if is_gap.any():
            is_removed |= distances > largest[is_gap.argmax()]
            column_names.append(table.names[variable])
    if not 0 < (removed_count := int(is_removed.sum())) <= max_row_count:
        return table, []
    filtered = select_rows(table, ~is_removed)
    if len(filtered.names) < len(table.names):  # the removal made a column constant
        return table, []
    return filtered, [IsolatedRowsRemoved(removed_count, tuple(sorted(column_names)))]


def _compute_extreme_variance_fractions(table: Table) -> Floats:
    """Return the fraction of each variable's sum of squares that its extreme value contributes."""
    profile, positions = table.profile, table.positions
    max_deviations = np.abs(profile.extremes - profile.center[:, None]).max(axis=1)
    observed_counts = profile.observed_counts[positions]
    return np.asarray((max_deviations[positions] / profile.scale[positions]) ** 2 / observed_counts)


def _find_variables_with_outlier(table: Table, config: OutlierConfig) -> Ints:
    return np.flatnonzero(
        (_compute_extreme_variance_fractions(table) > config.max_variance_fraction)
        & ~table.is_discrete
        & (table.profile.observed_counts[table.positions] >= config.min_observed_count)
    )


def _find_extreme_row(table: Table, variable: int) -> int:
    """Return the index of the row in which `variable` is farthest from its mean."""
    mean = table.profile.center[table.positions[variable]]
    return int(np.nanargmax(np.abs(table.get_column(variable) - mean)))


def _stream_has_outlier(table: Table, config: OutlierConfig) -> bool:
    stream, moments, positions = table.source.stream, table.streamed_moments, table.positions
    assert stream
    assert moments
    extremes = np.c_[stream.minimums[positions], stream.maximums[positions]]
    max_deviations = np.abs(moments.center(extremes)).max(axis=1)
    has_outlier = max_deviations**2 > config.max_variance_fraction * moments.products.diagonal()
    return bool(has_outlier[~table.is_discrete].any())
