"""The additive noise search, as pipeline steps."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sepset.data.dataset import VariableType
from sepset.data.table import Table
from sepset.data.transforms import Transform, remove_outlier_rows
from sepset.mechanisms.additive_noise import Regressor, check_continuous
from sepset.results.outcome import Outcome
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message
from sepset.scores.regression import RegressionScore, build_regression_score, select_spline_sizes
from sepset.search.base import Explanation, Refinement, Search
from sepset.search.diagnostics import AlphaChosen
from sepset.search.functional.anm.enumeration import DagEnumeration
from sepset.search.functional.anm.evidence import ConsensusDag
from sepset.search.functional.anm.model_tests import run_model_tests
from sepset.search.orientation.additive_noise import (
    orient_by_noise,
    run_residual_test,
    score_noise_orientations,
)
from sepset.search.orientation.state import orient_equivalence_class
from sepset.search.permutation.local_search import find_best_dag
from sepset.search.permutation.scored_dag import ScoredDag
from sepset.search.pipeline import learn_oriented_structure
from sepset.search.problem import Problem
from sepset.search.refinement.interactions import add_interacting_parents
from sepset.search.score_based.algorithm import ScoreSearch
from sepset.search.score_based.oriented_dag import OrientedDag

_TEST_NAME = "HSIC"


@dataclass(frozen=True)
class AnmConfig:
    """Limits on the variable count and on missing values, and the familywise level."""

    max_variable_count: int = 300
    """The interaction screening takes O(variable_count^3) time."""
    max_exhaustive_variable_count: int = 5
    """There are 29,281 DAGs on 5 nodes, and 3,781,503 on 6."""
    min_complete_fraction: float = 0.5
    """The minimum fraction of complete rows for the exhaustive search, which uses only those."""
    family_level: float = 0.02
    """As in Hoyer et al. (2008). The default `alpha` is `family_level / test_count`."""


ANM_CONFIG = AnmConfig()


class AllDagsTested(Message):
    template = "Tested every DAG. The graph is the consensus of the sparsest accepted DAGs."


class NoDagAccepted(Message):
    template = "No DAG passes its residual tests{scope}. This is the graph with the best score."
    has_knowledge: bool

    @property
    def scope(self) -> str:
        return " among those that the knowledge allows" if self.has_knowledge else ""


class ModelRejected(Message):
    template = (
        "In the best DAG, the residuals of {names:names} depend on the parents, so the model is "
        "rejected there. Possible causes are a hidden common cause and non-additive noise."
    )
    names: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class AnmSearch(ScoreSearch):
    """A permutation search with splines and interactions, and a residual test for every node."""

    score: str = "spline"
    alpha: float | None = None
    regressor: Regressor = None

    @property
    def name(self) -> str:
        return "anm"

    @property
    def is_thread_safe(self) -> bool:
        return self.regressor is None

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        variable_count = len(problem.table.names)
        if variable_count > ANM_CONFIG.max_variable_count:
            raise InputError(
                f"anm takes at most {ANM_CONFIG.max_variable_count} columns, got "
                f"{variable_count:,}. Select fewer with `columns`, or use `discover`."
            )
        return _treat_as_continuous, remove_outlier_rows

    def configure(self, problem: Problem) -> tuple[Search[Any, Any], Sequence[Message]]:
        table, alpha, diagnostics = problem.table, self.alpha, []
        variable_count = len(table.names)
        is_enumerable = variable_count <= ANM_CONFIG.max_exhaustive_variable_count
        if alpha is None:
            test_count = math.comb(variable_count, 2) if is_enumerable else variable_count
            alpha = float(f"{ANM_CONFIG.family_level / test_count:.2g}")
            diagnostics.append(AlphaChosen(alpha))
        search = replace(self, alpha=alpha)
        complete_fraction = table.find_complete_rows(range(variable_count)).mean()
        if is_enumerable and complete_fraction >= ANM_CONFIG.min_complete_fraction:
            return ExhaustiveAnmSearch(alpha, search), diagnostics
        return search, diagnostics

    def learn(self, problem: Problem) -> ScoredDag:
        # The residual tests use the loaded rows, so the score does too, even on a streamed table.
        table = problem.table
        score = build_regression_score(table, select_spline_sizes(table), problem.executor)
        return find_best_dag(score, problem.constraints, problem.seed, problem.executor)

    def get_refinements(self) -> Sequence[Refinement[ScoredDag]]:
        return *super().get_refinements(), add_interacting_parents

    def orient(self, structure: ScoredDag, problem: Problem) -> OrientedDag:
        table, graph, score = problem.table, structure.to_pdag(), structure.score
        assert isinstance(score, RegressionScore)
        orientation = orient_equivalence_class(graph, table.names, problem.constraints)
        noise = score_noise_orientations(table, score, graph, orientation.graph, problem.executor)

        def test_node(node: int) -> Outcome:
            return run_residual_test(table, score, node, noise.parent_sets[node], self.regressor)

        nodes = [node for node, parents in enumerate(noise.parent_sets) if parents]
        outcomes = problem.executor.map(
            test_node, nodes, "Testing residuals", inline=not self.is_thread_safe
        )
        noise.residual_tests.update(zip(nodes, outcomes, strict=True))
        orient_by_noise(orientation, noise)
        return OrientedDag(structure, orientation, table.header, noise)

    def explain(self, oriented: OrientedDag, problem: Problem) -> Explanation:
        assert oriented.noise
        assert self.alpha
        explanation = super().explain(oriented, problem)
        diagnostics = list(explanation.diagnostics)
        rejected_names = sorted(
            problem.dataset.names[node]
            for node, outcome in oriented.noise.residual_tests.items()
            if outcome.log_p < math.log(self.alpha)
        )
        if rejected_names:
            diagnostics.append(ModelRejected(tuple(rejected_names)))
        return replace(explanation, test=_TEST_NAME, alpha=self.alpha, diagnostics=diagnostics)


@dataclass(frozen=True)
class ExhaustiveAnmSearch(Search[DagEnumeration, ConsensusDag | OrientedDag]):
    """Tests every DAG (Hoyer et al., 2008). If none is accepted, it runs `fallback`."""

    alpha: float
    fallback: AnmSearch

    @property
    def name(self) -> str:
        return self.fallback.name

    @property
    def is_thread_safe(self) -> bool:
        return self.fallback.is_thread_safe

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        return self.fallback.get_transforms(problem)

    def learn(self, problem: Problem) -> DagEnumeration:
        table = problem.table
        columns = table.standardized[:, table.find_complete_rows(range(len(table.names)))]
        tests = run_model_tests(columns, self.fallback.regressor, problem.executor)
        return DagEnumeration(tests, self.alpha, problem.constraints)

    def orient(self, structure: DagEnumeration, problem: Problem) -> ConsensusDag | OrientedDag:
        if structure.best_dag is None:
            return learn_oriented_structure(self.fallback, problem)
        return ConsensusDag(structure, structure.best_dag, problem.dataset)

    def explain(self, oriented: ConsensusDag | OrientedDag, problem: Problem) -> Explanation:
        if isinstance(oriented, OrientedDag):
            explanation = self.fallback.explain(oriented, problem)
            diagnostics = [NoDagAccepted(bool(problem.constraints)), *explanation.diagnostics]
            return replace(explanation, diagnostics=diagnostics)
        return Explanation(
            evidence_provider=oriented,
            row_count=oriented.enumeration.tests.row_count,
            test=_TEST_NAME,
            alpha=self.alpha,
            diagnostics=[AllDagsTested()],
            has_extra_orientations=oriented.has_extra_orientations,
        )


def _treat_as_continuous(table: Table) -> tuple[Table, list[Message]]:
    diagnostics = check_continuous(table, "anm")
    types = dict.fromkeys(range(len(table.names)), VariableType.CONTINUOUS)
    return table.with_types(types), diagnostics
