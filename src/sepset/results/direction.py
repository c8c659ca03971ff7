"""The results of cause-effect inference, for one pair of variables and for all pairs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Literal, NamedTuple, Self, TypeAlias, TypeVar

from sepset.runtime.arrays import Floats
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import append_notes, format_p_value, format_table

Verdict: TypeAlias = Literal[
    "forward", "backward", "independent", "both_fit", "neither_fits", "undecided"
]

_VERDICT_TEMPLATES: dict[Verdict, str] = {
    "forward": "{x} -> {y}",
    "backward": "{y} -> {x}",
    "independent": "No direction: {x} and {y} show no dependence.",
    "both_fit": "No direction: both {x} -> {y} and {y} -> {x} fit.",
    "neither_fits": "No direction: neither {x} -> {y} nor {y} -> {x} fits the model.",
    "undecided": "No direction: the evidence for {x} and {y} is inconclusive.",
}
_REVERSED_VERDICTS: dict[Verdict, Verdict] = {"forward": "backward", "backward": "forward"}
_MAX_DISPLAYED_CONFIDENCE = 0.99
_MAX_DISPLAYED_PAIR_COUNT = 60


class FitPoints(NamedTuple):
    """The regression of one direction, with one entry per row."""

    cause: Floats
    effect: Floats
    fitted: Floats
    residuals: Floats


@dataclass(frozen=True, repr=False)
class PairDirection:
    """The inferred causal direction between two columns. "forward" is x -> y."""

    x: str
    y: str
    method: str
    verdict: Verdict
    score: float
    """Positive values favour x -> y, whatever the verdict."""
    rows: int
    log_p_independent: float
    log_p_forward: float | None = None
    log_p_backward: float | None = None
    notes: tuple[str, ...] = ()
    fit_points: tuple[FitPoints, FitPoints] | None = field(default=None, compare=False)
    """The forward and the backward regression, for plots."""

    @property
    def p_forward(self) -> float | None:
        """The p-value of the residuals of y being independent of x. A low value rejects x -> y."""
        return None if self.log_p_forward is None else math.exp(self.log_p_forward)

    @property
    def p_backward(self) -> float | None:
        """The p-value of the residuals of x being independent of y. A low value rejects y -> x."""
        return None if self.log_p_backward is None else math.exp(self.log_p_backward)

    @property
    def confidence(self) -> float | None:
        """For "auto", the probability of the favoured direction, if one column causes the other."""
        if self.method != "auto" or not self._has_favored_direction:
            return None
        return 1 / (1 + math.exp(-abs(self.score)))

    @property
    def _has_favored_direction(self) -> bool:
        return self.verdict != "independent" and self.score != 0

    def swap_variables(self) -> Self:
        """Return the same result with x and y exchanged."""
        return replace(
            self,
            x=self.y,
            y=self.x,
            verdict=_REVERSED_VERDICTS.get(self.verdict, self.verdict),
            score=-self.score,
            log_p_forward=self.log_p_backward,
            log_p_backward=self.log_p_forward,
            fit_points=self.fit_points[::-1] if self.fit_points else None,
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-compatible values."""
        return {
            "x": self.x,
            "y": self.y,
            "method": self.method,
            "verdict": self.verdict,
            "score": self.score,
            "confidence": self.confidence,
            "p_forward": self.p_forward,
            "p_backward": self.p_backward,
            "log_p_independent": self.log_p_independent,
            "log_p_forward": self.log_p_forward,
            "log_p_backward": self.log_p_backward,
            "rows": self.rows,
            "notes": self.notes,
        }

    def format_verdict(self) -> str:
        """Return the verdict as one line of text."""
        return _VERDICT_TEMPLATES[self.verdict].format(x=self.x, y=self.y)

    def describe(self) -> str:
        """Return the verdict, the score and the p-values as text."""
        x, y = self.x, self.y
        score_line = f"Score {self.score:.3g} by {self.method} on {self.rows:,} rows"
        if self._has_favored_direction:
            score_line += f": favours {x} -> {y}" if self.score > 0 else f": favours {y} -> {x}"
        if self.confidence is not None:
            score_line += f", with confidence {min(self.confidence, _MAX_DISPLAYED_CONFIDENCE):.0%}"
        lines = [
            self.format_verdict(),
            score_line,
            f"{x} and {y} independent: p = {format_p_value(self.log_p_independent)}",
        ]
        for cause, effect, log_p in (x, y, self.log_p_forward), (y, x, self.log_p_backward):
            if log_p is not None:
                p_value = format_p_value(log_p)
                lines.append(f"{cause} -> {effect} has independent residuals: p = {p_value}")
        return "\n  ".join(lines)

    def __repr__(self) -> str:
        return append_notes(self.describe(), self.notes)


Pair = TypeVar("Pair", bound=PairDirection)


@dataclass(frozen=True, repr=False)
class PairDirections(Generic[Pair]):
    """The inferred direction of every pair of columns."""

    pairs: tuple[Pair, ...]
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Pair]:
        return iter(self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, names: tuple[str, str]) -> Pair:
        for pair in self.pairs:
            if {pair.x, pair.y} == set(names):
                return pair if pair.x == names[0] else pair.swap_variables()
        raise InputError(f"{names!r} is not a pair of the analysed columns.")

    def to_dict(self) -> dict[str, Any]:
        """Return the results as JSON-compatible values."""
        return {"pairs": [pair.to_dict() for pair in self.pairs], "notes": self.notes}

    def describe(self, max_count: int | None = None) -> str:
        """Return a table of up to `max_count` dependent pairs, those with a direction first."""
        dependent_pairs = [
            pair.swap_variables() if pair.score < 0 else pair
            for pair in self.pairs
            if pair.verdict != "independent"
        ]
        dependent_pairs.sort(key=lambda pair: (pair.verdict != "forward", -pair.score))
        lines = [f"{len(dependent_pairs):,} of {len(self.pairs):,} pairs show dependence."]
        if table_rows := [_format_table_row(pair) for pair in dependent_pairs[:max_count]]:
            lines += ["", *format_table(table_rows)]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return append_notes(self.describe(_MAX_DISPLAYED_PAIR_COUNT), self.notes)


def _format_table_row(pair: PairDirection) -> dict[str, str]:
    return {
        "x": pair.x,
        "y": pair.y,
        "verdict": pair.verdict,
        "score": f"{pair.score:.3g}",
        "p x -> y": "" if pair.log_p_forward is None else format_p_value(pair.log_p_forward),
        "p y -> x": "" if pair.log_p_backward is None else format_p_value(pair.log_p_backward),
    }
