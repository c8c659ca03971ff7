"""The score-based search, as pipeline steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sepset.data.rows import find_low_overlap_pairs
from sepset.data.summary import describe_row_usage
from sepset.data.table import Table
from sepset.data.transforms import Transform
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message
from sepset.scores.registry import SCORES
from sepset.scores.regression import RegressionScore
from sepset.search.base import Explanation, Refinement, Search
from sepset.search.diagnostics import report_untestable_pairs
from sepset.search.orientation.additive_noise import orient_by_noise, score_noise_orientations
from sepset.search.orientation.state import orient_equivalence_class
from sepset.search.permutation.local_search import find_best_dag
from sepset.search.permutation.scored_dag import ScoredDag
from sepset.search.pipeline import fit_trial
from sepset.search.problem import Problem
from sepset.search.refinement.influential_rows import prune_outlier_driven_edges
from sepset.search.refinement.weak_colliders import reorient_weak_colliders
from sepset.search.score_based.evidence import ScoreEvidenceProvider
from sepset.search.score_based.knowledge_conflicts import DagSearch, find_knowledge_conflicts
from sepset.search.score_based.latent_confounding import detect_latent_confounding
from sepset.search.score_based.model_selection import get_simplest_score, select_score
from sepset.search.score_based.oriented_dag import OrientedDag


class ScoreChosen(Message):
    template = "Chose the {score} score: {reason}."
    score: str
    reason: Message


@dataclass(frozen=True, kw_only=True)
class ScoreSearch(Search[ScoredDag, OrientedDag]):
    """A permutation search with the registered score `score`, or with a selected one for "auto"."""

    supports_lags = True

    score: str = "auto"
    orients_by_noise: bool = False

    @property
    def name(self) -> str:
        return "order_search"

    def get_dag_search(self) -> DagSearch:
        """Return the optimizer of the score."""
        return find_best_dag

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        score = get_simplest_score(problem.dataset) if self.score == "auto" else self.score
        factory = SCORES[score]
        if not factory.supports(problem.dataset):
            raise InputError(f"score={score!r} requires {factory.requirement}.")
        return factory.transforms if isinstance(problem.dataset, Table) else ()

    def configure(self, problem: Problem) -> tuple[Search[Any, Any], Sequence[Message]]:
        if self.score != "auto":
            return self, ()
        score, reason = select_score(
            problem, lambda score, subproblem: fit_trial(replace(self, score=score), subproblem)
        )
        return replace(self, score=score), [ScoreChosen(score, reason)]

    def learn(self, problem: Problem) -> ScoredDag:
        score = SCORES[self.score].create(problem.dataset, problem.executor)
        return self.get_dag_search()(score, problem.constraints, problem.seed, problem.executor)

    def get_refinements(self) -> Sequence[Refinement[ScoredDag]]:
        return reorient_weak_colliders, prune_outlier_driven_edges

    def orient(self, structure: ScoredDag, problem: Problem) -> OrientedDag:
        graph, score, noise = structure.to_pdag(), structure.score, None
        orientation = orient_equivalence_class(graph, problem.dataset.names, problem.constraints)
        if self.orients_by_noise and isinstance(score, RegressionScore):
            noise = score_noise_orientations(
                problem.table, score, graph, orientation.graph, problem.executor
            )
            orient_by_noise(orientation, noise)
        return OrientedDag(structure, orientation, problem.dataset.header, noise)

    def explain(self, oriented: OrientedDag, problem: Problem) -> Explanation:
        return explain_fit(oriented, self.score, problem, self.get_dag_search())[0]


def explain_fit(
    oriented: OrientedDag, score_name: str, problem: Problem, find_dag: DagSearch = find_best_dag
) -> tuple[Explanation, set[frozenset[int]]]:
    """Return the explanation of one score's fit, and the pairs with too few complete rows."""
    dataset, score, orientation = problem.dataset, oriented.dag.score, oriented.orientation
    diagnostics = describe_row_usage(dataset, "score", score.row_count)
    low_overlap_pairs = find_low_overlap_pairs(dataset) if isinstance(dataset, Table) else set()
    diagnostics += report_untestable_pairs(low_overlap_pairs, dataset.names)
    diagnostics += detect_latent_confounding(oriented)
    explanation = Explanation(
        evidence_provider=ScoreEvidenceProvider(
            oriented, score_name, problem.constraints, low_overlap_pairs
        ),
        row_count=score.row_count,
        score=score_name,
        assumptions=SCORES[score_name].assumptions,
        conflicts=[
            *find_knowledge_conflicts(oriented.dag, problem, find_dag),
            *orientation.conflicts,
        ],
        diagnostics=diagnostics,
        has_extra_orientations=orientation.has_extra_orientations,
    )
    return explanation, low_overlap_pairs
