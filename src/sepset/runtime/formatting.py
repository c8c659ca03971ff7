"""Text formatting for names, counts, p-values and tables."""

import math
from collections.abc import Iterable, Sequence

_MIN_REPRESENTABLE_LOG_P = -700  # math.exp underflows to a subnormal float below -708


def format_names(names: Iterable[object], max_count: int = 8) -> str:
    """Quote and join `names`, truncating the list after `max_count` items."""
    quoted = [repr(name) for name in names]
    if len(quoted) > max_count:
        return f"{', '.join(quoted[:max_count])} and {len(quoted) - max_count:,} more"
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))


def format_name_set(names: Iterable[str]) -> str:
    """Format `names` as a sorted set, such as `{a, b}`."""
    return "{" + ", ".join(sorted(names)) + "}"


def format_count(count: int, noun: str) -> str:
    """Format `count` with the singular or plural of `noun`, such as "2 edges"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_p_value(log_p: float) -> str:
    """Format the p-value `exp(log_p)`, including values that underflow a float."""
    if log_p > _MIN_REPRESENTABLE_LOG_P or log_p == -math.inf:
        return f"{math.exp(log_p):.3g}"
    return f"1e{round(log_p / math.log(10))}"


def format_table(rows: Sequence[dict[str, str]]) -> list[str]:
    """Return `rows` as aligned lines under a header of their keys. Omit empty columns."""
    keys = [key for key in rows[0] if any(row[key] for row in rows)]
    cells = [keys, *([_escape_control_characters(row[key]) for key in keys] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def append_notes(text: str, notes: Sequence[str]) -> str:
    """Return `text` followed by one line per note."""
    return "\n".join([text, *(f"Note: {note}" for note in notes)])


def _escape_control_characters(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
