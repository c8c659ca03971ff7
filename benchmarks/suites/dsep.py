"""The time of one d-separation query."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.environments import SEPSET, BenchmarkError
from benchmarks.harness import BenchmarkSession
from benchmarks.report import TableRow, build_timing_cells, format_table
from sepset import Graph

PEERS = ("ciflypy", "networkx")
GRAPH_SHAPES = {
    "1k": (1_000, 3),
    "1k-dense": (1_000, 8),
    "100k": (100_000, 3),
    "100k-dense": (100_000, 8),
}
"""The node count and the mean degree of each workload."""
QUERY_COUNT = 200
NETWORKX_QUERY_COUNT = 3
"""Fewer, because networkx takes over 100 ms per query at 100,000 nodes."""
CONDITIONING_SET_SIZE = 5

Query = tuple[int, int, list[int]]


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    rng, table_rows = np.random.default_rng(session.seed), []
    for name in session.select_workloads(GRAPH_SHAPES):
        table_rows.extend(measure_query_times(session, name, rng))
    yield "### d-separation"
    yield (
        f"The mean time of one call, on random queries with {CONDITIONING_SET_SIZE} conditioning "
        "nodes in a random DAG."
    )
    yield format_table(table_rows)


def sample_dag_edges(node_count: int, degree: int, rng: np.random.Generator) -> list[list[int]]:
    pairs = np.sort(rng.integers(node_count, size=(node_count * degree // 2, 2)))
    distinct_pairs = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)
    return rng.permutation(node_count)[distinct_pairs].tolist()


def sample_queries(edges: list[list[int]], rng: np.random.Generator) -> dict[bool, list[Query]]:
    """Return at least `QUERY_COUNT` d-separated (True) and d-connected (False) queries."""
    graph, nodes = Graph.from_edges(edges), np.unique(edges)
    queries: dict[bool, list[Query]] = {True: [], False: []}
    while min(map(len, queries.values())) < QUERY_COUNT:
        x, y, *given = rng.choice(nodes, 2 + CONDITIONING_SET_SIZE, replace=False).tolist()
        queries[graph.d_separated(x, y, given)].append((x, y, given))
    return queries


def measure_query_times(
    session: BenchmarkSession, name: str, rng: np.random.Generator
) -> Iterator[TableRow]:
    node_count, degree = GRAPH_SHAPES[name]
    edges = sample_dag_edges(node_count, degree, rng)
    for is_separated, queries in sample_queries(edges, rng).items():
        timings = {}
        for library in SEPSET, *session.select_peers(PEERS):
            query_count = NETWORKX_QUERY_COUNT if library == "networkx" else QUERY_COUNT
            task = {"node_count": node_count, "edges": edges, "queries": queries[:query_count]}
            timing = session.time_job(library, "dsep", session.save_input(name, task))
            if timing.is_completed and set(timing.output) != {is_separated}:
                raise BenchmarkError(
                    f"{library} returned {not is_separated} for a d-separation query of workload "
                    f"{name}, expected {is_separated}."
                )
            timings[library] = replace(timing, seconds=timing.seconds / query_count)
        yield {
            "Result": "d-separated" if is_separated else "d-connected",
            "Nodes": f"{node_count:,}",
            "Mean degree": degree,
            **build_timing_cells(timings),
        }
