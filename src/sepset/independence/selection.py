"""The rule for `test="auto"`: the cheapest test that is valid, subject to the work budget."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sepset.data.table import Table
from sepset.independence import messages
from sepset.independence.factory import NO_LIMITS, TestLimits
from sepset.independence.linearity import (
    MAX_VARIABLES_FOR_PRODUCTS,
    has_gaussian_moments,
    has_linear_order,
)
from sepset.independence.work_budget import WORK_BUDGET
from sepset.runtime.messages import Message


@dataclass(frozen=True, kw_only=True)
class SelectionConfig:
    """Empirical thresholds. Each trades the detection of nonlinear dependence against run time."""

    min_nonparametric_rows: int = 50
    """With fewer rows, nonlinearity can be neither detected nor fitted."""
    min_wide_nonparametric_rows: int = 200
    """The same limit for a continuous table with fewer rows than columns."""
    max_unscreened_variables: int = 300
    """A wider table always screens its pairs, whose number is quadratic."""
    max_budget_overrun: float = 20.0
    """The multiple of the work budget that is spent before falling back to Fisher's z."""
    units_per_screened_pair: float = 200.0
    tests_per_dependent_pair: float = 2.0
    """Of a screened table, at depth 1."""
    screened_degree: int = 4
    """The neighbor count that the work estimate assumes for a screened table."""
    min_moment_test_rows: int = 800
    """From this row count, the moment test alone detects most nonlinear relations."""
    max_order_test_variables: int = 50
    """A wider table with Gaussian moments skips `has_linear_order`, whatever its row count."""
    min_order_test_rows_per_variable: int = 3
    max_order_test_operations: float = 2e10
    """The bound on row_count * variable_count**3, which is the cost of `has_linear_order`."""
    min_sample_size: int = 4000
    """Rows. The work budget never reduces a table further."""
    min_neighbor_z: float = 3.0
    """The z-score from which a partial correlation counts as an edge in the work estimate."""
    units_per_test: float = 2e4
    kernel_units_per_row: float = 25.0
    mixed_units_per_row: float = 10.0


CONFIG = SelectionConfig()
_MAX_ESTIMATED_DEPTH = 30
_RIDGE = 1e-3  # keeps a singular correlation matrix invertible


class TestChoice(NamedTuple):
    """A registry key, the reason for it, and the limits that keep it within the work budget."""

    name: str
    reason: Message
    limits: TestLimits = NO_LIMITS


class _Plan(NamedTuple):
    name: str
    max_depth: int
    sample_size: int
    screens_pairs: bool = False


_ADDITIVE_PLAN = _Plan("mixed", 2, CONFIG.min_sample_size)


def choose_test(table: Table, *, for_search: bool) -> TestChoice:
    """Select the test for `table`. The work budget applies only if `for_search` is true."""
    if table.is_categorical.all():
        return TestChoice("chi_square", messages.AllCategorical())
    if table.is_discrete.all():
        return TestChoice("ordinal", messages.AllDiscrete())
    if table.row_count < CONFIG.min_nonparametric_rows and not find_text_columns(table):
        return TestChoice("fisher_z", messages.TooFewRows(table.row_count, len(table.names)))
    reason: Message = messages.MixedTypes()
    if not table.is_discrete.any():
        use_fisher_z, reason = _assess_linearity(table)
        if use_fisher_z:
            return TestChoice("fisher_z", reason)
    if not for_search:
        return TestChoice("kernel", reason)
    if plan := _find_plan_within_budget(table):
        return _make_limited_choice(table, plan, reason)
    if not find_text_columns(table):
        return TestChoice("fisher_z", messages.TableTooLarge(reason))
    return _make_limited_choice(table, _ADDITIVE_PLAN._replace(screens_pairs=True), reason)


def find_text_columns(table: Table) -> list[str]:
    """Return the columns with more than two unordered labels, which have no numeric encoding."""
    labels = table.source.labels
    return [
        name
        for name in table.header
        if len(labels.get(name, ())) > 2 and table.is_categorical[table.names.index(name)]
    ]


def _assess_linearity(table: Table) -> tuple[bool, Message]:
    """Return whether to use Fisher's z on the continuous `table`, and the reason."""
    variable_count, row_count = len(table.names), table.row_count
    if row_count < min(variable_count, CONFIG.min_wide_nonparametric_rows):
        return True, messages.TooFewRows(row_count, variable_count)
    moments_suffice = variable_count > MAX_VARIABLES_FOR_PRODUCTS and (
        row_count >= CONFIG.min_moment_test_rows or variable_count > CONFIG.max_order_test_variables
    )
    if moments_suffice and has_gaussian_moments(table):
        return True, messages.GaussianMoments()
    if not _is_order_test_feasible(table):
        if not moments_suffice and has_gaussian_moments(table):
            return True, messages.GaussianMoments()
        return False, messages.LinearityUntested()
    if has_linear_order(table):
        return True, messages.LinearModelFits()
    return False, messages.LinearModelRejected()


def _is_order_test_feasible(table: Table) -> bool:
    variable_count = len(table.names)
    complete_row_count = int(table.find_complete_rows(range(variable_count)).sum())
    return (
        complete_row_count >= CONFIG.min_nonparametric_rows
        and complete_row_count >= CONFIG.min_order_test_rows_per_variable * variable_count
        and complete_row_count * variable_count**3 <= CONFIG.max_order_test_operations
    )


def _find_plan_within_budget(table: Table) -> _Plan | None:
    """Reduce the depth and the rows, then drop interactions or screen, until the estimate fits."""
    variable_count, row_count = len(table.names), table.row_count
    plans = [
        *(_Plan("kernel", depth, row_count) for depth in (variable_count, 5, 4, 3)),
        *(_Plan("kernel", 3, sample_size) for sample_size in (50_000, 20_000, 10_000)),
        *(_Plan("kernel", depth, CONFIG.min_sample_size) for depth in (3, 2)),
    ]
    budget = WORK_BUDGET.units_per_search
    if variable_count <= CONFIG.max_unscreened_variables and variable_count < row_count:
        test_counts = _estimate_test_counts(table)
        for plan in [*plans, _ADDITIVE_PLAN]:
            if _estimate_work_units(plan, test_counts, row_count) <= budget:
                return plan
    test_counts = _estimate_screened_test_counts(table)
    screening_units = CONFIG.units_per_screened_pair * variable_count**2 / 2
    for plan in plans[3:]:
        units = screening_units + _estimate_work_units(plan, test_counts, row_count)
        if units <= budget * (CONFIG.max_budget_overrun if plan is plans[-1] else 1):
            return plan._replace(screens_pairs=True)
    return None


def _estimate_work_units(plan: _Plan, test_counts: list[float], row_count: int) -> float:
    units_per_row = {"kernel": CONFIG.kernel_units_per_row, "mixed": CONFIG.mixed_units_per_row}
    row_units = units_per_row[plan.name] * min(plan.sample_size, row_count)
    return sum(test_counts[: plan.max_depth + 1]) * (CONFIG.units_per_test + row_units)


def _estimate_screened_test_counts(table: Table) -> list[float]:
    """Estimate the full tests at each depth without partial correlations, which need many rows."""
    variable_count, degree = len(table.names), CONFIG.screened_degree
    min_correlation = math.sqrt(2 * math.log(variable_count) / table.row_count)
    pair_count = (np.count_nonzero(abs(table.correlation) > min_correlation) - variable_count) / 2
    test_counts = [float(variable_count * degree * math.comb(degree, size)) for size in (1, 2, 3)]
    test_counts[0] += CONFIG.tests_per_dependent_pair * pair_count
    return [0.0, *test_counts]


def _estimate_test_counts(table: Table) -> list[float]:
    """Estimate the number of tests of PC at each depth, from the partial correlation graph."""
    variable_count = len(table.names)
    precision = np.linalg.inv(table.correlation + _RIDGE * np.eye(variable_count))
    r_squared = precision * precision / np.outer(precision.diagonal(), precision.diagonal())
    is_significant = r_squared * table.row_count > CONFIG.min_neighbor_z**2
    degrees = np.maximum(is_significant.sum(axis=1) - 1, 2).tolist()
    conditional_counts = [
        sum(degree * math.comb(degree - 1, depth) for degree in degrees)
        for depth in range(1, min(variable_count - 1, _MAX_ESTIMATED_DEPTH))
    ]
    return [variable_count**2 / 2, *conditional_counts]


def _make_limited_choice(table: Table, plan: _Plan, reason: Message) -> TestChoice:
    """Convert `plan` to a choice, omitting each limit that `table` does not reach."""
    max_depth = max_row_count = None
    clauses: list[Message] = []
    if plan.max_depth < len(table.names) - 2:
        max_depth = plan.max_depth
        clauses.append(messages.DepthLimited(max_depth))
    if plan.sample_size < table.row_count:
        max_row_count = plan.sample_size
        clauses.append(messages.RowsSampled(max_row_count, table.row_count))
    if plan.screens_pairs:
        clauses.append(messages.PairsScreened())
    if plan.name == "mixed":
        clauses.append(messages.AdditivityAssumed())
    if clauses:
        reason = messages.LimitsApplied(reason, tuple(clauses))
    return TestChoice(plan.name, reason, TestLimits(max_depth, max_row_count, plan.screens_pairs))
