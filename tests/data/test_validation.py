"""End-to-end tests: validation does not change the graph of the usable columns."""

import numpy as np
import polars as pl
import pytest

from sepset import InputError, pc, simulate
from sepset.data.profile import profile_columns


@pytest.fixture(scope="module")
def frame():
    return simulate(variables=6, rows=500, degree=2.5, seed=3).data


def test_constant_and_duplicate_columns_do_not_change_graph(frame):
    result = pc(frame.with_columns(k=7.5, copy="X1", half=-0.5 * pl.col("X2") + 3))
    assert result.graph == pc(frame).graph
    notes = " ".join(result.notes)
    assert "'k': constant" in notes
    assert "'copy': a copy or multiple of 'X1'" in notes
    assert "'half'" in notes


def test_why_raises_with_exclusion_reason(frame):
    with pytest.raises(InputError, match="constant"):
        pc(frame.with_columns(k=7.5)).why("k", "X1")


def test_recoded_column_does_not_change_graph():
    data = simulate(variables=4, mechanism="discrete", seed=0).data
    result = pc(data.with_columns(label=pl.format("level {}", 9 - pl.col("X2"))))
    assert result.graph == pc(data).graph
    assert "'label': a copy or recoding of 'X2'" in " ".join(result.notes)


def test_graph_is_invariant_to_affine_transforms(frame):
    transformed = frame.to_numpy() * [1e-3, 1e-8, 1e8, 1e200, 1e-200, -1] + [1e9, 0, 0, 0, 0, 5]
    assert pc(transformed).graph == pc(frame).graph


def test_table_with_more_columns_than_rows_is_accepted():
    assert pc(simulate(variables=1190, rows=47, seed=0).data).graph.edges


def test_profile_extremes_match_numpy():
    values = np.random.default_rng(0).normal([[-5], [0], [5]], 1, (3, 101))
    values[:, ::7] = np.nan
    expected = np.column_stack([np.nanmin(values, axis=1), np.nanmax(values, axis=1)])
    assert np.array_equal(profile_columns(values).extremes, expected)
