"""PC and SGS, compared with oracles and with reference implementations."""

import pickle
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import sepset
from sepset import Graph, InputError, pc, sgs, simulate
from sepset.search.constraint.triples import AmbiguousTriple
from sepset.search.diagnostics import AlphaChosen, UntestablePairs
from tests import truth


def compute_reference_p_value(x, y, given):
    """Fisher's z, from least squares residuals."""
    set_size = given.shape[1]
    data = np.column_stack([x, y, given])
    correlation = truth.compute_partial_correlation(data, 0, 1, range(2, set_size + 2))
    return 2 * stats.norm.sf(abs(np.arctanh(correlation)) * np.sqrt(len(x) - set_size - 3))


@pytest.mark.parametrize("search", [pc, sgs])
def test_oracle_recovers_true_cpdag(search):
    rng = np.random.default_rng(0)
    dags = [dag for node_count in (1, 2, 3, 4) for dag in truth.list_all_dags(node_count)]
    dags += [
        truth.make_random_dag(rng, rng.integers(5, 9), rng.uniform(0.1, 0.5)) for _ in range(1000)
    ]
    for dag in dags:
        result = search(None, test=dag)
        assert result.graph == truth.compute_cpdag(dag)
        assert result.graph.kind == "cpdag"
        assert result.conflicts == ()


@pytest.mark.parametrize(
    ("dataset_name", "test", "reference_name"),
    [
        ("linear", "fisher_z", "linear_10_pc_fisherz_0.05_stable_0_2"),
        ("discrete", "chi_square", "discrete_10_pc_chisq_0.05_stable_0_-1"),
        ("discrete", "g_test", "discrete_10_pc_gsq_0.05_stable_0_-1"),
    ],
)
def test_skeleton_matches_causal_learn(data_directory, dataset_name, test, reference_name):
    directory = data_directory / "expected" / "causal-learn"
    graph = pc(directory / f"data_{dataset_name}_10.txt.gz", test=test, alpha=0.05).graph
    expected_pairs = np.argwhere(np.loadtxt(directory / f"{reference_name}.txt")) + 1
    assert truth.get_skeleton(graph) == {frozenset((f"X{a}", f"X{b}")) for a, b in expected_pairs}


@pytest.mark.parametrize("search", [pc, sgs])
@pytest.mark.parametrize("seed", range(4))
def test_compiled_test_and_python_function_give_same_graph(search, seed):
    data = simulate(variables=7, rows=200, degree=3, seed=seed).data
    assert search(data, test="fisher_z").graph == search(data, test=compute_reference_p_value).graph


def test_sgs_removes_edge_if_any_subset_separates_its_endpoints():
    data = simulate(variables=7, rows=150, degree=3.5, seed=5).data.to_numpy()
    expected = {
        frozenset((f"X{x + 1}", f"X{y + 1}"))
        for x, y in combinations(range(7), 2)
        if all(
            compute_reference_p_value(data[:, x], data[:, y], data[:, list(given)]) <= 0.05
            for given in truth.iter_subsets(set(range(7)) - {x, y})
        )
    }
    assert truth.get_skeleton(sgs(data, test="fisher_z", alpha=0.05).graph) == expected


def test_sgs_reports_ambiguous_triple():
    data = np.random.default_rng(0).normal(size=(30, 3))

    def separate_only_first_and_last_column(x, y, given):
        return float({x[0], y[0]} == {data[0, 0], data[0, 2]})

    result = sgs(data, test=separate_only_first_and_last_column)
    assert result.graph == Graph.parse("X1 -- X2 -- X3")
    expected_messages = AmbiguousTriple("X1", "X3", "X2"), AmbiguousTriple("X3", "X1", "X2")
    assert result.conflicts[0].text in map(str, expected_messages)


def test_sgs_raises_on_more_than_20_columns():
    with pytest.raises(InputError, match=r"at most 20.*Use method='pc'"):
        sgs(simulate(variables=21, seed=0).data)


def test_dense_data_give_valid_graphs_that_are_invariant_to_row_and_column_order():
    rng = np.random.default_rng(1)
    graph_kinds = set()
    for seed in range(200):
        data = simulate(variables=15, rows=300, degree=6, seed=seed).data
        graph = pc(data, threads=1).graph
        assert nx.is_directed_acyclic_graph(truth.build_digraph(graph))
        assert {edge.kind for edge in graph.edges} <= {"->", "--"}
        assert (graph.kind == "cpdag") == truth.is_cpdag(graph)
        graph_kinds.add(graph.kind)

        order = rng.permutation(15)
        permuted_graph = pc(data.to_numpy()[rng.permutation(300)][:, order], threads=3).graph
        names = {f"X{index + 1}": data.columns[column] for index, column in enumerate(order)}
        renamed_edges = [(names[a], names[b], kind) for a, b, kind in permuted_graph.edges]
        assert Graph.from_edges(renamed_edges, nodes=data.columns) == graph
    assert graph_kinds == {"cpdag", "pdag"}


@pytest.mark.parametrize("mechanism", ["linear", "discrete"])
def test_graph_is_invariant_to_thread_count(mechanism):
    data = simulate(variables=120, rows=2000, degree=4, mechanism=mechanism, seed=2).data
    shuffled = data.select(reversed(data.columns)).sample(fraction=1, shuffle=True, seed=0)
    assert pc(data, threads=1).graph == pc(shuffled, threads=4).graph


def test_opposed_v_structures_are_reported_as_conflict():
    simulation = simulate("A -> B <- L -> C <- D; L [latent]", rows=20_000, seed=0)
    for result in pc(simulation.data), pc(None, test=simulation.graph):
        evidence = result.why("B", "C")
        conflict_text = evidence.conflicts[0].text
        assert evidence.edge is not None
        assert "A -> B <- C" in conflict_text or "C -> B <- A" in conflict_text
        assert any("conflict" in note for note in result.notes)


def test_tied_v_structures_leave_their_common_edge_undirected():
    graph = pc(None, test=Graph.parse("A -> B <- L -> C <- D; L [latent]")).graph
    assert graph == Graph.parse("A -> B -- C <- D")
    assert graph.kind == "pdag"


@pytest.fixture(scope="module")
def y_structure_data():
    return simulate("a -> c <- b; c -> d", rows=5000, seed=1).data


@pytest.fixture(scope="module")
def unpickled_result(y_structure_data):
    return pickle.loads(pickle.dumps(pc(y_structure_data, test="fisher_z", alpha=0.001)))


def test_why_reports_separating_set_of_nonadjacent_pair(y_structure_data, unpickled_result):
    a, c, _, d = y_structure_data.to_numpy().T
    evidence = unpickled_result.why("d", "a")
    assert evidence.edge is None
    assert evidence.separating_set == ("c",)
    assert evidence.rows == 5000
    assert evidence.p_value == pytest.approx(compute_reference_p_value(a, d, c[:, None]))
    assert unpickled_result.why("a", "b").separating_set == ()


def test_why_reports_highest_p_value_of_adjacent_pair(y_structure_data, unpickled_result):
    outcomes = [
        sepset.independence_test(y_structure_data, "a", "c", given, test="fisher_z")
        for given in truth.iter_subsets("bd")
    ]
    evidence = unpickled_result.why("a", "c")
    assert evidence.separating_set is None
    assert evidence.test.log_p == pytest.approx(max(outcome.log_p for outcome in outcomes))


def test_why_reports_orientation_reason(unpickled_result):
    assert unpickled_result.why("a", "c").ground == "collider"
    assert "Meek's rule 1" in unpickled_result.why("c", "d").direction


def test_why_raises_on_unknown_column(unpickled_result):
    with pytest.raises(InputError, match="Unknown column 'e'"):
        unpickled_result.why("a", "e")


def test_default_alpha_scales_with_variable_count_and_is_reported():
    simulation = simulate(variables=500, rows=1000, seed=3)
    result = pc(simulation.data)
    assert result.alpha == 0.001
    assert str(AlphaChosen(0.001)) in result.notes
    assert sepset.compare(result, simulation).adjacency_f1 > 0.95


def test_max_depth_limits_conditioning_set_size():
    diamond = Graph.parse("a -> {b c} -> d")
    assert pc(None, test=diamond, max_depth=1).graph.edges_between("a", "d")
    assert not pc(None, test=diamond, max_depth=2).graph.edges_between("a", "d")


def test_covariance_matrix_and_rows_give_same_graph():
    data = simulate(variables=12, degree=3, standardize=False, seed=4).data
    covariance = sepset.Covariance(np.cov(data.to_numpy().T), data.height, data.columns)
    assert pc(covariance).graph == pc(data, test="fisher_z").graph


def test_pc_accepts_tetrad_covariance_file(data_directory):
    result = pc(data_directory / "real" / "cites" / "cites.cov.txt")
    assert result.rows == 164
    assert result.graph.edges_between("PUBS", "CITES")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"alpha": 2}, "alpha must be"),
        ({"alpha": float("nan")}, "alpha must be"),
        ({"max_depth": -1}, "max_depth must be"),
        ({"threads": 0}, "threads must be"),
        ({"test": "fisherz"}, "Unknown test 'fisherz'"),
        ({"test": "chi_square"}, "requires categorical"),
        ({"method": "notears"}, "Unknown method"),
        ({"depth": 1}, "no option 'depth'"),
    ],
)
def test_invalid_option_raises(options, expected_message):
    with pytest.raises(InputError, match=expected_message):
        sepset.discover(simulate(seed=0).data, **{"method": "pc"} | options)


def test_uninformative_test_gives_no_separating_set():
    result = pc(simulate(variables=3, seed=0).data, test=lambda x, y, given: float("nan"))
    assert result.why("X1", "X2").separating_set is None
    assert str(UntestablePairs(("X1 and X2", "X1 and X3", "X2 and X3"))) in result.notes


def test_max_p_separating_set_of_each_triple_separates_its_endpoints():
    for seed in range(40):
        result = pc(simulate(variables=10, degree=3, rows=500, seed=seed).data, test="fisher_z")
        best_log_p = result.evidence_provider.triples.best.log_p.max(axis=1)
        assert (best_log_p > np.log(result.alpha)).all()


def test_triple_lookup_returns_row_for_either_endpoint_order():
    result = pc(simulate(variables=20, degree=3, seed=0).data, test="fisher_z")
    triples = result.evidence_provider.triples
    assert len(triples.nodes) > 10
    for row, (x, y, middle) in enumerate(triples.nodes.tolist()):
        assert triples.find_index(x, y, middle) == row
        assert triples.find_index(y, x, middle) == row
