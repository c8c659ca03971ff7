"""The questions to a domain expert whose answers would orient the most edges."""

import heapq
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sepset.graph import meek
from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import IndexedEdge
from sepset.graph.pdag import Pdag

_MAX_CANDIDATES = 20  # edges per component and question; those of the highest degree are tried


class Question(NamedTuple):
    """Whether `a` precedes `b`. If so, forbid the edge b -> a.

    Forbid a -> b only if `b` precedes `a`. A simultaneous or unknown order forbids neither.
    """

    a: str
    b: str
    expected_edge_count: float
    """An estimate of the edges that the answer orients, directly or by Meek's rules."""

    def __str__(self) -> str:
        return f"Is {self.a} fixed before {self.b}?"


def iter_questions(
    graph: CausalGraph, get_forward_probability: Callable[[str, str], float]
) -> Iterator[Question]:
    """Yield questions on `--` edges greedily. Each assumes the likelier earlier answers."""
    if graph.kind not in ("cpdag", "pdag", "partial"):
        return
    pdag = Pdag(len(graph.nodes), graph.indexed_edges)
    planners = [
        _plan_component(pdag, component, graph, get_forward_probability)
        for component in pdag.find_chain_components()
    ]
    yield from heapq.merge(*planners, key=lambda question: -question.expected_edge_count)


def _plan_component(
    graph: Pdag,
    component: list[int],
    named_graph: CausalGraph,
    get_forward_probability: Callable[[str, str], float],
) -> Iterator[Question]:
    names = [named_graph.nodes[node] for node in component]
    indices = {node: index for index, node in enumerate(component)}
    edges: list[IndexedEdge] = [
        (a, b, "->") for a in component for b in graph.children[a] if b in indices
    ]
    edges += [(a, b, "--") for a in component for b in graph.undirected[a] if a < b]
    remaining = Pdag(len(component), [(indices[a], indices[b], kind) for a, b, kind in edges])

    ambiguous_triples: set[meek.Triple] = set()
    for a, b in _list_undirected(remaining) if named_graph.kind == "partial" else ():
        # Only an edge that every subsample leaves undirected is known to be in no v-structure.
        if get_forward_probability(names[a], names[b]) != 0.5:
            for end, middle in (a, b), (b, a):
                for other in remaining.adjacent[middle]:
                    ambiguous_triples |= {(end, middle, other), (other, middle, end)}

    def apply_answer(source: int, target: int) -> Pdag:
        outcome = remaining.copy()
        outcome.orient(source, target)
        meek.apply_rules(outcome, ambiguous_triples=ambiguous_triples)
        return outcome

    def evaluate_question(a: int, b: int) -> tuple[Question, Pdag]:
        probability = get_forward_probability(names[a], names[b])
        if probability < 0.5:
            a, b, probability = b, a, 1 - probability
        outcomes = [apply_answer(a, b), apply_answer(b, a)]
        forward_count, backward_count = (
            len(undirected_pairs) - len(_list_undirected(each)) for each in outcomes
        )
        expected_count = probability * forward_count + (1 - probability) * backward_count
        return Question(names[a], names[b], expected_count), outcomes[0]

    while undirected_pairs := _list_undirected(remaining):
        degrees = list(map(len, remaining.undirected))
        candidates = sorted(undirected_pairs, key=lambda pair: -degrees[pair[0]] - degrees[pair[1]])
        question, remaining = max(
            (evaluate_question(*pair) for pair in candidates[:_MAX_CANDIDATES]),
            key=lambda outcome: outcome[0].expected_edge_count,
        )
        yield question


def _list_undirected(graph: Pdag) -> list[tuple[int, int]]:
    return [(a, b) for a, others in enumerate(graph.undirected) for b in sorted(others) if a < b]
