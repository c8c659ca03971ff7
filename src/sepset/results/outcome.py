"""The outcome of a conditional independence test."""

import math
from dataclasses import dataclass

from sepset.runtime.formatting import format_p_value

NOISE_PREFIX = "the noise of "
"""Starts `Outcome.x` if the test is on the residuals of a regression on `Outcome.given`."""


@dataclass(frozen=True)
class Outcome:
    """The outcome of one test of whether `x` and `y` are independent given `given`."""

    x: str
    y: str
    given: tuple[str, ...]
    test: str
    log_p: float
    rows: int | None
    """The number of rows that the test used. None for an oracle."""
    informative: bool = True
    """False if the test has no power on the data. The p-value is then 1, and is not evidence."""
    note: str = ""
    """From `independence_test`: the diagnostics of the table and of the test selection."""

    @property
    def p_value(self) -> float:
        """The p-value. It underflows to 0 below 1e-308; use `log_p` to compare such values."""
        return math.exp(self.log_p)

    def __str__(self) -> str:
        hypothesis = f"{self.x} and {self.y} given {', '.join(self.given) or 'nothing'}"
        if self.x.startswith(NOISE_PREFIX):
            regression = f" (regressed on {', '.join(self.given)})" if self.given else ""
            hypothesis = f"{self.x}{regression} against {self.y}"
        verdict = f"p = {format_p_value(self.log_p)}" if self.informative else "no verdict"
        row_count = "" if self.rows is None else f", {self.rows:,} rows"
        return f"{hypothesis}: {verdict} ({self.test}{row_count})"
