"""Parsing of text columns as numbers, category labels or dates."""

import re
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sepset.data.dataset import MAX_NUMERIC_CATEGORIES, VariableType
from sepset.data.exclusions import AmbiguousDateColumn, TemporalColumn
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.data.validation.type_inference import MIN_ROWS_PER_CATEGORY
from sepset.io.tables import value_parsing
from sepset.io.tables.value_parsing import DecimalMark
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import Message

_MIN_TEXT_FRACTION = 0.2
"""A column with many distinct labels and more than this fraction of text cells is categorical.
Empirical: below it, the text is reported as invalid values in a numeric column."""

_MAX_MIXED_UNITS = 3
_BATCH_CELLS = 1 << 21
_DECIMAL_MARK_SAMPLE_ROWS = 20
_MILLISECONDS_PER_DAY = 86_400_000
_GENOTYPE_PATTERN = re.compile(r"(([a-z])/?\2)+")  # AA, Aa and aa are different genotypes
_ALLELE_LETTERS = frozenset("ABCGT")


class TextColumnsParsed(Message):
    template = "In {column_names:names}, {decision}."
    column_names: tuple[str, ...]
    decision: Message


class MarkersParsedAsMissing(Message):
    template = "parsed {markers:names} as missing"
    markers: tuple[str, ...]


class MarkersParsedAsLabels(Message):
    template = "parsed {markers:names} as a category, not as missing"
    markers: tuple[str, ...]


class NaParsedAsLabel(Message):
    template = "parsed {markers:names} as a category, like the other two-letter codes"
    markers: tuple[str, ...]


class NumbersParsedAsLabels(Message):
    template = "parsed both numbers and text as categories"


class LabelsMerged(Message):
    template = "merged categories that differ only in case or a trailing period"


def parse_text_columns(
    frame: pl.DataFrame,
    positions: Ints,
    columns: RawColumns,
    selection: ColumnSelection,
    decimal_mark: DecimalMark | None,
) -> None:
    """Parse each column of `frame`, and write it to `columns` at the corresponding position.

    Batches of columns are flattened to one series, to amortize the overhead of Polars calls.
    """
    if decimal_mark is None:
        sample = flatten_columns(frame.head(_DECIMAL_MARK_SAMPLE_ROWS))
        decimal_mark = value_parsing.detect_decimal_mark(value_parsing.normalize_text(sample))
    batch_size = max(_BATCH_CELLS // max(frame.height, 1), 1)
    names_by_decision: dict[Message, list[str]] = {}
    for start in range(0, frame.width, batch_size):
        batch = positions[start : start + batch_size]
        cells = flatten_columns(frame[:, start : start + batch_size])
        cells = mask_missing_labels(cells, selection)
        shape = len(batch), frame.height
        numbers = value_parsing.parse_plain_numbers(cells, decimal_mark)
        columns.values[batch] = numbers.to_numpy().reshape(shape)
        is_missing = cells.is_in(value_parsing.MISSING_MARKERS).fill_null(True)
        has_unparsed = (numbers.is_null() & ~is_missing).to_numpy().reshape(shape).any(axis=1)
        if not has_unparsed.any():
            continue
        tokens = _TokenTable(cells.filter(np.repeat(has_unparsed, frame.height)), decimal_mark)
        all_token_ids = tokens.cell_token_ids.reshape(-1, frame.height)
        for position, token_ids in zip(batch[has_unparsed].tolist(), all_token_ids, strict=True):
            parser = _ColumnParser(columns, position, tokens, token_ids)
            for decision in parser.parse_column(selection):
                names_by_decision.setdefault(decision, []).append(columns.names[position])
    for decision, names in names_by_decision.items():
        columns.diagnostics.append(TextColumnsParsed(tuple(names), decision))


def mask_missing_labels(cells: pl.Series, selection: ColumnSelection) -> pl.Series:
    """Replace each of the text `cells` that is in the option `missing_values` with null."""
    if not selection.missing_values:
        return cells
    is_missing = cells.str.strip_chars().is_in(list(map(str, selection.missing_values)))
    return cells.set(is_missing.fill_null(False), None)


def encode_labels(cells: pl.Series, labels: tuple[str, ...]) -> Floats:
    """Return the index of each cell in `labels`, or NaN if it is absent."""
    tokens = _TokenTable(cells, None)
    codes = {_normalize_label(label): code for code, label in enumerate(labels)}
    token_codes = [codes.get(_normalize_label(token), np.nan) for token in tokens.strings]
    return np.array(token_codes, float)[tokens.cell_token_ids]


def clear_missing_labels(columns: RawColumns) -> None:
    """Set to NaN each column that was parsed as labels, in a chunk of columns known to be numeric.

    Raises:
        InputError: If a label is neither a number nor a missing value marker.
    """
    for name, labels in columns.labels.items():
        text = pl.Series(labels, dtype=pl.String)
        is_invalid = value_parsing.parse_numbers(text, ".").is_null()
        is_invalid &= ~value_parsing.is_ambiguous_missing_marker(text)
        codes = columns.values[columns.names.index(name)]
        invalid_rows = np.flatnonzero(np.isin(codes, is_invalid.arg_true().to_numpy()))
        if invalid_rows.size:
            label = labels[int(codes[invalid_rows[0]])]
            location = columns.locate_row(invalid_rows[0])
            raise _make_mixed_type_error(name, f"{label!r} in {location}")
        codes[:] = np.nan


def flatten_columns(frame: pl.DataFrame) -> pl.Series:
    """Concatenate the columns of `frame` to one series."""
    return pl.concat(frame.get_columns(), rechunk=True)


class _TokenTable:
    """The distinct cells (tokens) of some columns, with every interpretation of each token."""

    def __init__(self, cells: pl.Series, decimal_mark: DecimalMark | None) -> None:
        cells = cells.fill_null("")
        distinct_cells = cells.unique()
        self.cell_token_ids: Ints = cells.cast(pl.Enum(distinct_cells)).to_physical().to_numpy()
        self.decimal_mark = decimal_mark
        self._text = text = value_parsing.normalize_text(distinct_cells)
        self.is_missing: Bools = value_parsing.is_missing_marker(text).to_numpy()
        self.is_ambiguous: Bools = value_parsing.is_ambiguous_missing_marker(text).to_numpy()
        self.is_temporal: Bools = value_parsing.is_temporal(text).to_numpy()
        unitless, units = value_parsing.split_units(text)
        self.units: NDArray[np.object_] = units.to_numpy()
        self.point_numbers: Floats = value_parsing.parse_numbers(unitless, ".").to_numpy()
        self.comma_numbers: Floats = value_parsing.parse_numbers(unitless, ",").to_numpy()

    @cached_property
    def strings(self) -> list[str]:
        """The normalized tokens."""
        return self._text.to_list()

    @cached_property
    def epoch_days(self) -> Floats:
        """The days since 1970 of ISO 8601 dates. Other formats are ambiguous, and give NaN."""
        padded = (self._text.str.replace("T", " ") + " 00:00:00").str.slice(0, 19)
        timestamps = padded.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="ms", strict=False)
        return (timestamps.to_physical() / _MILLISECONDS_PER_DAY).to_numpy()


class _ColumnParser:
    """Parses one column that contains more than plain numbers and missing value markers.

    Its masks and arrays have one entry per distinct token of the column.
    """

    def __init__(
        self, columns: RawColumns, position: int, tokens: _TokenTable, row_token_ids: Ints
    ) -> None:
        self._columns = columns
        self._name = columns.names[position]
        self._values = columns.values[position]
        self._tokens = tokens
        self._token_ids, self._inverse, self._frequencies = np.unique(
            row_token_ids, return_inverse=True, return_counts=True
        )
        self._is_ambiguous = tokens.is_ambiguous[self._token_ids]
        self._is_observed = ~(tokens.is_missing[self._token_ids] | self._is_ambiguous)

    def parse_column(self, selection: ColumnSelection) -> list[Message]:
        """Write the column's values, and return the parsing decisions to report."""
        frequencies = self._frequencies
        observed_count = frequencies[self._is_observed].sum()
        temporal_count = frequencies[self._tokens.is_temporal[self._token_ids]].sum()
        is_declared_categorical = selection.types.get(self._name) == VariableType.CATEGORICAL
        if 2 * temporal_count > observed_count and not is_declared_categorical:
            self._write_dates(selection)
            return []

        numbers = self._parse_numbers(is_declared_categorical)
        is_number = ~np.isnan(numbers)
        is_text = self._is_observed & ~is_number
        if not is_number.any():
            return self._write_labels()
        if not is_text.any():
            return self._write_numbers(numbers)
        if is_declared_categorical:
            return self._write_labels()
        text_fraction = frequencies[is_text].sum() / observed_count
        if (
            is_text.sum() > MAX_NUMERIC_CATEGORIES
            and text_fraction > _MIN_TEXT_FRACTION
            and not _are_continuous(numbers[is_number])
        ):
            return self._write_labels()
        if is_number.sum() <= MAX_NUMERIC_CATEGORIES and (
            text_fraction > 0.5 or frequencies[is_text].min() >= MIN_ROWS_PER_CATEGORY
        ):
            return [*self._write_labels(), NumbersParsedAsLabels()]
        raise _make_mixed_type_error(self._name, self._describe_first_cell(is_text))

    def _parse_numbers(self, is_declared_categorical: bool) -> Floats:
        """Parse each token with the decimal mark that is valid for more of the column's cells."""
        tokens = self._tokens
        point_numbers = tokens.point_numbers[self._token_ids]
        comma_numbers = tokens.comma_numbers[self._token_ids]
        has_unit = tokens.units[self._token_ids] != ""
        is_number = ~(np.isnan(point_numbers) & np.isnan(comma_numbers))
        if has_unit.any() and (is_declared_categorical or not self._has_common_unit(is_number)):
            point_numbers[has_unit] = comma_numbers[has_unit] = np.nan
        point_error_count = self._frequencies[np.isnan(point_numbers)].sum()
        comma_error_count = self._frequencies[np.isnan(comma_numbers)].sum()
        if point_error_count != comma_error_count:
            return point_numbers if point_error_count < comma_error_count else comma_numbers
        if tokens.decimal_mark is None:
            is_conflicting = np.isfinite(point_numbers) & (point_numbers != comma_numbers)
            if any("," in tokens.strings[token_id] for token_id in self._token_ids[is_conflicting]):
                raise InputError(
                    f"Column {self._name!r} contains {self._describe_first_cell(is_conflicting)}, "
                    "where the comma can be a decimal mark or a thousands separator. Use decimal "
                    "points and no thousands separators."
                )
        return comma_numbers if tokens.decimal_mark == "," else point_numbers

    def _has_common_unit(self, is_number: Bools) -> bool:
        """Return whether the column is a quantity in one unit. 5% and 0.05 are on different scales.

        Raises:
            InputError: If it is a continuous quantity in several units, such as kg and lb.
        """
        units = self._tokens.units[self._token_ids]
        distinct_units = sorted(set(units[is_number]))
        has_many_values = is_number.sum() > MAX_NUMERIC_CATEGORIES
        if len(distinct_units) == 1:  # a few labels, as in "1 year" and "2-5 years", stay labels
            return bool(has_many_values or is_number[self._is_observed].all())
        # Codes such as 12A have one letter, or many different suffixes.
        are_measures = len(distinct_units) <= _MAX_MIXED_UNITS and all(distinct_units)
        if has_many_values and are_measures and max(map(len, distinct_units)) > 1:
            raise InputError(
                f"Column {self._name!r} mixes the units {format_names(distinct_units)}. Convert it "
                "to one unit, declare it categorical in `types`, or exclude it."
            )
        return False

    def _write_dates(self, selection: ColumnSelection) -> None:
        days = self._tokens.epoch_days[self._token_ids]
        self._values[:] = np.where(self._is_observed, np.nan_to_num(days), np.nan)[self._inverse]
        if self._name not in selection.explicit_names:
            self._columns.set_aside[self._name] = TemporalColumn()
        elif np.isnan(days[self._is_observed]).any():
            self._columns.set_aside[self._name] = AmbiguousDateColumn()

    def _write_numbers(self, numbers: Floats) -> list[Message]:
        self._values[:] = numbers[self._inverse]
        marker_ids = self._token_ids[self._is_ambiguous]
        markers = sorted({self._tokens.strings[token_id] for token_id in marker_ids})
        return [MarkersParsedAsMissing(tuple(markers))] if markers else []

    def _write_labels(self) -> list[Message]:
        strings = [self._tokens.strings[token_id] for token_id in self._token_ids.tolist()]
        is_missing = self._tokens.is_missing[self._token_ids].tolist()
        spellings = {
            string for string, missing in zip(strings, is_missing, strict=True) if not missing
        }
        decisions: list[Message] = []
        if _are_two_letter_codes(spellings) and (markers := {"NA", "Na"}.intersection(strings)):
            spellings |= markers
            decisions.append(NaParsedAsLabel(tuple(sorted(markers))))
        if markers := spellings & {"None", "none", "missing", "Missing"}:
            decisions.append(MarkersParsedAsLabels(tuple(sorted(markers))))

        keys = {spelling: _normalize_label(spelling) for spelling in sorted(spellings)}
        labels_by_key: dict[str, str] = {}
        for spelling, key in keys.items():
            labels_by_key.setdefault(key, spelling)
        if len(labels_by_key) < len(spellings) and 2 * len(labels_by_key) < len(self._values):
            decisions.append(LabelsMerged())
        codes = {key: float(code) for code, key in enumerate(sorted(labels_by_key))}
        self._columns.labels[self._name] = tuple(labels_by_key[key] for key in codes)
        token_codes = [codes[keys[string]] if string in keys else np.nan for string in strings]
        self._values[:] = np.array(token_codes)[self._inverse]
        return decisions

    def _describe_first_cell(self, token_mask: Bools) -> str:
        """Return the text and the location of the first cell whose token is in `token_mask`."""
        row_index = int(token_mask[self._inverse].argmax())
        cell = self._tokens.strings[self._token_ids[self._inverse[row_index]]]
        return f"{cell!r} in {self._columns.locate_row(row_index)}"


def _make_mixed_type_error(name: str, cell_description: str) -> InputError:
    return InputError(
        f"Column {name!r} contains numbers, but also {cell_description}. Correct or empty the "
        "cell, declare the column categorical in `types`, or exclude it."
    )


def _normalize_label(label: str) -> str:
    """Return the key under which spellings of one label are merged."""
    key = label.casefold().removesuffix(".")
    return label if _GENOTYPE_PATTERN.fullmatch(key) else key


def _are_continuous(distinct_numbers: Floats) -> bool:
    """Return whether there are too many numbers to be labels, and most are not integers."""
    noninteger_fraction = np.mean(distinct_numbers != np.round(distinct_numbers))
    return bool(noninteger_fraction > 0.5 and len(distinct_numbers) > MAX_NUMERIC_CATEGORIES)


def _are_two_letter_codes(labels: set[str]) -> bool:
    """Return whether `labels` are codes such as EU and AS. Among genotypes, NA is a failed call."""
    if len(labels) < 2 or max(map(len, labels)) != 2 or not all(map(str.isalpha, labels)):
        return False
    return not _ALLELE_LETTERS.issuperset("".join(labels).upper())
