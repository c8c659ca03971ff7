"""The searches on lagged windows, against simulated truth and against each other's contracts."""

import pickle

import numpy as np
import pytest

from sepset import (
    Graph,
    InputError,
    Knowledge,
    LaggedEdge,
    compare,
    discover,
    read_result,
    simulate,
)
from sepset.data.selection import ColumnSelection
from sepset.graph.lagged import build_summary_graph
from sepset.io.results.encoder import encode_result
from sepset.io.tables.series import load_series
from sepset.runtime.executor import Executor
from sepset.search.series.lead_lag import compute_lead_score
from tests.assertions import assert_equal_results

FEEDBACK = "x[t-1] -> x; y[t-1] -> y; z[t-1] -> z; x[t-2] -> y; y[t-1] -> x; y -> z"
METHODS = {
    "auto": {},
    "order_search": {},
    **{name: {"test": "fisher_z", "alpha": 0.001} for name in ("pc", "fci", "pcmci_plus")},
}


@pytest.fixture(scope="module")
def feedback():
    return simulate(FEEDBACK, rows=1500, seed=4)


@pytest.fixture(params=METHODS)
def options(request):
    return {"method": request.param, "max_lag": 2, **METHODS[request.param]}


def get_links(result):
    return {edge[:3] for edge in result.lagged_edges}


def test_lagged_contemporaneous_and_feedback_edges_are_found(feedback, options):
    result = discover(feedback.data, **options)
    assert {edge[:2] for edge in result.graph.edges} == {edge[:2] for edge in feedback.graph.edges}
    assert set(result.graph.nodes) == set(feedback.graph.nodes)
    assert {"".join(sorted(edge[:2])) for edge in result.summary_graph.edges} == {"xy", "yz"}
    assert not result.conflicts
    if options["method"] != "fci":
        assert LaggedEdge("x", "y", 2, "->") in result.lagged_edges
        assert result.summary_graph.kind == "cyclic"
        assert result.why("x", "y", lag=2).ground == "time"
        assert compare(result, feedback).shd == compare(result, "x -> y -> x; y -> z").shd == 0


def test_graph_is_invariant_to_the_order_of_columns_and_timed_rows(options):
    data = simulate(variables=6, degree=3, max_lag=2, rows=300, seed=1).data
    rearranged = data.select(reversed(data.columns)).with_row_index("step")
    rearranged = rearranged.sample(fraction=1, shuffle=True, seed=0)
    expected = discover(data, threads=1, **options).graph
    assert discover(rearranged, time="step", threads=3, **options).graph == expected


def test_result_round_trips(feedback, options, tmp_path):
    result = discover(feedback.data, bootstrap=2, **options)
    result.save(tmp_path / "result.json")
    reopened = read_result(tmp_path / "result.json")
    assert_equal_results(reopened, result)
    assert encode_result(reopened) == (tmp_path / "result.json").read_text()
    assert pickle.loads(pickle.dumps(result)).lagged_edges == result.lagged_edges
    assert reopened.why("x", "y", lag=2).support.adjacent == 1


def test_knowledge_holds_at_every_lag_or_at_the_named_one(feedback, options):
    def search(**knowledge):
        return discover(feedback.data, knowledge=Knowledge(**knowledge), **options)

    rooted = search(roots="x")
    result = search(forbidden=[("x[t-2]", "y")], required=[("z[t-2]", "x")])
    assert get_links(result) >= {("z", "x", 2), ("y", "x", 1)}
    if options["method"] == "fci":  # a latent confounder can make a forbidden pair adjacent
        assert LaggedEdge("y", "x", 1, "->") not in rooted.lagged_edges
        assert LaggedEdge("x", "y", 2, "->") not in result.lagged_edges
        assert any("no direct edge" in note for note in rooted.notes)
        return
    assert {a for a, b, lag in get_links(rooted) if b == "x" and lag} == {"x"}
    assert rooted.conflicts
    assert ("x", "y", 2) not in get_links(result)


@pytest.mark.parametrize("mechanism", ["linear", "nonlinear", "discrete", "mixed"])
def test_default_search_recovers_random_processes(mechanism):
    simulation = simulate(variables=6, max_lag=2, rows=2000, mechanism=mechanism, seed=2)
    comparison = compare(discover(simulation.data, max_lag=2), simulation)
    assert comparison.adjacency_f1 > 0.9
    assert not comparison.reversed


def test_lag_of_a_persistent_parent_is_not_confused_with_the_present():
    simulation = simulate(variables=40, degree=3, max_lag=2, rows=1500, seed=0)
    result = discover(simulation.data, method="order_search", score="linear", max_lag=2)
    assert compare(result, simulation).shd <= 2


@pytest.mark.parametrize("true_lag", [1, 5])
def test_auto_selects_the_largest_true_lag(true_lag):
    data = simulate(f"x[t-1] -> x; y[t-1] -> y; x[t-{true_lag}] -> y; z", seed=0).data
    assert discover(data, max_lag="auto").max_lag == true_lag


def test_why_shifts_a_pair_to_the_present(feedback):
    result = discover(feedback.data, max_lag=2)
    assert result.why("y[t-2]", "x[t-1]") == result.why("y", "x", lag=1)
    assert result.why("y", "x[t-2]").forward_probability == 0
    assert result.why("z", "x", lag=1).edge is None
    with pytest.raises(InputError, match="max_lag=2"):
        result.why("x", "y", lag=3)


def test_images_show_the_lags(feedback, tmp_path):
    result = discover(feedback.data, max_lag=2)
    result.summary_graph.save(tmp_path / "summary.svg")
    assert "lag 2" in (tmp_path / "summary.svg").read_text()
    result.save(tmp_path / "window.svg")
    text = (tmp_path / "window.svg").read_text().replace("&#45;", "-")
    assert "x[t-2]" in text
    assert "z[t-2]" not in text
    result.save(tmp_path / "report.html")
    assert "Stationarity" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_lag": 0}, "at least 1"),
        ({"max_lag": 1495}, "leaves 5 rows"),
        ({"max_lag": 10**12}, "limit is"),
        ({"max_lag": 1, "method": "lingam"}, "no option 'max_lag'"),
        ({"max_lag": 1, "time": "dat"}, "Unknown column 'dat'"),
        ({"max_lag": 1, "knowledge": Knowledge(required=[("x", "y[t-1]")])}, "the cause only"),
    ],
)
def test_invalid_options_raise(feedback, arguments, message):
    with pytest.raises(InputError, match=message):
        discover(feedback.data, **arguments)


def test_simulated_weights_are_those_of_a_regression(feedback):
    x, y = feedback.data["x"].to_numpy(), feedback.data["y"].to_numpy()
    coefficients = np.linalg.lstsq(np.c_[y[1:-1], x[:-2]], y[2:])[0]
    expected = feedback.weights["y[t-1]", "y"], feedback.weights["x[t-2]", "y"]
    assert coefficients == pytest.approx(expected, abs=0.05)
    assert Graph.parse(FEEDBACK).edges == feedback.graph.edges


def test_pcmci_plus_equals_a_recorded_result_of_tigramite():
    """From tigramite 5.2.10.1, with ParCorr and pc_alpha=0.01."""
    expected = Graph.parse("""
        X1[t-1] -> X1; X1 -> X6; X2[t-1] -> X2; X2 -- X5; X3[t-1] -> X3
        X3 -- X8; X4[t-1] -> X1; X4[t-2] -> X2; X4[t-1] -> X4; X5[t-1] -> X3
        X5[t-1] -> X5; X5[t-2] -> X6; X5[t-2] -> X7; X6[t-1] -> X6; X6 -> X7
        X6 -> X8; X7[t-1] -> X2; X7[t-1] -> X7; X8[t-1] -> X8
    """)
    data = simulate(variables=8, degree=3.5, max_lag=2, rows=300, seed=11).data
    result = discover(data, method="pcmci_plus", max_lag=2, test="fisher_z", alpha=0.01)
    assert set(result.graph.edges) == set(expected.edges)


def test_bursts_of_measurement_noise_leak_no_edges_into_the_summary_graph():
    simulation = simulate(variables=8, degree=2.5, max_lag=1, rows=6000, seed=0)
    rng = np.random.default_rng(0)
    scales = rng.uniform(0, 1.2, (120, 8)).repeat(50, axis=0)
    values = simulation.data.to_numpy() + scales * rng.normal(size=(6000, 8))
    truth = build_summary_graph(simulation.graph)
    result, untempered = (discover(values, max_lag=2, method=m) for m in ("auto", "order_search"))
    extra_counts = [
        sum(not truth.edges_between(*edge[:2]) for edge in each.summary_graph.edges)
        for each in (result, untempered)
    ]
    assert 2 * extra_counts[0] < extra_counts[1]
    assert len(result.summary_graph.edges) >= 0.7 * len(truth.edges)


def test_lead_score_favors_the_cause_of_an_effect_faster_than_the_sampling():
    data = simulate("x[t-1] -> x; y[t-1] -> y; x[t-1] -> y", rows=9000, seed=0).data[::3]
    table = load_series(data, ColumnSelection(is_series=True), Executor(1)).build_windows(2)
    series, (x, y) = table.positions % 2, map(table.get_index, "xy")
    assert compute_lead_score(table, series, x, y) > 1
    assert compute_lead_score(table, series, y, x) < -1


def test_image_of_many_components_keeps_the_label_of_every_edge(tmp_path):
    graph = Graph.parse("; ".join(f"a{index}[t-1] -> b{index}" for index in range(20)))
    Graph.from_graph(build_summary_graph(graph)).save(tmp_path / "summary.svg")
    assert (tmp_path / "summary.svg").read_text().count("lag 1") == 20
