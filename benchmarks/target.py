"""The speed and the agreement of `target=`, against the search of the whole table.

Usage: python -m benchmarks.target [--variables N] [--degree D] [--shape hubs] [--mechanism M]
"""

import argparse
import statistics
import time
from collections.abc import Callable

import numpy as np

from sepset import Graph, Result, discover, simulate


def measure_seconds(search: Callable[[], Result]) -> tuple[Result, float, float]:
    """Return the result of `search`, its elapsed time and its CPU time."""
    elapsed_start, cpu_start = time.perf_counter(), time.process_time()
    result = search()
    return result, time.perf_counter() - elapsed_start, time.process_time() - cpu_start


def list_neighbor_pairs(graph: Graph, target: str) -> set[tuple[str, str]]:
    return {(target, node) for node in graph.neighborhood(target).nodes if node != target}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--variables", type=int, default=20_000)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--degree", type=float, default=2)
    parser.add_argument("--shape", default="random")
    parser.add_argument("--mechanism", default="linear")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--targets", type=int, default=50)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = vars(parser.parse_args())
    options = {name: arguments.pop(name) for name in ("method", "threads")}
    target_count = arguments.pop("targets")
    simulation = simulate(**arguments)
    data, truth = simulation.data, simulation.graph
    discover(data[:, :150], **options)  # compiles the kernels

    whole, whole_elapsed, whole_cpu = measure_seconds(lambda: discover(data, **options))
    targets = np.random.default_rng(0).choice(whole.graph.nodes, target_count, replace=False)
    local_pairs, whole_pairs, true_pairs, timings = set(), set(), set(), []
    for target in targets.tolist():
        local, *seconds = measure_seconds(lambda: discover(data, target=target, **options))  # noqa: B023
        timings.append(seconds)
        local_pairs |= list_neighbor_pairs(local.graph, target)
        whole_pairs |= list_neighbor_pairs(whole.graph, target)
        true_pairs |= list_neighbor_pairs(truth, target)

    for clock, whole_seconds, seconds in zip(
        ["Elapsed", "CPU"], [whole_elapsed, whole_cpu], zip(*timings, strict=True), strict=True
    ):
        median = statistics.median(seconds)
        print(
            f"{clock} time: whole {whole_seconds:.1f} s; target {median:.2f} s (median), "
            f"{max(seconds):.2f} s (maximum); {whole_seconds / median:.1f}x"
        )
    found_count = len(local_pairs & whole_pairs)
    print(f"Found {found_count} of the {len(whole_pairs)} neighbors of the whole search")
    for name, pairs in ("whole", whole_pairs), ("target", local_pairs):
        missed_count, false_count = len(true_pairs - pairs), len(pairs - true_pairs)
        print(f"Against the truth, {name}: {missed_count} missed, {false_count} false")


if __name__ == "__main__":
    main()
