"""Contingency tables of x against y within each stratum of the conditioning columns.

With few cells, each level is a bitset of its rows, and a cell count is an AND and a popcount. With
many cells, the rows are sorted by stratum, so that time and memory are linear in the row count.
"""

import math
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import int64, kernel, popcount, subroutine
from sepset.stats.contingency_null import (
    MIN_ASYMPTOTIC_COUNT,
    NullScratch,
    StratifiedStatistic,
    allocate_null_scratch,
)

# The approximate time to count one cell on bitsets, as a fraction of one radix sort pass.
_RELATIVE_BITSET_COST = 1 / 800
# The bits per iteration of a vectorised loop. Padding to a multiple avoids a scalar remainder loop.
_VECTOR_BITS = 2048


class PackedCategories(NamedTuple):
    """Categorical columns. A code at or above the level count of its column is a missing value."""

    codes: Ints
    level_counts: Ints
    offsets: Ints
    """The index in `bitsets` of the first level of each column."""
    bitsets: Ints
    logs: Floats
    """The logarithm of each possible count, and 0 for a count of 0."""


class ContingencyScratch(NamedTuple):
    """The buffers of one thread."""

    cells: Ints
    """The table of one stratum, with its column totals in the last row."""
    masks: Ints
    index_buffers: Ints
    null: NullScratch


def pack_categories(codes: Ints, level_counts: Ints) -> PackedCategories:
    """Build a bitset of rows for each level of each column of `codes`."""
    row_count = codes.shape[1]
    offsets = np.cumsum(level_counts) - level_counts
    alignment = _VECTOR_BITS if row_count > _VECTOR_BITS // 4 else 64
    padded_bit_count = math.ceil(row_count / alignment) * alignment
    bitsets = np.zeros((level_counts.sum(), padded_bit_count // 8), np.uint8)
    for column, offset, level_count in zip(codes, offsets, level_counts, strict=True):
        indicators = column == np.arange(level_count, dtype=codes.dtype)[:, None]
        packed = np.packbits(indicators, axis=1)
        bitsets[offset : offset + level_count, : packed.shape[1]] = packed
    logs = np.log(np.arange(row_count + 1).clip(min=1))
    return PackedCategories(codes, level_counts, offsets, bitsets.view(np.uint64), logs)


def allocate_scratch(data: PackedCategories, max_set_size: int) -> ContingencyScratch:
    """Allocate the buffers for up to `max_set_size` conditioning columns."""
    table_size = int(data.level_counts.max()) + 1
    row_count, word_count = data.codes.shape[1], data.bitsets.shape[1]
    return ContingencyScratch(
        cells=np.zeros((table_size, table_size), np.int64),
        masks=np.full((max_set_size + 1, word_count), ~np.uint64(0)),
        index_buffers=np.empty((3, max(row_count, table_size + 1, max_set_size + 1)), np.int32),
        null=allocate_null_scratch(row_count, table_size),
    )


@subroutine
def count_cells(data: PackedCategories, x: int, y: int, given: Ints) -> float:
    """Return the number of combinations of the levels of `x`, `y` and `given`."""
    cell_count = float(data.level_counts[x] * data.level_counts[y])
    for column in given:
        cell_count *= data.level_counts[column]
    return cell_count


@kernel
def compute_stratified_statistic(
    data: PackedCategories,
    scratch: ContingencyScratch,
    x: int,
    y: int,
    given: Ints,
    is_g_test: bool,
) -> StratifiedStatistic:
    """Sum G over the strata. Unless `is_g_test`, a dense stratum adds Pearson's statistic."""
    if count_cells(data, x, y, given) * _RELATIVE_BITSET_COST < len(given) + 1:
        return _compute_with_bitsets(data, scratch, x, y, given, is_g_test)
    return _compute_with_sorting(data, scratch, x, y, given, is_g_test)


@subroutine
def _compute_with_bitsets(
    data: PackedCategories,
    scratch: ContingencyScratch,
    x: int,
    y: int,
    given: Ints,
    is_g_test: bool,
) -> StratifiedStatistic:
    """Traverse the strata depth first. `masks[k]` holds the rows that match the first k levels."""
    bitsets, masks, next_levels = data.bitsets, scratch.masks, scratch.index_buffers[0]
    height, width, word_count = data.level_counts[x], data.level_counts[y], bitsets.shape[1]
    statistic, depth = StratifiedStatistic(0.0, 0.0, 0.0, 0.0, int64(0)), 0
    next_levels[0] = 0
    while depth >= 0:
        mask = masks[depth]
        if depth == len(given):
            for i0 in range(0, height, 2):  # 2 x 2 tiles use each loaded word twice
                for j0 in range(0, width, 2):
                    i1, j1 = min(i0 + 1, height - 1), min(j0 + 1, width - 1)
                    x0, x1 = bitsets[data.offsets[x] + i0], bitsets[data.offsets[x] + i1]
                    y0, y1 = bitsets[data.offsets[y] + j0], bitsets[data.offsets[y] + j1]
                    count00 = count01 = count10 = count11 = 0
                    if i0 == i1 or j0 == j1:  # a partial tile has at most two cells
                        for word in range(word_count):
                            count00 += popcount(mask[word] & x0[word] & y0[word])
                            count11 += popcount(mask[word] & x1[word] & y1[word])
                        scratch.cells[i0, j0], scratch.cells[i1, j1] = count00, count11
                        continue
                    for word in range(word_count):
                        masked_x0, masked_x1 = mask[word] & x0[word], mask[word] & x1[word]
                        count00 += popcount(masked_x0 & y0[word])
                        count01 += popcount(masked_x0 & y1[word])
                        count10 += popcount(masked_x1 & y0[word])
                        count11 += popcount(masked_x1 & y1[word])
                    scratch.cells[i0, j0], scratch.cells[i0, j1] = count00, count01
                    scratch.cells[i1, j0], scratch.cells[i1, j1] = count10, count11
            statistic = _flush_table(statistic, scratch, data.logs, height, width, is_g_test)
            depth -= 1
        elif next_levels[depth] == data.level_counts[given[depth]]:
            depth -= 1
        else:
            level_bitset = bitsets[data.offsets[given[depth]] + next_levels[depth]]
            next_levels[depth] += 1
            child_mask = masks[depth + 1]
            any_bits = np.uint64(0)
            for word in range(word_count):
                child_mask[word] = mask[word] & level_bitset[word]
                any_bits |= child_mask[word]
            if any_bits:
                depth += 1
                next_levels[depth] = 0
    return statistic


@subroutine
def _compute_with_sorting(
    data: PackedCategories,
    scratch: ContingencyScratch,
    x: int,
    y: int,
    given: Ints,
    is_g_test: bool,
) -> StratifiedStatistic:
    """Radix-sort the complete rows by stratum, and tabulate each run of equal keys."""
    codes, level_counts, buffers = data.codes, data.level_counts, scratch.index_buffers
    rows, sorted_rows, bucket_starts = buffers[0], buffers[1], buffers[2]
    height, width = level_counts[x], level_counts[y]
    row_count = 0
    for row in range(codes.shape[1]):  # a branchless filter
        rows[row_count] = row
        row_count += (codes[x, row] < height) & (codes[y, row] < width)
    for column in given:
        missing_code = level_counts[column]  # the last bucket, which is discarded
        for code in range(missing_code + 2):
            bucket_starts[code] = 0
        for index in range(row_count):
            bucket_starts[min(codes[column, rows[index]], missing_code) + 1] += 1
        for code in range(missing_code):
            bucket_starts[code + 1] += bucket_starts[code]
        complete_row_count = bucket_starts[missing_code]
        for index in range(row_count):
            code = min(codes[column, rows[index]], missing_code)
            sorted_rows[bucket_starts[code]] = rows[index]
            bucket_starts[code] += 1
        rows, sorted_rows = sorted_rows, rows
        row_count = complete_row_count

    statistic, stratum_start = StratifiedStatistic(0.0, 0.0, 0.0, 0.0, int64(0)), 0
    for index in range(row_count):
        row, next_row = rows[index], rows[min(index + 1, row_count - 1)]
        is_stratum_end = index + 1 == row_count
        for column in given:
            is_stratum_end |= codes[column, row] != codes[column, next_row]
        if not is_stratum_end:
            scratch.cells[codes[x, row], codes[y, row]] += 1
            continue
        if index > stratum_start:  # a stratum of one row contributes 0
            scratch.cells[codes[x, row], codes[y, row]] += 1
            statistic = _flush_table(statistic, scratch, data.logs, height, width, is_g_test)
        stratum_start = index + 1
    return statistic


@subroutine
def _flush_table(
    statistic: StratifiedStatistic,
    scratch: ContingencyScratch,
    logs: Floats,
    height: int,
    width: int,
    is_g_test: bool,
) -> StratifiedStatistic:
    """Return `statistic` with the stratum in `scratch.cells` added, and reset the cells to 0.

    Empty rows and columns contribute no degrees of freedom. A sparse stratum contributes G whatever
    `is_g_test` is, because one count in a rare cell can make Pearson's statistic arbitrarily large.
    """
    value, degrees_of_freedom, dense_mean, sparse_mean_bound, start = statistic
    cells, margins = scratch.cells, scratch.null.margins
    column_totals = cells[len(cells) - 1]
    stop, total, half_g = start + 2, 0, 0.0
    min_row_total = min_column_total = len(logs)
    for i in range(height):
        row_total = 0
        for j in range(width):
            row_total += cells[i, j]
            column_totals[j] += cells[i, j]
            half_g += cells[i, j] * logs[cells[i, j]]
        if row_total:
            margins[stop] = row_total
            stop += 1
            total += row_total
            min_row_total = min(min_row_total, row_total)
    column_start = stop
    for j in range(width):
        if column_totals[j]:
            margins[stop] = column_totals[j]
            stop += 1
            min_column_total = min(min_column_total, column_totals[j])
    margins[start], margins[start + 1] = column_start - start - 2, stop - column_start
    degrees = max(margins[start] - 1, 0) * max(margins[start + 1] - 1, 0)

    if degrees:
        degrees_of_freedom += degrees
        half_g += total * logs[total]
        for index in range(start + 2, stop):
            half_g -= margins[index] * logs[margins[index]]
        pearson_mean = degrees * total / (total - 1)
        if min_row_total * min_column_total < MIN_ASYMPTOTIC_COUNT * total:
            value += 2 * half_g
            sparse_mean_bound += 2 * pearson_mean  # G is at most twice Pearson's statistic
            start = stop
        elif is_g_test:
            value += 2 * half_g
            row_term = _sum_inverse_frequencies(margins[start + 2 : column_start], total)
            column_term = _sum_inverse_frequencies(margins[column_start:stop], total)
            dense_mean += degrees + (row_term - 1) * (column_term - 1) / (6 * total)  # Williams
        else:
            value += _compute_pearson_statistic(cells, height, width, total)
            dense_mean += pearson_mean
    for j in range(width):
        column_totals[j] = 0
        for i in range(height):
            cells[i, j] = 0
    return StratifiedStatistic(value, degrees_of_freedom, dense_mean, sparse_mean_bound, start)


@subroutine
def _sum_inverse_frequencies(counts: Ints, total: int) -> float:
    inverse_sum = 0.0
    for count in counts:
        inverse_sum += total / count
    return inverse_sum


@subroutine
def _compute_pearson_statistic(cells: Ints, height: int, width: int, total: int) -> float:
    column_totals, statistic = cells[len(cells) - 1], 0.0
    for i in range(height):
        row_total = 0
        for j in range(width):
            row_total += cells[i, j]
        for j in range(width):
            expected = row_total * column_totals[j] / total
            if expected > 0:
                statistic += (cells[i, j] - expected) ** 2 / expected
    return statistic
