"""Assertions that several test modules share."""

from itertools import permutations


def assert_equal_results(actual, expected):
    """Assert equal fields, equal text, and equal evidence for every ordered pair."""
    assert actual == expected
    assert actual.graph.kind == expected.graph.kind
    assert actual.graph.nodes == expected.graph.nodes
    assert str(actual) == str(expected)
    for pair in permutations(expected.graph.nodes, 2):
        assert actual.why(*pair) == expected.why(*pair)


def list_diagnostics(result, message_type):
    """Return the diagnostics of `result` that have `message_type`."""
    return [message for message in result.diagnostics if isinstance(message, message_type)]
