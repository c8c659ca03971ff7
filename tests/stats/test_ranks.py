import numpy as np
from scipy import stats

from sepset.stats.ranks import compute_uniform_scores


def test_uniform_scores_assign_mean_rank_to_ties():
    values = np.random.default_rng(5).poisson(1.0, 500).clip(max=3).astype(float)
    assert np.allclose(compute_uniform_scores(values), (stats.rankdata(values) - 0.5) / 500)
