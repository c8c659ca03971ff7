"""The options and the `configure` step that the constraint-based searches share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from sepset.data.table import Table
from sepset.data.transforms import Transform, remove_outlier_rows
from sepset.graph.causal_graph import CausalGraph
from sepset.independence.registry import ResolvedTest, TestOption, check_test_option, resolve_test
from sepset.results.evidence import Conflict, EvidenceProvider
from sepset.runtime.messages import Message
from sepset.runtime.validation import check_count, check_level
from sepset.search.base import Explanation, Oriented, Search, Structure
from sepset.search.constraint.context import ConstraintSearchContext
from sepset.search.diagnostics import AlphaChosen
from sepset.search.problem import Problem

MAX_DEFAULT_ALPHA = 0.05
FALSE_NEIGHBORS_PER_VARIABLE = 0.5
"""The expected false positives per variable in the marginal tests. The value is empirical."""


@dataclass(frozen=True, kw_only=True)
class ConstraintSearch(Search[Structure, Oriented]):
    """Base class of PC, SGS, FCI and RFCI."""

    causal_sufficiency: ClassVar[bool]

    test: TestOption = "auto"
    alpha: float | None = None
    max_depth: int | None = None
    resolved_test: ResolvedTest | None = None
    """Set by `configure`."""

    def __post_init__(self) -> None:
        check_test_option(self.test)
        if self.alpha is not None:
            check_level("alpha", self.alpha)
        if self.max_depth is not None:
            check_count("max_depth", self.max_depth, minimum=0)

    @property
    def is_thread_safe(self) -> bool:
        return isinstance(self.test, str | CausalGraph)

    def get_transforms(self, problem: Problem) -> Sequence[Transform]:
        return (remove_outlier_rows,) if isinstance(problem.dataset, Table) else ()

    def configure(self, problem: Problem) -> tuple[Self, Sequence[Message]]:
        """Resolve the test, its limits and alpha. Subsamples reuse all three."""
        dataset, alpha = problem.dataset, self.alpha
        resolved_test, diagnostics = resolve_test(dataset, self.test, for_search=True)
        if alpha is None:
            alpha = compute_default_alpha(len(dataset.names), resolved_test.count_rows(dataset))
            diagnostics.append(AlphaChosen(alpha))
        return replace(self, resolved_test=resolved_test, alpha=alpha), diagnostics

    def create_context(self, problem: Problem) -> ConstraintSearchContext:
        """Bind the resolved test to the dataset of `problem`."""
        assert self.resolved_test is not None
        assert self.alpha is not None
        test = self.resolved_test.create(problem.dataset)
        max_depth = test.max_depth
        if self.max_depth is not None:
            max_depth = min(max_depth, self.max_depth)
        else:
            test.skip_low_power_sets()
        return ConstraintSearchContext(
            test=test,
            alpha=self.alpha,
            max_depth=max_depth,
            constraints=problem.constraints,
            executor=problem.executor,
            has_work_budget=self.max_depth is None and test.row_count is not None,
            causal_sufficiency=self.causal_sufficiency,
        )

    def build_explanation(
        self,
        context: ConstraintSearchContext,
        *,
        evidence_provider: EvidenceProvider,
        conflicts: Sequence[Conflict],
        diagnostics: Sequence[Message],
        has_extra_orientations: bool = False,
    ) -> Explanation:
        """Combine the arguments with the name, the level and the assumptions of the test."""
        assert self.resolved_test is not None
        return Explanation(
            evidence_provider=evidence_provider,
            row_count=context.test.row_count,
            test=context.test.name,
            alpha=context.alpha,
            assumptions=self.resolved_test.factory.assumptions,
            conflicts=conflicts,
            diagnostics=diagnostics,
            has_extra_orientations=has_extra_orientations,
        )


def compute_default_alpha(variable_count: int, row_count: int | None) -> float:
    """Return the default significance level, rounded to two significant digits.

    It decreases with `variable_count`, to bound the false positives, and with `row_count`, since
    the power increases.
    """
    alpha = min(MAX_DEFAULT_ALPHA, FALSE_NEIGHBORS_PER_VARIABLE / variable_count)
    if row_count is not None:
        alpha = min(alpha, row_count**-0.5)
    return float(f"{alpha:.2g}")
