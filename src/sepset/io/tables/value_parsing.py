"""Vectorized parsers for missing value markers, numbers and dates in text cells."""

from typing import Literal, TypeAlias

import polars as pl

DecimalMark: TypeAlias = Literal[".", ","]

MISSING_MARKERS = (
    *("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null"),
    *("?", "*", "#N/A", "\\N", "<NA>", "."),
)
"""The common missing value markers, which are passed to the CSV parser as null values."""
AMBIGUOUS_MISSING_MARKERS = (
    *("none", "nil", "missing", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", "..", "..."),
    *("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
"""These are missing values in a numeric column, and labels in a text column."""

_LOWERCASE_MISSING_MARKERS = sorted(
    {marker.lower() for marker in MISSING_MARKERS} | {"n.a.", "#na", "nat", "(null)", "-nan"}
)
_DATE_PATTERN = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}|(19|20)\d\d-(0\d|1[0-2])"
    r"|(\d\d?[-. ]+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
    r"[-. ]+(\d\d?,? )?\d{2,4}"
)
_QUANTITY_PATTERN = (
    r"^(?<prefix>[$€£¥₹] ?)?(?<number>[-+]?[\d.,](?:[\d.,' ]*\d)?(?:[eE][-+]?\d+)?)"
    r"(?<suffix> ?(?:[\p{L}°%‰$€£¥₹/][\p{L}\d°%/^.·-]*(?: \p{L}{1,2})?))?$"
)
_ORDINAL_SUFFIXES = ["st", "nd", "rd", "th"]
_TIME_PATTERN = r"\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([ap]m|z|utc|[-+]\d\d:?\d\d)?"


def normalize_text(cells: pl.Series) -> pl.Series:
    """Apply Unicode NFKC normalization, and collapse whitespace and zero-width characters."""
    text = cells.fill_null("").str.normalize("NFKC").str.replace_all("\N{MINUS SIGN}", "-")
    return text.str.replace_all(r"[\s\x00\u200b\ufeff]+", " ").str.strip_chars()


def is_missing_marker(text: pl.Series) -> pl.Series:
    """Return the mask of the missing value markers, ignoring case."""
    return text.str.to_lowercase().is_in(_LOWERCASE_MISSING_MARKERS)


def is_ambiguous_missing_marker(text: pl.Series) -> pl.Series:
    """Return the mask of the AMBIGUOUS_MISSING_MARKERS, ignoring case."""
    return text.str.to_lowercase().is_in(AMBIGUOUS_MISSING_MARKERS)


def is_temporal(text: pl.Series) -> pl.Series:
    """Return the mask of the dates, times and timestamps."""
    return text.str.contains(rf"(?i)^(({_DATE_PATTERN})([ T]{_TIME_PATTERN})?|{_TIME_PATTERN})$")


def parse_plain_numbers(cells: pl.Series, decimal_mark: DecimalMark | None) -> pl.Series:
    """Parse numbers without thousands separators. Other cells become null."""
    if decimal_mark == ",":
        cells = cells.str.replace_many([".", ","], ["_", "."])  # a point must fail to parse
    return cells.str.strip_chars().cast(pl.Float64, strict=False)


def parse_numbers(text: pl.Series, decimal_mark: DecimalMark) -> pl.Series:
    """Parse numbers with optional thousands separators. Other cells become null."""
    separator = "[. ']" if decimal_mark == "," else "[, ']"
    is_grouped = text.str.contains(
        rf"^[-+]?[1-9]\d{{0,2}}({separator}\d{{3}})+(\{decimal_mark}\d*)?$"
    )
    ungrouped = text.str.replace_all(separator, "").zip_with(is_grouped, text)
    return parse_plain_numbers(ungrouped, decimal_mark).fill_nan(None)


def split_units(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Split cells such as "$5" and "123 mmHg" into the number and the normalized unit, or ""."""
    parts = text.str.extract_groups(_QUANTITY_PATTERN).struct
    suffixes = parts["suffix"].fill_null("")
    units = (parts["prefix"].fill_null("") + suffixes).str.replace_all(" ", "").str.to_lowercase()
    units = units.str.replace(r"(..)s$", "$1")  # "1 year" and "2 years" have the same unit
    has_unit = (units != "") & ~suffixes.is_in(_ORDINAL_SUFFIXES)
    return parts["number"].zip_with(has_unit, text), units.set(~has_unit, "")


def detect_decimal_mark(text: pl.Series) -> DecimalMark | None:
    """Return the decimal mark with which more cells parse as numbers, or None for a tie."""
    point_count = parse_numbers(text, ".").count()
    comma_count = parse_numbers(text, ",").count()
    if point_count == comma_count:
        return None
    return "." if point_count > comma_count else ","
