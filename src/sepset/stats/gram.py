"""Gram matrices, computed in blocks on the threads of an executor."""

from collections.abc import Callable
from itertools import combinations_with_replacement, pairwise

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.runtime.executor import MIN_PARALLEL_SECONDS, Executor

_PROGRESS_LABEL = "Multiplying columns"
_SECONDS_PER_MULTIPLICATION = 2.5e-11
_VALUES_PER_BLOCK = 1 << 15
_TILE_SIZE = 512


def compute_gram_matrix(
    read_block: Callable[[slice], Floats], shape: tuple[int, int], executor: Executor
) -> Floats:
    """Return `X @ X.T / row_count` for a matrix X of `shape` (variable_count, row_count).

    `read_block(rows)` returns `X[:, rows]`. The partition does not depend on the thread count, so
    neither does the rounding of the result.
    """
    variable_count, row_count = shape
    if variable_count <= _TILE_SIZE:
        return _accumulate_row_blocks(read_block, variable_count, row_count, executor)
    return _multiply_tiles(read_block(slice(0, row_count)), executor)


def _accumulate_row_blocks(
    read_block: Callable[[slice], Floats], variable_count: int, row_count: int, executor: Executor
) -> Floats:
    """Sum the products of blocks of rows, without materialising the whole matrix."""
    block_size = max(_VALUES_PER_BLOCK // variable_count, _TILE_SIZE)

    def sum_chunk(chunk: slice) -> Floats:
        products = np.zeros((variable_count, variable_count))
        for start in range(chunk.start, chunk.stop, block_size):
            block = read_block(slice(start, min(start + block_size, chunk.stop)))
            products += block @ block.T
        return products

    seconds = _SECONDS_PER_MULTIPLICATION * variable_count * variable_count * row_count
    is_serial = seconds < MIN_PARALLEL_SECONDS / 2
    chunk_count = 1 if is_serial else 2 * (1 + int((seconds * 100) ** 0.5))
    bounds = [row_count * index // chunk_count for index in range(chunk_count + 1)]
    chunks = [slice(start, stop) for start, stop in pairwise(bounds)]
    partial_sums = executor.map(sum_chunk, chunks, _PROGRESS_LABEL, inline=is_serial)
    return sum(partial_sums[1:], partial_sums[0]) / row_count


def _multiply_tiles(matrix: Floats, executor: Executor) -> Floats:
    """Compute each tile of the upper triangle as one task, and mirror it."""
    variable_count, row_count = matrix.shape
    gram = np.empty((variable_count, variable_count), matrix.dtype)

    def fill_tile(tile: tuple[slice, slice]) -> None:
        first, second = tile
        products = matrix[first] @ matrix[second].T
        products /= row_count
        gram[first, second], gram[second, first] = products, products.T

    ranges = [slice(start, start + _TILE_SIZE) for start in range(0, variable_count, _TILE_SIZE)]
    executor.map(fill_tile, list(combinations_with_replacement(ranges, 2)), _PROGRESS_LABEL)
    return gram
