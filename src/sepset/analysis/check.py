"""Falsification of a graph by testing the conditional independencies that it implies."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from sepset.data.dataset import Dataset
from sepset.data.exclusions import ConstantColumn, DuplicateColumn
from sepset.data.selection import check_column_names
from sepset.data.summary import describe_dataset
from sepset.data.table import Table
from sepset.data.transforms import remove_outlier_rows
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge, make_edge
from sepset.graph.separators import find_separator
from sepset.independence.base import IndependenceTest
from sepset.independence.registry import TestOption, create_test
from sepset.results.outcome import Outcome
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.formatting import append_notes, format_p_value, format_table
from sepset.runtime.frames import FrameExport, FrameRows
from sepset.runtime.messages import Message, render_messages
from sepset.stats.multiplicity import adjust_log_p_values

MAX_NODE_COUNT = 500
"""The limit on observed nodes. The number of tests is quadratic in it."""
_MAX_VIOLATIONS_IN_REPR = 20


class UntestablePairs(Message):
    template = "The data cannot test {pair_count:count pair}: {pair_labels:names}."
    pairs: tuple[tuple[str, str], ...]

    @property
    def pair_count(self) -> int:
        return len(self.pairs)

    @property
    def pair_labels(self) -> list[str]:
        return [f"{x} and {y}" for x, y in self.pairs]


class DuplicateColumnTested(Message):
    template = (
        "{name!r} is {reason}. Both nodes were tested with the values of {reason.original_name!r}."
    )
    name: str
    reason: DuplicateColumn


class LearnedGraphChecked(Message):
    template = "The graph was learned from data. A check on the training data is optimistic."


class PossiblyLearnedGraphChecked(Message):
    template = "If the graph was learned from these data, the check is optimistic."


@dataclass(frozen=True)
class Violation:
    """A conditional independence that the graph implies and the data reject."""

    test: Outcome
    corrected_log_p: float
    effect_size: float
    """The absolute partial correlation for which Fisher's z test gives the same p-value."""
    suggestion: Edge
    """The edge that would remove the violation. Undirected if both directions are acyclic."""


@dataclass(frozen=True, repr=False)
class Check(FrameExport):
    """The result of testing a graph against data."""

    violations: tuple[Violation, ...]
    """In descending order of effect size."""
    tests: tuple[Outcome, ...]
    family_level: float
    diagnostics: tuple[Message, ...]

    @property
    def notes(self) -> tuple[str, ...]:
        """The text of each diagnostic."""
        return render_messages(self.diagnostics)

    @property
    def rejected(self) -> bool:
        """Whether any implied independence is rejected after the multiplicity correction."""
        return bool(self.violations)

    @property
    def suggestions(self) -> tuple[Edge, ...]:
        """The suggested edge of each violation."""
        return tuple(violation.suggestion for violation in self.violations)

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-serializable values."""
        return {
            "rejected": self.rejected,
            "tests": len(self.tests),
            "family_level": self.family_level,
            "violations": [
                asdict(violation) | {"suggestion": violation.suggestion._asdict()}
                for violation in self.violations
            ],
            "notes": self.notes,
        }

    def build_frame_rows(self) -> FrameRows:
        """Return one row per violation."""
        types: dict[str, type] = {"x": str, "y": str, "given": list, "suggestion": str}
        types |= dict.fromkeys(["effect_size", "p_value", "corrected_log_p"], float)
        rows = [
            asdict(each.test)
            | asdict(each)
            | {"p_value": each.test.p_value, "suggestion": str(each.suggestion)}
            for each in self.violations
        ]
        return FrameRows(types, rows)

    def describe(self, max_count: int | None = None) -> str:
        """Return the verdict and a table of the first `max_count` violations (default: all)."""
        if not self.tests:
            return "Nothing to check: the graph implies no independence that these data can test."
        summary = (
            f"{len(self.violations):,} of {len(self.tests):,} implied independencies violated, "
            f"at family_level={self.family_level:g}."
        )
        if not self.rejected:
            return f"Not rejected: {summary}"
        table_rows = [
            {
                "dependent": f"{violation.test.x} and {violation.test.y}",
                "given": ", ".join(violation.test.given) or "nothing",
                "effect size": f"{violation.effect_size:.2f}",
                "corrected p": format_p_value(violation.corrected_log_p),
                "suggested edge": str(violation.suggestion),
            }
            for violation in self.violations[:max_count]
        ]
        return "\n".join([f"Rejected: {summary}", "", *format_table(table_rows)])

    def __repr__(self) -> str:
        return append_notes(self.describe(_MAX_VIOLATIONS_IN_REPR), self.notes)


def list_testable_nodes(graph: CausalGraph) -> list[str]:
    """Return the observed nodes. Raise InputError if `graph` is too large, or is cyclic."""
    observed_nodes = graph.separation_graph.observed_nodes
    if len(observed_nodes) > MAX_NODE_COUNT:
        raise InputError(
            f"check tests every pair of nodes, so it supports at most {MAX_NODE_COUNT} observed "
            f"nodes, got {len(observed_nodes):,}."
        )
    return observed_nodes


def check_graph(
    dataset: Dataset,
    graph: CausalGraph,
    test_option: TestOption,
    executor: Executor,
    *,
    family_level: float,
    is_learned_graph: bool,
) -> Check:
    """Test one implied independence for each separable pair of the variables of `dataset`."""
    dataset, columns, diagnostics = _prepare_dataset(dataset)
    test, test_diagnostics = create_test(dataset, test_option, for_search=False)
    diagnostics += test_diagnostics

    outcomes = _test_implied_independencies(graph, test, columns, executor)
    untestable_pairs = [(outcome.x, outcome.y) for outcome in outcomes if not outcome.informative]
    if untestable_pairs:
        diagnostics.append(UntestablePairs(tuple(untestable_pairs)))
    outcomes = [outcome for outcome in outcomes if outcome.informative]
    if outcomes:
        diagnostics.append(
            LearnedGraphChecked() if is_learned_graph else PossiblyLearnedGraphChecked()
        )
    violations = _find_violations(graph, outcomes, family_level)
    return Check(tuple(violations), tuple(outcomes), family_level, tuple(diagnostics))


def _prepare_dataset(dataset: Dataset) -> tuple[Dataset, dict[str, str], list[Message]]:
    """Remove the outlier rows. Also return the column of each testable node, and diagnostics."""
    duplicates: dict[str, DuplicateColumn] = {}
    for name, reason in dataset.set_aside.items():
        if isinstance(reason, DuplicateColumn):
            duplicates[name] = reason
        elif not isinstance(reason, ConstantColumn):  # a constant is independent of everything
            check_column_names([name], dataset.names, dataset.set_aside)
    columns = {name: name for name in dataset.names}
    if not isinstance(dataset, Table):
        return dataset, columns, []
    for name in duplicates:
        columns[name] = name
        while columns[name] in duplicates:
            columns[name] = duplicates[columns[name]].original_name
    constants = {name: reason for name, reason in dataset.set_aside.items() if name not in columns}
    table, outlier_diagnostics = remove_outlier_rows(dataset)
    diagnostics = describe_dataset(replace(dataset, set_aside=constants))
    diagnostics += [DuplicateColumnTested(name, reason) for name, reason in duplicates.items()]
    return table, columns, diagnostics + outlier_diagnostics


def _test_implied_independencies(
    graph: CausalGraph, test: IndependenceTest, columns: Mapping[str, str], executor: Executor
) -> list[Outcome]:
    reachability = graph.separation_graph.reachability
    test_indices = {name: index for index, name in enumerate(test.names)}
    column_indices = {
        graph.node_indices[name]: test_indices[column] for name, column in columns.items()
    }
    unobserved_nodes = set(range(len(graph.nodes))) - column_indices.keys()
    selected = graph.selected_indices

    def test_pair(pair: tuple[int, int]) -> Outcome | None:
        # Each separator lies next to one endpoint, so the test has to model only that endpoint's
        # mechanism. The smaller of the two is used.
        x, y = pair
        x_separator = find_separator(reachability, ([x], [y], selected), unobserved_nodes)
        y_separator = find_separator(reachability, ([y], [x], selected), unobserved_nodes)
        if x_separator is None or y_separator is None:
            return None
        separator = min(x_separator, y_separator, key=len).difference(selected)
        given = sorted({column_indices[node] for node in separator})
        if column_indices[x] in given or column_indices[y] in given:
            return None  # conditioning on a duplicate of x or y makes the independence trivial
        outcome = test.run(column_indices[x], column_indices[y], given)
        given_names = tuple(sorted(graph.nodes[node] for node in separator))
        return replace(outcome, x=graph.nodes[x], y=graph.nodes[y], given=given_names)

    nonadjacent_pairs = [
        (x, y) for x, y in combinations(column_indices, 2) if not graph.get_edges_by_index(x, y)
    ]
    inline = test.is_compiled or not test.is_thread_safe
    outcomes = executor.map(test_pair, nonadjacent_pairs, "Testing", inline=inline)
    return [outcome for outcome in outcomes if outcome is not None]


def _find_violations(
    graph: CausalGraph, outcomes: list[Outcome], family_level: float
) -> list[Violation]:
    log_p_values = np.array([outcome.log_p for outcome in outcomes])
    corrected_log_p_values = adjust_log_p_values(log_p_values, "holm").tolist()
    violations = [
        Violation(
            outcome,
            corrected_log_p,
            _compute_effect_size(outcome),
            _suggest_edge(graph, outcome.x, outcome.y),
        )
        for outcome, corrected_log_p in zip(outcomes, corrected_log_p_values, strict=True)
        if corrected_log_p <= math.log(family_level)
    ]
    return sorted(violations, key=lambda violation: -violation.effect_size)


def _compute_effect_size(outcome: Outcome) -> float:
    """Invert the two-sided Fisher's z test, whose statistic is atanh(r) * sqrt(n - |given| - 3)."""
    from scipy.special import ndtri_exp

    degrees_of_freedom = max((outcome.rows or 0) - len(outcome.given) - 3, 1)
    z_statistic = -ndtri_exp(outcome.log_p - math.log(2))
    return math.tanh(z_statistic / math.sqrt(degrees_of_freedom))


def _suggest_edge(graph: CausalGraph, x: str, y: str) -> Edge:
    """Return an edge between `x` and `y` that creates no directed cycle."""
    if x in graph.ancestors(y):
        return make_edge(x, y)
    if y in graph.ancestors(x):
        return make_edge(y, x)
    return make_edge(x, y, "--")
