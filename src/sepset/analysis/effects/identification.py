"""Identification of a total effect by adjustment, in each DAG that a graph represents."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sepset.graph import meek
from sepset.graph.adjustment import AdjustmentProblem
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.optimal_adjustment import find_optimal_set
from sepset.graph.partial_adjustment import PartialAdjustmentProblem, create_adjustment_problem
from sepset.graph.separators import NodeSet
from sepset.runtime.errors import InputError

MAX_CASE_COUNT = 200
"""The limit on enumerated orientations, whose number is exponential in the degree of the cause."""
MAX_PARTIAL_CASE_COUNT = 2**12
"""The same limit for a partial graph. It admits every cause with at most 12 undirected edges."""


class OrientationCase(NamedTuple):
    """A subset of the represented DAGs in which the effect is identified in the same way."""

    assumed_edges: tuple[Edge, ...]
    """The orientations that define the subset."""
    problem: AdjustmentProblem
    adjustment_set: NodeSet | None
    """None if no valid set exists, or if there is no causal path."""

    @property
    def has_zero_effect(self) -> bool:
        """Whether the graph alone implies that the effect is 0."""
        return not (self.problem.causal_path_nodes or self.problem.nonamenable_edge)


@dataclass(frozen=True)
class Identification:
    """The optimal adjustment set for the effect of `cause` on `outcome`, in each case."""

    cause: str
    outcome: str
    cases: tuple[OrientationCase, ...]


def identify_effect(graph: CausalGraph, cause: str, outcome: str) -> Identification:
    """Find the optimal adjustment set under each orientation of `graph` that affects it."""
    cause_indices, outcome_indices, _ = graph.resolve_query(cause, outcome)
    cases = []
    for assumed_edges, problem in _iter_amenable_problems(graph, cause_indices, outcome_indices):
        adjustment_set = find_optimal_set(problem) if problem.causal_path_nodes else None
        cases.append(OrientationCase(assumed_edges, problem, adjustment_set))
    return Identification(cause, outcome, tuple(cases))


def _iter_amenable_problems(
    graph: CausalGraph, cause_indices: list[int], outcome_indices: list[int]
) -> Iterator[tuple[tuple[Edge, ...], AdjustmentProblem]]:
    """Branch on both orientations of each undirected edge that prevents adjustment (IDA).

    Only a CPDAG, PDAG or partial graph is branched on. Any other graph is yielded as it is.
    """
    max_case_count = MAX_PARTIAL_CASE_COUNT if graph.kind == "partial" else MAX_CASE_COUNT
    stack: list[tuple[tuple[Edge, ...], MixedGraph]] = [((), graph)]
    # A full binary tree with n leaves has 2n - 1 nodes.
    for _ in range(2 * max_case_count):
        if not stack:
            return
        assumed_edges, oriented_graph = stack.pop()
        problem = create_adjustment_problem(oriented_graph, cause_indices, outcome_indices)
        undirected_edge = _select_branching_edge(problem)
        if undirected_edge is None:
            yield assumed_edges, problem
            continue
        a, b = graph.get_indices(undirected_edge[:2])
        for source, target in (a, b), (b, a):
            edge = Edge(graph.nodes[source], graph.nodes[target], "->")
            stack.append(((*assumed_edges, edge), _orient_edge(problem.graph, source, target)))
    raise InputError(
        f"The graph allows more than {max_case_count:,} possible effects. Orient some of the edges "
        f"at {graph.nodes[cause_indices[0]]!r}."
    )


def _select_branching_edge(problem: AdjustmentProblem) -> Edge | None:
    """Return an undirected edge at the cause that prevents adjustment, or None."""
    if problem.graph.kind not in ("cpdag", "pdag", "partial"):
        return None
    if problem.nonamenable_edge or not isinstance(problem, PartialAdjustmentProblem):
        return problem.nonamenable_edge
    # An amenable partial graph can lack a common set. Once all edges at the cause are directed,
    # its parents are one.
    if problem.causal_path_nodes and problem.find_set() is None:
        return next(iter(problem.undirected_treatment_edges), None)
    return None


def _orient_edge(graph: MixedGraph, source: int, target: int) -> MixedGraph:
    """Return the graph that represents the DAGs of `graph` with the edge `source -> target`."""
    pdag = graph.to_pdag()
    if graph.kind == "partial":
        pdag.orient(source, target)
        return graph.with_edges(pdag, "partial")
    meek.apply_rules(pdag)
    return graph.with_edges(meek.orient_and_propagate(pdag, source, target), "pdag")
