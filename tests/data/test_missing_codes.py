import numpy as np
import polars as pl
import pytest

import sepset
from sepset import InputError
from sepset.data.validation.missing_codes import CodeParsedAsMissing, ZerosMayBeMissing
from sepset.io.render.report.command import format_command
from sepset.io.tables import file_readers, streaming

NAMES = ("X1", "X2", "X3", "X4")


def simulate_values(row_count=2000):
    return sepset.simulate(variables=6, rows=row_count, seed=1).data.to_numpy().copy()


def count_missing_values(table):
    return int(np.isnan(table.source.values).sum())


@pytest.mark.parametrize("code", [-999, -99, 999, 9999, -9999])
def test_conventional_code_gives_the_graph_of_missing_values(code):
    values = simulate_values()
    values[::50, :4] = code
    result = sepset.discover(values)
    assert CodeParsedAsMissing(NAMES, code) in result.diagnostics
    assert result.graph == sepset.discover(np.where(values == code, np.nan, values)).graph


def test_code_within_range_is_not_parsed_as_missing(make_table):
    ages = np.random.default_rng(0).integers(18, 100, (500, 2))
    assert count_missing_values(make_table(ages)) == 0


def test_negative_code_in_wide_non_negative_column_is_missing(make_table):
    incomes = np.random.default_rng(0).lognormal(10, 1, (500, 2))
    incomes[:5, 0] = -999
    assert count_missing_values(make_table(incomes)) == 5


def test_declared_codes_replace_detection(make_table):
    values = simulate_values(100)
    values[0, 0], values[1:3, 1] = -999, -1
    assert count_missing_values(make_table(values, missing_values=[-1])) == 2
    assert count_missing_values(make_table(values, missing_values=[])) == 0
    assert not np.isnan(values).any()


def test_declared_codes_apply_to_text(make_table):
    data = {
        "answer": ["yes", "no", "refused", "-99"] * 10,
        "dose": ["refused", *map(str, range(39))],
    }
    assert count_missing_values(make_table(data, missing_values=["refused", -99])) == 21


@pytest.mark.parametrize("option", [{"a": 1}, [None], True])
def test_invalid_option_raises(make_table, option):
    with pytest.raises(InputError, match="missing_values must be"):
        make_table(simulate_values(20), missing_values=option)


def test_isolated_zeros_are_reported_and_retained(make_table):
    rng = np.random.default_rng(0)
    insulin = np.where(rng.random(500) < 0.3, 0, rng.lognormal(4.8, 0.6, 500).round())
    rainfall = np.where(rng.random(500) < 0.3, 0, rng.exponential(20, 500).round(1))
    table = make_table({"insulin": insulin, "rainfall": rainfall, "visits": rng.poisson(20, 500)})
    assert table.source.diagnostics == [ZerosMayBeMissing(("insulin",))]
    assert not table.has_missing_values


@pytest.mark.parametrize(("code", "option"), [(-999, None), (0, [0])])
def test_code_invalidates_streamed_moments(make_table, tmp_path, monkeypatch, code, option):
    monkeypatch.setattr(file_readers, "MAX_UNCHUNKED_TEXT_BYTES", 0)
    monkeypatch.setattr(streaming, "MAX_LOADED_CELLS", 100)
    monkeypatch.setattr(streaming, "MAX_SAMPLE_ROWS", 100)
    values = simulate_values()
    values[7, 0] = code
    pl.DataFrame(values).write_csv(tmp_path / "table.csv")
    table = make_table(tmp_path / "table.csv", missing_values=option)
    assert table.source.stream
    assert table.streamed_moments is None
    assert code not in table.source.values


def test_command_reproduces_types_and_codes():
    result = sepset.pc(simulate_values(100), types={"X1": "ordinal"}, missing_values=[-99, 0.5])
    assert format_command(result).endswith("--missing-values -99,0.5 --ordinal X1")
