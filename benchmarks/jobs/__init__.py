"""The timed calls, which run in the environment of each library.

Each module defines one function `prepare_<library>(input, **options)` per library. It does the
untimed setup (imports, conversions) and returns a `Job`, or None if the input is unsupported.
Import each library inside its function, because no environment contains all of them.
"""

from collections.abc import Callable
from typing import Any, NamedTuple


class Job(NamedTuple):
    call: Callable[[], Any]
    """The timed call."""
    decode: Callable[[Any], Any]
    """Converts the result of `call` to a JSON-serializable value."""
