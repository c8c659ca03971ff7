import numpy as np
import pandas as pd
import pytest

from sepset import InputError
from sepset.data.exclusions import (
    ConstantColumn,
    EmptyColumn,
    FreeTextColumn,
    IdentifierColumn,
    TemporalColumn,
)
from sepset.data.summary import summarize_columns

ROW_COUNT = 120
DATES = np.datetime64("2024-01-01") + np.arange(ROW_COUNT) ** 2 % 101


@pytest.fixture
def base_columns():
    return dict(zip("ab", np.random.default_rng(0).normal(size=(2, ROW_COUNT)), strict=True))


def make_column(values):
    """Repeat `values` to ROW_COUNT rows, and shuffle them."""
    return np.random.default_rng(1).permutation(np.resize(np.array(values, object), ROW_COUNT))


@pytest.mark.parametrize(
    ("values", "expected_levels", "expected_missing_count"),
    [
        (["Yes", " yes", "NO", "NA"], ("NO", "Yes"), 30),
        (["None", "mild", "severe", "?"], ("mild", "None", "severe"), 30),
        (["EU", "AS", "NA"], ("AS", "EU", "NA"), 0),
        (["AA", "Aa", "aa", "NA"], ("AA", "Aa", "aa"), 30),
        (["+", "-", None], ("+", "-"), 40),
        (["0", "1", "2", "3+"], ("0", "1", "2", "3+"), 0),
        ([1, 2, 4, "None"], ("1", "2", "4"), 30),
        ([True, False, None], ("0", "1"), 40),
    ],
)
def test_labels_are_distinguished_from_missing_value_markers(
    make_table, base_columns, values, expected_levels, expected_missing_count
):
    summary = summarize_columns(make_table(base_columns | {"c": make_column(values)}))[-1]
    assert summary.type == "categorical"
    assert summary.levels == expected_levels
    assert summary.missing_count == expected_missing_count


@pytest.mark.parametrize("container_type", [dict, pd.DataFrame])
@pytest.mark.parametrize(
    ("value", "message"),
    [("oops", "'oops' in row 8"), (np.inf, "inf in row 8"), ("5%", "'5%'"), (1j, "real numbers")],
)
def test_invalid_value_in_continuous_column_raises(
    make_table, base_columns, container_type, value, message
):
    base_columns["b"] = base_columns["b"].astype(object)
    base_columns["b"][7] = value
    with pytest.raises(InputError, match=f"'b'.*{message}"):
        make_table(container_type(base_columns))


def test_rare_label_among_numeric_codes_requires_declared_type(make_table, base_columns):
    data = base_columns | {"c": [0, 1] * 59 + [1, "unsure"]}
    with pytest.raises(InputError, match="'unsure' in row 120"):
        make_table(data)
    table = make_table(data, types={"c": "categorical"})
    assert summarize_columns(table)[-1].levels == ("0", "1", "unsure")


def test_pandas_dtypes_map_to_variable_types(make_table):
    rng = np.random.default_rng(2)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, ROW_COUNT), "D")
    continuous = {
        "nullable_integer": pd.array([None, *rng.integers(0, 50, ROW_COUNT - 1)], "Int64"),
        "float16": rng.normal(size=ROW_COUNT).astype(np.float16),
        "duration": pd.to_timedelta(rng.integers(0, 99, ROW_COUNT), "s"),
        "percentage": [f"{value}%" for value in rng.integers(0, 99, ROW_COUNT)],
    }
    categorical = {
        "boolean": pd.array([None, *(rng.random(ROW_COUNT - 1) > 0.5)], "boolean"),
        "string": pd.array(make_column(["x", "y", None]), "string"),
        "category": pd.Categorical(rng.integers(0, 15, ROW_COUNT)),
        "interval": pd.cut(rng.random(ROW_COUNT), 3),
    }
    temporal = {"naive": dates, "utc": dates.tz_localize("UTC"), "period": dates.to_period("M")}
    summaries = summarize_columns(make_table(pd.DataFrame(continuous | categorical | temporal)))
    expected_types = ["count", "continuous", "count", "count"]
    expected_types += ["categorical"] * 3 + ["ordinal"] + ["set aside"] * 3
    assert [summary.type for summary in summaries] == expected_types
    incomplete_names = [summary.name for summary in summaries if summary.missing_count]
    assert incomplete_names == ["nullable_integer", "boolean", "string"]


def test_complex_dtype_raises(make_table, base_columns):
    with pytest.raises(InputError, match="'z' are neither real numbers"):
        make_table(pd.DataFrame(base_columns | {"z": base_columns["a"] * 1j}))


@pytest.mark.parametrize(
    ("name", "values", "expected_reason", "is_overridable"),
    [
        ("c", make_column(range(ROW_COUNT)), IdentifierColumn(), True),
        ("c", make_column([i for i in range(150) if i % 5]), IdentifierColumn(), True),
        ("patient_id", make_column(range(100, 1000, 30)), IdentifierColumn(), True),
        ("c", make_column([f"P{i}" for i in range(100)]), FreeTextColumn(), True),
        ("c", DATES, TemporalColumn(), True),
        ("c", DATES.astype(str), TemporalColumn(), True),
        ("c", [f"{i % 28 + 1}/2/2024" for i in range(ROW_COUNT)], TemporalColumn(), False),
        ("c", [3] * ROW_COUNT, ConstantColumn(), False),
        ("c", [None] * ROW_COUNT, EmptyColumn(), False),
    ],
)
def test_exclusion_reason_and_override_by_explicit_selection(
    make_table, base_columns, name, values, expected_reason, is_overridable
):
    data = base_columns | {name: values}
    assert make_table(data).set_aside[name] == expected_reason
    assert (name in make_table(data, columns=list(data)).names) == is_overridable


def test_sparse_distinct_integers_are_not_identifiers(make_table, base_columns):
    integers = np.random.default_rng(3).choice(10**6, ROW_COUNT, replace=False)
    data = base_columns | {"sorted": np.sort(integers), "acid": integers % 97}
    assert not make_table(data).set_aside


def test_rank_transformed_columns_are_not_identifiers(make_table, base_columns):
    ranks = {name: values.argsort().argsort() for name, values in base_columns.items()}
    assert not make_table(ranks).set_aside
