import gzip
import io
import re
import sys

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from sepset import InputError
from sepset.data.exclusions import ConstantColumn
from sepset.io.tables.excel import SheetSelected

RNG = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "site": RNG.choice(["north", "south", "Zürich"], 40),
        "height": RNG.normal(170, 9, 40).round(2),
        "income": RNG.normal(30_000, 9000, 40).round(1),
        "dose": [None if index % 13 == 5 else RNG.normal() for index in range(40)],
    }
)
CSV = FRAME.write_csv()
HEADER, *ROWS = CSV.splitlines()
DECIMAL_COMMA_CSV = FRAME.write_csv(separator=";", decimal_comma=True)
NA_CSV = FRAME.write_csv(null_value="NA")
TOTALS_ROW = "Summe,{:.2f},{:.1f},{}".format(*FRAME.drop("site").sum().row(0))


def join_lines(*lines):
    return "\n".join(lines) + "\n"


def write_to_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def get_named_column(table, name):
    return table.get_column(table.get_index(name))


def assert_matches_frame(table):
    assert table.header == FRAME.columns
    for name in FRAME.columns[1:]:
        np.testing.assert_allclose(get_named_column(table, name), FRAME[name], rtol=1e-14)
    labels = np.array(table.source.labels["site"])[get_named_column(table, "site").astype(int)]
    assert [label.lower() for label in labels] == FRAME["site"].str.to_lowercase().to_list()


FILE_VARIANTS = {
    "plain": CSV,
    **{f"separator {separator!r}": FRAME.write_csv(separator=separator) for separator in "\t;|"},
    "spaces": NA_CSV.replace(",", " "),
    "aligned": join_lines(*("  " + line.replace(",", "   ") for line in NA_CSV.splitlines())),
    "quoted": FRAME.write_csv(quote_style="always").replace(",", ", "),
    "padded separators": CSV.replace(",", " , "),
    "gzip": gzip.compress(CSV.encode()),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "cr": CSV.replace("\n", "\r"),
    "crlf": CSV.replace("\n", "\r\n"),
    "decimal commas": DECIMAL_COMMA_CSV,
    "period as thousands separator": re.sub(r";(\d\d)(\d{3},)", r";\1.\2", DECIMAL_COMMA_CSV),
    "thousands commas": re.sub(r",(\d\d)(\d{3}\.\d)", r',"\1,\2"', CSV),
    "title": join_lines("Survey, second wave", "Exported,today", "", HEADER, *ROWS),
    "comments": join_lines("# survey", f"# {HEADER}", *ROWS[:30], "# day 2, a, b, c", *ROWS[30:]),
    "groups and units": join_lines("Location,Body,,", HEADER, ",cm,EUR,mg", *ROWS),
    "blank rows": join_lines(HEADER, "", *ROWS[:9], ",,,", "  ", *ROWS[9:], ",,,", ""),
    "blank columns": join_lines(*(f",{line}," for line in [HEADER, *ROWS])),
    "trailing separators": join_lines(HEADER, *(f"{row}," for row in ROWS)),
    "row names": join_lines(HEADER, *(f"car {index},{row}" for index, row in enumerate(ROWS))),
    "index": join_lines(f",{HEADER}", *(f"{3 * index},{row}" for index, row in enumerate(ROWS))),
    "footer": join_lines(HEADER, *ROWS, "Total,1,2,3", "", "Source: our survey, 2024"),
    "mixed case": CSV.replace("north", "NORTH", 3),
    **{
        f"missing marker {marker}": FRAME.write_csv(null_value=marker)
        for marker in ("NA", "?", "*", "n.a.", "-")
    },
    "parquet": write_to_bytes(FRAME.write_parquet),
    "workbook": write_to_bytes(FRAME.write_excel),
}

MALFORMED_FILES = {
    "text in inference sample": (
        join_lines(HEADER, "", *ROWS[:9], "north,tall,1,2", *ROWS[9:]),
        r"'tall' in row 10 \(line 12",
    ),
    "text after inference sample": (
        join_lines(HEADER, *ROWS * 20, "north,tall,1,2"),
        "'height' contains numbers.* row 801",
    ),
    "short row": (join_lines(HEADER, *ROWS[:9], "north,1,2", *ROWS[9:]), "Line 11 has 3 cells"),
    "short last row": (join_lines(HEADER, *ROWS, "north,171.2"), "Line 42 has 2 cells"),
    "long row": (join_lines(HEADER, *ROWS[:9], "north,1,2,3,4", *ROWS[9:]), "Line 11 has 5 cells"),
    "unclosed quote": (
        join_lines(HEADER, *ROWS * 20, '"north,1,2,3', *ROWS),
        "Line 802 opens a quote",
    ),
    "totals row": (
        join_lines(HEADER, *ROWS, TOTALS_ROW),
        r"ends with its totals, in row 41 \(line 42\)",
    ),
    "ambiguous comma": (
        join_lines("a;b", *(f"{index % 7};1,{index**2 + 100}" for index in range(20))),
        "'1,100' in row 1",
    ),
    "single column": (join_lines("a", *map(str, range(20))), "only one column"),
    "truncated parquet": (FILE_VARIANTS["parquet"][:200], "as Parquet"),
    "truncated workbook": (FILE_VARIANTS["workbook"][:200], "as a workbook"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variant_parses_to_original_values(read_content, variant):
    assert_matches_frame(read_content(FILE_VARIANTS[variant]))


@pytest.mark.parametrize("defect", MALFORMED_FILES)
def test_malformed_file_raises_with_cause_and_location(read_content, defect):
    content, expected_pattern = MALFORMED_FILES[defect]
    with pytest.raises(InputError, match=expected_pattern):
        read_content(content)


def test_dash_reads_standard_input(read_table, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FILE_VARIANTS["gzip"])))
    assert_matches_frame(read_table("-"))


@pytest.fixture
def workbook_content():
    """A workbook with a cover sheet, then a titled table with values of the order 1e-12."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        workbook.add_worksheet("About").write_column(0, 0, ["Our survey", "See the next sheet"])
        FRAME.with_columns(pl.col("dose") * 1e-12).write_excel(workbook, "Data", position="B3")
        workbook.get_worksheet_by_name("Data").write(0, 1, "Survey")
    return buffer.getvalue()


def test_workbook_cover_sheet_and_title_are_skipped(read_content, workbook_content):
    table = read_content(workbook_content)
    assert table.header == FRAME.columns
    assert SheetSelected("Data", ("About",)) in table.source.diagnostics


def test_workbook_numbers_keep_full_precision(read_content, workbook_content):
    table = read_content(workbook_content)
    np.testing.assert_allclose(get_named_column(table, "dose"), FRAME["dose"] * 1e-12)


@pytest.mark.parametrize(
    ("first_line", "expected_header", "expected_row_count"),
    [
        ("1,2,3", ["1", "2", "3"], 30),
        ("2000,2010,2020", ["2000", "2010", "2020"], 30),
        ("0.1,0.2,1", ["X1", "X2", "X3"], 31),
    ],
)
def test_numeric_first_row_is_header_only_if_atypical(
    read_content, first_line, expected_header, expected_row_count
):
    frame = pl.DataFrame(np.random.default_rng(1).normal(size=(30, 3)))
    table = read_content(first_line + "\n" + frame.write_csv(include_header=False))
    assert table.header == expected_header
    assert table.row_count == expected_row_count


@pytest.mark.parametrize("has_header", [True, False])
def test_header_is_detected_in_text_only_table(read_content, has_header):
    frame = pl.DataFrame(np.random.default_rng(2).choice(["yes", "no", "maybe"], (40, 3)))
    assert read_content(frame.write_csv(include_header=has_header)).row_count == 40


def test_special_characters_in_names_and_labels_are_parsed(read_content):
    names = ["p44/42", "fixed acidity", "年龄", 'a"b', "<b>", "=1+1", "a,b"]
    frame = pl.DataFrame(np.random.default_rng(3).normal(size=(30, 7)), names)
    frame = frame.with_columns(label=pl.Series(['5" disk', "two\nlines", "a, b"] * 10))
    table = read_content(frame.write_csv())
    assert table.header == [*names, "label"]
    assert table.source.labels["label"] == ('5" disk', "a, b", "two lines")


def test_excluded_column_is_not_validated(read_content):
    content = join_lines(HEADER, *ROWS, "north,tall,1,2")
    assert read_content(content, exclude="height").row_count == 41


@pytest.mark.parametrize(
    ("pattern", "expected_row_count", "expected_variable_count", "expected_exclusions"),
    [
        ("adult/*.gz", 32_561, 14, {"educ-num"}),
        ("myocardial*/*.gz", 1700, 123, {"C1"}),
        ("auto-mpg/mpg.csv", 398, 8, {"name"}),
        ("abalone/abalone.csv", 4177, 9, set()),
        ("wine-quality/*white.csv", 3961, 12, set()),
        ("causal-chamber/*.gz", 10_000, 22, {"counter", "timestamp"}),
        ("gene-expression/NCI*", 47, 1190, set()),
    ],
)
def test_public_dataset_has_expected_shape_and_exclusions(
    read_table,
    data_directory,
    pattern,
    expected_row_count,
    expected_variable_count,
    expected_exclusions,
):
    table = read_table(next((data_directory / "real").glob(pattern)))
    assert table.row_count == expected_row_count
    assert len(table.names) == expected_variable_count
    nonconstant_exclusions = {
        name for name, reason in table.set_aside.items() if not isinstance(reason, ConstantColumn)
    }
    assert nonconstant_exclusions == expected_exclusions
