import numpy as np
import pytest

from sepset import Graph, Knowledge, compare, discover, pc, sgs, simulate
from tests import truth
from tests.knowledge_oracle import allows_arrow, draw_true_knowledge


@pytest.mark.parametrize("search", [pc, sgs])
def test_oracle_search_equals_the_consensus_of_all_consistent_dags(search):
    rng = np.random.default_rng(0)
    for _ in range(400):
        dag = truth.make_random_dag(rng, rng.integers(3, 8), rng.uniform(0.2, 0.6))
        knowledge = draw_true_knowledge(dag, rng)
        consistent_dags = [
            arrows
            for arrows in truth.find_equivalent_dags(dag)
            if all(allows_arrow(knowledge, *pair) for pair in arrows)
        ]
        result = search(None, test=dag, knowledge=knowledge)
        assert result.graph == truth.merge_dags(consistent_dags, dag.nodes)
        assert not result.conflicts


@pytest.mark.parametrize("method", ["pc", "auto"])
def test_true_knowledge_lowers_the_error(method):
    rng, distances = np.random.default_rng(2), np.zeros(2)
    for seed in range(25):
        simulation = simulate(variables=12, degree=3, rows=300, seed=seed)
        for index, knowledge in enumerate([None, draw_true_knowledge(simulation.graph, rng)]):
            result = discover(simulation.data, method=method, knowledge=knowledge)
            distances[index] += compare(result, simulation, against="dag").shd
    assert distances[1] < distances[0]


@pytest.fixture(params=["pc", "sgs", "auto"])
def search_chain(request):
    data = simulate("X -> Y -> Z; W", rows=3000, seed=2).data
    return lambda **facts: discover(data, method=request.param, knowledge=Knowledge(**facts))


def test_forbidden_adjacency_creates_no_v_structure(search_chain):
    result = search_chain(forbidden=[("X", "Z"), ("Z", "X")])
    assert result.graph == Graph.parse("X -- Y -- Z; W")


def test_tiers_orient_a_chain(search_chain):
    assert search_chain(tiers=["X", "Y", "Z"]).graph == Graph.parse("X -> Y -> Z; W")


def test_root_orients_its_edge_and_meek_rules_propagate(search_chain):
    result = search_chain(roots="X")
    assert result.graph == Graph.parse("X -> Y -> Z; W")
    assert result.why("X", "Y").ground == "knowledge"
    assert result.why("Y", "Z").ground == "rule"


def test_required_edge_without_support_is_a_conflict(search_chain):
    evidence = search_chain(required=[("W", "X")]).why("W", "X")
    assert evidence.edge.kind == "->"
    assert evidence.conflicts


def test_tiers_halve_the_number_of_tests():
    data = simulate(variables=8, degree=4, rows=20, seed=0).data

    def count_tests(**options):
        calls = []
        pc(data, test=lambda x, y, given: calls.append(1) or 0.0, **options)
        return len(calls)

    assert count_tests(knowledge=Knowledge(tiers=data.columns)) < count_tests() / 2


@pytest.mark.parametrize("method", ["pc", "fci", "auto"])
def test_tiers_that_contradict_the_data_are_a_conflict(method):
    data = simulate("a -> b -> c", rows=3000, seed=1).data
    assert discover(data, method=method, knowledge=Knowledge(tiers=[["a", "c"], ["b"]])).conflicts
