"""The lexer for sepset and dagitty graph syntax."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sepset.graph.edges import parse_edge_symbol
from sepset.runtime.errors import InputError

_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)|\#[^\n]*"
_TOKEN_PATTERN = re.compile(
    rf"""
      (?P<ignored>\s+|{_COMMENT})
    | (?P<edge>[<@]?[-\u2013\u2014]++[>@]|[<@][-\u2013\u2014]++|---?|[→⟶←⟵↔]
        |[\u2013\u2014](?=\s))
    | "(?P<quoted>(?:[^"\\]|\\.)*+)"
    | ['\u2018](?P<single_quoted>[^'\u2019\n]++)['\u2019](?!\w)
    | \u201c(?P<typographic>[^\u201d\n]++)\u201d
    | (?P<unquoted>-?(?:(?!//|/\*|[\u2013\u2014]>)[^\s;,{{}}\[\]"=<>@\-→⟶←⟵↔]|-(?=\w))++
        (?:\[t(?:-\d+)?\])?)
    | (?P<punctuation>.)
    """,
    re.VERBOSE | re.DOTALL,
)
# After a name on the same line, an "o" next to an edge symbol is a circle mark, not a node name.
_CIRCLE_EDGE_PATTERN = re.compile(
    r"""[^\S\n]+(?P<edge>o--?(?:>|o(?=[\s"'{]))?|(?:<--?|--?)o(?=[^\S\n]+[\w"'{]))"""
)
_HEADER_PATTERN = re.compile(
    rf"""(?:\s|{_COMMENT})*+(dag|pdag|cpdag|mag|pag)
    (?:\s+[\w.]+|\s*"[^"]*")?(?:\s|{_COMMENT})*+\{{""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


class Token(NamedTuple):
    """A token. `kind` is "name", "quoted", "edge", "end", or the punctuation character."""

    kind: str
    text: str
    line_number: int


def parse_header(text: str) -> str | None:
    """Return the keyword before the opening brace, such as "dag", or None."""
    match = _HEADER_PATTERN.match(text)
    return match[1].lower() if match else None


def iter_tokens(text: str) -> Iterator[Token]:
    """Yield the tokens after the optional header, and then an "end" token."""
    header = _HEADER_PATTERN.match(text)
    expects_circles = header is None or header[1].lower() == "pag"
    offset = header.end() if header else 0
    line_number = 1 + text.count("\n", 0, offset)
    follows_name = False
    while True:
        match = None
        if follows_name:
            match = _CIRCLE_EDGE_PATTERN.match(text, offset)
        if match and not expects_circles and not text[match.end() : match.end() + 1].isspace():
            match = None  # as in `dag { x o->y }`, which has the node o
        match = match or _TOKEN_PATTERN.match(text, offset)
        if match is None:
            break
        group = match.lastgroup or ""
        lexeme, offset = match[group], match.end()
        follows_name = group in ("unquoted", "quoted", "single_quoted", "typographic")
        if group == "edge":
            yield Token("edge", parse_edge_symbol(lexeme) or lexeme, line_number)
        elif group == "quoted":
            yield Token("quoted", _unescape_name(lexeme), line_number)
        elif group in ("single_quoted", "typographic"):
            yield Token("quoted", lexeme, line_number)
        elif group == "unquoted" and not re.search(r"[\w.]", lexeme):
            raise InputError(f"Line {line_number}: expected a name or an edge, got {lexeme!r}.")
        elif group == "unquoted" and lexeme[0] in "'\u2018\u201c":
            raise InputError(f"Line {line_number}: unterminated quoted string.")
        elif group == "unquoted":
            yield Token("name", lexeme, line_number)
        elif lexeme == '"':
            raise InputError(f"Line {line_number}: unterminated quoted string.")
        elif group == "punctuation":
            yield Token(lexeme, lexeme, line_number)
        line_number += lexeme.count("\n")
    yield Token("end", "", line_number)


def _unescape_name(lexeme: str) -> str:
    """Reverse `graph.syntax.quote_name`: halve the backslashes before a quote or the end."""
    if "\\" not in lexeme:
        return lexeme
    return re.sub(r'(\\++)("|\Z)', lambda match: match[1][: len(match[1]) // 2] + match[2], lexeme)
