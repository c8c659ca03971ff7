"""Structural accuracy of `discover` with default options, against specialized algorithms."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession
from benchmarks.report import TableRow, format_duration, format_speedup, format_table
from benchmarks.workloads import (
    WORKLOADS,
    WorkloadFactory,
    load_light_tunnel,
    load_sachs,
    sample_network_workload,
    simulate_workload,
)
from sepset import compare, discover, simulate


class Algorithm(NamedTuple):
    library: str
    options: dict[str, Any]


class Scenario(NamedTuple):
    make_workload: WorkloadFactory
    reference: Literal["DAG", "CPDAG"]
    """The form of the true graph that the SHD is measured against."""
    replicate_count: int = 1


def define_simulation(reference: Literal["DAG", "CPDAG"], **options: Any) -> Scenario:
    return Scenario(partial(simulate_workload, **options), reference, replicate_count=3)


def define_network(file_name: str, row_count: int) -> Scenario:
    return Scenario(
        partial(sample_network_workload, file_name=file_name, row_count=row_count), "CPDAG"
    )


PEERS = ("andrey", "flopsearch", "pyagrum")
ALGORITHMS = {
    "discover": Algorithm(SEPSET, {"method": "auto"}),
    "PC (sepset)": Algorithm(SEPSET, {"method": "pc"}),
    "PC (andrey)": Algorithm("andrey", {"method": "pc"}),
    "GES (andrey)": Algorithm("andrey", {"method": "ges"}),
    "DirectLiNGAM (andrey)": Algorithm("andrey", {"method": "direct_lingam"}),
    "FLOP, 20 restarts": Algorithm("flopsearch", {"restarts": 20}),
    "MIIC (pyagrum)": Algorithm("pyagrum", {"method": "miic"}),
    "Tabu (pyagrum)": Algorithm("pyagrum", {"method": "tabu"}),
}
SCENARIOS = {
    "gaussian": define_simulation("CPDAG", variables=50, degree=4),
    "hubs": define_simulation("CPDAG", variables=50, degree=3, shape="hubs"),
    "uniform": define_simulation("DAG", variables=30, degree=4, noise="uniform"),
    "nonlinear": define_simulation("DAG", variables=20, degree=3, mechanism="nonlinear"),
    "ecoli70": define_network("ecoli70.json", 1_000),
    "magic-niab": define_network("magic-niab.json", 1_000),
    "child": define_network("child.bif.gz", 10_000),
    "insurance": define_network("insurance.bif.gz", 10_000),
    "alarm": define_network("alarm.bif.gz", 10_000),
    "andes": define_network("andes.bif.gz", 10_000),
    "sachs": Scenario(load_sachs, "DAG"),
    "light-tunnel": Scenario(load_light_tunnel, "DAG"),
}
FLOP_WORKLOADS = ("G2", "G3", "G5")
TIMED_WORKLOADS = (*FLOP_WORKLOADS, "G4", "NCI-60", "MCC", "Saureus")


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    selected = session.select_workloads([*SCENARIOS, "mixed", "real", "speed"])
    libraries = [SEPSET, *session.select_peers(PEERS)]
    if scenario_names := [name for name in selected if name in SCENARIOS]:
        yield "### discover: SHD"
        yield "Summed over the replicates. An empty cell means unsupported data or a timeout."
        yield format_table(measure_shd(session, name, libraries) for name in scenario_names)
    if "mixed" in selected:
        yield "### discover: mixed data and false positives"
        yield format_table(
            [*measure_mixed_data_shd(session.seed), *measure_false_positives(session.seed)]
        )
    if "real" in selected:
        yield "### discover: real data"
        yield format_table(map(count_errors_by_type, ("sachs", "light-tunnel")))
    if "speed" in selected:
        yield "### discover: time"
        yield "The fastest warm call, with the SHD in parentheses."
        yield format_table(measure_time(session, name, libraries) for name in TIMED_WORKLOADS)


def measure_shd(session: BenchmarkSession, name: str, libraries: list[str]) -> TableRow:
    make_workload, reference, replicate_count = SCENARIOS[name]
    total_shd: Counter[str] = Counter()
    incomplete_labels, edge_count = set(), 0
    for seed in range(session.seed * replicate_count, (session.seed + 1) * replicate_count):
        workload = make_workload(seed)
        input_path = session.save_input(name, workload.data)
        edge_count += len(workload.true_graph.edges)
        expected = workload.true_graph.cpdag() if reference == "CPDAG" else workload.true_graph
        for label, (library, options) in ALGORITHMS.items():
            if library not in libraries:
                incomplete_labels.add(label)
                continue
            timing = session.time_job(library, "accuracy", input_path, options, repeat=False)
            if not timing.is_completed:
                incomplete_labels.add(label)
                continue
            estimate = workload.build_graph(timing.output)
            if reference == "CPDAG" and estimate.kind == "dag" and library != SEPSET:
                estimate = estimate.cpdag()
            total_shd[label] += compare(estimate, expected, against="dag").shd
    cells = {label: "" if label in incomplete_labels else total_shd[label] for label in ALGORITHMS}
    return {"Data": name, "Reference": reference, "Edges": edge_count, **cells}


def measure_mixed_data_shd(base_seed: int) -> Iterator[TableRow]:
    simulations = [
        simulate(variables=20, degree=3, mechanism="mixed", seed=seed)
        for seed in range(100 * base_seed, 100 * base_seed + 10)
    ]
    for method in "auto", "pc":
        total_shd = sum(
            compare(discover(simulation.data, method=method), simulation).shd
            for simulation in simulations
        )
        yield {"Measure": f"SHD on mixed data with 300 edges, method {method}", "Value": total_shd}


def measure_false_positives(base_seed: int) -> Iterator[TableRow]:
    yield {
        "Measure": "Linear Gaussian datasets with a noise-based orientation, of 100",
        "Value": sum(
            discover(simulate(variables=20, seed=seed).data).has_extra_orientations
            for seed in range(100 * base_seed, 100 * base_seed + 100)
        ),
    }
    rng = np.random.default_rng(base_seed)
    for variable_count, dataset_count in (10, 100), (1_000, 30):
        datasets = (rng.normal(size=(1_000, variable_count)) for _ in range(dataset_count))
        yield {
            "Measure": (
                f"Datasets of {variable_count:,} independent variables with an edge, "
                f"of {dataset_count}"
            ),
            "Value": sum(bool(discover(data).graph.edges) for data in datasets),
        }


def count_errors_by_type(name: str) -> TableRow:
    workload = SCENARIOS[name].make_workload(0)
    result = discover(dict(zip(workload.names, workload.data.T, strict=True)))
    comparison = compare(result, workload.true_graph, against="dag")
    return {
        "Data": name,
        "SHD": comparison.shd,
        "Adjacency F1": f"{comparison.adjacency_f1:.2f}",
        "Correct": comparison.right,
        "Reversed": len(comparison.reversed),
        "Undirected": comparison.undirected,
        "Missing": len(comparison.missing),
        "Extra": len(comparison.extra),
    }


def measure_time(session: BenchmarkSession, name: str, libraries: list[str]) -> TableRow:
    workload = WORKLOADS[name](session.seed)
    input_path = session.save_input(name, workload.data)
    warm_up_path = session.save_input("warm-up", workload.data[:, :70].copy())
    algorithms = {"discover": ALGORITHMS["discover"]}
    if name in FLOP_WORKLOADS:
        algorithms["order_search"] = Algorithm(
            SEPSET, {"method": "order_search", "score": "linear"}
        )
        if "flopsearch" in libraries:
            algorithms["FLOP"] = Algorithm("flopsearch", {"restarts": 0})
            algorithms["FLOP, 20 restarts"] = ALGORITHMS["FLOP, 20 restarts"]
    timings = {
        label: session.time_job(library, "accuracy", input_path, options, warm_up_path=warm_up_path)
        for label, (library, options) in algorithms.items()
    }
    row: TableRow = {"Workload": name}
    for label, timing in timings.items():
        cell = format_duration(timing)
        if workload.true_graph is not None and timing.is_completed:
            estimate = workload.build_graph(timing.output)
            cell += f" ({compare(estimate, workload.true_graph.cpdag(), against='dag').shd})"
        row[label] = cell
    if "FLOP" in timings:
        row["FLOP / order_search"] = format_speedup(timings["order_search"], [timings["FLOP"]])
        restarted_timings = [timings["FLOP, 20 restarts"]]
        row["20 restarts / discover"] = format_speedup(timings["discover"], restarted_timings)
    return row
