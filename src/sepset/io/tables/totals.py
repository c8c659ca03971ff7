"""Detection of a final row of column totals whose label the footer parser does not recognize."""

import numpy as np

from sepset.data.raw_columns import RawColumns
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError

_RELATIVE_TOLERANCE = 1e-3  # admits totals that are rounded to four significant digits


def check_no_totals_row(columns: RawColumns, rows: range | None = None) -> None:
    """Raise InputError if the last of `rows` (default: all) is the sum of the others."""
    if rows is None:
        rows = range(columns.values.shape[1])
    if len(rows) < 3:
        return
    preceding, last_row = columns.values[:, rows[0] : rows[-1]], columns.values[:, rows[-1]]
    with np.errstate(all="ignore"):
        sums = preceding.sum(axis=1, where=~np.isnan(preceding))
    # A column with one nonzero value has a sum that equals its maximum, which is no evidence.
    is_informative = last_row != np.fmax.reduce(preceding, axis=1)
    is_informative &= ~np.isin(columns.names, list(columns.labels))
    check_row_differs_from_sums(
        last_row[is_informative], sums[is_informative], columns.locate_row(rows[-1])
    )


def check_row_differs_from_sums(row: Floats, sums: Floats, location: str) -> None:
    """Raise InputError if at least two, and half, of the nonzero values in `row` match `sums`."""
    with np.errstate(all="ignore"):
        nonzero_count = (np.isfinite(row) & (row != 0)).sum()
        match_count = (np.abs(sums - row) < _RELATIVE_TOLERANCE * np.abs(row)).sum()
    if match_count >= 2 and 2 * match_count >= nonzero_count:
        raise InputError(f"The table ends with its totals, in {location}. Delete that row.")
