import numpy as np
import pytest

from sepset.data.exclusions import RescaledColumn

SHAPES = [(500, 6), (47, 300), (400, 200)]
ROUNDING_FUNCTIONS = {
    "none": lambda values: values,
    "2 decimals": lambda values: values.round(2),
    "6 digits": np.vectorize(lambda value: float(f"{value:.6g}")),
    "float32": lambda values: values.astype(np.float32),
    "float32 as text": lambda values: values.astype(np.float32).astype(str).astype(float),
    "missing values": lambda values: np.where(
        np.random.default_rng(0).random(values.shape) < 0.03, np.nan, values.round(3)
    ),
}


def sample_noise(shape):
    return np.random.default_rng(5).normal(size=shape)


def sample_one_hot(level_count):
    return np.eye(level_count)[np.random.default_rng(0).integers(0, level_count, 100)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rounding", ROUNDING_FUNCTIONS)
def test_linear_combination_is_excluded(make_table, shape, rounding):
    values = sample_noise(shape)
    values[:, 4] = 0.3 * values[:, 0] + 0.7 * values[:, 2]
    values = ROUNDING_FUNCTIONS[rounding](values)
    ((name, reason),) = make_table(values).set_aside.items()
    assert name == "X5"
    assert reason.input_names == ("X1", "X3")
    assert not make_table(values, exclude="X5").set_aside


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rounding", ROUNDING_FUNCTIONS)
def test_affine_transforms_of_a_column_are_excluded(make_table, shape, rounding):
    values = sample_noise(shape)
    values[:, 3] = 0.5 * values[:, 1]
    values[:, 5] = 32 + 1.8 * values[:, 1]
    table = make_table(ROUNDING_FUNCTIONS[rounding](values))
    (retained_name,) = {"X2", "X4", "X6"}.intersection(table.names)
    assert list(table.set_aside.values()) == [RescaledColumn(retained_name)] * 2
    if rounding != "missing values":  # otherwise the most complete column is retained
        assert retained_name == "X2"


def test_explicitly_named_duplicate_is_retained(make_table):
    values = sample_noise((50, 3))[:, [0, 1, 2, 0]]
    assert list(make_table(values, types={"X4": "continuous"}).set_aside) == ["X1"]


@pytest.mark.parametrize("noise_column_count", [1, 3, 300])
@pytest.mark.parametrize("level_count", [3, 9])
def test_one_hot_encoding_is_merged_unless_one_level_is_excluded(
    make_table, noise_column_count, level_count
):
    values = np.c_[sample_one_hot(level_count), sample_noise((100, noise_column_count))]
    table = make_table(values)
    assert len(table.set_aside) == level_count
    assert table.level_counts[table.is_categorical].tolist() == [level_count]
    assert not make_table(values, exclude="X2").set_aside


def test_deterministic_relation_in_categorical_table_is_accepted(make_table):
    a, b, _ = sample_one_hot(3).T
    assert len(make_table({"a": a, "b": b, "a_or_b": a + b}).names) == 3


@pytest.mark.parametrize("rounding", ["none", "2 decimals", "float32"])
def test_strong_stochastic_dependence_is_accepted(make_table, rounding):
    values = sample_noise((1000, 32))
    for index in range(1, 32):
        weights = np.random.default_rng(index).uniform(0.2, 0.6, index)
        values[:, index] += values[:, :index] @ weights
    min_residual_variance = 1 / np.linalg.inv(np.corrcoef(values.T)).diagonal().max()
    assert min_residual_variance < 1e-6
    assert not make_table(ROUNDING_FUNCTIONS[rounding](values)).set_aside


@pytest.mark.parametrize("noise_scale", [0.01, 0.3, 0.6])
def test_small_noise_on_integer_predictor_is_not_treated_as_rounding(make_table, noise_scale):
    dose = np.repeat(np.arange(1.0, 41), 10)
    response = 2 * dose + noise_scale * sample_noise(400)
    assert not make_table({"dose": dose, "response": response}).set_aside


def test_spurious_fits_in_wide_table_are_accepted(make_table):
    assert not make_table(sample_noise((10, 1500)).round(2)).set_aside
