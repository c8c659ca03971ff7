"""Fits the members of the ensemble. Each model gets weight only at the nodes where it holds.

1. The selected regression model, with its additive noise arrows.
2. A Gaussian copula, which is invariant to monotone distortions of the measurements.
3. A linear model with the products of parents.
4. Where none holds, the agreement among four symmetric scores.

They are fitted in that order. The model that holds at the most nodes then takes precedence.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sepset.data.rows import compute_content_order, select_rows
from sepset.data.table import Table
from sepset.runtime.arrays import Floats, Ints
from sepset.scores.base import LocalScore
from sepset.scores.interaction import build_interaction_score, supports_interaction_score
from sepset.scores.rank_basis import MAX_DEGREE, build_copula_score, build_rank_score
from sepset.scores.regression import LINEAR_BASIS_SIZES, RegressionScore, build_regression_score
from sepset.search.ensemble.model_fit import estimate_model_weights
from sepset.search.ensemble.votes import Votes, collect_votes
from sepset.search.orientation.additive_noise import NoiseOrientations
from sepset.search.permutation.local_search import find_best_dag, refit_dag
from sepset.search.permutation.scored_dag import ScoredDag
from sepset.search.pipeline import fit_trial
from sepset.search.problem import Problem
from sepset.search.refinement.influential_rows import prune_outlier_driven_edges
from sepset.search.score_based.algorithm import ScoreSearch
from sepset.search.score_based.model_selection import is_dense_window
from sepset.search.score_based.oriented_dag import OrientedDag
from sepset.search.series.tempering import temper_problem


@dataclass(frozen=True)
class EnsembleConfig:
    """The size of the ensemble. The calibration is valid only for these values."""

    partition_count: int = 4
    """Per model. Each partition gives 5 subsamples."""
    fallback_partition_count: int = 8
    """Per fallback score. Random restarts add variance to its votes."""
    large_partition_count: int = 2
    """Replaces either count for a large graph, on which each search takes longer."""
    max_small_variable_count: int = 1000
    max_small_edge_count: int = 150
    max_row_count: int = 10_000
    """For all but the selected model. On more, slight misspecification adds many edges."""
    max_rank_variable_count: int = 300
    """Beyond it, only the linear score and the copula vote, since blocks cost 9 times as much."""
    negligible_misspecified_count: float = 0.5
    """No further model is fitted if fewer nodes than this are expected to need one,"""
    negligible_misspecified_fraction: float = 0.01
    """or fewer than this fraction of the nodes."""


ENSEMBLE_CONFIG = EnsembleConfig()


@dataclass(frozen=True)
class Member:
    """A score, its best DAG on all rows, and its votes."""

    score_name: str
    dag: ScoredDag
    votes: Votes


@dataclass(frozen=True)
class Ensemble:
    """The output of the learn step of the default search."""

    selected_fit: OrientedDag
    """The fit of the selected regression model, whether or not it holds."""
    row_order: Ints
    """A permutation of the loaded rows that depends only on their content."""
    models: Sequence[tuple[Member, Floats]]
    """Each with the probability that it holds at each node. An earlier one takes precedence."""
    fallbacks: Sequence[Member] = ()
    """They divide the weight that the models leave."""

    @property
    def members(self) -> list[Member]:
        """The models, followed by the fallbacks."""
        return [*(member for member, _ in self.models), *self.fallbacks]

    def get_main_member(self) -> Member:
        """Return the first model if it holds at most nodes, and otherwise the first fallback."""
        if self.fallbacks and not (self.models and self.models[0][1].mean() >= 0.5):
            return self.fallbacks[0]
        return self.models[0][0]


def fit_ensemble(
    fit: OrientedDag, score_name: str, problem: Problem, *, is_fixed: bool
) -> Ensemble:
    """Test the model of `fit`, and add further members where it fails, unless it `is_fixed`."""
    table, score = problem.dataset, fit.dag.score
    row_order = compute_content_order(table) if isinstance(table, Table) else np.arange(0)

    def create_selected_member() -> Member:
        return _create_member(score_name, fit.dag, problem, row_order, noise=fit.noise)

    # A multinomial model always holds, and a covariance matrix allows no test.
    if is_fixed or not (fit.noise and isinstance(score, RegressionScore)):
        return Ensemble(fit, row_order, [(create_selected_member(), np.ones(score.variable_count))])
    weights = estimate_model_weights(
        problem.table, score, fit.noise.parent_sets, row_order, problem.executor
    )
    if _holds_at_nearly_all_nodes(weights):
        return Ensemble(fit, row_order, [(create_selected_member(), weights)])
    models = [(create_selected_member(), weights)] if _holds_at_some_node(weights) else []
    return _add_robust_members(Ensemble(fit, row_order, models), problem)


def _add_robust_members(ensemble: Ensemble, problem: Problem) -> Ensemble:
    sample_problem, sample_order = _sample_rows(problem, ensemble.row_order, offset=0)
    table, executor, models = sample_problem.table, problem.executor, list(ensemble.models)
    copula_score = build_copula_score(table, executor)
    if len(table.names) > ENSEMBLE_CONFIG.max_small_variable_count:
        # The screening of candidates dominates a wide search, so reuse that of the linear score.
        rng = np.random.default_rng(problem.seed)
        copula_dag = refit_dag(
            _fit_linear_dag(problem), copula_score, problem.constraints, rng, executor
        )
    else:
        copula_dag = _search_dag(copula_score, sample_problem)

    def iter_model_dags() -> Iterator[tuple[str, ScoredDag]]:
        yield "copula", copula_dag
        if supports_interaction_score(table) and not is_dense_window(table, copula_dag.models):
            score = build_interaction_score(table, executor)
            yield "interaction", _search_dag(score, sample_problem)

    for name, dag in iter_model_dags():
        assert isinstance(dag.score, RegressionScore)
        parent_sets = [dag.get_parents(node) for node in range(len(table.names))]
        weights = estimate_model_weights(table, dag.score, parent_sets, sample_order, executor)
        if not _holds_at_some_node(weights * np.prod([1 - each for _, each in models], axis=0)):
            continue
        models.append((_create_member(name, dag, sample_problem, sample_order), weights))
        models.sort(key=lambda model: -model[1].sum())
        if _holds_at_nearly_all_nodes(models[0][1]):
            return replace(ensemble, models=models)
    if table.window:
        problem = temper_problem(problem, copula_dag)
        sample_problem = temper_problem(sample_problem, copula_dag)
        copula_dag = _search_dag(build_copula_score(sample_problem.table, executor), sample_problem)
    fallbacks = [
        _create_member("copula", copula_dag, sample_problem, sample_order, restart=True),
        *_iter_other_fallbacks(problem, ensemble.row_order),
    ]
    return replace(ensemble, models=models, fallbacks=fallbacks)


def _iter_other_fallbacks(problem: Problem, row_order: Ints) -> Iterator[Member]:
    """Yield the linear score and the rank scores, each on other rows if there are enough."""
    has_capacity = len(problem.dataset.names) <= ENSEMBLE_CONFIG.max_rank_variable_count
    for degree in range(1, MAX_DEGREE + 1 if has_capacity else 2):
        sample_problem, sample_order = _sample_rows(problem, row_order, offset=degree)
        table, executor = sample_problem.table, problem.executor
        if degree > 1:
            dag = _search_dag(build_rank_score(table, degree, executor), sample_problem)
        elif table.row_count == problem.table.row_count and not problem.table.streamed_moments:
            dag = _fit_linear_dag(problem)
        else:
            dag = _search_dag(
                build_regression_score(table, LINEAR_BASIS_SIZES, executor), sample_problem
            )
        name = "rank" if degree > 1 else "linear"
        yield _create_member(name, dag, sample_problem, sample_order, restart=True)


def _create_member(
    score_name: str,
    dag: ScoredDag,
    problem: Problem,
    row_order: Ints,
    *,
    noise: NoiseOrientations | None = None,
    restart: bool = False,
) -> Member:
    config = ENSEMBLE_CONFIG
    partition_count = config.fallback_partition_count if restart else config.partition_count
    is_wide = len(dag.models) > config.max_small_variable_count
    if is_wide or sum(map(len, dag.models)) > config.max_small_edge_count:
        partition_count = config.large_partition_count
    votes = collect_votes(dag, problem, row_order, partition_count, noise=noise, restart=restart)
    return Member(score_name, dag, votes)


def _fit_linear_dag(problem: Problem) -> ScoredDag:
    """Return the best linear DAG on all rows. The selection of the score has memoized it."""
    return fit_trial(ScoreSearch(score="linear", orients_by_noise=True), problem).dag


def _search_dag(score: LocalScore, problem: Problem) -> ScoredDag:
    dag = find_best_dag(score, problem.constraints, problem.seed, problem.executor)
    return prune_outlier_driven_edges(dag, problem)


def _sample_rows(problem: Problem, row_order: Ints, offset: int) -> tuple[Problem, Ints]:
    """Return `problem` on a systematic sample of the loaded rows, and the order of its rows."""
    table = problem.table
    stride = math.ceil(table.row_count / ENSEMBLE_CONFIG.max_row_count)
    sample = select_rows(table, row_order[offset % stride :: stride]) if stride > 1 else table
    if stride == 1 or len(sample.names) < len(table.names):
        return replace(problem, dataset=table.drop_stream()), row_order
    return replace(problem, dataset=sample), np.arange(sample.row_count)


def _holds_at_some_node(weights: Floats) -> bool:
    """Return whether a model with these node weights would decide the pairs of some node."""
    return bool(weights.max() >= 0.5)


def _holds_at_nearly_all_nodes(weights: Floats) -> bool:
    config = ENSEMBLE_CONFIG
    tolerance = max(
        config.negligible_misspecified_count, config.negligible_misspecified_fraction * len(weights)
    )
    return bool((1 - weights).sum() < tolerance)
