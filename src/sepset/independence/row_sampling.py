"""A pseudorandom row sample that is invariant to the row order."""

import numpy as np

from sepset.runtime.arrays import Floats, Ints

_QUANTIZATION_FACTOR = 1e4  # hash 4 decimals, so that rounding error seldom changes a hash
_MISSING_VALUE_CODE = 1e15
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio


def sample_rows_by_hash(values: Floats, sample_size: int) -> Ints:
    """Return the indices of the `sample_size` rows with the smallest content hashes.

    `values` is standardized, and has shape (variable_count, row_count).
    """
    hashes: Ints = np.zeros(values.shape[1], np.uint64)
    for column in values:
        quantized = np.nan_to_num(column * _QUANTIZATION_FACTOR, nan=_MISSING_VALUE_CODE).round()
        hashes = _mix_bits(hashes + quantized.astype(np.int64).view(np.uint64))
    order = hashes.argsort()
    hashes = hashes[order]
    # Duplicate rows get distinct hashes, so that they are sampled independently.
    duplicate_indices = np.arange(len(hashes)) - hashes.searchsorted(hashes)
    return order[_mix_bits(hashes + duplicate_indices.astype(np.uint64)).argsort()[:sample_size]]


def _mix_bits(hashes: Ints) -> Ints:
    for _ in range(3):
        hashes = (hashes ^ (hashes >> np.uint64(31))) * _HASH_MULTIPLIER
    return hashes
