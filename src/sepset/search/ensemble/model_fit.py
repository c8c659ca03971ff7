"""The probability that a regression model holds at each node.

A model holds at a node if its residuals are independent of its parents and of other residuals.
The tests use ranks, so their null distribution does not depend on that of the noise. A table in
which most nodes fail lowers the posterior of those that pass.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sepset.data.rows import sample_systematically
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.executor import Executor
from sepset.scores.regression import RegressionScore
from sepset.stats.ranks import compute_centered_ranks
from sepset.stats.tails import compute_chi_square_log_p
from sepset.stats.third_moments import find_interacting_triples


@dataclass(frozen=True)
class ModelFitConfig:
    """The residual tests, and the prior on their outcome."""

    max_row_count: int = 3000
    """Misspecification that is not significant on this many rows is tolerated."""
    min_row_count: int = 100
    """With fewer rows the tests have no power, and no model is taken to hold."""
    variance_inflation: float = 1.3
    """Divides each chi-square. Fitted residuals and finite bases inflate it a little. Empirical."""
    max_interacting_parents: int = 5
    """Up to this count, products of two parents are tested too."""
    max_variables_for_residual_pairs: int = 1000
    max_variables_for_residual_triples: int = 40
    whiteness_lag_count: int = 4
    """Of the portmanteau test, for lagged windows."""
    root_level: float = 0.05
    undetected_fraction: float = 0.25
    """Of the nodes at which a model fails, those whose p-value is still uniform. An assumption."""
    alternative_beta_shape: float = 0.05
    """The p-values of the others are Beta(this, 1), with a median of 1e-6. An assumption."""
    prior_of_global_fit: float = 0.5
    """That the model holds at every node. Otherwise the fraction of such nodes is uniform."""
    min_posterior_of_global_fit: float = 0.4
    """From it on, the model is accepted at every node. It is just below the prior, so that a table
    without evidence against it needs no further model."""


MODEL_FIT_CONFIG = ModelFitConfig()

_FRACTION_GRID = np.r_[(np.arange(50) + 0.5) / 50, 0.995, 0.999, 1.0]
_MIN_LOG_P = -200.0


def estimate_model_weights(
    table: Table,
    score: RegressionScore,
    parent_sets: Sequence[Collection[int]],
    row_order: Ints,
    executor: Executor,
) -> Floats:
    """Return the probability that the model holds at each node, given its parents.

    A categorical node with parents gets 0: a regression of its indicators is an approximation.
    """
    config = MODEL_FIT_CONFIG
    if table.row_count < config.min_row_count:
        return np.zeros(len(parent_sets))
    rows = sample_systematically(row_order, config.max_row_count)
    log_p = compute_fit_log_p(table, score, parent_sets, rows, executor)
    has_parents = np.array([bool(parents) for parents in parent_sets])
    weights = _compute_posteriors(log_p, has_parents)
    weights[table.is_categorical & has_parents] = 0.0
    # A root has no model of its own. Unless it fails a test, it does not limit its children's.
    is_passing_root = ~has_parents & ~(log_p < math.log(config.root_level))
    for node, parents in enumerate(parent_sets):
        for parent in parents:
            if is_passing_root[parent]:
                weights[parent] = max(weights[parent], weights[node])
    if table.window:  # a lagged copy has no model either, and stands for its series
        series = table.positions % table.window.series_count
        series_weights = np.zeros(table.window.series_count)
        series_weights[series[table.lags == 0]] = weights[table.lags == 0]
        return series_weights[series]
    return weights


def compute_fit_log_p(
    table: Table,
    score: RegressionScore,
    parent_sets: Sequence[Collection[int]],
    rows: Ints,
    executor: Executor,
) -> Floats:
    """Return the log p-value of each node's model on `rows`, or NaN for a categorical node."""
    config, node_count = MODEL_FIT_CONFIG, len(parent_sets)
    tests_pairs = node_count <= config.max_variables_for_residual_pairs
    magnitudes = np.zeros((node_count if tests_pairs else 0, len(rows)), np.float32)
    levels, log_p = np.zeros_like(magnitudes), np.full(node_count, np.nan)

    def test_nodes(span: slice) -> None:
        for node in np.arange(node_count)[span][table.lags[span] == 0].tolist():
            if table.is_categorical[node]:
                if tests_pairs and table.level_counts[node] == 2:
                    levels[node] = _whiten(np.nan_to_num(table.standardized[node, rows])[None])[0]
                continue
            parents = sorted(parent_sets[node])
            all_residuals = score.compute_residuals(node, score.select_terms(node, parents))
            residuals = all_residuals[rows]
            is_observed = ~np.isnan(residuals)
            if is_observed.sum() < config.min_row_count:
                continue
            features = _expand_ranks(residuals[is_observed])
            if tests_pairs:
                levels[node, is_observed] = _whiten(features[:1])[0]
                magnitudes[node, is_observed] = _whiten(features[1:2])[0]
            log_p[node] = _test_parents(features, table, parents, rows[is_observed])
            if table.window:
                log_p[node] = min(log_p[node], _test_whiteness(all_residuals)) + math.log(2)

    executor.map_range(test_nodes, node_count, 2e-7 * node_count * len(rows), "Testing models")
    if tests_pairs:
        statistics = (magnitudes @ magnitudes.T) ** 2
        np.fill_diagonal(statistics, 0)
        maxima = statistics.max(axis=1) / config.variance_inflation * len(rows)
        pair_log_p = [compute_chi_square_log_p(float(maximum), 1) for maximum in maxima]
        log_p = np.minimum(log_p, np.array(pair_log_p) + math.log(node_count * node_count))
    if node_count <= config.max_variables_for_residual_triples:
        log_p[find_interacting_triples(levels * math.sqrt(len(rows))).ravel()] = _MIN_LOG_P
    return log_p


def _test_parents(residual_features: Floats, table: Table, parents: list[int], rows: Ints) -> float:
    """Test all correlations of the residual features with the features of the parents."""
    if not parents:
        return 0.0
    blocks = [_expand_parent(table, parent, rows) for parent in parents]
    if len(parents) <= MODEL_FIT_CONFIG.max_interacting_parents:
        numeric = [b for b, p in zip(blocks, parents, strict=True) if not table.is_categorical[p]]
        blocks += [first[:1] * second[:1] for first, second in combinations(numeric, 2)]
    correlations = _whiten(residual_features) @ _whiten(np.concatenate(blocks)).T
    statistic = len(rows) * float((correlations**2).sum()) / MODEL_FIT_CONFIG.variance_inflation
    return compute_chi_square_log_p(statistic, correlations.size) if correlations.size else 0.0


def _test_whiteness(residuals: Floats) -> float:
    """Test the autocorrelations of residuals in temporal order, and of their magnitudes."""
    config = MODEL_FIT_CONFIG
    features = _whiten(_expand_ranks(residuals[~np.isnan(residuals)][: config.max_row_count])[:2])
    lags = range(1, config.whiteness_lag_count + 1)
    correlations = np.array([np.vecdot(features[:, lag:], features[:, :-lag]) for lag in lags])
    statistic = features.shape[1] * float((correlations**2).sum()) / config.variance_inflation
    return compute_chi_square_log_p(statistic, correlations.size)


def _expand_parent(table: Table, parent: int, rows: Ints) -> Floats:
    if table.is_categorical[parent]:
        codes = table.codes[parent, rows]
        return np.asarray(codes == np.unique(codes)[:, None], np.float32)
    return _expand_ranks(table.get_column(parent)[rows])


def _expand_ranks(values: Floats) -> Floats:
    """Return powers 1 to 3 of the centered ranks, and a feature that weights the tails."""
    ranks = compute_centered_ranks(values).astype(np.float32)
    squares = ranks * ranks
    return np.array([ranks, squares, squares * ranks, np.log1p(-squares)])


def _whiten(features: Floats) -> Floats:
    """Return orthogonal unit vectors that span the centered `features`."""
    centered = features - features.mean(axis=1, keepdims=True)
    eigenvalues, eigenvectors = np.linalg.eigh((centered @ centered.T).astype(float))
    is_kept = eigenvalues > 1e-5 * max(eigenvalues[-1], 1e-5)
    transform = (eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])).T
    return np.asarray(transform.astype(np.float32) @ centered) if is_kept.any() else 0 * centered


def _compute_posteriors(log_p: Floats, has_parents: Bools) -> Floats:
    """Return P(the model holds) per node, in a two-group model with an unknown null fraction."""
    config, shape = MODEL_FIT_CONFIG, MODEL_FIT_CONFIG.alternative_beta_shape
    beta_density = shape * np.exp((shape - 1) * log_p.clip(_MIN_LOG_P, 0))
    likelihood_ratios = config.undetected_fraction + (1 - config.undetected_fraction) * beta_density
    # A root is tested only against the other residuals, so passing that is no evidence of fit.
    likelihood_ratios = np.where(has_parents, likelihood_ratios, likelihood_ratios.clip(min=1))
    fractions = _FRACTION_GRID[:, None]
    likelihoods = fractions + (1 - fractions) * np.nan_to_num(likelihood_ratios, nan=1.0)
    log_prior = np.log(np.diff(_FRACTION_GRID, prepend=0) * (1 - config.prior_of_global_fit))
    log_prior[-1] = math.log(config.prior_of_global_fit)
    log_posterior = log_prior + np.log(likelihoods).sum(axis=1)
    posterior = np.exp(log_posterior - log_posterior.max())
    posterior /= posterior.sum()
    if posterior[-1] >= config.min_posterior_of_global_fit:
        return np.ones(len(log_p))
    return np.asarray(posterior @ (fractions / likelihoods))
