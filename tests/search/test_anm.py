import numpy as np
import pytest

from sepset import Graph, anm, compare, simulate
from sepset.search.functional.anm.algorithm import NoDagAccepted
from tests.assertions import list_diagnostics


@pytest.mark.parametrize("seed", range(3))
def test_anm_recovers_the_diamond_of_hoyer_et_al(seed):
    w, *noise = np.random.default_rng(seed).uniform(-1, 1, (4, 500))
    x, y = (3 * w) ** 2 + noise[0], 4 * np.sqrt(abs(3 * w)) + noise[1]
    result = anm({"w": 3 * w, "x": x, "y": y, "z": 2 * np.sin(x) + 2 * np.sin(y) + noise[2]})
    accepted_dags = list(result.accepted())
    assert result.graph == accepted_dags[0] == Graph.parse("w -> {x y} -> z")
    assert (np.diff([len(dag.edges) for dag in accepted_dags]) >= 0).all()
    assert result.why("w", "x").residual_test.p_value > result.alpha


def test_anm_error_rate_on_nonlinear_graphs_is_below_5_percent():
    simulations = [
        simulate(variables=20, degree=3, mechanism="nonlinear", seed=s) for s in range(5)
    ]
    distance = sum(compare(anm(each.data), each, against="dag").shd for each in simulations)
    assert distance <= 0.05 * 150


@pytest.mark.parametrize("length", [3, 8])
def test_linear_gaussian_chain_stays_undirected(length):
    chain = " -> ".join("abcdefgh"[:length])
    graphs = [anm(simulate(chain, seed=seed).data).graph for seed in range(10)]
    assert graphs.count(Graph.parse(chain).cpdag()) >= 9


def test_rejection_of_every_dag_is_reported():
    angle, *noise = np.random.default_rng(2).uniform(-np.pi, np.pi, (3, 2000))
    result = anm(np.column_stack([np.cos(angle), np.sin(angle)]) + np.transpose(noise) / 30)
    assert list_diagnostics(result, NoDagAccepted)
    assert all(edge.kind == "--" for edge in result.graph.edges)


def test_arrow_from_meek_rule_is_not_attributed_to_noise():
    result = anm(simulate("a -> c <- b; c -> d", seed=0).data)
    assert result.why("a", "c").ground == "collider"
    assert result.why("c", "d").ground == "rule"
    assert not result.has_extra_orientations
