"""Typed variables, and the base class of every input to a search."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from sepset.runtime.arrays import Ints
from sepset.runtime.messages import Message

MIN_ROW_COUNT = 10
MAX_NUMERIC_CATEGORIES = 10
"""A numeric column with more distinct values is not modeled level by level. Empirical: a higher
limit gives contingency tables and indicator bases more cells than typical tables can fill."""


class VariableType(StrEnum):
    """The measurement scale of a variable. The values are those of the `types` option."""

    CONTINUOUS = "continuous"
    CATEGORICAL = "categorical"
    """Nominal or binary."""
    ORDINAL = "ordinal"
    """Three or more ordered levels, stored as numbers in that order."""
    COUNT = "count"
    """Non-negative integers."""


class Variable(NamedTuple):
    """A column that a search models."""

    name: str
    type: VariableType
    is_type_declared: bool = False
    """Whether `type` comes from the `types` option rather than from inference."""


class Dataset(ABC):
    """Variables in canonical order. A search refers to a variable by its index in that order."""

    set_aside: Mapping[str, Message]
    """The excluded columns, each with the reason."""

    @property
    @abstractmethod
    def variables(self) -> tuple[Variable, ...]:
        """The variables, in canonical order."""

    @property
    @abstractmethod
    def header(self) -> list[str]:
        """The variable names, in input order."""

    @property
    def names(self) -> list[str]:
        """The variable names, in canonical order."""
        return [variable.name for variable in self.variables]

    @property
    def lags(self) -> Ints:
        """The lag of each variable, which is 0 unless the dataset consists of lagged windows."""
        return np.zeros(len(self.names), np.int64)


@dataclass(frozen=True)
class VariableList(Dataset):
    """Variables without observations: the input of a search with an oracle test."""

    input_names: tuple[str, ...]
    set_aside: Mapping[str, Message] = field(default_factory=dict)

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(Variable(name, VariableType.CONTINUOUS) for name in sorted(self.input_names))

    @property
    def header(self) -> list[str]:
        return list(self.input_names)
