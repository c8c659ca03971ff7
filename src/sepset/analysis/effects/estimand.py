"""The estimand of `effect`: the treatment contrast and the scale of the outcome."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sepset.analysis.effects.sample import get_columns, is_nominal
from sepset.data.dataset import VariableType
from sepset.data.table import Table
from sepset.data.validation.ordinality import (
    CONFIG as ORDINALITY_CONFIG,
    compute_nonlinear_fraction,
    compute_order_evidence,
)
from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.messages import Message

MAX_NONLINEAR_FRACTION = 1 / 3
"""An outcome of undeclared numbers is nominal if more of its association is outside the trend.
Arbitrary codes of L levels have (L - 2) / (L - 1) on average, and ordered scales a few percent."""


class BinaryOutcome(Message):
    template = "The effect is on the probability that {outcome} is {level}."
    outcome: str
    level: str


class ScaledBinaryOutcome(Message):
    template = "The effect is on the probability that {outcome} is {level}, times {scale:g}."
    outcome: str
    level: str
    scale: float


class OrdinalOutcome(Message):
    template = "The effect is on the mean rank of {outcome} among its levels {levels:names}."
    outcome: str
    levels: tuple[str, ...]


class AverageSlopeEstimated(Message):
    template = (
        "{cause} is treated as continuous. If its effect is nonlinear, the estimate is a weighted "
        "average slope; pass `contrast` to compare two values."
    )
    cause: str


class CodesAveraged(Message):
    template = (
        "The effect is on the mean of {outcome}, which has {level_count} distinct numbers. It has "
        "no meaning if they are the codes of unordered categories."
    )
    outcome: str
    level_count: int


@dataclass(frozen=True)
class Estimand:
    """The quantity to estimate."""

    is_cause_categorical: bool
    contrast: tuple[float, float] | None
    """The reference and the treatment value as encoded in the table. None for a unit increase."""
    description: str
    """The contrast in the user's labels, to follow "Effect on <outcome>"."""
    treatment_label: str = ""


class Outcome(NamedTuple):
    """The outcome as numbers. The higher value of a binary outcome is the event."""

    values: Floats
    is_binary: bool
    diagnostics: tuple[Message, ...] = ()


def define_estimands(
    table: Table, cause: str, contrast: Sequence[Any] | None, category_order: Sequence[str]
) -> list[Estimand]:
    """Validate `contrast`, or return the default: a slope, or each level against the first.

    `category_order` has the levels of `cause` in the order that the data frame declares, if any.
    """
    has_labels = cause in table.source.labels
    is_categorical = has_labels or _is_binary(table, cause) or is_nominal(table, cause)
    if contrast is not None:
        contrast = _parse_contrast(contrast)
        codes = _encode_contrast(table, cause, contrast, is_categorical)
        index = table.get_index(cause)
        is_categorical |= bool(
            table.is_discrete[index] and np.isin(codes, table.get_column(index)).all()
        )
        return [Estimand(is_categorical, codes, _describe_contrast(cause, *contrast))]
    if not is_categorical:
        return [Estimand(False, None, f"of one more unit of {cause}")]
    (reference, reference_code), *others = _get_level_codes(table, cause, category_order).items()
    return [
        Estimand(True, (reference_code, code), _describe_contrast(cause, reference, label), label)
        for label, code in others
    ]


def define_outcome(table: Table, name: str, category_order: Sequence[str]) -> Outcome:
    """Return the outcome on the scale of the effect. Raise InputError if it is nominal."""
    index = table.get_index(name)
    values, labels = table.get_column(index), table.source.labels.get(name)
    if _is_binary(table, name):
        level_codes = _get_level_codes(table, name, category_order if labels else ())
        (_, lower_code), (upper_level, upper_code) = level_codes.items()
        if labels:
            values = (values - lower_code) / (upper_code - lower_code)
        elif (scale := upper_code - lower_code) != 1:
            return Outcome(values, True, (ScaledBinaryOutcome(name, upper_level, scale),))
        return Outcome(values, True, (BinaryOutcome(name, upper_level),))
    if labels and table.types[index] is VariableType.ORDINAL:
        return Outcome(values, False, (OrdinalOutcome(name, labels),))
    if is_nominal(table, name) or (table.is_categorical[index] and _is_order_refuted(table, index)):
        raise InputError(
            f"outcome must be continuous, ordinal or binary, but {name!r} has the unordered "
            f"categories {format_names(_get_level_codes(table, name))}. Pass an indicator of one "
            "category as the outcome, or declare the column ordinal in `types` if it has an order."
        )
    if table.is_categorical[index]:
        return Outcome(values, False, (CodesAveraged(name, int(table.level_counts[index])),))
    return Outcome(values, False)


def _describe_contrast(cause: str, reference: object, treatment: object) -> str:
    return f"of changing {cause} from {reference} to {treatment}"


def _is_binary(table: Table, name: str) -> bool:
    return bool(table.level_counts[table.get_index(name)] == 2)


def _is_order_refuted(table: Table, variable: int) -> bool:
    """Return whether the associations of a numeric column show that its numbers are codes."""
    evidence = compute_order_evidence(table, [variable])
    return (
        evidence[0].log_bayes_factor < -ORDINALITY_CONFIG.min_pooled_log_bayes_factor
        and compute_nonlinear_fraction(evidence) > MAX_NONLINEAR_FRACTION
    )


def _get_level_codes(table: Table, name: str, order: Sequence[str] = ()) -> dict[str, float]:
    """Map the label of each level of a column to its code, in `order` or else by code."""
    (column,) = get_columns(table, [name])
    codes = np.unique(column.values[~np.isnan(column.values)]).tolist()
    if not column.labels:  # the category "3.0" has the label "3"
        order = [column.format_value(_parse_number(label)) for label in order]
    positions = {label.strip().casefold(): index for index, label in enumerate(order)}
    codes.sort(key=lambda code: positions.get(column.format_value(code).casefold(), len(order)))
    return {column.format_value(code): code for code in codes}


def _parse_contrast(contrast: Any) -> Sequence[Any]:
    """Return the two values of a list, a tuple, an array or a series."""
    values = np.asarray(contrast).tolist() if hasattr(contrast, "__array__") else contrast
    if not isinstance(values, list | tuple) or len(values) != 2:
        raise InputError(f"contrast must be two values of the cause, not {values!r}.")
    return values


def _parse_number(value: object) -> float:
    """Return `value` as a float, or NaN if it is not a number."""
    try:
        return float(value) if isinstance(value, str | numbers.Real) else math.nan
    except ValueError:
        return math.nan


def _encode_contrast(
    table: Table, cause: str, contrast: Sequence[Any], is_categorical: bool
) -> tuple[float, float]:
    if cause in table.source.labels:
        reference, treatment = (_encode_label(table, cause, value) for value in contrast)
    else:
        reference, treatment = (
            _parse_numeric_value(table, cause, value, is_categorical) for value in contrast
        )
    if reference == treatment:
        raise InputError(f"The two values of contrast must differ, got {contrast!r}.")
    return reference, treatment


def _encode_label(table: Table, cause: str, label: object) -> float:
    """Return the code of the level of `cause` that matches `label`, ignoring case."""
    level_codes = _get_level_codes(table, cause)
    codes_by_casefold = {level.casefold(): code for level, code in level_codes.items()}
    code = codes_by_casefold.get(str(label).casefold())
    if code is None:
        raise InputError(f"{cause!r} has no level {label!r}. It has {format_names(level_codes)}.")
    return code


def _parse_numeric_value(table: Table, cause: str, value: object, is_categorical: bool) -> float:
    """Convert `value` to a float. Raise InputError if it is outside the support of `cause`."""
    parsed_value = _parse_number(value)
    observed_values = table.get_complete_values([table.get_index(cause)])[0]
    minimum, maximum = observed_values.min(), observed_values.max()
    if is_categorical:
        is_in_support = parsed_value in observed_values
    else:
        is_in_support = minimum <= parsed_value <= maximum
    if not is_in_support:
        raise InputError(
            f"contrast must use values that {cause!r} takes, from {minimum:g} to {maximum:g}, not "
            f"{value!r}."
        )
    return parsed_value
