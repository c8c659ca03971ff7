"""Aggregate statistics of the table behind a result. No row can be recovered from them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sepset.data.summary import summarize_columns
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints

MIN_GROUP_SIZE = 10  # rows behind any statistic: a common disclosure threshold
MAX_GROUP_COUNT = 10
MAX_ROW_COUNT = 50_000  # taken at a fixed stride
_NO_GROUP = -1


@dataclass(frozen=True, kw_only=True)
class ColumnStatistics:
    """The summary of one input column."""

    name: str
    type: str
    """A variable type, or "set aside"."""
    missing_count: int
    level_count: int
    mean: float | None = None
    standard_deviation: float | None = None
    omission_reason: str | None = None
    """Why there are no statistics."""


@dataclass(frozen=True, kw_only=True)
class PairSummary:
    """The distribution of `y` in groups of rows with similar `x`."""

    x: str
    y: str
    group_labels: list[str]
    group_sizes: list[int]
    quartiles: list[list[float]] | None = None
    """Per group, for a continuous `y`."""
    levels: list[str] | None = None
    """The labels of a categorical `y`."""
    level_fractions: list[list[float]] | None = None
    """Per group and level, for a categorical `y`."""


class DataSummaries(ABC):
    """The statistics that a report or a saved result may contain."""

    @abstractmethod
    def summarize_columns(self) -> list[ColumnStatistics]:
        """Return the statistics of each input column."""

    @abstractmethod
    def summarize_pair(self, x: str, y: str) -> PairSummary | None:
        """Return the distribution of `y` given `x`, or None if there are fewer than 2 groups."""


@dataclass(frozen=True)
class TableSummaries(DataSummaries):
    """Computes the statistics from the table on demand."""

    table: Table

    def summarize_columns(self) -> list[ColumnStatistics]:
        table, statistics = self.table.uncorrected, []
        for column in summarize_columns(table):
            is_disclosable = table.row_count - column.missing_count >= MIN_GROUP_SIZE
            statistics.append(
                ColumnStatistics(
                    name=column.name,
                    type=column.type,
                    missing_count=column.missing_count,
                    level_count=len(column.levels),
                    mean=column.mean if is_disclosable else None,
                    standard_deviation=column.standard_deviation if is_disclosable else None,
                    omission_reason=column.reason if is_disclosable else "too few values to show",
                )
            )
        return statistics

    def summarize_pair(self, x: str, y: str) -> PairSummary | None:
        table = self.table if self.table.window else self.table.uncorrected
        x_index, y_index = table.get_index(x), table.get_index(y)
        stride = 1 + table.row_count // MAX_ROW_COUNT
        x_values, y_values = table.get_complete_values([x_index, y_index])[:, ::stride]
        labels, groups = self._assign_groups(table, x_index, x_values)
        if len(labels) < 2:
            return None
        masks = [groups == group for group in range(len(labels))]
        quartiles = levels = level_fractions = None
        if table.is_discrete[y_index]:
            levels, codes = self._assign_groups(table, y_index, y_values)
            level_fractions = [
                [round(float((codes[mask] == code).mean()), 2) for code in range(len(levels))]
                for mask in masks
            ]
        else:
            digits = _count_decimal_digits(y_values)
            quartiles = [
                [round(q, digits) for q in _compute_quartiles(y_values[mask])] for mask in masks
            ]
        return PairSummary(
            x=x,
            y=y,
            group_labels=labels,
            group_sizes=[int(mask.sum()) for mask in masks],
            quartiles=quartiles,
            levels=levels,
            level_fractions=level_fractions,
        )

    def _assign_groups(self, table: Table, index: int, values: Floats) -> tuple[list[str], Ints]:
        """Return the labels of the large enough bins of a column, and each row's group."""
        bins = values
        bin_count = min(MAX_GROUP_COUNT, len(values) // (2 * MIN_GROUP_SIZE))
        if bin_count and not table.is_discrete[index]:
            boundaries = np.quantile(values, np.arange(1, bin_count) / bin_count)
            bins = boundaries.searchsorted(values).astype(float)
        bin_values, bin_sizes = np.unique(bins, return_counts=True)
        largest = np.sort(np.argsort(-bin_sizes, kind="stable")[:MAX_GROUP_COUNT])
        category_labels = table.source.labels.get(table.names[index])
        labels: list[str] = []
        groups = np.full(len(values), _NO_GROUP)
        for bin_value in bin_values[largest][bin_sizes[largest] >= MIN_GROUP_SIZE]:
            groups[bins == bin_value] = len(labels)
            if category_labels:
                labels.append(category_labels[int(bin_value)])
            else:
                median = float(np.median(values[bins == bin_value]))
                labels.append(f"{round(median, _count_decimal_digits(values)):.15g}")
        return labels, groups


def _compute_quartiles(values: Floats) -> list[float]:
    return list(np.quantile(values, [0.25, 0.5, 0.75], method="hazen").tolist())


def _count_decimal_digits(values: Floats) -> int:
    """Return the decimal digits that resolve about 1% of the interdecile range of `values`."""
    scale = np.ptp(np.quantile(values, [0.1, 0.9])) or np.ptp(values) or 1.0
    return 2 - int(np.floor(np.log10(scale)))
