"""GES, as pipeline steps."""

from dataclasses import dataclass

from sepset.search.ges.starts import find_greedy_dag
from sepset.search.score_based.algorithm import ScoreSearch
from sepset.search.score_based.knowledge_conflicts import DagSearch


@dataclass(frozen=True, kw_only=True)
class GesSearch(ScoreSearch):
    """The score-based search with GES as its optimizer."""

    @property
    def name(self) -> str:
        return "ges"

    def get_dag_search(self) -> DagSearch:
        return find_greedy_dag
