"""Detection of a graph's text format from its content, and of a title above the graph."""

import re

from sepset.graph.edge_tables import ENDPOINT_COLUMNS
from sepset.runtime.errors import InputError

_PREFIX_LENGTH = 10_000  # the signatures are searched in this many leading characters
_GRAPH_NAME = r'(?:\s+[\w.]+|\s*"[^"\n]*")?'
_SIGNATURES = {
    "dot": rf"(?:strict\s+)?(?:di)?graph{_GRAPH_NAME}\s*\{{",
    "dagitty": rf"(?:dag|pdag|cpdag|mag|pag){_GRAPH_NAME}\s*\{{",
    "graphml": r"<(?:\?xml|!--|!doctype|graphml\b)",
    "gml": r'(?:creator\s+"[^"]*"\s*)?(?:version\s+\S+\s+)?'
    r"graph\s*\[\s*\w+[\s\[]+[^\s\]=]",
    "bif": rf"network{_GRAPH_NAME}\s*\{{|variable\s+\S+\s*\{{",
    "tetrad": r"Graph (?:Nodes|Edges):|\d+\.[ \t]+\S.* [-<o]-[->o] ",
    "json": r'\{\s*"[^"]*"\s*:',
    "bnlearn": r'(?:\[1\] )?"?\[[^\[\]\n]+\](?=\s*(?:\[|"?\s*\Z))',
}
"""What the first line of a graph starts with."""
_SIGNATURE_PATTERN = re.compile(
    "|".join(rf"^[ \t]*(?P<{format}>{pattern})" for format, pattern in _SIGNATURES.items()),
    re.IGNORECASE | re.MULTILINE,
)
_EDGE_STATEMENT_PATTERN = re.compile(
    r"""[\w"'})] *(?:[<@]-+[>@]?|-+[>@]|--+|o-+o|[←→↔]) *[\w"'{]"""
)
_COMMENT_PATTERN = re.compile(r'(?sm)("[^"\n]*")|(?://|(?<!\S)#)[^\n]*|/\*.*?(?:\*/|\Z)')
_EDGE_LIST_PATTERN = re.compile(
    "|".join(
        [
            *(rf"^(?=.*\b{source}\b)(?=.*\b{target}\b)" for source, target in ENDPOINT_COLUMNS),
            r"""[,;|] *"?(?:<-+>?|-+>|--+|o-+[>o]?)"? *[,;|]""",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)


def detect_format(text: str) -> tuple[str | None, str]:
    """Return the format whose signature `text` has, or None, and `text` without its title.

    A title is the lines above the signature, if they contain no edge. It is replaced by empty
    lines, which preserves the line numbers. `text` must have LF line ends.
    """
    prefix = text[:_PREFIX_LENGTH]
    if re.match(r"(?i)\s*/knowledge", prefix):
        raise InputError("This is a Tetrad knowledge file, not a graph.")
    prefix = _COMMENT_PATTERN.sub(_blank_comment, prefix)
    if match := _SIGNATURE_PATTERN.search(prefix):
        title = prefix[: match.start()]
        if not (_EDGE_STATEMENT_PATTERN.search(title) or "{" in title or title.count('"') % 2):
            return match.lastgroup, "\n" * title.count("\n") + text[
                match.start(match.lastgroup or 0) :
            ]
    is_table = "\n" in prefix.strip() and _EDGE_LIST_PATTERN.search(text, 0, _PREFIX_LENGTH)
    if is_table and not _EDGE_STATEMENT_PATTERN.search(prefix):
        return "csv", text
    return None, text


def _blank_comment(match: re.Match[str]) -> str:
    return match[1] or re.sub(".", " ", match[0])
