"""Start-up time, thread scaling and high-dimensional data."""

import gc
import os
import time
from collections.abc import Iterator
from unittest.mock import patch

import numpy as np

from benchmarks.environments import SEPSET, get_sepset_executable
from benchmarks.harness import BenchmarkSession
from benchmarks.report import (
    TableRow,
    build_timing_cells,
    format_duration,
    format_number,
    format_peak_memory,
    format_speedup,
    format_table,
)
from benchmarks.suites.pc import PEERS, select_pc_options, time_causal_learn_process
from benchmarks.workloads import WORKLOADS, load_sachs, simulate_workload
from sepset import compare, discover
from sepset.runtime.executor import Executor

HIGH_DIMENSIONAL_SIMULATIONS = {
    "20,000 variables": {"variables": 20_000, "degree": 2},
    "2,000 variables, with hubs": {"variables": 2_000, "degree": 2, "shape": "hubs"},
}
THREAD_SCALING_CASES = [("G3", "pc"), ("G4", "pc"), ("D2", "pc"), ("Saureus", "pc"), ("G4", "auto")]
"""Pairs of a workload and a method."""
PARALLEL_STAGE_PREFIXES = ("Multiplying", "Testing", "Screening", "Searching")
"""The progress labels of the `Executor.map` calls that count as search stages."""
REPETITION_COUNT = 5


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    sections = {
        "start": report_startup_time,
        "threads": report_thread_scaling,
        "peers": report_peer_comparison,
        "wide": report_high_dimensional_data,
    }
    for name in session.select_workloads(sections):
        yield from sections[name](session)


def report_startup_time(session: BenchmarkSession) -> Iterator[str]:
    csv_path = session.temporary_directory / "sachs.csv"
    load_sachs(0).write_csv(csv_path, "%g")
    command = [get_sepset_executable(), "discover", csv_path]
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(session.temporary_directory / "cache")):
        timings = {
            "Cold": session.time_process(SEPSET, command),
            "Warm": session.time_warm_process(SEPSET, command),
        }
    peer_timing = None
    if "causal-learn" in session.select_peers(PEERS):
        peer_timing = time_causal_learn_process(session, csv_path)
    table_rows = []
    for cache_state, timing in timings.items():
        row = {"JIT cache": cache_state, "`sepset discover`": format_duration(timing)}
        if peer_timing is not None:
            row["causal-learn"] = format_duration(peer_timing)
            row["Peer / sepset"] = format_speedup(timing, [peer_timing])
        table_rows.append(row)
    yield "### Start-up"
    yield "End-to-end time on Sachs (853 rows). The cold run compiles. The peer runs PC."
    yield format_table(table_rows)


def report_thread_scaling(session: BenchmarkSession) -> Iterator[str]:
    table_rows = [
        measure_thread_scaling(session.seed, name, method) for name, method in THREAD_SCALING_CASES
    ]
    yield "### Threads"
    yield (
        f"The fastest of {REPETITION_COUNT} calls with one thread / with two. The search stages "
        "are the Gram matrix, the tests, parent screening and the order search."
    )
    yield format_table(table_rows)


def measure_thread_scaling(seed: int, name: str, method: str) -> TableRow:
    workload = WORKLOADS[name](seed)
    options = select_pc_options(workload) if method == "pc" else {}
    seconds = [
        [
            time_discover(workload.data, method=method, threads=thread_count, **options)
            for thread_count in (1, 2)
        ]
        for _ in range(REPETITION_COUNT)
    ]
    stage_milliseconds, total_milliseconds = 1e3 * np.min(seconds, axis=0).T
    return {
        "Workload": name,
        "Method": method,
        "Search stages": format_thread_speedup(*stage_milliseconds),
        "Total": format_thread_speedup(*total_milliseconds),
    }


def format_thread_speedup(serial_milliseconds: float, parallel_milliseconds: float) -> str:
    return (
        f"{format_number(serial_milliseconds)} / {format_number(parallel_milliseconds)} ms, "
        f"{serial_milliseconds / parallel_milliseconds:.2f}x"
    )


def time_discover(data: np.ndarray, **options: object) -> tuple[float, float]:
    """Return the seconds in the search stages, and the total seconds of the call."""
    original_map, stage_seconds = Executor.map, []

    def map_with_timer(executor, task, items, label, **map_options):
        start_time = time.perf_counter()
        outputs = original_map(executor, task, items, label, **map_options)
        if label.startswith(PARALLEL_STAGE_PREFIXES):
            stage_seconds.append(time.perf_counter() - start_time)
        return outputs

    gc.collect()  # Otherwise a full garbage collection occurs during every second call.
    with patch.object(Executor, "map", map_with_timer):
        start_time = time.perf_counter()
        discover(data, **options)
        return sum(stage_seconds), time.perf_counter() - start_time


def report_peer_comparison(session: BenchmarkSession) -> Iterator[str]:
    workload = simulate_workload(session.seed, variables=5_000, rows=1_000, degree=2)
    input_path = session.save_input("wide", workload.data)
    warm_up_path = session.save_input("warm-up", workload.data[:, :70].copy())
    options = select_pc_options(workload)
    timings = {
        library: session.time_job(library, "pc", input_path, options, warm_up_path=warm_up_path)
        for library in [SEPSET, *session.select_peers(PEERS)]
    }
    yield "### PC at 5,000 variables"
    yield format_table([{"Rows": "1,000", **build_timing_cells(timings)}])


def report_high_dimensional_data(session: BenchmarkSession) -> Iterator[str]:
    table_rows = []
    for name, simulation_options in HIGH_DIMENSIONAL_SIMULATIONS.items():
        workload = simulate_workload(session.seed, rows=1_000, **simulation_options)
        true_cpdag = workload.true_graph.cpdag()
        input_path = session.save_input("wide", workload.data)
        warm_up_path = session.save_input("warm-up", workload.data[:, :70].copy())
        for method in "pc", "auto":
            options = {"method": method}
            timing = session.time_job(
                SEPSET, "accuracy", input_path, options, warm_up_path=warm_up_path, repeat=False
            )
            row = {"Data": name, "Method": method, "Time": format_duration(timing)}
            if timing.is_completed:
                comparison = compare(workload.build_graph(timing.output), true_cpdag, against="dag")
                row["Peak memory"] = format_peak_memory(timing)
                row["SHD / true edges"] = f"{comparison.shd:,} / {len(true_cpdag.edges):,}"
                row["Adjacency F1"] = f"{comparison.adjacency_f1:.3f}"
            table_rows.append(row)
    yield "### High-dimensional data"
    yield "Linear Gaussian data of 1,000 rows and mean degree 2, with default options."
    yield format_table(table_rows)
