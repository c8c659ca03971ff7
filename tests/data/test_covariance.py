import pytest

from sepset import Covariance, InputError


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 0.5], [0.2, 1]], "not symmetric"),
        ([[1, 2], [2, 1]], "not positive definite"),
        ([[1, 0], [0, 0]], "positive variance"),
        ([[1, 0, 0], [0, 1, 0]], "square"),
    ],
)
def test_invalid_matrix_raises(matrix, message):
    with pytest.raises(InputError, match=message):
        Covariance(matrix, 100)
