import numpy as np
import pytest
from scipy import stats

from sepset.stats.negentropy import allocate_workspace, compute_negentropy_float32


def compute_reference_negentropy(values):
    """Hyvärinen's approximation, in double precision."""
    u = (values - values.mean()) / values.std()
    even_mean, odd_mean = np.log(np.cosh(u)).mean(), (u * np.exp(-(u**2) / 2)).mean()
    return 79.047 * (even_mean - 0.37457) ** 2 + 7.4129 * odd_mean**2


@pytest.mark.parametrize("row_count", [7, 256, 1001])
def test_float32_negentropy_equals_reference(row_count):
    rng = np.random.default_rng(row_count)
    for draw_sample in (rng.normal, rng.uniform, rng.exponential, rng.standard_cauchy):
        x = stats.zscore(draw_sample(size=row_count))
        negentropy = compute_negentropy_float32(x, 1.0, x, 0.0, allocate_workspace())
        assert negentropy == pytest.approx(compute_reference_negentropy(x), rel=1e-5, abs=1e-6)
