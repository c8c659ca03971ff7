"""The estimate of one strategy, as a `Case`."""

from dataclasses import replace

import numpy as np

from sepset.analysis.effects.adjustment import fit_adjustment
from sepset.analysis.effects.covariates import add_optional_covariates, detect_integer_codes
from sepset.analysis.effects.design_columns import (
    MIN_UNIT_COUNT,
    SamplingDesign,
    is_assigned_by_unit,
)
from sepset.analysis.effects.estimand import Estimand, Outcome
from sepset.analysis.effects.front_door import estimate_front_door_effect
from sepset.analysis.effects.instrument import estimate_instrumented_effect
from sepset.analysis.effects.least_squares import NotEstimableError
from sepset.analysis.effects.plan import ZERO_EFFECT, Plan, Strategy
from sepset.analysis.effects.sample import Column, Sample, get_columns, is_nominal
from sepset.analysis.effects.summaries import (
    compute_cohen_f,
    compute_robustness_value,
    estimate_ratios,
)
from sepset.analysis.effects.variance import compute_critical_value
from sepset.data.table import Table
from sepset.results.effect import Case, Ratio
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_name_set
from sepset.runtime.messages import Message

MIN_COMPLETE_ROW_COUNT = 20
"""An empirical lower bound on the sample size for a sandwich standard error."""


class FrontDoorAssumed(Message):
    template = (
        "The front-door formula assumes that {cause} affects {outcome} only through "
        "{mediators:names}, and that no unmeasured confounder affects a mediator."
    )
    cause: str
    outcome: str
    mediators: tuple[str, ...]


class InstrumentAssumed(Message):
    template = (
        "The instrumental variable estimate assumes that {instruments:names} can affect {outcome} "
        "only through {cause} (exclusion), and that the effect is linear and equal in all rows. "
        "Otherwise, if the instrument moves {cause} in one direction only (monotonicity), it is "
        "the effect in the rows that it moves. The first-stage F statistic is {statistic:.3g}."
    )
    cause: str
    outcome: str
    instruments: tuple[str, ...]
    statistic: float


class CaseEstimator:
    """Estimates one estimand under any strategy, and memoizes the results."""

    def __init__(
        self,
        table: Table,
        plan: Plan,
        design: SamplingDesign,
        estimand: Estimand,
        outcome: Outcome,
        confidence: float,
    ) -> None:
        self._table, self._plan, self._design = table, plan, design
        self._estimand, self._outcome, self._confidence = estimand, outcome, confidence
        treatment = table.get_column(table.get_index(plan.cause))
        self._sample = Sample(treatment, outcome.values, design.weights, design.dependence)
        self._has_ratios = outcome.is_binary and estimand.contrast is not None
        self._usable_names = set(table.names)
        self._results: dict[Strategy, tuple[Case, list[Message]]] = {}

    def estimate_case(self, strategy: Strategy) -> tuple[Case, list[Message]]:
        """Return the result and its diagnostics. Raise InputError if it is not estimable."""
        if strategy not in self._results:
            try:
                self._results[strategy] = self._run_strategy(strategy)
            except NotEstimableError as error:
                covariates = format_name_set(strategy.covariates | strategy.optional_covariates)
                raise InputError(
                    f"The effect {self._estimand.description} is not estimable given the "
                    f"adjustment set {covariates}: {error}."
                ) from None
        return self._results[strategy]

    def _run_strategy(self, strategy: Strategy) -> tuple[Case, list[Message]]:
        if strategy == ZERO_EFFECT:
            ratio = Ratio(1.0, (1.0, 1.0)) if self._has_ratios else None
            case = Case(method=strategy.method, estimate=0.0, interval=(0.0, 0.0))
            return case._replace(standard_error=0.0, risk_ratio=ratio, odds_ratio=ratio), []
        if strategy.method is None or (strategy.method == "instrument" and self._has_no_scale):
            return Case(), []
        sample, diagnostics = self._select_sample(strategy)
        names = {column.name for column in sample.covariates}
        adjustment = frozenset(names | (strategy.covariates - self._ignored_names))
        run = self._run_instrument if strategy.method == "instrument" else self._run_adjustment
        case, method_diagnostics = run(sample, strategy)
        case = case._replace(method=strategy.method, adjustment=adjustment)
        return case, diagnostics + method_diagnostics

    @property
    def _has_no_scale(self) -> bool:
        """Whether the cause has more than two unordered levels, so that it has no linear effect."""
        table, cause = self._table, self._plan.cause
        return is_nominal(table, cause) and bool(table.level_counts[table.get_index(cause)] > 2)

    @property
    def _ignored_names(self) -> set[str]:
        """The unit, if the cause was assigned by it. A search takes that for confounding."""
        design = self._design
        is_assigned = is_assigned_by_unit(design.dependence, self._sample.treatment)
        if self._plan.is_learned_graph and design.unit_name and is_assigned:
            return {design.unit_name}
        return set()

    def _get_columns(self, names: frozenset[str]) -> list[Column]:
        return [
            column._replace(is_discrete=True, is_ordered=False)
            if column.name == self._design.unit_name
            else column
            for column in get_columns(self._table, names - self._ignored_names)
        ]

    def _select_sample(self, strategy: Strategy) -> tuple[Sample, list[Message]]:
        sample = replace(
            self._sample,
            covariates=tuple(self._get_columns(strategy.covariates)),
            auxiliary_columns=tuple(self._get_columns(strategy.auxiliary_names)),
        )
        optional_columns = self._get_columns(strategy.optional_covariates & self._usable_names)
        sample, diagnostics = add_optional_covariates(sample, optional_columns)
        if sample.row_count < MIN_COMPLETE_ROW_COUNT or np.ptp(sample.treatment) == 0:
            raise InputError(
                f"Too few rows: effect requires at least {MIN_COMPLETE_ROW_COUNT} rows, with a "
                f"non-constant cause, in which the cause, the outcome and "
                f"{format_name_set(strategy.covariates | strategy.auxiliary_names)} have no "
                f"missing value, got {sample.row_count}."
            )
        units = sample.dependence.units
        if units is not None and units.max() + 1 < MIN_UNIT_COUNT:
            raise NotEstimableError(f"fewer than {MIN_UNIT_COUNT} units have complete rows")
        return sample, diagnostics

    def _run_adjustment(self, sample: Sample, strategy: Strategy) -> tuple[Case, list[Message]]:
        """Estimate by adjustment, alone or as the first stage of the front-door formula."""
        adjustment = fit_adjustment(sample, self._estimand)
        diagnostics = list(adjustment.diagnostics)
        row_count = adjustment.sample.row_count
        if np.ptp(adjustment.sample.outcome) == 0:
            raise NotEstimableError(
                f"outcome={self._plan.outcome!r} is constant in the {row_count:,} usable rows"
            )
        case = Case(rows=row_count, excluded_rows=sample.row_count - row_count)
        if strategy.method == "front-door":
            effect = estimate_front_door_effect(adjustment, self._estimand.is_cause_categorical)
            case = case._replace(mediators=strategy.auxiliary_names)
            mediators = tuple(sorted(strategy.auxiliary_names))
            diagnostics.append(FrontDoorAssumed(self._plan.cause, self._plan.outcome, mediators))
        else:
            effect = adjustment.estimate_effect(adjustment.sample.outcome)
            cohen_f = compute_cohen_f(adjustment, effect)
            case = case._replace(robustness_value=compute_robustness_value(cohen_f))
            if self._has_ratios:
                risk_ratio, odds_ratio = estimate_ratios(adjustment, effect, self._confidence)
                case = case._replace(risk_ratio=risk_ratio, odds_ratio=odds_ratio)
        standard_error = adjustment.sample.dependence.compute_standard_error(effect.influence)
        margin = standard_error * compute_critical_value(
            effect.degrees_of_freedom, self._confidence
        )
        interval = effect.value - margin, effect.value + margin
        case = case._replace(
            estimate=effect.value, standard_error=standard_error, interval=interval
        )
        return case, diagnostics

    def _run_instrument(self, sample: Sample, strategy: Strategy) -> tuple[Case, list[Message]]:
        sample, diagnostics = detect_integer_codes(sample)
        effect = estimate_instrumented_effect(sample, self._confidence)
        reference, treatment = self._estimand.contrast or (0, 1)
        change = treatment - reference
        lower, upper = sorted(change * limit for limit in effect.interval)
        case = Case(
            estimate=change * effect.value,
            standard_error=abs(change) * effect.standard_error,
            interval=(lower, upper),
            rows=sample.row_count,
            instruments=strategy.auxiliary_names,
        )
        plan, instruments = self._plan, tuple(sorted(strategy.auxiliary_names))
        statistic = effect.first_stage_statistic
        diagnostics.append(InstrumentAssumed(plan.cause, plan.outcome, instruments, statistic))
        return case, diagnostics
