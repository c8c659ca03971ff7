"""The default search, as pipeline steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sepset.data.transforms import Transform
from sepset.runtime.messages import Message
from sepset.search.base import Explanation, Search
from sepset.search.ensemble.combination import combine_votes
from sepset.search.ensemble.evidence import EnsembleEvidenceProvider
from sepset.search.ensemble.members import Ensemble, fit_ensemble
from sepset.search.ensemble.model_fit import MODEL_FIT_CONFIG
from sepset.search.ensemble.thresholding import ThresholdedGraph, threshold_probabilities
from sepset.search.orientation.reasons import NoiseReason
from sepset.search.pipeline import fit_trial
from sepset.search.problem import Problem
from sepset.search.score_based.algorithm import ScoreSearch, explain_fit

DEFAULT_MIN_PROBABILITY = 0.8


class ScoresCombined(Message):
    template = (
        "The {score} model is not confirmed by its residual tests at {rejected_count:,} of "
        "{variable_count:,} "
        "columns. There, the probabilities come from the scores {other_scores:names}, and no arrow "
        "comes from the noise."
    )
    score: str
    rejected_count: int
    variable_count: int
    other_scores: tuple[str, ...]


class NoiseArrowsDrawn(Message):
    template = (
        "Oriented {arrow_count:count edge} by nonlinearity or non-Gaussian noise. That assumes "
        "additive noise, which passed its test."
    )
    arrow_count: int


class TooFewRowsForResidualTests(Message):
    template = (
        "There are too few rows to test the {score} model, so the probabilities come from the "
        "scores {other_scores:names}, and no arrow comes from the noise."
    )
    score: str
    other_scores: tuple[str, ...]


class RowsLimited(Message):
    template = "The further scores each used a systematic sample of about {row_count:,} rows."
    row_count: int


class ArrowsWithheld(Message):
    template = (
        "Withheld the arrow of {edge_count:count edge}, whose direction has a probability below "
        "{min_probability:g}. Prior knowledge can orient more."
    )
    edge_count: int
    min_probability: float


@dataclass(frozen=True, kw_only=True)
class EnsembleSearch(Search[Ensemble, ThresholdedGraph]):
    """Averages over scores and subsamples. A stated `score` is the only member."""

    supports_lags = True

    score: str = "auto"
    min_probability: float = DEFAULT_MIN_PROBABILITY
    selected_score: str | None = None
    """The resolved value of `score`."""

    @property
    def name(self) -> str:
        return "discover"

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        return self._score_search.get_transforms(problem)

    def configure(self, problem: Problem) -> tuple[Search[Any, Any], Sequence[Message]]:
        search, diagnostics = self._score_search.configure(problem)
        assert isinstance(search, ScoreSearch)
        return replace(self, selected_score=search.score), diagnostics

    def learn(self, problem: Problem) -> Ensemble:
        search = self._score_search
        fit = fit_trial(search, problem)
        return fit_ensemble(fit, search.score, problem, is_fixed=self.score != "auto")

    def orient(self, structure: Ensemble, problem: Problem) -> ThresholdedGraph:
        probabilities = combine_votes(structure, problem)
        return threshold_probabilities(probabilities, problem, self.min_probability)

    def explain(self, oriented: ThresholdedGraph, problem: Problem) -> Explanation:
        ensemble = oriented.probabilities.ensemble
        member = ensemble.get_main_member()
        explanation, low_overlap_pairs = explain_fit(
            oriented.get_member_fit(member), member.score_name, problem
        )
        diagnostics = [*self._describe_members(ensemble), *explanation.diagnostics]
        reasons = oriented.orientation.reasons.values()
        if noise_arrow_count := sum(isinstance(reason, NoiseReason) for reason in reasons):
            diagnostics.append(NoiseArrowsDrawn(noise_arrow_count))
        if oriented.withheld_pairs:
            diagnostics.append(ArrowsWithheld(len(oriented.withheld_pairs), self.min_probability))
        return replace(
            explanation,
            evidence_provider=EnsembleEvidenceProvider(
                oriented, problem.dataset, low_overlap_pairs
            ),
            diagnostics=diagnostics,
        )

    def _describe_members(self, ensemble: Ensemble) -> list[Message]:
        score = ensemble.selected_fit.dag.score
        others = [member for member, _ in ensemble.models if member.dag.score is not score]
        others += ensemble.fallbacks
        if not others:
            return []
        fit_count = sum(
            int((weights >= 0.5).sum())
            for member, weights in ensemble.models
            if member.dag.score is score
        )
        diagnostics: list[Message] = []
        name, other_names = (
            self._score_search.score,
            tuple(dict.fromkeys(each.score_name for each in others)),
        )
        if score.row_count < MODEL_FIT_CONFIG.min_row_count:
            diagnostics.append(TooFewRowsForResidualTests(name, other_names))
        elif rejected_count := score.variable_count - fit_count:
            diagnostics.append(
                ScoresCombined(name, rejected_count, score.variable_count, other_names)
            )
        if (row_count := others[0].dag.score.row_count) < score.row_count:
            diagnostics.append(RowsLimited(row_count))
        return diagnostics

    @property
    def _score_search(self) -> ScoreSearch:
        return ScoreSearch(score=self.selected_score or self.score, orients_by_noise=True)
