"""Out-of-core search: time and peak memory by row count."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.environments import SEPSET
from benchmarks.harness import BenchmarkSession
from benchmarks.report import format_duration, format_peak_memory, format_table

ROW_COUNTS = {"5M": 5_000_000, "50M": 50_000_000}
METHODS = ("auto", "pc")
VARIABLE_COUNT = 20
CHUNK_ROW_COUNT = 500_000


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    rng = np.random.default_rng(session.seed)
    weights = sample_weights(rng)
    true_skeleton = {frozenset(pair) for pair in np.argwhere(weights).tolist()}
    warm_up_path = session.temporary_directory / "warm-up.parquet"
    write_dataset(warm_up_path, weights, 10_000, rng)
    table_rows = []
    for name in session.select_workloads(ROW_COUNTS):
        input_path = session.temporary_directory / f"{name}.parquet"
        write_dataset(input_path, weights, ROW_COUNTS[name], rng)
        for method in METHODS:
            options = {"method": method}
            timing = session.time_job(
                SEPSET, "tall", input_path, options, warm_up_path=warm_up_path, repeat=False
            )
            edges = timing.output if timing.is_completed else []
            error_count = len({frozenset(edge[:2]) for edge in edges} ^ true_skeleton)
            table_rows.append(
                {
                    "Rows": f"{ROW_COUNTS[name]:,}",
                    "Method": method,
                    "Time": format_duration(timing),
                    "Peak memory": format_peak_memory(timing),
                    "Adjacency errors": f"{error_count} of {len(true_skeleton)}",
                }
            )
        input_path.unlink()
    yield "### Out-of-core search"
    yield f"`discover` on one Parquet file of {VARIABLE_COUNT} linear Gaussian columns, in float32."
    yield format_table(table_rows)


def sample_weights(rng: np.random.Generator) -> np.ndarray:
    """Return the upper triangular weight matrix of a random DAG with mean degree about 3."""
    shape = VARIABLE_COUNT, VARIABLE_COUNT
    adjacency = np.triu(rng.random(shape) < 3 / VARIABLE_COUNT, 1)
    return adjacency * rng.uniform(0.3, 0.9, shape) * rng.choice([-1, 1], shape)


def write_dataset(
    path: Path, weights: np.ndarray, row_count: int, rng: np.random.Generator
) -> None:
    """Simulate `row_count` rows in chunks, and stream the chunks into one Parquet file."""
    mixing_matrix = np.linalg.inv(np.eye(VARIABLE_COUNT) - weights).astype(np.float32)
    names = [f"X{index + 1}" for index in range(VARIABLE_COUNT)]
    chunk_paths = []
    for offset in range(0, row_count, CHUNK_ROW_COUNT):
        shape = min(CHUNK_ROW_COUNT, row_count - offset), VARIABLE_COUNT
        values = rng.standard_normal(shape, np.float32) @ mixing_matrix
        chunk_path = path.with_suffix(f".{offset}")
        pl.DataFrame(values, names).write_parquet(chunk_path, compression="uncompressed")
        chunk_paths.append(chunk_path)
    pl.scan_parquet(chunk_paths).sink_parquet(path)
    for chunk_path in chunk_paths:
        chunk_path.unlink()
