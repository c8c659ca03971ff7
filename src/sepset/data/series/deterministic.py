"""Trends and seasons: the functions of time that would make unrelated series dependent."""

import math
from typing import NamedTuple

import numpy as np

from sepset.data.dependence.serial import remove_projection
from sepset.data.series.timeline import Timeline
from sepset.runtime.arrays import Floats, Ints
from sepset.stats.periodicity import MIN_CYCLE_COUNT, build_harmonics, find_spectral_lines
from sepset.stats.tails import compute_chi_square_log_p

FAMILY_LEVEL = 1e-4
"""Over all series and terms. Under a unit root the level is higher, which costs only the degrees
of freedom of the term."""
OWN_LAG_COUNT = 3
"""A term must be significant given this many of the series' own lags."""
MIN_VARIANCE_FRACTION = 0.01
"""A term that explains less in every series changes no correlation by more than this."""
MIN_SLOW_CYCLE_FRACTION = 0.75
"""Of the slow variation around the trend. In persistent noise, a chance cycle can explain half."""
MAX_HARMONIC_COUNT = 6  # spans any monthly pattern
MAX_STEP_COUNT = 1 << 16
"""Of the periodogram, and of the rows in each test."""
_SLOW_CYCLE_BIN_COUNT = 50  # 5 per cycle
_CELLS_PER_BATCH = 1 << 21
_RIDGE = 1e-10  # a sine at the Nyquist frequency is zero


class DeterministicTerms(NamedTuple):
    """A polynomial trend of degree `trend_degree`, and sinusoids."""

    trend_degree: int
    frequencies: Floats
    """Cycles per step."""

    def evaluate(self, steps: Ints, last_step: int) -> Floats:
        """Return the constant, the trend and the harmonics at `steps`, as rows."""
        trend = np.polynomial.legendre.legvander(2 * steps / last_step - 1, self.trend_degree).T
        return np.concatenate([trend, build_harmonics(self.frequencies, steps.astype(float))])


def find_deterministic_terms(columns: list[Floats], timeline: Timeline) -> DeterministicTerms:
    """Return the trend and the seasons that are significant in any of `columns`."""
    last_step = int(timeline.steps.max())
    rows = timeline.find_window_rows(OWN_LAG_COUNT)
    if not len(rows := rows[:: 1 + len(rows) // MAX_STEP_COUNT]):
        return DeterministicTerms(0, np.empty(0))
    frequencies = _list_candidate_frequencies(columns, timeline)
    candidates = DeterministicTerms(2, frequencies).evaluate(timeline.steps[rows], last_step)
    count = len(frequencies)
    terms = [[1], [2], *([3 + index, 3 + count + index] for index in range(count))]
    lagged_rows = np.array([timeline.find_lagged_rows(rows, k) for k in range(OWN_LAG_COUNT + 1)])
    log_level = math.log(FAMILY_LEVEL / (len(terms) * len(columns) or 1))
    is_significant = np.zeros(len(terms), np.bool_)
    batch_size = 1 + _CELLS_PER_BATCH // (candidates.size + lagged_rows.size + 1)
    for start in range(0, len(columns), batch_size):
        windows = np.array(
            [column.take(lagged_rows) for column in columns[start : start + batch_size]]
        )
        windows[:, lagged_rows < 0] = np.nan
        deviances = _compute_term_deviances(windows, candidates, terms)
        log_p = map(compute_chi_square_log_p, deviances.tolist(), map(len, terms))
        is_significant |= np.array(list(log_p)) < log_level
    trend_degree = 2 if is_significant[1] else int(is_significant[0])
    return DeterministicTerms(trend_degree, frequencies[is_significant[2:]])


def _compute_term_deviances(windows: Floats, candidates: Floats, terms: list[list[int]]) -> Floats:
    """Return the largest deviance of each term, given the other terms and the own lags.

    `windows` has the shape (series, lags, rows).
    """
    is_complete = ~np.isnan(windows.sum(axis=1))
    row_counts, regressor_count = is_complete.sum(axis=1), len(candidates) + OWN_LAG_COUNT
    windows = (
        windows[:, ::-1]
        - windows[np.arange(len(windows)), 0, is_complete.argmax(axis=1), None, None]
    )
    grams = np.empty((len(windows), regressor_count + 1, regressor_count + 1))
    shared, own = slice(len(candidates)), slice(len(candidates), None)
    grams[:, shared, shared] = candidates @ candidates.T
    for index in np.flatnonzero(row_counts < is_complete.shape[1]):
        windows[index][:, ~is_complete[index]] = 0
        grams[index, shared, shared] = candidates * is_complete[index] @ candidates.T
    windows /= np.fmax(abs(windows[:, -1]).max(axis=1), 1e-100)[:, None, None]
    grams[:, own, shared], grams[:, own, own] = windows @ candidates.T, windows @ windows.mT
    grams[:, shared, own] = grams[:, own, shared].mT
    is_testable = (row_counts > 2 * regressor_count) & windows[:, -1].any(axis=1)
    grams, row_counts = grams[is_testable], row_counts[is_testable]
    grams += _RIDGE * row_counts[:, None, None] * np.eye(regressor_count + 1)

    def compute_residual_sums(regressors: list[int]) -> Floats:
        indices = [*regressors, regressor_count]
        return 1 / np.linalg.inv(grams[:, indices][:, :, indices])[:, -1, -1]

    everything = list(range(regressor_count))
    full_sums, total_sums = compute_residual_sums(everything), compute_residual_sums([0])
    deviances = np.zeros(len(terms))
    for term_index, term in enumerate(terms):
        is_large = 1 - compute_residual_sums([0, *term]) / total_sums > MIN_VARIANCE_FRACTION
        reduced_sums = compute_residual_sums([each for each in everything if each not in term])
        gains = (row_counts - regressor_count) * np.log(reduced_sums / full_sums)
        deviances[term_index] = gains[is_large].max(initial=0)
    return deviances


def _list_candidate_frequencies(columns: list[Floats], timeline: Timeline) -> Floats:
    """Return the harmonics of the calendar, and the other lines in the spectra of `columns`."""
    step_count = int(timeline.steps.max()) + 1
    candidates = [
        harmonic / period
        for period in timeline.calendar_periods
        for harmonic in range(1, min(int(period / 2 + 1e-6), MAX_HARMONIC_COUNT) + 1)
        if period <= step_count
    ]
    rows = np.flatnonzero(timeline.steps < MAX_STEP_COUNT)
    steps = timeline.steps[rows]
    counts = np.maximum(np.bincount(steps), 1)
    means = np.zeros((len(columns), len(counts)))
    for series, column in zip(means, columns, strict=True):
        is_observed = ~np.isnan(values := column[rows])
        if len(values := values[is_observed]):
            values -= values.mean()
            series[:] = np.bincount(steps[is_observed], values, len(counts)) / counts
    means /= abs(means).max(axis=1, keepdims=True) + 1e-300
    for frequency in [*find_spectral_lines(means), *_find_slow_cycle(means)]:
        # A period of whole steps is likely exact, and stays in phase over a longer series.
        if abs(frequency - 1 / round(1 / frequency)) * len(counts) < 0.1:
            frequency = 1 / round(1 / frequency)
        candidates.append(frequency)
    frequencies: list[float] = []
    for frequency in candidates:
        if all(abs(frequency - other) * step_count >= 1 - 1e-6 for other in frequencies):
            frequencies.append(frequency)
    return np.sort(frequencies)


def _find_slow_cycle(series: Floats) -> list[float]:
    """Return the frequency of a cycle that dominates some series, but is too slow for a line."""
    cycle_counts = np.arange(MIN_CYCLE_COUNT, 10, 0.05)
    if series.shape[1] < 10 * cycle_counts[-1] or not len(series):
        return []
    step_count = series.shape[1]
    bin_size = step_count // _SLOW_CYCLE_BIN_COUNT
    starts = bin_size * np.arange(step_count // bin_size, dtype=float)
    sums = series[:, : bin_size * len(starts)].reshape(len(series), -1, bin_size).sum(axis=2)
    sums = remove_projection(sums, np.vander(starts / step_count, 2).T)
    harmonics = build_harmonics(cycle_counts / step_count, starts)
    powers = ((sums @ harmonics.T) ** 2).reshape(len(series), 2, -1).sum(axis=1)
    fractions = 2 * powers / len(starts) / (np.vecdot(sums, sums)[:, None] + 1e-12)
    best_count = cycle_counts[fractions.max(axis=0).argmax()]
    return [best_count / step_count] if fractions.max() > MIN_SLOW_CYCLE_FRACTION else []


def remove_deterministic_terms(
    columns: list[Floats], timeline: Timeline, terms: DeterministicTerms
) -> None:
    """Subtract from each of `columns`, in place, its least-squares fit on `terms`, less its mean.

    All columns lose the same terms, so a linear model among them still holds.
    """
    steps, last_step = timeline.steps, int(timeline.steps.max())
    stride = 1 + len(steps) // (4 * MAX_STEP_COUNT)
    rows = np.random.default_rng(0).integers(stride, size=len(steps) // stride)
    rows += stride * np.arange(len(rows))  # jittered, so that the stride aliases no season
    design = terms.evaluate(steps[rows], last_step)
    all_coefficients = []
    for column in columns:
        is_observed = ~np.isnan(column[rows])
        observed = design[:, is_observed]
        gram, products = observed @ observed.T, observed @ column[rows][is_observed]
        all_coefficients.append(np.linalg.lstsq(gram, products, rcond=1e-10)[0][1:])
    for start in range(0, len(steps), MAX_STEP_COUNT):
        batch = slice(start, start + MAX_STEP_COUNT)
        design = terms.evaluate(steps[batch], last_step)[1:]
        for column, coefficients in zip(columns, all_coefficients, strict=True):
            column[batch] -= coefficients @ design
