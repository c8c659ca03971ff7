import numpy as np
import polars as pl
import pytest

from sepset import Direction, InputError, direction, pairwise_directions
from sepset.search.pairwise.algorithm import DirectEdgeNotImplied

DIRECTED_VERDICTS = ("forward", "backward")


def simulate_pair(seed, mechanism):
    x, noise = np.random.default_rng(seed).uniform(-2, 2, (2, 500))
    return {"x": x, "y": mechanism(x, noise)}


def apply_linear_mechanism(x, noise):
    return x + noise


def apply_cubic_mechanism(x, noise):
    return x**3 + noise


MECHANISM_BY_METHOD = {
    "anm": apply_cubic_mechanism,
    "auto": lambda x, noise: np.sin(2 * x) + (2.3 + x) * noise / 10,
    "lingam": apply_linear_mechanism,
    "igci": lambda x, noise: np.exp(x),
}


@pytest.mark.parametrize("method", MECHANISM_BY_METHOD)
def test_method_recovers_direction_under_its_assumptions(method):
    result = direction(simulate_pair(0, MECHANISM_BY_METHOD[method]), method=method)
    assert result.verdict == "forward"
    assert result.score > 0
    assert (result.p_forward is None) == (method == "igci")


@pytest.mark.parametrize("method", MECHANISM_BY_METHOD)
def test_score_is_antisymmetric_and_invariant_to_scaling_and_row_order(method):
    data = simulate_pair(0, MECHANISM_BY_METHOD[method])
    transformed = {"x": 1e6 * data["x"][::-1] + 5, "y": data["y"][::-1] / 1e3}
    swapped = direction(transformed, "y", "x", method=method)
    assert swapped.verdict == "backward"
    assert swapped.score == pytest.approx(-direction(data, method=method).score, rel=1e-3)


@pytest.mark.parametrize("method", MECHANISM_BY_METHOD)
def test_at_most_5_percent_of_linear_gaussian_pairs_are_directed(method):
    samples = np.random.default_rng(1).normal(size=(300, 200, 2)) @ [[1, 0.8], [0, 1]]
    verdicts = [direction(sample, method=method).verdict for sample in samples]
    assert np.isin(verdicts, DIRECTED_VERDICTS).mean() <= 0.05
    if method != "igci":
        assert verdicts.count("both_fit") > 270


@pytest.mark.parametrize(("cubic_coefficient", "exponent"), [(0, 0.5), (0, 2), (-1, 1), (1, 1)])
def test_anm_accepts_true_model_and_rejects_reverse_model(cubic_coefficient, exponent):
    results = []
    for gaussian in np.random.default_rng(2).normal(size=(60, 2, 300)):
        x, noise = np.sign(gaussian) * abs(gaussian) ** exponent
        results.append(direction({"x": x, "y": x + cubic_coefficient * x**3 + noise}, method="anm"))
    assert np.mean([result.p_forward > 0.02 for result in results]) >= 0.9
    assert np.mean([result.p_backward > 0.02 for result in results]) <= 0.1


@pytest.mark.parametrize("method", ["auto", "anm"])
def test_independent_pair_has_independent_verdict(method):
    data = simulate_pair(3, lambda x, noise: noise)
    assert direction(data, method=method).verdict == "independent"


@pytest.mark.parametrize("method", ["auto", "anm"])
def test_neither_model_fits_points_on_a_circle(method):
    angle, *noise = np.random.default_rng(3).uniform(-np.pi, np.pi, (3, 3000))
    data = np.column_stack([np.cos(angle), np.sin(angle)]) + np.transpose(noise) / 30
    assert direction(data, method=method).verdict == "neither_fits"


@pytest.mark.parametrize("pair_id", [1, 5, 19])
def test_anm_favors_true_direction_of_tuebingen_pair(data_directory, pair_id):
    data = (
        pl.read_parquet(data_directory / "pairs/Tuebingen.parquet").filter(pair=pair_id).head(500)
    )
    truth = pl.read_csv(data_directory / "pairs/truth.csv").filter(
        benchmark="Tuebingen", pair=pair_id
    )
    result = direction(data, "x", "y", method="anm")
    assert (result.p_forward > result.p_backward) == (truth["cause"][0] == "x")


def test_anm_uses_estimator_object_as_regressor():
    class CubicRegressor:
        def fit(self, inputs, y):
            self.polynomial = np.polynomial.Polynomial.fit(inputs[:, 0], y, 3)

        def predict(self, inputs):
            return self.polynomial(inputs[:, 0])

    data = simulate_pair(4, apply_cubic_mechanism)
    assert direction(data, method="anm", regressor=CubicRegressor()).verdict == "forward"


def test_anm_uses_function_as_regressor():
    data = simulate_pair(4, apply_cubic_mechanism)
    result = direction(data, method="anm", regressor=lambda inputs, y: np.zeros_like(y))
    assert result.verdict == "neither_fits"


def test_binary_column_is_undecided():
    data = simulate_pair(5, apply_linear_mechanism)
    assert direction(data | {"y": data["y"] > 0}).verdict == "undecided"


def test_direction_raises_on_three_categories():
    data = simulate_pair(5, apply_linear_mechanism)
    labels = np.array(["a", "b", "c"])[np.digitize(data["y"], [-1, 1])]
    with pytest.raises(InputError, match="categor"):
        direction(data | {"y": labels})


@pytest.mark.parametrize(("x", "y"), [("x", None), (None, "y"), ("x", "x")])
def test_direction_raises_unless_two_distinct_columns_are_named(x, y):
    with pytest.raises(InputError, match="two different columns"):
        direction(simulate_pair(5, apply_linear_mechanism), x, y)


@pytest.fixture(scope="module")
def incomplete_data():
    """x -> y, and an independent column z with 100 missing values."""
    z = np.random.default_rng(0).normal(size=500)
    z[:100] = np.nan
    return simulate_pair(6, apply_cubic_mechanism) | {"z": z}


def test_pairwise_result_equals_single_pair_result(incomplete_data):
    result = pairwise_directions(incomplete_data)["y", "x"]
    expected = direction(incomplete_data, "y", "x", method="anm")
    assert isinstance(result, Direction)
    assert result.log_p_forward == pytest.approx(expected.log_p_forward)


def test_pairwise_directions_uses_complete_rows_of_each_pair(incomplete_data):
    results = pairwise_directions(incomplete_data)
    assert [result.verdict for result in results] == ["forward", "independent", "independent"]
    assert [result.rows for result in results] == [500, 400, 400]


def test_pairwise_directions_notes_that_edges_may_be_indirect(incomplete_data):
    assert str(DirectEdgeNotImplied()) in str(pairwise_directions(incomplete_data))


@pytest.mark.parametrize("correction", ["holm", "fdr"])
def test_correction_removes_false_directions_without_accepting_more_models(correction):
    rng = np.random.default_rng(7)
    data = rng.normal(size=(200, 25)) + rng.normal(size=(200, 1))
    results = pairwise_directions(data, alpha=0.05, correction=correction)
    is_accepted = np.array([[result.p_forward, result.p_backward] for result in results]) > 0.05
    assert (is_accepted.sum(axis=1) == 1).any()
    assert not any(result.verdict in DIRECTED_VERDICTS for result in results)
    assert [result.verdict == "both_fit" for result in results] == is_accepted.all(axis=1).tolist()


def test_svg_plot_escapes_column_names(tmp_path):
    data = simulate_pair(8, apply_linear_mechanism)
    direction({"$a^2$": data["x"], "<b>": data["y"]}).save(tmp_path / "fits.svg")
    assert "$a^2$ -&gt; &lt;b&gt;" in (tmp_path / "fits.svg").read_text()
