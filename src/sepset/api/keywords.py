"""Normalization and validation of the keyword arguments of the public functions."""

import functools
import inspect
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar, cast

from sepset.runtime.option_names import make_unknown_option_error

Function = TypeVar("Function", bound=Callable[..., Any])

_CASE_INSENSITIVE_OPTIONS = ("method", "test", "score", "correction", "mechanism", "noise")


def normalize_keywords(function: Function) -> Function:
    """Accept method names in any case, and name the equivalent of an unknown option.

    A function with `**options` validates the names of those options itself.
    """
    parameters = inspect.signature(function).parameters
    is_variadic = any(each.kind is each.VAR_KEYWORD for each in parameters.values())

    @functools.wraps(function)
    def call_function(*arguments: Any, **options: Any) -> Any:
        if not is_variadic:
            check_option_names(function.__name__, options, parameters)
        for name in _CASE_INSENSITIVE_OPTIONS:
            if isinstance(options.get(name), str):
                options[name] = re.sub("[- ]", "_", options[name].strip().lower())
        return function(*arguments, **options)

    return cast(Function, call_function)


def check_option_names(owner: str, names: Collection[str], valid_names: Collection[str]) -> None:
    """Raise InputError for the first of `names` that is not in `valid_names`."""
    for name in names:
        if name not in valid_names:
            raise make_unknown_option_error(owner, name, valid_names)
