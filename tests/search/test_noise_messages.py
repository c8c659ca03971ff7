import numpy as np
import pytest

import sepset
from sepset.mechanisms.additive_noise import make_residual_outcome


def test_category_error_names_only_options_of_the_function():
    data = {"group": list("pqr") * 20, "y": np.random.default_rng(0).normal(size=60)}
    with pytest.raises(sepset.InputError, match=r"'group'\. Choose other columns"):
        sepset.direction(data, "group", "y")
    with pytest.raises(sepset.InputError, match="`exclude`"):
        sepset.pairwise_directions(data)


@pytest.mark.parametrize(
    ("parents", "tested_nodes", "expected"),
    [
        ([1], [1], "the noise of a (regressed on b) against b:"),
        ([], [1, 2], "the noise of a against {b, c}:"),
    ],
)
def test_residual_outcome_separates_regressors_from_tested_nodes(parents, tested_nodes, expected):
    outcome = make_residual_outcome("abc", 0, parents, tested_nodes, "HSIC", -1.0, 100)
    assert str(outcome).startswith(expected)
