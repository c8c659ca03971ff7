"""Typed messages, and the one renderer that converts them to text.

Diagnostics, exclusion reasons, conflicts and evidence sentences are records. Code branches on their
type and fields, never on their text.
"""

import functools
import string
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any, ClassVar, dataclass_transform

from msgspec import Struct

from sepset.runtime.formatting import format_count, format_names, format_p_value


@dataclass_transform(frozen_default=True)
class Message(Struct, frozen=True, gc=False):
    """Base class. Each subclass is a frozen record whose `template` refers to its attributes.

    Besides Python's format specifications, a template can use `{value:names}`, `{value:names 4}`
    (at most 4 names), `{value:count edge}` and `{value:p_value}` (of a log p-value). A nested
    message renders as its text, and None as an empty string.

    The base is a Struct because defining a hundred dataclasses would add 0.1 s to every start.

    >>> class RowsRemoved(Message):
    ...     template = "Removed {row_count:count row} from {columns:names}."
    ...     row_count: int
    ...     columns: tuple[str, ...]
    >>> render_message(RowsRemoved(2, ("a", "b")))
    "Removed 2 rows from 'a' and 'b'."
    """

    template: ClassVar[str]

    def __str__(self) -> str:
        return render_message(self)


def render_message(message: Message) -> str:
    """Return the text of `message`."""
    text = ""
    for prefix, get_value, format_value in _parse_template(message.template):
        value = get_value(message)
        text += prefix if value is None else prefix + format_value(value)
    return text


def render_messages(messages: Iterable[Message]) -> tuple[str, ...]:
    """Return the text of each message."""
    return tuple(map(render_message, messages))


@functools.cache
def _parse_template(template: str) -> list[tuple[str, Callable[[Any], Any], Callable[[Any], str]]]:
    """Return (literal prefix, attribute getter, formatter) for each field of `template`."""
    return [
        (prefix, attrgetter(name) if name else lambda _: None, _get_formatter(spec, conversion))
        for prefix, name, spec, conversion in string.Formatter().parse(template)
    ]


def _get_formatter(spec: str | None, conversion: str | None) -> Callable[[Any], str]:
    if not spec:
        return repr if conversion == "r" else str
    match spec.split(" ", 1):
        case ["names", *max_count]:
            return lambda names: format_names(names, *map(int, max_count))
        case ["count", noun]:
            return lambda count: format_count(count, noun)
        case ["p_value"]:
            return format_p_value
    return lambda value: format(value, spec)


class Text(Message):
    """Text that is already rendered, such as a note in a saved result."""

    template = "{text}"
    text: str
