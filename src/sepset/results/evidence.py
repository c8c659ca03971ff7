"""The evidence for the presence, absence or direction of an edge."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge
from sepset.results.edge_counts import Support
from sepset.results.outcome import Outcome
from sepset.runtime.messages import Message, render_message

Ground: TypeAlias = Literal["knowledge", "collider", "rule", "noise", "time"]


class Conflict:
    """Findings that no single DAG satisfies. `pair` is the edge on which they disagree."""

    pair: tuple[str, str]
    message: Message

    def __init__(self, a: str, b: str, message: Message) -> None:
        self.pair, self.message = (a, b), message

    @property
    def text(self) -> str:
        """The findings, as a sentence."""
        return render_message(self.message)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Conflict) and (self.pair, self.text) == (other.pair, other.text)

    def __hash__(self) -> int:
        return hash(self.pair)

    def __repr__(self) -> str:
        return f"Conflict(pair={self.pair!r}, text={self.text!r})"

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The evidence for one pair of columns. Printing it gives the same in sentences."""

    a: str
    b: str
    edge: Edge | None
    adjacency: str
    """Why the pair is adjacent, or why it is not."""
    test: Outcome | None = None
    """The test that separated the pair or, for an edge, the test with the highest p-value."""
    ground: Ground | None = None
    """The kind of evidence that orients the edge."""
    direction: str = ""
    """Why the edge has its direction, or why it has none."""
    conflicts: tuple[Conflict, ...] = ()
    coefficient: float | None = None
    """In a linear model, the change in the target per unit of the source."""
    score_difference: float | None = None
    """In a score-based search, the cost without the edge minus the cost with it."""
    residual_test: Outcome | None = None
    """The test of the target's residuals against its parents."""
    adjacency_probability: float | None = None
    """The probability that the pair is adjacent."""
    forward_probability: float | None = None
    """The probability of a -> b rather than b -> a, if the pair is adjacent."""
    strength: float | None = None
    """The standardized coefficient of the edge. None for a nominal or non-monotone relation."""
    support: Support | None = None
    """The frequencies in the subsamples. "Forward" is a -> b."""

    @property
    def separating_set(self) -> tuple[str, ...] | None:
        """The columns given which the pair is independent. None differs from the empty set."""
        is_separated = self.edge is None and self.test and self.test.informative
        return self.test.given if self.test and is_separated else None

    @property
    def p_value(self) -> float | None:
        """The p-value of `test`."""
        return self.test.p_value if self.test else None

    @property
    def rows(self) -> int | None:
        """The number of rows that `test` used."""
        return self.test.rows if self.test else None

    def get_statistics(self) -> dict[str, Any]:
        """Return the ground and the numbers, under the column names of a CSV file."""
        support = self.support
        return {
            "ground": self.ground,
            "p_value": self.p_value,
            "coefficient": self.coefficient,
            "score_difference": self.score_difference,
            "noise_p_value": self.residual_test.p_value if self.residual_test else None,
            "support": support.adjacent if support else None,
            "support_forward": support.forward if support else None,
            "support_backward": support.backward if support else None,
            "adjacency_probability": self.adjacency_probability,
            "forward_probability": self.forward_probability,
            "strength": self.strength,
        }

    def format_sentences(self) -> list[str]:
        """Return the evidence as text, one finding per item."""
        sentences = [text for text in (self.adjacency, self.direction) if text]
        if self.residual_test:
            sentences.append(f"The model's test: {self.residual_test}.")
        sentences += [f"Conflict: {conflict}" for conflict in self.conflicts]
        if self.support:
            sentences.append(
                f"In the subsamples: adjacent in {self.support.adjacent:.0%}, {self.a} -> {self.b} "
                f"in {self.support.forward:.0%}, the reverse in {self.support.backward:.0%}."
            )
        if self.adjacency_probability is not None:
            text = f"Probability of an edge: {self.adjacency_probability:.2f}."
            if self.edge:
                text += f" Given an edge, of {self.a} -> {self.b}: {self.forward_probability:.2f}."
            if self.strength is not None:
                text += f" Strength: {self.strength:+.2f}."
            sentences.append(text)
        return sentences

    def to_dict(self) -> dict[str, Any]:
        """Return the evidence as JSON-compatible values."""
        return {
            "a": self.a,
            "b": self.b,
            "edge": self.edge._asdict() if self.edge else None,
            "separating_set": self.separating_set,
            "rows": self.rows,
            **self.get_statistics(),
            "text": self.format_sentences(),
        }

    def __str__(self) -> str:
        title = str(self.edge) if self.edge else f"No edge between {self.a} and {self.b}"
        return "\n  ".join([title, *self.format_sentences()])

    __repr__ = __str__


class EvidenceProvider(ABC):
    """Computes the evidence of a finished search on demand."""

    @abstractmethod
    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        """Return the evidence for `edge` between `a` and `b`, or for its absence."""

    def iter_separated_pairs(self) -> Iterator[tuple[str, str]]:
        """Yield the nonadjacent pairs that have a nonempty separating set."""
        return iter(())

    def iter_accepted_dags(self) -> Iterator[CausalGraph] | None:
        """Return the DAGs that pass their tests, or None if the search does not enumerate DAGs."""
        return None
