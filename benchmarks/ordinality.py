"""Print the evidence and the decisions of ordinal inference on simulated tables.

Usage: python -m benchmarks.ordinality NETWORK_DIRECTORY
"""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import sepset
from benchmarks.networks import read_network, sample_network
from sepset.data.dataset import VariableType
from sepset.data.selection import ColumnSelection
from sepset.data.validation.ordinality import (
    compute_nonlinear_fraction,
    compute_order_evidence,
    find_ordinal_candidates,
)
from sepset.io.tables.loader import load_table
from sepset.runtime.arrays import Floats
from sepset.runtime.executor import Executor

SEED_COUNT = 10
ROW_COUNTS = (400, 2000, 20_000)
FIVE_POINT_THRESHOLDS = (-1.5, -0.5, 0.5, 1.5)
SKEWED_THRESHOLDS = (0.0, 0.7, 1.2, 1.8)

Sampler = Callable[[int, np.random.Generator], Floats]


def sample_scales(
    thresholds: tuple[float, ...], row_count: int, rng: np.random.Generator
) -> Floats:
    """Discretize a linear Gaussian model of 12 variables and 15 edges."""
    weights = np.zeros((12, 12))
    edges = np.transpose(np.triu_indices(12, 1))[rng.choice(66, 15, replace=False)]
    weights[tuple(edges.T)] = rng.uniform(0.4, 0.9, 15) * rng.choice([-1, 1], 15)
    values = rng.normal(size=(row_count, 12)) @ np.linalg.inv(np.eye(12) - weights)
    return np.digitize(values / values.std(axis=0), thresholds).astype(float)


def sample_chain(row_count: int, rng: np.random.Generator) -> Floats:
    """Discretize a chain of 8 variables with correlations of 0.3 to 7 levels."""
    values = rng.normal(size=(8, row_count))
    for index in range(1, 8):
        values[index] = 0.3 * values[index - 1] + 0.91**0.5 * values[index]
    return np.digitize(values.T, np.linspace(-1.5, 1.5, 6)).astype(float)


def sample_discrete(node_count: int, row_count: int, rng: np.random.Generator) -> Floats:
    seed = int(rng.integers(2**31))
    data = sepset.simulate(
        variables=node_count, rows=row_count, mechanism="discrete", seed=seed
    ).data
    return np.asarray(data, float)


def permute_codes(sampler: Sampler, row_count: int, rng: np.random.Generator) -> Floats:
    columns = sampler(row_count, rng).T.astype(int)
    return np.column_stack([rng.permutation(codes.max() + 1)[codes] for codes in columns])


def measure_inference(values: Floats) -> tuple[float, float]:
    """Return the fraction of candidates inferred ordinal, and the nonlinear fraction."""
    with Executor(1) as executor:
        table = load_table(values, ColumnSelection(), executor)
    ordinals = [index for index, kind in enumerate(table.types) if kind is VariableType.ORDINAL]
    table = table.with_types(dict.fromkeys(ordinals, VariableType.CATEGORICAL))
    if not (candidates := find_ordinal_candidates(table)):
        return 0.0, 0.0
    evidence = compute_order_evidence(table, candidates)
    return len(ordinals) / len(candidates), compute_nonlinear_fraction(evidence)


def main() -> None:
    samplers: dict[str, Sampler] = {
        "five-point": partial(sample_scales, FIVE_POINT_THRESHOLDS),
        "skewed five-point": partial(sample_scales, SKEWED_THRESHOLDS),
        "three-point": partial(sample_scales, (-0.5, 0.5)),
        "seven-point chain": sample_chain,
        "discrete, 5 nodes": partial(sample_discrete, 5),
        "discrete, 20 nodes": partial(sample_discrete, 20),
    }
    for name in "child", "insurance", "alarm", "andes":
        samplers[name] = partial(sample_network, read_network(Path(sys.argv[1]) / f"{name}.bif.gz"))
    for name in "five-point", "child", "insurance", "alarm":
        samplers[f"{name}, permuted"] = partial(permute_codes, samplers[name])
    print("table, rows: mean fraction of ordinal columns; range of the nonlinear fraction")
    for name, sampler in samplers.items():
        for row_count in ROW_COUNTS:
            tables = (sampler(row_count, np.random.default_rng(seed)) for seed in range(SEED_COUNT))
            ordinal_fractions, nonlinear_fractions = np.array(
                list(map(measure_inference, tables))
            ).T
            print(
                f"{name}, {row_count}: {ordinal_fractions.mean():.2f}; "
                f"{nonlinear_fractions.min():.3f} to {nonlinear_fractions.max():.3f}"
            )


if __name__ == "__main__":
    main()
