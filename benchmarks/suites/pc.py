"""PC: time, accuracy, peak memory and end-to-end time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.environments import SEPSET, BenchmarkError, get_interpreter, get_sepset_executable
from benchmarks.harness import BenchmarkSession, Timing
from benchmarks.report import (
    TableRow,
    build_timing_cells,
    format_duration,
    format_peak_memory,
    format_speedup,
    format_table,
)
from benchmarks.workloads import WORKLOADS, Workload
from sepset import Graph, compare

PEERS = ("andrey", "tetrad-port", "pybnesian", "causal-learn")
ALPHA = 0.01
FULL_TIMEOUT_WORKLOADS = ("G2", "G3", "G4", "G5")
"""Here the accuracy of every peer matters, so a fast peer does not shorten the timeout."""
MIN_PEER_TIMEOUT_SECONDS = 5

CAUSAL_LEARN_SCRIPT = """
import sys, numpy
from causallearn.search.ConstraintBased.PC import pc
print(pc(numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1), show_progress=False).G)
"""


@dataclass(frozen=True)
class WorkloadResult:
    name: str
    workload: Workload
    default_timing: Timing
    """sepset with its default options."""
    timings: dict[str, Timing]
    """Each library with the options of `select_pc_options`."""


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    names, peers = session.select_workloads(WORKLOADS), session.select_peers(PEERS)
    workloads = {name: load_workload(name, session.seed) for name in names}
    warm_up_paths = {
        is_discrete: verify_edge_decoding(session, [SEPSET, *peers], is_discrete)
        for is_discrete in sorted({workload.is_discrete for workload in workloads.values()})
    }
    results = [
        measure_workload(session, name, workload, peers, warm_up_paths[workload.is_discrete])
        for name, workload in workloads.items()
    ]

    yield "### PC: time"
    yield (
        f"The fastest warm call at alpha {ALPHA}, with Fisher z or chi-square and all cores. "
        "`>` marks a timeout. Duplicate continuous columns are dropped for all libraries."
    )
    yield format_table(map(build_time_row, results))
    if scored_results := [result for result in results if result.workload.true_graph is not None]:
        yield "### PC: accuracy"
        yield (
            f"SHD from the true CPDAG, at alpha {ALPHA} except in the default columns. "
            "An empty cell means that the library did not finish."
        )
        yield format_table(map(build_accuracy_row, scored_results))
    if "G4" in workloads:
        yield "### PC: memory"
        yield format_table(measure_peak_memory(session, workloads["G4"]))
    if "G1" in workloads:
        yield "### PC: end-to-end time from a CSV file, with warm caches"
        yield format_table([measure_end_to_end_time(session, workloads["G1"], peers)])


def load_workload(name: str, seed: int) -> Workload:
    workload = WORKLOADS[name](seed)
    # The Fisher z test of andrey raises on duplicate columns.
    return workload if workload.is_discrete else workload.drop_duplicate_columns()


def select_pc_options(workload: Workload) -> dict[str, Any]:
    return {"alpha": ALPHA, "test": "chi_square" if workload.is_discrete else "fisher_z"}


def verify_edge_decoding(
    session: BenchmarkSession, libraries: list[str], is_discrete: bool
) -> Path:
    """Check that the decoded output of each library recovers a v-structure.

    Return the path of the dataset, which is small enough to be the warm-up input.
    """
    rng = np.random.default_rng(0)
    data = rng.binomial(1, 0.3, (2000, 5)) if is_discrete else rng.standard_normal((2000, 5))
    data[:, 1] += data[:, 0] + data[:, 2]
    data[:, 4] += data[:, 3]
    expected = Graph.parse("a -> b <- c; d -- e")
    workload = Workload(data, list("abcde"), expected)
    input_path = session.save_input("discrete-collider" if is_discrete else "collider", data)
    options = select_pc_options(workload)
    for library in libraries:
        timing = session.time_job(library, "pc", input_path, options, repeat=False)
        if timing.is_completed and (estimate := workload.build_graph(timing.output)) != expected:
            raise BenchmarkError(f"{library} returned {estimate!r}, expected {expected!r}.")
    return input_path


def measure_workload(
    session: BenchmarkSession, name: str, workload: Workload, peers: list[str], warm_up_path: Path
) -> WorkloadResult:
    input_path, options = session.save_input(name, workload.data), select_pc_options(workload)
    default_timing = session.time_job(SEPSET, "pc", input_path, repeat=False)
    sepset_timing = session.time_job(SEPSET, "pc", input_path, options, warm_up_path=warm_up_path)
    timeout = session.peer_timeout
    if workload.true_graph is None and sepset_timing.is_completed:
        # There is no accuracy to measure, so a lower bound on the speedup is sufficient.
        timeout = min(timeout, max(MIN_PEER_TIMEOUT_SECONDS, 30 * sepset_timing.seconds))
    timings = {SEPSET: sepset_timing}
    for peer in peers:
        timing = session.time_job(
            peer, "pc", input_path, options, timeout=timeout, warm_up_path=warm_up_path
        )
        timings[peer] = timing
        if timing.is_completed and name not in FULL_TIMEOUT_WORKLOADS:
            timeout = min(timeout, max(MIN_PEER_TIMEOUT_SECONDS, 3 * timing.seconds))
    return WorkloadResult(name, workload, default_timing, timings)


def build_time_row(result: WorkloadResult) -> TableRow:
    row_count, variable_count = result.workload.data.shape
    return {
        "Workload": result.name,
        "Variables": f"{variable_count:,}",
        "Rows": f"{row_count:,}",
        **build_timing_cells(result.timings),
    }


def build_accuracy_row(result: WorkloadResult) -> TableRow:
    true_cpdag = result.workload.true_graph.cpdag()
    timings = {"sepset, default": result.default_timing, **result.timings}
    comparisons = {
        label: compare(result.workload.build_graph(timing.output), true_cpdag, against="dag")
        for label, timing in timings.items()
        if timing.is_completed
    }
    row: TableRow = {"Workload": result.name, "True edges": f"{len(true_cpdag.edges):,}"}
    for label in timings:
        row[label] = f"{comparisons[label].shd:,}" if label in comparisons else ""
    if result.default_timing.is_completed:
        row["Adjacency F1, default"] = f"{comparisons['sepset, default'].adjacency_f1:.3f}"
    return row


def measure_peak_memory(session: BenchmarkSession, workload: Workload) -> Iterator[TableRow]:
    input_path = session.save_input("G4", workload.data)
    for label, options in ("default", {}), (f"alpha {ALPHA}", select_pc_options(workload)):
        timing = session.time_job(SEPSET, "pc", input_path, options, repeat=False)
        yield {"Options on G4": label, "Peak memory": format_peak_memory(timing)}


def measure_end_to_end_time(
    session: BenchmarkSession, workload: Workload, peers: list[str]
) -> TableRow:
    csv_path = session.temporary_directory / "G1.csv"
    workload.write_csv(csv_path, "%.17g")
    command = [get_sepset_executable(), "discover", csv_path, "--method", "pc"]
    sepset_timing = session.time_warm_process(SEPSET, command)
    row: TableRow = {
        "Workload": "G1",
        "`sepset discover --method pc`": format_duration(sepset_timing),
    }
    if "causal-learn" in peers:
        peer_timing = time_causal_learn_process(session, csv_path)
        row["causal-learn"] = format_duration(peer_timing)
        row["causal-learn / sepset"] = format_speedup(sepset_timing, [peer_timing])
    return row


def time_causal_learn_process(session: BenchmarkSession, csv_path: Path) -> Timing:
    command = [get_interpreter("causal-learn"), "-c", CAUSAL_LEARN_SCRIPT, csv_path]
    return session.time_warm_process("causal-learn", command)
