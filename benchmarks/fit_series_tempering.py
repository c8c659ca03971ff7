"""Selects `LEAKED_FRACTION` in `search/series/tempering.py`, on distorted simulated series.

The criterion is the number of wrong adjacencies in the summary graph of the copula score.
Run `python -m benchmarks.fit_series_tempering`.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from scipy.signal import lfilter

from benchmarks.report import format_table
from sepset import Knowledge, simulate
from sepset.data.selection import ColumnSelection
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.lagged import build_summary_graph
from sepset.io.tables.series import load_series
from sepset.runtime.arrays import Floats
from sepset.runtime.executor import Executor
from sepset.search.pipeline import learn_oriented_structure
from sepset.search.problem import Problem
from sepset.search.score_based.algorithm import ScoreSearch
from sepset.search.series.tempering import estimate_strong_gain

FRACTIONS = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)
ROW_COUNTS = (500, 2000, 8000)
SEED_COUNT = 5
FACTOR = 3
"""Simulated steps per recorded step, where a distortion records fewer."""


def add_noise(values: Floats, rng: np.random.Generator, coefficient: float) -> Floats:
    noise = lfilter([1], [1, -coefficient], rng.normal(size=values.shape), axis=0)
    return values + rng.uniform(0.2, 0.7, values.shape[1]) * noise / noise.std(axis=0)


def add_common_driver(values: Floats, rng: np.random.Generator) -> Floats:
    driver = lfilter([1], [1, -0.8], rng.standard_t(4, len(values)))
    return values + np.outer(driver / driver.std(), rng.uniform(0, 0.7, values.shape[1]))


DISTORTIONS: dict[str, Callable[[Floats, np.random.Generator], Floats]] = {
    "measurement noise": lambda x, rng: add_noise(x[: len(x) // FACTOR], rng, 0),
    "drifting sensors": lambda x, rng: add_noise(x[: len(x) // FACTOR], rng, 0.9),
    "common driver": lambda x, rng: add_common_driver(x[: len(x) // FACTOR], rng),
    "slow sampling": lambda x, _: x[::FACTOR],
    "aggregation": lambda x, _: x.reshape(-1, FACTOR, x.shape[1]).mean(axis=1),
}


def list_summary_pairs(graph: CausalGraph) -> set[frozenset[str]]:
    return {frozenset(edge[:2]) for edge in build_summary_graph(graph).edges}


def count_wrong_adjacencies(distortion: str, row_count: int, seed: int) -> list[int]:
    """Return the count for each of FRACTIONS."""
    simulation = simulate(variables=12, degree=2.5, max_lag=1, rows=FACTOR * row_count, seed=seed)
    values = DISTORTIONS[distortion](simulation.data.to_numpy(), np.random.default_rng(seed))
    search, counts = ScoreSearch(score="copula"), []
    with Executor(1) as executor:
        table = load_series(values, ColumnSelection(is_series=True), executor).build_windows(2)
        problem = Problem(table, Knowledge(), seed, executor)
        gain = estimate_strong_gain(problem, search.learn(problem))
        for fraction in FRACTIONS:
            tempered = replace(table, window=table.window._replace(leaked_gain=fraction * gain))
            graph = learn_oriented_structure(search, replace(problem, dataset=tempered)).graph
            counts.append(len(list_summary_pairs(graph) ^ list_summary_pairs(simulation.graph)))
    return counts


def main() -> None:
    totals = {}
    for index, distortion in enumerate(DISTORTIONS):
        cases = product(ROW_COUNTS, range(index * SEED_COUNT, (index + 1) * SEED_COUNT))
        totals[distortion] = np.sum([count_wrong_adjacencies(distortion, *c) for c in cases], 0)
    totals["all"] = sum(totals.values())
    headings = list(map(str, FRACTIONS))
    rows = ({"Distortion": key} | dict(zip(headings, totals[key], strict=True)) for key in totals)
    print(format_table(rows))
    print(f"\nLEAKED_FRACTION = {FRACTIONS[totals['all'].argmin()]}")


if __name__ == "__main__":
    main()
