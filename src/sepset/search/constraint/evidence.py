"""The evidence of a constraint-based search. The deciding tests are repeated on demand."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sepset.graph.edges import PAG_MEANINGS, Edge
from sepset.graph.pag_builder import MarkReason, PagBuilder
from sepset.independence.base import IndependenceTest
from sepset.results.evidence import Evidence, EvidenceProvider, Ground
from sepset.results.outcome import Outcome
from sepset.runtime.messages import Message, render_message, render_messages
from sepset.search.constraint.conditioning_sets import (
    UNTESTED_LOG_P,
    WITH_MIDDLE,
    WITHOUT_MIDDLE,
    strip_padding,
)
from sepset.search.constraint.pag_knowledge import KnowledgeMarkReason
from sepset.search.constraint.pag_orientation import ColliderMarkReason
from sepset.search.constraint.skeleton import Skeleton
from sepset.search.constraint.triples import UnshieldedTriples
from sepset.search.constraint.v_structures import VStructure, make_v_structure
from sepset.search.orientation.messages import NotOriented
from sepset.search.orientation.reasons import ColliderReason
from sepset.search.orientation.state import Orientation


class PairForbidden(Message):
    template = "The knowledge forbids an edge in both directions."


class PairSeparated(Message):
    template = "Separated: {outcome}."
    outcome: Outcome


class PairUntestable(Message):
    template = "The test is uninformative: {outcome}."
    outcome: Outcome


class PairSeparatedByDeterminism(Message):
    template = (
        "Separated without a test: one of the two is a function of {given:names}, which accounts "
        "for their dependence."
    )
    given: tuple[str, ...]


class PairNotSeparated(Message):
    template = "No set separated them. The weakest test: {outcome}."
    outcome: Outcome


class EdgeRequired(Message):
    template = "The knowledge requires the edge. Its weakest test: {outcome}."
    outcome: Outcome


class Arrow(Message):
    template = "The arrow"


class EdgeMark(Message):
    template = "The {mark} at {node}"
    mark: str
    node: str


class BestTestWithMiddle(Message):
    template = " The best test with it: {outcome}."
    outcome: Outcome


class PartOfVStructure(Message):
    template = (
        "{subject} is part of the v-structure {v_structure}. The best test without "
        "{v_structure.middle}: {test_without_middle}.{test_with_middle}"
    )
    subject: Arrow | EdgeMark
    v_structure: VStructure
    test_without_middle: Outcome
    test_with_middle: BestTestWithMiddle | None


class MarkFromKnowledge(Message):
    template = "{subject} follows from the knowledge."
    subject: EdgeMark


class TailWithheld(Message):
    template = (
        "Zhang's rules imply a tail at {node}. It stays a circle, because the knowledge forbids "
        "{node} -> {neighbor}: any effect is indirect."
    )
    node: str
    neighbor: str


class MarkFromZhangRule(Message):
    template = "{subject} follows by Zhang's rule {rule}, through {node_list}."
    subject: EdgeMark
    rule: str
    nodes: tuple[str, ...]

    @property
    def node_list(self) -> str:
        return ", ".join(self.nodes)


class PagEdgeMeaning(Message):
    template = "{meaning}"
    edge: Edge

    @property
    def meaning(self) -> str:
        return PAG_MEANINGS[self.edge.kind].format(a=self.edge.source, b=self.edge.target)


@dataclass(frozen=True, kw_only=True)
class _ConstraintEvidenceProvider(EvidenceProvider):
    """Explains adjacencies and v-structures. Subclasses explain the other orientations."""

    test: IndependenceTest
    log_alpha: float
    skeleton: Skeleton
    triples: UnshieldedTriples

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        x, y = self._indices[a], self._indices[b]
        if edge is None and self.skeleton.forbidden.find_set(x, y) is not None:
            return Evidence(a=a, b=b, edge=None, adjacency=render_message(PairForbidden()))
        outcome = self.test.run(x, y, self.skeleton.get_best_set(x, y))
        adjacency: Message
        if edge is None:
            if outcome.informative:
                adjacency = PairSeparated(outcome)
            elif outcome.given:
                adjacency = PairSeparatedByDeterminism(outcome.given)
            else:
                adjacency = PairUntestable(outcome)
            return Evidence(a=a, b=b, edge=None, adjacency=render_message(adjacency), test=outcome)
        is_separated = outcome.log_p > self.log_alpha
        adjacency = EdgeRequired(outcome) if is_separated else PairNotSeparated(outcome)
        ground, direction = self._explain_direction(edge)
        return Evidence(
            a=a,
            b=b,
            edge=edge,
            adjacency=render_message(adjacency),
            test=outcome,
            ground=ground,
            direction=" ".join(render_messages(direction)),
        )

    def iter_separated_pairs(self) -> Iterator[tuple[str, str]]:
        names, stages = self.test.names, reversed(self.skeleton.separated)
        return ((names[x], names[y]) for stage in stages for x, y in stage.pairs)

    @abstractmethod
    def _explain_direction(self, edge: Edge) -> tuple[Ground | None, list[Message]]: ...

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.test.names)}

    def _explain_v_structure(
        self, subject: Arrow | EdgeMark, x: int, y: int, middle: int
    ) -> Message:
        row = self.triples.find_index(x, y, middle)
        test_without_middle, test_with_middle = self._run_best_test(row, WITHOUT_MIDDLE), None
        if self.triples.best.log_p[row, WITH_MIDDLE] > UNTESTED_LOG_P:
            test_with_middle = BestTestWithMiddle(self._run_best_test(row, WITH_MIDDLE))
        v_structure = make_v_structure(self.test.names, x, y, middle)
        return PartOfVStructure(subject, v_structure, test_without_middle, test_with_middle)

    def _run_best_test(self, row: int, category: int) -> Outcome:
        x, y, _ = self.triples.nodes[row].tolist()
        return self.test.run(x, y, strip_padding(self.triples.best.sets[row, category]))


@dataclass(frozen=True, kw_only=True)
class PcEvidenceProvider(_ConstraintEvidenceProvider):
    """The evidence of PC and SGS."""

    orientation: Orientation

    def _explain_direction(self, edge: Edge) -> tuple[Ground | None, list[Message]]:
        if edge.kind == "--":
            return None, [NotOriented()]
        source, target = self._indices[edge.source], self._indices[edge.target]
        reason = self.orientation.reasons[source, target]
        if isinstance(reason, ColliderReason):
            message = self._explain_v_structure(Arrow(), source, reason.other_parent, target)
        else:
            message = self.orientation.explain_arrow(source, target)
        return reason.ground, [message]


@dataclass(frozen=True, kw_only=True)
class FciEvidenceProvider(_ConstraintEvidenceProvider):
    """The evidence of FCI and RFCI. The ground of an edge is that of the mark at its target."""

    builder: PagBuilder

    def _explain_direction(self, edge: Edge) -> tuple[Ground | None, list[Message]]:
        source, target = self._indices[edge.source], self._indices[edge.target]
        edge_ground: Ground | None = None
        messages: list[Message] = [PagEdgeMeaning(edge)]
        for node, neighbor in (target, source), (source, target):
            if reason := self.builder.reasons.get((node, neighbor)):
                mark = "arrowhead" if self.builder.marks[node][neighbor] == "arrow" else "tail"
                ground, message = self._explain_mark(EdgeMark(mark, self.test.names[node]), reason)
                edge_ground = edge_ground or ground
                messages.append(message)
            elif (node, neighbor) in self.builder.withheld_tails:
                messages.append(TailWithheld(self.test.names[node], self.test.names[neighbor]))
        return edge_ground, messages

    def _explain_mark(self, subject: EdgeMark, reason: MarkReason) -> tuple[Ground, Message]:
        if isinstance(reason, KnowledgeMarkReason):
            return "knowledge", MarkFromKnowledge(subject)
        if isinstance(reason, ColliderMarkReason):
            return "collider", self._explain_v_structure(subject, *reason.nodes)
        names = dict.fromkeys(self.test.names[node] for node in reason.nodes)
        return "rule", MarkFromZhangRule(subject, reason.rule, tuple(names))
