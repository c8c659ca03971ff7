from itertools import islice

import pytest

from sepset import Graph, Knowledge, discover, simulate
from sepset.results.questions import iter_questions


def test_first_question_orients_the_most_edges():
    graph = Graph.parse("hub -- {a b c d}; x -- y")
    questions = list(iter_questions(graph, lambda a, b: 0.7 if b == "hub" else 0.3))
    assert questions[0].b == "hub"
    assert questions[0].expected_edge_count == pytest.approx(0.7 * 4 + 0.3 * 1)
    assert [{question.a, question.b} for question in questions[1:]] == [{"x", "y"}]


def test_dag_has_no_question():
    assert not list(islice(iter_questions(Graph.parse("a -> b"), lambda a, b: 0.5), 1))


def test_true_answers_orient_every_edge():
    simulation = simulate("a -> b -> {c d}; e -> f", rows=3000, seed=0)
    result, forbidden = discover(simulation.data), []
    while questions := result.suggest_knowledge(1):
        a, b, _ = questions[0]
        forbidden.append((b, a) if a in simulation.graph.parents(b) else (a, b))
        result = discover(simulation.data, knowledge=Knowledge(forbidden=forbidden))
    assert result.graph == simulation.graph
    assert len(forbidden) <= 4


def test_answer_does_not_propagate_through_a_withheld_v_structure():
    graph = Graph.parse("a -- b -- c", kind="partial")
    questions = list(iter_questions(graph, lambda a, b: 0.7 if b == "b" else 0.3))
    assert [question.expected_edge_count for question in questions] == [1, 1]
