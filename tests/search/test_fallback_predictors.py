"""The predictors that decide where no model holds."""

import numpy as np
import pytest

from sepset import Knowledge, discover
from sepset.data.selection import ColumnSelection
from sepset.io.tables.loader import load_dataset
from sepset.runtime.executor import Executor
from sepset.scores.base import compute_edge_penalty
from sepset.scores.rank_basis import build_rank_score
from sepset.search.ensemble.marginal_independence import compare_arrowhead_evidence
from sepset.search.ensemble.partial_effects import estimate_partial_effects

ROW_COUNT = 4000


def load_table(columns):
    return load_dataset(columns, ColumnSelection(), Executor(1))


def estimate_effects_on_y(columns):
    table = load_table(columns)
    sources = [name for name in columns if name != "y"]
    arrows = np.array([(table.get_index(name), table.get_index("y")) for name in sources])
    is_parent = np.ones(len(arrows), bool)
    effects = estimate_partial_effects(table, np.arange(ROW_COUNT), arrows, is_parent, Executor(1))
    return dict(zip(sources, effects, strict=True))


def simulate_misspecified_collider(seed):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 3, (2, 2000))
    c = (a + b) * rng.uniform(0.6, 1.4, 2000)
    return {"a": a, "b": b, "c": c, "d": c * rng.uniform(0.6, 1.4, 2000)}


def test_partial_effect_of_gaussian_columns_is_the_partial_correlation():
    a, b, noise = np.random.default_rng(0).normal(size=(3, ROW_COUNT))
    b = b + 0.5 * a
    y = 0.4 * a + 0.8 * b + noise
    precision = np.linalg.inv(np.cov([y, a, b]))
    squared_correlation = precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1])
    expected = 1 - (1 - squared_correlation) * np.exp(compute_edge_penalty(3) / ROW_COUNT)
    effects = estimate_effects_on_y({"a": a, "b": b, "y": y})
    assert effects["a"] == pytest.approx(expected**0.5, abs=0.01)


def test_partial_effect_of_a_sibling_with_the_same_curvature_is_small():
    a, b, first_noise, second_noise = np.random.default_rng(0).uniform(-1, 1, (4, ROW_COUNT))
    signal = a + b + 0.3 * (a + b) ** 2
    y, sibling = signal + 0.3 * first_noise, signal + 0.3 * second_noise
    precision = np.linalg.inv(np.cov([y, sibling, a, b]))
    assert -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]) > 0.5
    assert estimate_effects_on_y({"a": a, "b": b, "sibling": sibling, "y": y})["sibling"] < 0.05


def test_partial_effect_includes_interactions_and_nominal_sources():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, ROW_COUNT))
    group = rng.choice(["p", "q", "r"], ROW_COUNT)
    y = a * b + 2 * (group == "q") + noise
    a[:200] = np.nan
    assert min(estimate_effects_on_y({"a": a, "b": b, "group": group, "y": y}).values()) > 0.5


def test_marginal_independence_opposes_only_the_reversal_of_a_v_structure():
    table = load_table(simulate_misspecified_collider(0))
    edges = [[table.get_index(name) for name in pair] for pair in ("ac", "cb", "cd")]
    score = build_rank_score(table, 3, Executor(1))
    into_collider, out_of_collider, into_leaf = compare_arrowhead_evidence(score, edges, edges)
    assert into_collider > 0.3
    assert out_of_collider < -0.3
    assert abs(into_leaf) < 0.01


def test_direction_terms_in_the_evidence_sum_to_the_log_odds():
    evidence = discover(simulate_misspecified_collider(0)).why("a", "c")
    words = evidence.direction.partition("In log-odds for a -> c: ")[2].split()
    log_odds = sum(float(word) for word in words if word[0] in "+-")
    assert evidence.forward_probability > 0.8
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(evidence.forward_probability, abs=0.03)


def test_pair_without_any_oriented_subsample_has_no_favored_direction():
    columns = simulate_misspecified_collider(0)
    assert discover(columns, columns=["a", "c"]).why("a", "c").forward_probability == 0.5


def test_arrows_from_knowledge_do_not_orient_an_edge_within_a_tier():
    columns = simulate_misspecified_collider(0)
    columns["d"] = (columns["a"] + columns["b"] + columns["c"]) * columns["d"] / columns["c"]
    result = discover(columns, knowledge=Knowledge(tiers=[["a", "b"], ["c", "d"]]))
    assert result.why("c", "d").edge.kind == "--"
