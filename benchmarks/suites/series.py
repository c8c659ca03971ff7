"""Time series and dependent rows: false edges, accuracy, speed and scale."""

import runpy
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from benchmarks.dependent_rows import NULL_TABLES
from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession
from benchmarks.report import (
    TableRow,
    build_timing_cells,
    format_duration,
    format_peak_memory,
    format_table,
)
from benchmarks.workloads import get_data_path
from sepset import discover, simulate
from sepset.graph.lagged import to_lagged_edge

NULL_TABLE_COUNT = 20
SEED_COUNT = 10
FIRST_SEED = 300
"""No constant was chosen on the seeds from here on."""
SIMULATED = {
    "nonlinear 10 x 1,000": ("nonlinear", 10, 1000, 3),
    "linear 50 x 1,000": ("gaussian", 50, 1000, 2),
    "linear 20 x 150": ("gaussian", 20, 150, 3),
}
REAL_LAGS = {
    "danube": 2,
    "petshop": 1,
    "it-storm": 3,
    "it-web": 3,
    "dream4-panel-10": 1,
    "netsim-3": 1,
}
LARGE_SHAPES = ((1000, 2000), (20, 5_000_000))
PEERS = ("andrey", "tetrad-port", "tigramite")


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    sections: dict[str, Callable[[BenchmarkSession], Iterator[TableRow]]] = {
        "null": iter_null_rows,
        "simulated": iter_simulated_rows,
        "real": iter_real_rows,
        "speed": iter_speed_rows,
        "scale": iter_scale_rows,
    }
    for name in session.select_workloads(sections):
        yield f"### Series: {name}"
        yield sections[name].__doc__ or ""
        yield format_table(sections[name](session))


@cache
def load_simulators() -> dict[str, Any]:
    """Return the simulator and the scoring function that accompany the public data."""
    return runpy.run_path(str(get_data_path("../workloads.py")))


def iter_null_rows(session: BenchmarkSession) -> Iterator[TableRow]:
    """Tables of 6 unrelated columns in which `discover`, without options, finds an edge."""
    for name, simulate_table in NULL_TABLES.items():
        generators = np.random.default_rng(FIRST_SEED + session.seed).spawn(NULL_TABLE_COUNT)
        count = sum(bool(discover(simulate_table(rng)).graph.edges) for rng in generators)
        yield {"Rows": name, f"Of {NULL_TABLE_COUNT}": count}


def iter_simulated_rows(session: BenchmarkSession) -> Iterator[TableRow]:
    """The mean number of wrong edges, given the true largest lag."""
    simulators = load_simulators()
    libraries = [SEPSET, *set(session.select_peers(PEERS)) & {"tetrad-port"}]
    for name, arguments in SIMULATED.items():
        counts: dict[str, list[int]] = {library: [] for library in libraries}
        for seed in range(FIRST_SEED + session.seed, FIRST_SEED + session.seed + SEED_COUNT):
            data, truth = simulators["simulate_series"](*arguments, seed)
            path, options = session.save_input("series", data), {"max_lag": arguments[-1]}
            for library in libraries:
                timing = session.time_job(
                    library, "series", path, options | {"method": "auto"}, repeat=False
                )
                counts[library].append(simulators["score_edges"](timing.output, truth)[0])
        yield {"Series": name} | {key: f"{np.mean(counts[key]):.1f}" for key in counts}


def iter_real_rows(session: BenchmarkSession) -> Iterator[TableRow]:
    """The summary graph of `discover`. An undirected edge is one wrong edge and two arrows."""
    scores = []
    for name, max_lag in REAL_LAGS.items():
        truth = pl.read_csv(get_data_path(f"series/{name}/truth.csv")).rows()
        path, unit = get_data_path(f"series/{name}/data.csv.gz"), "unit" * ("panel" in name)
        edges = discover(path, max_lag=max_lag, unit=unit or None).summary_graph.edges
        arrows = {edge[:2] for edge in edges} | {(b, a) for a, b, kind in edges if kind == "--"}
        scores.append(load_simulators()["score_edges"](arrows, truth, summary=True))
        yield {"Series": name, "Wrong edges": scores[-1][0], "F1": f"{scores[-1][1]:.2f}"}
    wrong_counts, f1_scores = zip(*scores, strict=True)
    yield {
        "Series": "Sum, mean",
        "Wrong edges": sum(wrong_counts),
        "F1": f"{np.mean(f1_scores):.2f}",
    }


def iter_speed_rows(session: BenchmarkSession) -> Iterator[TableRow]:
    """The fastest warm call. On nonlinear series, tigramite uses GPDC."""
    simulate_series, peers = load_simulators()["simulate_series"], session.select_peers(PEERS)
    for name, method, libraries in (
        ("linear 50 x 1,000", "pcmci_plus", {"andrey", "tigramite"}),
        ("nonlinear 10 x 1,000", "auto", {"tigramite"}),
    ):
        path = session.save_input("series", simulate_series(*SIMULATED[name], session.seed)[0])
        options = {"max_lag": SIMULATED[name][-1], "method": method}
        timings = {
            library: session.time_job(library, "series", path, options)
            for library in [SEPSET, *filter(libraries.__contains__, peers)]
        }
        yield {"Series": name, "Method": method, **build_timing_cells(timings)}


def iter_scale_rows(session: BenchmarkSession) -> Iterator[TableRow]:
    """`discover` at lag 3. The memory includes the input array."""
    options = {"max_lag": 3, "method": "auto"}
    for series_count, step_count in LARGE_SHAPES:
        simulation = simulate(variables=series_count, rows=step_count, max_lag=3, seed=session.seed)
        path = session.save_input("large", simulation.data.to_numpy())
        indices = {name: index for index, name in enumerate(simulation.data.columns)}
        truth = [
            (indices[a], indices[b], lag)
            for a, b, lag, _ in map(to_lagged_edge, simulation.graph.edges)
        ]
        del simulation
        warm_up_path = session.save_input("warm-up", simulate(max_lag=3, seed=0).data.to_numpy())
        timing = session.time_job(
            SEPSET, "series", path, options, warm_up_path=warm_up_path, repeat=False
        )
        wrong_count = load_simulators()["score_edges"](timing.output or [], truth)[0]
        yield {
            "Series x steps": f"{series_count:,} x {step_count:,}",
            "Time": format_duration(timing),
            "Peak memory": format_peak_memory(timing),
            "Wrong edges": f"{wrong_count:,} of {len(truth):,}",
        }
