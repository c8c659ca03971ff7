"""Tables whose rows are not independent. The columns of the null tables are unrelated."""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy.signal import lfilter

from sepset.runtime.arrays import Floats

COLUMN_COUNT = 6
ROW_COUNT = 800


def simulate_autoregression(rng: np.random.Generator, coefficient: float) -> Floats:
    return lfilter([1], [1, -coefficient], rng.normal(size=(ROW_COUNT, COLUMN_COUNT)), axis=0)


def simulate_markov_chains(rng: np.random.Generator) -> Floats:
    return (rng.random((ROW_COUNT, COLUMN_COUNT)) < 0.05).cumsum(axis=0) % 2


def simulate_signals(rng: np.random.Generator, signal: Floats) -> Floats:
    """Add a multiple of the same `signal`, such as a trend, to i.i.d. columns."""
    weights = rng.choice([-1, 1], COLUMN_COUNT) * rng.uniform(0.5, 1.5, COLUMN_COUNT)
    return np.outer(signal / signal.std(), weights) + rng.normal(size=(ROW_COUNT, COLUMN_COUNT))


def simulate_panel(
    rng: np.random.Generator, *, unit_level_count: int = 0, is_shuffled: bool = False
) -> pl.DataFrame:
    """Return 80 subjects with 12 visits. The first `unit_level_count` columns do not vary."""
    subjects = np.arange(80).repeat(12)
    noise = rng.normal(size=(len(subjects), COLUMN_COUNT))
    noise[:, :unit_level_count] = 0
    frame = pl.DataFrame(rng.normal(size=(80, COLUMN_COUNT))[subjects] + noise)
    frame = frame.with_columns(subject_id=subjects + 1)
    return frame[rng.permutation(len(subjects))] if is_shuffled else frame


_STEPS = np.arange(ROW_COUNT)

NULL_TABLES: dict[str, Callable[[np.random.Generator], Floats | pl.DataFrame]] = {
    "i.i.d.": partial(simulate_autoregression, coefficient=0),
    "AR(1), 0.5": partial(simulate_autoregression, coefficient=0.5),
    "AR(1), 0.92": partial(simulate_autoregression, coefficient=0.92),
    "AR(1), -0.8": partial(simulate_autoregression, coefficient=-0.8),
    "random walks": partial(simulate_autoregression, coefficient=1),
    "binary Markov chains": simulate_markov_chains,
    "trends": partial(simulate_signals, signal=_STEPS),
    "seasons": partial(simulate_signals, signal=np.sin(2 * np.pi * _STEPS / 24)),
    "stacked groups": partial(simulate_signals, signal=1.0 * (_STEPS < 300)),
    "panel": simulate_panel,
    "panel, shuffled": partial(simulate_panel, is_shuffled=True),
    "panel, unit-level columns": partial(simulate_panel, unit_level_count=3),
    "panel, no id": lambda rng: simulate_panel(rng).drop("subject_id"),
}
