import numpy as np

from sepset.scores.minimum_degree import compute_minimum_degree_order


def test_descendants_of_a_collider_come_last():
    weights = np.zeros((5, 5))
    weights[[0, 1, 2, 3], [2, 2, 3, 4]] = 0.7  # 0 -> 2 <- 1, and 2 -> 3 -> 4
    mixing = np.linalg.inv(np.eye(5) - weights)
    covariance = mixing.T @ mixing
    scales = np.sqrt(covariance.diagonal())
    correlation = covariance / np.outer(scales, scales)
    order = compute_minimum_degree_order(correlation, 1e6, np.random.default_rng(0))
    assert order.tolist()[3:] == [3, 4]


def test_singular_matrix_gives_a_permutation():
    order = compute_minimum_degree_order(np.ones((4, 4)), 100, np.random.default_rng(0))
    assert sorted(order) == [0, 1, 2, 3]
