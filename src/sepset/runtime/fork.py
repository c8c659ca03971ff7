"""A guard against using Polars in a forked process, where its thread pools would deadlock."""

import os
import sys
from contextlib import suppress

from sepset.runtime.errors import InputError

_THREAD_DIRECTORY = "/proc/self/task"
_POLARS_THREAD_NAMES = ("polars-0", "async-executor")

_had_pool_before_fork = False
_has_inherited_pool = False


def register_fork_handlers() -> None:
    """Record at each later fork whether Polars has started a thread pool."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=_record_pool_state, after_in_child=_inherit_pool_state)


def check_polars_usable() -> None:
    """Raise InputError if this process was forked from one in which Polars had started threads."""
    if _has_inherited_pool:
        raise InputError(
            "Cannot read this table in a forked process: the parent process has used Polars, whose "
            "threads do not survive a fork. Use the start method 'spawn', as in "
            "multiprocessing.get_context('spawn').Pool(), or pass a numeric NumPy array."
        )


def _record_pool_state() -> None:
    global _had_pool_before_fork
    _had_pool_before_fork = "polars" in sys.modules and _may_have_polars_threads()


def _inherit_pool_state() -> None:
    global _has_inherited_pool
    _has_inherited_pool |= _had_pool_before_fork


def _may_have_polars_threads() -> bool:
    """Importing Polars starts no pool. Only Linux lists the names of native threads."""
    from pathlib import Path

    if not Path(_THREAD_DIRECTORY).is_dir():
        return True
    for name_path in Path(_THREAD_DIRECTORY).glob("*/comm"):
        with suppress(OSError):  # the thread has exited
            if name_path.read_text().startswith(_POLARS_THREAD_NAMES):
                return True
    return False
