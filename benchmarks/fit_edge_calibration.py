"""Refit the coefficients of `sepset.search.ensemble.calibration` on simulated tables.

Run `python -m benchmarks.fit_edge_calibration`, and copy the output into `Calibration`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize

from benchmarks.distortions import FITTING_SCENARIOS, Scenario, SimulatedTable, simulate_scenario
from sepset import discover
from sepset.search.ensemble.calibration import CALIBRATION, Calibration, PairEvidence

ROW_COUNTS = (300, 1200, 5000)
VARIABLE_COUNTS = (9, 16)
EDGES_PER_VARIABLE = (1.3, 2.3)
WIDE_SHAPES = ((60, 20), (60, 100), (150, 50), (400, 50), (80, 420))
"""As (rows, variables)."""
WIDE_SCENARIOS = (
    "mixed measurements, hidden",
    "post-nonlinear, hidden",
    "low noise, slight curvature, hidden",
    "subpopulations",
    "common factors, hidden",
)
MAX_TABLE_WEIGHT = math.comb(max(VARIABLE_COUNTS), 2)
WEIGHT_RANGE = (0.2, 0.9)
FITTING_SEED = 1_000_000
MAX_COEFFICIENT = 8.0


def iter_tables(
    scenarios: Mapping[str, Scenario], seed: int
) -> Iterator[tuple[str, SimulatedTable]]:
    """Yield one table per scenario, row count, variable count and density."""
    grid = product(scenarios, ROW_COUNTS, VARIABLE_COUNTS, EDGES_PER_VARIABLE)
    for index, (name, row_count, variable_count, density) in enumerate(grid):
        table = simulate_scenario(
            scenarios[name],
            seed + index,
            variable_count=variable_count,
            edge_count=round(density * variable_count),
            row_count=row_count,
            weight_range=WEIGHT_RANGE,
        )
        yield name, table


def iter_wide_tables(seed: int) -> Iterator[tuple[str, SimulatedTable]]:
    """Yield tables with few rows per variable, as in gene expression."""
    for index, (name, (row_count, variable_count)) in enumerate(
        product(WIDE_SCENARIOS, WIDE_SHAPES)
    ):
        table = simulate_scenario(
            FITTING_SCENARIOS[name],
            seed + index,
            variable_count=variable_count,
            edge_count=2 * variable_count,
            row_count=row_count,
            weight_range=WEIGHT_RANGE,
        )
        yield name, table


class Examples(NamedTuple):
    """The pairs that some subsample makes adjacent."""

    evidence: PairEvidence
    is_adjacent: np.ndarray
    direction: np.ndarray
    """1 or -1 for a likely edge between a variable and its descendant, and otherwise 0."""
    weights: np.ndarray
    """They total at most MAX_TABLE_WEIGHT per table, so that the wide ones do not dominate."""


def collect_examples(table: SimulatedTable) -> Examples:
    provider = discover(table.values, threads=1).evidence_provider
    probabilities = provider.result.probabilities
    columns = np.array([int(name[1:]) - 1 for name in provider.dataset.names])
    a, b = columns[probabilities.pairs].T
    direction = 1.0 * table.is_ancestor[a, b] - table.is_ancestor[b, a]
    is_scored = (probabilities.frequencies[0] >= 0.5) & (probabilities.directed_fraction > 0)
    is_adjacent = table.is_edge[a, b] | table.is_edge[b, a]
    weights = np.full(len(a), MAX_TABLE_WEIGHT / max(len(a), MAX_TABLE_WEIGHT))
    return Examples(probabilities.evidence, is_adjacent, direction * is_scored, weights)


def concatenate_examples(parts: Sequence[Examples]) -> Examples:
    evidence, *labels = zip(*parts, strict=True)
    evidence = PairEvidence(*map(np.hstack, zip(*evidence, strict=True)))
    return Examples(evidence, *map(np.hstack, labels))


def compute_log_loss(calibration: Calibration, examples: Examples) -> float:
    adjacency = calibration.compute_adjacency_probabilities(examples.evidence)
    forward = calibration.compute_forward_probabilities(examples.evidence)
    likelihoods = np.where(examples.is_adjacent, adjacency, 1 - adjacency)
    likelihoods *= np.select(
        [examples.direction > 0, examples.direction < 0], [forward, 1 - forward], 1
    )
    return float(-examples.weights @ np.log(likelihoods + 1e-12))


def maximize_likelihood(
    start: Calibration, names: Sequence[str], examples: Examples
) -> Calibration:
    """Refit the fields `names` of `start`."""
    initial_values = [np.atleast_1d(getattr(start, name)) for name in names]
    boundaries = np.cumsum(list(map(len, initial_values)))[:-1]

    def make_calibration(values: np.ndarray) -> Calibration:
        parts = [part.tolist() for part in np.split(values, boundaries)]
        fields = [tuple(part) if len(part) > 1 else part[0] for part in parts]
        return replace(start, **dict(zip(names, fields, strict=True)))

    # A positive coefficient stays positive, because some are exponents.
    start_values = np.concatenate(initial_values)
    solution = minimize(
        lambda values: compute_log_loss(make_calibration(values), examples),
        start_values,
        bounds=Bounds(np.where(start_values > 0, 0.01, -MAX_COEFFICIENT), MAX_COEFFICIENT),
    )
    if not solution.success:
        raise RuntimeError(f"The fit of {names} did not converge: {solution.message}")
    return make_calibration(solution.x.round(2))


def fit_calibration(examples: Sequence[tuple[str, Examples]]) -> Calibration:
    """Fit on all scenarios. Then refit the fallback's arrows on those with hidden causes.

    A table on which no model holds is likely a real one, and those rarely have all their causes.
    """
    pooled = concatenate_examples([part for _, part in examples])
    confounded = concatenate_examples(
        [part for name, part in examples if FITTING_SCENARIOS[name].hidden_fraction]
    )
    calibration = maximize_likelihood(CALIBRATION, list(vars(CALIBRATION)), pooled)
    return maximize_likelihood(calibration, ["direction_weights"], confounded)


def main() -> None:
    tables = chain(iter_tables(FITTING_SCENARIOS, FITTING_SEED), iter_wide_tables(2 * FITTING_SEED))
    print(fit_calibration([(name, collect_examples(table)) for name, table in tables]))


if __name__ == "__main__":
    main()
