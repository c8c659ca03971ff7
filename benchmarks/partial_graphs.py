"""Soundness and completeness of queries on graphs of kind "partial", against all their DAGs.

Usage: python -m benchmarks.partial_graphs
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations, product

import numpy as np

from sepset import Graph
from sepset.analysis.effects.identification import identify_effect


def iter_all_graphs(node_count: int) -> Iterator[Graph]:
    """Yield every labelled partial graph with `node_count` nodes."""
    names = [f"v{index}" for index in range(node_count)]
    pairs = list(combinations(names, 2))
    for kinds in product([None, "->", "<-", "--"], repeat=len(pairs)):
        edges = [(*pair, kind) for pair, kind in zip(pairs, kinds, strict=True) if kind]
        if not Graph.from_edges(edges).cycle:
            yield Graph.from_edges(edges, nodes=names, kind="partial")


def iter_random_graphs(node_count: int, edge_count: int, graph_count: int) -> Iterator[Graph]:
    """Yield random DAGs in which half of the edges are made undirected."""
    rng = np.random.default_rng(1)
    names = [f"v{index}" for index in range(node_count)]
    for _ in range(graph_count):
        pairs = list(combinations(rng.permutation(names).tolist(), 2))
        pair_indices = rng.choice(len(pairs), edge_count, replace=False)
        edges = [
            (*pairs[pair_index], "--" if index % 2 else "->")
            for index, pair_index in enumerate(pair_indices)
        ]
        yield Graph.from_edges(edges, nodes=names, kind="partial")


def print_accuracy(label: str, graphs: Iterable[Graph]) -> None:
    """Compare each query on (v0, v1) with its conjunction over the DAGs of the graph."""
    counts: Counter[tuple[str, bool, bool]] = Counter()
    for graph in graphs:
        dags, other_nodes = list(graph.dags()), graph.nodes[2:]
        has_valid_set = False
        for set_size in range(len(other_nodes) + 1):
            for nodes in combinations(other_nodes, set_size):
                is_separated = all(dag.d_separated("v0", "v1", nodes) for dag in dags)
                counts["separations", is_separated, graph.d_separated("v0", "v1", nodes)] += 1
                is_valid = all(dag.is_adjustment_set("v0", "v1", nodes) for dag in dags)
                is_approved = bool(graph.is_adjustment_set("v0", "v1", nodes))
                counts["adjustment sets", is_valid, is_approved] += 1
                has_valid_set |= is_valid
        counts["adjustable", has_valid_set, bool(graph.adjustable("v0", "v1"))] += 1
    for query in "separations", "adjustment sets", "adjustable":
        true_count = counts[query, True, True] + counts[query, True, False]
        print(
            f"{label}, {query}: {counts[query, True, True]:,} of {true_count:,} detected, "
            f"{counts[query, False, True]} false"
        )


def print_case_counts(node_count: int, edge_count: int) -> None:
    """Print the number of cases that `effect` enumerates, for the cause with maximum degree."""
    case_counts = []
    for graph in iter_random_graphs(node_count, edge_count, 100):
        degrees = Counter(node for edge in graph.edges for node in edge[:2])
        (cause, _), (outcome, _) = degrees.most_common(2)
        case_counts.append(len(identify_effect(graph, cause, outcome).cases))
    print(
        f"{node_count} nodes, {edge_count} edges, effect cases: "
        f"median {np.median(case_counts):g}, maximum {max(case_counts)}"
    )


if __name__ == "__main__":
    print_accuracy("all graphs with 4 nodes", iter_all_graphs(4))
    print_accuracy("6 nodes, 8 edges", iter_random_graphs(6, 8, 1000))
    print_accuracy("8 nodes, 12 edges", iter_random_graphs(8, 12, 200))
    print_case_counts(20, 30)
    print_case_counts(20, 60)
