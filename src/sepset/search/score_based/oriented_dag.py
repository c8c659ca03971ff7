"""A scored DAG, reduced to the arrows that are identifiable."""

from dataclasses import dataclass
from functools import cached_property

from sepset.graph.causal_graph import CausalGraph
from sepset.search.orientation.additive_noise import NoiseOrientations
from sepset.search.orientation.state import Orientation
from sepset.search.permutation.scored_dag import ScoredDag


@dataclass(frozen=True)
class OrientedDag:
    """The output of the orient step of a score-based search."""

    dag: ScoredDag
    orientation: Orientation
    header: list[str]
    noise: NoiseOrientations | None = None
    """None if the search does not orient by noise."""

    @cached_property
    def graph(self) -> CausalGraph:
        """The named graph."""
        return self.orientation.to_graph(self.header)
