"""The level and power of `check`."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import BenchmarkSession
from benchmarks.report import TableRow, format_table
from sepset import Edge, Graph, check, independence_test, simulate

DATASET_COUNT = 500
ROW_COUNT = 1_000
CHECK_SCENARIOS = ("linear", "nonlinear", "heteroscedastic with interactions", "mixed")


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    seeds = range(DATASET_COUNT * session.seed, DATASET_COUNT * (session.seed + 1))
    yield "### check"
    yield (
        f"In % of {DATASET_COUNT} datasets of 6 variables and {ROW_COUNT:,} rows. The removed "
        "edge has the smallest p-value given the other parents of its target."
    )
    yield format_table(build_check_row(name, seeds) for name in CHECK_SCENARIOS)


class CheckRates(NamedTuple):
    """Fractions of the simulated datasets."""

    false_rejection_rate: float
    """`check` rejects the true DAG."""
    power: float
    """`check` rejects the DAG without its strongest edge."""
    suggestion_recall: float
    """The removed edge is among the first three suggestions."""


def simulate_heteroscedastic_data(graph: Graph, seed: int) -> dict[str, np.ndarray]:
    """Sample nonlinear mechanisms with a two-parent interaction and parent-dependent variance."""
    rng, columns = np.random.default_rng(seed), {}
    for node in sorted(graph.nodes, key=lambda node: len(graph.ancestors(node))):
        parents = [columns[parent] for parent in sorted(graph.parents(node))]
        values = rng.normal(size=ROW_COUNT)
        if parents:
            values *= 0.6 + 0.4 * abs(parents[0])
            values += sum(
                rng.choice([-1.5, 1.5]) * np.tanh(parent) + 0.3 * parent**2 for parent in parents
            )
        if len(parents) > 1:
            values += 0.7 * parents[0] * parents[1]
        columns[node] = (values - values.mean()) / values.std()
    return columns


def simulate_check_scenario(name: str, seed: int) -> tuple[Any, Graph]:
    """Return the data and the true DAG."""
    if name == "heteroscedastic with interactions":
        graph = simulate(variables=6, rows=ROW_COUNT, seed=seed).graph
        return simulate_heteroscedastic_data(graph, seed), graph
    simulation = simulate(variables=6, rows=ROW_COUNT, mechanism=name, seed=seed)
    return simulation.data, simulation.graph


def find_strongest_edge(data: Any, graph: Graph) -> Edge:
    """Return the edge with the smallest p-value given the other parents of its target."""

    def compute_log_p(edge: Edge) -> float:
        other_parents = graph.parents(edge.target) - {edge.source}
        return independence_test(data, edge.source, edge.target, other_parents).log_p

    return min(graph.edges, key=compute_log_p)


def measure_check_rates(scenario_name: str, seeds: range) -> CheckRates:
    outcomes = []
    for seed in seeds:
        data, graph = simulate_check_scenario(scenario_name, seed)
        removed_edge = find_strongest_edge(data, graph)
        remaining_edges = [edge for edge in graph.edges if edge != removed_edge]
        subgraph_check = check(data, Graph(remaining_edges, nodes=graph.nodes))
        suggested_pairs = [set(edge[:2]) for edge in subgraph_check.suggestions[:3]]
        is_suggested = set(removed_edge[:2]) in suggested_pairs
        outcomes.append([check(data, graph).rejected, subgraph_check.rejected, is_suggested])
    return CheckRates(*np.mean(outcomes, axis=0))


def build_check_row(scenario_name: str, seeds: range) -> TableRow:
    rates = measure_check_rates(scenario_name, seeds)
    return {
        "Data": scenario_name,
        "True DAG rejected": f"{100 * rates.false_rejection_rate:.1f}",
        "Rejected without the edge": f"{100 * rates.power:.1f}",
        "Edge in top 3 suggestions": f"{100 * rates.suggestion_recall:.1f}",
    }
