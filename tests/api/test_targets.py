"""The option `target`, against the true graph and the search of the whole table."""

import numpy as np
import polars as pl
import pytest

import sepset
from sepset import Covariance, Graph, InputError, Knowledge
from sepset.graph.subgraphs import find_possible_blanket

SIMULATION = sepset.simulate(variables=150, seed=3)
RNG = np.random.default_rng(0)
NOISE = {f"noise{index}": RNG.normal(size=1000) for index in range(120)}


@pytest.mark.parametrize("seed", range(20))
def test_possible_blanket_equals_the_markov_blanket(seed):
    truth = sepset.simulate(variables=7, hidden=2, degree=3, rows=10, seed=seed).graph
    for graph in Graph.from_edges(truth.edges).cpdag(), truth.mag(), truth.pag():
        for node in graph.nodes:
            assert find_possible_blanket(graph, node) == graph.markov_blanket(node)


@pytest.mark.parametrize("target", ["X1", "X2", "X3", "X4"])
def test_screened_search_finds_the_true_blanket(target):
    result = sepset.discover(SIMULATION.data, target=target, threads=1)
    truth = SIMULATION.graph
    assert set(result.graph.nodes) == {target, *truth.markov_blanket(target)}
    assert set(result.graph.neighborhood(target).nodes) == set(truth.neighborhood(target).nodes)
    assert result.graph.parents(target) <= truth.parents(target)
    assert result.notes[0].startswith("Screened 150 columns")


def test_covariance_and_shuffled_columns_give_the_same_graph():
    data = SIMULATION.data
    covariance = Covariance(np.cov(data.to_numpy().T), data.height, data.columns)
    options = {"target": "X2", "exclude": "X9", "test": "fisher_z"}
    expected = sepset.pc(data, **options).graph
    assert sepset.pc(covariance, **options).graph == expected
    assert sepset.pc(data[::-1, ::-1], **options).graph == expected


def test_screening_finds_nonlinear_nominal_and_incomplete_causes():
    curved, incomplete, error = np.random.default_rng(1).normal(size=(3, 1000))
    codes = np.random.default_rng(2).integers(0, 3, 1000)
    columns = {
        "y": curved**2 + 2 * (codes == 1) + incomplete + error,
        "curved": curved,
        "group": np.array(["a", "b", "c"])[codes],
        "incomplete": np.where(np.arange(1000) % 10, incomplete, -999),
        "constant": np.ones(1000),
    }
    result = sepset.order_search(columns | NOISE, target="y", threads=1)
    assert set(result.graph.nodes) == {"y", "curved", "group", "incomplete"}


def test_unrelated_target_has_only_its_required_edges():
    assert sepset.pc(NOISE, target="noise70").graph == Graph.parse("noise70")
    knowledge = Knowledge(required=[("noise90", "noise70")], roots="noise80")
    result = sepset.pc(NOISE, target="noise70", knowledge=knowledge)
    assert result.graph == Graph.parse("noise90 -> noise70")
    assert not any("does not apply" in note for note in result.notes)


def test_narrow_table_gives_a_part_of_the_whole_result():
    data = sepset.simulate("a -> b -> c -> d <- e; d -> f", seed=1).data
    expected = sepset.pc(data, alpha=0.001).graph.subgraph(list("bcde"))
    assert sepset.pc(data, alpha=0.001, target="c").graph == expected


def test_edge_prior_counts_the_screened_columns():
    """A deviance of 15 for a -> y is an edge among 3 variables, but not among 120."""
    a, b, c = np.linalg.qr(np.column_stack([np.ones(1000), *list(NOISE.values())[:3]]))[0].T[1:]
    columns = {"a": a, "b": b + 0.7 * a, "y": c + 0.7 * b + 0.64 * a}
    others = dict(list(NOISE.items())[3:])
    assert sepset.order_search(columns, target="y").graph.edges_between("a", "y")
    result = sepset.order_search(columns | others, target="y")
    assert set(result.graph.neighborhood("y").nodes) == {"b", "y"}
    with pytest.raises(InputError, match="'noise9' is not in the Markov blanket"):
        result.why("y", "noise9")


def test_unusable_target_raises():
    with pytest.raises(InputError, match="Did you mean 'noise7'"):
        sepset.pc(NOISE, target="Noise7")
    with pytest.raises(InputError, match="'y' was set aside: constant"):
        sepset.pc(pl.DataFrame(NOISE).with_columns(y=1), target="y")
