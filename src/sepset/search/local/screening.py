"""Breadth-first expansion of Markov blankets from a target, each found by forward selection.

Forward selection is the growing phase of IAMB (Tsamardinos, Aliferis and Statnikov, 2003). The
search that follows on the selected columns removes its false positives.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.search.local.features import Features


@dataclass(frozen=True)
class ScreeningConfig:
    """The values are empirical. `python -m benchmarks.target` measures their effect."""

    false_candidates_per_column: float = 0.005
    """The expected number of unrelated features that one selection admits. It also bounds the
    false edges of a test-based search, whose level follows only the selected columns."""
    quadratic_level_factor: float = 0.1
    """A U-shaped feature is rarely the only sign of an edge, so its level is lower."""
    max_depth: int = 3
    """The blanket of the target is reported. The further layers orient and separate its nodes."""
    max_column_count: int = 100
    """A table up to this width is searched whole. In a wider one, expansion stops at this size."""
    max_marginal_count: int = 200
    """The limit on the target's marginal associates. The children of a hub screen each other off,
    so forward selection alone would miss some."""
    max_blanket_size: int = 50
    rows_per_predictor: int = 10


CONFIG = ScreeningConfig()

_MIN_VARIANCE = 1e-5  # a smaller residual variance is rounding error in single precision


def select_region(
    features: Features, seeds: Iterable[int], config: ScreeningConfig = CONFIG
) -> set[int]:
    """Return the positions of the columns within `config.max_depth` blankets of `seeds`."""
    level = config.false_candidates_per_column / max(int((~features.is_quadratic).sum()), 1)
    linear_z, quadratic_z = (
        -NormalDist().inv_cdf(factor * level / 2) for factor in (1, config.quadratic_level_factor)
    )
    thresholds = np.where(features.is_quadratic, quadratic_z, linear_z)
    frontier = list(seeds)
    region = set(frontier)
    for position in frontier:
        region.update(_select_marginal(features, position, thresholds, config.max_marginal_count))
    expanded: set[int] = set()
    for depth in range(config.max_depth):
        candidates: dict[int, None] = {}
        for position in frontier:
            # The blankets of the target and of its own blanket are always complete.
            if depth > 1 and len(region) >= config.max_column_count:
                break
            expanded.add(position)
            for response in np.flatnonzero(features.owners == position).tolist():
                blanket = _select_forward(features, response, thresholds, config)
                candidates |= dict.fromkeys(blanket)
                region.update(blanket)
        frontier = [position for position in candidates if position not in expanded]
    return region


def _select_marginal(
    features: Features, position: int, thresholds: Floats, max_count: int
) -> list[int]:
    """Return up to `max_count` columns that are marginally associated, the strongest first."""
    margins = np.zeros(len(thresholds))
    for response in np.flatnonzero(features.owners == position).tolist():
        z = _compute_z(features.correlate(response), features.row_count)
        margins = np.maximum(margins, z - np.maximum(thresholds, thresholds[response]))
    significant = np.flatnonzero(margins > 0)
    owners = features.owners[significant[np.argsort(-margins[significant], kind="stable")]]
    return list(dict.fromkeys(owners.tolist()))[:max_count]


def _select_forward(
    features: Features, response: int, thresholds: Floats, config: ScreeningConfig
) -> list[int]:
    """Add the feature with the largest partial correlation with `response`, while significant."""
    thresholds = np.maximum(thresholds, thresholds[response])
    is_own = features.owners == features.owners[response]
    covariances = features.correlate(response).astype(float)
    variances = np.ones(len(covariances))
    max_count = min(config.max_blanket_size, 1 + features.row_count // config.rows_per_predictor)
    cholesky_rows = np.empty((max_count, len(covariances)))
    selected: list[int] = []
    for step in range(max_count):
        if variances[response] < _MIN_VARIANCE:
            break
        is_eligible = (variances > _MIN_VARIANCE) & ~is_own
        scales = np.sqrt(np.where(is_eligible, variances, np.inf) * variances[response])
        margins = _compute_z(covariances / scales, features.row_count - step) - thresholds
        best = int(margins.argmax())
        if margins[best] <= 0:
            break
        selected.append(int(features.owners[best]))
        row = features.correlate(best) - cholesky_rows[:step, best] @ cholesky_rows[:step]
        row /= np.sqrt(variances[best])
        cholesky_rows[step] = row
        covariances -= row[response] * row
        variances -= row**2
    return selected


def _compute_z(correlations: Floats, row_count: int) -> Floats:
    """Return the absolute value of Fisher's z statistic."""
    bounded = np.minimum(np.abs(correlations), 1 - _MIN_VARIANCE)
    z: Floats = np.arctanh(bounded) * np.sqrt(row_count - 3)
    return z
