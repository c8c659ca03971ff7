"""The columns that explain the order of the rows: sort keys, and the factors of a blocked design.

Rows that are independent given these columns need no correction.
"""

from dataclasses import dataclass, replace

import numpy as np

from sepset.data.dataset import VariableType
from sepset.data.dependence.screening import compute_rank_scores, find_ordered_variables
from sepset.data.exclusions import DerivedColumn
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints

MIN_BLOCK_SIZE = 8
"""The mean number of rows per block, below which a key is regressed out instead."""
MIN_AGREEMENT = 0.95
"""The fraction of the steps that must follow a key's order. It tolerates appended rows."""
MIN_STEP_COUNT = 20
"""This many steps have one sign by chance with probability 2**-19."""
MAX_FIXED_RUNS = 5
"""A variable with this few runs marks the phases of an experiment, and is not a random series."""
_MAX_CANDIDATE_COUNT = 64


@dataclass(frozen=True)
class RowLayout:
    """The keys of a table, and the runs of rows in which the coarsest of them are constant."""

    key_names: frozenset[str]
    key_scores: Floats
    """The standardized ranks of each key."""
    blocks: Ints
    """The nondecreasing block number of each row."""


def find_row_layout(table: Table, rows: slice) -> RowLayout:
    """Find the design factors and the lexicographic sort keys, and describe them in `rows`."""
    table = _restore_derived_columns(table)
    ordered = find_ordered_variables(table).tolist()
    candidates = list(dict.fromkeys([*ordered, *range(len(table.names))]))[:_MAX_CANDIDATE_COUNT]
    steps = {
        variable: np.sign(np.nan_to_num(np.diff(table.get_column(variable)))).astype(np.int8)
        for variable in candidates
    }
    factors = _find_design_factors(table, {key: steps[key] for key in steps.keys() & ordered})
    keys: list[int] = []
    candidates.sort(
        key=lambda variable: (variable not in ordered, np.count_nonzero(steps[variable]))
    )
    is_boundary = np.zeros(table.row_count - 1, np.bool_)
    is_block_boundary = is_boundary

    def is_key(variable: int) -> bool:
        return variable in factors or _is_monotone(steps[variable][~is_boundary], table.row_count)

    while (key := next(filter(is_key, candidates), None)) is not None:
        candidates.remove(key)
        keys.append(key)
        is_boundary = is_boundary | (steps[key] != 0)
        if (is_boundary.sum() + 1) * MIN_BLOCK_SIZE <= table.row_count:
            is_block_boundary = is_boundary
    blocks = np.r_[0, is_block_boundary.cumsum()][rows]
    scores = compute_rank_scores(table, np.array(keys, int), rows).reshape(-1, len(blocks))
    return RowLayout(frozenset(table.names[key] for key in keys), np.nan_to_num(scores), blocks)


def _restore_derived_columns(table: Table) -> Table:
    """Add the columns that were set aside as functions of others, since one may be a sort key."""
    positions = [
        table.source.names.index(name)
        for name, reason in table.set_aside.items()
        if isinstance(reason, DerivedColumn)
    ]
    types = (*table.types, *[VariableType.CONTINUOUS] * len(positions))
    return replace(table, positions=np.append(table.positions, positions).astype(int), types=types)


def _is_monotone(steps: Ints, row_count: int) -> bool:
    """Return whether the `steps` within the blocks of the earlier keys have one sign."""
    step_count, net_count = int(np.count_nonzero(steps)), abs(int(steps.sum()))
    if step_count < MIN_STEP_COUNT:
        return net_count == step_count and 2 * len(steps) >= row_count
    return net_count >= (2 * MIN_AGREEMENT - 1) * step_count


def _find_design_factors(table: Table, steps: dict[int, Ints]) -> set[int]:
    """Return the piecewise constant variables whose runs cannot be those of a random process.

    Such a variable has one run per level, very few runs, runs of equal length, or runs nested in
    those of another variable.
    """
    changes = {
        variable: signs != 0
        for variable, signs in steps.items()
        if 0 < 2 * np.count_nonzero(signs) <= len(signs)
    }
    factors = set()
    for variable, is_change in changes.items():
        run_lengths = np.diff(np.r_[-1, is_change.nonzero()[0], len(is_change)])
        has_one_run_per_level = len(run_lengths) <= max(
            table.level_counts[variable], MAX_FIXED_RUNS
        )
        if has_one_run_per_level or np.mean(run_lengths == run_lengths[0]) >= MIN_AGREEMENT:
            factors.add(variable)
        for other, is_other_change in changes.items():
            if other != variable and _is_nested(is_change, is_other_change):
                factors |= {variable, other}
    return factors


def _is_nested(is_outer_change: Bools, is_inner_change: Bools) -> bool:
    """Return whether the inner variable changes with the outer one, too often for chance."""
    common_count = np.count_nonzero(is_outer_change & is_inner_change)
    is_significant = is_inner_change.mean() ** common_count < 2.0**-MIN_STEP_COUNT
    return bool(is_significant and 2 * common_count >= np.count_nonzero(is_outer_change))
