"""Numbers that encode a missing value: the declared codes, and conventional ones such as -999."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from sepset.data.profile import ColumnProfile
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.runtime.arrays import Floats
from sepset.runtime.messages import Message

_CODE_MAGNITUDES = (*(10.0**digit_count - 1 for digit_count in range(2, 11)), 99.9, 999.9, 9999.9)
CONVENTIONAL_CODES = frozenset({-9.0, *_CODE_MAGNITUDES, *(-code for code in _CODE_MAGNITUDES)})


@dataclass(frozen=True)
class MissingCodeConfig:
    """Empirical thresholds. Lower values detect more codes, and discard more genuine extremes."""

    min_code_distance: float = 1.0
    """The distance from a code to the nearest other value, in ranges of the other values."""
    min_zero_count: int = 5
    min_distinct_count: int = 20
    """Zeros are reported only in a column with this many distinct positive values."""
    min_zero_distance: float = 2.0
    """The distance from 0 to the minimum positive value, in units of the width of the lowest
    `tail_fraction` of the positive values. A density that extends to 0 gives a ratio near 0."""
    tail_fraction: float = 0.02


_CONFIG = MissingCodeConfig()


class CodeParsedAsMissing(Message):
    template = (
        "In {column_names:names}, parsed {code:.15g} as missing: it is a conventional code, far "
        "outside the range of the other values. `missing_values` overrides this detection."
    )
    column_names: tuple[str, ...]
    code: float


class ZerosMayBeMissing(Message):
    template = (
        "In {column_names:names}, 0 is frequent and isolated from the other values. If it encodes "
        "a missing value, empty those cells or pass missing_values=[0]."
    )
    column_names: tuple[str, ...]


def mask_declared_codes(columns: RawColumns, selection: ColumnSelection) -> None:
    """Replace the numbers in the option `missing_values` with NaN, in place."""
    if not (codes := selection.missing_numbers):
        return
    for name, values in zip(columns.names, columns.values, strict=True):
        if name not in columns.labels:
            values[np.isin(values, codes)] = np.nan


def may_have_missing_codes(
    columns: RawColumns, profile: ColumnProfile, selection: ColumnSelection
) -> bool:
    """Return False if `mask_missing_codes` would neither change nor report anything."""
    if columns.stream or selection.missing_values is not None:
        return True
    return any(
        minimum in CONVENTIONAL_CODES
        or maximum in CONVENTIONAL_CODES
        or (minimum == 0 and not _is_category_code(maximum))
        for minimum, maximum in profile.extremes.tolist()
    )


def mask_missing_codes(columns: RawColumns, selection: ColumnSelection) -> RawColumns:
    """Replace the declared codes, or by default the detected ones, with NaN in `columns.values`."""
    if selection.missing_values is not None:
        mask_declared_codes(columns, selection)
        return columns
    stream = columns.stream
    minimums = stream.minimums if stream else np.fmin.reduce(columns.values, axis=1)
    maximums = stream.maximums if stream else np.fmax.reduce(columns.values, axis=1)
    skipped_names = {*columns.labels, *columns.set_aside, *selection.categorical}
    names_by_code: dict[float, list[str]] = {}
    masked_positions, zero_names = [], []
    all_extremes = zip(minimums.tolist(), maximums.tolist(), strict=True)
    for position, (name, extremes) in enumerate(zip(columns.names, all_extremes, strict=True)):
        if name in skipped_names:
            continue
        if not CONVENTIONAL_CODES.isdisjoint(extremes):
            values = columns.values[position]
            for code in _detect_codes(values, extremes):
                values[values == code] = np.nan
                names_by_code.setdefault(code, []).append(name)
                masked_positions.append(position)
        elif extremes[0] == 0 and _has_isolated_zeros(columns.values[position], extremes[1]):
            zero_names.append(name)

    diagnostics = list(columns.diagnostics)
    diagnostics += [
        CodeParsedAsMissing(tuple(names), code) for code, names in names_by_code.items()
    ]
    if zero_names:
        diagnostics.append(ZerosMayBeMissing(tuple(zero_names)))
    if stream and masked_positions:
        stream = stream.invalidate_moments(masked_positions)
    return replace(columns, diagnostics=diagnostics, stream=stream)


def _detect_codes(values: Floats, extremes: Collection[float]) -> list[float]:
    """Return the conventional codes that are far outside the range of the other `values`.

    `extremes` are the minimum and the maximum of all rows, of which `values` may be a sample.
    """
    is_code = np.isin(values, list(CONVENTIONAL_CODES))
    other_values = values[~is_code & np.isfinite(values)]
    if not other_values.size or not (value_range := np.ptp(other_values)):
        return []
    minimum, maximum = other_values.min(), other_values.max()
    codes = []
    for code in sorted(CONVENTIONAL_CODES.intersection([*extremes, *np.unique(values[is_code])])):
        is_distant = max(minimum - code, code - maximum) > _CONFIG.min_code_distance * value_range
        # In a wide non-negative column such as an income, -999 is near the range but has no sign
        # in common with it.
        has_invalid_sign = code < 0 <= minimum and np.count_nonzero(values == code) > 1
        if is_distant or has_invalid_sign:
            codes.append(float(code))
    return codes


def _is_category_code(maximum: float) -> bool:
    return maximum < _CONFIG.min_distinct_count and maximum.is_integer()


def _has_isolated_zeros(values: Floats, maximum: float) -> bool:
    """Return whether non-negative `values` have a point mass at 0, and no density near it."""
    if _is_category_code(maximum):
        return False
    if np.count_nonzero(values == 0) < _CONFIG.min_zero_count:
        return False
    distinct_values = np.unique(values[values > 0])
    if len(distinct_values) < _CONFIG.min_distinct_count:
        return False
    tail_index = max(int(_CONFIG.tail_fraction * len(distinct_values)), 3)
    tail_width = distinct_values[tail_index] - distinct_values[0]
    return bool(distinct_values[0] > _CONFIG.min_zero_distance * tail_width)
