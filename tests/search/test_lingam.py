import math
import pickle
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy import stats

from sepset import Graph, InputError, Knowledge, compare, lingam, simulate
from sepset.data.selection import ColumnSelection
from sepset.io.tables.loader import load_table
from sepset.runtime.executor import Executor
from sepset.search.functional.lingam import order as order_module
from sepset.search.functional.lingam.algorithm import MAX_VARIABLE_COUNT, EdgesNotOriented
from sepset.search.functional.lingam.evidence import NoiseIsGaussian
from tests.stats.test_negentropy import compute_reference_negentropy


def compute_reference_order(data, precedence=None):
    """DirectLiNGAM as published: every pair at every step, in double precision."""
    residuals = dict(enumerate((data - data.mean(axis=0)).T))

    def regress_out(x, y):
        return y - (x @ y) / (x @ x) * x

    def compute_log_likelihood(cause, effect):
        noise = regress_out(residuals[cause], residuals[effect])
        return compute_reference_negentropy(residuals[cause]) + compute_reference_negentropy(noise)

    def compute_penalty(node):
        return sum(
            min(0, compute_log_likelihood(node, other) - compute_log_likelihood(other, node)) ** 2
            for other in residuals
            if other != node
        )

    order = []
    while residuals:
        candidates = [
            node
            for node in residuals
            if precedence is None or not precedence[list(residuals), node].any()
        ]
        order.append(min(candidates, key=compute_penalty))
        root = residuals.pop(order[-1])
        residuals = {node: regress_out(root, column) for node, column in residuals.items()}
    return order


def compute_order(data, precedence=None):
    """Run `find_causal_order`, with `precedence` and the result in input column indices."""
    with Executor() as executor:
        table = load_table(data, ColumnSelection(), executor)
        if precedence is not None:
            precedence = precedence[np.ix_(table.positions, table.positions)]
        return table.positions[order_module.find_causal_order(table, executor, precedence)].tolist()


def get_ordered_names(result):
    model = result.evidence_provider.oriented.model
    return [model.test.names[node] for node in model.order]


def simulate_linear(seed, noise="uniform", **options):
    defaults = {"variables": 10, "rows": 600, "degree": 3}
    return simulate(noise=noise, seed=seed, **defaults | options)


@pytest.mark.parametrize("noise", ["uniform", "laplace", "exponential", "student_t", "gaussian"])
def test_order_equals_reference(noise):
    for seed in range(4):
        data = simulate_linear(seed, noise).data.to_numpy()
        assert compute_order(data) == compute_reference_order(data)


def test_float64_tie_breaking_equals_reference(monkeypatch):
    monkeypatch.setattr(order_module, "_PENALTY_TOLERANCE", 1.0)
    data = simulate_linear(5).data.to_numpy()
    assert compute_order(data) == compute_reference_order(data)


def test_order_satisfies_precedence():
    data = simulate_linear(1).data.to_numpy()
    first, *_, last = compute_order(data)
    precedence = np.zeros((10, 10), bool)
    precedence[last, first] = True
    order = compute_order(data, precedence)
    assert order.index(last) < order.index(first)
    assert order == compute_reference_order(data, precedence)


def test_order_raises_on_cyclic_precedence():
    precedence = np.zeros((10, 10), bool)
    precedence[0, 1] = precedence[1, 0] = True
    with pytest.raises(InputError, match="cycle"):
        compute_order(simulate_linear(1).data.to_numpy(), precedence)


def test_shd_is_at_most_3_percent_of_edges_with_uniform_noise():
    total_shd = edge_count = 0
    for seed in range(100, 110):
        simulation = simulate_linear(seed, variables=30, rows=1000, degree=4)
        total_shd += compare(lingam(simulation.data), simulation, against="dag").shd
        edge_count += len(simulation.graph.edges)
    assert total_shd <= 0.03 * edge_count


def test_coefficients_equal_least_squares_in_input_units():
    simulation = simulate_linear(2, rows=5000, standardize=False)
    result = lingam(simulation.data)
    assert result.graph == simulation.graph
    assert result.graph.kind == "dag"
    for child in simulation.graph.nodes:
        parents = sorted(simulation.graph.parents(child))
        design = np.column_stack([*(simulation.data[name] for name in parents), np.ones(5000)])
        slopes = np.linalg.lstsq(design, simulation.data[child].to_numpy())[0]
        coefficients = [result.why(child, parent).coefficient for parent in parents]
        true_coefficients = [simulation.weights[parent, child] for parent in parents]
        assert coefficients == pytest.approx(slopes[:-1])
        assert coefficients == pytest.approx(true_coefficients, abs=0.06)


def test_pruning_retains_parents_whose_effects_cancel():
    a, b_noise, c_noise = np.random.default_rng(0).uniform(-1, 1, (3, 3000))
    b = a + 0.02 * b_noise
    result = lingam(pl.DataFrame({"a": a, "b": b, "c": 30 * (b - a) + c_noise}))
    assert result.why("a", "c").edge
    assert result.why("b", "c").edge


@pytest.mark.parametrize("alpha", [None, 0.2])
def test_pair_is_adjacent_if_and_only_if_its_test_rejects(alpha):
    result = lingam(simulate_linear(3, "laplace", rows=150, degree=5).data, alpha=alpha)
    for a, b in combinations(result.graph.nodes, 2):
        evidence = result.why(a, b)
        is_adjacent = evidence.edge is not None
        assert (evidence.p_value < result.alpha) == is_adjacent
        assert (evidence.separating_set is None) == is_adjacent


@pytest.mark.parametrize(("variable_count", "row_count"), [(2, 50), (2, 1000), (6, 300)])
def test_at_most_5_percent_of_gaussian_tables_have_an_arrow(variable_count, row_count):
    options = {"variables": variable_count, "rows": row_count, "degree": variable_count // 2}
    false_positive_count = 0
    for seed in range(200):
        data = simulate_linear(seed, "gaussian", **options).data.to_numpy()
        graph = lingam(data, threads=1).graph
        false_positive_count += any(edge.kind == "->" for edge in graph.edges)
        Graph.from_edges(graph.edges, nodes=graph.nodes, kind=graph.kind)  # validates the kind
    assert false_positive_count <= 10


def get_adjacencies(graph):
    return {frozenset(edge[:2]) for edge in graph.edges}


def test_gaussian_table_has_true_skeleton_and_no_arrow():
    simulation = simulate_linear(0, "gaussian", variables=30, rows=2000, degree=4)
    graph = lingam(simulation.data).graph
    assert get_adjacencies(graph) == get_adjacencies(simulation.graph)
    assert {edge.kind for edge in graph.edges} == {"--"}


@pytest.mark.parametrize("seed", range(10))
def test_gaussian_collider_with_non_gaussian_child_has_no_false_edge(seed):
    rng = np.random.default_rng(seed)
    a, b, c_noise = rng.normal(size=(3, 3000))
    c = a + b + c_noise
    result = lingam({"a": a, "b": b, "c": c, "d": c + rng.uniform(-3, 3, 3000)}, alpha=1e-4)
    assert set(result.graph.edges) == set(Graph.parse("a -- c; b -- c; c -> d").edges)


def test_sparsest_order_satisfies_tiers():
    data = simulate("a -> c; b -> c; c -> d; d -> e", seed=0).data
    order = get_ordered_names(lingam(data, knowledge=Knowledge(tiers=[["e"], ["a"]])))
    assert order.index("e") < order.index("a")


@pytest.fixture(scope="module")
def partly_gaussian_result():
    """The result on a -> b -> c, where only c has non-Gaussian noise."""
    rng = np.random.default_rng(0)
    a = rng.normal(size=3000)
    b = a + rng.normal(size=3000)
    return lingam(pl.DataFrame({"a": a, "b": b, "c": b + rng.uniform(-2, 2, 3000)}))


def test_only_edge_with_gaussian_noise_is_undirected(partly_gaussian_result):
    assert partly_gaussian_result.graph == Graph.parse("a -- b -> c")
    assert partly_gaussian_result.graph.kind == "pdag"
    assert partly_gaussian_result.notes[-1] == str(EdgesNotOriented(1, 2))


def test_undirected_edge_has_no_ground_or_coefficient(partly_gaussian_result):
    evidence = partly_gaussian_result.why("a", "b")
    assert evidence.ground is None
    assert evidence.coefficient is None
    assert str(NoiseIsGaussian()) in str(evidence)


def test_oriented_edge_has_noise_as_ground(partly_gaussian_result):
    evidence = partly_gaussian_result.why("c", "b")
    assert evidence.ground == "noise"
    assert "favours b -> c" in str(evidence)


@pytest.mark.parametrize("forbidden", [[("a", "b")], [("a", "b"), ("b", "a")]])
def test_forbidden_true_edge_has_conflict_and_no_separating_set(forbidden):
    data = simulate("a -> b", noise="uniform", seed=0).data
    result = lingam(data, knowledge=Knowledge(forbidden=forbidden))
    evidence = result.why("a", "b")
    assert evidence.edge is None
    assert evidence.separating_set is None
    assert [conflict.pair for conflict in result.conflicts] == [("a", "b")]
    assert evidence.conflicts == result.conflicts


@pytest.mark.parametrize("noise", ["uniform", "gaussian"])
def test_forbidden_edge_of_v_structure_has_conflict(noise):
    data = simulate("a -> c <- b; c -> d", noise=noise, rows=2000, seed=1).data
    result = lingam(data, knowledge=Knowledge(forbidden=[("a", "c")]))
    assert [conflict.pair for conflict in result.conflicts] == [("a", "c")]
    assert result.why("a", "c").separating_set is None
    assert not lingam(data, knowledge=Knowledge(forbidden=[("c", "a"), ("a", "d")])).conflicts


def test_forbidden_absent_edge_has_separating_set_and_no_conflict():
    data = simulate("a -> b -> c", noise="uniform", seed=0).data
    result = lingam(data, knowledge=Knowledge(forbidden=[("a", "c")]))
    assert result.why("a", "c").separating_set == ("b",)
    assert not result.conflicts


@pytest.mark.parametrize(
    ("noise", "tiers", "expected"),
    [("gaussian", [], False), ("uniform", [], True), ("gaussian", [["a"], ["b"]], True)],
)
def test_extra_orientations_require_an_oriented_edge(noise, tiers, expected):
    data = simulate("a -> b", noise=noise, seed=0).data
    assert lingam(data, knowledge=Knowledge(tiers=tiers)).has_extra_orientations is expected


def test_unidentified_order_adds_no_false_arrow():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        uniform, gaussian = rng.uniform(-2, 2, 2000), rng.normal(size=2000)
        effect = uniform + gaussian + rng.normal(size=2000)
        graph = lingam(pl.DataFrame({"u": uniform, "g": gaussian, "y": effect})).graph
        arrows = {edge[:2] for edge in graph.edges if edge.kind == "->"}
        assert arrows <= {("u", "y"), ("g", "y")}


def test_weak_edge_with_nearly_gaussian_noise_is_undirected():
    x, noise = stats.gennorm.rvs(2.4, size=(2, 40_000), random_state=0)
    evidence = lingam(np.column_stack([x, 0.025 * x + noise])).why("X1", "X2")
    assert evidence.edge.kind == "--"
    assert "odds of 20 to 1" in evidence.direction


def test_result_is_invariant_to_threads_permutation_and_scaling():
    data = simulate_linear(4, variables=40, rows=3000).data
    transformed = data.reverse().select(pl.col(data.columns[::-1]) * -1e4 + 7)
    expected = lingam(data, threads=1)
    for result in lingam(data, threads=3), lingam(transformed):
        assert result.graph == expected.graph
        assert get_ordered_names(result) == get_ordered_names(expected)


def test_result_round_trips_through_pickle():
    result = lingam(simulate_linear(6).data)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_binary_column_is_oriented_as_cause():
    rng = np.random.default_rng(0)
    is_treated = rng.random(1000) < 0.4
    outcome = is_treated + rng.random(1000) * 3
    result = lingam(pl.DataFrame({"arm": np.where(is_treated, "y", "n"), "y": outcome}))
    assert result.graph == Graph.parse("arm -> y")
    assert any("categories of 'arm'" in note for note in result.notes)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (pl.Series(list("xyz") * 20), "two categories in 'd'"),
        (pl.Series([math.nan] * 55 + [0.3, 0.1, 0.7, 0.2, 0.9]), "10 complete rows, got 5"),
    ],
    ids=["text", "missing_values"],
)
def test_lingam_raises_on_unsupported_column(column, message):
    data = pl.DataFrame(np.random.default_rng(0).random((60, 3)), schema=list("abc"))
    with pytest.raises(InputError, match=message):
        lingam(data.with_columns(d=column))


@pytest.mark.parametrize(
    ("variable_count", "message"),
    [(19, "at least 21 rows"), (MAX_VARIABLE_COUNT + 1, "at most 1,000")],
)
def test_lingam_raises_on_too_many_columns(variable_count, message):
    with pytest.raises(InputError, match=message):
        lingam(np.random.default_rng(0).random((20, variable_count)))


def test_lingam_accepts_minimum_row_count():
    assert lingam(np.random.default_rng(0).random((21, 19))).rows == 21


def test_lingam_raises_on_invalid_alpha():
    with pytest.raises(InputError, match="alpha"):
        lingam(np.random.default_rng(0).random((60, 3)), alpha=2)
