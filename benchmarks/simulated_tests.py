"""Simulated data for conditional independence tests.

Each scenario returns the columns x, y and then the conditioning variables.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Exogenous(NamedTuple):
    """The two confounders, and the noise terms of x and y."""

    z1: Array
    z2: Array
    x_noise: Array
    y_noise: Array


@dataclass(frozen=True)
class Scenario:
    build_columns: Callable[[Exogenous, float], list[Array]]
    """Maps the exogenous variables and the confounding strength to the columns."""
    is_gaussian: bool = True
    """If False, the confounders are uniform and the noise terms are exponential."""
    missing_fraction: float = 0.0
    """The probability that a value is missing, completely at random."""


def simulate_scenario(
    name: str,
    rng: np.random.Generator,
    row_count: int,
    confounding: float = 1.0,
    dependence: float = 0.0,
) -> Array:
    """Sample `row_count` rows from `SCENARIOS[name]`.

    `confounding` scales the effect of the conditioning variables on x and y. `dependence` is the
    coefficient of the noise of x in the noise of y, so the null hypothesis holds if it is 0.
    """
    scenario, shape = SCENARIOS[name], (2, row_count)
    confounders, noise = rng.standard_normal((2, *shape))
    if not scenario.is_gaussian:
        confounders, noise = rng.uniform(-1.7, 1.7, shape), rng.standard_exponential(shape) - 1
    noise[1] += dependence * noise[0]
    columns = scenario.build_columns(Exogenous(*confounders, *noise), confounding)
    if scenario.missing_fraction:
        columns = [
            np.where(rng.random(row_count) < scenario.missing_fraction, np.nan, column)
            for column in columns
        ]
    return np.column_stack(columns)


def _build_linear(exogenous: Exogenous, confounding: float) -> list[Array]:
    z1, z2, x_noise, y_noise = exogenous
    return [confounding * (z1 + z2 / 2) + x_noise, confounding * (z1 - z2) + y_noise, z1, z2]


def _build_quadratic(exogenous: Exogenous, confounding: float) -> list[Array]:
    z, _, x_noise, y_noise = exogenous
    mean = confounding * z * z
    return [mean + x_noise, mean + y_noise, z]


def _build_nonlinear(exogenous: Exogenous, confounding: float) -> list[Array]:
    z1, z2, x_noise, y_noise = exogenous
    x = confounding * (np.sin(2 * z1) + np.tanh(2 * z2)) + x_noise
    y = confounding * (np.sin(2 * z1) + abs(z2)) + y_noise
    return [x, y, z1, z2]


def _build_heteroscedastic(exogenous: Exogenous, confounding: float) -> list[Array]:
    z, _, x_noise, y_noise = exogenous
    scale = np.exp(confounding**0.5 * z / 2)
    return [z + scale * x_noise, z + scale * y_noise, z]


def _build_interaction(exogenous: Exogenous, confounding: float) -> list[Array]:
    z1, z2, x_noise, y_noise = exogenous
    mean = confounding * z1 * z2
    return [mean + x_noise, mean + y_noise, z1, z2]


def _build_log_normal(exogenous: Exogenous, confounding: float) -> list[Array]:
    return [np.exp(column / column.std()) for column in _build_linear(exogenous, confounding)]


def _build_mixed(exogenous: Exogenous, confounding: float) -> list[Array]:
    z1, z2, x_noise, y_noise = exogenous
    category = np.digitize(z2, [-0.7, 0, 0.7])
    mean = confounding * (z1 + np.array([1, -1, 1, -1])[category])
    return [np.digitize(mean + x_noise, [-1, 1]), mean + y_noise, z1, category + 1]


def _build_binary(exogenous: Exogenous, confounding: float) -> list[Array]:
    z1, z2, x_noise, y_noise = exogenous
    mean = confounding * (z1 + z2)
    return [mean + x_noise > 0.5, mean + y_noise > 1, z1, z2]


def _build_rare_events(exogenous: Exogenous, confounding: float) -> list[Array]:
    z, _, x_noise, y_noise = exogenous
    x, y = confounding * z + x_noise, confounding * z + y_noise
    return [x > np.quantile(x, 0.95), y > np.quantile(y, 0.95), z]


SCENARIOS = {
    "linear": Scenario(_build_linear),
    "linear, non-Gaussian": Scenario(_build_linear, is_gaussian=False),
    "quadratic": Scenario(_build_quadratic),
    "nonlinear": Scenario(_build_nonlinear),
    "heteroscedastic": Scenario(_build_heteroscedastic),
    "Z1·Z2": Scenario(_build_interaction),
    "log-normal": Scenario(_build_log_normal),
    "mixed": Scenario(_build_mixed),
    "binary x and y": Scenario(_build_binary),
    "rare events": Scenario(_build_rare_events),
    "linear, missing values": Scenario(_build_linear, missing_fraction=0.1),
    "quadratic, missing values": Scenario(_build_quadratic, missing_fraction=0.1),
    "mixed, missing values": Scenario(_build_mixed, missing_fraction=0.1),
}
