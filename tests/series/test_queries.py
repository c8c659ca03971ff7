"""`effect` and `check` on series."""

import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter

from sepset import InputError, check, discover, effect, simulate

GRAPH = "x[t-1] -> x; y[t-1] -> y; z[t-1] -> z; z -> x; z[t-2] -> y; x[t-1] -> y"


def compute_impulse_response(weights):
    """The effect of x on y three steps later, summed over its three paths."""
    x, y = weights["x[t-1]", "x"], weights["y[t-1]", "y"]
    return weights["x[t-1]", "y"] * (x * x + x * y + y * y)


def test_lagged_effect_covers_the_impulse_response():
    covered_count = 0
    for seed in range(20):
        simulation = simulate(GRAPH, rows=600, seed=seed)
        lower, upper = effect(simulation.data, simulation.graph, "x", "y", lag=3).interval
        covered_count += lower < compute_impulse_response(simulation.weights) < upper
    assert covered_count >= 17


def test_lagged_effect_uses_the_time_column_of_the_search():
    simulation = simulate(GRAPH, rows=4000, seed=0)
    data = simulation.data.with_row_index("step").reverse()
    result = discover(data, max_lag=2, time="step")
    estimate = effect(data, result, "x[t-3]", "y").estimate
    assert estimate == pytest.approx(compute_impulse_response(simulation.weights), abs=0.05)
    assert not check(data, result).rejected
    with pytest.raises(InputError, match="later than the outcome"):
        effect(data, result, "x", "y[t-1]")


def test_check_rejects_only_a_window_graph_that_lacks_an_edge():
    data = simulate(GRAPH, seed=0).data
    assert not check(data, simulate(GRAPH, seed=0).graph).rejected
    outcome = check(data, GRAPH.replace("x[t-1] -> y", "x[t-1]"))
    assert {"x[t-1]", "y"} in [set(edge[:2]) for edge in outcome.suggestions]


def test_interval_without_lags_allows_for_serial_dependence():
    series = lfilter([1], [1, -0.92], np.random.default_rng(0).normal(size=(40, 800, 2)), axis=1)
    effects = [effect(pl.DataFrame(each, ["x", "y"]), "x -> y", "x", "y") for each in series]
    assert sum(each.interval[0] < 0 < each.interval[1] for each in effects) >= 35
    assert "max_lag" in " ".join(effects[0].notes)


def test_columns_that_are_named_like_lagged_nodes_stay_columns():
    data = simulate("a -> b -> c", seed=0).data.rename({"a": "a[t-1]"})
    assert len(check(data, "a[t-1] -> b -> c").tests) == 1
    assert effect(data, "a[t-1] -> b -> c", "a[t-1]", "c").adjustment == frozenset()
