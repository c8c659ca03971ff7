"""Conditional independence tests: level, power, a comparison with RCoT, and special tables."""

from collections.abc import Iterator
from itertools import cycle, islice, product

import numpy as np

from benchmarks import networks
from benchmarks.discrete_tests import (
    COLUMNS_PER_SIDE,
    DISCRETE_SCENARIOS,
    build_determined_hub_network,
    compute_discrete_p_values,
    measure_network_check_rates,
    sample_named_columns,
    simulate_discrete_columns,
)
from benchmarks.environments import SEPSET
from benchmarks.harness import DEFAULT_TIMEOUT_SECONDS, BenchmarkSession
from benchmarks.jobs.conversion import decode_sepset_result
from benchmarks.report import TableRow, build_timing_cells, format_table
from benchmarks.simulated_tests import SCENARIOS, Array, simulate_scenario
from benchmarks.workloads import WORKLOADS, Workload, get_data_path
from sepset import Graph, compare, independence_test, pc, simulate

PEERS = ("andrey", "tetrad-port", "pybnesian")
TESTS = ("auto", "fisher_z", "mixed", "kernel")
SIGNIFICANCE_LEVEL = 0.05
ROW_COUNTS = (200, 1000, 5000)
CONFOUNDING_STRENGTHS = (0.3, 1, 3)
DATASET_COUNT = 200
"""The number of datasets per row count and confounding strength."""
DEPENDENCE = 0.1
"""The coefficient of the noise of x in the noise of y, under the alternative hypothesis."""
RCOT_SCENARIOS = ("linear", "nonlinear", "Z1·Z2", "log-normal")
RCOT_NULL_DATASET_COUNTS = {2000: 300, 20_000: 60}
"""The number of null datasets at each row count."""
PC_OPTIONS = {"alpha": 0.01, "test": "fisher_z"}
MISSING_FRACTION = 0.1
MIN_PC_ROW_COUNT = 10
DISCRETE_TESTS = ("chi_square", "g_test")
DISCRETE_TABLE_COUNT = 50
DISCRETE_DEPENDENCE = 0.1
CHECK_SAMPLE_COUNT = 100
WIDE_VARIABLE_COUNT = 400


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    sections = {
        "levels": report_level_and_power,
        "discrete": report_discrete_levels,
        "networks": report_network_checks,
        "adjacencies": report_adjacency_errors,
        "rcot": report_rcot_comparison,
        "missing": report_missing_values,
    }
    for name in session.select_workloads(sections):
        yield from sections[name](session)


def report_level_and_power(session: BenchmarkSession) -> Iterator[str]:
    rng = np.random.default_rng(session.seed)
    table_rows = [measure_level_and_power(name, rng) for name in SCENARIOS]
    yield "### Independence tests: type I error rate / power"
    yield (
        f"At level {SIGNIFICANCE_LEVEL}. The type I error rate is over {DATASET_COUNT} datasets "
        f"for each of {', '.join(f'{row_count:,}' for row_count in ROW_COUNTS)} rows and "
        f"confounding strengths {', '.join(map(str, CONFOUNDING_STRENGTHS))}. Power is over "
        f"{DATASET_COUNT} datasets of 1,000 rows in which the noise of y includes {DEPENDENCE} "
        "times the noise of x. It is not meaningful where a test exceeds its level."
    )
    yield format_table(table_rows)


def measure_level_and_power(scenario_name: str, rng: np.random.Generator) -> TableRow:
    null_rejections = [
        [
            run_tests(simulate_scenario(scenario_name, rng, row_count, confounding))
            for confounding in CONFOUNDING_STRENGTHS
            for _ in range(DATASET_COUNT)
        ]
        for row_count in ROW_COUNTS
    ]
    alternative_rejections = [
        run_tests(simulate_scenario(scenario_name, rng, 1000, dependence=DEPENDENCE))
        for _ in range(DATASET_COUNT)
    ]
    error_rates = np.mean(null_rejections, axis=1)  # Shape: (len(ROW_COUNTS), len(TESTS)).
    powers = np.mean(alternative_rejections, axis=0)
    row: TableRow = {"Data": scenario_name}
    for test, error_rate, power in zip(TESTS, error_rates.mean(axis=0), powers, strict=True):
        row[test] = f"{error_rate:.1%} / {power:.0%}"
    row["auto, maximum over row counts"] = f"{error_rates[:, TESTS.index('auto')].max():.1%}"
    return row


def run_tests(data: Array) -> list[bool]:
    """Return whether each of `TESTS` rejects independence of X1 and X2 given the other columns."""
    given = [f"X{index + 1}" for index in range(2, data.shape[1])]
    outcomes = [independence_test(data, "X1", "X2", given, test=test) for test in TESTS]
    return [outcome.p_value < SIGNIFICANCE_LEVEL for outcome in outcomes]


def report_discrete_levels(session: BenchmarkSession) -> Iterator[str]:
    rng = np.random.default_rng(session.seed)
    yield "### Categorical tables: type I error rate at 0.05 / at 0.001 / power at 0.05"
    yield (
        f"Over {DISCRETE_TABLE_COUNT * COLUMNS_PER_SIDE**2:,} tests. For the power, "
        f"{DISCRETE_DEPENDENCE:.0%} of the values of y share their random quantile with x."
    )
    yield format_table(measure_discrete_level_and_power(name, rng) for name in DISCRETE_SCENARIOS)


def measure_discrete_level_and_power(scenario_name: str, rng: np.random.Generator) -> TableRow:
    scenario = DISCRETE_SCENARIOS[scenario_name]
    null_tables, alternative_tables = (
        [simulate_discrete_columns(scenario, rng, dependence) for _ in range(DISCRETE_TABLE_COUNT)]
        for dependence in (0.0, DISCRETE_DEPENDENCE)
    )
    row: TableRow = {"Table": scenario_name, "Rows": f"{scenario.row_count:,}"}
    for test in DISCRETE_TESTS:
        null_p_values = np.concatenate(
            [compute_discrete_p_values(data, test) for data in null_tables]
        )
        alternative_p_values = np.concatenate(
            [compute_discrete_p_values(data, test, is_paired=True) for data in alternative_tables]
        )
        row[test] = (
            f"{np.mean(null_p_values < SIGNIFICANCE_LEVEL):.1%} / "
            f"{np.mean(null_p_values < 0.001):.2%} / "
            f"{np.mean(alternative_p_values < SIGNIFICANCE_LEVEL):.0%}"
        )
    return row


def report_network_checks(session: BenchmarkSession) -> Iterator[str]:
    seeds = range(session.seed * CHECK_SAMPLE_COUNT, (session.seed + 1) * CHECK_SAMPLE_COUNT)
    table_rows: list[TableRow] = []
    for name in ("alarm", "insurance", "child"):
        network = networks.read_network(get_data_path(f"networks/{name}.bif.gz"))
        table_rows.append({"Network": name})
        for row_count in (1000, 10_000):
            rates = measure_network_check_rates(network, row_count, seeds)
            cell = f"{rates.false_rejection_rate:.0%} / {rates.power:.0%}"
            table_rows[-1][f"{row_count:,} rows"] = cell
    yield "### `check` on published networks: true DAG rejected / removed edge found"
    yield f"Over {CHECK_SAMPLE_COUNT} samples. The removed edge is one of the strongest third."
    yield format_table(table_rows)


def report_adjacency_errors(session: BenchmarkSession) -> Iterator[str]:
    wide = simulate(
        variables=WIDE_VARIABLE_COUNT, degree=2, mechanism="nonlinear", seed=session.seed
    )
    hub_network = build_determined_hub_network(np.random.default_rng(session.seed))
    hub_data = sample_named_columns(hub_network, 10_000, session.seed)
    wide_name = f"{WIDE_VARIABLE_COUNT} nonlinear columns"
    cases = [
        (wide_name, wide.data, wide.graph, "auto"),
        (wide_name, wide.data, wide.graph, "fisher_z"),
        ("determined hub", hub_data, networks.build_graph(hub_network), "chi_square"),
    ]
    yield "### PC on wide tables, and with deterministic relations"
    yield format_table(
        {"Data": name, "Test": test} | count_adjacency_errors(pc(data, test=test).graph, graph)
        for name, data, graph, test in cases
    )


def count_adjacency_errors(estimate: Graph, true_graph: Graph) -> TableRow:
    found, expected = (
        {frozenset(edge[:2]) for edge in graph.edges} for graph in (estimate, true_graph)
    )
    return {
        "True edges": len(expected),
        "False": len(found - expected),
        "Missed": len(expected - found),
    }


def report_rcot_comparison(session: BenchmarkSession) -> Iterator[str]:
    rng = np.random.default_rng(session.seed)
    libraries = [SEPSET, "andrey"] if "andrey" in session.select_peers(PEERS) else [SEPSET]
    time_rows = [
        measure_kernel_time(session, libraries, row_count, rng)
        for row_count in RCOT_NULL_DATASET_COUNTS
    ]
    yield "### The kernel test against RCoT"
    yield "The time from an array to a p-value, with 2 conditioning variables."
    yield format_table(time_rows)

    calibration_rows = [
        measure_kernel_calibration(session, libraries, scenario_name, row_count, rng)
        for scenario_name, row_count in product(RCOT_SCENARIOS, RCOT_NULL_DATASET_COUNTS)
    ]
    yield (
        f"Type I error rate at level {SIGNIFICANCE_LEVEL} / at level 0.01 / "
        f"power at level {SIGNIFICANCE_LEVEL}."
    )
    yield format_table(calibration_rows)


def measure_kernel_time(
    session: BenchmarkSession, libraries: list[str], row_count: int, rng: np.random.Generator
) -> TableRow:
    data = simulate_scenario("nonlinear", rng, row_count)
    input_path = session.save_input(f"rcot-{row_count}", data[np.newaxis])
    timings = {
        library: session.time_job(library, "ci_tests", input_path, warm_up_path=input_path)
        for library in libraries
    }
    return {"Rows": f"{row_count:,}", **build_timing_cells(timings, "RCoT / sepset")}


def measure_kernel_calibration(
    session: BenchmarkSession,
    libraries: list[str],
    scenario_name: str,
    row_count: int,
    rng: np.random.Generator,
) -> TableRow:
    null_count = RCOT_NULL_DATASET_COUNTS[row_count]
    null_datasets = [
        simulate_scenario(scenario_name, rng, row_count, confounding)
        for confounding in islice(cycle(CONFOUNDING_STRENGTHS), null_count)
    ]
    alternative_datasets = [
        simulate_scenario(scenario_name, rng, row_count, dependence=3 / row_count**0.5)
        for _ in range(null_count // 4)
    ]
    input_path = session.save_input("calibration", np.array(null_datasets + alternative_datasets))
    row: TableRow = {"Data": scenario_name, "Rows": f"{row_count:,}", "Null datasets": null_count}
    for library in libraries:
        timing = session.time_job(
            library, "ci_tests", input_path, timeout=DEFAULT_TIMEOUT_SECONDS, repeat=False
        )
        if not timing.is_completed:
            row[library] = timing.status
            continue
        null_p_values, alternative_p_values = np.split(np.array(timing.output), [null_count])
        row[library] = (
            f"{np.mean(null_p_values < SIGNIFICANCE_LEVEL):.1%} / "
            f"{np.mean(null_p_values < 0.01):.1%} / "
            f"{np.mean(alternative_p_values < SIGNIFICANCE_LEVEL):.0%}"
        )
    return row


def report_missing_values(session: BenchmarkSession) -> Iterator[str]:
    rng = np.random.default_rng(session.seed)
    workloads = {name: WORKLOADS[name](session.seed) for name in ("G1", "G2")}
    incomplete_data = {
        name: np.where(rng.random(workload.data.shape) < MISSING_FRACTION, np.nan, workload.data)
        for name, workload in workloads.items()
    }
    yield "### PC with missing values"
    yield (
        f"SHD from the true CPDAG at alpha {PC_OPTIONS['alpha']}, with {MISSING_FRACTION:.0%} of "
        f"the values missing completely at random. With fewer than {MIN_PC_ROW_COUNT} rows, the "
        "estimate is the empty graph."
    )
    yield format_table(
        {"Workload": name} | compare_deletion_strategies(workload, incomplete_data[name])
        for name, workload in workloads.items()
    )

    complete_data = workloads["G2"].data
    warm_up_path = session.save_input("warm-up", complete_data[:500, :5])
    complete_path = session.save_input("G2", complete_data)
    incomplete_path = session.save_input("G2-missing", incomplete_data["G2"])
    timings = {SEPSET: session.time_job(SEPSET, "pc", incomplete_path, PC_OPTIONS)}
    for peer in session.select_peers(PEERS):
        timings[peer] = session.time_job(
            peer, "pc", complete_path, PC_OPTIONS, warm_up_path=warm_up_path
        )
    yield "The time on G2: sepset with missing values, and the peers on the complete data."
    yield format_table([{"Workload": "G2", **build_timing_cells(timings)}])


def compare_deletion_strategies(workload: Workload, incomplete_data: Array) -> TableRow:
    complete_rows = incomplete_data[~np.isnan(incomplete_data).any(axis=1)]
    return {
        "Complete rows": f"{len(complete_rows):,}",
        "No missing values": measure_pc_shd(workload, workload.data),
        "Incomplete rows kept": measure_pc_shd(workload, incomplete_data),
        "Listwise deletion": measure_pc_shd(workload, complete_rows),
    }


def measure_pc_shd(workload: Workload, data: Array) -> int:
    edges = decode_sepset_result(pc(data, **PC_OPTIONS)) if len(data) >= MIN_PC_ROW_COUNT else []
    return compare(workload.build_graph(edges), workload.true_graph.cpdag(), against="dag").shd
