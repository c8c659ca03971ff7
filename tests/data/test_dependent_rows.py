"""The corrections that every method applies to dependent rows by default."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from benchmarks.dependent_rows import NULL_TABLES, simulate_panel
from benchmarks.real_tables import iter_ordered_tables
from sepset import check, discover, independence_test, pc, simulate
from sepset.data.selection import ColumnSelection
from sepset.io.tables.independent_rows import load_independent_rows
from sepset.runtime.executor import Executor
from sepset.stats.periodicity import find_spectral_lines


def is_corrected(data):
    return load_independent_rows(data, ColumnSelection(), Executor(1)).correction is not None


def get_skeleton(graph):
    return {frozenset(edge[:2]) for edge in graph.edges}


@pytest.mark.parametrize("name", NULL_TABLES)
def test_unrelated_columns_get_no_edge(name):
    tables = [NULL_TABLES[name](np.random.default_rng(seed)) for seed in range(10)]
    assert sum(bool(discover(data, method="order_search").graph.edges) for data in tables) <= 1
    assert is_corrected(tables[0]) == (name != "i.i.d.")


@pytest.mark.parametrize("name", ["random walks", "panel, shuffled"])
def test_test_and_check_keep_their_level(name):
    tables = [NULL_TABLES[name](np.random.default_rng(seed)) for seed in range(40)]
    frames = [pl.DataFrame(data) for data in tables]
    p_values = [independence_test(frame, *frame.columns[:2]).p_value for frame in frames]
    assert 0.3 < np.median(p_values) < 0.7
    assert sum(check(frame, "; ".join(frame.columns[:6])).rejected for frame in frames) <= 5


def test_notes_name_the_option_that_models_the_dependence():
    rng = np.random.default_rng(0)
    assert "pass max_lag" in " ".join(discover(NULL_TABLES["random walks"](rng)).notes)
    panel = simulate_panel(rng).with_columns(subject_id="S" + pl.col("subject_id").cast(str))
    result = discover(panel)
    assert "unit='subject_id'" in " ".join(result.notes)
    assert "subject_id" in result.set_aside
    assert not result.graph.edges


@pytest.mark.parametrize("dependence", ["serial", "shift", "units"])
def test_true_edges_survive_the_correction(dependence):
    simulation = simulate(variables=12, degree=2.5, rows=2000, seed=1)
    values, rng = simulation.data.to_numpy().copy(), np.random.default_rng(0)
    if dependence == "serial":
        values = lfilter([1], [1, -0.9], values, axis=0)
    elif dependence == "shift":
        values[700:] += 1.5 * rng.normal(size=12) * values.std(axis=0)
    else:
        values += values[:200].repeat(10, axis=0)[::-1]
    data = pl.DataFrame(values, schema=simulation.data.columns)
    if dependence == "units":
        data = data.with_columns(id=np.arange(2000) // 10)
    assert is_corrected(data)
    assert get_skeleton(discover(data).graph) == get_skeleton(simulation.graph)


@pytest.mark.parametrize("mechanism", ["linear", "nonlinear", "discrete", "mixed"])
@pytest.mark.parametrize("row_count", [60, 1000])
def test_sorted_table_is_not_corrected(mechanism, row_count):
    data = simulate(variables=10, degree=3, rows=row_count, mechanism=mechanism, seed=7).data
    for keys in [*data.columns, data.columns[:2], data.columns[3:6], data.columns]:
        assert not is_corrected(data.sort(keys)), keys


def test_sort_key_counts_even_if_it_is_not_selected():
    data = simulate("a <- b -> c", seed=0).data
    expected = independence_test(data, "a", "c").log_p
    assert independence_test(data.sort("b"), "a", "c").log_p == pytest.approx(expected)
    assert pc(data.sort("b"), exclude="b").graph.edges


@pytest.mark.usefixtures("data_directory")
def test_real_tables_with_a_designed_order_are_not_corrected():
    assert not [table.name for table in iter_ordered_tables() if is_corrected(table.frame)]


def test_spectral_lines_are_found_in_seasons_and_not_in_autoregressions():
    rng, steps = np.random.default_rng(0), np.arange(700)
    series = lfilter([1], [1, -1.2, 0.4], rng.normal(size=(200, 700)))
    assert not len(find_spectral_lines(series))
    series[0] += 4 * np.sin(2 * np.pi * steps / 7.3)
    assert 1 / find_spectral_lines(series) == pytest.approx([7.3], abs=0.01)


def test_table_sorted_by_a_threshold_of_a_discrete_column_is_not_corrected():
    rng = np.random.default_rng(0)
    latent, noise = rng.normal(size=(2, 600))
    events = np.digitize(latent, [0.6, 1.0, 1.5, 2.0])
    rating = np.digitize(latent + noise, [-1.5, -0.5, 0.5, 1.5])
    order = np.argsort(events > 0, kind="stable")
    assert not is_corrected({"events": events[order], "rating": rating[order]})


def test_few_clusters_of_discrete_columns_cost_no_rows():
    rng = np.random.default_rng(0)
    sizes = rng.integers(40, 250, 18)
    cause, noise = rng.normal(size=(2, sizes.sum()))
    columns = {name: rng.integers(4, size=18).repeat(sizes) for name in ("region", "size")}
    result = discover(columns | {"x": cause, "y": 0.2 * cause + noise}, method="order_search")
    assert result.rows == sizes.sum()
    assert result.why("x", "y").edge is not None
