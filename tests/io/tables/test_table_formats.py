"""Encodings, the files of statistics packages, Arrow and Dask data, and covariance files."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter

from sepset import Covariance, InputError
from sepset.data.dataset import VariableType
from sepset.data.selection import ColumnSelection
from sepset.io import files
from sepset.io.decoding import LegacyEncodingAssumed
from sepset.io.tables.loader import load_dataset
from sepset.runtime.executor import Executor

ROW_COUNT = 400
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(ROW_COUNT, 12)).round(3), columns=list("abcdefghijkl"))
FRAME = NUMBERS[["a", "b"]]
LEVELS = ["low", "medium", "high", "extreme"]
CODES = np.digitize(FRAME["a"] + 0.5 * RNG.normal(size=ROW_COUNT), [-1, 0, 1])
ORDERED_FRAME = FRAME.assign(level=pd.Categorical.from_codes(CODES, LEVELS, ordered=True))


def get_column(table, name):
    return table.get_column(table.get_index(name))


def get_type(table, name):
    return table.types[table.get_index(name)]


def assert_has_ordered_levels(table):
    assert table.source.labels["level"] == tuple(LEVELS)
    assert get_type(table, "level") is VariableType.ORDINAL
    np.testing.assert_array_equal(get_column(table, "level"), CODES)
    np.testing.assert_allclose(get_column(table, "a"), FRAME["a"])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["año", "Größe", "Temp °C", "µg/m3", "é", "€ ±2", "Δp"])
def test_header_is_decoded(read_content, read_table, tmp_path, name, encoding):
    name = name.encode(encoding, "replace").decode(encoding)
    content = FRAME.rename(columns={"a": name}).to_csv(index=False).encode(encoding)
    (tmp_path / "second").write_bytes(content)
    for table in read_content(content), read_table([tmp_path / "table", tmp_path / "second"]):
        assert table.header == [name, "b"]
        is_legacy = encoding == "cp1252" and not name.isascii()
        assert (LegacyEncodingAssumed() in table.source.diagnostics) == is_legacy


def test_encoding_option_selects_the_code_page(read_content):
    content = FRAME.rename(columns={"a": "возраст"}).to_csv(index=False).encode("cp1251")
    assert read_content(content, encoding="cp1251").header == ["возраст", "b"]
    with pytest.raises(InputError, match=r"not a text file in utf-8.*`encoding`"):
        read_content(content, encoding="utf-8")
    with pytest.raises(InputError, match="Unknown encoding 'base64'"):
        read_content(content, encoding="base64")


def test_invalid_byte_after_the_sample_names_the_option(read_table, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_ENCODING_SAMPLE_BYTES", 100)
    for name in "12":
        (tmp_path / name).write_bytes(FRAME.to_csv().encode() + b"Source: caf\xe9\n")
    with pytest.raises(InputError, match="`encoding`"):
        read_table(str(tmp_path / "*"))


@pytest.mark.parametrize("version", [114, 118])
def test_stata_labels_keep_their_order(read_table, tmp_path, version):
    ORDERED_FRAME.to_stata(tmp_path / "data", version=version, write_index=False)
    assert_has_ordered_levels(read_table(tmp_path / "data"))
    as_codes = read_table(tmp_path / "data", types={"level": "continuous"})
    assert "level" not in as_codes.source.labels


def test_stata_labels_of_arbitrary_codes_are_nominal(read_table, tmp_path):
    frame = NUMBERS.assign(level=pd.Categorical.from_codes(np.array([1, 3, 0, 2])[CODES], LEVELS))
    frame.to_stata(tmp_path / "data", write_index=False)
    assert get_type(read_table(tmp_path / "data"), "level") is VariableType.CATEGORICAL


def test_spss_metadata_is_applied(read_table, tmp_path):
    is_refused = np.arange(ROW_COUNT) % 20 == 0
    answers = np.where(is_refused, 8, RNG.integers(1, 8, ROW_COUNT))
    frame = FRAME.assign(level=10 * CODES, region=RNG.integers(1, 4, ROW_COUNT), answer=answers)
    pyreadstat.write_sav(
        frame,
        tmp_path / "data",
        variable_value_labels={
            "level": dict(zip(range(0, 40, 10), LEVELS, strict=True)),
            "region": {1: "north", 2: "south", 3: "east"},
            "answer": {1: "disagree", 7: "agree", 8: "refused"},
        },
        missing_ranges={"answer": [8]},
        variable_measure={"level": "ordinal", "region": "nominal", "answer": "ordinal"},
    )
    table = read_table(tmp_path / "data")
    assert_has_ordered_levels(table)
    assert table.source.labels["region"] == ("north", "south", "east")
    assert get_type(table, "region") is VariableType.CATEGORICAL
    assert get_type(table, "answer") is VariableType.ORDINAL
    np.testing.assert_array_equal(
        get_column(table, "answer"), np.where(is_refused, np.nan, answers)
    )


@pytest.mark.parametrize("writer", ["write_dta", "write_sav", "write_xport"])
def test_statistical_file_is_read_or_reported_as_truncated(read_content, tmp_path, writer):
    getattr(pyreadstat, writer)(FRAME, tmp_path / "data")
    content = (tmp_path / "data").read_bytes()
    np.testing.assert_allclose(get_column(read_content(content), "b"), FRAME["b"])
    with pytest.raises(InputError, match=r"Cannot read .* as an? S"):
        read_content(content[:150])


@pytest.mark.parametrize("writer", ["to_feather", "to_parquet"])
def test_arrow_file_keeps_ordered_categories(read_table, tmp_path, writer):
    getattr(ORDERED_FRAME, writer)(tmp_path / "data")
    assert_has_ordered_levels(read_table(tmp_path / "data"))


def test_arrow_and_dask_objects_keep_ordered_categories(read_table, read_content):
    dask_dataframe = pytest.importorskip("dask.dataframe")
    table = pa.Table.from_pandas(ORDERED_FRAME)
    for data in table, table.to_batches()[0], table.to_reader():
        assert_has_ordered_levels(read_table(data))
    assert_has_ordered_levels(read_table(dask_dataframe.from_pandas(ORDERED_FRAME, npartitions=3)))
    stream = pl.from_pandas(FRAME).write_ipc_stream(None).getvalue()
    assert read_content(stream).header == ["a", "b"]


def test_hidden_sheet_is_skipped(read_content):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        pl.from_pandas(NUMBERS).write_excel(workbook, "Old")
        pl.from_pandas(FRAME).write_excel(workbook, "Data")
        workbook.get_worksheet_by_name("Data").activate()
        workbook.get_worksheet_by_name("Old").hide()
    assert read_content(buffer.getvalue()).header == ["a", "b"]


@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_hive_partitions_become_columns(read_table, tmp_path, pattern):
    frame = FRAME.assign(
        site=RNG.choice(["a b", "c/d"], ROW_COUNT), wave=RNG.choice([9, 10], ROW_COUNT)
    )
    directory = tmp_path / "study=1"
    frame.to_parquet(directory, partition_cols=["site", "wave"], index=False)
    (directory / "_SUCCESS").touch()
    table = read_table(directory / pattern)
    assert table.header == ["a", "b", "site", "wave"]
    assert table.source.labels["site"] == ("a b", "c/d")
    waves = table.source.values[3][np.argsort(table.source.values[0], kind="stable")]
    assert waves.sum() == frame["wave"].sum()
    assert waves[0] == frame["wave"][frame["a"].idxmin()]


@pytest.mark.parametrize("template", ["{} mmHg", "{}kg", "{} °C", "{} mg/dL", "{} kg/m²", "€{}"])
def test_common_unit_is_removed(read_table, template):
    table = read_table(FRAME.assign(a=FRAME["a"].map(template.format)))
    np.testing.assert_allclose(get_column(table, "a"), FRAME["a"])


def test_mixed_units_raise_and_labels_with_digits_stay_labels(read_table):
    with pytest.raises(InputError, match="mixes the units 'kg' and 'lb'"):
        read_table(
            FRAME.assign(a=[f"{index} {'kg' if index % 2 else 'lb'}" for index in FRAME.index])
        )
    for labels in ["1st", "2nd", "3rd"], ["1 year", "2-5 years", "6 years"], ["1a", "1b", "2a"]:
        table = read_table(FRAME.assign(c=RNG.choice(labels, ROW_COUNT)))
        assert table.source.labels["c"] == tuple(labels)


@pytest.mark.parametrize(("name", "start"), [("year", 1), ("Jahrgang", 1950), ("age_months", 1)])
def test_time_scale_is_not_an_identifier(read_table, name, start):
    table = read_table(FRAME[:60].assign(**{name: range(start, start + 60)}))
    assert name in table.names


@pytest.mark.parametrize("prefix", ["400\n", "/covariance\n400\n", "Our study\nN = 400\n"])
@pytest.mark.parametrize("style", ["labeled", "square", "tabs", "decimal commas", "triangle", "cr"])
def test_covariance_file_is_read(tmp_path, prefix, style):
    matrix = NUMBERS.cov()
    triangle = [" ".join(map(str, row[: index + 1])) for index, row in enumerate(matrix.to_numpy())]
    text = prefix + {
        "labeled": matrix.to_csv(),
        "square": matrix.to_csv(index=False, sep=" "),
        "tabs": matrix.to_csv(index=False, sep="\t"),
        "decimal commas": matrix.to_csv(sep=";", decimal=","),
    }.get(style, "\n".join([" ".join(matrix), *triangle]))
    (tmp_path / "data").write_text(text, newline="\r" if style == "cr" else "\n")
    dataset = load_dataset(tmp_path / "data", ColumnSelection(), Executor(1))
    assert (dataset.header, dataset.row_count) == (list(matrix), ROW_COUNT)
    np.testing.assert_allclose(dataset.correlation, Covariance(matrix, ROW_COUNT).correlation)


def test_matrix_without_sample_size_asks_for_it(read_table, read_content):
    for matrix in NUMBERS.corr(), NUMBERS.cov().to_numpy(), FRAME.corr():
        with pytest.raises(InputError, match="requires its sample size n"):
            read_table(matrix)
    with pytest.raises(InputError, match="requires its sample size n"):
        read_content(NUMBERS.corr().to_csv(), columns=["c", "a"])


def test_square_table_below_a_numeric_title_is_not_a_covariance(read_content):
    assert read_content("2024\n" + NUMBERS[:12].to_csv(index=False)).row_count == 12
