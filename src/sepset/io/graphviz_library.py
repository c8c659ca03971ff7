"""Access to the Graphviz library that is bundled with pygraphviz.

The library is not thread-safe, reads only from files, and reports to the C standard error stream.
"""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

_LOCK = threading.RLock()
_STDERR_DESCRIPTOR = 2


@contextmanager
def capture_messages() -> Iterator[list[str]]:
    """Lock the library. On exit, the yielded list has the lines that it and Fontconfig printed."""
    messages: list[str] = []
    with _LOCK, _open_scratch_file() as message_file:
        if sys.stderr:
            sys.stderr.flush()
        original_descriptor = os.dup(_STDERR_DESCRIPTOR)
        os.dup2(message_file.fileno(), _STDERR_DESCRIPTOR)
        try:
            yield messages
        finally:
            os.dup2(original_descriptor, _STDERR_DESCRIPTOR)
            os.close(original_descriptor)
            message_file.seek(0)
            messages += message_file.read().decode(errors="replace").splitlines()


def load_dot(source: str) -> Any:
    """Return the AGraph of `source`, or None for a syntax error. Call it in `capture_messages`."""
    from pygraphviz import AGraph, DotError

    graph = AGraph()
    with _open_scratch_file() as source_file:
        source_file.write(source.encode(errors="replace"))
        source_file.seek(0)
        try:
            graph.read(source_file)
        except DotError:
            return None
    return graph


def _open_scratch_file() -> IO[bytes]:
    if sys.platform == "linux":  # a read-only container may have no temporary directory
        return os.fdopen(os.memfd_create("sepset"), "w+b")
    return tempfile.TemporaryFile()
