"""The registry of named tests, and the resolution of the option `test`."""

from dataclasses import dataclass
from typing import TypeAlias

from sepset.data.dataset import Dataset
from sepset.data.summary import describe_row_usage
from sepset.data.table import Table
from sepset.graph.causal_graph import CausalGraph
from sepset.independence.base import IndependenceTest
from sepset.independence.chi_square import ContingencyFactory
from sepset.independence.factory import NO_LIMITS, TestFactory, TestLimits
from sepset.independence.fisher_z import FisherZFactory
from sepset.independence.messages import TestChosen
from sepset.independence.oracle import OracleFactory
from sepset.independence.ordinal import OrdinalFactory
from sepset.independence.residual_covariance import ResidualCovarianceFactory
from sepset.independence.selection import choose_test
from sepset.independence.user_defined import TestFunction, UserDefinedFactory
from sepset.runtime.messages import Message
from sepset.runtime.validation import check_choice

TestOption: TypeAlias = str | CausalGraph | TestFunction

TESTS: dict[str, TestFactory] = {
    factory.name: factory
    for factory in (
        FisherZFactory(),
        ContingencyFactory("chi_square", likelihood_ratio=False),
        ContingencyFactory("g_test", likelihood_ratio=True),
        OrdinalFactory(),
        ResidualCovarianceFactory("mixed", interactions=False),
        ResidualCovarianceFactory("kernel", interactions=True),
    )
}


@dataclass(frozen=True)
class ResolvedTest:
    """A test with no automatic option left. It holds no data, so it applies to any subsample."""

    factory: TestFactory
    limits: TestLimits = NO_LIMITS

    def count_rows(self, dataset: Dataset) -> int | None:
        """Return the number of rows of `dataset` that the test uses. None for an oracle."""
        return self.factory.count_rows(dataset, self.limits)

    def create(self, dataset: Dataset) -> IndependenceTest:
        """Bind the test to `dataset`."""
        return self.factory.create(dataset, self.limits)


def check_test_option(test: object) -> None:
    """Raise InputError unless `test` is "auto", a key of TESTS, a graph or a callable."""
    if not isinstance(test, CausalGraph) and not callable(test):
        check_choice("test", test, ["auto", *TESTS])


def resolve_test(
    dataset: Dataset, test: TestOption, *, for_search: bool
) -> tuple[ResolvedTest, list[Message]]:
    """Resolve the option `test`, and raise InputError if the test does not support `dataset`.

    The diagnostics report an automatic choice and the row usage. With `for_search`, "auto" also
    applies the work budget.
    """
    check_test_option(test)
    diagnostics: list[Message] = []
    if isinstance(test, CausalGraph):
        resolved = ResolvedTest(OracleFactory(test))
    elif callable(test):
        resolved = ResolvedTest(UserDefinedFactory(test))
    elif test != "auto":
        resolved = ResolvedTest(TESTS[test])
    elif isinstance(dataset, Table):
        choice = choose_test(dataset, for_search=for_search)
        resolved = ResolvedTest(TESTS[choice.name], choice.limits)
        diagnostics.append(TestChosen(choice.name, choice.reason))
    else:
        resolved = ResolvedTest(TESTS["fisher_z"])
    resolved.factory.check_support(dataset)
    if (row_count := resolved.count_rows(dataset)) is not None:
        diagnostics += describe_row_usage(dataset, "test", row_count)
    return resolved, diagnostics


def create_test(
    dataset: Dataset, test: TestOption, *, for_search: bool
) -> tuple[IndependenceTest, list[Message]]:
    """Resolve the option `test` as `resolve_test` does, and bind the test to `dataset`."""
    resolved, diagnostics = resolve_test(dataset, test, for_search=for_search)
    return resolved.create(dataset), diagnostics
