"""Symptoms of a hidden common cause in the best-scoring DAG."""

import math
from dataclasses import dataclass

from sepset.runtime.messages import Message
from sepset.scores.gaussian import GaussianScore
from sepset.search.diagnostics import report_latent_confounders
from sepset.search.permutation.scored_dag import ScoredDag
from sepset.search.score_based.oriented_dag import OrientedDag


@dataclass(frozen=True)
class ConfoundingConfig:
    """Thresholds that decide only whether a diagnostic is reported."""

    max_marginal_statistic: float = 3.0
    """Chi-square per degree of freedom. An independent pair is below it with probability 0.92+."""
    min_edge_gain: float = 20.0
    """Deviance after the penalty: a Bayes factor of exp(10)."""
    residual_level: float = 1e-4


CONFOUNDING_CONFIG = ConfoundingConfig()


class CancellingEdge(Message):
    template = "the best DAG needs an edge between marginally independent columns there"


class DependentResiduals(Message):
    template = "the residuals depend on the cause even in the better direction"


def detect_latent_confounding(oriented: OrientedDag) -> list[Message]:
    """Report edges that only cancel a path, and residuals that depend on their parents."""
    names, noise = oriented.orientation.names, oriented.noise
    pairs = find_cancelled_confounders(oriented.dag)
    diagnostics = report_latent_confounders(pairs, names, CancellingEdge())
    if noise:
        log_level = math.log(CONFOUNDING_CONFIG.residual_level)
        pairs = [(a, b) for a, b in noise.margins if noise.residual_tests[b].log_p < log_level]
        diagnostics += report_latent_confounders(pairs, names, DependentResiduals())
    return diagnostics


def find_cancelled_confounders(dag: ScoredDag) -> list[tuple[int, int]]:
    """Return each (b, c) of a triangle a -- b -> c <- a with a and c marginally independent.

    That triangle is the only way for a DAG to represent a -> b <-> c.
    """
    score, config = dag.score, CONFOUNDING_CONFIG
    if not isinstance(score, GaussianScore):
        return []
    parent_sets = [dag.get_parents(node) for node in range(score.variable_count)]
    return [
        (b, c)
        for c, parents in enumerate(parent_sets)
        for b in parents
        for a in parents
        if (a in parent_sets[b] or b in parent_sets[a])
        and score.compute_marginal_statistic(a, c) < config.max_marginal_statistic
        and dag.compute_edge_gain(a, c) > config.min_edge_gain
    ]
