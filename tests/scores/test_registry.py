import math

import numpy as np
import pytest

from sepset import Graph, InputError, order_search, simulate
from sepset.data.table import require_table
from sepset.scores.interpreted import InterpretedScore
from sepset.scores.registry import SCORES, ScoreFactory


@pytest.mark.parametrize("mechanism", ["linear", "nonlinear", "discrete", "mixed"])
def test_reported_score_name_reproduces_the_selected_graph(mechanism):
    data = simulate(variables=6, rows=600, mechanism=mechanism, seed=3).data
    result = order_search(data)
    assert order_search(data, score=result.score).graph == result.graph


@pytest.mark.parametrize("score", ["linear", "spline", "mixed"])
def test_result_reports_the_requested_score_on_a_mixed_table(score):
    data = simulate(variables=5, rows=300, mechanism="mixed", seed=1).data
    assert order_search(data, score=score).score == score


def test_unsupported_dataset_raises_with_the_requirement():
    with pytest.raises(InputError, match="requires a table of categorical columns"):
        order_search(simulate(seed=0).data, score="categorical")


class LaplaceScore(InterpretedScore):
    """The BIC of a linear regression with Laplace noise: all that a new score's file holds."""

    def __init__(self, dataset, executor):
        self.columns = require_table(dataset).standardized
        super().__init__(*self.columns.shape)

    def compute_local_cost(self, node, parents):
        design, response = self.columns[list(parents)].T, self.columns[node]
        residuals = response - design @ np.linalg.lstsq(design, response)[0]
        deviance = 2 * self.row_count * math.log(abs(residuals).mean())
        return deviance + 2 * math.log(self.row_count) * len(parents)


def test_new_score_needs_one_class_and_one_registry_entry(monkeypatch):
    monkeypatch.setitem(SCORES, "laplace", ScoreFactory(LaplaceScore))
    data = simulate("a -> c <- b; c -> d; e", noise="laplace", seed=0).data
    result = order_search(data, score="laplace", bootstrap=2)
    assert result.graph == Graph.parse("a -> c <- b; c -> d; e")
    assert result.score == "laplace"
    assert result.why("a", "c").score_difference > 0
    assert result.why("a", "c").support.adjacent == 1
