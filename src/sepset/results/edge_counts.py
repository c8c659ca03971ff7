"""The frequencies of edges in subsamples."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from sepset.graph.edges import MARKS, REVERSED_KINDS, Edge, make_edge


class Support(NamedTuple):
    """For a pair (a, b), the fractions of the subsamples with an edge and with each direction."""

    adjacent: float
    forward: float
    """a -> b or, in a PAG, a o-> b."""
    backward: float
    """The reverse of `forward`."""

    @property
    def forward_fraction(self) -> float:
        """The fraction of the edges that point forward. An edge without direction counts half."""
        return 0.5 + (self.forward - self.backward) / (2 * self.adjacent) if self.adjacent else 0.5


@dataclass(frozen=True)
class EdgeCounts:
    """The number of subsamples whose graph has each edge."""

    replicate_count: int
    counts: Mapping[Edge, int]

    def compute_support(self, a: str, b: str) -> Support:
        """Return the frequencies for the pair (a, b)."""
        frequencies = {
            kind: self.counts.get(make_edge(a, b, kind), 0) / self.replicate_count
            for kind in (*MARKS, *REVERSED_KINDS)
        }
        return Support(
            adjacent=min(sum(frequencies.values()), 1.0),
            forward=frequencies["->"] + frequencies["o->"],
            backward=frequencies["<-"] + frequencies["<-o"],
        )
