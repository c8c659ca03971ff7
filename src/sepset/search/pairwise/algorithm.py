"""Cause-effect inference for one pair of columns, or for all pairs with multiplicity control."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sepset.data.dataset import MIN_ROW_COUNT
from sepset.data.summary import describe_dataset
from sepset.data.table import Table
from sepset.mechanisms.additive_noise import (
    ParentRegression,
    Regressor,
    check_continuous,
    check_regressor,
    has_point_mass,
)
from sepset.results.direction import PairDirection, PairDirections, Verdict
from sepset.runtime.arrays import Bools, Floats
from sepset.runtime.errors import InputError
from sepset.runtime.executor import Executor
from sepset.runtime.messages import Message, render_messages
from sepset.runtime.validation import check_choice, check_level
from sepset.search.pairwise.methods import METHODS, PairScore
from sepset.stats.hsic import compute_hsic_log_p
from sepset.stats.multiplicity import Correction, adjust_log_p_values

MAX_VARIABLE_COUNT = 500

_DIRECTED_VERDICTS = ("forward", "backward")
_NO_SCORE = PairScore(0.0)
_MAX_CACHED_VALUE_COUNT = 2_000_000  # the largest table whose kernels are reused across pairs
_MAX_LOG10_SCALE = 50  # more extreme columns are rescaled, to prevent overflow and underflow
_NOISELESS_RESIDUAL_FRACTION = 0.02  # of the effect's standard deviation; selects only a note


class DirectEdgeNotImplied(Message):
    template = (
        "A pairwise direction does not imply a direct edge: other variables may mediate the "
        "effect, and a confounder can bias the verdict."
    )


class IgciHasNoTest(Message):
    template = (
        "IGCI has no test. It gives a verdict only for a monotone, almost noiseless relation."
    )


class RejectionsCorrected(Message):
    template = "Rejections were corrected for {pair_count:count pair} ({correction}, at {level:g})."
    pair_count: int
    correction: Correction
    level: float


class BinaryColumnInPair(Message):
    template = "The direction is not identifiable from the noise of a binary column."


class CauseHasPointMass(Message):
    template = (
        "{name!r} has a point mass, such as a limit of detection. That alone would make it appear "
        "to be the cause."
    )
    name: str


class RelationIsNoiseless(Message):
    template = (
        "The relation is almost noiseless, so the tests detect only the approximation error of the "
        "regression. Use method='igci'."
    )


@dataclass(frozen=True)
class DirectionOptions:
    """The validated method, the level of each test, and the regressor of "anm"."""

    method: str
    alpha: float
    regressor: Regressor

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_level("alpha", self.alpha)
        check_regressor(self.regressor)
        if self.regressor is not None and self.method != "anm":
            raise InputError(f"regressor requires method='anm', got method={self.method!r}.")


class _PairAnalysis(NamedTuple):
    """The statistics of one pair of column indices."""

    x: int
    y: int
    row_count: int
    """0 if the pair has too few complete rows, or is constant on them."""
    independence_log_p: float
    pair_score: PairScore


def infer_direction(table: Table, x: str, y: str, options: DirectionOptions) -> PairDirection:
    """Infer the direction between the columns `x` and `y` of `table`."""
    diagnostics = [
        *describe_dataset(table),
        *check_continuous(table, "direction", allow_binary=True, has_exclude_option=False),
    ]
    analysis = _PairAnalyzer(table, options).analyze_pair(table.get_index(x), table.get_index(y))
    if not analysis.row_count:
        raise InputError(
            f"direction requires at least {MIN_ROW_COUNT} complete rows of {x!r} and {y!r}, on "
            "which neither is constant."
        )
    log_alpha = math.log(options.alpha)
    verdict: Verdict = "independent"
    if analysis.independence_log_p <= log_alpha:
        is_accepted = [log_p > log_alpha for log_p in analysis.pair_score.log_p or ()]
        is_rejected = [not accepted for accepted in is_accepted]
        verdict = _decide_verdict(analysis.pair_score, is_accepted, is_rejected, allow_score=True)
    verdict, pair_diagnostics = _check_identifiability(table, analysis, verdict)
    if options.method == "igci":
        diagnostics.append(IgciHasNoTest())
    if verdict in _DIRECTED_VERDICTS:
        diagnostics.append(DirectEdgeNotImplied())
    return _build_result(table, analysis, options.method, verdict, diagnostics + pair_diagnostics)


def infer_all_directions(
    table: Table,
    options: DirectionOptions,
    correction: Correction,
    family_level: float,
    executor: Executor,
) -> PairDirections[PairDirection]:
    """Infer the direction of every pair, with `correction` of the rejections at `family_level`."""
    if len(table.names) > MAX_VARIABLE_COUNT:
        raise InputError(
            f"pairwise_directions supports at most {MAX_VARIABLE_COUNT} columns, got "
            f"{len(table.names):,}. Select a subset with `columns`, or use `discover`."
        )
    diagnostics = [
        *describe_dataset(table),
        *check_continuous(table, "pairwise_directions", allow_binary=True),
    ]
    analyses = executor.map(
        _PairAnalyzer(table, options).screen_pair,
        list(combinations(table.positions.argsort().tolist(), 2)),
        "Scoring pairs",
        inline=options.regressor is not None,
    )
    verdicts = _decide_corrected_verdicts(analyses, options.alpha, correction, family_level)
    pairs = []
    for analysis, test_verdict in zip(analyses, verdicts, strict=True):
        verdict, pair_diagnostics = _check_identifiability(table, analysis, test_verdict)
        pairs.append(_build_result(table, analysis, options.method, verdict, pair_diagnostics))
    diagnostics.append(RejectionsCorrected(len(pairs), correction, family_level))
    if options.method == "igci":
        diagnostics.append(IgciHasNoTest())
    diagnostics.append(DirectEdgeNotImplied())
    return PairDirections(tuple(pairs), render_messages(diagnostics))


class _PairAnalyzer:
    """Analyses each pair on its complete rows, and caches the regressions of complete columns."""

    def __init__(self, table: Table, options: DirectionOptions) -> None:
        self._table, self._options = table, options
        self._regressions: dict[int, ParentRegression] = {}

    def analyze_pair(self, x: int, y: int, *, skip_independent: bool = False) -> _PairAnalysis:
        """Test the independence of the columns `x` and `y`, and score both directions."""
        regressions = self._get_regressions(x, y)
        if regressions is None:
            return _PairAnalysis(x, y, 0, 0.0, _NO_SCORE)
        x_regression, y_regression = regressions
        log_p = compute_hsic_log_p(x_regression.smooth_embedding, y_regression.smooth_embedding)
        if skip_independent and log_p > math.log(self._options.alpha):
            pair_score = _NO_SCORE
        else:
            pair_score = METHODS[self._options.method](x_regression, y_regression)
        return _PairAnalysis(x, y, x_regression.values.shape[1], log_p, pair_score)

    def screen_pair(self, pair: tuple[int, int]) -> _PairAnalysis:
        """Score `pair` only if it is dependent, and discard the fitted values to bound memory."""
        x, y = pair
        analysis = self.analyze_pair(x, y, skip_independent=True)
        return analysis._replace(pair_score=analysis.pair_score._replace(fit_points=None))

    def _get_regressions(self, x: int, y: int) -> tuple[ParentRegression, ParentRegression] | None:
        table, options = self._table, self._options
        values = table.get_complete_values([x, y])
        scales = table.profile.scale[table.positions[[x, y]], None]
        values /= np.where(abs(np.log10(scales)) > _MAX_LOG10_SCALE, scales, 1.0)
        row_count = values.shape[1]
        if row_count < MIN_ROW_COUNT or not np.ptp(values, axis=1).all():
            return None
        x_regression, y_regression = (
            ParentRegression(column[None], options.regressor, nonlinear=options.method != "lingam")
            for column in values
        )
        if row_count < table.row_count or row_count * len(table.names) > _MAX_CACHED_VALUE_COUNT:
            return x_regression, y_regression
        cache = self._regressions
        return cache.setdefault(x, x_regression), cache.setdefault(y, y_regression)


def _decide_corrected_verdicts(
    analyses: Sequence[_PairAnalysis], alpha: float, correction: Correction, family_level: float
) -> list[Verdict]:
    """Return each pair's verdict. The independence tests and the model tests are two families."""
    independence_log_p = np.array([analysis.independence_log_p for analysis in analyses])
    model_log_p = np.array([analysis.pair_score.log_p or (0.0, 0.0) for analysis in analyses])
    log_alpha = math.log(alpha)

    def find_rejections(log_p: Floats) -> Bools:
        adjusted = adjust_log_p_values(log_p.ravel(), correction).reshape(log_p.shape)
        return (adjusted <= math.log(family_level)) & (log_p <= log_alpha)

    verdicts: list[Verdict] = []
    for analysis, is_dependent, is_accepted, is_rejected in zip(
        analyses,
        find_rejections(independence_log_p).tolist(),
        (model_log_p > log_alpha).tolist(),
        find_rejections(model_log_p).tolist(),
        strict=True,
    ):
        if is_dependent:
            # The correction does not cover scores, so a score cannot replace a rejection.
            verdicts.append(
                _decide_verdict(analysis.pair_score, is_accepted, is_rejected, allow_score=False)
            )
        elif analysis.row_count and analysis.independence_log_p > log_alpha:
            verdicts.append("independent")
        else:
            verdicts.append("undecided")
    return verdicts


def _decide_verdict(
    pair_score: PairScore,
    is_accepted: Sequence[bool],
    is_rejected: Sequence[bool],
    *,
    allow_score: bool,
) -> Verdict:
    """Return the verdict on a dependent pair, from the tests of the (forward, backward) models.

    After a correction, a model can be neither accepted nor rejected. With `allow_score`, a decisive
    score replaces the rejection of the other model.
    """
    favored, other = (1, 0) if pair_score.score < 0 else (0, 1)
    direction: Verdict = "backward" if pair_score.score < 0 else "forward"
    if pair_score.log_p is None:
        return direction if pair_score.is_decisive else "undecided"
    is_other_excluded = is_rejected[other] or (allow_score and pair_score.is_decisive)
    if pair_score.score != 0 and is_accepted[favored] and is_other_excluded:
        return direction
    if all(is_accepted):
        return "both_fit"
    return "neither_fits" if all(is_rejected) else "undecided"


def _check_identifiability(
    table: Table, analysis: _PairAnalysis, verdict: Verdict
) -> tuple[Verdict, list[Message]]:
    """Return `verdict`, or "undecided" if a marginal distribution invalidates it, with notes."""
    if (table.level_counts[[analysis.x, analysis.y]] == 2).any():
        return "independent" if verdict == "independent" else "undecided", [BinaryColumnInPair()]
    if verdict in _DIRECTED_VERDICTS:
        cause = analysis.x if verdict == "forward" else analysis.y
        if has_point_mass(table.get_column(cause)):
            return "undecided", [CauseHasPointMass(table.names[cause])]
    if verdict == "neither_fits" and any(
        np.std(points.effect - points.fitted) / points.effect.std() < _NOISELESS_RESIDUAL_FRACTION
        for points in analysis.pair_score.fit_points or ()
    ):
        return verdict, [RelationIsNoiseless()]
    return verdict, []


def _build_result(
    table: Table,
    analysis: _PairAnalysis,
    method: str,
    verdict: Verdict,
    diagnostics: Sequence[Message],
) -> PairDirection:
    forward_log_p, backward_log_p = analysis.pair_score.log_p or (None, None)
    return PairDirection(
        x=table.names[analysis.x],
        y=table.names[analysis.y],
        method=method,
        verdict=verdict,
        score=analysis.pair_score.score,
        rows=analysis.row_count,
        log_p_independent=analysis.independence_log_p,
        log_p_forward=forward_log_p,
        log_p_backward=backward_log_p,
        notes=render_messages(diagnostics),
        fit_points=analysis.pair_score.fit_points,
    )
