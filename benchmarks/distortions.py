"""Simulated tables that violate the assumptions of the scores, with the DAG behind each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Rng = np.random.Generator


@dataclass(frozen=True)
class SimulatedTable:
    values: Floats
    """Of shape (rows, measured variables)."""
    is_edge: NDArray[np.bool_]
    """[a, b]: a causes b directly, or only through hidden variables."""
    is_ancestor: NDArray[np.bool_]


def add_linear_effects(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    return weights @ parents + noise


@dataclass(frozen=True)
class Scenario:
    """A structural model, followed by a measurement."""

    draw_noise: Callable[[Rng, int], Floats] = lambda rng, row_count: rng.normal(size=row_count)
    combine: Callable[[Rng, Floats, Floats, Floats], Floats] = add_linear_effects
    """Maps the parents' values, their weights and the noise to the values of a child."""
    draw_root: Callable[[Rng, int], Floats] | None = None
    measure: Callable[[Rng, Floats], Floats] = lambda rng, values: values
    hidden_fraction: float = 0.0
    background_scale: float = 0.0
    """The standard deviation of a weak effect on every other ordered pair, as in real tables."""


def simulate_scenario(
    scenario: Scenario,
    seed: int,
    *,
    variable_count: int = 12,
    edge_count: int = 15,
    row_count: int = 2000,
    weight_range: tuple[float, float] = (0.4, 0.9),
) -> SimulatedTable:
    """Draw a random DAG and a table. The defaults are the base graph of the distortions."""
    rng = np.random.default_rng(seed)
    pairs = rng.permutation(np.transpose(np.triu_indices(variable_count, 1)))[:edge_count]
    weights = np.zeros((variable_count, variable_count))
    weights[tuple(pairs.T)] = rng.choice([-1, 1], len(pairs)) * rng.uniform(
        *weight_range, len(pairs)
    )
    if scenario.background_scale:
        background = np.triu(rng.normal(0, scenario.background_scale, weights.shape), 1)
        weights = np.where(weights == 0, background, weights)
    is_edge, values = weights != 0, np.empty((variable_count, row_count))
    for node in range(variable_count):
        parents, noise = np.flatnonzero(is_edge[:, node]), scenario.draw_noise(rng, row_count)
        if len(parents):
            values[node] = scenario.combine(rng, values[parents], weights[parents, node], noise)
        else:
            values[node] = scenario.draw_root(rng, row_count) if scenario.draw_root else noise
    is_ancestor = is_edge.copy()
    for node in range(variable_count):
        is_ancestor |= np.outer(is_ancestor[:, node], is_ancestor[node])
    is_edge &= abs(weights) > scenario.background_scale
    order = rng.permutation(variable_count)
    hidden, measured = np.split(order, [round(scenario.hidden_fraction * variable_count)])
    for node in hidden:
        is_edge |= np.outer(is_edge[:, node], is_edge[node])
    selection = np.ix_(measured, measured)
    measurements = scenario.measure(rng, values[measured].T.copy())
    return SimulatedTable(measurements, is_edge[selection], is_ancestor[selection])


def standardize(values: Floats) -> Floats:
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-12)


def scale_outlier_rows(rng: Rng, values: Floats) -> Floats:
    values[rng.choice(len(values), len(values) // 100, replace=False)] *= 10
    return values


def exponentiate_alternate_columns(rng: Rng, values: Floats) -> Floats:
    values[:, ::2] = np.exp(values[:, ::2])
    return values


def cut_to_five_points(rng: Rng, values: Floats) -> Floats:
    return np.digitize(standardize(values), [-1.5, -0.5, 0.5, 1.5]) + 1.0


def insert_missing_codes(rng: Rng, values: Floats) -> Floats:
    values[rng.choice(len(values), len(values) // 50, replace=False), :4] = -999
    return values


def add_parent_product(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    product = parents[0] * parents[1] if len(parents) > 1 else 0
    return weights @ parents + product + noise


def apply_mixed_measurements(rng: Rng, values: Floats) -> Floats:
    """Give each column a random monotone distortion, error, censoring or coarse scale."""
    for column in (values := standardize(values)).T:
        column[:] = [
            column,
            np.exp(0.7 * column),
            column + 0.3 * rng.normal(size=len(column)),
            np.maximum(column, -0.7),
            np.round(2 * column),
            1.0 * (column > rng.normal(0, 0.4)),
        ][rng.integers(6)]
    return values


def draw_designed_root(rng: Rng, row_count: int) -> Floats:
    """Draw a binary, equally spaced, bimodal or skewed cause."""
    return standardize(
        [
            1.0 * (rng.random(row_count) < 0.35),
            1.0 * rng.integers(12, size=row_count),
            rng.normal(size=row_count) + 4 * (rng.random(row_count) < 0.3),
            rng.exponential(size=row_count),
        ][rng.integers(4)]
    )


def sum_smooth_effects(rng: Rng, parents: Floats, weights: Floats) -> Floats:
    functions = [
        np.tanh,
        lambda z: z,
        lambda z: np.logaddexp(0, 2 * z) / 1.2,
        lambda z: z + z * z / 3,
    ]
    effects = [functions[rng.integers(4)](standardize(parent)) for parent in parents]
    return 1.3 * weights @ np.array(effects)


def add_heteroscedastic_noise(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    mean = sum_smooth_effects(rng, parents, weights)
    return mean + noise * np.exp(0.35 * rng.choice([-1, 1]) * standardize(mean).clip(-3, 3))


def apply_post_nonlinearity(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    latent = standardize(sum_smooth_effects(rng, parents, weights) + noise)
    return np.tanh(latent / 1.3) if rng.random() < 0.5 else np.exp(latent / 2)


def draw_poisson_child(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    log_rate = 1.5 + 0.45 * weights @ standardize(parents.T).T
    return 1.0 * rng.poisson(np.exp(log_rate.clip(max=5)))


def add_multiplicative_noise(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    return np.logaddexp(0, 1 + weights @ standardize(parents.T).T) * np.exp(0.45 * noise)


def add_subpopulation_effects(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    """The first third of the rows is an unrecorded group, with its own level and slope."""
    is_in_group = np.arange(len(noise)) < len(noise) // 3
    mean = sum_smooth_effects(rng, parents, weights)
    return mean + is_in_group * (rng.normal(0, 0.7) + rng.normal(0, 0.4) * mean) + 0.7 * noise


def add_slight_curvature(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    """Respond as an instrument does: precisely, and not quite linearly."""
    signal = standardize(weights @ parents)
    return signal + rng.uniform(-0.15, 0.15) * signal**2 + rng.uniform(0.15, 0.5) * noise


def add_mostly_additive_noise(rng: Rng, parents: Floats, weights: Floats, noise: Floats) -> Floats:
    """Violate the additive noise model at one child in six."""
    if rng.random() < 1 / 6:
        return add_heteroscedastic_noise(rng, parents, weights, noise)
    return add_linear_effects(rng, parents, weights, noise)


def add_common_factors(rng: Rng, values: Floats) -> Floats:
    """Add three unrecorded factors, such as batches, each to about a third of the columns."""
    loadings = rng.normal(size=(3, values.shape[1])) * (rng.random((3, values.shape[1])) < 1 / 3)
    return standardize(values) + rng.normal(size=(len(values), 3)) @ loadings


def select_by_values(rng: Rng, values: Floats) -> Floats:
    """Keep the rows in which a noisy sum of three columns is not low."""
    return values[standardize(values)[:, :3].sum(axis=1) + rng.normal(size=len(values)) > -1]


def draw_uniform_noise(rng: Rng, row_count: int) -> Floats:
    return rng.uniform(-(3**0.5), 3**0.5, row_count)


DISTORTIONS = {
    "none": Scenario(),
    "outlier rows": Scenario(measure=scale_outlier_rows),
    "exponentiated": Scenario(measure=exponentiate_alternate_columns),
    "rounded": Scenario(measure=lambda rng, values: np.round(3 * values)),
    "five-point scales": Scenario(measure=cut_to_five_points),
    "parent products": Scenario(combine=add_parent_product),
    "missing-value codes": Scenario(measure=insert_missing_codes),
    "repeated rows": Scenario(measure=lambda rng, values: values.repeat(5, axis=0)),
}
"""Distortions of the base graph."""

FITTING_SCENARIOS = {
    "linear": Scenario(),
    "linear, hidden": Scenario(hidden_fraction=0.15),
    "uniform, hidden": Scenario(draw_noise=draw_uniform_noise, hidden_fraction=0.1),
    "mixed measurements": Scenario(measure=apply_mixed_measurements),
    "mixed measurements, hidden": Scenario(measure=apply_mixed_measurements, hidden_fraction=0.15),
    "heteroscedastic": Scenario(combine=add_heteroscedastic_noise, draw_root=draw_designed_root),
    "post-nonlinear, hidden": Scenario(
        combine=apply_post_nonlinearity, draw_root=draw_designed_root, hidden_fraction=0.15
    ),
    "low noise, measurement error, hidden": Scenario(
        draw_noise=lambda rng, row_count: rng.uniform(0.2, 0.6) * rng.normal(size=row_count),
        combine=add_heteroscedastic_noise,
        draw_root=draw_designed_root,
        measure=apply_mixed_measurements,
        hidden_fraction=0.25,
    ),
    "low noise, slight curvature, hidden": Scenario(
        combine=add_slight_curvature, draw_root=draw_designed_root, hidden_fraction=0.15
    ),
    "subpopulations": Scenario(combine=add_subpopulation_effects, draw_root=draw_designed_root),
    "selection, hidden": Scenario(
        combine=apply_post_nonlinearity, measure=select_by_values, hidden_fraction=0.25
    ),
    "weak effects, heteroscedastic": Scenario(
        combine=add_heteroscedastic_noise, draw_root=draw_designed_root, background_scale=0.1
    ),
    "weak effects, subpopulations, hidden": Scenario(
        combine=add_subpopulation_effects,
        draw_root=draw_designed_root,
        measure=apply_mixed_measurements,
        hidden_fraction=0.25,
        background_scale=0.1,
    ),
    "weak effects, post-nonlinear, hidden": Scenario(
        combine=apply_post_nonlinearity,
        draw_root=draw_designed_root,
        measure=apply_mixed_measurements,
        hidden_fraction=0.35,
        background_scale=0.15,
    ),
    "uniform, partly heteroscedastic": Scenario(
        draw_noise=draw_uniform_noise, combine=add_mostly_additive_noise
    ),
    "skewed, partly heteroscedastic, hidden": Scenario(
        draw_noise=lambda rng, row_count: rng.gamma(4, 0.5, row_count) - 2,
        combine=add_mostly_additive_noise,
        hidden_fraction=0.1,
    ),
    "common factors, hidden": Scenario(
        combine=apply_post_nonlinearity, measure=add_common_factors, hidden_fraction=0.1
    ),
}
"""The calibration is fitted on these."""

HELD_OUT_SCENARIOS = {
    "Student noise": Scenario(draw_noise=lambda rng, row_count: rng.standard_t(4, row_count)),
    "Poisson": Scenario(combine=draw_poisson_child),
    "multiplicative": Scenario(combine=add_multiplicative_noise, draw_root=draw_designed_root),
    "five-point scales": Scenario(measure=cut_to_five_points),
    "exponentiated, hidden": Scenario(measure=exponentiate_alternate_columns, hidden_fraction=0.1),
    "smooth, hidden": Scenario(
        combine=lambda rng, parents, weights, noise: (
            sum_smooth_effects(rng, parents, weights) + noise
        ),
        hidden_fraction=0.1,
    ),
}
"""The calibration is checked on these."""
