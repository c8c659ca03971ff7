"""Random cause-effect pairs, to fit and validate the direction score.

The idealized families follow the mechanisms of Mooij et al. (2016) and Tagasovska et al. (2020),
with wider ranges of causes and noises. The misspecified families model observational and
experimental measurements: several unobserved causes, a nonlinear measurement scale, confounding,
selection, measurement error, rounding and outliers. All probabilities and ranges are modelling
choices.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit

from sepset.runtime.arrays import Floats

Pair = tuple[Floats, Floats]
"""A cause and its effect."""
Mechanism = Callable[[Floats, Generator], Pair]
"""Maps a standardized cause to the observed pair."""

_MIN_LEVEL_COUNT = 3  # `direction` gives no verdict on a binary column
_FOURIER_FEATURE_COUNT = 40


def simulate_pair(family: str, row_count: int, rng: Generator) -> Pair:
    """Return a standardized cause and effect from one of FAMILIES."""
    while True:
        cause, effect = FAMILIES[family](row_count, rng)
        if min(len(np.unique(cause)), len(np.unique(effect))) >= _MIN_LEVEL_COUNT:
            return _standardize(cause), _standardize(effect)


def _standardize(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1.0)


def _sample_log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _sample_sign(rng: Generator) -> int:
    return int(rng.choice([-1, 1]))


def _sample_gaussian_process(inputs: list[Floats], rng: Generator) -> Floats:
    """Sample a Gaussian process with length scale 1, by random Fourier features."""
    angles = np.column_stack(inputs) @ rng.normal(size=(len(inputs), _FOURIER_FEATURE_COUNT))
    features = np.cos(angles + rng.uniform(0, 2 * np.pi, _FOURIER_FEATURE_COUNT))
    return features @ rng.normal(size=_FOURIER_FEATURE_COUNT) / np.sqrt(_FOURIER_FEATURE_COUNT / 2)


def _sample_warped_gaussian(row_count: int, rng: Generator) -> Floats:
    """Apply a random increasing function to a Gaussian sample."""
    grid = np.linspace(-5, 5, 200)
    warped_grid = np.cumsum(np.exp(_sample_gaussian_process([grid / rng.gamma(5, 0.12)], rng)))
    return _standardize(np.interp(rng.normal(size=row_count), grid, warped_grid))


def _sample_continuous(row_count: int, rng: Generator) -> Floats:
    """Sample a standardized variable from a random continuous distribution."""
    match rng.choice(6, p=[0.3, 0.1, 0.1, 0.05, 0.25, 0.2]):
        case 0:
            values = rng.normal(size=row_count)
        case 1:
            values = rng.uniform(size=row_count)
        case 2:
            values = rng.gamma(_sample_log_uniform(1, 10, rng), size=row_count) * _sample_sign(rng)
        case 3:
            values = rng.standard_t(rng.uniform(3, 8), row_count)
        case 4:
            values = _sample_warped_gaussian(row_count, rng)
        case _:
            inputs = _sample_warped_gaussian(row_count, rng) / rng.gamma(2, 1.5)
            values = _standardize(_sample_gaussian_process([inputs], rng))
            values += rng.normal(0, 0.05, row_count)
    return _standardize(values)


def _apply_smooth_function(x: Floats, rng: Generator) -> Floats:
    """Apply a random Gaussian process or sigmoid, and standardize the result."""
    if rng.random() < 0.5:
        return _standardize(_sample_gaussian_process([x / _sample_log_uniform(0.5, 3, rng)], rng))
    shifted = _sample_log_uniform(0.5, 4, rng) * (x + rng.uniform(-1.5, 1.5))
    return _standardize(shifted / (1 + np.abs(shifted))) * _sample_sign(rng)


def _add_measurement_error(values: Floats, mean_scale: float, rng: Generator) -> Floats:
    return _standardize(values) + rng.normal(0, rng.gamma(2, mean_scale / 2), len(values))


def _round_to_random_grid(values: Floats, rng: Generator) -> Floats:
    return np.round(_standardize(values) / _sample_log_uniform(0.02, 0.8, rng) + rng.random())


def _add_outliers(values: Floats, rng: Generator) -> Floats:
    """Add gross errors to some rows, or replace them by a missing-value code."""
    values = _standardize(values)
    is_outlier = rng.random(len(values)) < _sample_log_uniform(0.002, 0.03, rng)
    if rng.random() < 0.3:
        return np.where(is_outlier, values.min() - rng.uniform(0, 3), values)
    return values + is_outlier * rng.normal(0, _sample_log_uniform(2, 10, rng), len(values))


def _simulate_idealized_pair(mechanism: Mechanism, row_count: int, rng: Generator) -> Pair:
    x, y = mechanism(_sample_continuous(row_count, rng), rng)
    if rng.random() < 0.15:
        distort_x, distort_y = (
            _round_to_random_grid if uniform < 0.6 else _add_outliers for uniform in rng.random(2)
        )
        return distort_x(x, rng), distort_y(y, rng)
    return x, y


def _simulate_independent(x: Floats, rng: Generator) -> Pair:
    return x, _sample_continuous(len(x), rng)


def _simulate_linear_gaussian(x: Floats, rng: Generator) -> Pair:
    x = rng.normal(size=len(x))
    return x, x + rng.normal(0, _sample_log_uniform(0.2, 2, rng), len(x))


def _simulate_linear(x: Floats, rng: Generator) -> Pair:
    return x, x + _sample_log_uniform(0.2, 2, rng) * _sample_continuous(len(x), rng)


def _simulate_additive(x: Floats, rng: Generator) -> Pair:
    noise = _sample_log_uniform(0.1, 1.5, rng) * _sample_continuous(len(x), rng)
    return x, _apply_smooth_function(x, rng) + noise


def _simulate_location_scale(x: Floats, rng: Generator) -> Pair:
    mean = _apply_smooth_function(x, rng)
    scale = mean if rng.random() < 0.5 else _apply_smooth_function(x, rng)
    scale = scale - scale.min() + _sample_log_uniform(0.1, 2, rng)
    scale *= _sample_log_uniform(0.1, 1.2, rng) / scale.mean()
    return x, mean + scale * _sample_continuous(len(x), rng)


def _simulate_multiplicative(x: Floats, rng: Generator) -> Pair:
    mean = _apply_smooth_function(x, rng)
    mean -= mean.min() - rng.uniform(-2, 1)
    if rng.random() < 0.5:
        return x, mean * rng.uniform(rng.uniform(0, 0.6), 1, len(x))
    log_noise = 2 * np.tanh(_sample_continuous(len(x), rng) / 2)
    return x, mean * np.exp(_sample_log_uniform(0.1, 0.6, rng) * log_noise)


def _simulate_post_nonlinear(x: Floats, rng: Generator) -> Pair:
    mean = _standardize(x + _sample_log_uniform(0.1, 2, rng) * _apply_smooth_function(x, rng))
    y = _standardize(mean + _sample_log_uniform(0.2, 1.5, rng) * _sample_continuous(len(x), rng))
    return x, np.exp(rng.uniform(-0.7, 0.7) * np.clip(y, -5, 5))


def _apply_joint_function(x: Floats, other_causes: list[Floats], rng: Generator) -> Floats:
    return _sample_gaussian_process([x / (0.3 + rng.gamma(2, 1.2)), *other_causes], rng)


def _simulate_non_additive(x: Floats, rng: Generator) -> Pair:
    noise = _sample_continuous(len(x), rng) / (1 + rng.gamma(2, 8))
    return x, _apply_joint_function(x, [noise], rng)


def _simulate_measurement_error(x: Floats, rng: Generator) -> Pair:
    x, y = _simulate_non_additive(x, rng)
    error_scale = _sample_log_uniform(0.05, 0.25, rng)
    return _add_measurement_error(x, error_scale, rng), _add_measurement_error(y, error_scale, rng)


def _simulate_low_noise(x: Floats, rng: Generator) -> Pair:
    noise = _sample_continuous(len(x), rng) / _sample_log_uniform(20, 300, rng)
    y = _apply_joint_function(x, [noise], rng)
    return _add_measurement_error(x, 0.02, rng), _add_measurement_error(y, 0.02, rng)


def _simulate_confounded(x: Floats, rng: Generator) -> Pair:
    confounder, noise = _sample_continuous(len(x), rng), _sample_continuous(len(x), rng)
    confounding = _sample_log_uniform(0.05, 0.5, rng) * _apply_smooth_function(confounder, rng)
    x = _standardize(x + confounding)
    other_causes = [values / (2 + rng.gamma(2, 10)) for values in (confounder, noise)]
    y = _apply_joint_function(x, other_causes, rng)
    error_scale = _sample_log_uniform(0.05, 0.25, rng)
    return _add_measurement_error(x, error_scale, rng), _add_measurement_error(y, error_scale, rng)


def _sample_designed_cause(row_count: int, rng: Generator) -> Floats:
    """Sample the levels of an experiment, with linear, geometric or irregular spacing."""
    level_count = round(_sample_log_uniform(3, 60, rng))
    levels = np.linspace(0, 1, level_count)
    match rng.choice(3, p=[0.6, 0.2, 0.2]):
        case 1:
            levels = _sample_log_uniform(3, 100, rng) ** levels
        case 2:
            levels = rng.exponential(size=level_count).cumsum()
    probabilities = rng.dirichlet(np.full(level_count, _sample_log_uniform(1, 100, rng)))
    return rng.choice(levels, row_count, p=probabilities)


def _sample_bounded_cause(row_count: int, rng: Generator) -> Floats:
    return rng.beta(*sorted(_sample_log_uniform(0.7, 5, rng) for _ in range(2)), row_count)


def _sample_count_cause(row_count: int, rng: Generator) -> Floats:
    shape, mean = _sample_log_uniform(1, 20, rng), _sample_log_uniform(1.5, 40, rng)
    return rng.poisson(rng.gamma(shape, mean / shape, row_count)).astype(float)


def _sample_skewed_cause(row_count: int, rng: Generator) -> Floats:
    """Sample a positive variable, which may be zero-inflated."""
    if rng.random() < 0.5:
        values = rng.gamma(_sample_log_uniform(0.7, 8, rng), size=row_count)
    else:
        values = rng.lognormal(0, rng.uniform(0.15, 0.9), row_count)
    if rng.random() < 0.25:
        values[rng.random(row_count) < rng.uniform(0.05, 0.5)] = 0
    return values


def _sample_clustered_cause(row_count: int, rng: Generator) -> Floats:
    cluster_count = rng.integers(2, 7)
    labels = rng.choice(cluster_count, row_count, p=rng.dirichlet(np.full(cluster_count, 3.0)))
    scales = _sample_log_uniform(0.1, 0.7, rng) * rng.lognormal(0, 0.4, cluster_count)
    return rng.normal(rng.normal(size=cluster_count)[labels], scales[labels])


def _sample_autoregressive(row_count: int, rng: Generator) -> Floats:
    coefficient = 1 - _sample_log_uniform(0.01, 0.5, rng)
    return _standardize(lfilter([1], [1, -coefficient], rng.normal(size=row_count)))


def _sample_seasonal_cause(row_count: int, rng: Generator) -> Floats:
    phase = np.linspace(0, 2 * np.pi * _sample_log_uniform(1, 10, rng), row_count)
    noise = _sample_log_uniform(0.1, 1, rng) * _sample_autoregressive(row_count, rng)
    return np.sin(phase + rng.uniform(0, 2 * np.pi)) + noise


def _sample_endogenous_cause(row_count: int, rng: Generator) -> Floats:
    """Sample a cause that is itself an effect, so that both marginals have the same prior."""
    return _simulate_response(_standardize(_sample_bounded_cause(row_count, rng)), rng)


def _apply_response_function(x: Floats, rng: Generator) -> Floats:
    """Apply a random dose-response function, and standardize the result."""
    dose = (x - x.min()) / (np.quantile(x, 0.98) - x.min() or 1.0)
    match rng.choice(7, p=[0.3, 0.14, 0.12, 0.14, 0.1, 0.08, 0.12]):
        case 0:
            response = dose
        case 1:  # Michaelis-Menten
            response = dose / (dose + _sample_log_uniform(0.05, 1.5, rng))
        case 2:
            response = np.exp(-_sample_log_uniform(1, 8, rng) * dose)
        case 3:
            response = (dose + _sample_log_uniform(0.02, 1, rng)) ** rng.uniform(-1, 3)
        case 4:
            response = expit(_sample_log_uniform(3, 15, rng) * (dose - rng.uniform(0.2, 0.8)))
        case 5:  # unimodal
            response = np.exp(-(((dose - rng.uniform(0.2, 0.9)) / rng.uniform(0.2, 0.8)) ** 2))
        case _:
            response = x + _sample_log_uniform(0.2, 2, rng) * _apply_smooth_function(x, rng)
    return _standardize(response) * _sample_sign(rng)


def _sample_unobserved_causes(row_count: int, rng: Generator) -> Floats:
    """Sample the standardized sum of one to four independent variables."""
    samplers = _sample_continuous, _sample_skewed_cause, _sample_clustered_cause
    total = rng.normal(0, rng.random(), row_count)
    for index in rng.choice(len(samplers), rng.integers(1, 5), p=[0.6, 0.25, 0.15]):
        total += rng.normal() * _standardize(samplers[index](row_count, rng))
    if rng.random() < 0.15:
        total += _sample_autoregressive(row_count, rng)
    return _standardize(total)


def _apply_measurement_scale(latent: Floats, rng: Generator) -> Floats:
    """Apply a random inverse link function to a standardized variable."""
    latent = latent.clip(-6, 6)
    match rng.choice(6, p=[0.42, 0.3, 0.1, 0.06, 0.07, 0.05]):
        case 0:
            return latent
        case 1:
            return np.exp(_sample_log_uniform(0.15, 1.1, rng) * latent)
        case 2:
            return expit(_sample_log_uniform(0.5, 2, rng) * latent + rng.normal())
        case 3:  # censored at a limit of detection
            return np.maximum(latent, rng.uniform(-2, -0.2))
        case 4:
            rate = _sample_log_uniform(1.5, 50, rng) * np.exp(rng.uniform(0.2, 0.8) * latent)
            return rng.poisson(rate).astype(float)
        case _:  # an ordinal scale
            thresholds = np.linspace(-1.7, 1.7, rng.integers(3, 11)) + rng.normal(0, 0.5)
            return np.digitize(latent, thresholds).astype(float)


def _simulate_response(x: Floats, rng: Generator, confounding: Floats | float = 0.0) -> Floats:
    """Combine a response to `x` with unobserved causes, on a random measurement scale."""
    mean = _apply_response_function(x, rng)
    noise = _standardize(_sample_unobserved_causes(len(x), rng) + confounding)
    noise_scale = float(np.clip(rng.lognormal(np.log(0.9), 0.9), 0.05, 6))
    match rng.choice(3, p=[0.6, 0.25, 0.15]):
        case 1:  # a positive response with a constant coefficient of variation
            mean = mean - mean.min() + _sample_log_uniform(0.1, 4, rng)
            log_scale = min(noise_scale / mean.mean(), 1.0)
            return mean * np.exp(log_scale * noise.clip(-5, 5))
        case 2:  # an interaction with an unobserved cause
            mean = mean * (1 + rng.uniform(0.1, 0.6) * _sample_continuous(len(x), rng))
    return _apply_measurement_scale(_standardize(mean + noise_scale * noise), rng)


def _record_values(values: Floats, rng: Generator) -> Floats:
    """Add outliers and rounding, with the same probabilities for a cause and an effect."""
    if rng.random() < 0.15:
        values = _add_outliers(values, rng)
    if rng.random() < 0.4:
        values = _round_to_random_grid(values, rng)
    return values


def _simulate_misspecified_pair(
    sample_cause: Callable[[int, Generator], Floats],
    row_count: int,
    rng: Generator,
    *,
    is_continuous: bool = True,
) -> Pair:
    x = _standardize(sample_cause(row_count, rng))
    confounding: Floats | float = 0.0
    if rng.random() < 0.5:
        # A variable that depends on x and affects y, as a confounder or a mediator does.
        covariate = _standardize(x + _sample_log_uniform(0.7, 4, rng) * rng.normal(size=row_count))
        if rng.random() < 0.4:
            covariate = _standardize((covariate > rng.uniform(-1, 1)).astype(float))
        confounding = rng.normal(0, 0.8) * covariate
    y = _simulate_response(x, rng, confounding)
    if is_continuous and rng.random() < 0.3:
        x = _add_measurement_error(x, _sample_log_uniform(0.05, 0.4, rng), rng)
    return _record_values(x, rng), _record_values(y, rng)


def _simulate_latent_pair(row_count: int, rng: Generator) -> Pair:
    """Simulate a relation between latent variables, each observed on a random scale."""
    x = _sample_unobserved_causes(row_count, rng)
    y = _simulate_response(x, rng)
    return _record_values(_apply_measurement_scale(x, rng), rng), _record_values(y, rng)


def _sample_any_cause(row_count: int, rng: Generator) -> Floats:
    samplers = (
        _sample_bounded_cause,
        _sample_skewed_cause,
        _sample_clustered_cause,
        _sample_seasonal_cause,
        _sample_continuous,
    )
    return _standardize(samplers[rng.integers(len(samplers))](row_count, rng))


def _simulate_proxy_pair(row_count: int, rng: Generator) -> Pair:
    """Simulate a cause that is observed only through a noisy proxy."""
    x = _sample_any_cause(row_count, rng)
    proxy = x + _sample_log_uniform(0.2, 1, rng) * _sample_unobserved_causes(row_count, rng)
    proxy = _apply_measurement_scale(_standardize(proxy), rng)
    return _record_values(proxy, rng), _record_values(_simulate_response(x, rng), rng)


def _simulate_strongly_confounded_pair(row_count: int, rng: Generator) -> Pair:
    """Simulate an effect that responds to a mixture of the cause and a cause of the cause."""
    confounder = _sample_any_cause(row_count, rng)
    x = _standardize(_simulate_response(confounder, rng))
    direct_fraction = rng.uniform(0.1, 0.7)
    confounding = np.sign(x @ confounder) * confounder
    dose = _standardize(direct_fraction * x + (1 - direct_fraction) * confounding)
    return _record_values(x, rng), _record_values(_simulate_response(dose, rng), rng)


def _simulate_selected_pair(row_count: int, rng: Generator) -> Pair:
    """Simulate a sample whose inclusion depends on both variables."""
    population_size = round(row_count * rng.uniform(1.1, 2))
    x, y = _simulate_misspecified_pair(_sample_any_cause, population_size, rng)
    propensity = rng.normal(size=2) @ np.array([_standardize(x), _standardize(y)])
    rows = np.argsort(propensity + rng.normal(0, rng.random(), population_size))[:row_count]
    return x[rows], y[rows]


def _simulate_pooled_pair(row_count: int, rng: Generator) -> Pair:
    """Simulate subpopulations that differ in both the cause and the mechanism."""
    x = _sample_any_cause(row_count, rng)
    group_count = rng.integers(2, 5)
    labels = rng.choice(group_count, row_count, p=rng.dirichlet(np.full(group_count, 3.0)))
    x = _standardize(x + rng.normal(0, 0.7, group_count)[labels])
    y = _standardize(_simulate_response(x, rng))
    y = (y - y.min()) * rng.lognormal(0, 0.3, group_count)[labels]
    return _record_values(x, rng), _record_values(y, rng)


_MECHANISMS: dict[str, Mechanism] = {
    "linear": _simulate_linear,
    "additive": _simulate_additive,
    "location-scale": _simulate_location_scale,
    "multiplicative": _simulate_multiplicative,
    "post-nonlinear": _simulate_post_nonlinear,
    "non-additive": _simulate_non_additive,
    "measurement error": _simulate_measurement_error,
    "low noise": _simulate_low_noise,
    "confounded": _simulate_confounded,
    "linear Gaussian": _simulate_linear_gaussian,
    "independent": _simulate_independent,
}
IDEALIZED_FAMILIES = {
    name: partial(_simulate_idealized_pair, mechanism) for name, mechanism in _MECHANISMS.items()
}
MISSPECIFIED_FAMILIES: dict[str, Callable[[int, Generator], Pair]] = {
    "designed cause": partial(
        _simulate_misspecified_pair, _sample_designed_cause, is_continuous=False
    ),
    "count cause": partial(_simulate_misspecified_pair, _sample_count_cause, is_continuous=False),
    "bounded cause": partial(_simulate_misspecified_pair, _sample_bounded_cause),
    "skewed cause": partial(_simulate_misspecified_pair, _sample_skewed_cause),
    "clustered cause": partial(_simulate_misspecified_pair, _sample_clustered_cause),
    "seasonal cause": partial(_simulate_misspecified_pair, _sample_seasonal_cause),
    "continuous cause": partial(_simulate_misspecified_pair, _sample_continuous),
    "endogenous cause": partial(_simulate_misspecified_pair, _sample_endogenous_cause),
    "latent cause": _simulate_latent_pair,
    "proxy cause": _simulate_proxy_pair,
    "strong confounding": _simulate_strongly_confounded_pair,
    "selection bias": _simulate_selected_pair,
    "pooled groups": _simulate_pooled_pair,
}
FAMILIES = IDEALIZED_FAMILIES | MISSPECIFIED_FAMILIES
