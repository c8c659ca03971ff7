"""Edges and their endpoint marks."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias

from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

EdgeKind: TypeAlias = Literal["->", "--", "<->", "o->", "o-o", "o-"]
Mark: TypeAlias = Literal["tail", "arrow", "circle"]
IndexedEdge: TypeAlias = tuple[int, int, EdgeKind]
"""An edge as (source index, target index, kind)."""

MARKS: dict[EdgeKind, tuple[Mark, Mark]] = {
    "->": ("tail", "arrow"),
    "--": ("tail", "tail"),
    "<->": ("arrow", "arrow"),
    "o->": ("circle", "arrow"),
    "o-o": ("circle", "circle"),
    "o-": ("circle", "tail"),
}
"""The (source mark, target mark) of each edge kind."""

PAG_MEANINGS: dict[EdgeKind, str] = {
    "->": "{a} causes {b}, directly or indirectly, and {b} does not cause {a}.",
    "<->": "Neither of {a} and {b} causes the other. They have a latent confounder.",
    "o->": "{b} does not cause {a}. {a} causes {b}, or they have a latent confounder, or both.",
    "o-o": "{a} and {b} are adjacent, and neither endpoint mark is identifiable.",
    "--": "Both {a} and {b} affect sample selection.",
    "o-": "{b} causes {a}, or affects sample selection.",
}
"""The causal interpretation of each PAG edge kind, with source `a` and target `b`."""

SYMMETRIC_KINDS = frozenset(kind for kind, marks in MARKS.items() if marks[0] == marks[1])
REVERSED_KINDS: dict[str, EdgeKind] = {"<-": "->", "<-o": "o->", "-o": "o-"}
"""Maps the right-to-left symbol of each asymmetric edge kind to that kind."""

_SYMBOL_PATTERN = re.compile(r"([<o@]?)[-\u2013\u2014]+([>o@]?)")
_SYMBOLS_BY_ARROW = {"→": "->", "⟶": "->", "←": "<-", "⟵": "<-", "↔": "<->"}
_SYMBOLS_BY_TYPE = {
    **dict.fromkeys(["directed", "forward"], "->"),
    **dict.fromkeys(["backward", "back", "reverse", "reversed"], "<-"),
    **dict.fromkeys(["undirected", "unoriented"], "--"),
    "bidirected": "<->",
}
_REVERSED_SYMBOLS = {kind: symbol for symbol, kind in REVERSED_KINDS.items()}
_KINDS_BY_MARKS = {marks: kind for kind, marks in MARKS.items()}

# Step types of a traversal, as bit flags: along `<-`, `->`, `<->` and `--`.
TO_PARENT, TO_CHILD, TO_SPOUSE, TO_NEIGHBOR = 1, 2, 4, 8
ANY_STEP = TO_PARENT | TO_CHILD | TO_SPOUSE | TO_NEIGHBOR
Step: TypeAlias = tuple[int, int]
"""A node on a path, and the type of the step that enters it."""


class Edge(NamedTuple):
    """An edge. If `kind` is symmetric, `source` sorts before `target`."""

    source: str
    target: str
    kind: EdgeKind

    def __str__(self) -> str:
        return f"{self.source} {self.kind} {self.target}"


def make_edge(source: object, target: object, kind: str = "->") -> Edge:
    """Return the edge in canonical form. `kind` can also be a reversed symbol such as `<-`."""
    source, target = str(source), str(target)
    if source == target:
        raise InputError(f"Self-loops are not supported: an edge connects {source!r} to itself.")
    if isinstance(kind, str) and kind in REVERSED_KINDS:
        return Edge(target, source, REVERSED_KINDS[kind])
    if not isinstance(kind, str) or kind not in MARKS:
        raise InputError(f"Unknown edge kind {kind!r}. Choose from {format_names(MARKS)}.")
    if kind in SYMMETRIC_KINDS and target < source:
        source, target = target, source
    return Edge(source, target, kind)


def parse_edge_symbol(text: str) -> str | None:
    """Return the symbol for `make_edge` that `text` spells, such as "<-" for "<--", or None."""
    text = text.strip()
    if match := _SYMBOL_PATTERN.fullmatch(text):  # dagitty writes a circle as "@"
        symbol = "-".join(match.groups()).replace("@", "o")
        return "--" if symbol == "-" else symbol
    return _SYMBOLS_BY_ARROW.get(text)


def parse_edge_type(text: str) -> str | None:
    """Return the symbol for a word such as "Undirected", or None."""
    return _SYMBOLS_BY_TYPE.get(text.strip().lower())


def make_edge_from_marks(a: str, b: str, a_mark: Mark, b_mark: Mark) -> Edge:
    """Return the edge with `a_mark` at `a` and `b_mark` at `b`."""
    if (a_mark, b_mark) in _KINDS_BY_MARKS:
        return make_edge(a, b, _KINDS_BY_MARKS[a_mark, b_mark])
    return make_edge(b, a, _KINDS_BY_MARKS[b_mark, a_mark])


def sort_edges(edges: Iterable[Edge], nodes: Iterable[str]) -> list[Edge]:
    """Sort `edges` by the indices of their source and target in `nodes`."""
    indices = {name: index for index, name in enumerate(nodes)}
    return sorted(edges, key=lambda edge: (indices[edge.source], indices[edge.target]))


def get_mark(edge: Edge, node: str) -> Mark:
    """Return the mark of `edge` at its endpoint `node`."""
    source_mark, target_mark = MARKS[edge.kind]
    return target_mark if node == edge.target else source_mark


def get_step_type(edge: Edge, start: str) -> int:
    """Return the type of the step that traverses `edge` from its endpoint `start`."""
    if edge.kind == "->":
        return TO_CHILD if start == edge.source else TO_PARENT
    return TO_SPOUSE if edge.kind == "<->" else TO_NEIGHBOR


def format_edge_symbol(edge: Edge, start: str) -> str:
    """Return the symbol of `edge`, such as `<-`, with the endpoint `start` on its left."""
    return edge.kind if start == edge.source else _REVERSED_SYMBOLS.get(edge.kind, edge.kind)
