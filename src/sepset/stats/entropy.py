"""The differential entropy of a sample."""

import numpy as np

from sepset.runtime.arrays import Floats, Ints


def estimate_entropy(values: Floats, resolution: float) -> float:
    """Estimate the entropy, in nats, from the m-spacings of the order statistics.

    Structure below `resolution` is ignored, which keeps the estimate finite under ties.
    """
    sample_size = len(values)
    half_window = round(sample_size**0.5)
    sorted_values, ranks = np.sort(values), np.arange(sample_size)
    lower = np.maximum(ranks - half_window, 0)
    upper = np.minimum(ranks + half_window, sample_size - 1)
    min_spacings = resolution * (upper - lower) / sample_size
    spacings = np.hypot(sorted_values[upper] - sorted_values[lower], min_spacings)
    # harmonic[k] equals digamma(k + 1), up to a constant that cancels.
    harmonic = np.concatenate([[0.0], np.cumsum(1 / np.arange(1, sample_size + 1))])
    return float(np.mean(np.log(spacings) - harmonic[upper - lower - 1]) + harmonic[sample_size])


def dither_ties(values: Floats, rows: Ints, rng: np.random.Generator) -> Floats:
    """Return `values[rows]`, with centered uniform noise added to each tied value.

    The width of the noise is the distance to the nearest distinct value.
    """
    levels, counts = np.unique(values, return_counts=True)
    spacings = np.diff(levels, prepend=-np.inf, append=np.inf)
    widths = np.where(counts > 1, np.minimum(spacings[:-1], spacings[1:]), 0.0)
    dithered: Floats = values[rows]
    dithered += widths[levels.searchsorted(dithered)] * rng.uniform(-0.5, 0.5, len(rows))
    return dithered
