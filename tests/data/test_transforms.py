import numpy as np
import pytest

from sepset.data.dataset import VariableType
from sepset.data.transforms import (
    CompleteRowsSelected,
    OutlierRowsRemoved,
    remove_outlier_rows,
    select_complete_rows,
)


@pytest.fixture
def values():
    return np.random.default_rng(0).normal(size=(200, 3))


def test_select_complete_rows_removes_rows_with_missing_values(make_table, values):
    values[:10, 0] = values[5:15, 1] = np.nan
    table, diagnostics = select_complete_rows(make_table(values))
    assert not table.has_missing_values
    assert diagnostics == [CompleteRowsSelected(185)]


def test_remove_outlier_rows_returns_table_without_outliers_unchanged(make_table, values):
    table = make_table(values)
    filtered, diagnostics = remove_outlier_rows(table)
    assert filtered is table
    assert diagnostics == []


def test_remove_outlier_rows_detects_masked_outlier(make_table, values):
    values[:2, 1] = 888_888, 888
    table, diagnostics = remove_outlier_rows(make_table(values))
    assert np.array_equal(table.source.values, values[2:].T)
    assert diagnostics == [OutlierRowsRemoved(2, ("X2",), 0.75)]


@pytest.mark.parametrize(("value", "expected_row_count"), [(20, 99), (8888, 98)])
def test_small_table_loses_only_isolated_outlier(make_table, values, value, expected_row_count):
    values[0, 1] = value
    table, _ = remove_outlier_rows(make_table(values[:99]))
    assert table.row_count == expected_row_count


@pytest.mark.parametrize(("outlier_count", "expected_row_count"), [(3, 197), (10, 200)])
def test_few_equal_outliers_are_removed(make_table, values, outlier_count, expected_row_count):
    values[:outlier_count, 1] = 8888
    assert remove_outlier_rows(make_table(values))[0].row_count == expected_row_count


def test_remove_outlier_rows_checks_only_continuous_variables(make_table, values):
    values[:, 1] = values[:, 1] > 0
    values[0, 1] = 8888
    categorical_table = make_table(values)
    index = categorical_table.get_index("X2")
    continuous_table = categorical_table.with_types({index: VariableType.CONTINUOUS})
    assert remove_outlier_rows(categorical_table)[0].row_count == 200
    assert remove_outlier_rows(continuous_table)[0].row_count == 199
