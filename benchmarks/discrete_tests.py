"""Simulated tables and measurements for the tests on categorical variables."""

from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks import networks
from benchmarks.networks import DiscreteCpd, Network
from sepset import Graph, check
from sepset.data.selection import ColumnSelection
from sepset.independence.registry import create_test
from sepset.io.tables.loader import load_dataset
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.executor import Executor

COLUMNS_PER_SIDE = 30
"""One table has this many versions of x and of y, whose pairs give the square of it in tests."""


class DiscreteScenario(NamedTuple):
    row_count: int
    x_weights: tuple[float, ...]
    y_weights: tuple[float, ...]
    """The relative frequencies of the levels."""
    given_level_counts: tuple[int, ...] = ()


_ZIPF_WEIGHTS = tuple(rank**-2.0 for rank in range(1, 7))
DISCRETE_SCENARIOS = {
    "3 x 3 given one 3-level column": DiscreteScenario(1000, (1, 1, 1), (1, 1, 1), (3,)),
    "3 x 3 given four 3-level columns": DiscreteScenario(1000, (1, 1, 1), (1, 1, 1), (3,) * 4),
    "2 x 2 given ten binary columns": DiscreteScenario(2000, (1, 1), (1, 1), (2,) * 10),
    "2 x 2 given four binary columns": DiscreteScenario(100, (1, 1), (1, 1), (2,) * 4),
    "20 x 20": DiscreteScenario(300, (1,) * 20, (1,) * 20),
    "1% flags": DiscreteScenario(1000, (99, 1), (99, 1)),
    "10% flags": DiscreteScenario(1200, (9, 1), (9, 1)),
    "5% flags given three 3-level columns": DiscreteScenario(1000, (19, 1), (19, 1), (3,) * 3),
    "levels of 94%, 5% and 1%": DiscreteScenario(1000, (94, 5, 1), (94, 5, 1), (3,)),
    "6 x 6 Zipf given two 4-level columns": DiscreteScenario(
        1000, _ZIPF_WEIGHTS, _ZIPF_WEIGHTS, (4, 4)
    ),
}


class NetworkCheckRates(NamedTuple):
    false_rejection_rate: float
    power: float
    """The rate at which the pair of the removed edge is among the violations."""


def simulate_discrete_columns(
    scenario: DiscreteScenario, rng: np.random.Generator, dependence: float = 0.0
) -> Ints:
    """Return COLUMNS_PER_SIDE versions of x, as many of y, and the conditioning columns.

    The first conditioning column confounds x and y. With the probability `dependence`, a value of
    each y shares its random quantile with the x of the same index.
    """
    row_count = scenario.row_count
    given = [rng.integers(count, size=row_count) for count in scenario.given_level_counts]
    x_quantiles, y_quantiles = rng.random((2, COLUMNS_PER_SIDE, row_count))
    y_quantiles = np.where(rng.random(y_quantiles.shape) < dependence, x_quantiles, y_quantiles)
    exponents = 1.3 ** (given[0] - given[0].mean()) if given else 1.0
    x, y = (
        np.searchsorted(np.cumsum(weights)[:-1] / sum(weights), quantiles**exponents)
        for weights, quantiles in zip(scenario[1:3], (x_quantiles, y_quantiles), strict=True)
    )
    return np.column_stack([*x, *y, *given])


def compute_discrete_p_values(data: Ints, test_name: str, *, is_paired: bool = False) -> Floats:
    """Test each x against each y, or if `is_paired` against the y of the same index."""
    names = [f"X{index + 1}" for index in range(data.shape[1])]
    selection = ColumnSelection(types=dict.fromkeys(names, "categorical"))
    with Executor(1) as executor:
        test, _ = create_test(load_dataset(data, selection, executor), test_name, for_search=False)
    indices = {names.index(name): index for index, name in enumerate(test.names)}
    given = [indices[column] for column in range(2 * COLUMNS_PER_SIDE, len(names))]
    pairs = [
        (indices[x], indices[y])
        for x, y in product(range(COLUMNS_PER_SIDE), range(COLUMNS_PER_SIDE, 2 * COLUMNS_PER_SIDE))
        if x in indices and y in indices and (not is_paired or y == x + COLUMNS_PER_SIDE)
    ]
    return np.array([test.run(x, y, given).p_value for x, y in pairs])


def build_determined_hub_network(rng: np.random.Generator, child_count: int = 6) -> Network:
    """Return a hub of 11 levels with `child_count` functions of it, and as many noisy children.

    Each function has a noisy child of its own.
    """

    def build_noisy_cpd(parent: str, level_count: int) -> DiscreteCpd:
        modes = rng.permutation(np.arange(level_count) % 3)
        return DiscreteCpd([parent], 0.15 + 0.55 * np.eye(3)[modes])

    network: Network = {"hub": DiscreteCpd([], np.ones(11))}
    for index in range(child_count):
        function_values = rng.permutation(np.arange(11) % 4)
        network[f"function{index}"] = DiscreteCpd(["hub"], np.eye(4)[function_values])
        network[f"child{index}"] = build_noisy_cpd("hub", 11)
        network[f"grandchild{index}"] = build_noisy_cpd(f"function{index}", 4)
    return network


def sample_named_columns(network: Network, row_count: int, seed: int) -> dict[str, Ints]:
    data = networks.sample_network(network, row_count, np.random.default_rng(seed))
    return dict(zip(network, data.T, strict=True))


def measure_network_check_rates(
    network: Network, row_count: int, seeds: range
) -> NetworkCheckRates:
    """Check the true graph, and the graph without one edge of the strongest third, in turn."""
    graph = networks.build_graph(network)
    strong_edges = _rank_edges_by_strength(network)[: len(graph.edges) // 3]
    outcomes = []
    for seed in seeds:
        data = sample_named_columns(network, row_count, seed)
        removed_edge = strong_edges[seed % len(strong_edges)]
        edges = [edge for edge in graph.edges if edge[:2] != removed_edge]
        suggestions = check(data, Graph(edges, nodes=graph.nodes)).suggestions
        is_found = any(set(edge[:2]) == set(removed_edge) for edge in suggestions)
        outcomes.append([check(data, graph).rejected, is_found])
    return NetworkCheckRates(*np.mean(outcomes, axis=0))


def _rank_edges_by_strength(network: Network) -> list[tuple[str, str]]:
    """Sort the edges by decreasing mutual information, given the child's other parents."""
    columns = sample_named_columns(network, 20_000, seed=0)

    def compute_entropy(nodes: list[str]) -> float:
        keys = np.zeros(20_000, np.int64)
        for node in nodes:
            keys = keys * (columns[node].max() + 1) + columns[node]
        frequencies = np.unique(keys, return_counts=True)[1] / len(keys)
        return float(-frequencies @ np.log(frequencies))

    def compute_information(edge: tuple[str, str]) -> float:
        parent, child = edge
        parents = network[child].parents
        others = [node for node in parents if node != parent]
        without_parent = compute_entropy([child, *others]) - compute_entropy(others)
        return without_parent - compute_entropy([child, *parents]) + compute_entropy(parents)

    edges = [(parent, child) for child, cpd in network.items() for parent in cpd.parents]
    return sorted(edges, key=compute_information, reverse=True)
