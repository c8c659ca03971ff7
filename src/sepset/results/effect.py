"""The result of `effect`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias

from sepset.graph.edges import Edge
from sepset.runtime.formatting import append_notes, format_name_set
from sepset.runtime.frames import FrameExport, FrameRows
from sepset.runtime.messages import Message, render_messages

Method: TypeAlias = Literal["adjustment", "front-door", "instrument", "no causal path"]
Interval: TypeAlias = tuple[float, float]

_MAX_PRINTED_COVARIATES = 12


def merge_intervals(intervals: Sequence[Interval | None]) -> Interval | None:
    """Return the smallest interval that contains all `intervals`. None if one is None."""
    limits = [limit for interval in intervals if interval for limit in interval]
    return (min(limits), max(limits)) if limits and None not in intervals else None


class Ratio(NamedTuple):
    """A marginal risk ratio or odds ratio."""

    estimate: float
    interval: Interval

    def __str__(self) -> str:
        return _format_estimate(*self)


class Case(NamedTuple):
    """The effect under one orientation of the undirected edges that it depends on."""

    assumed: tuple[Edge, ...] = ()
    """The assumed orientations."""
    adjustment: frozenset[str] | None = None
    """The covariates. None if the effect is not identified, or if there is no causal path."""
    estimate: float | None = None
    interval: Interval | None = None
    rows: int | None = None
    """The number of rows that the estimate uses."""
    method: Method | None = None
    """How the graph identifies the effect."""
    standard_error: float | None = None
    excluded_rows: int = 0
    """The number of complete rows that are not used, because positivity fails in them."""
    risk_ratio: Ratio | None = None
    odds_ratio: Ratio | None = None
    robustness_value: float | None = None
    mediators: frozenset[str] = frozenset()
    instruments: frozenset[str] = frozenset()

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable values."""
        values = {name: _serialize_value(value) for name, value in self._asdict().items()}
        return values | {"assumed": [str(edge) for edge in self.assumed]}

    def __str__(self) -> str:
        if self.estimate is None or self.interval is None:
            return "not identifiable by adjustment"
        if self.adjustment is None:
            if self.interval == (0, 0):
                return "0, because there is no causal path"
            return f"{_format_estimate(0, self.interval)}: no causal path, unless an arrow is wrong"
        phrases = [_format_estimate(self.estimate, self.interval)]
        if self.mediators:
            phrases.append(f"by the front-door formula through {format_name_set(self.mediators)}")
        if self.instruments:
            phrases.append(f"by the instrument {format_name_set(self.instruments)}")
        covariates = format_name_set(self.adjustment) if self.adjustment else "nothing"
        if len(self.adjustment) > _MAX_PRINTED_COVARIATES:
            covariates = f"{len(self.adjustment):,} variables"
        phrases += [f"adjusted for {covariates}", f"on {self.rows:,} rows"]
        if self.excluded_rows:
            phrases[-1] += f" where both arms exist ({self.excluded_rows:,} rows excluded)"
        return ", ".join(phrases)


@dataclass(frozen=True, repr=False)
class Effect(FrameExport):
    """An estimated total effect, or the possible effects if the graph does not identify it."""

    cause: str
    outcome: str
    contrast: str
    """A description of the change in the cause."""
    confidence: float
    cases: tuple[Case, ...]
    diagnostics: tuple[Message, ...]
    is_learned_graph: bool = False
    contrasts: Mapping[str, "Effect"] = field(default_factory=dict, hash=False)
    """For a cause with over two categories and no `contrast`, each level against the first."""

    @property
    def notes(self) -> tuple[str, ...]:
        """The text of each diagnostic."""
        return render_messages(self.diagnostics)

    @property
    def estimate(self) -> float | None:
        """The point estimate, or None if there are several (see `possible` and `contrasts`)."""
        return self._only_case.estimate

    @property
    def interval(self) -> Interval | None:
        """The confidence interval of `estimate`. For a learned graph, it covers every case."""
        if self.is_learned_graph:
            return merge_intervals([case.interval for case in self.cases])
        return self._only_case.interval

    @property
    def standard_error(self) -> float | None:
        """The standard error of `estimate`, given the graph."""
        return self._only_case.standard_error

    @property
    def method(self) -> Method | None:
        """One of "adjustment", "front-door", "instrument" and "no causal path", or None."""
        return self._only_case.method

    @property
    def adjustment(self) -> frozenset[str] | None:
        """The adjustment set of `estimate`."""
        return self._only_case.adjustment

    @property
    def excluded_rows(self) -> int:
        """The number of rows that `estimate` does not apply to, because positivity fails."""
        return self._only_case.excluded_rows

    @property
    def risk_ratio(self) -> Ratio | None:
        """For a binary outcome, the marginal risk ratio, with its `estimate` and `interval`."""
        return self._only_case.risk_ratio

    @property
    def odds_ratio(self) -> Ratio | None:
        """For a binary outcome, the marginal odds ratio, with its `estimate` and `interval`."""
        return self._only_case.odds_ratio

    @property
    def robustness_value(self) -> float | None:
        """The partial R² with cause and outcome at which a confounder can explain `estimate`."""
        return self._only_case.robustness_value

    @property
    def possible(self) -> tuple[float, ...]:
        """The distinct estimates over the DAGs that the graph represents, in ascending order."""
        return tuple(sorted({case.estimate for case in self.cases if case.estimate is not None}))

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON-serializable values. An infinite limit is None."""
        names = (
            "cause outcome contrast confidence estimate interval standard_error method "
            "excluded_rows risk_ratio odds_ratio robustness_value possible"
        )
        return {name: _serialize_value(getattr(self, name)) for name in names.split()} | {
            "cases": [case.to_dict() for case in self.cases],
            "contrasts": {level: effect.to_dict() for level, effect in self.contrasts.items()},
            "notes": self.notes,
        }

    def build_frame_rows(self) -> FrameRows:
        """Return one row for each case of each contrast."""
        types = {
            **dict.fromkeys(["cause", "outcome", "contrast", "method"], str),
            **dict.fromkeys(["estimate", "lower", "upper", "standard_error"], float),
            **{"adjustment": list, "assumed": list, "rows": int},
        }
        rows = []
        for effect in self.contrasts.values() or [self]:
            for case in effect.cases:
                lower, upper = case.interval or (None, None)
                labels = {"cause": self.cause, "outcome": self.outcome, "contrast": effect.contrast}
                rows.append(case.to_dict() | labels | {"lower": lower, "upper": upper})
        return FrameRows(types, rows)

    def describe(self) -> str:
        """Return the estimate as text, or one line for each possible effect."""
        if self.contrasts:
            return "\n".join(effect.describe() for effect in self.contrasts.values())
        heading = (
            f"Effect on {self.outcome} {self.contrast}, with {100 * self.confidence:g}% interval:"
        )
        if len(self.cases) > 1:
            lines = [f"if {', '.join(map(str, case.assumed))}: {case}" for case in self.cases]
            return "\n  ".join([heading, "The graph does not identify it. It is", *lines])
        lines = [heading, str(self._only_case)]
        for name, ratio in ("Risk ratio", self.risk_ratio), ("Odds ratio", self.odds_ratio):
            if ratio and self.adjustment is not None:
                lines.append(f"{name}: {ratio}")
        if self.robustness_value is not None:
            lines.append(
                "Robustness value: an unmeasured confounder must explain "
                f"{self.robustness_value:.1%} of the residual variance of both {self.cause} and "
                f"{self.outcome} to reduce the estimate to 0."
            )
        return "\n  ".join(lines)

    @property
    def _only_case(self) -> Case:
        return self.cases[0] if len(self.cases) == 1 else Case()

    def __repr__(self) -> str:
        return append_notes(self.describe(), self.notes)


def _format_estimate(estimate: float, interval: Interval) -> str:
    return f"{estimate:.4g} ({interval[0]:.4g} to {interval[1]:.4g})"


def _serialize_value(value: object) -> object:
    if isinstance(value, Ratio):
        return {"estimate": value.estimate, "interval": _serialize_value(value.interval)}
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, tuple):
        return tuple(map(_serialize_value, value))
    return None if isinstance(value, float) and math.isinf(value) else value
