"""Maps the evidence on a pair to probabilities.

There is one logistic model for the votes of the models that hold, and one for the predictors of the
fallback. `python -m benchmarks.fit_edge_calibration` fits both by maximum likelihood on simulated
tables, most of which have distortions or hidden causes. No real table is used.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Floats
from sepset.search.ensemble.predictors import AdjacencyPredictors, DirectionPredictors


class PairEvidence(NamedTuple):
    """The inputs of the calibration. The last axis of each array has one entry per pair (a, b)."""

    model_weight: Floats
    """The probability that a model holds at both nodes."""
    model_frequency: Floats
    """The frequency of an edge under the models."""
    model_margin: Floats
    """Their frequency of a -> b minus that of b -> a, divided by `model_frequency`."""
    adjacency_predictors: Floats
    """One row per field of AdjacencyPredictors."""
    direction_predictors: Floats
    """One row per field of DirectionPredictors."""


@dataclass(frozen=True)
class Calibration:
    """The coefficients, in log-odds."""

    model_adjacency: tuple[float, float, float] = (-2.13, 4.82, 1.3)
    """The intercept, the slope and the exponent of the frequency."""
    model_direction: tuple[float, float, float] = (2.91, 6.77, 2.24)
    """The slope, the exponent of the margin, and the exponent of the model weight."""
    model_weight_exponent: float = 8.0
    """The model weight to this power is the fraction of the log-odds that the fallback loses."""
    adjacency_weights: tuple[float, ...] = (-1.58, 5.88, 0.85, -0.84)
    """In the order of AdjacencyPredictors."""
    direction_weights: tuple[float, ...] = (1.45, 0.62, 2.05, 1.61, 0.61)
    """In the order of DirectionPredictors."""

    def compute_adjacency_probabilities(self, evidence: PairEvidence) -> Floats:
        """Return the probability that each pair is adjacent."""
        intercept, slope, exponent = self.model_adjacency
        model_log_odds = intercept + slope * evidence.model_frequency**exponent
        fallback_log_odds = self.adjacency_weights @ evidence.adjacency_predictors
        fraction = self._compute_model_fraction(evidence)
        return _apply_logistic(fraction * model_log_odds + (1 - fraction) * fallback_log_odds)

    def compute_forward_probabilities(self, evidence: PairEvidence) -> Floats:
        """Return the probability of a -> b for each pair (a, b), given that it is adjacent."""
        return _apply_logistic(self.compute_direction_terms(evidence).sum(axis=0))

    def compute_direction_terms(self, evidence: PairEvidence) -> Floats:
        """Return the log-odds of a -> b from the models, and then from each direction predictor."""
        slope, exponent, weight_exponent = self.model_direction
        margins, fraction = evidence.model_margin, self._compute_model_fraction(evidence)
        model_log_odds = slope * np.sign(margins) * abs(margins) ** exponent
        fallback_terms = np.array(self.direction_weights)[:, None] * evidence.direction_predictors
        model_term = evidence.model_weight**weight_exponent * model_log_odds
        return np.vstack([model_term, (1 - fraction) * fallback_terms])

    def _compute_model_fraction(self, evidence: PairEvidence) -> Floats:
        return evidence.model_weight**self.model_weight_exponent


CALIBRATION = Calibration()


def create_model_evidence(frequencies: Floats, margins: Floats) -> PairEvidence:
    """Return the evidence of an ensemble without fallback scores."""
    return PairEvidence(
        model_weight=np.ones(len(margins)),
        model_frequency=frequencies,
        model_margin=margins,
        adjacency_predictors=np.zeros((len(AdjacencyPredictors._fields), len(margins))),
        direction_predictors=np.zeros((len(DirectionPredictors._fields), len(margins))),
    )


def _apply_logistic(log_odds: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))
