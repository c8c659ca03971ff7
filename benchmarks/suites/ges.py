"""GES: time and structural Hamming distance."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession
from benchmarks.report import TableRow, format_duration, format_speedup, format_table
from benchmarks.workloads import WORKLOADS, simulate_workload
from sepset import compare

WORKLOAD_NAMES = ("G2", "G3")
PEER_METHODS = {"andrey": ("ges", "xges")}


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    warm_up_path = session.save_input("warm-up", simulate_workload(0, variables=6, rows=500).data)
    table_rows = [
        measure_workload(session, name, warm_up_path)
        for name in session.select_workloads(WORKLOAD_NAMES)
    ]
    yield "### GES"
    yield "The fastest warm call with default options, and the SHD to the CPDAG in parentheses."
    yield format_table(table_rows)


def measure_workload(session: BenchmarkSession, name: str, warm_up_path: Path) -> TableRow:
    workload = WORKLOADS[name](session.seed)
    input_path, true_cpdag = session.save_input(name, workload.data), workload.true_graph.cpdag()
    algorithms = [(SEPSET, "ges")]
    for peer in session.select_peers(PEER_METHODS):
        algorithms += [(peer, method) for method in PEER_METHODS[peer]]
    row: TableRow = {"Workload": name}
    timings = []
    for library, method in algorithms:
        timing = session.time_job(
            library, "accuracy", input_path, {"method": method}, warm_up_path=warm_up_path
        )
        cell = format_duration(timing)
        if timing.is_completed:
            estimate = workload.build_graph(timing.output)
            cell += f" ({compare(estimate, true_cpdag, against='dag').shd})"
        row[f"{library} {method}"] = cell
        timings.append(timing)
    if len(timings) > 1:
        row["Speedup"] = format_speedup(timings[0], timings[1:])
    return row
