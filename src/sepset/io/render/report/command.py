"""The shell command that reproduces a result."""

import shlex
from collections.abc import Iterator, Sequence

from sepset.data.dataset import VariableType
from sepset.graph.syntax import quote_name
from sepset.knowledge.prior import Knowledge
from sepset.results.search_result import SearchResult


def format_command(result: SearchResult) -> str:
    """Return the `sepset discover` command with the options of `result`, quoted for a shell."""
    options = dict(result.options)
    arguments = ["sepset", "discover", str(options.pop("file", "TABLE.csv"))]
    if result.method != "discover":
        arguments += ["--method", result.method]
    types = options.pop("types", None)
    for variable_type in VariableType if isinstance(types, dict) else ():
        if names := [name for name in types if types[name] == variable_type]:
            options[variable_type.value] = names
    for name, value in options.items():
        arguments.append(f"--{name.replace('_', '-')}")
        if value is not True:
            arguments.append(_format_value(value))
    if result.knowledge and "knowledge" not in options:
        arguments += iter_knowledge_arguments(result.knowledge)
    return shlex.join(arguments)


def iter_knowledge_arguments(knowledge: Knowledge) -> Iterator[str]:
    """Yield the command-line arguments that state `knowledge`."""
    for tier in knowledge.tiers:
        yield from ("--tier", _join_names(tier))
    for tier_number in knowledge.closed_tiers:
        yield from ("--closed-tier", str(tier_number))
    if knowledge.roots:
        yield from ("--roots", _join_names(knowledge.roots))
    for flag, pairs in ("--forbid", knowledge.forbidden), ("--require", knowledge.required):
        for a, b in pairs:
            yield from (flag, f"{quote_name(a)} -> {quote_name(b)}")


def _format_value(value: object) -> str:
    return _join_names(list(map(str, value))) if isinstance(value, list) else str(value)


def _join_names(names: Sequence[str]) -> str:
    """Join `names` as one CSV record."""
    return ",".join(
        '"' + name.replace('"', '""') + '"' if "," in name or '"' in name else name
        for name in names
    )
