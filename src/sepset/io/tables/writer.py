"""Serialization of data frames."""

from typing import TYPE_CHECKING

from sepset.io.csv_escaping import escape_cell

if TYPE_CHECKING:
    import polars as pl


def format_table_csv(frame: "pl.DataFrame") -> str:
    """Return `frame` as CSV, with the column names escaped against formula injection."""
    return frame.rename(escape_cell).write_csv()
