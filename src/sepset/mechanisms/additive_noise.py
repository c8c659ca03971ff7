"""The step that additive noise methods share: regress on the parents, and test the residuals."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from sepset.data.table import Table
from sepset.results.outcome import NOISE_PREFIX, Outcome
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_name_set, format_names
from sepset.runtime.messages import Message
from sepset.stats.density import compute_non_gaussianity
from sepset.stats.entropy import dither_ties
from sepset.stats.hsic import Embedding, compute_hsic_log_p, embed_narrow, embed_smooth
from sepset.stats.multiplicity import compute_multiplicity_penalty
from sepset.stats.regression import GaussianProcess, remove_rounding_noise

Regressor: TypeAlias = Any
"""An object with scikit-learn's `fit` and `predict`, or a function (inputs, y) -> fitted y."""

MIN_ODDS = 20
"""The likelihood ratio of an arrow to its reverse that orients it: a posterior of about 95%."""


@dataclass(frozen=True)
class NoiseConfig:
    """Thresholds of the additive noise model. All are empirical unless a derivation is given."""

    null_non_gaussianity: float = 12.0
    """Deviance. With the next value it gives 21.2, about the 99th percentile of the gain for
    Gaussian noise."""
    tests_per_false_gain: int = 100
    """Inverse of the familywise rate at which Gaussian noise gets a positive gain."""
    point_mass_ratio: float = 3.0
    """Minimum count of the mode relative to the second most frequent value."""
    point_mass_fraction: float = 0.02
    """Minimum fraction of the rows at the mode."""
    point_mass_count: int = 5
    """Minimum number of rows at the mode."""
    max_dithered_levels: int = 60
    """Distinct values up to which an effect counts as rounded, and is dithered."""


NOISE_CONFIG = NoiseConfig()


class ParentRegression:
    """Regressions on `values`, of shape (parent count, row count), with shared work cached."""

    def __init__(
        self, values: Floats, regressor: Regressor = None, *, nonlinear: bool = True
    ) -> None:
        self.values, self._regressor, self._nonlinear = values, regressor, nonlinear

    @cached_property
    def gaussian_process(self) -> GaussianProcess:
        """The default regressor."""
        return GaussianProcess(self.values, nonlinear=self._nonlinear)

    @cached_property
    def smooth_embedding(self) -> Embedding:
        """Wide-kernel features, which have the most power against smooth dependence."""
        return embed_smooth(self.values)

    @cached_property
    def narrow_embedding(self) -> Embedding:
        """Narrow-kernel features, which detect changes of shape but lack power in 2+ dimensions."""
        return embed_narrow(self.values[0]) if len(self.values) == 1 else self.smooth_embedding

    def compute_residuals(self, effect: Floats) -> Floats:
        """Return the residuals of the regression of `effect` on the parents."""
        if not len(self.values):
            return effect
        effect = _dither_rounded_values(effect, self.values)
        if self._regressor is None:
            return self.gaussian_process.compute_residuals(effect)
        fitted = np.ravel(_to_function(self._regressor)(self.values.T.copy(), effect.copy()))
        if fitted.shape != effect.shape or not np.isfinite(fitted).all():
            raise InputError("The regressor must return one finite fitted value for each row.")
        return remove_rounding_noise(effect - fitted)

    def compute_deviance(self, effect: Floats) -> float:
        """Return minus twice the log marginal likelihood of `effect` under the Gaussian process."""
        if len(self.values):
            return self.gaussian_process.fit(effect).cost
        return (len(effect) - 1) * math.log(len(effect) * effect.var())

    def test_residual_shape(self, residuals: Floats) -> float:
        """Return the HSIC log p-value of `residuals` whose conditional mean is already zero."""
        return compute_hsic_log_p(self.narrow_embedding, embed_narrow(residuals))

    def test_independence(self, other: "ParentRegression") -> float:
        """Return the Bonferroni-combined log p-value of the wide- and narrow-kernel HSIC tests."""
        if not len(self.values):
            return 0.0
        min_log_p = min(
            compute_hsic_log_p(self.smooth_embedding, other.smooth_embedding),
            compute_hsic_log_p(self.narrow_embedding, other.narrow_embedding),
        )
        return min(min_log_p + math.log(2), 0.0)


def compute_noise_gain(residuals: Floats, test_count: int) -> float:
    """Return the deviance that a non-Gaussian density gains, corrected for `test_count` tests."""
    penalty = compute_multiplicity_penalty(
        NOISE_CONFIG.tests_per_false_gain * test_count,
        exponent=1,
        offset=NOISE_CONFIG.null_non_gaussianity,
    )
    return max(compute_non_gaussianity(residuals) - penalty, 0.0)


def compute_deviance_margin(edge_count: int) -> float:
    """Return the deviance by which a DAG must beat another for MIN_ODDS over `edge_count` edges."""
    return compute_multiplicity_penalty(MIN_ODDS * edge_count + 1, exponent=1, offset=0)


def has_point_mass(values: Floats) -> bool:
    """Return whether one value is far more frequent than any other, as at a detection limit.

    No additive noise model fits such a variable as an effect, so a rejection is not evidence that
    it is a cause.
    """
    counts = np.sort(np.unique(values[~np.isnan(values)], return_counts=True)[1])
    if len(counts) <= 2:
        return False
    threshold = max(
        NOISE_CONFIG.point_mass_ratio * counts[-2],
        NOISE_CONFIG.point_mass_fraction * counts.sum(),
        NOISE_CONFIG.point_mass_count,
    )
    return bool(counts[-1] > threshold)


def make_residual_outcome(
    names: Sequence[str],
    node: int,
    parents: Iterable[int],
    tested_nodes: Iterable[int],
    test: str,
    log_p: float,
    row_count: int,
) -> Outcome:
    """Build the outcome of testing the residuals of `node` against `tested_nodes`."""
    tested_names = [names[other] for other in tested_nodes]
    return Outcome(
        x=NOISE_PREFIX + names[node],
        y=tested_names[0] if len(tested_names) == 1 else format_name_set(tested_names),
        given=tuple(sorted(names[parent] for parent in parents)),
        test=test,
        log_p=log_p,
        rows=row_count,
    )


def check_regressor(regressor: Regressor) -> None:
    """Raise InputError unless `regressor` is None, an estimator instance or a function."""
    is_estimator = hasattr(regressor, "fit") and hasattr(regressor, "predict")
    if isinstance(regressor, type) or not (
        regressor is None or is_estimator or callable(regressor)
    ):
        raise InputError(
            "regressor must be an object with the methods fit and predict, or a function "
            "(inputs, y) -> fitted values."
        )


class TreatedAsContinuous(Message):
    template = "Treated {names:names} as continuous, despite few distinct values."
    names: tuple[str, ...]


def check_continuous(
    table: Table, method: str, *, allow_binary: bool = False, has_exclude_option: bool = True
) -> list[Message]:
    """Raise InputError on a text, binary or declared categorical column.

    Return a diagnostic for the other discrete columns, which are treated as continuous.
    """
    inferred, rejected = [], []
    for index in np.flatnonzero(table.is_discrete).tolist():
        variable, is_binary = table.variables[index], table.level_counts[index] == 2
        if is_binary and allow_binary:
            continue
        has_labels = variable.is_type_declared or variable.name in table.source.labels
        if is_binary or (has_labels and table.is_categorical[index]):
            rejected.append(variable.name)
        else:
            inferred.append(variable.name)
    if rejected:
        remedy = "Pass those columns in `exclude`" if has_exclude_option else "Choose other columns"
        raise InputError(
            f"{method} requires continuous variables, so it cannot use the categories in "
            f"{format_names(sorted(rejected))}. {remedy}, or use "
            "`discover`, which orients edges from three or more columns."
        )
    return [TreatedAsContinuous(tuple(sorted(inferred)))] if inferred else []


def _dither_rounded_values(effect: Floats, parents: Floats) -> Floats:
    """Dither a coarsely rounded `effect`, whose residuals would otherwise depend on the parents."""
    max_levels = min(NOISE_CONFIG.max_dithered_levels, len(effect) // 3)
    # The prefix decides for most continuous variables without a full sort.
    if len(np.unique(effect[:200])) > max_levels or len(np.unique(effect)) > max_levels:
        return effect
    order, dithered = np.lexsort([*parents, effect]), np.empty(len(effect))
    dithered[order] = dither_ties(effect, order, np.random.default_rng(0))
    return dithered


def _to_function(regressor: Regressor) -> Callable[[Floats, Floats], Any]:
    def fit_and_predict(inputs: Floats, effect: Floats) -> Any:
        estimator = copy.deepcopy(regressor)
        estimator.fit(inputs, effect)
        return estimator.predict(inputs)

    return fit_and_predict if hasattr(regressor, "fit") else regressor
