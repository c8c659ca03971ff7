"""Readers for knowledge files: TOML, Tetrad's format, and tables of forbidden or required edges."""

import re
import tomllib
from collections import defaultdict
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Any, Literal

from sepset.graph.edge_tables import EdgeRow
from sepset.io.decoding import normalize_newlines, remove_code_fence
from sepset.io.files import PathLike, read_text
from sepset.io.graphs.edge_list import parse_edge_rows
from sepset.io.graphs.parser import parse_graph
from sepset.knowledge.prior import Knowledge, Pair, convert_edge_rows
from sepset.runtime.errors import InputError
from sepset.runtime.validation import check_choice, make_unknown_name_error

MAX_EDGE_COUNT = 1_000_000
"""The limit on the forbidden or required edges that Tetrad groups and tiers may expand to."""

_TETRAD_HEADER_PATTERN = re.compile(
    r"(?im)^[ \t]*(/knowledge|addtemporal|(forbid|require)direct|(forbidden|required)group)[ \t]*$"
)
_TOML_START_PATTERN = re.compile(
    r"""(?im)^[ \t]*(\[|(?!sep=)["']?[\w-]+["']?[ \t]*=)|\A(\s|#.*)*+\Z"""
)
_CONSTRAINT_PATTERNS = {
    "forbidden": re.compile(r"(?i)black|block|forbid|prohibit|deny|(?<![a-z])bl(?![a-z])"),
    "required": re.compile(r"(?i)white|require|(?<![a-z])wl(?![a-z])"),
}
"""The words in a cell or a file name that state what the edges of a table are."""
_TETRAD_TOKEN_PATTERN = re.compile(r'"([^"]*)"|([^\s,;]+)')
_TETRAD_TIER_PATTERN = re.compile(r"(?P<number>\d{1,9})(?P<flags>[*-]*)")
_TETRAD_EDGE_SECTIONS = ("forbiddirect", "requiredirect")
_TETRAD_GROUP_SECTIONS = ("forbiddengroup", "requiredgroup")
_TETRAD_SECTIONS = ("addtemporal", *_TETRAD_EDGE_SECTIONS, *_TETRAD_GROUP_SECTIONS)


def read_knowledge(
    path: PathLike,
    *,
    edges: Literal["forbidden", "required"] | None = None,
    encoding: str | None = None,
) -> Knowledge:
    """Read background knowledge from a file.

    Args:
        path: A TOML file whose keys are the arguments of `Knowledge`, a Tetrad knowledge file, or
            a CSV edge list. The format is detected from the content.
        edges: What the rows of an edge list are. By default, a column with the values "forbidden"
            and "required" states it, or a file name such as blacklist.csv or whitelist.csv.
        encoding: The code page of a file that is neither Unicode nor Windows-1252.

    Returns:
        The knowledge.

    Raises:
        InputError: If the file is unreadable or malformed, or its constraints are inconsistent.

    Example:
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as directory:
        ...     path = pathlib.Path(directory, "knowledge.toml")
        ...     _ = path.write_text('forbidden = ["income -> age"]')
        ...     read_knowledge(path).forbidden
        (('income', 'age'),)
    """
    if edges is not None:
        check_choice("value of edges", edges, _CONSTRAINT_PATTERNS)
    text = normalize_newlines(remove_code_fence(read_text(path, encoding)))
    try:
        if start := _TETRAD_HEADER_PATTERN.search(text):
            return _TetradParser().parse(_remove_title(text, start.start()))
        if start := _TOML_START_PATTERN.search(text):
            return _parse_toml(_remove_title(text, start.start()))
        return _convert_edge_table(text, edges or _match_constraint(Path(path).stem))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def parse_directed_edges(text: str) -> list[Pair]:
    """Parse directed edges in graph syntax, such as `a -> {b c}`, to (cause, effect) pairs."""
    graph = parse_graph(text)
    edge_kinds = {edge.kind for edge in graph.edges}
    if edge_kinds != {"->"} or graph.isolated_or_unobserved_nodes:
        raise InputError(f"An edge must have the form 'cause -> effect', not {text!r}.")
    return [(edge.source, edge.target) for edge in graph.edges]


def _remove_title(text: str, offset: int) -> str:
    """Blank the lines before `offset`. Raise InputError if one resembles a constraint."""
    title_lines = text[:offset].split("\n")
    for line_number, line in enumerate(title_lines, start=1):
        if not line.lstrip().startswith(("#", "//")) and re.search(r"->|<-|\[", line):
            raise InputError(f"Line {line_number}: expected a key such as forbidden = [...].")
    return "\n" * (len(title_lines) - 1) + text[offset:]


def _match_constraint(text: str) -> str | None:
    matches = [key for key, pattern in _CONSTRAINT_PATTERNS.items() if pattern.search(text)]
    return matches[0] if len(matches) == 1 else None


def _convert_edge_table(text: str, default_constraint: str | None) -> Knowledge:
    try:
        rows = parse_edge_rows(text)
    except InputError as error:
        raise InputError(f"This is not TOML, Tetrad knowledge or an edge list. {error}") from None
    rows_by_constraint: dict[str, list[EdgeRow]] = {key: [] for key in _CONSTRAINT_PATTERNS}
    for row in rows:
        words = (cell for cell in row.cells.values() if cell.isalpha())
        constraint = next(filter(None, map(_match_constraint, words)), default_constraint)
        if constraint is None:
            raise InputError(
                f"Line {row.line_number}: the edge can be forbidden or required. Name the file "
                "blacklist.csv or whitelist.csv, or pass it to --forbid or --require, or to "
                "read_knowledge(path, edges='forbidden')."
            )
        rows_by_constraint[constraint].append(row)
    return Knowledge(
        forbidden=convert_edge_rows("forbidden", rows_by_constraint["forbidden"]),
        required=convert_edge_rows("required", rows_by_constraint["required"]),
    )


def _parse_toml(text: str) -> Knowledge:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"Invalid TOML: {error}.") from None
    arguments = {key.lower(): value for key, value in document.items()}
    if len(arguments) < len(document):
        raise InputError("Two keys differ only in case.")
    valid_keys = [field.name for field in fields(Knowledge)]
    if unknown_keys := arguments.keys() - valid_keys:
        raise make_unknown_name_error("key", min(unknown_keys), valid_keys)
    for key in ("forbidden", "required"):
        arguments[key] = _expand_toml_edges(arguments.get(key, []))
    return Knowledge(**arguments)


def _expand_toml_edges(value: Any) -> list[Any]:
    """Replace each string in `value` by its edges. `Knowledge` validates the other entries."""
    entries = value if isinstance(value, list) else [value]
    edges: list[Any] = []
    for entry in entries:
        if isinstance(entry, str):
            edges.extend(parse_directed_edges(entry))
        else:
            edges.append(entry)
    return edges


class _TetradParser:
    """A line-oriented parser for one Tetrad knowledge file.

    After a tier number, the flag `*` forbids edges within the tier, and the flag `-` forbids edges
    from it to any tier after the next.
    """

    def __init__(self) -> None:
        self._tiers: dict[int, list[str]] = defaultdict(list)
        self._tier_flags: dict[int, set[str]] = defaultdict(set)
        self._forbidden: list[Pair] = []
        self._required: list[Pair] = []
        self._section = ""
        self._group_causes: list[str] = []

    def parse(self, text: str) -> Knowledge:
        for line_number, line in enumerate(text.splitlines(), start=1):
            tokens = [quoted or bare for quoted, bare in _TETRAD_TOKEN_PATTERN.findall(line)]
            if tokens:
                self._parse_line(tokens, line_number)
        return self._build_knowledge()

    def _parse_line(self, tokens: list[str], line_number: int) -> None:
        keyword = tokens[0].lower()
        if keyword == "/knowledge" or keyword.startswith(("//", "#")):
            return
        edges = self._forbidden if self._section.startswith("forbid") else self._required
        if len(tokens) == 1 and keyword in _TETRAD_SECTIONS:
            self._section = keyword
            self._group_causes = []
        elif self._section == "addtemporal":
            match = _TETRAD_TIER_PATTERN.fullmatch(tokens[0])
            if match is None:
                raise InputError(f"Line {line_number}: expected a tier number.")
            tier_number = int(match["number"])
            self._tiers[tier_number].extend(tokens[1:])
            self._tier_flags[tier_number].update(match["flags"])
        elif self._section in _TETRAD_EDGE_SECTIONS:
            if len(tokens) != 2:
                raise InputError(f"Line {line_number}: expected two names.")
            edges.append((tokens[0], tokens[1]))
        elif self._section in _TETRAD_GROUP_SECTIONS:
            # A group is a line of causes followed by a line of effects.
            _add_all_edges(edges, self._group_causes, tokens)
            self._group_causes = [] if self._group_causes else tokens
        else:
            raise InputError(f"Line {line_number}: expected a section such as addtemporal.")

    def _build_knowledge(self) -> Knowledge:
        tier_numbers = sorted(self._tiers)
        tiers = [self._tiers[tier_number] for tier_number in tier_numbers]
        closed_tiers = []
        for index, tier_number in enumerate(tier_numbers):
            if "*" in self._tier_flags[tier_number]:
                closed_tiers.append(index + 1)
            if "-" in self._tier_flags[tier_number]:
                for later_tier in tiers[index + 2 :]:
                    _add_all_edges(self._forbidden, tiers[index], later_tier)
        return Knowledge(
            tiers=tiers,
            closed_tiers=closed_tiers,
            forbidden=self._forbidden,
            required=self._required,
        )


def _add_all_edges(edges: list[Pair], causes: list[str], effects: list[str]) -> None:
    """Append the Cartesian product of `causes` and `effects` to `edges`."""
    if len(edges) + len(causes) * len(effects) > MAX_EDGE_COUNT:
        raise InputError(f"The knowledge may list at most {MAX_EDGE_COUNT:,} edges. Use tiers.")
    edges.extend(product(causes, effects))
