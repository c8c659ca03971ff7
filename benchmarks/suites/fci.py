"""FCI: time and endpoint mark errors."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession
from benchmarks.report import TableRow, build_timing_cells, format_table
from benchmarks.workloads import simulate_workload
from sepset import Graph
from sepset.graph.edges import get_mark

PEERS = ("andrey", "tetrad-port", "causal-learn")
DATA_SHAPES = {"F20": (20, 1_000), "F100": (100, 5_000), "F500": (500, 5_000)}
"""The variable count and the row count of each workload."""
ALPHA = 0.01


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    warm_up_path = session.save_input("warm-up", simulate_workload(0, variables=6, rows=500).data)
    table_rows = [
        measure_workload(session, name, warm_up_path)
        for name in session.select_workloads(DATA_SHAPES)
    ]
    yield "### FCI"
    yield (
        f"The fastest warm call at alpha {ALPHA}, with the endpoint mark errors in parentheses. "
        "The mean degree is 3, with one latent variable per ten observed variables."
    )
    yield format_table(table_rows)


def measure_workload(session: BenchmarkSession, name: str, warm_up_path: Path) -> TableRow:
    variable_count, row_count = DATA_SHAPES[name]
    workload = simulate_workload(
        session.seed,
        variables=variable_count,
        rows=row_count,
        degree=3,
        hidden=variable_count // 10,
    )
    input_path, true_pag = session.save_input(name, workload.data), workload.true_graph.pag()
    timings = {
        library: session.time_job(
            library, "fci", input_path, {"alpha": ALPHA}, warm_up_path=warm_up_path
        )
        for library in [SEPSET, *session.select_peers(PEERS)]
    }
    cells = build_timing_cells(timings)
    for library, timing in timings.items():
        if timing.is_completed:
            error_count = count_mark_errors(workload.build_graph(timing.output), true_pag)
            cells[library] = f"{cells[library]} ({error_count})"
    return {"Variables": variable_count, "True marks": 2 * len(true_pag.edges), **cells}


def count_mark_errors(estimate: Graph, expected: Graph) -> int:
    """Count the endpoint marks that differ. A missing or extra edge counts as two errors."""
    estimated_marks, expected_marks = collect_marks(estimate), collect_marks(expected)
    endpoints = estimated_marks.keys() | expected_marks.keys()
    return sum(
        estimated_marks.get(endpoint) != expected_marks.get(endpoint) for endpoint in endpoints
    )


def collect_marks(graph: Graph) -> dict[tuple[frozenset[str], str], object]:
    """Map each (adjacent pair, node of the pair) to the mark at that node."""
    return {
        (frozenset(edge[:2]), node): get_mark(edge, node)
        for edge in graph.edges
        for node in edge[:2]
    }
