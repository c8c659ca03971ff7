import numpy as np
import pytest

from sepset.stats.lowrank import select_landmarks, select_representatives


def compute_exact_kernel(points, bandwidth):
    squared_distances = ((points[:, :, None] - points[:, None]) ** 2).sum(axis=0)
    return np.exp(-0.5 * squared_distances / bandwidth**2)


@pytest.mark.parametrize("dimension_count", [1, 2])
def test_feature_products_approximate_exact_kernel(dimension_count):
    points = np.random.default_rng(0).uniform(-2, 2, (dimension_count, 600))
    candidates = select_representatives(points, 300)
    landmarks = select_landmarks(candidates, bandwidth=1.0, max_count=100, tolerance=1e-6)
    features = landmarks.compute_features(points)
    assert abs(features.T @ features - compute_exact_kernel(points, 1.0)).max() < 1e-3
