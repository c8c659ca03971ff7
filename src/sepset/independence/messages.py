"""The diagnostic that reports the automatic test selection, and its clauses."""

from sepset.runtime.messages import Message


class TestChosen(Message):
    template = "Chose the test {name!r}: {reason}."
    name: str
    reason: Message


class AllCategorical(Message):
    template = "all columns are categorical"


class AllDiscrete(Message):
    template = "all columns are discrete, and some have ordered levels"


class MixedTypes(Message):
    template = "the table has both discrete and continuous columns"


class GaussianMoments(Message):
    template = "the columns are consistent with a linear Gaussian model"


class LinearModelFits(Message):
    template = "a linear model with independent noise fits"


class LinearModelRejected(Message):
    template = "a linear model with independent noise does not fit"


class LinearityUntested(Message):
    template = "the table is not Gaussian and may not be linear"


class TooFewRows(Message):
    template = (
        "{row_count:,} rows of {variable_count:,} columns are too few for a nonparametric test. "
        "It detects only linear dependence, unlike the test 'kernel'"
    )
    row_count: int
    variable_count: int


class TableTooLarge(Message):
    template = (
        "{reason}, but it is too large for a nonparametric test. It detects only linear "
        "dependence, unlike the test 'kernel'"
    )
    reason: Message


class DepthLimited(Message):
    template = "conditions on at most {max_depth} columns"
    max_depth: int


class RowsSampled(Message):
    template = "uses {sample_size:,} of the {row_count:,} rows"
    sample_size: int
    row_count: int


class PairsScreened(Message):
    template = "tests marginal dependence with polynomials of the ranks"


class AdditivityAssumed(Message):
    template = "assumes additive effects"


class LimitsApplied(Message):
    template = "{reason}. To bound the work it {limit_list}. Pass test='kernel' for no limits"
    reason: Message
    limits: tuple[Message, ...]

    @property
    def limit_list(self) -> str:
        return " and ".join(map(str, self.limits))
