import numpy as np
import pandas as pd
import polars as pl
import pytest

import sepset
from benchmarks.networks import read_network, sample_network
from benchmarks.ordinality import FIVE_POINT_THRESHOLDS, permute_codes, sample_chain, sample_scales
from sepset import InputError
from sepset.data.dataset import VariableType

LABELS = ["never", "rarely", "sometimes", "often", "always"]


def sample_five_point_scales(row_count=2000, seed=100):
    return sample_scales(FIVE_POINT_THRESHOLDS, row_count, np.random.default_rng(seed))


def list_types(table):
    return [table.types[table.get_index(name)] for name in table.header]


def build_frame(library, codes, labels):
    noise = np.random.default_rng(0).normal(size=len(codes))
    if library == "pandas":
        levels = pd.Categorical.from_codes(codes, labels, ordered=True)
        return pd.DataFrame({"x": levels, "y": codes + noise})
    labels = list(map(str, labels))
    return pl.DataFrame({"x": pl.Series(labels, dtype=pl.Enum(labels))[codes], "y": codes + noise})


def test_five_point_scales_are_ordinal(make_table):
    assert set(make_table(sample_five_point_scales()).types) == {VariableType.ORDINAL}


@pytest.mark.parametrize("is_declared", [False, True])
def test_weak_seven_point_chain_is_recovered(is_declared):
    values = sample_chain(400, np.random.default_rng(100))
    data = pd.DataFrame(values, columns=list("abcdefgh"))
    if is_declared:
        data = data.astype(pd.CategoricalDtype(np.arange(7.0), ordered=True))
    pairs = {"".join(sorted(edge[:2])) for edge in sepset.discover(data).graph.edges}
    assert pairs == {"ab", "bc", "cd", "de", "ef", "fg", "gh"}


def test_unordered_codes_among_scales_are_categorical(make_table):
    values = sample_five_point_scales()
    correlations = np.abs(np.corrcoef(values.T) - np.eye(12))
    index = correlations.max(axis=0).argmax()
    values[:, index] = np.array([2, 4, 0, 3, 1])[values[:, index].astype(int)]
    expected_types = [VariableType.ORDINAL] * 12
    expected_types[index] = VariableType.CATEGORICAL
    assert list_types(make_table(values)) == expected_types


@pytest.mark.parametrize(
    ("level_means", "expected_type"),
    [([0, 1, 2, 3, 4], VariableType.ORDINAL), ([3, 0, 4, 1, 2], VariableType.CATEGORICAL)],
)
def test_type_follows_association_with_continuous_column(make_table, level_means, expected_type):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 5, 500)
    table = make_table({"x": codes, "y": np.take(level_means, codes) + 2 * rng.normal(size=500)})
    assert list_types(table)[0] is expected_type


@pytest.mark.parametrize("name", ["child", "insurance", "alarm", "andes"])
def test_published_networks_are_categorical(make_table, data_directory, name):
    network = read_network(data_directory / "networks" / f"{name}.bif.gz")
    rng = np.random.default_rng(100)
    values = sample_network(network, 2000, rng)
    for codes in values, permute_codes(lambda *_: values, 2000, rng):
        table = make_table(codes)
        assert table.is_categorical.all()
        assert table.row_count == 2000


@pytest.mark.parametrize("variable_count", [3, 6, 20])
def test_discrete_simulations_are_categorical(make_table, variable_count):
    for seed in range(10):
        simulation = sepset.simulate(variables=variable_count, mechanism="discrete", seed=seed)
        assert make_table(simulation.data).is_categorical.all()


@pytest.mark.parametrize("row_count", [150, 12_000])
def test_inference_is_invariant_to_order_sign_and_scale(make_table, row_count):
    rng = np.random.default_rng(1)
    values = sample_five_point_scales(row_count)
    values[:, :3] = permute_codes(lambda *_: values[:, :3], row_count, rng)
    transformed = rng.permutation(values)[:, ::-1] * rng.choice([-0.1, 3.0], 12) + 7
    assert list_types(make_table(transformed))[::-1] == list_types(make_table(values))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("labels", [LABELS, [5, 3, 4, 1, 2]])
def test_ordered_dtype_is_encoded_in_declared_order(make_table, library, labels):
    codes = np.random.default_rng(1).integers(0, 5, 200)
    table = make_table(build_frame(library, codes, labels))
    assert list_types(table)[0] is VariableType.ORDINAL
    assert table.get_column(table.get_index("x")).tolist() == codes.tolist()


def test_ordered_dtype_keeps_increasing_numbers_and_missing_values(make_table):
    codes = np.resize([0, 1, 2, -1], 40)
    table = make_table(build_frame("pandas", codes, [1, 2, 10]))
    np.testing.assert_equal(table.get_column(table.get_index("x"))[:4], [1, 2, 10, np.nan])


def test_ordinal_text_without_order_raises(make_table):
    data = {"x": LABELS * 10, "y": np.random.default_rng(0).normal(size=50)}
    with pytest.raises(InputError, match="ordered=True"):
        make_table(data, types={"x": "ordinal"})


def test_counts_are_inferred_and_validated(make_table):
    counts = np.random.default_rng(0).poisson(20, (2, 200))
    data = {"visits": counts[0], "change": counts[1] - 20}
    assert list_types(make_table(data)) == [VariableType.COUNT, VariableType.CONTINUOUS]
    with pytest.raises(InputError, match="'change' cannot be a count"):
        make_table(data, types={"change": "count"})


def test_effect_is_equal_for_ordinal_and_unordered_integer_cause():
    codes = np.random.default_rng(1).integers(0, 5, 500)
    frame = build_frame("pandas", codes, list(range(5)))
    expected = sepset.effect(frame.astype(float), "x -> y", "x", "y", types={"x": "continuous"})
    assert sepset.effect(frame, "x -> y", "x", "y").estimate == pytest.approx(expected.estimate)


def test_analyses_accept_ordered_labels():
    frame = build_frame("polars", np.random.default_rng(1).integers(0, 5, 500), LABELS)
    effect = sepset.effect(frame, "x -> y", "x", "y", contrast=("never", "always"))
    assert effect.estimate == pytest.approx(4, abs=0.4)
    assert sepset.effect(frame, "y -> x", "y", "x").estimate > 0
    assert sepset.check(frame, "x; y").rejected
    assert sepset.direction(frame, method="lingam").x == "x"
