"""Series as people record them: dates, missing steps, trends, seasons and panels."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sepset import InputError, discover, order_search, simulate
from sepset.data.selection import ColumnSelection
from sepset.data.series import window
from sepset.io.tables.series import load_series
from sepset.runtime.executor import Executor

GRAPH = "x[t-1] -> x; y[t-1] -> y; z[t-1] -> z; x[t-1] -> y"
LINKS = {("x", "x", 1), ("y", "y", 1), ("z", "z", 1), ("x", "y", 1)}
DAYS = [date(2019, 12, 20) + timedelta(days) for days in range(40)]
MONTHS = [date(2018 + month // 12, 1 + month % 12, 1) for month in range(40)]
HOURS = [datetime(2020, 2, 28) + timedelta(hours=hours) for hours in range(40)]
SPELLINGS = {
    "date dtype": DAYS,
    "datetime dtype": HOURS,
    "numbers": [0.1 * step for step in range(40)],
    "compact numbers": [int(f"{day:%Y%m%d}") for day in DAYS],
    "business days": pd.bdate_range("2020-01-01", periods=40).date.tolist(),
    "month ends": pd.date_range("2020-01-31", periods=40, freq="ME").date.tolist(),
    "quarters": [f"{2010 + index // 4}Q{1 + index % 4}" for index in range(40)],
    "weeks": [f"{date(2020, 11, 2) + timedelta(weeks=index):%G-W%V}" for index in range(40)],
    **{
        pattern: [time.strftime(pattern) for time in times]
        for times, patterns in [
            (DAYS, ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%a, %d %b %Y", "%B %d, %Y"]),
            (MONTHS, ["%Y-%m", "%b %Y", "%b-%y", "%d-%m-%Y", "%m-%d-%Y", "%Y%m"]),
            (HOURS, ["%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M:%S.%f+01:00"]),
        ]
        for pattern in patterns
    },
}


def load(data, **options):
    return load_series(data, ColumnSelection(is_series=True, **options), Executor(1))


def find_links(data, **options):
    return {edge[:3] for edge in discover(data, max_lag=2, **options).lagged_edges}


def simulate_panel(lengths, level_scale, rng):
    """Cut units from one long series, and add their own levels."""
    values = simulate(GRAPH, rows=20 * len(lengths) + sum(lengths), seed=0).data.to_numpy()
    units = np.arange(len(lengths)).repeat(lengths)
    values = values[np.arange(len(units)) + 20 * units]
    values += level_scale * rng.normal(size=(len(lengths), 3))[units]
    return pl.DataFrame(values, schema=list("xyz")).with_columns(patient=units, age=units % 7)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_times_give_the_order_and_the_missing_steps(spelling):
    steps = np.random.default_rng(0).permutation(np.delete(np.arange(40), [7, 20, 21]))
    data = pl.DataFrame({"when": SPELLINGS[spelling], "x": np.arange(40) + 0.5})[steps]
    series = load(data.with_columns(y=pl.col("x").sin()), time="when")
    assert series.timeline.steps.tolist() == sorted(steps)
    assert series.table.get_column(series.table.get_index("x")).tolist() == sorted(steps + 0.5)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("2019-12-22 00:00", r"row 3 \(line 4\) and row 6 \(line 7\) have the same value"),
        ("2019-12-25 11:00", r"row 5 \(line 6\) and row 6 \(line 7\) are not a whole number"),
        ("", r"no value in row 6 \(line 7\)"),
        ("tomorrow", r"'tomorrow' in row 6 \(line 7\)"),
    ],
)
def test_invalid_times_raise_with_their_rows(tmp_path, value, message):
    times = pl.Series([f"{day} 00:00" for day in DAYS]).scatter(5, value)
    simulate(GRAPH, rows=40, seed=0).data.with_columns(day=times).write_csv(tmp_path / "data.csv")
    with pytest.raises(InputError, match=message):
        discover(tmp_path / "data.csv", max_lag=1, time="day")


def test_only_date_column_or_a_named_index_is_the_time():
    frame = simulate(GRAPH, seed=0).data.to_pandas()
    frame = frame.assign(day=pd.date_range("2020-01-01", periods=len(frame)))[::-1]
    assert find_links(frame) == find_links(frame.set_index("day"), time="day") == LINKS


def test_windows_equal_a_lookup_by_unit_and_step():
    rng = np.random.default_rng(0)
    cells = {(unit, step): rng.normal() for unit in range(3) for step in range(unit, 40)}
    cells = {key: value for key, value in cells.items() if rng.random() < 0.8}
    data = pl.DataFrame(
        [(*key, x, x**2) for key, x in cells.items()], ["u", "t", "x", "y"], orient="row"
    )
    table = load(data.reverse(), time="t", unit="u").build_windows(3)
    keys = {value: key for key, value in cells.items()}
    for lag in 1, 2, 3:
        present, lagged = (table.get_column(table.get_index(name)) for name in ("x", f"x[t-{lag}]"))
        expected = [cells.get((keys[x][0], keys[x][1] - lag), np.nan) for x in present]
        np.testing.assert_array_equal(lagged, expected)


def test_missing_values_and_steps_cost_no_whole_windows():
    rng = np.random.default_rng(0)
    values = simulate(GRAPH, rows=1500, seed=0).data.to_numpy().copy()
    values[rng.random(values.shape) < 0.1] = np.nan
    data = (
        pl.DataFrame(values, schema=list("xyz")).with_row_index("t").filter(rng.random(1500) < 0.9)
    )
    result = discover(data, max_lag=2, time="t")
    assert {edge[:3] for edge in result.lagged_edges} == LINKS
    assert result.rows > 0.97 * data.height


@pytest.mark.parametrize(
    "signal",
    [
        lambda steps: steps / 200,
        lambda steps: 2.0 * (steps % 7 > 4),
        lambda steps: 2 * np.sin(steps / 40),
    ],
    ids=["trend", "weekends", "slow season"],
)
def test_shared_trends_and_seasons_give_no_edges(signal):
    data = simulate(GRAPH, seed=0).data
    values = data.to_numpy() + np.outer(signal(np.arange(1000)), [1, -1, 1.5])
    assert find_links(pl.DataFrame(values, schema=data.columns)) == LINKS


def test_unrelated_random_walks_get_no_cross_edges():
    walks = np.random.default_rng(0).normal(size=(10, 500, 4)).cumsum(axis=1)
    assert sum(bool(discover(each, max_lag=2).summary_graph.edges) for each in walks) <= 1


@pytest.mark.parametrize("unit_count", [12, 400])
def test_units_of_unequal_length_with_their_own_levels(unit_count):
    rng = np.random.default_rng(0)
    mean_length = 3200 // unit_count
    data = simulate_panel(rng.integers(mean_length - 2, mean_length + 3, unit_count), 2, rng)
    result = discover(data, max_lag=2, unit="patient")
    assert {edge[:3] for edge in result.lagged_edges} == LINKS
    assert result.set_aside["age"] == "constant within each unit"


def test_unit_without_max_lag_searches_within_units():
    rng, units = np.random.default_rng(0), np.arange(300).repeat(2)
    values = (
        simulate("a -> b; c", rows=600, seed=0).data.to_numpy()
        + 3 * rng.normal(size=(300, 1))[units]
    )
    result = discover(
        pl.DataFrame(values, schema=list("abc")).with_columns(twins=units), unit="twins"
    )
    assert [set(edge[:2]) for edge in result.graph.edges] == [{"a", "b"}]
    assert result.rows == 300


def test_streamed_windows_give_the_gains_of_loaded_ones(monkeypatch):
    data = simulate(GRAPH, rows=6000, seed=0).data
    expected = order_search(data, max_lag=2, score="linear")
    monkeypatch.setattr(window, "MAX_LOADED_CELLS", 0)
    monkeypatch.setattr(window, "MAX_SAMPLE_ROWS", 2000)
    result = order_search(data, max_lag=2, score="linear")
    assert "The score used all 5,998 rows." in result.notes
    gain = expected.why("x", "y", lag=1).score_difference
    assert result.why("x", "y", lag=1).score_difference == pytest.approx(gain)


def test_function_of_time_is_set_aside():
    data = simulate(GRAPH, seed=0).data.with_columns(age=0.25 + pl.int_range(1000) / 365)
    assert discover(data, max_lag=1).set_aside == {"age": "a function of time"}
