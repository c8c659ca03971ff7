"""Formatting of node names in graph syntax."""

import re


def quote_name(name: str) -> str:
    """Return `name`, quoted and escaped if the graph parser requires it."""
    if re.fullmatch(r"[A-Za-z0-9_.]+", name) and name != "o":
        return name
    # As in dagitty and DOT, a backslash is a literal character unless it precedes a quote.
    escaped = re.sub(r'(\\*+)("|\Z)', _escape_quote, name)
    return f'"{escaped}"'


def format_node_statement(name: str, role: str | None) -> str:
    """Return the statement that declares the node `name`, with a `role` such as "latent"."""
    return f"{quote_name(name)} [{role}]" if role else quote_name(name)


def _escape_quote(match: re.Match[str]) -> str:
    """Double the backslashes before a quote or the end of the name, and escape the quote."""
    backslashes, quote = match.groups()
    return 2 * backslashes + quote.replace('"', '\\"')
