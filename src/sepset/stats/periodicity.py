"""Detection of seasons as lines in the spectrum of a series."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sepset.runtime.arrays import Floats

FAMILY_LEVEL = 0.001
"""The probability of a false line, by Bonferroni over the series and the frequencies."""
MIN_CYCLE_COUNT = 3
"""A slower oscillation cannot be told from a trend."""
MAX_LINE_COUNT = 12

_OVERSAMPLING = 8
_FLANK = np.arange(3, 13)  # Fourier steps; the main lobe of the Hann taper is 2 steps wide
_FLANK_DEGREES_OF_FREEDOM = 10  # of the mean over one flank, which the taper correlates


def find_spectral_lines(series: Floats) -> Floats:
    """Return the frequencies, in cycles per step, at which some row of `series` has a line.

    Each periodogram ordinate is compared with the higher of its two flanks, so that neither
    autocorrelation nor a trend gives a line. `series` is centered, and has no missing value.
    """
    series_count, step_count = series.shape
    indices = np.arange(MIN_CYCLE_COUNT, step_count // 2 + 1)
    if not series_count or step_count <= 2 * (_FLANK[-1] + 1):
        return np.empty(0)
    taper = np.hanning(step_count + 2)[1:-1]
    log_level = math.log(FAMILY_LEVEL / (series_count * len(indices)))
    # The tail of F(2, d) is (1 + 2 x / d) ** (-d / 2). The maximum of two flanks has about 2 d.
    threshold = _FLANK_DEGREES_OF_FREEDOM * math.expm1(-log_level / _FLANK_DEGREES_OF_FREEDOM)
    power = abs(np.fft.fft(series * taper)) ** 2
    padded = np.concatenate([power[:, -_FLANK[-1] :], power], axis=1)
    flank_sums = sliding_window_view(padded, len(_FLANK), axis=1) @ np.ones(len(_FLANK))
    lower, upper = flank_sums[:, indices], flank_sums[:, indices + _FLANK[0] + _FLANK[-1]]
    all_ratios = len(_FLANK) * power[:, indices] / np.maximum(lower, upper).clip(min=1e-12)
    has_line, ratios = all_ratios.max(axis=1) > threshold, all_ratios.max(axis=0)
    fine_power = np.zeros(_OVERSAMPLING * step_count // 2 + 1)
    for values in series[has_line] * taper:
        fine_power += abs(np.fft.rfft(values, _OVERSAMPLING * step_count)) ** 2
    frequencies: list[float] = []
    while ratios.max() > threshold and len(frequencies) < MAX_LINE_COUNT:
        index = int(indices[ratios.argmax()])
        ratios[abs(indices - index) < _FLANK[0]] = 0
        frequencies.append(_locate_peak(fine_power, index) / step_count)
    return np.sort(frequencies)


def _locate_peak(fine_power: Floats, index: int) -> float:
    """Return the position of the maximum within one Fourier step of `index`, in such steps."""
    start = (index - 1) * _OVERSAMPLING
    peak = start + int(fine_power[start : start + 2 * _OVERSAMPLING + 1].argmax())
    if peak + 1 == len(fine_power):
        return peak / _OVERSAMPLING
    left, middle, right = fine_power[peak - 1 : peak + 2]
    offset = np.clip((left - right) / (2 * min(left - 2 * middle + right, -1e-300)), -1, 1)
    return float(peak + offset) / _OVERSAMPLING


def build_harmonics(frequencies: Floats, steps: Floats) -> Floats:
    """Return a cosine and a sine of each frequency at `steps`, as rows."""
    phases = 2 * np.pi * np.outer(frequencies, steps)
    return np.concatenate([np.cos(phases), np.sin(phases)])
