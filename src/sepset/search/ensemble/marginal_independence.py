"""Evidence on the direction of an edge from marginal independences, which need no model.

If b causes a, then a depends on every variable that b depends on. So a variable that depends on b
and not on a is evidence against b -> a, whatever the functions and the hidden causes are.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sepset.scores.gaussian import GaussianScore

LOG_BAYES_FACTOR_SCALE = 6.0
"""The evidence saturates from about this value. Empirical, by the log loss on simulations."""


class _Dependence(NamedTuple):
    """The likelihood ratio test of the independence of two feature blocks."""

    deviance: float
    degrees_of_freedom: int
    squared_correlation: float
    """That of two Gaussian variables with the same mutual information."""


def compare_arrowhead_evidence(
    score: GaussianScore, edges: Sequence[Sequence[int]], candidate_pairs: Sequence[Sequence[int]]
) -> list[float]:
    """Return the evidence against b -> a minus that against a -> b, for each edge (a, b).

    Each is the square root of the largest correlation that the arrow implies and the data lack,
    among the variables that `candidate_pairs` links to its source.
    """
    estimate_dependence = functools.cache(functools.partial(_estimate_dependence, score))
    neighbors: list[set[int]] = [set() for _ in range(score.variable_count)]
    for a, b in candidate_pairs:
        neighbors[a].add(b)
        neighbors[b].add(a)

    def compute_contradiction(other: int, source: int, target: int) -> float:
        implied_square = (
            estimate_dependence(other, source).squared_correlation
            * estimate_dependence(target, source).squared_correlation
        )
        log_bayes_factor = _compute_log_bayes_factor(
            estimate_dependence(other, target), implied_square * score.row_count
        )
        return float(implied_square**0.25 * math.tanh(log_bayes_factor / LOG_BAYES_FACTOR_SCALE))

    def compute_evidence_against(source: int, target: int) -> float:
        others = neighbors[source] - {target}
        return max([0.0, *(compute_contradiction(other, source, target) for other in others)])

    return [compute_evidence_against(b, a) - compute_evidence_against(a, b) for a, b in edges]


def _estimate_dependence(score: GaussianScore, a: int, b: int) -> _Dependence:
    (a_start, a_size), (b_start, b_size) = score.responses[[a, b]].tolist()
    block = score.gram[a_start : a_start + a_size, b_start : b_start + b_size]
    correlations = np.linalg.svd(block, compute_uv=False) if block.size > 1 else block[0]
    log_residual = sum(math.log(max(1 - value**2, 1e-9)) for value in correlations.tolist())
    deviance = -score.row_count * log_residual
    squared_correlation = -math.expm1(-max(deviance - block.size, 0) / score.row_count)
    return _Dependence(deviance, block.size, squared_correlation)


def _compute_log_bayes_factor(observed: _Dependence, expected_deviance: float) -> float:
    """Compare independence with Gaussian correlations that add `expected_deviance` on average."""
    prior_variance = expected_deviance / observed.degrees_of_freedom
    complexity = observed.degrees_of_freedom * math.log1p(prior_variance)
    return (complexity - observed.deviance * prior_variance / (1 + prior_variance)) / 2
