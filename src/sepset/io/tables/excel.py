"""The reader of Excel workbooks. A sheet is converted to CSV, to reuse the layout detection."""

import fastexcel
import polars as pl

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.raw_columns import RawColumns
from sepset.data.selection import ColumnSelection
from sepset.io.tables.delimited import read_delimited
from sepset.io.tables.text_columns import flatten_columns
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message


class SheetSelected(Message):
    template = "Read the sheet {sheet_name!r}, and skipped {skipped_names:names}."
    sheet_name: str
    skipped_names: tuple[str, ...]


def read_workbook(content: bytes, selection: ColumnSelection) -> RawColumns:
    """Read the selected columns of the first visible sheet that contains a table."""
    workbook = fastexcel.read_excel(content)
    sheet_name, text_frame = _select_sheet(workbook)
    if text_frame.is_empty():
        raise InputError("The workbook is empty.")
    csv_text = _format_csv(text_frame, _load_sheet(workbook, sheet_name, "float"))
    columns = read_delimited(csv_text, selection, separator=",")
    skipped_names = tuple(name for name in workbook.sheet_names if name != sheet_name)
    if skipped_names:
        columns.diagnostics.insert(0, SheetSelected(sheet_name, skipped_names))
    return columns


def _select_sheet(workbook: fastexcel.ExcelReader) -> tuple[str, pl.DataFrame]:
    """Return the name and text of the first visible sheet with a table, or else the largest."""
    sheets = {}
    for name in workbook.sheet_names:
        if workbook.load_sheet(name, header_row=None, n_rows=0).visible != "visible":
            continue
        sheets[name] = _load_sheet(workbook, name, "string")
        if _contains_table(sheets[name]):
            return name, sheets[name]
    if not sheets:
        raise InputError("Every sheet of the workbook is hidden.")
    largest_name = max(sheets, key=lambda name: sheets[name].height * (sheets[name].width - 1))
    return largest_name, sheets[largest_name]


def _load_sheet(
    workbook: fastexcel.ExcelReader, name: str, dtype: "fastexcel.DType"
) -> pl.DataFrame:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _contains_table(text_frame: pl.DataFrame) -> bool:
    """Return whether a sheet has many numbers or repeated labels, unlike notes or a codebook."""
    if text_frame.width < 2 or text_frame.height <= MIN_ROW_COUNT:
        return False
    cells = flatten_columns(text_frame).drop_nulls()
    number_count = cells.cast(pl.Float64, strict=False).count()
    return 3 * number_count > len(cells) or 2 * cells.n_unique() < len(cells)


def _format_csv(text_frame: pl.DataFrame, float_frame: pl.DataFrame) -> str:
    """Return a sheet as CSV. `float_frame` restores the numbers, which the text has rounded."""
    cells, numbers = flatten_columns(text_frame), flatten_columns(float_frame)
    is_rounded = (cells.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    cells = numbers.cast(pl.String).zip_with(is_rounded, cells).str.replace_all(r"[\r\n]+", " ")
    row_count, column_count = text_frame.shape
    frame = pl.DataFrame(
        {str(index): cells.slice(index * row_count, row_count) for index in range(column_count)}
    )
    return frame.write_csv(include_header=False)
