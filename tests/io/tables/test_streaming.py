import gzip
import pickle

import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster

import sepset
from sepset.data.summary import describe_dataset
from sepset.io import files
from sepset.io.tables import chunks, file_readers, streaming
from sepset.runtime.errors import InputError
from sepset.scores.regression import build_regression_score
from sepset.scores.streamed_regression import build_streamed_score

ROW_COUNT = 24_000
SAMPLE_SIZE = 3_000


@pytest.fixture(autouse=True)
def _reduce_size_limits(monkeypatch):
    monkeypatch.setattr(streaming, "MAX_LOADED_CELLS", 40_000)
    monkeypatch.setattr(streaming, "MAX_SAMPLE_ROWS", SAMPLE_SIZE)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 25_000)
    monkeypatch.setattr(chunks, "CHUNK_CHARACTERS", 100_000)
    monkeypatch.setattr(file_readers, "MAX_UNCHUNKED_TEXT_BYTES", 1000)


@pytest.fixture
def frame():
    a, b, c, d, e = np.random.default_rng(0).normal(size=(5, ROW_COUNT))
    c = c + a + b
    return pl.DataFrame({"a": a, "b": b, "c": c, "d": d + c, "e": e + 0.05 * a})


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes a frame in the format of a file name, and returns the path."""

    def write_frame(frame, file_name):
        path = tmp_path / file_name
        if path.suffix == ".parquet":
            frame.write_parquet(path, row_group_size=7000)
        elif path.suffix == ".gz":
            path.write_bytes(gzip.compress(frame.write_csv().encode(), compresslevel=1))
        else:
            frame.write_csv(path)
        return path

    return write_frame


@pytest.fixture
def shard_paths(write_file, frame):
    return [write_file(frame[start : start + 100], f"shard{start}.csv") for start in (0, 100)]


def replace_cell(frame, name, row_index, value):
    cells = frame[name].cast(pl.String) if isinstance(value, str) else frame[name].clone()
    return frame.with_columns(cells.scatter(row_index, value))


def test_sample_and_moments_are_invariant_to_partitioning(read_table, write_file, frame):
    frame = frame.with_columns(b=1e9 + 1e-3 * pl.col("b"))
    partitions = [
        write_file(frame[:5], "1.csv"),
        write_file(frame[5:5], "2.csv"),
        write_file(frame[5:9000].select(frame.columns[::-1]), "3.parquet"),
        write_file(frame[9000:], "4.csv.gz"),
    ]
    sources = [write_file(frame, "table.parquet"), write_file(frame, "table.csv"), partitions]
    tables = [read_table(source) for source in sources]
    for table in tables:
        values = frame[table.names].to_numpy()
        correlation, row_count = table.moments
        assert row_count == ROW_COUNT
        assert table.row_count == SAMPLE_SIZE
        assert np.abs(correlation - np.corrcoef((values - values[0]).T)).max() < 1e-12
        assert np.array_equal(table.source.values, tables[0].source.values)


def test_sample_is_unbiased_for_sorted_and_periodic_rows(read_table, write_file):
    indices = np.arange(ROW_COUNT)
    frame = pl.DataFrame({"sorted": indices >= 18_000, "periodic": indices % 2})
    table = read_table(write_file(frame, "table.parquet"))
    assert table.source.values.mean(axis=1) == pytest.approx([0.25, 0.5], abs=0.03)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "pc", "test": "fisher_z"},
        {"method": "order_search", "score": "linear"},
        {"method": "order_search", "score": "spline"},
    ],
)
def test_streamed_graph_equals_in_memory_graph(write_file, frame, options):
    result = sepset.discover(write_file(frame, "table.parquet"), **options)
    assert result.graph == sepset.discover(frame, **options).graph
    assert len(result.graph.edges) == 4
    assert result.rows == ROW_COUNT
    assert "used all 24,000 rows" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("basis_sizes", "tolerance"),
    [([1], 1e-9), ([1, 4, 12], 0.01)],  # the spline knots are estimated from the sample
)
def test_streamed_score_equals_in_memory_score(
    read_table, write_file, frame, basis_sizes, tolerance
):
    labels = np.array(["low", "mid", "top"])[np.digitize(frame["d"] + frame["e"], [-1, 1])]
    frame = frame.with_columns(label=pl.Series(labels), e=pl.col("e") + pl.col("b") ** 2)

    def compute_cost(table, build_score):
        score = build_score(table, basis_sizes, table.executor)
        terms = [score.get_terms(table.get_index(name))[-1] for name in ("b", "label")]
        return score.compute_costs(table.get_index("e"), [terms])[0]

    streamed_cost = compute_cost(read_table(write_file(frame, "table.csv")), build_streamed_score)
    expected_cost = compute_cost(read_table(frame), build_regression_score)
    assert streamed_cost == pytest.approx(expected_cost, rel=tolerance)


@pytest.mark.parametrize(
    ("file_name", "value", "message"),
    [
        ("table.parquet", np.inf, "inf in row 20002 of table.parquet"),
        ("table.csv.gz", -np.inf, "-inf in line 20003 of table.csv.gz"),
        ("table.csv", "oops", "'oops' in line 20003 of table.csv"),
    ],
)
def test_invalid_value_in_late_chunk_raises(
    read_table, write_file, frame, file_name, value, message
):
    path = write_file(replace_cell(frame, "c", 20_001, value), file_name)
    with pytest.raises(InputError, match=message):
        read_table(path)


@pytest.mark.parametrize("line", ["1,2,3,4", "1,2,3,4,5,6", '1,2,"3,4,5'])
def test_malformed_line_in_late_chunk_raises(read_content, frame, line):
    lines = frame.write_csv().split("\n")
    lines[20_000] = line
    with pytest.raises(InputError, match="Line 20001 "):
        read_content("\n".join(lines))


def test_totals_row_raises(read_content, frame):
    with pytest.raises(InputError, match="ends with its totals, in line 24002"):
        read_content(pl.concat([frame, frame.sum()]).write_csv())


@pytest.mark.parametrize("row_count", [500, ROW_COUNT], ids=["loaded", "streamed"])
def test_totals_row_in_first_of_two_files_raises(frame, write_file, row_count):
    rows = frame.head(row_count)
    paths = [
        write_file(pl.concat([rows, rows.sum()]), "a.csv"),
        write_file(frame.tail(500), "b.parquet"),
    ]
    with pytest.raises(InputError, match=rf"totals, in line {row_count + 2} of a\.csv"):
        sepset.pc(paths)


@pytest.mark.parametrize(
    ("value", "expected_note"),
    [(None, "because of missing values"), ("none", "because of missing values"), (1e9, "outlier")],
)
def test_missing_value_or_outlier_restricts_search_to_sample(
    write_file, frame, value, expected_note
):
    result = sepset.discover(write_file(replace_cell(frame, "c", 20_001, value), "table.csv"))
    assert result.rows == SAMPLE_SIZE
    assert expected_note in " ".join(result.notes)


def test_chunked_text_equals_unchunked_text(read_content, frame, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_LOADED_CELLS", 10**6)
    labels = pl.Series(["two\nlines", 'a "b", c', "é"] * (ROW_COUNT // 3))
    codes = pl.Series(["1", "2"] * (ROW_COUNT // 2 - 10) + ["3+"] * 20)
    body = frame.with_columns(label=labels, code=codes).write_csv(line_terminator="\r\n")
    content = f"A title\r\n{body}\r\nSource: none\r\n".encode("utf-16")
    chunked = read_content(content)
    monkeypatch.setattr(file_readers, "MAX_UNCHUNKED_TEXT_BYTES", 10**8)
    unchunked = read_content(content)
    assert np.array_equal(chunked.source.values, unchunked.source.values)
    assert chunked.source.labels == unchunked.source.labels
    assert describe_dataset(chunked) == describe_dataset(unchunked)


@pytest.mark.usefixtures("shard_paths")
def test_glob_pattern_concatenates_matches_in_order(read_table, frame, tmp_path):
    table = read_table(tmp_path / "shard*.csv")
    assert np.array_equal(table.source.values, frame[:200].to_numpy().T)


def test_row_locator_is_picklable(read_table, shard_paths):
    table = pickle.loads(pickle.dumps(read_table(shard_paths)))
    assert table.source.locate_row(100) == "line 2 of shard100.csv"


def test_glob_pattern_without_matches_raises(read_table, tmp_path):
    with pytest.raises(InputError, match="No file matches"):
        read_table(tmp_path / "none*")


def test_duplicate_path_raises(read_table, shard_paths):
    with pytest.raises(InputError, match="given twice"):
        read_table(shard_paths * 2)


def test_files_with_different_columns_raise(read_table, write_file, frame, shard_paths):
    paths = [*shard_paths, write_file(frame.drop("e"), "other.csv")]
    with pytest.raises(InputError, match=r"only one of shard0\.csv and other\.csv has 'e'"):
        read_table(paths)


def test_files_with_incompatible_dtypes_raise(write_file, frame):
    rows = frame.head(500)
    dated_rows = rows.with_columns(a=pl.int_range(500).cast(pl.Date))
    with pytest.raises(InputError, match="column 'a' different types: Date and Float64"):
        sepset.pc([write_file(rows, "a.csv"), write_file(dated_rows, "dated.parquet")])


def test_files_with_different_decimal_marks_raise(write_file, frame, tmp_path):
    rows = frame.head(500)
    rows.write_csv(tmp_path / "commas.csv", separator=";", decimal_comma=True)
    with pytest.raises(InputError, match=r"a\.csv and commas\.csv have different decimal marks"):
        sepset.pc([write_file(rows, "a.csv"), tmp_path / "commas.csv"])


def test_parquet_file_without_columns_raises(write_file, frame):
    paths = [write_file(frame.head(500), "a.csv"), write_file(pl.DataFrame(), "empty.parquet")]
    with pytest.raises(InputError, match=r"empty\.parquet is empty"):
        sepset.pc(paths)


def test_compression_ratio_above_limit_raises(read_content, monkeypatch):
    monkeypatch.setattr(files, "_RATIO_EXEMPT_BYTES", 1 << 20)
    with pytest.raises(InputError, match="more than 250 times"):
        read_content(gzip.compress(b"a,b\n" + b"0,1\n" * 10**6))


def test_line_length_above_limit_raises(read_content, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_LINE_LENGTH", 1000)
    with pytest.raises(InputError, match="a line has more than 1,000"):
        read_content(b"a,b" * 10**6)


def test_wide_table_above_cell_limit_raises(read_table, write_file, frame, monkeypatch):
    monkeypatch.setattr(streaming, "MAX_STREAMED_COLUMNS", 4)
    monkeypatch.setattr(streaming, "MAX_UNSTREAMED_CELLS", 1000)
    with pytest.raises(InputError, match="at most 1,000 cells"):
        read_table(write_file(frame, "table.parquet"))


def test_cluster_result_equals_local_result(write_file, frame):
    paths = [write_file(frame[:9000], "1.parquet"), write_file(frame[9000:], "2.csv.gz")]
    options = {"n_workers": 1, "processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(protocol="tcp://", **options) as cluster, Client(cluster) as client:
        cluster_result = sepset.order_search(paths, score="spline", client=client)
    assert cluster_result.to_dict() == sepset.order_search(paths, score="spline").to_dict()
