"""Random causal mechanisms: each samples a variable from its parents and its noise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sepset.runtime.arrays import Floats, Ints

MECHANISMS = ("linear", "nonlinear", "discrete", "mixed")

NOISE_SAMPLERS: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "gaussian": lambda rng, row_count: rng.standard_normal(row_count),
    "uniform": lambda rng, row_count: rng.uniform(-(3**0.5), 3**0.5, row_count),
    "laplace": lambda rng, row_count: rng.laplace(0, 0.5**0.5, row_count),
    "exponential": lambda rng, row_count: rng.standard_exponential(row_count) - 1,
    "student_t": lambda rng, row_count: rng.standard_t(5, row_count) * 0.6**0.5,
}
"""Each distribution has mean 0 and variance 1."""

# All grow at most linearly, so that the tails stay bounded along a long directed path.
_NONLINEAR_FUNCTIONS: tuple[Callable[[Floats], Floats], ...] = (
    lambda x: np.tanh(2 * x),
    lambda x: np.sin(1.5 * x),
    lambda x: np.exp(-x * x),
    lambda x: np.sqrt(1 + 4 * x * x),
    lambda x: np.logaddexp(0, 3 * x),
    lambda x: x - 1.5 * np.tanh(1.5 * x),
)


@dataclass(frozen=True)
class MechanismConfig:
    """The parameter ranges of random mechanisms, in units of the noise standard deviation.

    The values are empirical. Stronger signals make edges easier to detect, but bring children
    closer to deterministic functions of their parents. Any change alters the data of every seed.
    """

    min_weight: float = 0.3
    max_weight: float = 1.0
    """The range of the absolute edge weights."""
    nonlinear_weight_offset: float = 0.5
    """Added to each absolute weight, so that the nonlinearity is detectable above the noise."""
    max_input_shift: float = 0.5
    """The range of the random shift of a standardized parent, before the nonlinear function."""
    categorical_noise_scale: float = 0.5
    """The noise standard deviation of the latent score of a categorical variable."""
    max_level_count: int = 4
    max_level_frequency_ratio: float = 2.0
    """The largest ratio between the frequencies of two levels of one variable."""


CONFIG = MechanismConfig()


@dataclass(frozen=True)
class SampledColumn:
    """The sampled values of one variable. Those of a categorical variable are level codes."""

    values: Floats | Ints
    level_count: int = 0

    @property
    def is_categorical(self) -> bool:
        return self.level_count > 0


def sample_weights(parent_count: int, rng: np.random.Generator) -> Floats:
    """Sample edge weights with a random sign and a magnitude bounded away from 0."""
    magnitudes = rng.uniform(CONFIG.min_weight, CONFIG.max_weight, parent_count)
    return np.copysign(magnitudes, rng.random(parent_count) - 0.5)


def sample_linear(
    parents: Sequence[SampledColumn], weights: Floats, noise: Floats, rng: np.random.Generator
) -> SampledColumn:
    """Add the weighted `parents` to `noise`. A categorical parent adds an offset per level."""
    values = noise.copy()
    for parent, weight in zip(parents, weights, strict=True):
        values += weight * (_encode_parent(parent, rng) if parent.is_categorical else parent.values)
    return SampledColumn(values)


def sample_nonlinear(
    parents: Sequence[SampledColumn], weights: Floats, noise: Floats, rng: np.random.Generator
) -> SampledColumn:
    """Add a random smooth nonlinear function of each of `parents` to `noise`."""
    values = noise.copy()
    for parent, weight in zip(parents, weights, strict=True):
        function = _NONLINEAR_FUNCTIONS[rng.integers(len(_NONLINEAR_FUNCTIONS))]
        sign = rng.choice([-1, 1])
        shift = rng.uniform(-CONFIG.max_input_shift, CONFIG.max_input_shift)
        amplitude = weight + np.sign(weight) * CONFIG.nonlinear_weight_offset
        values += amplitude * standardize_values(
            function(sign * standardize_values(parent.values) + shift)
        )
    return SampledColumn(values)


def sample_categorical(
    parents: Sequence[SampledColumn], weights: Floats, noise: Floats, rng: np.random.Generator
) -> SampledColumn:
    """Discretize a linear latent score at random quantiles, and permute the level codes.

    Unlike a random conditional probability table, this gives every parent a main effect.
    """
    latent_scores = noise * CONFIG.categorical_noise_scale
    for parent, weight in zip(parents, weights, strict=True):
        amplitude = (weight + np.sign(weight)) / 2  # the magnitude moves halfway to 1
        latent_scores += amplitude * _encode_parent(parent, rng)
    level_count = int(rng.integers(2, CONFIG.max_level_count + 1))
    cumulative_weights = np.cumsum(rng.uniform(1, CONFIG.max_level_frequency_ratio, level_count))
    thresholds = np.quantile(latent_scores, cumulative_weights[:-1] / cumulative_weights[-1])
    codes = rng.permutation(level_count)[np.searchsorted(thresholds, latent_scores)]
    return SampledColumn(codes, level_count)


def standardize_values(values: Floats | Ints) -> Floats:
    """Shift and scale `values` to mean 0 and variance 1. A constant becomes 0."""
    centered_values: Floats = values - values.mean()
    return centered_values / compute_scale(values)


def compute_scale(values: Floats | Ints) -> float:
    """Return the standard deviation of `values`, or 1 if they are constant."""
    return float(values.std()) or 1.0


def _encode_parent(parent: SampledColumn, rng: np.random.Generator) -> Floats:
    """Standardize `parent`. Levels get equally spaced scores, in a new random order per call."""
    if parent.is_categorical:
        return standardize_values(rng.permutation(parent.level_count)[parent.values.astype(int)])
    return standardize_values(parent.values)
