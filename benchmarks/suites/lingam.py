"""DirectLiNGAM: time, accuracy, and agreement of the causal orders."""

from collections.abc import Iterator

from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession, Timing
from benchmarks.report import TableRow, format_duration, format_speedup, format_table
from benchmarks.workloads import Workload, simulate_workload
from sepset import compare

PEERS = ("andrey", "otlingam", "lingam")
DIRECT_LINGAM_PEERS = ("andrey", "lingam")
DATA_SHAPES = {"L20": (20, 2_000), "L30": (30, 1_000), "L50": (50, 5_000), "L100": (100, 5_000)}
"""The variable count and the row count of each workload."""


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    libraries = [SEPSET, *session.select_peers(PEERS)]
    warm_up_workload = simulate_workload(0, variables=5, rows=500, noise="uniform")
    warm_up_path = session.save_input("warm-up", warm_up_workload.data)
    time_rows, accuracy_rows = [], []
    for name in session.select_workloads(DATA_SHAPES):
        variable_count, row_count = DATA_SHAPES[name]
        workload = simulate_workload(
            session.seed, variables=variable_count, rows=row_count, degree=4, noise="uniform"
        )
        input_path = session.save_input(name, workload.data)
        timings = {
            library: session.time_job(library, "lingam", input_path, warm_up_path=warm_up_path)
            for library in libraries
        }
        time_rows.append(build_time_row(name, timings))
        accuracy_rows.append(build_accuracy_row(name, workload, timings))
    yield "### DirectLiNGAM: time"
    yield (
        "The fastest warm call with default options and all cores, on linear data with uniform "
        "noise and mean degree 4. otlingam is a different algorithm. `>` marks a timeout."
    )
    yield format_table(time_rows)
    yield "### DirectLiNGAM: accuracy"
    yield "SHD from the true DAG. An empty cell means that the library did not finish."
    yield format_table(accuracy_rows)


def build_time_row(name: str, timings: dict[str, Timing]) -> TableRow:
    variable_count, row_count = DATA_SHAPES[name]
    row: TableRow = {"Workload": name, "Variables": variable_count, "Rows": f"{row_count:,}"}
    row |= {library: format_duration(timing) for library, timing in timings.items()}
    for library, timing in timings.items():
        if library != SEPSET:
            row[f"{library} / sepset"] = format_speedup(timings[SEPSET], [timing])
    return row


def build_accuracy_row(name: str, workload: Workload, timings: dict[str, Timing]) -> TableRow:
    outputs = {library: timing.output for library, timing in timings.items() if timing.is_completed}
    row: TableRow = {"Workload": name, "True edges": len(workload.true_graph.edges)}
    for library, output in outputs.items():
        estimate = workload.build_graph(output["edges"])
        row[library] = compare(estimate, workload.true_graph, against="dag").shd
    for peer in DIRECT_LINGAM_PEERS:
        if SEPSET in outputs and peer in outputs:
            is_same_order = outputs[peer]["order"] == outputs[SEPSET]["order"]
            row[f"Same order as {peer}"] = "yes" if is_same_order else "no"
    return row
