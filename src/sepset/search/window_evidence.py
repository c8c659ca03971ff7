"""The evidence that comes from time alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sepset.graph.edges import Edge
from sepset.graph.lagged import parse_lagged_name
from sepset.results.evidence import Evidence, EvidenceProvider
from sepset.runtime.messages import Message


class OrientedByTime(Message):
    template = "An effect cannot precede its cause."


@dataclass(frozen=True)
class WindowEvidenceProvider(EvidenceProvider):
    """Attributes the arrow of each lagged edge to time, which a search sees as knowledge."""

    provider: EvidenceProvider

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        evidence = self.provider.explain_pair(a, b, edge)
        if edge and evidence.ground == "knowledge" and parse_lagged_name(edge.source)[1]:
            return replace(evidence, ground="time", direction=str(OrientedByTime()))
        return evidence

    def iter_separated_pairs(self) -> Iterator[tuple[str, str]]:
        return self.provider.iter_separated_pairs()
