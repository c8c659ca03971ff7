import numpy as np
import pytest

from sepset import simulate
from sepset.data.selection import ColumnSelection
from sepset.io.tables.loader import load_table
from sepset.knowledge.constraints import Constraints
from sepset.runtime.executor import Executor
from sepset.scores import gaussian
from sepset.scores.base import compute_edge_penalty
from sepset.scores.gaussian import TERM_TIE_BREAK
from sepset.scores.multinomial import MultinomialScore
from sepset.scores.registry import SCORES
from sepset.scores.regression import build_regression_score
from sepset.search.permutation.local_search import find_best_dag
from sepset.stats.em import estimate_correlation_by_em
from tests import truth


def simulate_table(mechanism, **options):
    data = simulate(mechanism=mechanism, **options).data
    return load_table(data, ColumnSelection(), Executor())


def compute_dag_cost(score, parent_sets):
    return sum(
        score.compute_costs(node, [sorted(parents)])[0] for node, parents in enumerate(parent_sets)
    )


def test_incremental_gaussian_score_equals_least_squares():
    table = simulate_table("mixed", variables=8, rows=1000, seed=0)
    score, rng = build_regression_score(table, (1, 2, 4), Executor()), np.random.default_rng(0)
    for node, (start, length) in enumerate(score.responses):
        others = [other for other in range(8) if other != node]
        # The models share a prefix, so that the cached Cholesky factor is reused.
        parent_lists = [others[:2] + rng.permutation(others[2:])[:k].tolist() for k in (3, 0, 2, 1)]
        models = [[score.get_terms(parent)[-1] for parent in parents] for parents in parent_lists]
        for terms, cost in zip(models, score.compute_costs(node, models), strict=True):
            design = score.design[score.get_features(terms)].T
            response = score.design[start : start + length].T
            residuals = response - design @ np.linalg.lstsq(design, response)[0]
            deviance = 1000 * np.linalg.slogdet(residuals.T @ residuals / 1000)[1]
            penalty = np.log(1000) * length * design.shape[1]
            penalty += (compute_edge_penalty(8) + TERM_TIE_BREAK) * len(terms)
            assert cost == pytest.approx(deviance + penalty)


def test_multinomial_score_is_score_equivalent():
    score = MultinomialScore(simulate_table("discrete", variables=5, degree=3, seed=1))
    dag = truth.make_random_dag(np.random.default_rng(3), 5, 0.6)
    costs = [
        compute_dag_cost(score, [[int(a[1]) for a, b in arrows if b == f"v{j}"] for j in range(5)])
        for arrows in truth.find_equivalent_dags(dag)
    ]
    assert len(costs) > 1
    assert np.ptp(costs) < 1e-6


@pytest.mark.parametrize(("mechanism", "name"), [("linear", "linear"), ("discrete", "categorical")])
def test_permutation_search_equals_exhaustive_search(mechanism, name):
    for seed in range(15):
        table = simulate_table(mechanism, variables=4, degree=2, rows=300, seed=seed)
        score = SCORES[name].create(table, Executor())
        min_cost = min(
            compute_dag_cost(score, dag.to_pdag().parents) for dag in truth.list_all_dags(4)
        )
        assert find_best_dag(score, Constraints(4), 0, Executor()).cost == pytest.approx(min_cost)


def test_em_is_unbiased_for_values_missing_at_random():
    values = simulate("a -> b -> c", rows=20_000, seed=0).data.to_numpy().T
    incomplete_values = values.copy()
    incomplete_values[2, values[1] > 0] = np.nan
    estimate = estimate_correlation_by_em(incomplete_values, Executor())
    assert np.allclose(estimate, np.corrcoef(values), atol=0.03)


@pytest.mark.parametrize("max_eager_features", [1000, 0])
def test_holding_out_a_fold_equals_the_score_of_the_other_rows(monkeypatch, max_eager_features):
    monkeypatch.setattr(gaussian, "MAX_EAGER_FEATURES", max_eager_features)
    table = simulate_table("linear", variables=5, degree=3, rows=1000, seed=0)
    score = build_regression_score(table, (1,), Executor())
    subsample_score = score.hold_out_rows(np.arange(200), np.random.default_rng(0))
    kept_rows = score.design[:, 200:]
    expected_score = gaussian.GaussianScore(kept_rows @ kept_rows.T / 800, 1000)
    models = [[], [1], [1, 2, 4]]
    expected_costs = expected_score.compute_costs(0, models)
    assert subsample_score.compute_costs(0, models) == pytest.approx(expected_costs, abs=0.01)


def test_interaction_score_equals_least_squares_with_products():
    table = simulate_table("nonlinear", variables=4, degree=3, rows=500, seed=0)
    y, a, b, c = table.standardized
    design = np.column_stack([np.ones(500), a, b, c, a * b, a * c, b * c])
    deviance = 500 * np.log(np.var(y - design @ np.linalg.lstsq(design, y)[0]))
    penalty = 6 * np.log(500) + 3 * (compute_edge_penalty(4) + TERM_TIE_BREAK)
    score = SCORES["interaction"].create(table, Executor())
    assert score.compute_costs(0, [[1, 2, 3]]) == pytest.approx([deviance + penalty])


@pytest.mark.parametrize("name", ["copula", "rank"])
def test_rank_scores_are_score_equivalent(name):
    score = SCORES[name].create(
        simulate_table("nonlinear", variables=2, degree=1, seed=0), Executor()
    )
    assert compute_dag_cost(score, [[1], []]) == pytest.approx(compute_dag_cost(score, [[], [0]]))
