"""Detection of rows that are copies of other rows, rather than equal to them by chance."""

import math
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.profile import ColumnProfile
from sepset.data.raw_columns import RawColumns
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.jit import kernel
from sepset.runtime.messages import Message


@dataclass(frozen=True)
class RepetitionConfig:
    """The conditions under which repeats are not attributed to chance."""

    min_distinct_count: int = 20
    """By chance, the frequencies of this many rows are all even with probability 2**-20."""
    min_repeated_count: int = 10
    """Empirical: fewer repeated rows may be point masses, such as a row of zeros."""
    max_neighbor_fraction: float = 0.5
    """The maximum fraction of the repeated rows that differ from another row in exactly one column.
    A row that recurs by chance usually has such a neighbor, because any column can differ."""
    min_expected_tie_count: float = 5.0
    """A Poisson count with this mean is 0 with a probability below 1%."""
    max_deficit_z: float = 4.0
    """In Poisson standard deviations: how far chance repeats may fall below their expectation."""
    min_cells_per_row: float = 20.0
    """Empirical: distinct rows that fill more of the grid of their levels are repeated by chance,
    even if they have no neighbors because the other columns are functions of that grid."""
    min_mean_multiplicity: float = 1.1
    """The mean number of occurrences of a row. Below it, the copies inflate a chi-square statistic
    by less than 10%, and are retained."""
    screening_column_counts: tuple[int, int] = (1, 20)
    """The ties are counted after this many columns. The first needs a column with many levels."""


_CONFIG = RepetitionConfig()
_MISSING_HASH = np.uint64(0x7FF8_0000_0000_0001)


class RepeatedRowsRemoved(Message):
    template = (
        "Removed {removed_count:count repeated row} of {input_count:,}: the repeats cannot be "
        "chance, and would be counted as independent evidence."
    )
    removed_count: int
    input_count: int


class RepeatedRowsInStream(Message):
    template = (
        "Used only the {row_count:,} distinct rows of a random sample of the {input_count:,} rows: "
        "the table has repeated rows, which would be counted as independent evidence."
    )
    row_count: int
    input_count: int


def remove_repeated_rows(
    columns: RawColumns, profile: ColumnProfile, positions: Ints
) -> RawColumns | None:
    """Return `columns` without the rows that are copies in `positions`. None if no row is."""
    values = columns.values
    row_count = values.shape[1]
    # Rows that are distinct in some columns need no further comparison. Many levels come first.
    level_counts = profile.level_counts[positions]
    hashes, start = np.zeros(row_count, np.uint64), 0
    ranked_positions = positions[np.argsort(-np.where(level_counts, level_counts, row_count))]
    for stop in (*_CONFIG.screening_column_counts[int(level_counts.all()) :], len(positions)):
        if len(next_positions := ranked_positions[start:stop]):
            _add_row_hashes(values, next_positions, hashes)
            if np.count_nonzero(_find_ties(np.sort(hashes))) < _CONFIG.min_repeated_count:
                return None
        start = stop
    order = hashes.argsort()  # np.unique would use a stable sort, which is several times slower
    starts = np.flatnonzero(np.r_[True, ~_find_ties(hashes[order])])
    first_rows, frequencies = np.minimum.reduceat(order, starts), np.diff(starts, append=row_count)
    # A sample contains each copy of a row with a probability of row_count / total_count.
    total_count = columns.stream.moments.row_count if columns.stream else row_count
    mean_copy_count = float(frequencies @ (frequencies - 1)) * total_count / row_count**2
    if len(first_rows) < MIN_ROW_COUNT or 1 + mean_copy_count < _CONFIG.min_mean_multiplicity:
        return None

    if _are_repeats_copies(values, positions, first_rows, frequencies):
        rows = np.sort(first_rows)
    elif (factor := np.gcd.reduce(frequencies)) > 1 and len(
        first_rows
    ) >= _CONFIG.min_distinct_count:
        rows = np.sort(np.argsort(hashes, kind="stable")[::factor])  # retains the chance repeats
    else:
        return None

    diagnostic: Message = RepeatedRowsRemoved(row_count - len(rows), row_count)
    if columns.stream:
        diagnostic = RepeatedRowsInStream(len(rows), total_count)
    return replace(
        columns,
        values=values.take(rows, axis=1),
        diagnostics=[*columns.diagnostics, diagnostic],
        line_numbers=None,
        row_locator=None,
        stream=None,
    )


def _are_repeats_copies(values: Floats, positions: Ints, rows: Ints, frequencies: Ints) -> bool:
    """Return whether the distinct `rows` are too sparse to recur by chance."""
    is_repeated = frequencies > 1
    if np.count_nonzero(is_repeated) < _CONFIG.min_repeated_count:
        return False
    column_hashes = [
        _hash_column(values[position, rows], position) for position in positions.tolist()
    ]
    if _have_neighbors(column_hashes, is_repeated):
        return False
    level_counts = [len(np.unique(column)) for column in column_hashes]
    # A column that is a function of others differs whenever they do, which rules out neighbors.
    key = _find_minimal_key(column_hashes, level_counts)
    if _explains_repeats(key, frequencies) and _have_neighbors(key, is_repeated):
        return False
    if 2 * max(level_counts) >= len(rows):
        return True
    key_hashes, cell_count = np.zeros(len(rows), np.uint64), 1
    for index in np.argsort(level_counts, kind="stable").tolist():
        key_hashes += column_hashes[index]
        cell_count *= level_counts[index]
        if cell_count >= _CONFIG.min_cells_per_row * len(rows):
            return True
        if not _find_ties(np.sort(key_hashes)).any():
            break
    return False


def _have_neighbors(column_hashes: list[Ints], is_repeated: Bools) -> bool:
    """Return whether most repeated rows differ from another row in exactly one of the columns."""
    hashes = reduce(np.add, column_hashes)
    max_neighbor_count = _CONFIG.max_neighbor_fraction * np.count_nonzero(is_repeated)
    has_neighbor = np.zeros(len(hashes), np.bool_)
    for column in column_hashes:
        other_hashes = hashes - column
        order = other_hashes.argsort()
        ties = np.flatnonzero(_find_ties(other_hashes[order]))
        has_neighbor[order[ties]] = has_neighbor[order[ties + 1]] = True
        if np.count_nonzero(has_neighbor[is_repeated]) > max_neighbor_count:
            return True
    return False


def _find_minimal_key(column_hashes: list[Ints], level_counts: list[int]) -> list[Ints]:
    """Return a minimal set of columns that distinguishes all rows, preferring few levels."""
    key, hashes = [], reduce(np.add, column_hashes)
    for index in np.argsort(level_counts, kind="stable")[::-1].tolist():
        if _count_tied_pairs(hashes - column_hashes[index]):
            key.append(column_hashes[index])
        else:
            hashes = hashes - column_hashes[index]
    return key


def _explains_repeats(key: list[Ints], frequencies: Ints) -> bool:
    """Return whether the other columns are functions of `key`, and its levels recur by chance.

    The distinct rows have no ties in `key`, which is evidence of a function only if many are
    expected. Fewer repeats than expected indicate a design with one row per cell, such as a panel.
    """
    hashes, distinct_count = reduce(np.add, key), len(frequencies)
    expected_tie_count = max(
        _count_tied_pairs(hashes - column) * _count_tied_pairs(column) for column in key
    ) / math.comb(distinct_count, 2)
    expected_pair_count = expected_tie_count * (frequencies.sum() / distinct_count) ** 2
    deficit = expected_pair_count - frequencies @ (frequencies - 1) / 2
    return expected_tie_count >= _CONFIG.min_expected_tie_count and bool(
        deficit <= _CONFIG.max_deficit_z * math.sqrt(expected_pair_count)
    )


def _count_tied_pairs(hashes: Ints) -> int:
    counts = np.unique(hashes, return_counts=True)[1]
    return int(counts @ (counts - 1)) // 2


def _find_ties(sorted_hashes: Ints) -> Bools:
    is_tied: Bools = sorted_hashes[1:] == sorted_hashes[:-1]
    return is_tied


def _add_row_hashes(values: Floats, positions: Ints, hashes: Ints) -> None:
    """Add up the hashes of each row's cells, so that a column can be subtracted."""
    for position in positions.tolist():
        _add_cell_hashes(values[position], values[position].view(np.uint64), position, hashes)


def _hash_column(values: Floats, position: int) -> Ints:
    hashes = np.zeros(len(values), np.uint64)
    _add_cell_hashes(values, values.view(np.uint64), position, hashes)
    return hashes


@kernel
def _add_cell_hashes(values: Floats, value_bits: Ints, position: int, hashes: Ints) -> None:
    """Mix each value with `position` by SplitMix64. All NaNs are equal, as are 0.0 and -0.0."""
    seed = np.uint64(position + 1) * np.uint64(0x9E3779B97F4A7C15)
    for row in range(len(values)):
        bits = value_bits[row] if values[row] != 0 else np.uint64(0)
        state = (bits if values[row] == values[row] else _MISSING_HASH) + seed
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        hashes[row] += state ^ (state >> np.uint64(31))
