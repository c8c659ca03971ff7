"""The null distribution of a stratified contingency statistic, given the margins of each stratum.

A stratum is sparse if it has an expected count below MIN_ASYMPTOTIC_COUNT. It contributes G, whose
mean and variance under permutation follow from the hypergeometric distribution of each cell.

The shape of the distribution comes from a sum of independent components. A sparse 2 x 2 stratum is
one component, which is exact. In a larger stratum, each cell with a small expected count is one:
G of the 2 x 2 table of that cell against the rest, weighted by the cell's share of the degrees of
freedom. All remaining variance belongs to one chi-square variable.
"""

import math
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.jit import int64, kernel, subroutine
from sepset.stats.tails import compute_chi_square_log_p, compute_saddlepoint_log_p

# These are module constants because the kernels read them. The suite `ci_tests` measures the level
# that they give.
MIN_ASYMPTOTIC_COUNT = 10.0
"""The expected count from which the series for the mean of a cell's G is accurate to 0.001."""
_MAX_NEGLIGIBLE_BIAS = 0.05
"""In standard deviations. Ignoring it raises a level of 0.05 by at most a tenth."""
_MIN_ACCURATE_LOG_P = -25.0
"""Below it, an upper bound replaces the p-value. No significance level in use is this small."""
_MIN_ATOM_PROBABILITY = 1e-12  # relative to the first atom; below exp(_MIN_ACCURATE_LOG_P)
_MAX_SADDLEPOINT_VARIANCE = 60.0
"""Empirical: above it, no single cell dominates the tail, and three moments describe it."""
_MIN_CHI_SQUARE_FRACTION = 0.1
"""Of the variance of a stratum above 2 x 2. Empirical: its components are approximate, and this
keeps every attainable G inside the support."""
_MIN_THIRD_CUMULANT_RATIO = 1.0  # to the variance; it is 4 for a chi-square variable
_MAX_TILT = 8.0  # the tilt diverges at the maximum of a bounded statistic
_MAX_NEWTON_ITERATIONS = 30
_TOLERANCE = 1e-7  # the rounding error of G, for up to 1e7 rows

_MAX_ATOM_COUNT = 4096
_MAX_ATOMS_PER_CELL = 64  # a Poisson count with mean 10 exceeds it with probability 1e-30
_PROBABILITY, _VALUE = range(2)
_WEIGHT, _MINIMUM, _ATOM_STOP = range(3)
_LINEAR_SCALE, _QUADRATIC_SCALE, _LINEAR_SUM, _QUADRATIC_SUM = range(4)


class StratifiedStatistic(NamedTuple):
    """Sums over the strata."""

    value: float
    degrees_of_freedom: float
    dense_mean: float
    """The null mean of the strata that are not sparse."""
    sparse_mean_bound: float
    """An upper bound on the null mean of the sparse strata."""
    margin_count: int
    """The used length of `NullScratch.margins`."""


class NullScratch(NamedTuple):
    """The buffers of one thread."""

    margins: Ints
    """For each sparse stratum: its height, its width, and its nonzero row and column totals."""
    atoms: Floats
    """The probability and the centered value of each outcome of each component."""
    components: Floats
    columns: Floats
    """The terms of `_add_stratum` for each column of one stratum."""


class _Cumulants(NamedTuple):
    mean: float
    variance: float
    third: float


def allocate_null_scratch(row_count: int, max_level_count: int) -> NullScratch:
    """Allocate the buffers for a table of `row_count` rows."""
    return NullScratch(
        margins=np.empty(3 * row_count + 2 * max_level_count + 2, np.int32),
        atoms=np.empty((_MAX_ATOM_COUNT + _MAX_ATOMS_PER_CELL, 2)),
        components=np.empty((_MAX_ATOM_COUNT + 1, 3)),
        columns=np.empty((max_level_count, 4)),
    )


@subroutine
def compute_null_log_p(statistic: StratifiedStatistic, scratch: NullScratch, logs: Floats) -> float:
    """Return the log p-value of `statistic`, or NaN if the margins determine its value.

    `logs[k]` is the logarithm of the count k, and 0 for k = 0.
    """
    value, degrees_of_freedom, dense_mean, sparse_mean_bound, margin_count = statistic
    if not degrees_of_freedom:
        return math.nan
    if margin_count:
        degrees_of_freedom = dense_mean + sparse_mean_bound
        ratio = max(value / degrees_of_freedom, 1.0)
        chernoff_log_p = degrees_of_freedom / 2 * (1 - ratio + math.log(ratio))
        if chernoff_log_p > _MIN_ACCURATE_LOG_P:
            return _compute_sparse_log_p(value, dense_mean, margin_count, scratch, logs)
    elif dense_mean - degrees_of_freedom > _MAX_NEGLIGIBLE_BIAS * math.sqrt(2 * degrees_of_freedom):
        value *= degrees_of_freedom / dense_mean
    return compute_chi_square_log_p(value, degrees_of_freedom)


@kernel
def _compute_sparse_log_p(
    value: float, dense_mean: float, margin_count: int, scratch: NullScratch, logs: Floats
) -> float:
    """Fit three moments, and use the components where the tail is discrete or dominated by few."""
    mean, variance, third = dense_mean, 2 * dense_mean, 8 * dense_mean
    chi_square_variance, component_count, start = variance, int64(0), int64(0)
    while start < margin_count:
        stratum, stratum_chi_square_variance, component_count = _add_stratum(
            scratch, start, component_count, logs
        )
        mean += stratum.mean
        variance += stratum.variance
        third += stratum.third
        chi_square_variance += stratum_chi_square_variance
        start += 2 + scratch.margins[start] + scratch.margins[start + 1]
    if variance < _TOLERANCE:
        return math.nan

    deviation = value - mean
    third = max(third, _MIN_THIRD_CUMULANT_RATIO * variance)
    fitted_degrees = max(8 * variance**3 / third**2, 1.0)
    fitted_value = fitted_degrees + deviation * math.sqrt(2 * fitted_degrees / variance)
    log_p = compute_chi_square_log_p(fitted_value, fitted_degrees)
    components = scratch.components[:component_count]
    # Near the mean, an exact p-value is often 1, and a search could not rank such tests.
    is_in_tail = deviation > math.sqrt(variance)
    has_all_atoms = _count_atoms(components) < _MAX_ATOM_COUNT
    if not (is_in_tail and has_all_atoms and variance < _MAX_SADDLEPOINT_VARIANCE):
        return log_p

    chi_square_degrees = chi_square_variance / 2
    if component_count == 1 and not chi_square_degrees:
        log_p = min(log_p, _MIN_ACCURATE_LOG_P)  # the single-component bound below is exact
    else:
        tail_log_p = _compute_tail_log_p(
            deviation, variance, chi_square_degrees, components, scratch.atoms
        )
        log_p = max(tail_log_p, min(log_p, _MIN_ACCURATE_LOG_P))
    bound = _bound_tail_below(deviation + chi_square_degrees, components, scratch.atoms)
    return max(log_p, math.log(bound)) if bound > 0 else log_p


@subroutine
def _count_atoms(components: Floats) -> int:
    return int(components[len(components) - 1, _ATOM_STOP]) if len(components) else 0


@subroutine
def _add_stratum(
    scratch: NullScratch, start: int, component_count: int, logs: Floats
) -> tuple[_Cumulants, float, int]:
    """Append the components of the stratum at `margins[start]`, unless the buffers are full.

    Return the cumulants of G, the variance outside its components, and the new component count.

    The orthonormal (Hahn) polynomials of degree k in the counts of two cells have the correlation
    R[i, i'] * C[j, j']. R has a unit diagonal, and is (-1)**k * s[i] * s[i'] elsewhere, with s from
    `_compute_margin_scales`; likewise C. Degrees above 2 are treated as uncorrelated.
    """
    margins, columns, components = scratch.margins, scratch.columns, scratch.components
    height, width = margins[start], margins[start + 1]
    row_totals = margins[start + 2 : start + 2 + height]
    column_totals = margins[start + 2 + height : start + 2 + height + width]
    total = 0
    for row_total in row_totals:
        total += row_total
    atom_start = _count_atoms(components[:component_count])
    if height == 2 and width == 2:
        row_total = min(row_totals[0], row_totals[1])
        column_total = min(column_totals[0], column_totals[1])
        cumulants, _, _, _, _ = _add_component(
            scratch, component_count, atom_start, total, row_total, column_total, logs
        )
        return cumulants, 0.0, component_count + (atom_start < _MAX_ATOM_COUNT)

    for j in range(width):
        linear_scale, quadratic_scale = _compute_margin_scales(column_totals[j], total)
        columns[j, _LINEAR_SCALE], columns[j, _QUADRATIC_SCALE] = linear_scale, quadratic_scale
        columns[j, _LINEAR_SUM] = columns[j, _QUADRATIC_SUM] = 0.0
    first_component = component_count
    mean = variance = component_variance = component_third = dense_weight = 0.0
    for row_total in row_totals:
        linear_scale, quadratic_scale = _compute_margin_scales(row_total, total)
        linear_sum = quadratic_sum = linear_squares = quadratic_squares = 0.0
        for j in range(width):
            column_total = column_totals[j]
            weight = (1 - row_total / total) * (1 - column_total / total)
            if float(row_total) * column_total < MIN_ASYMPTOTIC_COUNT * total:
                cumulants, cell_mean, linear, quadratic, remainder = _add_component(
                    scratch, component_count, atom_start, total, row_total, column_total, logs
                )
                components[component_count, _WEIGHT] = weight
                component_count += atom_start < _MAX_ATOM_COUNT
                atom_start = _count_atoms(components[:component_count])
                component_variance += weight * cumulants.variance
                component_third += weight * cumulants.third
            else:
                cell_mean, linear, quadratic, remainder = _expand_dense_cell(
                    total, row_total, column_total
                )
                dense_weight += weight
            mean += cell_mean
            variance += remainder
            linear_sum += columns[j, _LINEAR_SCALE] * linear
            quadratic_sum += columns[j, _QUADRATIC_SCALE] * quadratic
            linear_squares += (1 + columns[j, _LINEAR_SCALE] ** 2) * linear**2
            quadratic_squares += (1 - columns[j, _QUADRATIC_SCALE] ** 2) * quadratic**2
            columns[j, _LINEAR_SUM] += linear_scale * linear
            columns[j, _QUADRATIC_SUM] += quadratic_scale * quadratic
        variance += (1 + linear_scale**2) * (linear_squares - linear_sum**2)
        variance += (1 - quadratic_scale**2) * (quadratic_squares + quadratic_sum**2)
    linear_sum = quadratic_sum = 0.0
    for j in range(width):
        linear_scale, quadratic_scale = columns[j, _LINEAR_SCALE], columns[j, _QUADRATIC_SCALE]
        linear_sum += linear_scale * columns[j, _LINEAR_SUM]
        quadratic_sum += quadratic_scale * columns[j, _QUADRATIC_SUM]
        variance -= (1 + linear_scale**2) * columns[j, _LINEAR_SUM] ** 2
        variance += (1 - quadratic_scale**2) * columns[j, _QUADRATIC_SUM] ** 2
    variance = max(variance + linear_sum**2 + quadratic_sum**2, 0.0)

    scale = variance / max(component_variance + 2 * dense_weight, _TOLERANCE)
    scale = min(
        scale, (1 - _MIN_CHI_SQUARE_FRACTION) * variance / (component_variance + _TOLERANCE)
    )
    for index in range(first_component, component_count):
        components[index, _WEIGHT] *= scale
    chi_square_variance = variance - scale * component_variance
    third = scale * component_third + 4 * chi_square_variance
    return _Cumulants(mean, variance, third), chi_square_variance, component_count


@subroutine
def _compute_margin_scales(count: int, total: int) -> tuple[float, float]:
    """Return sqrt(count! / (count - k)! * (rest - k)! / rest!) for the degrees k = 1 and 2."""
    rest = total - count
    odds = count / rest
    return math.sqrt(odds), math.sqrt(odds * (count - 1) / (rest - 1)) if rest > 1 else 0.0


@subroutine
def _compute_cell_moments(total: float, row: float, column: float) -> tuple[float, float, float]:
    """Return the variance v of a cell count, its third cumulant over v, and a squared norm.

    The norm is that of the Hahn polynomial d**2 - d * third / v - v in the deviation d.
    """
    variance = row * column * (total - row) * (total - column) / (total * total * (total - 1))
    skew = (total - 2 * row) * (total - 2 * column) / (total * (total - 2))
    product = (row - 1) * (column - 1) * (total - row - 1) * (total - column - 1)
    denominator = (total - 1) * (total - 2) ** 2 * max(total - 3, 1.0)
    return variance, skew, 2 * variance * product * total / denominator


@subroutine
def _expand_dense_cell(total: int, row: int, column: int) -> tuple[float, float, float, float]:
    """Return the expansion that `_add_component` returns, from the Taylor series of a deviance."""
    variance, skew, squared_norm = _compute_cell_moments(float(total), float(row), float(column))
    inverse = total / (float(row) * column)
    ratio = variance * inverse
    mean = ratio * (1 + inverse * (ratio / 2 - skew / 3 + inverse * ratio * ratio / 6))
    linear = math.sqrt(variance) * inverse * (skew - ratio)
    return mean, linear, math.sqrt(squared_norm) * inverse, 2 / 3 * ratio**3 * inverse


@subroutine
def _add_component(
    scratch: NullScratch,
    index: int,
    atom_start: int,
    total: int,
    row: int,
    column: int,
    logs: Floats,
) -> tuple[_Cumulants, float, float, float, float]:
    """Enumerate the count of a cell with the totals `row` and `column`, as component `index`.

    Return the cumulants of the component, and the expansion of the cell's own Poisson deviance: its
    mean, its Hahn coefficients of degrees 1 and 2, and the variance of the higher degrees.
    """
    atoms, atom_start = scratch.atoms, min(atom_start, _MAX_ATOM_COUNT)
    expected, log_expected = float(row) * column / total, logs[row] + logs[column] - logs[total]
    offset = total * logs[total] - row * logs[row] - column * logs[column]
    offset -= (total - row) * logs[total - row] + (total - column) * logs[total - column]
    count, atom_stop, probability = max(row + column - total, 0), atom_start, 1.0
    mass = sum1 = sum2 = sum3 = deviance1 = deviance2 = product1 = product2 = 0.0
    minimum = 1e300
    while probability > _MIN_ATOM_PROBABILITY * mass:
        row_rest, column_rest, rest = row - count, column - count, total - row - column + count
        value = count * logs[count] + row_rest * logs[row_rest] + rest * logs[rest]
        value = 2 * (value + column_rest * logs[column_rest] + offset)
        atoms[atom_stop, _PROBABILITY], atoms[atom_stop, _VALUE] = probability, value
        minimum = min(minimum, value)
        mass += probability
        sum1 += probability * value
        sum2 += probability * value * value
        sum3 += probability * value * value * value
        deviation = count - expected
        deviance = 2 * (count * (logs[count] - log_expected) - deviation)
        deviance1 += probability * deviance
        deviance2 += probability * deviance * deviance
        product1 += probability * deviance * deviation
        product2 += probability * deviance * deviation * deviation
        probability *= (float(row_rest) * column_rest) / ((count + 1.0) * (rest + 1.0))
        count += 1
        atom_stop += 1
    inverse_mass = 1 / mass
    mean = sum1 * inverse_mass
    variance = max(sum2 * inverse_mass - mean * mean, 0.0)
    third = sum3 * inverse_mass - mean * (3 * variance + mean * mean)
    for atom in range(atom_start, atom_stop):
        atoms[atom, _PROBABILITY] *= inverse_mass
        atoms[atom, _VALUE] -= mean
    component = scratch.components[index]
    component[_WEIGHT], component[_MINIMUM], component[_ATOM_STOP] = 1.0, minimum - mean, atom_stop

    count_variance, skew, squared_norm = _compute_cell_moments(
        float(total), float(row), float(column)
    )
    cell_mean, linear = deviance1 * inverse_mass, product1 * inverse_mass
    quadratic = product2 * inverse_mass - skew * linear - count_variance * cell_mean
    quadratic = quadratic / math.sqrt(squared_norm) if squared_norm > 0 else 0.0
    linear /= math.sqrt(count_variance)
    remainder = deviance2 * inverse_mass - cell_mean**2 - linear**2 - quadratic**2
    return _Cumulants(mean, variance, third), cell_mean, linear, quadratic, remainder


@subroutine
def _bound_tail_below(deviation: float, components: Floats, atoms: Floats) -> float:
    """Return the probability that one component reaches `deviation` with the rest at their minima.

    This lower bound includes the probability of ties, which a smooth approximation halves.
    """
    excess = deviation - _TOLERANCE
    for index in range(len(components)):
        excess -= components[index, _WEIGHT] * components[index, _MINIMUM]
    bound, atom_start = 0.0, 0
    for index in range(len(components)):
        atom_stop, tail = int(components[index, _ATOM_STOP]), 0.0
        for atom in range(atom_start, atom_stop):
            if atoms[atom, _VALUE] - components[index, _MINIMUM] >= excess:
                tail += atoms[atom, _PROBABILITY]
        bound += (1 - bound) * min(components[index, _WEIGHT] * tail, 1.0)
        atom_start = atom_stop
    return bound


@subroutine
def _compute_tail_log_p(
    deviation: float, variance: float, degrees: float, components: Floats, atoms: Floats
) -> float:
    """Approximate the tail of the components plus a chi-square variable with `degrees`.

    The saddlepoint comes from Newton's method on the logarithm of the tilted mean, in a bracket.
    """
    lower, upper = 0.0, 0.5 if degrees else _MAX_TILT
    tilt = deviation / (variance + 2 * deviation)  # exact for a chi-square variable
    log_mgf = tilted_variance = exponent = 0.0
    for _ in range(_MAX_NEWTON_ITERATIONS):
        log_mgf = tilted_mean = tilted_variance = 0.0
        if degrees:
            pole_distance = 1 - 2 * tilt
            log_mgf = -degrees * (math.log(pole_distance) / 2 + tilt)
            tilted_mean = degrees * 2 * tilt / pole_distance
            tilted_variance = 2 * degrees / pole_distance**2
        atom_start = 0
        for index in range(len(components)):
            atom_stop, weight = int(components[index, _ATOM_STOP]), components[index, _WEIGHT]
            mass = sum1 = sum2 = 0.0
            for atom in range(atom_start, atom_stop):
                value = atoms[atom, _VALUE]
                tilted = atoms[atom, _PROBABILITY] * math.exp(tilt * value)
                mass += tilted
                sum1 += tilted * value
                sum2 += tilted * value * value
            log_mgf += weight * math.log(mass)
            tilted_mean += weight * sum1 / mass
            tilted_variance += weight * (sum2 / mass - (sum1 / mass) ** 2)
            atom_start = atom_stop
        tilted_variance = max(tilted_variance, _TOLERANCE**2)
        error = deviation - tilted_mean
        exponent = tilt * deviation - log_mgf
        if error * error < 0.01 * tilted_variance:  # finish with a second-order step
            exponent += error * error / (2 * tilted_variance)
            tilt += error / tilted_variance
            break
        lower, upper = (tilt, upper) if error > 0 else (lower, tilt)
        tilt += math.log(deviation / tilted_mean) * tilted_mean / tilted_variance
        if not lower < tilt < upper:
            tilt = (lower + upper) / 2
    signed_root = math.sqrt(2 * exponent)
    log_p = compute_saddlepoint_log_p(signed_root, tilt * math.sqrt(tilted_variance))
    return min(log_p, -exponent)  # Chernoff's bound, which is exact at the maximum
