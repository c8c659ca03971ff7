"""Row subsets, row order and the rows that pairs of variables have in common."""

import math
from dataclasses import replace

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT, Dataset, VariableType
from sepset.data.exclusions import ConstantInSelectedRows
from sepset.data.profile import profile_columns
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints

MIN_BLOCK_COUNT = 20
"""With it, a fold of 20% has 4 blocks. Beyond it, both the count and the length of the blocks grow
as the square root of the rows."""
_MAX_PROJECTED_VARIABLES = 500  # enough to distinguish rows, and bounds the time on wide tables


def select_rows(table: Table, rows: Ints | Bools) -> Table:
    """Return the table of `rows`, given as indices or as a mask.

    The variables keep their types and their order. Those that become constant are excluded.
    """
    values = np.ascontiguousarray(table.source.values[:, rows])
    source = replace(table.source, values=values, stream=None)
    subset = replace(table, source=source, profile=profile_columns(values))
    has_variance = subset.profile.scale[subset.positions] > 0
    constant_variables = np.flatnonzero(~has_variance).tolist()
    return subset.exclude_columns(dict.fromkeys(constant_variables, ConstantInSelectedRows()))


def replace_columns(table: Table, variables: Ints, z_scores: Floats) -> Table:
    """Return a table in which `variables` are continuous, with `z_scores` in their input units."""
    values, positions = table.source.values.copy(), table.positions[variables]
    center, scale = table.profile.center[positions, None], table.profile.scale[positions, None]
    values[positions] = center + scale * z_scores
    names = {table.names[variable] for variable in variables}
    labels = {name: levels for name, levels in table.source.labels.items() if name not in names}
    source = replace(table.source, values=values, labels=labels, stream=None)
    table = replace(table, source=source, profile=profile_columns(values))
    return table.with_types(dict.fromkeys(variables.tolist(), VariableType.CONTINUOUS))


def compute_content_order(table: Table) -> Ints:
    """Return the row indices, sorted by a fixed random projection of the rows.

    A seeded sample that is drawn in this order is invariant to the input order of the rows. The
    projection is of absolute z-scores and level frequencies, so that signs, units and labels do not
    matter either. A projection of the signed values breaks the ties.

    Windows keep their temporal order, which their times determine.
    """
    if table.window:
        return np.arange(table.row_count)
    rng = np.random.default_rng(0)
    variables = rng.permutation(len(table.names))[:_MAX_PROJECTED_VARIABLES].tolist()
    keys = np.zeros((2, table.row_count))
    for variable, weight in zip(variables, rng.uniform(0.5, 1.5, len(variables)), strict=True):
        position = table.positions[variable]
        deviations = table.get_column(variable) - table.profile.center[position]
        magnitudes = abs(z_scores := np.nan_to_num(deviations / table.profile.scale[position]))
        if table.is_categorical[variable]:
            codes = table.codes[variable]
            magnitudes = np.bincount(codes)[codes] / table.row_count
        keys += weight * np.array([z_scores, magnitudes])
    return np.lexsort(keys.round(9))


def shuffle_rows(dataset: Dataset, row_order: Ints, rng: np.random.Generator) -> Ints:
    """Return a random permutation of `row_order`. Adjacent windows move together, in blocks."""
    if not (isinstance(dataset, Table) and dataset.window):
        return rng.permutation(row_order)
    block_count = max(math.isqrt(len(row_order)), MIN_BLOCK_COUNT)
    blocks = np.array_split(np.roll(row_order, rng.integers(len(row_order))), block_count)
    return np.concatenate([blocks[index] for index in rng.permutation(block_count)])


def find_low_overlap_pairs(table: Table) -> set[frozenset[int]]:
    """Return the pairs of variables that are observed together in under MIN_ROW_COUNT rows."""
    # By inclusion-exclusion, at least one variable of such a pair is below this count.
    max_observed_count = table.row_count / 2 + MIN_ROW_COUNT
    candidates = np.flatnonzero(table.profile.observed_counts[table.positions] < max_observed_count)
    if not table.has_missing_values or not len(candidates):
        return set()
    is_observed = (~np.isnan(table.standardized)).astype(np.float32)
    overlap_counts = is_observed[candidates] @ is_observed.T
    candidate_indices, partners = (overlap_counts < MIN_ROW_COUNT).nonzero()
    pairs = zip(candidates[candidate_indices].tolist(), partners.tolist(), strict=True)
    return {frozenset((x, y)) for x, y in pairs if x != y}


def sample_systematically(rows: Ints, max_count: int) -> Ints:
    """Return every k-th of `rows`, for the smallest k that leaves at most `max_count`."""
    return rows[:: math.ceil(len(rows) / max_count)]
