"""The reasons for which a column is excluded from a dataset: the values of `set_aside`."""

from sepset.runtime.messages import Message


class ConstantColumn(Message):
    """The column has one distinct value in the whole input."""

    template = "constant"


class ConstantInSample(Message):
    """The column is constant in the sample of a streamed table, but varies in other rows."""

    template = "constant in the sample"


class ConstantInSelectedRows(Message):
    """The column is constant in the rows that remain after a row selection."""

    template = "constant in the rows used"


class EmptyColumn(Message):
    """Every value of the column is missing."""

    template = "no values"


class EmptyInSample(Message):
    """The column is empty in the sample of a streamed table, but varies in other rows."""

    template = "no values in the sample"


class TemporalColumn(Message):
    """The column contains dates or times."""

    template = "dates or times"


class AmbiguousDateColumn(Message):
    """The column was selected explicitly, but its dates are not in ISO 8601 format."""

    template = "dates or times that are not written as 2024-01-31"


class FreeTextColumn(Message):
    """The column has too many distinct labels to be categorical."""

    template = "free text or an id"


class IdentifierColumn(Message):
    """The column contains integers that identify the rows."""

    template = "a row number or an id"


class UnitColumn(Message):
    """The column identifies the units of a panel."""

    template = "the id of the units"


class TimeColumn(Message):
    """The column is the value of the option `time`."""

    template = "the time of the rows"


class ConstantWithinUnits(Message):
    """The column has one value per unit, so it has no variation over time."""

    template = "constant within each unit"


class FunctionOfTime(Message):
    """Nothing remains of the column without its trend and its seasons."""

    template = "a function of time"


class DerivedColumn(Message):
    """The column is a sum or a product of the columns `input_names`, up to rounding error."""

    template = "derived from other columns, as {formula}"
    formula: str
    input_names: tuple[str, ...]
    is_ambiguous: bool = False
    """Whether the column order decided, so that one of `input_names` may be the derived column."""


class MergedDummyColumn(Message):
    """The column is the indicator of one level of the new categorical variable `variable_name`."""

    template = (
        "merged, as a full set of dummy columns, into the categorical variable {variable_name!r}"
    )
    variable_name: str


class DuplicateColumn(Message):
    """Base class. The column is a one-to-one function of the retained column `original_name`."""

    original_name: str


class RecodedColumn(DuplicateColumn):
    """The column partitions the rows into the same groups as `original_name`."""

    template = "a copy or recoding of {original_name!r}"


class RescaledColumn(DuplicateColumn):
    """The column is an affine function of `original_name`, up to rounding error."""

    template = "a copy or multiple of {original_name!r}"
