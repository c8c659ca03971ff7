"""The consensus of the simplest accepted DAGs, and its evidence."""

from collections.abc import Iterator

from sepset.data.dataset import Dataset
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge, make_edge
from sepset.graph.pdag import Pdag
from sepset.mechanisms.additive_noise import make_residual_outcome
from sepset.results.evidence import Evidence, EvidenceProvider, Ground
from sepset.results.outcome import Outcome
from sepset.runtime.messages import Message
from sepset.search.functional.anm.enumeration import (
    Dag,
    DagEnumeration,
    find_nondescendants,
    list_arrows,
)
from sepset.search.functional.anm.model_tests import Nodes
from sepset.search.orientation.state import orient_equivalence_class

_TEST_NAME = "HSIC or Bayes factor"


class EdgeNotNeeded(Message):
    template = "The simplest accepted model has no such edge: {outcome}."
    outcome: Outcome


class EdgeNeeded(Message):
    template = "Without the edge: {outcome}."
    outcome: Outcome


class BothDirectionsFit(Message):
    template = "Equally simple models fit in both directions."


class NoRivalFits(Message):
    template = "No equally simple model with the reverse arrow fits nearly as well."


class ConsensusDag(EvidenceProvider):
    """The best DAG, with each arrow undirected that a rival DAG reverses."""

    def __init__(self, enumeration: DagEnumeration, dag: Dag, dataset: Dataset) -> None:
        self.enumeration, self._dag = enumeration, dag
        self._names, self._header = dataset.names, dataset.header
        arrows = list_arrows(dag)
        pdag = Pdag(len(dag), [(a, b, "->") for a, b in arrows])
        self._class = orient_equivalence_class(pdag, self._names, enumeration.constraints)
        disputed = {(b, a) for rival in enumeration.iter_rivals(dag) for a, b in list_arrows(rival)}
        disputed |= {
            (a, b)
            for a, b in arrows
            if a in enumeration.tests.point_mass_nodes and self._get_ground(a, b) == "noise"
        }
        edges = [
            make_edge(self._names[a], self._names[b], "--" if (a, b) in disputed else "->")
            for a, b in arrows
        ]
        self.graph = CausalGraph(edges, nodes=self._header)
        self.has_extra_orientations = any(
            self._get_ground(a, b) in ("knowledge", "noise") for a, b in set(arrows) - disputed
        )

    def iter_accepted_dags(self) -> Iterator[CausalGraph]:
        for dag in self.enumeration.iter_accepted():
            edges = [Edge(self._names[a], self._names[b], "->") for a, b in list_arrows(dag)]
            yield CausalGraph.from_validated(self._header, edges, "dag")

    def explain_pair(self, a: str, b: str, edge: Edge | None) -> Evidence:
        parent, child = self._names.index(a), self._names.index(b)
        if parent not in find_nondescendants(self._dag, child):
            parent, child = child, parent
        full_test = self._make_outcome(child, self._dag[child])
        if edge is None:
            adjacency = str(EdgeNotNeeded(full_test))
            return Evidence(a=a, b=b, edge=None, adjacency=adjacency, test=full_test)
        reduced_test = self._make_outcome(child, tuple(p for p in self._dag[child] if p != parent))
        is_directed = edge.kind == "->"
        direction: Message = NoRivalFits() if is_directed else BothDirectionsFit()
        if is_directed and (parent, child) in self._class.reasons:
            direction = self._class.explain_arrow(parent, child)
        return Evidence(
            a=a,
            b=b,
            edge=edge,
            adjacency=str(EdgeNeeded(reduced_test)),
            test=reduced_test,
            ground=self._get_ground(parent, child) if is_directed else None,
            direction=str(direction),
            residual_test=full_test if is_directed else None,
        )

    def _get_ground(self, parent: int, child: int) -> Ground:
        reason = self._class.reasons.get((parent, child))
        return reason.ground if reason else "noise"

    def _make_outcome(self, node: int, parents: Nodes) -> Outcome:
        tests, nondescendants = self.enumeration.tests, find_nondescendants(self._dag, node)
        log_p = tests.log_p[node, parents, nondescendants]
        return make_residual_outcome(
            self._names, node, parents, nondescendants, _TEST_NAME, log_p, tests.row_count
        )
