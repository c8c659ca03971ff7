"""Per-column statistics: mean, standard deviation, observed count and distinct values."""

from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import kernel, subroutine

MAX_LEVEL_COUNT = 250
"""The maximum number of levels of a categorical variable. The codes must fit in one byte."""
MISSING_CODE = 255

_HASH_BITS = 10  # with MAX_LEVEL_COUNT entries, the load factor is below 0.25
_HASH_SLOT_COUNT = 1 << _HASH_BITS
_FIBONACCI_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio


class ColumnProfile(NamedTuple):
    """Statistics of the observed values. The first axis of each array is the column."""

    center: Floats
    """The means."""
    scale: Floats
    """The standard deviations."""
    extremes: Floats
    """The minimum and the maximum, in shape (column_count, 2). Both are 0 for an empty column."""
    observed_counts: Ints
    level_counts: Ints
    """The number of distinct values, or 0 above MAX_LEVEL_COUNT."""
    distinct_values: Floats
    """The distinct values, in order of first occurrence."""
    codes: Ints
    """Each value's index in `distinct_values`. A one-to-one recoding preserves the codes."""

    def get_level_values(self, position: int) -> Floats:
        """Return the distinct values of the column at `position`."""
        return self.distinct_values[position, : self.level_counts[position]]


def profile_columns(values: Floats) -> ColumnProfile:
    """Compute the profile of `values`, of shape (column_count, row_count)."""
    column_count = len(values)
    profile = ColumnProfile(
        center=np.empty(column_count),
        scale=np.empty(column_count),
        extremes=np.empty((column_count, 2)),
        observed_counts=np.empty(column_count, np.int64),
        level_counts=np.empty(column_count, np.int64),
        distinct_values=np.empty((column_count, MAX_LEVEL_COUNT)),
        codes=np.empty(values.shape, np.uint8),
    )
    _compute_moments(
        values,
        values.view(np.int64),
        profile.center,
        profile.scale,
        profile.extremes.view(np.int64),
        profile.observed_counts,
    )
    _encode_levels(
        values,
        values.view(np.uint64),
        np.empty(_HASH_SLOT_COUNT, np.int64),
        profile.level_counts,
        profile.distinct_values,
        profile.codes,
    )
    return profile


@kernel
def _compute_moments(
    values: Floats,
    value_bits: Ints,
    center: Floats,
    scale: Floats,
    extreme_bits: Ints,
    observed_counts: Ints,
) -> None:
    """Shift and rescale before squaring, to avoid cancellation (1e9 ± 0.001) and overflow."""
    for j in range(len(values)):
        column, bits = values[j], value_bits[j]
        shift, shift_bits = 0.0, 0
        for i in range(len(column)):
            if column[i] == column[i]:  # the first observed value
                shift, shift_bits = column[i], bits[i]
                break
        min_key = max_key = _flip_negative_bits(shift_bits)
        missing_count, deviation_sum, l1_norm = 0, 0.0, 0.0
        for i in range(len(column)):
            deviation = 0.0 if np.isnan(column[i]) else column[i] - shift
            missing_count += 1 if np.isnan(column[i]) else 0
            deviation_sum += deviation
            l1_norm += abs(deviation)
            key = _flip_negative_bits(shift_bits if np.isnan(column[i]) else bits[i])
            min_key, max_key = min(min_key, key), max(max_key, key)
        observed_count = len(column) - missing_count
        mean = shift + deviation_sum / observed_count
        inverse_norm, sum_of_squares = 1 / max(l1_norm, 1e-300), 0.0
        for i in range(len(column)):
            deviation = 0.0 if np.isnan(column[i]) else (column[i] - mean) * inverse_norm
            sum_of_squares += deviation * deviation
        center[j] = mean
        scale[j] = l1_norm * np.sqrt(sum_of_squares / observed_count)
        observed_counts[j] = observed_count
        extreme_bits[j, 0] = _flip_negative_bits(min_key)
        extreme_bits[j, 1] = _flip_negative_bits(max_key)


@subroutine
def _flip_negative_bits(bits: int) -> int:
    """Map the bits of a float to an integer of the same order, or back. Integer min vectorizes."""
    return bits ^ ((bits >> 63) & 0x7FFF_FFFF_FFFF_FFFF)


@kernel
def _encode_levels(
    values: Floats,
    value_bits: Ints,
    hash_table: Ints,
    level_counts: Ints,
    distinct_values: Floats,
    codes: Ints,
) -> None:
    """Dictionary-encode each column, using a hash table with linear probing."""
    for j in range(len(values)):
        for slot in range(_HASH_SLOT_COUNT):
            hash_table[slot] = -1
        level_count = 0
        for i in range(values.shape[1]):
            value = values[j, i]
            if value != value:
                codes[j, i] = MISSING_CODE
                continue
            # The left shift drops the sign bit, so that 0.0 and -0.0 hash to the same slot.
            hash_value = (value_bits[j, i] << np.uint64(1)) * _FIBONACCI_MULTIPLIER
            slot = int(np.int64(hash_value >> np.uint64(64 - _HASH_BITS)))
            while hash_table[slot] >= 0 and distinct_values[j, hash_table[slot]] != value:
                slot = (slot + 1) % _HASH_SLOT_COUNT
            if hash_table[slot] < 0:
                if level_count == MAX_LEVEL_COUNT:
                    level_count = 0
                    break
                hash_table[slot], distinct_values[j, level_count] = level_count, value
                level_count += 1
            codes[j, i] = hash_table[slot]
        level_counts[j] = level_count
