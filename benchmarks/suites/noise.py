"""Additive noise models: time against peers, scaling with the row count, and the level of HSIC."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession, Timing
from benchmarks.report import (
    TableRow,
    format_duration,
    format_number,
    format_peak_memory,
    format_speedup,
    format_table,
)
from benchmarks.workloads import Workload, simulate_workload
from sepset import compare
from sepset.runtime.executor import Executor
from sepset.stats.hsic import compute_hsic_log_p, embed_narrow, embed_smooth


class PeerComparison(NamedTuple):
    title: str
    task: str
    peer: str
    variable_count: int
    row_count: int


PEERS = ("andrey", "lingam")
PEER_COMPARISONS = {
    "pair": PeerComparison("ANM pair, 1,000 rows", "anm", "andrey", 2, 1_000),
    "hsic": PeerComparison("HSIC, 5,000 rows", "hsic", "andrey", 2, 5_000),
    "graph": PeerComparison(
        "Nonlinear graph, 20 variables, 1,000 rows", "graph", "lingam", 20, 1_000
    ),
}
TIMEOUT_SECONDS = 120
SIGNIFICANCE_LEVELS = (0.05, 0.01, 0.001)
PERMUTATION_COUNT = 20_000


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    selected = session.select_workloads([*PEER_COMPARISONS, "rows", "level"])
    peers = session.select_peers(PEERS)
    if comparisons := [PEER_COMPARISONS[name] for name in selected if name in PEER_COMPARISONS]:
        yield "### Additive noise: time"
        yield "The fastest warm call. The peer for the graph is RESIT from the lingam package."
        yield format_table(measure_time(session, peers, comparison) for comparison in comparisons)
    if "rows" in selected:
        yield "### Additive noise: one pair, by row count"
        yield format_table(measure_row_scaling(session, method) for method in ("anm", "auto"))
    if "level" in selected:
        yield "### HSIC: type I error rate"
        yield f"In % of {PERMUTATION_COUNT:,} random permutations, at the levels 5, 1 and 0.1%."
        yield format_table(
            measure_hsic_level(session.seed, row_count) for row_count in (100, 1_000, 10_000)
        )


def simulate_nonlinear_workload(seed: int, variable_count: int, row_count: int) -> Workload:
    degree = min(3, variable_count - 1)
    return simulate_workload(
        seed, variables=variable_count, rows=row_count, degree=degree, mechanism="nonlinear"
    )


def measure_time(
    session: BenchmarkSession, peers: list[str], comparison: PeerComparison
) -> TableRow:
    title, task, peer, variable_count, row_count = comparison
    workload = simulate_nonlinear_workload(session.seed, variable_count, row_count)
    input_path = session.save_input(task, workload.data)
    warm_up_path = session.save_input("warm-up", workload.data[:100, :6].copy())

    def time_library(library: str) -> Timing:
        return session.time_job(
            library,
            "noise",
            input_path,
            {"task": task},
            timeout=TIMEOUT_SECONDS,
            warm_up_path=warm_up_path,
        )

    def format_cell(timing: Timing) -> str:
        if task != "graph" or not timing.is_completed:
            return format_duration(timing)
        shd = compare(workload.build_graph(timing.output), workload.true_graph, against="dag").shd
        return f"{format_duration(timing)}, SHD {shd} on {len(workload.true_graph.edges)} edges"

    sepset_timing = time_library(SEPSET)
    row: TableRow = {"Task": title, SEPSET: format_cell(sepset_timing)}
    if peer in peers:
        peer_timing = time_library(peer)
        row["Peer"] = f"{peer}, {format_cell(peer_timing)}"
        row["Peer / sepset"] = format_speedup(sepset_timing, [peer_timing])
    return row


def measure_row_scaling(session: BenchmarkSession, method: str) -> TableRow:
    row: TableRow = {"Method": method}
    warm_up_path = session.save_input("warm-up", simulate_nonlinear_workload(0, 2, 300).data)
    timings = []
    for row_count in 10_000, 100_000, 1_000_000:
        workload = simulate_nonlinear_workload(session.seed, 2, row_count)
        input_path = session.save_input("pair", workload.data)
        timing = session.time_job(
            SEPSET, "noise", input_path, {"task": method}, warm_up_path=warm_up_path
        )
        row[f"{row_count:,} rows"] = format_duration(timing)
        timings.append(timing)
    seconds = np.array([timing.seconds for timing in timings])
    row["Maximum ratio for 10x rows"] = f"{format_number(max(seconds[1:] / seconds[:-1]))}x"
    row["Peak memory"] = format_peak_memory(timings[-1])
    return row


def measure_hsic_level(seed: int, row_count: int) -> TableRow:
    rng = np.random.default_rng(seed)
    row: TableRow = {"Rows": f"{row_count:,}"}
    for label, embed_values in ("Smooth kernel", embed_smooth), ("Narrow kernel", embed_narrow):
        x_embedding = embed_values(rng.standard_cauchy(row_count))
        y_embedding = embed_values(rng.normal(size=row_count).round(1))
        log_p_values = []
        with Executor():
            for _ in range(PERMUTATION_COUNT):
                features = y_embedding.features.take(rng.permutation(row_count), axis=1)
                permuted_embedding = y_embedding._replace(features=features)
                log_p_values.append(compute_hsic_log_p(x_embedding, permuted_embedding))
        p_values = np.exp(log_p_values)
        row[label] = " / ".join(
            f"{100 * np.mean(p_values < level):.2f}" for level in SIGNIFICANCE_LEVELS
        )
    return row
