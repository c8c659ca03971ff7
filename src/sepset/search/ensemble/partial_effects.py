"""The size of an edge in a regression that is more flexible than any score.

A score that misses a curvature or an interaction explains it by extra edges. Those vanish in a
regression on the values of the parents, the polynomials of their ranks, and their products.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sepset.data.rows import sample_systematically
from sepset.data.table import Table
from sepset.runtime.arrays import Bools, Floats, Ints
from sepset.runtime.executor import Executor
from sepset.scores.base import compute_edge_penalty
from sepset.stats.ranks import compute_centered_ranks


@dataclass(frozen=True)
class PartialEffectConfig:
    """The size of the regressions. The calibration is valid only for these values."""

    max_row_count: int = 5000
    max_z_score: float = 4.0
    """Larger values are clipped, so that no outlier decides."""
    rank_degree: int = 3
    max_indicator_count: int = 5
    min_rows_per_product: int = 20
    """A node with more pairs of parents than this allows gets no products."""
    max_product_count: int = 300


PARTIAL_EFFECT_CONFIG = PartialEffectConfig()

_RIDGE = 1e-6


def estimate_partial_effects(
    table: Table, row_order: Ints, arrows: Ints, is_parent: Bools, executor: Executor
) -> Floats:
    """Return the partial correlation of each arrow (source, target), less its selection bias.

    It is conditional on the other arrows into the target that have `is_parent`.
    """
    rows = sample_systematically(row_order, PARTIAL_EFFECT_CONFIG.max_row_count)
    variables = np.unique(arrows).tolist()
    blocks = {variable: _expand_variable(table, variable, rows) for variable in variables}
    indices_by_target: defaultdict[int, list[int]] = defaultdict(list)
    for index, target in enumerate(arrows[:, 1].tolist()):
        indices_by_target[target].append(index)
    reductions = np.zeros(len(arrows))

    def estimate_effects_on(target: int) -> None:
        indices = indices_by_target[target]
        sources = arrows[indices, 0].tolist()
        regression = _FlexibleRegression(
            {source: blocks[source] for source in sources},
            parents=set(arrows[indices, 0][is_parent[indices]].tolist()),
            responses=blocks[target] if table.is_categorical[target] else blocks[target][:1],
            is_observed=~np.isnan(table.get_column(target)[rows]),
        )
        reductions[indices] = [regression.compute_reduction(source) for source in sources]

    executor.map(estimate_effects_on, list(indices_by_target), "Estimating effects", inline=True)
    # An edge was selected among all pairs, so chance alone gives it about the edge penalty.
    reductions -= compute_edge_penalty(len(table.names)) / len(rows)
    return np.asarray(np.sqrt(-np.expm1(-reductions.clip(min=0))))


def _expand_variable(table: Table, variable: int, rows: Ints) -> Floats:
    """Return centered features, which are 0 where the value is missing."""
    config, values = PARTIAL_EFFECT_CONFIG, table.get_column(variable)[rows]
    is_observed = ~np.isnan(values)
    if not len(values := values[is_observed]):
        return np.zeros((1, len(rows)), np.float32)
    if table.is_categorical[variable]:
        levels, counts = np.unique(values, return_counts=True)
        # The mode is the reference level.
        levels = levels[np.argsort(-counts, kind="stable")][1 : config.max_indicator_count + 1]
        features = (values == levels[:, None]).astype(float) if len(levels) else 0 * values[None]
    else:
        z_scores = (values - values.mean()) / (values.std() or 1)
        ranks = compute_centered_ranks(values)
        powers = np.cumprod([ranks] * config.rank_degree, axis=0)
        features = np.vstack([z_scores.clip(-config.max_z_score, config.max_z_score), powers])
    block = np.zeros((len(features), len(rows)), np.float32)
    block[:, is_observed] = features - features.mean(axis=1, keepdims=True)
    return block


class _FlexibleRegression:
    """The regressions of one target on its `parents`, with one source added or removed."""

    def __init__(
        self, blocks: dict[int, Floats], parents: set[int], responses: Floats, is_observed: Bools
    ) -> None:
        config, self._parents = PARTIAL_EFFECT_CONFIG, parents
        self._row_count = int(is_observed.sum())
        products = [pair for pair in combinations(blocks, 2) if parents.intersection(pair)]
        min_row_count = math.comb(len(parents) + 1, 2) * config.min_rows_per_product
        if min_row_count > self._row_count or len(products) > config.max_product_count:
            products = []
        self._feature_sources = [{source} for source, block in blocks.items() for _ in block]
        self._feature_sources += map(set, products)
        product_features = [blocks[a][:1] * blocks[b][:1] for a, b in products]
        features = np.concatenate([*blocks.values(), *product_features, responses], dtype=float)
        features = features[:, is_observed]
        features -= features.sum(axis=1, keepdims=True) / max(self._row_count, 1)
        gram = features @ features.T
        scales = np.sqrt(gram.diagonal()) + 1e-9
        self._gram = gram / np.outer(scales, scales) + _RIDGE * np.eye(len(gram))
        self._full_log_variance = self._compute_log_variance(parents)

    def compute_reduction(self, source: int) -> float:
        """Return by how much `source` reduces the log residual variance of the target."""
        log_variance = self._compute_log_variance(self._parents ^ {source})
        reduction = log_variance - self._full_log_variance
        return reduction if source in self._parents else -reduction

    def _compute_log_variance(self, sources: set[int]) -> float:
        """Return the sum of the log residual variances, with unbiased variances."""
        indices = [i for i, needed in enumerate(self._feature_sources) if needed <= sources]
        predictor_rows, first_response = self._gram[indices], len(self._feature_sources)
        covariances = predictor_rows[:, first_response:]
        explained = (covariances * np.linalg.solve(predictor_rows[:, indices], covariances)).sum(0)
        variances = (self._gram.diagonal()[first_response:] - explained).clip(min=_RIDGE)
        return float(np.log(variances / max(self._row_count - len(indices), 1)).sum())
