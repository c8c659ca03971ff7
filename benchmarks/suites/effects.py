"""The coverage and the width of the confidence intervals of `effect`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from benchmarks.effect_scenarios import SCENARIOS, EffectProblem
from benchmarks.harness import BenchmarkSession
from benchmarks.report import TableRow, format_table

DATASET_COUNT = 500


class IntervalQuality(NamedTuple):
    """Averages over simulated tables."""

    coverage: float
    relative_width: float | None
    """The mean width over that of least squares, if that is correctly specified."""


def run_suite(session: BenchmarkSession) -> Iterator[str]:
    seeds = range(DATASET_COUNT * session.seed, DATASET_COUNT * (session.seed + 1))
    yield (
        f"The 95% interval of `effect`, over {DATASET_COUNT} datasets. The width is relative to "
        "that of least squares on the true adjustment set, where that is correctly specified."
    )
    yield format_table(
        build_row(name, row_count, seeds)
        for name in session.select_workloads(list(SCENARIOS))
        for row_count in SCENARIOS[name].row_counts
    )


def compute_least_squares_width(problem: EffectProblem) -> float:
    """Return the width of the classical 95% interval of the first regressor."""
    outcome = problem.data["y"]
    design = np.array([*problem.regressors, np.ones(len(outcome))], float)
    inverse_gram = np.linalg.pinv(design @ design.T)
    residuals = outcome - (inverse_gram @ design @ outcome) @ design
    degrees_of_freedom = len(outcome) - len(design)
    variance = inverse_gram[0, 0] * (residuals @ residuals) / degrees_of_freedom
    return float(2 * stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance))


def measure_intervals(scenario_name: str, row_count: int, seeds: range) -> IntervalQuality:
    covered_count, width, reference_width = 0, 0.0, 0.0
    for seed in seeds:
        problem = SCENARIOS[scenario_name].build_problem(np.random.default_rng(seed), row_count)
        result = problem.estimate()
        statistic = result if problem.statistic == "effect" else getattr(result, problem.statistic)
        lower, upper = statistic.interval
        covered_count += lower <= problem.true_effect <= upper
        if problem.regressors:
            width += upper - lower
            reference_width += compute_least_squares_width(problem)
    return IntervalQuality(covered_count / len(seeds), width / reference_width if width else None)


def build_row(scenario_name: str, row_count: int, seeds: range) -> TableRow:
    coverage, relative_width = measure_intervals(scenario_name, row_count, seeds)
    return {
        "Scenario": scenario_name,
        "Rows": f"{row_count:,}",
        "Coverage, %": f"{100 * coverage:.1f}",
        "Relative width": f"{relative_width:.2f}" if relative_width else "",
    }
