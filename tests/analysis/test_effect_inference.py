"""Estimates and intervals against statsmodels, textbook tests and a published example."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit
from statsmodels.sandbox.regression.gmm import IV2SLS
from statsmodels.stats.contingency_tables import Table2x2

from benchmarks.effect_scenarios import CONFOUNDED_GRAPH, SCENARIOS
from sepset import InputError, effect
from sepset.analysis.effects.adjustment import PositivityViolated
from sepset.analysis.effects.design_columns import UnitsDetected
from sepset.analysis.effects.summaries import compute_robustness_value
from sepset.analysis.effects.variance import RowDependence


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def survey(rng):
    """A categorical confounder, for which the design equals that of statsmodels."""
    group = rng.integers(4, size=400)
    x = group + rng.normal(size=400)
    y = 0.3 * x + group**2 + (1 + group) * rng.normal(size=400)
    return pd.DataFrame(
        {"z": np.take([*"abcd"], group), "x": x, "y": y, "w": rng.uniform(1, 9, 400)}
    )


def build_frame(scenario_name, row_count):
    problem = SCENARIOS[scenario_name].build_problem(np.random.default_rng(0), row_count)
    return pd.DataFrame(problem.data)


@pytest.mark.parametrize("weights", [None, "w"])
def test_slope_and_standard_error_match_statsmodels(survey, weights):
    fit = smf.wls("y ~ x + z", survey, weights=survey["w"] if weights else 1).fit(cov_type="HC2")
    result = effect(survey, CONFOUNDED_GRAPH, "x", "y", weights=weights)
    assert result.estimate == pytest.approx(fit.params["x"])
    assert result.standard_error == pytest.approx(fit.bse["x"])


def test_absorbed_factor_matches_statsmodels_with_indicators(rng):
    site = np.arange(900) % 300
    x, noise = rng.normal(size=300)[site] + rng.normal(size=(2, 900))
    frame = pd.DataFrame({"z": [f"s{code}" for code in site], "x": x, "y": x + noise})
    fit = smf.ols("y ~ x + z", frame).fit(cov_type="HC2")
    result = effect(frame, CONFOUNDED_GRAPH, "x", "y")
    assert (result.estimate, result.standard_error) == pytest.approx(
        (fit.params["x"], fit.bse["x"])
    )


def test_robustness_value_matches_darfur_example():
    """Cinelli and Hazlett (2020), with the digits that their package sensemakr prints."""
    assert compute_robustness_value(4.18445 / math.sqrt(783)) == pytest.approx(0.13878, abs=1e-5)


def test_confounder_of_robustness_value_reduces_estimate_to_zero(survey, rng):
    result = effect(survey, CONFOUNDED_GRAPH, "x", "y")
    fit = smf.ols("y ~ x + z", survey).fit()
    value = result.robustness_value
    assert value == pytest.approx(compute_robustness_value(fit.tvalues["x"] / fit.df_resid**0.5))
    assert f"must explain {value:.1%}" in str(result)

    survey["noise"] = rng.normal(size=len(survey))
    residuals = [smf.ols(formula, survey).fit().resid for formula in ("x ~ z", "noise ~ x + y + z")]
    x_part, noise, y_part = (each / each.std() for each in (*residuals, fit.resid))
    remainder = value**0.5 * y_part + (1 - value) ** 0.5 * noise
    survey["u"] = value**0.5 * x_part + (1 - value) ** 0.5 * remainder
    assert smf.ols("y ~ x + z + u", survey).fit().params["x"] == pytest.approx(0, abs=1e-9)


def test_ratios_match_statsmodels(rng):
    x = rng.random(2000) < 0.4
    y = rng.random(2000) < 0.2 + 0.15 * x
    table = Table2x2(pd.crosstab(~x, ~y).to_numpy())
    result = effect({"x": x, "y": y}, "x -> y", "x", "y")
    assert result.risk_ratio.estimate == pytest.approx(table.riskratio)
    assert result.odds_ratio.estimate == pytest.approx(table.oddsratio)
    assert result.risk_ratio.interval == pytest.approx(table.riskratio_confint(), rel=1e-3)
    assert result.odds_ratio.interval == pytest.approx(table.oddsratio_confint(), rel=1e-3)


def test_ratios_are_none_if_one_arm_has_no_event(rng):
    x = rng.random(200) < 0.5
    result = effect({"x": x, "y": x & (rng.random(200) < 0.3)}, "x -> y", "x", "y")
    assert (result.risk_ratio, result.odds_ratio) == (None, None)
    assert result.interval[0] > 0


def test_doubly_robust_estimate_matches_standardization(survey, rng):
    survey["x"] = survey["x"] + rng.normal(size=len(survey)) > 1.5
    means = survey.groupby(["z", "x"])["y"].mean().unstack()
    expected = (means[True] - means[False]) @ survey["z"].value_counts(normalize=True)
    assert effect(survey, CONFOUNDED_GRAPH, "x", "y").estimate == pytest.approx(expected)


def test_propensity_corrects_misspecified_outcome_model(rng):
    """The outcome model has no interaction of the treatment with a product of covariates."""
    a, b, noise = rng.normal(size=(3, 8000))
    x = rng.random(8000) < expit(0.5 * (a + b) - 1)
    data = {"a": a, "b": b, "x": x, "y": x * (1 + 4 * a * b) + noise}
    result = effect(data, "{a b} -> {x y}; x -> y", "x", "y")
    assert result.estimate == pytest.approx(np.mean(1 + 4 * a * b), abs=0.12)


def test_rows_beyond_age_limit_are_excluded_and_counted():
    frame = build_frame("age_limit", 3000)
    result = effect(frame, CONFOUNDED_GRAPH, "x", "y")
    assert result.excluded_rows == (frame["z"] > frame["z"][frame["x"]].max()).sum()
    assert f"where both arms exist ({result.excluded_rows:,} rows excluded)" in result.describe()
    (violation,) = (note for note in result.diagnostics if isinstance(note, PositivityViolated))
    assert violation.regions.startswith("z is above 54.9")


def test_category_without_treated_rows_is_excluded(survey, rng):
    survey["x"] = (survey["z"] != "c") & (rng.random(len(survey)) < 0.5)
    result = effect(survey, CONFOUNDED_GRAPH, "x", "y")
    assert result.excluded_rows == (survey["z"] == "c").sum()
    assert "z is among 'c'" in str(result)


def test_joint_positivity_violation_is_trimmed_by_propensity(rng):
    a, b, noise = rng.normal(size=(3, 3000))
    is_eligible = a + b < 0.7
    x = is_eligible & (rng.random(3000) < 0.5)
    data = {"a": a, "b": b, "x": x, "y": x * np.exp(a + b) + a + noise}
    result = effect(data, "{a b} -> {x y}; x -> y", "x", "y")
    assert result.excluded_rows == pytest.approx((~is_eligible).sum(), rel=0.2)
    assert result.estimate == pytest.approx(np.exp(a + b)[is_eligible].mean(), abs=0.2)


def test_rare_treatment_is_not_a_positivity_violation(rng):
    z, noise = rng.normal(size=(2, 5000))
    x = rng.random(5000) < expit(0.5 * z - 4.5)
    assert effect({"z": z, "x": x, "y": z + noise}, CONFOUNDED_GRAPH, "x", "y").excluded_rows == 0


def test_balanced_cluster_trial_matches_t_test_on_cluster_means():
    frame = build_frame("school_trial", 1000)
    means = frame.groupby("school_id").mean()
    expected = stats.ttest_ind(*(means["y"][means["x"] == arm] for arm in (1, 0)))
    result = effect(frame, "x -> y", "x", "y")
    assert result.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert UnitsDetected("school_id", 20) in result.diagnostics
    assert effect(frame, "x -> y", "x", "y", unit=False).standard_error < result.standard_error / 2


def test_cluster_standard_error_approaches_statsmodels(survey):
    survey = survey.sort_values("y").assign(household=np.arange(len(survey)) // 2)
    fit = smf.ols("y ~ x + z", survey).fit(
        cov_type="cluster", cov_kwds={"groups": survey["household"]}
    )
    result = effect(survey, CONFOUNDED_GRAPH, "x", "y", unit="household")
    assert result.standard_error == pytest.approx(fit.bse["x"], rel=0.02)


def test_leverage_correction_matches_dense_formula(rng):
    units = np.unique(rng.integers(8, size=40), return_inverse=True)[1]
    basis = np.linalg.qr(rng.normal(size=(40, 3)))[0].T
    row_weights, annihilator = rng.normal(size=40), np.eye(40) - basis.T @ basis
    eigenvalues, eigenvectors = np.linalg.eigh(annihilator * (units == units[:, None]))
    expected = eigenvectors / np.sqrt(eigenvalues) @ eigenvectors.T @ row_weights
    columns = annihilator @ (expected[:, None] * (units[:, None] == np.unique(units)))
    spectrum = np.linalg.eigvalsh(columns.T @ columns)
    corrected, degrees_of_freedom = RowDependence(units).correct_for_leverage(row_weights, basis, 0)
    assert corrected == pytest.approx(expected)
    assert degrees_of_freedom == pytest.approx(spectrum.sum() ** 2 / (spectrum @ spectrum))


def test_unit_is_detected_in_file_with_text_ids_and_nested_ids(tmp_path):
    frame = build_frame("school_trial", 1000)
    expected = effect(frame, "x -> y", "x", "y").interval
    frame["class_id"] = np.arange(1000) % 400
    frame["pupil_id"] = range(1000)
    frame["school_id"] = frame["school_id"].astype(str).replace("7", "7b")
    frame.to_csv(tmp_path / "trial.csv", index=False)
    assert effect(tmp_path / "trial.csv", "x -> y", "x", "y").interval == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": "z"}, "weights='z' must be numeric"),
        ({"weights": "negative"}, "non-negative, but contains -1 in row 1"),
        ({"weights": np.ones(400)}, "weights must be a column name"),
        ({"unit": pd.Series([1, 2])}, "unit must be a column name"),
        ({"unit": "x"}, "must not be the cause"),
        ({"unit": "negative"}, "at least 3 units, got 1"),
        ({"unit": "school"}, "column 'school'"),
    ],
)
def test_effect_raises_on_invalid_design_column(survey, options, message):
    with pytest.raises(InputError, match=message):
        effect(survey.assign(negative=-1), "x -> y", "x", "y", **options)


def test_rows_with_zero_or_missing_weight_are_not_used(survey):
    expected = effect(survey[20:], CONFOUNDED_GRAPH, "x", "y", weights="w").interval
    survey.loc[:19, "w"] = [0, np.nan] * 10
    assert effect(survey, CONFOUNDED_GRAPH, "x", "y", weights="w").interval == pytest.approx(
        expected
    )


def test_front_door_estimate_matches_formula():
    frame = build_frame("binary_front_door", 2000)
    outcome_means = frame.groupby(["m", "x"])["y"].mean().unstack()
    intervened = outcome_means @ frame["x"].value_counts(normalize=True)
    expected = np.diff(intervened)[0] * np.diff(frame.groupby("x")["m"].mean())[0]
    result = effect(frame, "x -> m -> y; u -> {x y}; u [latent]", "x", "y")
    assert (result.method, result.estimate) == ("front-door", pytest.approx(expected))
    assert "only through 'm'" in str(result)


def test_instrument_estimate_matches_two_stage_least_squares():
    frame = build_frame("instrument", 2000).assign(one=1.0)
    fit = IV2SLS(frame["y"], frame[["one", "x"]], frame[["one", "z"]]).fit()
    result = effect(frame, "z -> x -> y; x <-> y", "x", "y")
    assert (result.method, result.estimate) == ("instrument", pytest.approx(fit.params["x"]))
    assert result.standard_error == pytest.approx(fit.bse["x"], rel=0.05)
    assert "exclusion" in str(result)


def test_many_instruments_are_unbiased(rng):
    judge = rng.integers(200, size=2000)
    latent, noise = rng.normal(size=(2, 2000))
    x = 0.5 * rng.normal(size=200)[judge] + latent
    data = {"z": [f"judge {code}" for code in judge], "x": x, "y": x + 2 * latent + noise}
    assert effect(data, "z -> x -> y; x <-> y", "x", "y").estimate == pytest.approx(1, abs=0.3)


def test_irrelevant_instrument_gives_unbounded_interval(rng):
    data = dict(zip("zxy", rng.normal(size=(3, 500)), strict=True))
    result = effect(data, "z -> x -> y; x <-> y", "x", "y")
    assert result.interval == (-math.inf, math.inf)
    assert result.to_dict()["interval"] == (None, None)


def test_trimming_for_rare_treatment_retains_precision(rng):
    z, noise = rng.normal(size=(2, 16_000))
    x = rng.random(16_000) < expit(2.5 * z - 7)
    result = effect({"z": z, "x": x, "y": x + z + noise}, CONFOUNDED_GRAPH, "x", "y")
    assert result.excluded_rows > 0
    assert result.standard_error < 2 / math.sqrt(x.sum())
    assert result.interval[0] < 1 < result.interval[1]


def test_cluster_is_detected_despite_missing_values_in_cause_and_id(rng):
    school = np.repeat(np.arange(20.0), 30)
    frame = pd.DataFrame({"school": school, "x": school % 2, "y": rng.normal(size=600)})
    frame.loc[0, "x"] = frame.loc[1:5, "school"] = np.nan
    result = effect(frame, "x -> y", "x", "y")
    assert UnitsDetected("school", 20) in result.diagnostics
    assert result.interval == effect(frame, "x -> y", "x", "y", unit="school").interval


def test_error_for_arm_with_one_unit_names_the_unit_option(rng):
    school = np.repeat(np.arange(12), 10)
    data = {"school": school, "x": school == 0, "y": rng.normal(size=120)}
    with pytest.raises(InputError, match=r"2 units \(got 1\).*unit=False"):
        effect(data, "x -> y", "x", "y")
