"""The parser for sepset syntax (`a -> b; b -- c`) and dagitty syntax (`dag { a -> b }`)."""

from itertools import pairwise

from sepset.graph.causal_graph import CausalGraph
from sepset.graph.edges import Edge, make_edge
from sepset.io.graphs.attributes import build_graph
from sepset.io.graphs.lexer import Token, iter_tokens, parse_header
from sepset.runtime.errors import InputError
from sepset.runtime.validation import make_unknown_name_error

MAX_NESTING_DEPTH = 50
"""Bounds the recursion depth of the parser."""
MAX_EDGES = 5_000_000
"""Bounds memory use, because `{a b} -> {c d}` expands to a product of its operands."""

_KINDS_BY_HEADER = {"pdag": ["cpdag", "pdag"], "cpdag": ["cpdag"], "mag": ["mag"], "pag": ["pag"]}
_HEADERS = ("dag", *_KINDS_BY_HEADER, "digraph", "graph")
_FLAGS_BY_ABBREVIATION = {"l": "latent", "u": "latent", "s": "selected"}
_KNOWN_FLAGS = (
    *("latent", "unobserved", "hidden", "observed", "selected", "selection"),
    *("exposure", "treatment", "source", "e", "outcome", "target", "o", "adjusted", "a"),
)
"""The node attributes without a value. Those of the second row do not change the model."""


def parse_graph(text: str) -> CausalGraph:
    """Parse `text`. Errors report the line number."""
    return _Parser(text).parse_document()


class _Parser:
    """A recursive descent parser. The `_parse_*` methods return the nodes that they consume.

    statement = operand (edge operand)* attributes
    operand   = name | "{" statement* "}"
    """

    def __init__(self, text: str) -> None:
        self._header = parse_header(text)
        self._tokens = iter_tokens(text)
        self._previous = self._lookahead = next(self._tokens)
        self._nodes: dict[str, dict[str, str]] = {}
        self._edges: list[Edge] = []
        self._declared_kinds = _KINDS_BY_HEADER.get(self._header or "", [])

    def parse_document(self) -> CausalGraph:
        self._parse_statements("}" if self._header else "end", depth=0)
        self._accept_token(";")
        self._expect_token("end")
        return build_graph(self._nodes, self._edges, self._declared_kinds)

    def _parse_statements(self, terminator: str, depth: int) -> list[str]:
        if depth > MAX_NESTING_DEPTH:
            raise self._make_error(f"braces can nest at most {MAX_NESTING_DEPTH} levels deep")
        is_inside_braces = depth > 0 or self._header is not None
        nodes: dict[str, None] = {}
        while not self._accept_token(terminator):
            if self._accept_token(";"):
                continue
            follows_comma = self._accept_token(",") is not None
            edge_count = len(self._edges)
            nodes |= dict.fromkeys(self._parse_statement(depth))
            if is_inside_braces:
                continue
            lookahead = self._lookahead
            if len(self._edges) == edge_count and (follows_comma or lookahead.kind == ","):
                raise self._make_error("enclose a list of nodes in braces, as in a -> {b c}")
            if lookahead.kind == "{" and not self._edges and len(nodes) == 1:
                raise make_unknown_name_error("graph type", next(iter(nodes)), _HEADERS)
            is_same_line = lookahead.line_number == self._previous.line_number
            if lookahead.kind in ("name", "quoted", "{") and is_same_line:
                raise self._make_error(
                    "expected an edge or ';'. Enclose a name with spaces in quotes"
                )
        return list(nodes)

    def _parse_statement(self, depth: int) -> list[str]:
        line_number = self._lookahead.line_number
        operands, edge_kinds = [self._parse_operand(depth)], []
        while edge_token := self._accept_token("edge"):
            edge_kinds.append(edge_token.text)
            operands.append(self._parse_operand(depth))
        attributes = self._read_attributes()
        if not edge_kinds:
            for node in operands[0]:
                self._nodes[node] |= attributes
        elif roles := attributes.keys() & {"latent", "unobserved", "hidden", "selected"}:
            raise InputError(
                f"Line {line_number}: [{min(roles)}] follows an edge. Declare the node in a "
                f"separate statement, as in 'u -> x; u [{min(roles)}]'."
            )
        for (sources, targets), kind in zip(pairwise(operands), edge_kinds, strict=True):
            if len(self._edges) + len(sources) * len(targets) > MAX_EDGES:
                raise self._make_error(f"a graph can have at most {MAX_EDGES:,} edges")
            if overlap := set(sources).intersection(targets):
                raise InputError(
                    f"Line {line_number}: an edge connects {overlap.pop()!r} to itself."
                )
            self._edges += [
                make_edge(source, target, kind) for source in sources for target in targets
            ]
        return [node for operand in operands for node in operand]

    def _parse_operand(self, depth: int) -> list[str]:
        if self._accept_token("{"):
            return self._parse_statements("}", depth + 1)
        name = self._read_name()
        if self._header and self._accept_token("="):  # a graph attribute
            value = self._read_name()
            if name.lower() == "kind":
                self._declared_kinds = [value.lower()]
            return []
        self._nodes.setdefault(name, {})
        return [name]

    def _read_attributes(self) -> dict[str, str]:
        attributes = {}
        while self._accept_token("["):
            while not self._accept_token("]"):
                key = self._read_name().lower()
                key = _FLAGS_BY_ABBREVIATION.get(key, key)
                has_value = self._accept_token("=") is not None
                if not has_value and key not in _KNOWN_FLAGS:
                    error = make_unknown_name_error("attribute", key, _KNOWN_FLAGS)
                    raise InputError(f"Line {self._previous.line_number}: {error}")
                attributes[key] = self._read_name() if has_value else "true"
                if not self._accept_token(","):
                    self._accept_token(";")
        return attributes

    def _read_name(self) -> str:
        return (self._accept_token("quoted") or self._expect_token("name")).text

    def _accept_token(self, kind: str) -> Token | None:
        """Consume and return the lookahead token if it has this `kind`."""
        if self._lookahead.kind != kind:
            return None
        self._previous = self._lookahead
        self._lookahead = next(self._tokens, self._lookahead)
        return self._previous

    def _expect_token(self, kind: str) -> Token:
        if token := self._accept_token(kind):
            return token
        expected = {"name": "a name", "end": "end of input"}[kind]
        actual = "end of input" if self._lookahead.kind == "end" else repr(self._lookahead.text)
        raise self._make_error(f"expected {expected}, got {actual}")

    def _make_error(self, message: str) -> InputError:
        return InputError(f"Line {self._lookahead.line_number}: {message}.")
