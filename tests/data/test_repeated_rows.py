import numpy as np
import polars as pl
import pytest

import sepset
from sepset.data.validation.repeated_rows import RepeatedRowsInStream, RepeatedRowsRemoved
from sepset.io.tables import file_readers, streaming


def sample_values(row_count, **options):
    return sepset.simulate(variables=6, rows=row_count, seed=1, **options).data.to_numpy()


@pytest.mark.parametrize("row_count", [40, 1000])
@pytest.mark.parametrize("frequencies", [5, 20, [1, 4, 2, 7]])
def test_repeated_rows_give_the_result_of_distinct_rows(row_count, frequencies):
    values = sample_values(row_count)
    repeated = values.repeat(np.resize(frequencies, row_count), axis=0)
    result = sepset.discover(np.random.default_rng(0).permutation(repeated))
    assert RepeatedRowsRemoved(len(repeated) - row_count, len(repeated)) in result.diagnostics
    assert not result.set_aside
    assert result.graph == sepset.discover(values).graph


def test_row_numbers_and_missing_values_do_not_hide_repeats(make_table):
    values = sample_values(100).copy()
    values[::3, 0] = np.nan
    assert make_table(np.c_[np.arange(500), np.tile(values, (5, 1))]).row_count == 100


@pytest.mark.parametrize("frequency", [1, 5])
def test_discrete_table_keeps_chance_repeats(make_table, frequency):
    values = sample_values(2000, mechanism="discrete")
    assert make_table(values.repeat(frequency, axis=0)).row_count == 2000


def test_chance_repeats_of_deterministic_columns_are_retained(make_table):
    dice = np.random.default_rng(0).integers(1, 7, (2000, 3))
    assert make_table(np.c_[dice, dice.sum(axis=1), dice.prod(axis=1)]).row_count == 2000


def test_point_mass_is_retained(make_table):
    assert make_table(np.r_[sample_values(300), np.zeros((200, 6))]).row_count == 500


def test_streamed_repeats_reduce_the_table_to_its_sample(make_table, tmp_path, monkeypatch):
    monkeypatch.setattr(file_readers, "MAX_UNCHUNKED_TEXT_BYTES", 0)
    monkeypatch.setattr(streaming, "MAX_LOADED_CELLS", 100)
    monkeypatch.setattr(streaming, "MAX_SAMPLE_ROWS", 500)
    pl.DataFrame(np.tile(sample_values(1000), (5, 1))).write_csv(tmp_path / "table.csv")
    table = make_table(tmp_path / "table.csv")
    assert table.source.stream is None
    assert RepeatedRowsInStream(table.row_count, 5000) in table.source.diagnostics


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "derive", [np.multiply, np.add, np.hypot, lambda a, b: 10 * a / (a + b / 20)]
)
def test_derived_column_does_not_turn_chance_repeats_into_copies(make_table, derive, seed):
    rng = np.random.default_rng(seed)
    price, quantity = rng.lognormal(0, 0.3, 500).round(2), rng.poisson(20, 500)
    assert make_table(np.c_[price, quantity, derive(price, quantity).round(2)]).row_count == 500


@pytest.mark.parametrize("frequencies", [[1, 1, 2], [2, 3]])
def test_copies_in_a_factorial_design_are_removed(make_table, frequencies):
    values = np.c_[np.indices((20, 15)).reshape(2, -1).T, sample_values(300)]
    assert make_table(values.repeat(np.resize(frequencies, 300), axis=0)).row_count == 300
