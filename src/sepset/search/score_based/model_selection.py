"""The selection of a score for `score="auto"`."""

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass, replace

import numpy as np

from sepset.data.dataset import Dataset
from sepset.data.table import Table
from sepset.mechanisms.additive_noise import compute_noise_gain
from sepset.runtime.messages import Message
from sepset.scores.multinomial import supports_multinomial_score
from sepset.scores.regression import RegressionScore, select_spline_sizes
from sepset.search.orientation.additive_noise import score_noise_orientations
from sepset.search.problem import Problem
from sepset.search.score_based.nonlinearity import detect_nonlinearity
from sepset.search.score_based.oriented_dag import OrientedDag
from sepset.stats.multiplicity import compute_multiplicity_penalty


@dataclass(frozen=True)
class SelectionConfig:
    """When the spline score replaces the linear score."""

    min_row_count: int = 100
    """Empirical: with fewer rows, splines lose more power than they gain."""
    max_variables_per_row: float = 2.0
    max_mean_window_parents: float = 6.0
    """Empirical: a denser fit of series indicates misfit, and takes minutes with splines."""
    spline_gain_offset: float = 10.0
    """Deviance: a familywise level of about exp(-5) over all pairs."""


SELECTION_CONFIG = SelectionConfig()


class OnlyCovariance(Message):
    template = "a covariance matrix allows no other"


class AllCategorical(Message):
    template = "all columns are categorical"


class IncompleteCategories(Message):
    template = "most rows have a missing value, which a regression on indicators allows"


class TooSmallForSplines(Message):
    template = "the table has too few rows or too many columns for splines"


class TooDenseForSplines(Message):
    template = "the lagged graph is too dense for splines"


class NoNonlinearity(Message):
    template = "its residuals show no nonlinearity"


class SplinesFitBetter(Message):
    template = "splines improve on linear functions by {gain:,.0f} in deviance, after their penalty"
    gain: float


class LinearGraphFitsBetter(Message):
    template = "there is nonlinearity, but its graph has the lower cost even under the spline score"


class SplinesFitNoBetter(Message):
    template = "splines fit no better than linear functions"


class SelectedOnSample(Message):
    template = "in the sample, {reason}"
    reason: Message


def get_simplest_score(dataset: Dataset) -> str:
    """Return the score that the variable types imply, before any model is fitted."""
    return "categorical" if supports_multinomial_score(dataset) else "linear"


def select_score(
    problem: Problem, fit_score: Callable[[str, Problem], OrientedDag]
) -> tuple[str, Message]:
    """Return the name of the best score and the reason. `fit_score` runs a trial search."""
    table = problem.dataset
    if not isinstance(table, Table):
        return "linear", OnlyCovariance()
    if supports_multinomial_score(table):
        return "categorical", AllCategorical()
    if table.streamed_moments:
        score, reason = select_score(replace(problem, dataset=table.drop_stream()), fit_score)
        return score, SelectedOnSample(reason)
    if table.is_categorical.all():
        return "linear", IncompleteCategories()
    config, variable_count = SELECTION_CONFIG, len(table.names)
    min_row_count = max(config.min_row_count, variable_count / config.max_variables_per_row)
    if table.row_count < min_row_count or len(select_spline_sizes(table)) == 1:
        return "linear", TooSmallForSplines()

    linear_score, linear_dag = _select_class_member(fit_score("linear", problem), problem)
    if is_dense_window(table, linear_dag):
        return "linear", TooDenseForSplines()
    if not detect_nonlinearity(table, linear_score, linear_dag, problem.executor):
        return "linear", NoNonlinearity()
    spline_name = "mixed" if table.is_categorical.any() else "spline"
    spline_score, spline_dag = _select_class_member(fit_score(spline_name, problem), problem)
    spline_cost = _compute_dag_cost(table, spline_score, spline_dag)
    total_gain = _compute_dag_cost(table, linear_score, linear_dag) - spline_cost
    threshold = compute_multiplicity_penalty(
        variable_count, exponent=2, offset=config.spline_gain_offset
    )
    if total_gain <= threshold:
        return "linear", SplinesFitNoBetter()
    # Both DAGs get splines here, so the difference is due to the structure alone.
    if _compute_dag_cost(table, spline_score, linear_dag) - spline_cost <= -threshold:
        return "linear", LinearGraphFitsBetter()
    return spline_name, SplinesFitBetter(total_gain)


def is_dense_window(table: Table, parent_sets: Iterable[Sized]) -> bool:
    """Return whether `table` has lagged windows, and too many parents for a flexible model."""
    mean_parent_count = sum(map(len, parent_sets)) / int((table.lags == 0).sum())
    return table.window is not None and mean_parent_count > SELECTION_CONFIG.max_mean_window_parents


def _select_class_member(
    fit: OrientedDag, problem: Problem
) -> tuple[RegressionScore, list[frozenset[int]]]:
    """Return the score of `fit`, and the DAG of its class with the best additive noise model."""
    score = fit.dag.score
    assert isinstance(score, RegressionScore)
    noise = fit.noise or score_noise_orientations(
        problem.table, score, fit.dag.to_pdag(), fit.orientation.graph, problem.executor
    )
    return score, noise.parent_sets


def _compute_dag_cost(
    table: Table, score: RegressionScore, parent_sets: Sequence[frozenset[int]]
) -> float:
    """Return the cost of a DAG with a flexible noise density.

    With a Gaussian density, splines in the anticausal direction would absorb non-Gaussian noise.
    """
    cost = 0.0
    for node, parents in enumerate(parent_sets):
        terms = score.select_terms(node, parents)
        cost += score.compute_costs(node, [terms])[0]
        if not (table.is_discrete[node] or table.lags[node]):
            residuals = score.compute_residuals(node, terms)
            cost -= compute_noise_gain(residuals[~np.isnan(residuals)], len(table.names))
    return cost
