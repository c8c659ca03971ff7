"""Replaces a table of dependent rows with one whose rows every method may treat as independent.

Numeric columns lose the part that their unit, their segment or the previous rows predict. Discrete
and unit-level columns cannot, so rows are thinned where two of them remain dependent.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.dependence.config import DEPENDENCE_CONFIG
from sepset.data.dependence.groups import (
    compute_design_effect,
    compute_group_means,
    compute_orthogonal_deviations,
    estimate_intraclass_correlations,
    find_unit_columns,
    shrink_group_means,
)
from sepset.data.dependence.layout import RowLayout, find_row_layout
from sepset.data.dependence.screening import compute_rank_scores, find_ordered_variables
from sepset.data.dependence.serial import (
    compute_innovations,
    estimate_serial_inflation,
    remove_projection,
    select_thinning_stride,
)
from sepset.data.dependence.shifts import find_segments
from sepset.data.exclusions import UnitColumn
from sepset.data.rows import compute_content_order, replace_columns, select_rows
from sepset.data.table import Correction, Table
from sepset.runtime.arrays import Floats, Ints
from sepset.runtime.messages import Message
from sepset.stats.periodicity import build_harmonics, find_spectral_lines


class UnitsDetected(Message):
    template = (
        "Rows with the same {name!r} are dependent ({unit_count:,} units), so {remedy}. To model "
        "the units, pass unit={name!r}, and max_lag for effects over time."
    )
    name: str
    unit_count: int
    remedy: Message


class UnitsStated(Message):
    template = "The rows come from {unit_count:,} units, so {remedy}."
    unit_count: int
    remedy: Message


class SerialDependenceDetected(Message):
    template = (
        "Adjacent rows are dependent in {names:names 4}, as in a time series, so {remedy}. To "
        "search for lagged effects, pass max_lag."
    )
    names: tuple[str, ...]
    remedy: Message


class ShiftsDetected(Message):
    template = (
        "The means of {names:names 4} shift along the rows ({segment_count:,} segments, the second "
        "from {location}), so {remedy}. If a column identifies the segments, pass it as unit."
    )
    names: tuple[str, ...]
    segment_count: int
    location: str
    remedy: Message


class SeasonDetected(Message):
    template = (
        "The values of {names:names 4} have a period of {period:.3g} rows, so that season and the "
        "trend were removed from the numeric columns. To search for lagged effects, pass max_lag."
    )
    names: tuple[str, ...]
    period: float


class LevelsRemoved(Message):
    template = "their levels were removed from the numeric columns"


class PastRemoved(Message):
    template = "the numeric columns were replaced by their residuals given the previous rows"


class RowsUnchanged(Message):
    template = "edges among those columns may be chance. Thinning would have lost too many rows"


class RowsThinned(Message):
    template = "only {row_count:,} rows that are nearly independent were used"
    row_count: int


def decorrelate_rows(
    table: Table, load_all_columns: Callable[[], Table], *, has_omitted_ids: bool = False
) -> Table:
    """Return `table` itself unless units, serial dependence or shifts would cause false edges.

    `load_all_columns` returns the same rows with the columns that the caller did not select, since
    one of them may be a sort key or, if `has_omitted_ids`, a unit id.
    """
    if table.row_count < DEPENDENCE_CONFIG.min_row_count:
        return table
    corrected, diagnostics = _correct_units(table, load_all_columns() if has_omitted_ids else table)
    load_keys = (lambda: corrected) if diagnostics else load_all_columns
    return _finish_correction(table, corrected, diagnostics, load_keys)


def decorrelate_units(table: Table, units: Ints) -> Table:
    """Return the variation within the nondecreasing `units`, without serial dependence."""
    corrected, diagnostics, unit_count = table, list[Message](), int(units[-1]) + 1
    if unit_count > 1:
        discrete, numeric = np.flatnonzero(table.is_discrete), np.flatnonzero(~table.is_discrete)
        scores = compute_rank_scores(table, discrete, slice(None)).reshape(-1, len(units))
        if _needs_thinning(estimate_intraclass_correlations(scores, units), units):
            corrected = _select_one_row_per_unit(table, units)
            diagnostics.append(UnitsStated(unit_count, RowsThinned(unit_count)))
        elif len(numeric):
            deviations = compute_orthogonal_deviations(table.standardized[numeric], units)
            corrected = replace_columns(table, numeric, deviations)
            corrected = select_rows(corrected, np.diff(units, prepend=-1) == 0)
            diagnostics.append(UnitsStated(unit_count, LevelsRemoved()))
    return _finish_correction(table, corrected, diagnostics, lambda: corrected)


def _finish_correction(
    input_table: Table, table: Table, diagnostics: list[Message], load_keys: Callable[[], Table]
) -> Table:
    """Correct `table` for the order of its rows, and record all corrections of `input_table`."""
    is_testable = table.row_count >= DEPENDENCE_CONFIG.min_row_count
    if is_testable and len(find_ordered_variables(table)) > 1:
        table, order_diagnostics = _correct_order(table, load_keys())
        diagnostics = [*diagnostics, *order_diagnostics]
    if not diagnostics:
        return input_table
    return replace(table, correction=Correction(input_table, tuple(diagnostics)))


def _needs_thinning(correlations: Floats, units: Ints) -> bool:
    """Return whether columns with these intraclass `correlations` need one row per unit."""
    config = DEPENDENCE_CONFIG
    is_inflated = compute_design_effect(correlations, units) > config.max_inflation
    return is_inflated and int(units.max()) + 1 >= config.min_unit_count_for_thinning


def _select_one_row_per_unit(table: Table, units: Ints) -> Table:
    order = np.random.default_rng(0).permutation(compute_content_order(table))
    return select_rows(table, order[np.unique(units[order], return_index=True)[1]])


def _correct_units(table: Table, id_table: Table) -> tuple[Table, list[Message]]:
    """Correct for the id column with the largest design effect, and sort the rows by it."""
    config, candidates = DEPENDENCE_CONFIG, []
    for name, units in find_unit_columns(id_table).items():
        variables = np.flatnonzero(np.array(table.names) != name)
        scores = compute_rank_scores(table, variables, slice(None))
        correlations = estimate_intraclass_correlations(scores, units)
        candidates.append((compute_design_effect(correlations, units), name, units, correlations))
    if not candidates or (worst := max(candidates))[0] <= config.max_inflation:
        return table, []
    _, name, units, correlations = worst
    if name in table.names:
        table = table.exclude_columns({table.names.index(name): UnitColumn()})
    unit_count = int(units.max()) + 1
    is_fixed = table.is_discrete | (correlations > config.max_within_unit_correlation)
    if _needs_thinning(correlations[is_fixed], units):
        remedy = RowsThinned(unit_count)
        return _select_one_row_per_unit(table, units), [UnitsDetected(name, unit_count, remedy)]
    variables = np.flatnonzero(~table.is_discrete & (correlations < 1 - 1e-9))
    if not len(variables):
        return table, []
    values = table.standardized[variables]
    correlation = estimate_intraclass_correlations(values, units).max()
    table = replace_columns(table, variables, shrink_group_means(values, units, correlation))
    table = select_rows(table, units.argsort(kind="stable"))
    return table, [UnitsDetected(name, unit_count, LevelsRemoved())]


def _correct_order(table: Table, key_table: Table) -> tuple[Table, list[Message]]:
    """Correct for serial dependence or else for shifts, given the keys in `key_table`."""
    config = DEPENDENCE_CONFIG
    layout = find_row_layout(key_table, slice(config.max_row_count))
    is_key = np.array([name in layout.key_names for name in table.names])
    ordered = find_ordered_variables(table)
    ordered = ordered[~is_key[ordered]]
    if len(ordered) < 2:
        return table, []
    names = tuple(name for name in table.header if table.names.index(name) in ordered)
    numeric = np.flatnonzero(~table.is_discrete & ~is_key)
    if not _is_serially_dependent(table, ordered, layout):
        if layout.key_names:
            return table, []
        return _correct_seasons(table, ordered, names) or _correct_shifts(table, ordered, names)
    discrete = ordered[table.is_discrete[ordered]]
    if _is_serially_dependent(table, discrete, layout):
        scores = compute_rank_scores(table, ordered[: config.max_column_count], slice(None))
        stride = select_thinning_stride(scores, table.row_count // MIN_ROW_COUNT)
        rows = np.arange(0, table.row_count, stride)
        if len(rows) < config.min_unit_count_for_thinning or 2 * len(ordered) < len(table.names):
            # Thinning would cost the other columns more than it protects these.
            return table, [SerialDependenceDetected(names, RowsUnchanged())]
        return select_rows(table, rows), [SerialDependenceDetected(names, RowsThinned(len(rows)))]
    innovations = compute_innovations(table.standardized[numeric], table.standardized[ordered])
    return replace_columns(table, numeric, innovations), [
        SerialDependenceDetected(names, PastRemoved())
    ]


def _is_serially_dependent(table: Table, variables: Ints, layout: RowLayout) -> bool:
    if len(variables) < 2:
        return False
    config = DEPENDENCE_CONFIG
    column_count = min(config.max_column_count, table.row_count // config.min_rows_per_column)
    rows = slice(config.max_row_count)
    scores = compute_rank_scores(table, variables[: max(column_count, 2)], rows)
    inflation = estimate_serial_inflation(scores, layout)
    return min(inflation) > config.max_inflation or inflation.overall > config.max_overall_inflation


def find_serial_blocks(table: Table) -> Ints | None:
    """Return runs of rows that are nearly independent of each other, or None if all rows are."""
    config = DEPENDENCE_CONFIG
    if table.row_count < config.min_row_count or len(ordered := find_ordered_variables(table)) < 2:
        return None
    layout = find_row_layout(table, slice(config.max_row_count))
    ordered = ordered[[table.names[variable] not in layout.key_names for variable in ordered]]
    if not _is_serially_dependent(table, ordered, layout):
        return None
    scores = compute_rank_scores(table, ordered[: config.max_column_count], slice(None))
    stride = select_thinning_stride(scores, table.row_count // MIN_ROW_COUNT)
    block_count = min(
        table.row_count // (config.strides_per_block * stride), config.max_block_count
    )
    return np.arange(table.row_count) * max(block_count, config.min_block_count) // table.row_count


def _correct_seasons(
    table: Table, ordered: Ints, names: tuple[str, ...]
) -> tuple[Table, list[Message]] | None:
    """Regress out the trend and the harmonics, if two numeric columns have a season."""
    config = DEPENDENCE_CONFIG
    variables = ordered[~table.is_discrete[ordered]][: config.max_column_count]
    if len(variables) < 2:
        return None
    scores = np.nan_to_num(compute_rank_scores(table, variables, slice(None)))
    frequencies, steps = find_spectral_lines(scores), np.arange(float(table.row_count))
    harmonics = build_harmonics(frequencies, steps)
    seasonal_fractions = 1 - remove_projection(scores, harmonics).var(axis=1)
    if not len(frequencies) or (seasonal_fractions > config.min_shift_fraction).sum() < 2:
        return None
    numeric = np.flatnonzero(~table.is_discrete)
    regressors = np.r_[harmonics, np.vander(steps / len(steps), 2).T]
    table = replace_columns(
        table, numeric, remove_projection(table.standardized[numeric], regressors)
    )
    return table, [SeasonDetected(names, 1 / frequencies[0])]


def _correct_shifts(
    table: Table, ordered: Ints, names: tuple[str, ...]
) -> tuple[Table, list[Message]]:
    """Center within segments if two columns shift, and the segments leave the rows independent."""
    config = DEPENDENCE_CONFIG
    variables = ordered[: config.max_column_count]
    scores = compute_rank_scores(table, variables, slice(None))
    segments = find_segments(np.nan_to_num(scores))
    correlations = estimate_intraclass_correlations(scores, segments)
    is_shifted = correlations > config.min_shift_fraction
    # A discrete column that identifies the segments is a sort key, perhaps through a threshold.
    is_key = table.is_discrete[variables] & (correlations > config.max_within_unit_correlation)
    deviations = np.nan_to_num(scores - compute_group_means(scores, segments)[:, segments])
    if is_shifted.sum() < 2 or is_key.any() or _has_autocorrelation(deviations):
        return table, []
    location = table.source.locate_row(int(segments.searchsorted(1)))
    remedy: Message = LevelsRemoved()
    if table.is_discrete[variables[is_shifted]].sum() > 1:
        table = select_rows(table, segments == np.bincount(segments).argmax())
        remedy = RowsThinned(table.row_count)
    else:
        numeric = np.flatnonzero(~table.is_discrete)
        centered = shrink_group_means(table.standardized[numeric], segments, correlation=1.0)
        table = replace_columns(table, numeric, centered)
    return table, [ShiftsDetected(names, int(segments[-1]) + 1, location, remedy)]


def _has_autocorrelation(deviations: Floats) -> bool:
    """Return whether some column has a significant autocorrelation of `min_shift_fraction`."""
    config = DEPENDENCE_CONFIG
    products = np.vecdot(deviations[:, 1:], deviations[:, :-1])
    threshold = max(config.min_shift_fraction, config.screening_z / deviations.shape[1] ** 0.5)
    return bool((products > threshold * np.vecdot(deviations, deviations)).any())
