"""Validation of option values."""

import difflib
import numbers
import unicodedata
from collections.abc import Collection, Iterable
from typing import TypeAlias

from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names

Names: TypeAlias = str | Iterable[str]


def to_name_list(names: Names) -> list[str]:
    """Convert one name or a collection of names to a list of strings."""
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        return [] if names is None else [str(names)]
    return list(map(str, names))


def make_unknown_name_error(noun: str, name: object, valid_names: Collection[str]) -> InputError:
    """Build the error for a `name` that is not in `valid_names`, with the closest match."""
    by_casefold = {candidate.casefold(): candidate for candidate in valid_names}
    if matches := difflib.get_close_matches(str(name).casefold(), by_casefold, n=1):
        return InputError(f"Unknown {noun} {name!r}. Did you mean {by_casefold[matches[0]]!r}?")
    return InputError(f"Unknown {noun} {name!r}. There are {format_names(valid_names)}.")


def find_similar_names(names: Iterable[str]) -> list[str]:
    """Return the first two names that differ only in case, Unicode form or a trailing period."""
    names_by_key: dict[str, str] = {}
    for name in names:
        key = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        if len(key) > 1 and names_by_key.setdefault(key, name) != name:
            return [names_by_key[key], name]
    return []


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    """Raise InputError unless `value` is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        listed = format_names(choices, max_count=len(choices))
        raise InputError(f"Unknown {option} {value!r}. Choose from {listed}.")


def check_count(option: str, value: object, minimum: int) -> None:
    """Raise InputError unless `value` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < minimum:
        raise InputError(f"{option} must be an integer of at least {minimum}, not {value!r}.")


def check_encoding(encoding: str | None) -> None:
    """Raise InputError unless `encoding` is None or the name of a text encoding."""
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"Unknown encoding {encoding!r}. Pass a name such as 'utf-8', 'cp1251' or 'shift_jis'."
        ) from None


def check_flag(option: str, value: object) -> None:
    """Raise InputError unless `value` is True or False."""
    if value not in (True, False):
        raise InputError(f"{option} must be True or False, not {value!r}.")


def check_level(option: str, value: object) -> None:
    """Raise InputError unless `value` is a real number in the open interval (0, 1)."""
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{option} must be a number between 0 and 1, not {value!r}.")
