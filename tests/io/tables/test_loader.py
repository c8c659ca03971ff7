import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sepset import InputError, pc, simulate


def test_graph_is_invariant_to_input_format(tmp_path):
    frame = simulate(variables=6, rows=500, degree=2.5, seed=3).data
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(frame.write_csv().encode()))
    frame.write_csv(tmp_path / "headerless.tsv", include_header=False, separator="\t")
    array = frame.to_numpy()
    sources = [
        tmp_path / "table.csv.gz",
        str(tmp_path / "headerless.tsv"),
        frame.lazy(),
        frame.to_pandas(),
        frame.to_arrow(),
        frame.to_dict(as_series=False),
        array,
        np.ascontiguousarray(array),
        array.astype(np.float32),
        array.tolist(),
        array.astype(object),
    ]
    assert {pc(source).graph for source in sources} == {pc(frame).graph}


def test_graph_is_invariant_to_boolean_encoding():
    booleans = simulate(variables=5, rows=2000, degree=2, seed=1).data.to_pandas() > 0
    labels = booleans.map({True: "yes", False: "no"}.get)
    encodings = [
        booleans.astype(int),
        booleans.astype("Int64"),
        labels,
        labels.astype("category"),
        pl.from_pandas(labels.astype("category")),
    ]
    assert {pc(encoding).graph for encoding in encodings} == {pc(booleans).graph}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "Too few rows"),
        ("a,b,c,d,e,f\n" + "1,2,3,4,5,6\n" * 5, "Too few rows: the table has 5"),
        ("a,b\n" + "1,2\n3,5\n" * 6 + "4,inf\n", "'b' contains inf in row 13"),
        ("a,a\n" + "1,2\n3,5\n" * 6, "More than one column is named 'a'"),
        ("a,b\n" + "1,2\n1,5\n" * 6, "Fewer than 2 columns.*'a': constant"),
    ],
    ids=["empty", "header only", "5 rows", "infinity", "duplicate name", "1 usable column"],
)
def test_invalid_table_raises(tmp_path, content, message):
    (tmp_path / "table.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        pc(tmp_path / "table.csv")


@pytest.mark.parametrize("data", [None, 3, np.zeros(20), [[1, 2], [3]], pd.Series(range(20))])
def test_non_tabular_data_raises(data):
    with pytest.raises(InputError):
        pc(data)
