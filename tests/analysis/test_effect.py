import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.effect_scenarios import CONFOUNDED_GRAPH, SCENARIOS
from benchmarks.suites.effects import measure_intervals
from sepset import Graph, InputError, check, effect, simulate
from sepset.analysis.effects.estimand import BinaryOutcome
from sepset.data.transforms import OutlierRowsRemoved
from tests import truth


@pytest.fixture(scope="module")
def chain_data():
    return simulate("a -> b -> c -> d", seed=0).data


@pytest.fixture(scope="module")
def trial_data():
    """A randomized trial in which the arm "high" has a risk difference of 0.4."""
    rng = np.random.default_rng(1)
    arms = rng.choice(["none", "low", "high"], 3000)
    cure_probabilities = np.where(arms == "high", 0.7, 0.3)
    return {"arm": arms, "cured": np.where(rng.random(3000) < cure_probabilities, "yes", "no")}


@pytest.mark.parametrize("name", [name for name in SCENARIOS if not name.startswith("learned")])
def test_interval_covers_true_effect_and_is_narrow(name):
    """With 30 tables, this detects bias. The benchmark `effects` measures the exact coverage."""
    coverage, relative_width = measure_intervals(name, 600, range(30))
    assert coverage >= 25 / 30
    assert relative_width is None or relative_width < 1.3


def test_possible_effects_match_enumeration_of_equivalent_dags():
    unidentified_count = 0
    for seed in range(40):
        simulation = simulate(variables=5, degree=2.4, rows=200, seed=seed)
        data, true_dag = simulation.data, simulation.graph
        dags = [
            Graph(edges, nodes=true_dag.nodes) for edges in truth.find_equivalent_dags(true_dag)
        ]
        expected = sorted({round(effect(data, dag, "X1", "X2").estimate, 8) for dag in dags})
        result = effect(data, true_dag.cpdag(), "X1", "X2")
        assert result.possible == pytest.approx(expected, abs=1e-7)
        assert (result.estimate is None) == (len(expected) > 1)
        if result.estimate is None:
            unidentified_count += 1
    assert 5 < unidentified_count < 35


def test_contrast_accepts_category_labels(trial_data):
    result = effect(trial_data, "arm -> cured", "arm", "cured", contrast=("none", "high"))
    assert result.estimate == pytest.approx(0.4, abs=0.06)
    assert "from none to high" in str(result)
    assert BinaryOutcome("cured", "yes") in result.diagnostics
    assert "probability that cured is yes" in str(result)


def test_integer_categories_give_one_contrast_per_level():
    rng = np.random.default_rng(0)
    drug = rng.integers(1, 5, 2000)
    y = np.array([0, 0, 2, -1, 0.5])[drug] + rng.normal(size=2000)
    result = effect(pd.DataFrame({"drug": pd.Categorical(drug), "y": y}), "drug -> y", "drug", "y")
    assert result.estimate is None
    estimates = {level: each.estimate for level, each in result.contrasts.items()}
    assert estimates == pytest.approx({"2": 2, "3": -1, "4": 0.5}, abs=0.2)
    assert "from 1 to 4" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["contrasts"]["3"]["estimate"] == estimates["3"]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_reference_level_and_event_follow_order_of_frame(library):
    rng = np.random.default_rng(0)
    is_treated = rng.random(500) < 0.5
    is_ill = rng.random(500) < 0.2 + 0.5 * is_treated
    columns = {"arm": (["placebo", "drug"], is_treated), "state": (["well", "ill"], is_ill)}
    if library == "pandas":
        frame = pd.DataFrame(
            {
                name: pd.Categorical.from_codes(codes.astype(int), levels)
                for name, (levels, codes) in columns.items()
            }
        )
    else:
        frame = pl.DataFrame(
            pl.Series(name, np.take(levels, codes).tolist(), pl.Enum(levels))
            for name, (levels, codes) in columns.items()
        )
    result = effect(frame, "arm -> state", "arm", "state")
    assert "from placebo to drug" in result.contrast
    assert BinaryOutcome("state", "ill") in result.diagnostics
    assert result.estimate == pytest.approx(is_ill[is_treated].mean() - is_ill[~is_treated].mean())


@pytest.mark.parametrize(
    "convert", [np.asarray, pd.Categorical, lambda codes: np.take([*"abcd"], codes)]
)
def test_effect_raises_on_nominal_outcome(convert):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    codes = np.array([2, 1, 3])[np.digitize(x + noise, [-0.5, 0.5])]
    with pytest.raises(InputError, match="'y' has the unordered categories"):
        effect(pd.DataFrame({"x": x, "y": convert(codes)}), "x -> y", "x", "y")


@pytest.mark.parametrize("shift", [0, 1])
def test_rating_scale_outcome_is_averaged(shift):
    rng = np.random.default_rng(0)
    x = rng.random(5000) < 0.5
    y = np.digitize(shift * x + rng.normal(size=5000), [-1, 0, 1, 2])
    result = effect({"x": x, "y": y}, "x -> y", "x", "y")
    assert result.estimate == pytest.approx(y[x].mean() - y[~x].mean())


@pytest.mark.parametrize("site_count", [40, 400])
def test_integer_codes_give_estimate_of_text_labels(site_count):
    rng = np.random.default_rng(0)
    site = rng.integers(site_count, size=2000)
    x, noise = 2 * rng.normal(size=site_count)[site] + rng.normal(size=(2, 2000))
    codes, labels = (
        effect({"z": z, "x": x, "y": x + noise}, CONFOUNDED_GRAPH, "x", "y")
        for z in (site, [f"site {code}" for code in site])
    )
    assert codes.interval == pytest.approx(labels.interval)
    assert codes.estimate == pytest.approx(1, abs=0.1)


def test_effect_and_check_accept_networkx_graph(chain_data):
    graph = Graph.parse("a -> b -> c -> d")
    network = graph.to_networkx()
    assert effect(chain_data, network, "a", "c") == effect(chain_data, graph, "a", "c")
    assert check(chain_data, network).to_dict() == check(chain_data, graph).to_dict()


def test_estimate_is_invariant_to_row_order_column_order_and_sign():
    data = SCENARIOS["binary_treatment"].build_problem(np.random.default_rng(0), 500).data
    permuted = {name: data[name][::-1] for name in "yxz"}
    permuted["z"] = -permuted["z"]
    expected = effect(data, CONFOUNDED_GRAPH, "x", "y").interval
    assert effect(permuted, CONFOUNDED_GRAPH, "x", "y").interval == pytest.approx(
        expected, abs=2e-3
    )


def test_latent_confounder_makes_effect_unidentifiable(chain_data):
    result = effect(chain_data, "a -> b; a <-> b", "a", "b")
    assert result.estimate is None
    assert result.possible == ()
    assert "not identifiable by adjustment" in str(result)


def test_selection_bias_makes_effect_unidentifiable():
    simulation = simulate("a -> b -> s", seed=0)
    assert effect(simulation.data, simulation.graph.mag(selected="s"), "a", "b").estimate is None


def test_effect_is_zero_without_causal_path(chain_data):
    assert effect(chain_data, "a -> b", "b", "a").estimate == 0


def test_effect_raises_on_graph_without_dag_extension(chain_data):
    with pytest.raises(InputError, match="No DAG"):
        effect(chain_data, "a -- b -- c -- d -- a", "a", "c")


def test_effect_raises_on_contrast_outside_observed_range(chain_data):
    with pytest.raises(InputError, match="values that 'a' takes"):
        effect(chain_data, "a -> b", "a", "b", contrast=(0, 100))


def test_effect_raises_when_cause_is_collinear_with_adjustment_set():
    rng = np.random.default_rng(3)
    z = rng.choice(["a", "b", "c"], 300)
    data = {"z": z, "x": z == "a", "y": rng.normal(size=300)}
    with pytest.raises(InputError, match="changing x from 0 to 1 is not estimable"):
        effect(data, CONFOUNDED_GRAPH, "x", "y")


def test_constant_and_duplicate_covariates_do_not_change_estimate():
    data = simulate(CONFOUNDED_GRAPH, seed=4).data
    redundant_data = data.with_columns(constant=1, copy=2 * data["z"])
    result = effect(redundant_data, "{z constant copy} -> {x y}; x -> y", "x", "y")
    assert result.estimate == pytest.approx(effect(data, CONFOUNDED_GRAPH, "x", "y").estimate)


def test_effect_modification_in_other_arm_does_not_bias_contrast():
    z, x_noise, y_noise = np.random.default_rng(2).normal(size=(3, 6000))
    x = np.digitize(z + x_noise, [-0.8, 0.8])
    data = {"z": z, "x": x, "y": z + np.where(x == 2, 3 * z, 0) + y_noise}
    result = effect(data, CONFOUNDED_GRAPH, "x", "y", contrast=(0, 1), types={"x": "categorical"})
    assert abs(result.estimate) < 0.15


def test_nonlinear_effect_modification_does_not_bias_contrast():
    z, x_noise, y_noise = np.random.default_rng(2).normal(size=(3, 6000))
    x = z + x_noise
    data = {"z": z, "x": x, "y": x * x * z + y_noise}
    assert abs(effect(data, CONFOUNDED_GRAPH, "x", "y", contrast=(-1, 1)).estimate) < 0.3


@pytest.mark.parametrize("column", ["x", "y", "z"])
def test_single_outlier_does_not_change_estimate(column):
    data = simulate(CONFOUNDED_GRAPH, rows=2000, seed=5).data
    corrupted_data = data.with_columns(data[column].clone().scatter(0, 8888.0))
    result = effect(corrupted_data, CONFOUNDED_GRAPH, "x", "y")
    expected = effect(data[1:], CONFOUNDED_GRAPH, "x", "y")
    assert result.estimate == pytest.approx(expected.estimate)
    assert result.interval == pytest.approx(expected.interval)
    (removal,) = (note for note in result.diagnostics if isinstance(note, OutlierRowsRemoved))
    assert removal.row_count == 1
    assert removal.column_names == (column,)


@pytest.mark.parametrize(
    ("row_count", "outliers"),
    [(2000, [9999]), (2000, [8888, 8888, -8888]), (2000, [60]), (50, [8888])],
)
@pytest.mark.parametrize("is_rounded", [False, True])
def test_gross_outliers_in_cause_do_not_change_estimate(row_count, outliers, is_rounded):
    x, noise = np.random.default_rng(0).normal(size=(2, row_count))
    x = x.round() if is_rounded else x
    y, count = x + noise, len(outliers)
    expected = effect({"x": x[count:], "y": y[count:]}, "x -> y", "x", "y")
    result = effect({"x": np.r_[outliers, x[count:]], "y": y}, "x -> y", "x", "y")
    assert result.interval == pytest.approx(expected.interval)


def test_integer_codes_of_pairs_are_adjusted_for_by_level():
    rng = np.random.default_rng(0)
    pair = np.repeat(np.arange(200), 2)
    pair_effects = rng.normal(size=200)[pair]
    x = pair_effects + rng.normal(size=400)
    data = {"z": pair, "x": x, "y": x + 2 * pair_effects + rng.normal(size=400)}
    assert effect(data, CONFOUNDED_GRAPH, "x", "y").estimate == pytest.approx(1, abs=0.2)


def test_ordered_labels_give_one_contrast_per_level(trial_data):
    arms = pd.Categorical(trial_data["arm"], ["none", "low", "high"], ordered=True)
    result = effect(pd.DataFrame(trial_data | {"arm": arms}), "arm -> cured", "arm", "cured")
    estimates = {level: each.estimate for level, each in result.contrasts.items()}
    assert estimates == pytest.approx({"low": 0, "high": 0.4}, abs=0.06)


def test_reference_level_follows_order_of_float_categories():
    rng = np.random.default_rng(0)
    doses = pd.Categorical(rng.choice([0.5, 1, 2], 300), [2, 0.5, 1])
    result = effect(pd.DataFrame({"x": doses, "y": rng.normal(size=300)}), "x -> y", "x", "y")
    assert list(result.contrasts) == ["0.5", "1"]


def test_level_with_one_row_does_not_prevent_other_contrasts(trial_data):
    data = trial_data | {"arm": np.r_[["rare"], trial_data["arm"][1:]]}
    result = effect(data, "arm -> cured", "arm", "cured")
    assert list(result.contrasts) == ["low", "none"]
    assert "Omitted the level 'rare'" in result.notes[-1]
    with pytest.raises(InputError, match="from low to rare is not estimable"):
        effect(data, "arm -> cured", "arm", "cured", contrast=("low", "rare"))


@pytest.mark.parametrize("convert", [np.array, pd.Series, pl.Series])
def test_contrast_accepts_array(chain_data, convert):
    expected = effect(chain_data, "a -> b", "a", "b", contrast=(-0.5, 0.5))
    assert effect(chain_data, "a -> b", "a", "b", contrast=convert([-0.5, 0.5])) == expected


def test_effect_raises_on_outcome_that_is_constant_in_complete_rows():
    x, z = np.random.default_rng(0).normal(size=(2, 200))
    is_event = np.arange(200) < 5
    data = {"x": x, "y": is_event, "z": np.where(is_event, np.nan, z)}
    with pytest.raises(InputError, match="outcome='y' is constant in the 195 usable rows"):
        effect(data, CONFOUNDED_GRAPH, "x", "y")
