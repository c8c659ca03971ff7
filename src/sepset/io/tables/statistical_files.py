"""The reader of Stata, SPSS and SAS files. pyreadstat applies their declared missing codes."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyreadstat

from sepset.data.dataset import VariableType
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.data.validation.missing_codes import mask_missing_codes
from sepset.io.files import PathLike
from sepset.io.tables.dataframes import build_raw_columns
from sepset.io.tables.file_formats import FileFormat, make_corrupt_file_error

_READERS: dict[FileFormat, Any] = {
    FileFormat.STATA: pyreadstat.read_dta,
    FileFormat.SPSS: pyreadstat.read_sav,
    FileFormat.SAS: pyreadstat.read_sas7bdat,
    FileFormat.SAS_TRANSPORT: pyreadstat.read_xport,
}
_READER_ERRORS = (
    pyreadstat.ReadstatError,
    pyreadstat.PyreadstatError,
    pl.exceptions.PolarsError,
    TypeError,
    ValueError,
    OverflowError,
)
_CATALOG_SUFFIX = ".sas7bcat"


def read_statistical_file(
    content: bytes, path: PathLike, file_format: FileFormat, selection: ColumnSelection
) -> RawColumns:
    """Read the selected columns, with their value labels and measurement levels."""
    try:
        frame, metadata = _READERS[file_format](
            io.BytesIO(content), encoding=selection.encoding, output_format="polars"
        )
        value_labels = metadata.variable_value_labels
        if file_format is FileFormat.SAS:
            value_labels = _read_catalog_labels(path, metadata.variable_to_label, selection)
    except _READER_ERRORS as error:
        raise make_corrupt_file_error(path, file_format, error) from None
    columns = build_raw_columns(frame, selection)
    numeric_types = VariableType.CONTINUOUS, VariableType.COUNT
    numeric_names = [name for name in columns.names if frame.schema[name].is_numeric()]
    labeled_names = [
        name
        for name in numeric_names
        if value_labels.get(name) and selection.types.get(name) not in numeric_types
    ]
    _apply_value_labels(columns, {name: value_labels[name] for name in labeled_names}, selection)
    for name in numeric_names:
        measure = metadata.variable_measure.get(name)
        if measure == "ordinal":
            columns.declared_ordinal.add(name)
        elif measure != "nominal" and name in columns.labels:
            columns.labeled_codes.add(name)
    return columns


def _read_catalog_labels(
    path: PathLike, format_names: Mapping[str, str], selection: ColumnSelection
) -> dict[str, Mapping[Any, str]]:
    """Return the value labels by column. SAS keeps them in a catalog beside the data file."""
    data_path = Path(path).expanduser()
    for stem in data_path.stem, "formats":
        if (catalog_path := data_path.parent / f"{stem}{_CATALOG_SUFFIX}").is_file():
            _, catalog = pyreadstat.read_sas7bcat(
                catalog_path, encoding=selection.encoding, output_format="dict"
            )
            return {name: catalog.value_labels.get(key, {}) for name, key in format_names.items()}
    return {}


def _apply_value_labels(
    columns: RawColumns, value_labels: Mapping[str, Mapping[Any, str]], selection: ColumnSelection
) -> None:
    """Convert each column in which every value has a label to categories in the order of the codes.

    A partly labeled column, such as a scale with labeled endpoints, stays numeric.
    """
    if not value_labels:
        return
    positions = {name: position for position, name in enumerate(columns.names)}
    names = list(value_labels)
    codes = RawColumns(names, columns.values[[positions[name] for name in names]])
    codes = mask_missing_codes(codes, selection)
    columns.diagnostics += codes.diagnostics
    missing_labels = selection.missing_values or ()
    for name, values in zip(names, codes.values, strict=True):
        labels_by_code = value_labels[name]
        missing_codes = [code for code, label in labels_by_code.items() if label in missing_labels]
        is_missing = np.isnan(values) | np.isin(values, missing_codes)
        levels = np.unique(values[~is_missing]).tolist()
        if all(level in labels_by_code for level in levels):
            labels = [labels_by_code[level] for level in levels]
            if len(set(labels)) < len(labels):
                labels = [f"{labels_by_code[level]} ({level:g})" for level in levels]
            columns.labels[name] = tuple(labels)
            values = np.searchsorted(levels, values)
        columns.values[positions[name]] = np.where(is_missing, np.nan, values)
