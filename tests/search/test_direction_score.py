import numpy as np
import pytest
from scipy.special import expit

from benchmarks import simulated_pairs
from sepset.runtime.errors import InputError
from sepset.search.pairwise.direction_score import compute_direction_score
from sepset.search.pairwise.features import MAX_FITTED_ROW_COUNT, compare_fits

MECHANISMS = {
    "additive": lambda x, noise: np.tanh(2 * x) + 0.3 * noise,
    "location_scale": lambda x, noise: x + (1.2 + np.tanh(x)) * 0.5 * noise,
    "multiplicative": lambda x, noise: expit(2 * x) * (1.1 + np.tanh(noise)),
    "linear": lambda x, noise: x + noise**2,
}
DISTORTIONS = {
    "identity": lambda x, y: (x, y),
    "rounded": lambda x, y: (x.round(), (3 * y).round()),
    "binary": lambda x, y: ((x > 0).astype(float), (y > 0.2).astype(float)),
    "grid": lambda x, y: (np.argsort(np.argsort(x)).astype(float), y),
    "zero_inflated": lambda x, y: (np.where(x == x.max(), x, 0.0), y.clip(0)),
    "outlier": lambda x, y: (np.r_[1e9, x[1:]], y),
    "heavy_tailed": lambda x, y: (x / y, np.exp(5 * y)),
    "noiseless": lambda x, y: (x, x**2),
}


def simulate_pair(mechanism, row_count):
    x, noise = np.random.default_rng(row_count).normal(size=(2, row_count))
    return x, MECHANISMS[mechanism](x, noise)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_score_favors_true_direction(mechanism):
    x, y = simulate_pair(mechanism, 1000)
    result = compute_direction_score(x, y)
    assert result.score > 2
    assert result.forward.log_p > max(result.backward.log_p, np.log(0.001))


@pytest.mark.parametrize("row_count", [10, 300, MAX_FITTED_ROW_COUNT + 501])
@pytest.mark.parametrize("distortion", DISTORTIONS)
class TestDistortedPair:
    @pytest.fixture
    def pair(self, distortion, row_count):
        x, y = simulate_pair("additive", row_count)
        return DISTORTIONS[distortion](x, y)

    def test_score_is_finite_and_antisymmetric(self, pair):
        x, y = pair
        result, swapped = compute_direction_score(x, y), compute_direction_score(y, x)
        assert np.isfinite(np.hstack([result.score, *result.forward, *result.backward])).all()
        assert swapped.score == -result.score
        assert swapped.backward.residuals == pytest.approx(result.forward.residuals)

    def test_score_is_invariant_to_affine_maps_and_row_order(self, pair):
        x, y = pair
        order = np.random.default_rng(0).permutation(len(x))
        expected = compute_direction_score(x, y)
        result = compute_direction_score(1e6 * x[order] + 5, 3 - y[order] / 7)
        assert result.score == pytest.approx(expected.score, abs=1e-3)
        expected_residuals = -expected.forward.residuals[order]
        assert result.forward.residuals == pytest.approx(expected_residuals, abs=1e-3)


def test_fitted_mean_is_in_input_units():
    x, noise = np.random.default_rng(0).normal(size=(2, 3 * MAX_FITTED_ROW_COUNT))
    mean = 100 - 20 * np.tanh(x)
    fit = compute_direction_score(x, mean + np.exp(x / 3) * noise).forward
    assert np.abs(fit.mean - mean).mean() < 0.1
    assert np.corrcoef(fit.residuals, noise)[0, 1] > 0.99


@pytest.mark.parametrize("slope", [0, 1, 4])
def test_mean_confidence_of_gaussian_pairs_is_below_55_percent(slope):
    samples = np.random.default_rng(slope).normal(size=(30, 2, 500))
    scores = [compute_direction_score(x, slope * x + noise).score for x, noise in samples]
    assert expit(np.abs(scores)).mean() < 0.55


def test_only_true_model_is_accepted_on_200_000_rows():
    x, y = simulate_pair("additive", 200_000)
    result = compute_direction_score(x, y)
    assert result.forward.log_p > np.log(0.01) > result.backward.log_p


def test_affine_copy_has_zero_score():
    x = np.random.default_rng(0).exponential(size=200).round(1)
    assert compute_direction_score(x, x).score == 0
    assert compute_direction_score(x, 32 - 1.8 * x).score == 0


@pytest.mark.parametrize(
    ("families", "min_accuracy"),
    [(simulated_pairs.IDEALIZED_FAMILIES, 0.8), (simulated_pairs.MISSPECIFIED_FAMILIES, 0.72)],
    ids=["idealized", "misspecified"],
)
def test_confidence_is_calibrated_on_held_out_pairs(families, min_accuracy):
    rng = np.random.default_rng(2)
    pairs = [simulated_pairs.simulate_pair(family, 400, rng) for family in list(families) * 20]
    scores = np.array([compute_direction_score(x, y).score for x, y in pairs])
    accuracy = np.mean(scores > 0)
    assert accuracy > min_accuracy
    assert accuracy == pytest.approx(expit(np.abs(scores)).mean(), abs=0.05)
    assert np.mean(scores[np.abs(scores) > 3] > 0) > 0.96


def test_designed_cause_with_skewed_effect_has_positive_score():
    rng = np.random.default_rng(0)
    doses = rng.choice([0.0, 1.0, 2.0, 4.0, 8.0], (10, 300))
    responses = np.exp(doses / (doses + 2) + rng.normal(0, 0.5, doses.shape))
    for dose, response in zip(doses, responses, strict=True):
        assert compute_direction_score(dose, response).score > 0


def test_context_is_symmetric():
    x, y = simulate_pair("multiplicative", 300)
    assert compare_fits(x, y).context == compare_fits(y, x).context


def test_score_raises_on_constant_column():
    with pytest.raises(InputError, match="constant"):
        compute_direction_score(np.ones(20), np.arange(20.0))
