"""Conversion of the `graph` argument of a public function to a Graph."""

import os
import re
from typing import Protocol, TypeAlias

from sepset.api.graph import Graph
from sepset.runtime.errors import InputError

_FILE_NAME_PATTERN = re.compile(r"[^<>]*\.[a-z]{2,8}")


class HasGraph(Protocol):
    """An object with a `graph` attribute, such as a Result or a Simulation."""

    @property
    def graph(self) -> Graph: ...


class NetworkxGraph(Protocol):
    """A networkx graph of any class."""

    def is_multigraph(self) -> bool: ...


GraphLike: TypeAlias = Graph | HasGraph | NetworkxGraph | str


def to_graph(value: object, parameter_name: str = "graph") -> Graph:
    """Convert a `GraphLike` to a Graph. `parameter_name` is used in error messages."""
    if hasattr(value, "is_multigraph"):
        return Graph.from_networkx(value)
    graph = getattr(value, "graph", value)
    if isinstance(graph, str | os.PathLike):
        text = os.fspath(graph)
        if _FILE_NAME_PATTERN.fullmatch(text) and " --" not in text:
            raise InputError(f"{text!r} has no edge. To use a file, pass read_graph({text!r}).")
        return Graph.parse(text)
    if not isinstance(graph, Graph):
        raise InputError(
            f"{parameter_name} must be a Graph, a Result, a networkx graph or a string in graph "
            f"syntax, not {type(value).__name__}."
        )
    return graph
