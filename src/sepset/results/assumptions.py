"""Assumptions on the functional form, which each score and each test declares."""

from enum import StrEnum


class Assumption(StrEnum):
    """A restriction on how a variable depends on its parents."""

    LINEARITY = "linearity"
    ADDITIVITY = "additivity"
    """The effects of the parents add up, without interactions. Linearity implies it."""
