"""The steps of `effect`: clean the rows, estimate each planned case, and assemble the result."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sepset.analysis.effects.case_estimator import CaseEstimator
from sepset.analysis.effects.design_columns import DesignColumn, EffectSelection
from sepset.analysis.effects.estimand import AverageSlopeEstimated, define_estimands, define_outcome
from sepset.analysis.effects.plan import Plan, PlannedCase
from sepset.analysis.effects.sample import is_nominal
from sepset.analysis.effects.variance import compute_critical_value
from sepset.data.dataset import VariableType
from sepset.data.exclusions import DuplicateColumn, FreeTextColumn
from sepset.data.summary import describe_dataset
from sepset.data.table import Table
from sepset.data.transforms import remove_outlier_rows
from sepset.results.effect import Case, Effect, Ratio, merge_intervals
from sepset.runtime.errors import InputError
from sepset.runtime.messages import Message


class IntervalWidened(Message):
    template = (
        "Given the learned graph, the interval is {lower:.4g} to {upper:.4g}. It was widened, "
        "because the effect is {alternatives}."
    )
    lower: float
    upper: float
    alternatives: str


class AlternativeNotEstimable(Message):
    template = "The interval does not allow for the case that {condition}. {reason}"
    condition: str
    reason: str


class ContrastNotEstimable(Message):
    template = "Omitted the level {level!r}. {reason}"
    level: str
    reason: str


class RatiosRequireContrast(Message):
    template = "For a risk ratio and an odds ratio, pass two values of {cause} as `contrast`."
    cause: str


def estimate_effect(
    table: Table,
    plan: Plan,
    selection: EffectSelection,
    *,
    contrast: Sequence[Any] | None,
    confidence: float,
    category_orders: Mapping[str, Sequence[str]],
) -> Effect:
    """Estimate the effect in each case of `plan`. See `sepset.effect`."""
    diagnostics = _describe_table(table)
    table, outlier_diagnostics = _remove_outliers(table, [plan.cause, plan.outcome])
    outcome = define_outcome(table, plan.outcome, category_orders[plan.outcome])
    estimands = define_estimands(table, plan.cause, contrast, category_orders[plan.cause])
    design = selection.read_design(table, table.get_column(table.get_index(plan.cause)))
    diagnostics += [*outlier_diagnostics, *plan.diagnostics]

    effects, errors = {}, {}
    for estimand in estimands:
        estimator = CaseEstimator(table, plan, design, estimand, outcome, confidence)
        try:
            results = [_estimate_planned_case(estimator, case, confidence) for case in plan.cases]
        except InputError as error:  # a rare level must not prevent the other contrasts
            errors[estimand.treatment_label] = error
            continue
        cases = tuple(case for case, _ in results)
        notes = list(diagnostics)
        if any(case.rows for case in cases):
            notes += [*design.diagnostics, *outcome.diagnostics]
            if estimand.contrast is None:
                notes.append(AverageSlopeEstimated(plan.cause))
                notes += [RatiosRequireContrast(plan.cause)] * outcome.is_binary
        for _, case_diagnostics in results:
            notes += [
                note
                for note in case_diagnostics
                if len(cases) == 1 or not isinstance(note, IntervalWidened)
            ]
        effects[estimand.treatment_label] = Effect(
            cause=plan.cause,
            outcome=plan.outcome,
            contrast=estimand.description,
            confidence=confidence,
            cases=cases,
            diagnostics=tuple(dict.fromkeys(notes)),
            is_learned_graph=plan.is_learned_graph,
        )
    if not effects:
        raise next(iter(errors.values()))
    first = next(iter(effects.values()))
    if len(estimands) == 1:
        return first
    notes = [note for each in effects.values() for note in each.diagnostics]
    notes += [ContrastNotEstimable(level, str(error)) for level, error in errors.items()]
    return replace(
        first,
        contrast=f"of each level of {plan.cause} against its first",
        cases=(),
        contrasts=effects,
        diagnostics=tuple(dict.fromkeys(notes)),
    )


def _describe_table(table: Table) -> list[Message]:
    """Describe `table`, without the exclusions that do not apply to a regression."""
    set_aside = {
        name: reason
        for name, reason in table.set_aside.items()
        if not isinstance(reason, DesignColumn | DuplicateColumn | FreeTextColumn)
    }
    return describe_dataset(replace(table, set_aside=set_aside))


def _remove_outliers(table: Table, endpoint_names: Sequence[str]) -> tuple[Table, list[Message]]:
    """Also check the endpoints with few levels, whose numbers a slope or a mean depends on."""
    types = {
        index: table.types[index]
        for index in map(table.get_index, endpoint_names)
        if table.level_counts[index] > 2 and not is_nominal(table, table.names[index])
    }
    numeric_table = table.with_types(dict.fromkeys(types, VariableType.CONTINUOUS))
    numeric_table, diagnostics = remove_outlier_rows(numeric_table)
    return numeric_table.with_types(types), diagnostics


def _estimate_planned_case(
    estimator: CaseEstimator, planned: PlannedCase, confidence: float
) -> tuple[Case, list[Message]]:
    """Estimate a case, and widen its intervals to cover those of its alternatives."""
    case, diagnostics = estimator.estimate_case(planned.strategy)
    widened, diagnostics = case._replace(assumed=planned.assumed_edges), list(diagnostics)
    descriptions = []
    for alternative in planned.alternatives:
        try:
            other, _ = estimator.estimate_case(alternative.strategy)
        except InputError as error:
            diagnostics.append(AlternativeNotEstimable(alternative.condition, str(error)))
            continue
        if alternative.requires_evidence and not _differs_significantly(case, other, confidence):
            continue
        interval = merge_intervals([widened.interval, other.interval])
        if interval != widened.interval:
            descriptions.append(f"{other.estimate:.4g} if {alternative.condition}")
        widened = widened._replace(
            interval=interval,
            risk_ratio=_widen_ratio(widened.risk_ratio, other.risk_ratio),
            odds_ratio=_widen_ratio(widened.odds_ratio, other.odds_ratio),
        )
    if descriptions and case.interval:
        diagnostics.append(IntervalWidened(*case.interval, "; ".join(descriptions)))
    return widened, diagnostics


def _differs_significantly(case: Case, other: Case, confidence: float) -> bool:
    """Apply Hausman's test. A case without a causal path has no estimate to test against."""
    if not case.standard_error or not other.standard_error:
        return True
    assert case.estimate is not None
    assert other.estimate is not None
    scale = math.sqrt(abs(case.standard_error**2 - other.standard_error**2))
    return (
        abs(case.estimate - other.estimate) > compute_critical_value(math.inf, confidence) * scale
    )


def _widen_ratio(ratio: Ratio | None, other: Ratio | None) -> Ratio | None:
    if ratio is None:
        return None
    other_interval = other.interval if other else (0.0, math.inf)
    return Ratio(
        ratio.estimate, merge_intervals([ratio.interval, other_interval]) or ratio.interval
    )
