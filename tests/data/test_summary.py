import numpy as np
import polars as pl
import pytest

from sepset.data.summary import McarAssumed, McarRejected, describe_dataset, summarize_columns
from sepset.runtime.messages import render_message


@pytest.fixture
def frame():
    a, b = np.random.default_rng(0).normal(size=(2, 120))
    return pl.DataFrame({"a": a, "b": b, "c": ["x", "y", None] * 40, "d": [1] * 120})


def sample_mcar_values(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=(500, 6))
    values[rng.random(values.shape) < [0, 0, 0.005, 0.1, 0.1, 0.8]] = np.nan
    return values


def test_first_diagnostic_reports_shape_types_and_missing_count(make_table, frame):
    assert render_message(describe_dataset(make_table(frame))[0]) == (
        "Read 120 rows: 2 continuous and 1 categorical column ('c'), 40 missing values."
    )


def test_continuous_column_summary_has_mean_and_standard_deviation(make_table, frame):
    summary = summarize_columns(make_table(frame))[0]
    assert summary.mean == pytest.approx(frame["a"].mean())
    assert summary.standard_deviation == pytest.approx(frame["a"].std(ddof=0))


def test_excluded_column_summary_has_reason(make_table, frame):
    summary = summarize_columns(make_table(frame))[-1]
    assert summary.type == "set aside"
    assert summary.reason == "constant"


def test_mcar_test_has_false_positive_rate_of_at_most_5_percent(make_table):
    diagnostics = [describe_dataset(make_table(sample_mcar_values(seed)))[-1] for seed in range(40)]
    assert all(isinstance(diagnostic, McarAssumed | McarRejected) for diagnostic in diagnostics)
    assert sum(isinstance(diagnostic, McarRejected) for diagnostic in diagnostics) <= 2


def test_mcar_test_detects_missingness_that_depends_on_another_column(make_table):
    for seed in range(40):
        values = sample_mcar_values(seed)
        values[values[:, 0] > 2, 1] = np.nan
        diagnostic = describe_dataset(make_table(values))[-1]
        assert isinstance(diagnostic, McarRejected)
        assert "X2" in diagnostic.column_names
