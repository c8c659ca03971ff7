"""The interface between a search algorithm and the pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from sepset.data.transforms import Transform
from sepset.graph.causal_graph import CausalGraph
from sepset.results.assumptions import Assumption
from sepset.results.evidence import Conflict, EvidenceProvider
from sepset.runtime.messages import Message
from sepset.search.problem import Problem


class OrientedStructure(Protocol):
    """The output of `Search.orient`: the graph, and any state that `Search.explain` needs."""

    @property
    def graph(self) -> CausalGraph:
        """The final graph, with its nodes in input order."""


Structure = TypeVar("Structure")
Oriented = TypeVar("Oriented", bound=OrientedStructure)


class Refinement(Protocol[Structure]):
    """A named refinement of a learned structure."""

    def __call__(self, structure: Structure, problem: Problem, /) -> Structure:
        """Return the refined structure, with a record of each change."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """The output of `Search.explain`: every part of a result other than the graph."""

    evidence_provider: EvidenceProvider
    row_count: int | None
    test: str | None = None
    alpha: float | None = None
    score: str | None = None
    assumptions: frozenset[Assumption] = frozenset()
    conflicts: Sequence[Conflict] = ()
    diagnostics: Sequence[Message] = ()
    has_extra_orientations: bool = False
    """Whether knowledge or noise orients an edge that is undirected in the equivalence class."""


class Search(ABC, Generic[Structure, Oriented]):
    """A search algorithm with its options. Subclasses are frozen dataclasses.

    The pipeline calls the methods in the order of their definition. On a subsample it reuses the
    configured search, and skips `configure` and `explain`.
    """

    supports_lags: ClassVar[bool] = False
    """Whether the search treats the context of `Problem.constraints` as such."""
    window_length_factor: ClassVar[int] = 1
    """The search needs windows of this many times `max_lag`."""

    @property
    @abstractmethod
    def name(self) -> str:
        """The value of `Result.method`."""

    @property
    def is_thread_safe(self) -> bool:
        """False if the options hold a user-supplied callable."""
        return True

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        """Return the transforms to apply to the table before every other step."""
        return ()

    def configure(self, problem: Problem) -> tuple["Search[Any, Any]", Sequence[Message]]:
        """Validate the dataset, and return a search with every automatic option resolved."""
        return self, ()

    @abstractmethod
    def learn(self, problem: Problem) -> Structure:
        """Learn the adjacencies."""

    def get_refinements(self) -> Sequence[Refinement[Structure]]:
        """Return the refinements to apply to the learned structure, in order."""
        return ()

    @abstractmethod
    def orient(self, structure: Structure, problem: Problem) -> Oriented:
        """Orient the edges."""

    @abstractmethod
    def explain(self, oriented: Oriented, problem: Problem) -> Explanation:
        """Collect the evidence, the conflicts and the diagnostics."""
