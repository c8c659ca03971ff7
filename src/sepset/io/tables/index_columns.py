"""Conversion of the columns that the options `time` and `unit` name to numbers."""

import numpy as np
import polars as pl

from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.io.tables.value_parsing import is_missing_marker, normalize_text, parse_numbers
from sepset.runtime.errors import InputError

# After normalization: the separators of a date are "-", and a month or a quarter has a first day.
_DATE_FORMATS = (
    *("%Y-%m-%d", "%d-%m-%y", "%m-%d-%y", "%d-%m-%Y", "%m-%d-%Y"),
    *("%d-%B-%y", "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d", "%Y%m%d", "%G-W%V-%u"),
)
_CLOCK_PATTERN = (
    r"(?:^|[ T])(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))? ?(?<half>[AP]M)? ?"
    r"(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<zone_hour>\d\d):?(?<zone_minute>\d\d)?)?$"
)
_DATE_REWRITES = (
    (r"[-/., ]+", "-"),
    (r"^(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*-|-$", ""),
    (r"(\d)(ST|ND|RD|TH)-", "${1}-"),
    (r"^(\d\d?)([A-Z]{3})(\d+)$", "${1}-${2}-${3}"),
    (r"^Q(\d)-?(\d{4})$", "${2}-Q${1}"),
    *((rf"^(\d{{4}})-?Q{quarter}$", f"${{1}}-{3 * quarter - 2}") for quarter in range(1, 5)),
    (r"^(\d{4})-?W(\d\d)$", "${1}-W${2}-1"),
    (r"^(\d{4})(?:-|M)(\d\d?|[A-Z]{3,})$", "${1}-${2}-1"),
    (r"^((?:\d\d?|[A-Z]{3,})-\d{4}|[A-Z]{3,}-\d\d)$", "1-${1}"),
    (r"^((?:19|20)\d\d(?:0[1-9]|1[0-2]))$", "${1}01"),
    (r"^$", "1970-1-1"),
)
_COMPACT_DATE_PATTERN = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])?$"


def encode_index_columns(
    frame: pl.DataFrame, columns: RawColumns, selection: ColumnSelection
) -> pl.DataFrame:
    """Replace the time with a number or with seconds since 1970, and the unit with its rank."""
    if selection.unit is not None and not frame[selection.unit].dtype.is_float():
        units = frame[selection.unit]
        if not units.dtype.is_integer():
            units = units.cast(pl.String).str.strip_chars().replace("", None)
        frame = frame.with_columns(units.rank("dense").cast(pl.Float64))
    if selection.time is not None:
        frame = frame.with_columns(_convert_times(frame[selection.time], columns))
    return frame


def _convert_times(cells: pl.Series, columns: RawColumns) -> pl.Series:
    if isinstance(cells.dtype, pl.Date | pl.Datetime):
        columns.date_names.add(cells.name)
        return cells.dt.epoch("us") / 1e6
    if cells.dtype.is_temporal():
        return cells.to_physical().cast(pl.Float64)
    if cells.dtype.is_numeric():
        numbers = cells.cast(pl.Float64).fill_nan(None)
        if not (numbers.is_between(1e5, 1e8) & (numbers % 1 == 0)).all():
            return numbers
        cells = numbers.cast(pl.Int64)
    elif isinstance(cells.dtype, pl.Enum) and _parse_times(cells.cast(pl.String))[0].has_nulls():
        return cells.to_physical().cast(pl.Float64)
    text = cells.cast(pl.String)
    times, are_dates = _parse_times(text)
    if len(rows := (times.is_null() & ~is_missing_marker(normalize_text(text))).arg_true()):
        raise InputError(
            f"time={cells.name!r} contains {text[rows[0]]!r} in {columns.locate_row(rows[0])}, "
            "which is not a number or a date in the format of the other rows."
        )
    if are_dates:
        columns.date_names.add(cells.name)
    return times.alias(cells.name)


def _parse_times(cells: pl.Series) -> tuple[pl.Series, bool]:
    """Return the numbers or the dates in `cells`, whichever are more, and True for dates."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    text = normalize_text(distinct).str.to_uppercase()
    text = text.set(is_missing_marker(text), None)
    times = max((parse_numbers(text, mark) for mark in (".", ",")), key=pl.Series.count)
    are_dates = False
    if times.count() < text.count() or text.str.contains(_COMPACT_DATE_PATTERN).all():
        dates = _parse_dates(text)
        if are_dates := dates.count() >= times.count():
            times = dates
    return cells.replace_strict(distinct, times, default=None, return_dtype=pl.Float64), are_dates


def _parse_dates(text: pl.Series) -> pl.Series:
    """Return seconds since 1970. Of day-first and month-first, the more regular reading wins."""
    date_text = text.str.replace(_CLOCK_PATTERN, "")
    distinct = normalized = date_text.drop_nulls().unique()
    for pattern, replacement in _DATE_REWRITES:
        normalized = normalized.str.replace_all(pattern, replacement)
    readings = [normalized.str.to_date(format, strict=False) for format in _DATE_FORMATS]
    readings = [dates.set(dates.dt.year().fill_null(0) < 1000, None) for dates in readings]
    seconds = max(readings, key=_rate_reading).dt.epoch("s")
    day_starts = date_text.replace_strict(distinct, seconds, default=None, return_dtype=pl.Float64)
    return day_starts + _parse_clock_seconds(text)


def _rate_reading(dates: pl.Series) -> tuple[int, float]:
    intervals = np.diff(dates.drop_nulls().unique().sort().to_physical().to_numpy())
    return int(dates.count()), intervals.min() / intervals.mean() if len(intervals) else 0.0


def _parse_clock_seconds(text: pl.Series) -> pl.Series:
    """Return the seconds since midnight in UTC, or 0 where `text` has no time of day."""

    def get_number(field: str) -> pl.Expr:
        return pl.col(field).str.replace(",", ".").cast(pl.Float64).fill_null(0)

    hours = get_number("hour")
    twelve_hours = hours % 12 + 12 * (pl.col("half") == "PM")
    hours = pl.when(pl.col("half").is_null()).then(hours).otherwise(twelve_hours)
    zone_minutes = 60 * get_number("zone_hour") + get_number("zone_minute")
    zone_minutes *= pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 60 * (60 * hours + get_number("minute") - zone_minutes) + get_number("second")
    return text.str.extract_groups(_CLOCK_PATTERN).struct.unnest().select(seconds).to_series()
