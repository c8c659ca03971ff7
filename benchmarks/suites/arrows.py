"""The default search on real and distorted tables: reversed arrows, and calibration."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from benchmarks.distortions import (
    DISTORTIONS,
    HELD_OUT_SCENARIOS,
    SimulatedTable,
    simulate_scenario,
)
from benchmarks.fit_edge_calibration import iter_tables
from benchmarks.harness import BenchmarkSession
from benchmarks.real_tables import OrderedTable, iter_ordered_tables
from benchmarks.report import TableRow, format_table
from sepset import Result, discover

THRESHOLDS = (0.55, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98)
BIN_EDGES = (0.55, 0.8, 0.95, 1.0)
MAX_PEER_ROW_COUNT = 10_000
PEERS = {
    "FLOP, 20 restarts": ("flopsearch", {"restarts": 20}),
    "PC (andrey)": ("andrey", {"method": "pc"}),
    "DirectLiNGAM (andrey)": ("andrey", {"method": "direct_lingam"}),
}


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    workloads = session.select_workloads(["real", "distortions", "calibration"])
    if "real" in workloads:
        yield "### Arrows on real tables, as correct / reversed"
        yield format_table(iter_real_rows(session, list(iter_ordered_tables())))
    if "distortions" in workloads:
        seeds = range(10 * session.seed, 10 * session.seed + 10)
        yield "### Distortions of the base graph, over 10 tables with 150 edges"
        yield format_table(
            {"Distortion": name, **count_errors(name, seeds)} for name in DISTORTIONS
        )
    if "calibration" in workloads:
        yield "### Calibration on held-out scenarios, as stated / observed (pairs)"
        yield format_table(iter_calibration_rows(1000 * session.seed))


def iter_real_rows(session: BenchmarkSession, tables: list[OrderedTable]) -> Iterator[TableRow]:
    results = [discover(table.frame, seed=session.seed) for table in tables]
    for threshold in THRESHOLDS:
        arrows = [list_probable_arrows(result, threshold) for result in results]
        yield {"Search": f"discover, probability {threshold}", **tabulate_arrows(tables, arrows)}
    libraries = session.select_peers(["andrey", "flopsearch"])
    for label, (library, options) in PEERS.items():
        if library in libraries:
            arrows = [run_peer(session, table, library, options) for table in tables]
            yield {"Search": label, **tabulate_arrows(tables, arrows)}


def list_probable_arrows(result: Result, threshold: float) -> list[tuple[str, str]]:
    pairs = [pair for a, b, _ in result.graph.edges for pair in ((a, b), (b, a))]
    return [pair for pair in pairs if result.why(*pair).forward_probability >= threshold]


def run_peer(
    session: BenchmarkSession, table: OrderedTable, library: str, options: dict[str, object]
) -> list[tuple[str, str]]:
    """Run a peer on the standardized complete rows, with categories as integer codes."""
    frame = table.frame.drop_nulls().head(MAX_PEER_ROW_COUNT)
    values = frame.with_columns(pl.col(pl.String).rank("dense")).to_numpy().astype(float)
    values = np.ascontiguousarray((values - values.mean(axis=0)) / values.std(axis=0))
    path = session.save_input("real", values)
    timing = session.time_job(library, "accuracy", path, options, repeat=False)
    return [(frame.columns[a], frame.columns[b]) for a, b, kind in timing.output if kind == "->"]


def count_arrows(table: OrderedTable, arrows: Sequence[tuple[str, str]]) -> tuple[int, int]:
    """Return the numbers of correct and of reversed arrows between variables of known order."""
    pairs = table.ordered_pairs
    return sum((a, b) in pairs for a, b in arrows), sum((b, a) in pairs for a, b in arrows)


def tabulate_arrows(
    tables: list[OrderedTable], arrow_lists: list[list[tuple[str, str]]]
) -> dict[str, str]:
    counts = {
        table.name: count_arrows(table, arrows)
        for table, arrows in zip(tables, arrow_lists, strict=True)
    }
    counts = {"Total": np.sum(list(counts.values()), axis=0), **counts}
    return {
        name: f"{correct} / {reversed_count}" for name, (correct, reversed_count) in counts.items()
    }


def count_errors(distortion: str, seeds: Iterable[int]) -> Counter[str]:
    counts = Counter({"False": 0, "Missed": 0, "Arrows": 0, "Reversed": 0})
    for seed in seeds:
        table = simulate_scenario(DISTORTIONS[distortion], seed)
        counts["Missed"] += int(table.is_edge.sum())
        for source, target, kind in discover(table.values).graph.edges:
            a, b = get_column_index(source), get_column_index(target)
            if not (table.is_edge[a, b] or table.is_edge[b, a]):
                counts["False"] += 1
                continue
            counts["Missed"] -= 1
            counts["Arrows"] += kind == "->"
            counts["Reversed"] += int(kind == "->" and table.is_edge[b, a])
    return counts


def get_column_index(name: str) -> int:
    return int(name.removeprefix("X")) - 1


def iter_predictions(table: SimulatedTable) -> Iterator[tuple[str, float, bool]]:
    """Yield (kind of claim, stated probability, whether it is true) for each edge of the result."""
    for evidence in discover(table.values).evidence():
        a, b = get_column_index(evidence.a), get_column_index(evidence.b)
        yield "adjacency", evidence.adjacency_probability, table.is_edge[a, b] | table.is_edge[b, a]
        if table.is_ancestor[a, b] or table.is_ancestor[b, a]:
            forward = evidence.forward_probability
            yield "direction", max(forward, 1 - forward), table.is_ancestor[a, b] == (forward > 0.5)


def iter_calibration_rows(seed: int) -> Iterator[TableRow]:
    predictions = [
        (claim, name, probability, is_true)
        for name, table in iter_tables(HELD_OUT_SCENARIOS, seed)
        for claim, probability, is_true in iter_predictions(table)
    ]
    groups = {
        "All": set(HELD_OUT_SCENARIOS),
        "With hidden causes": {
            name for name, each in HELD_OUT_SCENARIOS.items() if each.hidden_fraction
        },
    }
    for claim in "direction", "adjacency":
        for group, names in groups.items():
            stated, observed = np.transpose(
                [p[2:] for p in predictions if p[0] == claim and p[1] in names]
            )
            row: dict[str, object] = {"Claim": claim, "Scenarios": group}
            for low, high in pairwise(BIN_EDGES):
                is_in_bin = (stated > low) & (stated <= high)
                row[f"{low} to {high}"] = (
                    f"{stated[is_in_bin].mean():.2f} / {observed[is_in_bin].mean():.2f} "
                    f"({is_in_bin.sum()})"
                    if is_in_bin.any()
                    else ""
                )
            yield row
